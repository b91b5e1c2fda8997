import json
from pathlib import Path

import pytest
from sqlalchemy import text

from tests.graphgen.released_chain import ETHER, released_chain
from tests.support.old_database import old_database
from tests.support.world import edges_of, hexed, pay

RELEASED = json.loads(Path(__file__).with_name("released-0001.json").read_text())


@pytest.fixture
def database_url(postgres):
    """As the first release left it: a `flow` graph named case, and a `bfs` one."""

    def fill(db):
        for table, rows in RELEASED["tables"].items():
            insert = f"INSERT INTO {table} SELECT * FROM json_populate_recordset(NULL::{table}, :r)"
            db.execute(text(insert), {"r": json.dumps(rows)})
        db.execute(text("SELECT setval(pg_get_serial_sequence('graphs', 'id'), 9)"))

    with old_database(postgres, "0001", fill) as url:
        yield url


def as_released(frame, csv):
    return frame.select(csv.partition("\n")[0].split(",")).write_csv() == csv


def test_it_opens_whole_and_every_reader_takes_its_graphs(world, tmp_path):
    workspace = world.workspace(offline=True)
    graph = workspace.graph("case")
    assert as_released(graph.edges(exact=True), RELEASED["edges"])
    assert as_released(graph.nodes(), RELEASED["nodes"])
    assert (graph.complete, graph.edges()["usd"].is_null().all()) == (True, True)
    assert workspace.status().transfers == len(RELEASED["tables"]["transfers"])
    assert workspace.show(hexed("mule"), "case").place.paths_to_exits[0].owner == "Acorn"
    graph.export(tmp_path / "out")
    assert "Acorn" in graph.report(tmp_path / "report.html").read_text()


def test_its_graphs_keep_their_strategy_and_edges_and_gain_dollars(world):
    world.set_chain(released_chain(pay), head=2_000)
    workspace = world.priced()
    refreshed = {one.graph.name: one for one in workspace.refresh().graphs}
    assert refreshed["paper"].graph.options.strategy == "bfs"
    assert refreshed["case"].news.cash_outs == []
    graph = refreshed["case"].graph
    assert as_released(graph.edges(exact=True), RELEASED["edges"])
    assert graph.summary.outcomes["exchange"] == 10_000

    world.set_chain([*released_chain(pay), pay(2_500, "shop", "far", ETHER)], head=3_000)
    assert world.run("crawl", "--graph", "case").returncode == 0
    graph = workspace.graph("case")
    assert (graph.options.strategy, ("shop", "far") in edges_of(graph)) == ("flow", True)
