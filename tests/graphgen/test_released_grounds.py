"""A graph that was stored with no grounds opens whole, and its refresh tells what was wrong."""

from pathlib import Path

import pytest

from tests.graphgen.released_chain import misread_chain
from tests.support.world import edges_of, hexed, named, pay

RELEASED = Path(__file__).with_name("released-0009")


@pytest.fixture(params=["backup", "bundle"])
def workspace(request, world):
    workspace, file = world.workspace(), RELEASED.with_suffix(f".{request.param}")
    (workspace.load_bundle if request.param == "bundle" else workspace.db.restore)(file)
    return workspace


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
