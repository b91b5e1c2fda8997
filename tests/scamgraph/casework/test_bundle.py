"""Bundles: the round trip into an empty database with no network, and files that are refused."""

import json
import zipfile

import pytest

from graphgen.export import bundle as bundle_module
from graphgen.export.bundle_tables import CARRIED, LEFT_OUT
from ingest.errors import InputError
from ingest.store.backup import stored_tables
from scamgraph import Workspace
from scamgraph.detect.modelfile import model_bytes
from tests.graphgen.value_rules import DOLLAR, ETHER, USDT
from tests.scamgraph.casework.cases import crawl, exported, stage
from tests.scamgraph.casework.test_marks import through_a_hub
from tests.scamgraph.detect.story import tell
from tests.support.world import address, hexed, run


@pytest.fixture
def empty(new_database):
    with Workspace(database_url=new_database(), offline=True) as workspace:
        yield workspace


@pytest.fixture
def saved(world, chain, tmp_path):
    chain.pay("seed", "mule", ETHER)
    chain.cash_out("mule", ETHER)
    stage(world, chain)
    crawl(world).save_bundle(path := tmp_path / "case.bundle")
    return path


def unpacked(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def repack(path, parts):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in parts.items():
            archive.writestr(name, data)


def row_counts(workspace):
    with workspace.store.transaction() as db:
        return {t.name: len(db.execute(t.select()).all()) for t in stored_tables(db)}


def test_every_table_is_carried_or_named_as_left_out(store):
    with store.transaction() as db:
        names = {table.name for table in stored_tables(db)}
    assert names - LEFT_OUT.keys() == CARRIED.keys()


@pytest.mark.parametrize("options", [{}, {"max_addresses": 6}, {"strategy": "flow"}])
def test_a_bundle_gives_the_same_export_and_builds_the_same_graph(
    world, chain, empty, tmp_path, options
):
    through_a_hub(chain)
    chain.pay("seed", "trader", 5 * ETHER)
    chain.tx("trader", "dex", 5 * ETHER, ("dex", "friend", 9_900 * DOLLAR, USDT))
    chain.cash_out("friend", 9_900 * DOLLAR, USDT)
    for n in range(6):  # with --max-addresses, only reading these shows that they are too many
        chain.pay(f"small{n - 1}" if n else "seed", f"small{n}", ETHER // 100)
    chain.pay("other case", "its mule", ETHER)
    stage(world, chain)
    world.crawl("other case")
    graph = crawl(world, hub_sends=20, **options).mark(hexed("trader"), "follow", note="why")
    graph.save_bundle(bare := tmp_path / "bare.bundle")  # with the histories that `value` skips
    before = exported(graph, tmp_path / "before", features=False)
    assert address("its mule") not in b"".join(unpacked(bare).values())

    empty.load_bundle(bare)
    assert exported(empty.graph(), tmp_path / "loaded", features=False) == before
    (rebuilt,) = empty.refresh().graphs
    assert rebuilt.graph.complete
    assert exported(rebuilt.graph, tmp_path / "rebuilt", features=False) == before
    assert ("max_addresses" in options) == ((graph.summary.least_traced_usd or 10) > 10)


def test_a_bundle_gives_the_same_features_and_the_same_model(world, empty, tmp_path):
    tell(world)
    workspace = world.workspace()
    workspace.crawl(min_sources=2)
    workspace.detection.controls()

    def results(own, name):
        graph = own.graph()
        sets = (exported(graph, tmp_path / f"{name}{t}", training=t) for t in (False, True))
        return [*sets, model_bytes(own.detection.train())]

    before = results(workspace, "before")
    bundle = workspace.graph().save_bundle(tmp_path / "paper.bundle")
    assert [source.source for source in bundle.label_sources] == ["mine", "one", "two"]
    world.queries.clear()
    empty.load_bundle(tmp_path / "paper.bundle")
    assert results(empty, "after") == before
    assert not world.queries


def test_scanned_blocks_are_whole_only_for_what_is_carried(world, chain, empty, tmp_path):
    chain.pay("seed", "mule", ETHER)
    chain.pay("stranger", "friend", ETHER)
    stage(world, chain)
    world.crawl("seed", "stranger", strategy="flow")
    world.sql("UPDATE coverage SET address = '' WHERE address = '\\x" + address("seed").hex() + "'")
    graph = world.workspace(offline=True).crawl(hexed("seed"))
    graph.save_bundle(tmp_path / "case.bundle")
    empty.load_bundle(tmp_path / "case.bundle")
    assert empty.show(hexed("seed")).history.whole
    assert not empty.show(hexed("stranger")).history.whole


def test_it_holds_no_key_and_no_source_that_is_left_out(world, chain, tmp_path):
    chain.pay("seed", "mule", ETHER)
    stage(world, chain)
    world.label("scam", "private", seed="Not to be shared")
    workspace = world.workspace(explorer=f"{world.url}?apikey=SECRETKEY", leave_out="private")
    graph = workspace.crawl(hexed("seed"))
    world.sql("UPDATE label_lists SET error = 'http://mirror/SECRETKEY failed'")
    graph.save_bundle(tmp_path / "case.bundle")
    content = b"".join(unpacked(tmp_path / "case.bundle").values())
    assert b"Acorn" in content
    assert b"SECRETKEY" not in content
    assert b"Not to be shared" not in content


def test_bad_bundles_get_one_message_and_store_nothing(saved, empty, tmp_path, monkeypatch):
    parts, whole, bad = unpacked(saved), saved.read_bytes(), tmp_path / "bad.bundle"
    contents, nothing = json.loads(parts["bundle.json"]), row_counts(empty)

    def refused(message):
        with pytest.raises(InputError, match=message):
            empty.load_bundle(bad)
        assert row_counts(empty) == nothing

    def saying(**changes):
        return {"bundle.json": json.dumps(contents | changes)}

    def with_table(name, columns):
        return saying(tables=contents["tables"] | {name: {"columns": columns, "rows": 1}})

    refused("Cannot read")
    flipped = whole.index(b"transfers.copy") + 80
    for data in (b"", whole[: len(whole) // 2], whole[:flipped] + b"????" + whole[flipped + 4 :]):
        bad.write_bytes(data)
        refused("is damaged")
    for changes, message in [
        (saying(format=3, tables="another shape"), "newer scamgraph"),
        (saying(revision="9999"), "newer scamgraph"),
        (saying(revision="0"), "is damaged"),
        (saying(chain_id=8453), "Pass --chain base"),
        (saying(graph="another"), "is damaged"),
        (saying(version="\x1b[2J"), "is damaged"),
        (saying(tables={n: t for n, t in contents["tables"].items() if n != "prices"}), "damaged"),
        (with_table("runs", ["id"]), "is damaged"),
        (with_table("prices", ["usd\") FROM PROGRAM 'true' --"]), "is damaged"),
        (with_table("prices", []), "is damaged"),
        ({"bundle.json": "[" * 100_000}, "is damaged"),
        ({"transfers.copy": parts["transfers.copy"][:-40]}, "is damaged"),
        ({"labels.copy": parts["labels.copy"].replace(b"Acorn", b"\x1b[2Jx")}, "is damaged"),
        ({"graphs.copy": parts["graphs.copy"].replace(b"haircut", b"unknown")}, "is damaged"),
        ({"transfers.copy": bytes(2**25)}, "100 times its size"),
    ]:
        repack(bad, parts | changes)
        refused(message)
    bad.write_bytes(whole)
    monkeypatch.setattr(bundle_module, "MOST_BYTES", 1_000)
    refused("the most for a bundle")


def test_it_harms_nothing_that_is_stored(world, saved, tmp_path):
    workspace = world.workspace()
    before = row_counts(workspace)
    with pytest.raises(InputError, match="not empty"):
        workspace.load_bundle(saved)
    assert row_counts(workspace) == before
    workspace.db.backup(backup := tmp_path / "all.zip")
    with pytest.raises(InputError, match="not an earlier bundle"):
        workspace.graph().save_bundle(backup)
    with pytest.raises(InputError, match="not from `scamgraph bundle save`"):
        workspace.load_bundle(backup)


def test_the_commands(world, saved, new_database):
    assert "mine" in world.run("bundle", "save", saved).stdout
    done = run("bundle", "load", saved, "--json", SCAMGRAPH_DATABASE_URL=new_database())
    assert (done.returncode, json.loads(done.stdout)["tables"]["transfers"]["rows"]) == (0, 3)


def test_saving_an_incomplete_graph_also_says_what_is_private_in_it(world, chain, tmp_path):
    chain.pay("seed", "mule", ETHER)
    stage(world, chain)
    assert not world.crawl(max_calls=4).complete
    done = world.run("bundle", "save", tmp_path / "case.bundle")
    assert (done.returncode, "the notes of your marks" in done.stderr) == (3, True)
