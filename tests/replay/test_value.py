"""The default strategy on recorded mainnet rows, and on a chain that goes on after them."""

import pytest

from benchmarks import cases
from benchmarks.replay import CHAIN, EVERYTHING, LABELS, RONIN, UPBIT, replay
from scamgraph import Workspace
from tests.support.shared_data import needs_shared

pytestmark = needs_shared

KEYLESS_DAY = 10_000
BLOCKS_A_DAY = 7_200


@pytest.fixture
def crawl(new_database):
    def crawl(server, seeds):
        settings = {"explorer": server.url, "label_mirror": LABELS, "price_url": server.prices}
        with Workspace(database_url=new_database(), **settings) as workspace:
            graph = workspace.crawl(seeds, max_calls=KEYLESS_DAY)
            assert graph.complete, graph.summary.problems
            return graph, graph.nodes()

    return crawl


def mules_among(nodes):
    mules = (CHAIN / "upbit-mules.txt").read_text().lower().split()
    return nodes["address"].is_in(mules).sum()


def test_upbit_costs_little_more_than_a_call_for_each_address_read(crawl, mainnet):
    graph, nodes = crawl(mainnet, UPBIT)
    assert mules_among(nodes) >= 790
    assert graph.calls <= 1.3 * nodes["history"].sum()


def test_three_laundering_cases_are_found_as_fully_as_their_experts_tool_does(new_database):
    assert cases.measure(new_database)["cases_share_found"] >= 0.94


def test_on_the_crowd_the_main_jobs_finish_within_a_keyless_day(crawl):
    with replay(*EVERYTHING, tool="crowd") as crowd:
        (consensus, _), (upbit, nodes), (ronin, _) = (crawl(crowd, s) for s in (None, UPBIT, RONIN))
    assert (consensus.summary.seeds, mules_among(nodes) >= 790) == (383, True)
    for summary in (consensus.summary, upbit.summary):
        assert summary.outcomes["small"] <= 0.05 * summary.left_usd
    assert [one.owner for one in ronin.summary.exits[:3]] == ["Tornado Cash", "Huobi", "FTX"]


def test_a_refresh_after_a_quiet_day_takes_few_calls_and_is_complete(open_workspace, mainnet):
    workspace, head = open_workspace(), mainnet.control()["head"]
    workspace.settings = workspace.settings.model_copy(update={"daily_limit": KEYLESS_DAY})
    before = workspace.crawl(UPBIT).summary
    for day in (1, 2):
        mainnet.control(head=head + day * BLOCKS_A_DAY)
        result = workspace.refresh()
        (refreshed,) = result.graphs
        assert (refreshed.problems, refreshed.graph.end_block) == ([], head + day * BLOCKS_A_DAY)
        assert refreshed.graph.complete and refreshed.graph.summary.edges == before.edges
        assert result.calls <= 600 and result.events == []
