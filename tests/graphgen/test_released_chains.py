"""A home with graphs on two chains, from before a case could span them, opens whole."""

from functools import partial
from pathlib import Path

import pytest
from sqlalchemy import make_url, text

from tests.graphgen.released_chain import bridged_chains
from tests.support.chains import ARBITRUM, MAINNET, Chains, ended, exits
from tests.support.old_database import backed_up_tables, copy_rows, old_database

BACKUPS = {
    MAINNET: Path(__file__).with_name("released-0009-mainnet.backup"),
    ARBITRUM: Path(__file__).with_name("released-0009-arbitrum.backup"),
}


@pytest.fixture
def database_url(postgres):
    first, second = (partial(copy_rows, backup=backup) for backup in BACKUPS.values())
    with (
        old_database(postgres, "0009", first) as url,
        old_database(postgres, "0009", second, f"{make_url(url).database}_{ARBITRUM}"),
    ):
        yield url


@pytest.mark.parametrize(
    ("chain", "outcomes"), [(MAINNET, {"bridge": 50, "held": 10}), (ARBITRUM, {"exchange": 200})]
)
def test_each_chain_keeps_its_rows_and_its_graph(world, tmp_path, chain, outcomes):
    workspace, stored = world.workspace(chain=chain, offline=True), backed_up_tables(BACKUPS[chain])
    with workspace.store.transaction() as db:
        for name in ("transfers", "coverage", "checks", "labels", "graph_nodes", "graph_edges"):
            assert db.scalar(text(f"SELECT count(*) FROM {name}")) == stored[name]["rows"], name
    graph = workspace.graph("case")
    assert graph.complete and ended(graph) == outcomes
    assert graph.summary.exits[0].owner in graph.report(tmp_path / "report.html").read_text()


def test_a_refresh_crosses_the_bridge_and_leaves_the_user_s_own_graph_there(world):
    bridged_chains(chains := Chains(world))
    chains.grow(2_000)
    assert chains.run("refresh").returncode == 0
    graph = chains.workspace().graph("case")
    assert ended(graph) == {"exchange": 50, "held": 10} and graph.complete
    assert exits(graph) == {("arbitrum", "Birch"): 50}

    (own,) = chains.workspace(chain=ARBITRUM).refresh().graphs
    assert (own.graph.name, own.graph.complete) == ("case", True)
    assert ended(own.graph) == {"exchange": 200}
