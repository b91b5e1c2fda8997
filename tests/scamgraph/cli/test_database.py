"""`db backup`, `db restore` and `db prune`."""

import zipfile
from contextlib import closing

import pytest
from sqlalchemy import text

from ingest.store import backup, database, migrate
from ingest.store.coverage import EVERYONE, Tip
from ingest.store.database import Store
from ingest.store.writer import FetchedPage, write_pages
from ingest.transfer import Kind
from scamgraph import InputError
from tests.graphgen.test_patterns import Chain
from tests.graphgen.value_rules import ETHER
from tests.scamgraph.casework.cases import crawl, stage
from tests.support.world import edges_of, hexed, pay

CHAIN = [pay(1, "seed", "a"), pay(2, "a", "b"), pay(3, "other", "c"), pay(4, "c", "d")]
TABLES = "SELECT tablename FROM pg_tables WHERE schemaname = 'public'"


def everything(workspace):
    with workspace.store.transaction() as db:
        return {
            name: sorted(db.scalars(text(f"SELECT t::text FROM {name} AS t")))
            for name in db.scalars(text(TABLES)).all()
        }


def exported(workspace, folder):
    return {file.name: file.read_bytes() for file in workspace.graph().export(folder)}


@pytest.fixture
def imported(world, tmp_path):
    path = tmp_path / "edges.csv"
    row = f"{hexed('x')},{hexed('y')},5,7,1700000084,0x{'ab' * 32}"
    path.write_text(f"from,to,value_wei,block_number,timestamp,hash\n{row}\n")
    world.workspace().import_files(path)


def test_a_restored_backup_has_every_row_and_exports_the_same_bytes(
    world, imported, new_database, tmp_path
):
    world.set_chain(CHAIN)
    world.label("exchange", b="Binance")
    world.crawl()
    first, url, file = world.workspace(), new_database(), tmp_path / "case.backup"
    before = exported(first, tmp_path / "before")
    assert "3 transfers" in world.run("db", "backup", file).stdout
    assert file.stat().st_mode & 0o077 == 0
    restored = world.run("db", "restore", file, SCAMGRAPH_DATABASE_URL=url)
    assert (restored.returncode, "3 transfers" in restored.stdout) == (0, True)
    second = world.workspace(database_url=url)
    assert everything(second) == everything(first)
    assert exported(second, tmp_path / "after") == before
    assert second.crawl(hexed("other")).stored.id == 2


def test_nothing_is_lost_to_a_wrong_file_or_a_wrong_database(world, new_database, tmp_path):
    world.set_chain(CHAIN)
    world.crawl()
    full, empty = world.workspace(), world.workspace(database_url=new_database())
    file, other, nothing = tmp_path / "case.backup", tmp_path / "sheet.xlsx", everything(empty)
    full.db.backup(file)
    with pytest.raises(InputError, match="not empty"):
        full.db.restore(file)
    with zipfile.ZipFile(file) as whole, zipfile.ZipFile(other, "w") as part:
        part.writestr("transfers.copy", whole.read("transfers.copy"))
    with pytest.raises(InputError, match="not an earlier backup"):
        full.db.backup(other)
    with zipfile.ZipFile(file) as whole, zipfile.ZipFile(cut := tmp_path / "cut", "w") as part:
        for name in whole.namelist():
            part.writestr(name, whole.read(name)[: -9 if name == "transfers.copy" else None])
    for wrong in (other, cut, __file__):
        with pytest.raises(InputError, match="is damaged"):
            empty.db.restore(wrong)
    with pytest.raises(InputError, match="Cannot read"):
        empty.db.restore(tmp_path / "absent")
    assert everything(empty) == nothing


def test_a_backup_of_an_older_schema_is_migrated(world, postgres, tmp_path, monkeypatch):
    url, admin = postgres
    admin.execute("CREATE DATABASE first_release")
    with monkeypatch.context() as patch:
        patch.setattr(database, "upgrade", lambda db: migrate.upgrade(db, "0001"))
        patch.setattr(backup, "REVISION", "0001")
        with closing(Store(url.set(database="first_release"))) as old:
            with old.transaction() as db:
                db.execute(text("INSERT INTO runs (command) VALUES ('crawl')"))
                db.execute(text("INSERT INTO tokens VALUES ('coin', 'C', 'Coin', 6)"))
            backup.write_backup([old], tmp_path / "old")
    world.workspace().db.restore(tmp_path / "old")
    assert world.sql("SELECT symbol, decimals FROM tokens") == [("C", 6)]
    world.crawl()
    assert world.sql("SELECT id FROM runs ORDER BY id") == [(1,), (2,)]


def test_pruning_keeps_what_graphs_need_and_imports_unless_asked(world, imported):
    world.set_chain(CHAIN)
    world.crawl()
    workspace = world.workspace()
    workspace.crawl(hexed("other")).remove()
    before = everything(workspace)
    assert "Would remove 2 transfers" in world.run("db", "prune", "--dry-run").stdout
    assert everything(workspace) == before
    pruned = workspace.db.prune()
    assert (pruned.transfers, pruned.histories, pruned.imported_kept) == (2, 3, 1)
    assert workspace.db.prune(imported=True).transfers == 1

    world.queries.clear()
    assert edges_of(world.crawl()) == [("a", "b"), ("seed", "a")]
    assert world.asked_about() == []
    assert edges_of(world.crawl("other")) == [("c", "d"), ("other", "c")]


def test_pruning_keeps_the_histories_that_raised_the_least_sum(world):
    chain = Chain()
    chain.pay("seed", "mule", 5 * ETHER)
    for n in range(6):
        chain.pay(f"small{n - 1}" if n else "seed", f"small{n}", ETHER // 100)
    stage(world, chain)
    graph = crawl(world, max_addresses=4)
    assert edges_of(graph) == (edges := [("seed", "mule"), ("seed", "small0")])
    world.workspace().db.prune()
    (rebuilt,) = world.workspace(offline=True).refresh().graphs
    assert (rebuilt.problems, edges_of(rebuilt.graph)) == ([], edges)
    world.queries.clear()
    crawl(world, max_addresses=4, graph="again")
    assert world.asked_about() == []


def test_pruned_blocks_still_cover_the_addresses_that_stay_and_no_others(world, store):
    pages = [FetchedPage(EVERYONE, k, 0, 1_000, [] if k else CHAIN, "node") for k in Kind]
    write_pages(store, pages, Tip(1_000, b"tip", 1_000))
    offline = world.workspace(offline=True)
    offline.crawl(hexed("seed"))
    assert offline.db.prune().transfers == 2
    assert offline.crawl(hexed("seed")).complete
    assert not offline.crawl(hexed("other")).complete
