"""A graph that was stored with no grounds opens whole, and its refresh tells what was wrong."""

from pathlib import Path

import pytest
from sqlalchemy import text

from tests.graphgen.released_chain import misread_chain
from tests.support.old_database import backed_up_tables, copy_rows, old_database
from tests.support.world import edges_of, hexed, named, pay

BACKUP = Path(__file__).with_name("released-0009.backup")  # both are from 0.3.0
BUNDLE = BACKUP.with_suffix(".bundle")


@pytest.fixture(params=["database", "backup", "bundle"])
def stored_as(request):
    return request.param


@pytest.fixture
def database_url(stored_as, database_url, postgres):
    if stored_as == "database":
        with old_database(postgres, "0009", lambda db: copy_rows(db, BACKUP)) as url:
            yield url
    else:
        yield database_url


@pytest.fixture
def workspace(stored_as, world):
    workspace = world.workspace()
    if stored_as == "backup":
        workspace.db.restore(BACKUP)
    elif stored_as == "bundle":
        workspace.load_bundle(BUNDLE)
    return workspace


def test_it_keeps_its_rows(workspace):
    stored = backed_up_tables(BACKUP)
    with workspace.store.transaction() as db:
        for name in ("transfers", "coverage", "checks", "labels", "graph_nodes", "graph_edges"):
            assert db.scalar(text(f"SELECT count(*) FROM {name}")) == stored[name]["rows"], name


def test_it_opens_whole_and_owns_up_to_having_no_grounds(workspace, tmp_path):
    graph = workspace.graph("case")
    assert (len(edges_of(graph)), graph.summary.policy) == (5, 0)
    assert [one.owner for one in graph.summary.exits] == ["Birch", "Acorn"]
    path = workspace.path(hexed("seed"), hexed("hot"))
    steps = [(named(leg.target), leg.rule) for leg in path.legs]
    assert steps == [("mule", "seed"), ("deposit", "unrecorded"), ("hot", "unrecorded")]
    letter = graph.evidence("Acorn", tmp_path / "out")[0].read_text()
    assert "1 transfer carried" in " ".join(letter.split())
    assert "An earlier release traced this" in letter
    assert "Acorn" in graph.report(tmp_path / "report.html").read_text()


def test_its_refresh_takes_back_what_has_no_grounds_and_says_why(workspace, world):
    world.set_chain(misread_chain(pay), head=2_000)
    (event,) = workspace.refresh().events
    assert (event.kind, event.owner) == ("cash_out_taken_back", "Birch")
    assert "new rules" in event.reason
    graph = workspace.graph("case")
    assert [one.owner for one in graph.summary.exits] == ["Acorn"]
    assert graph.edges()["rule"].to_list() == [None, "seed", "seed", "payment", "sweep"]
