"""Crawls, backfills and refreshes, from a node."""

import json
import os
import subprocess
import sys
from collections import Counter
from contextlib import ExitStack

import pytest

from scamgraph.api.workspace import Workspace
from scamgraph.demo.chain import MadeUpChain
from scamgraph.demo.explorer import DemoExplorer
from scamgraph.demo.server import serve
from tests.ingest.node.anvil import calldata
from tests.ingest.node.driver import stored
from tests.ingest.node.gateway import NO_TRACES, ROUTES, refusal
from tests.ingest.node.story import ETHER, Script, made_up, raw


@pytest.fixture(scope="module")
def open_workspace(new_database):
    with ExitStack() as opened:

        def open_one(database_url=None, **providers):
            url = database_url or new_database()
            return opened.enter_context(Workspace(database_url=url, no_sync=True, **providers))

        yield open_one


@pytest.fixture(scope="module")
def explorer_url(story):
    """It serves the rows that the story wrote down, not those that the node's decoder gives."""
    explorer = DemoExplorer(MadeUpChain(story.transfers, head=story.head))
    for number in range(story.head + 1):
        block = story.anvil.call("eth_getBlockByNumber", hex(number), False)
        explorer.block_hashes[number] = raw(block["hash"])
    with serve(explorer.answer) as url:
        yield url + "?chainid=31337"


def tables(graph):
    assert graph.complete, graph.summary.problems
    return graph.edges(exact=True).write_csv(), graph.nodes().write_csv()


def crawl(workspace, story, **options):
    return workspace.crawl(story.thief, tokens=[story.token], **options)


@pytest.fixture(scope="module")
def explored(open_workspace, story, explorer_url):
    return crawl(open_workspace(explorer=explorer_url), story)


def test_the_graph_follows_the_money_and_no_forgery(story, explored):
    edges = explored.edges(exact=True)
    assert {story.victim, story.relay, story.mule, story.heir} <= {
        *edges["source"],
        *edges["target"],
    }
    assert not {story.lookalike, story.nobody, story.library} & set(explored.nodes()["address"])
    assert set(edges["kind"]) == {"normal", "internal", "token"}


@pytest.mark.parametrize("route", ROUTES)
def test_each_route_gives_the_explorers_graph(open_workspace, story, gateway, explored, route):
    workspace = open_workspace(rpc=gateway(hide=ROUTES[route]).url)
    assert tables(crawl(workspace, story)) == tables(explored)


def test_two_providers_on_one_database_double_no_row(
    open_workspace, database_url, story, explorer_url, explored
):
    by_explorer = open_workspace(database_url, explorer=explorer_url)
    by_node = open_workspace(database_url, rpc=story.anvil.url)
    crawl(by_explorer, story)
    rows = stored(by_node.store)
    assert tables(crawl(by_node, story, refetch=True)) == tables(explored)
    assert stored(by_node.store) == rows
    assert by_node.backfill(0).complete
    assert tables(crawl(by_explorer, story, refetch=True)) == tables(explored)
    assert stored(by_node.store) == Counter(story.transfers)


def test_a_crawl_after_a_backfill_needs_no_node(open_workspace, database_url, story, explored):
    assert open_workspace(database_url, rpc=story.anvil.url).backfill(0).complete
    assert tables(crawl(open_workspace(database_url, offline=True), story)) == tables(explored)


def test_without_traces_the_graph_is_incomplete(open_workspace, story, gateway):
    workspace = open_workspace(rpc=gateway(hide=NO_TRACES).url)
    graph = crawl(workspace, story)
    assert not graph.complete
    assert "internal" in graph.summary.problems[0].reason
    assert crawl(workspace, story, kinds="normal,token").complete


@pytest.mark.parametrize("route", ["everything", "callTracer"])
def test_a_refresh_after_a_reorg_equals_a_fresh_crawl(open_workspace, anvil, gateway, route):
    script, (thief, mule, other) = Script(anvil), anvil.accounts[:3]
    relay, orphan, heir, late = script.deploy("relay", other), *map(made_up, "abc")
    anvil.send(thief, mule, ETHER)
    anvil.mine(80)
    anvil.send(mule, relay, ETHER // 5, calldata("forward(address)", orphan))
    anvil.mine(3)
    url = gateway(upstream=anvil.answer, hide=ROUTES[route]).url
    workspace = open_workspace(rpc=url)
    assert orphan in workspace.crawl(thief).nodes()["address"]

    data = calldata("forward(address)", heir)
    replacement = {"from": mule, "to": relay, "value": hex(ETHER // 7), "data": data}
    anvil.call("anvil_reorg", 3, [[replacement, 1]])
    for _ in ("at the same height", "once the chain has moved on"):
        (refreshed,) = workspace.refresh().graphs
        assert tables(refreshed.graph) == tables(open_workspace(rpc=url).crawl(thief))
        anvil.send(mule, late, 9)
        anvil.mine(100)
    assert set(refreshed.graph.nodes()["address"]) == {thief, mule, relay, heir, late}
    assert raw(orphan) not in {row.receiver for row in stored(workspace.store)}


def test_the_backfill_command_resumes_and_keeps_the_key(database_url, store, story, gateway):
    key = "k3y0fTheUs3r0123456789"

    def backfill(front):
        command = [
            "-m",
            "scamgraph",
            "backfill",
            "--from-block=0",
            "--json",
            f"--rpc={front.url}/{key}",
        ]
        environment = os.environ | {"SCAMGRAPH_DATABASE_URL": database_url}
        done = subprocess.run(
            [sys.executable, *command], env=environment, capture_output=True, text=True
        )
        assert key not in done.stdout + done.stderr
        return done.returncode, json.loads(done.stdout)

    def fail(method, params, _):
        return refusal(f"{key} may not") if "Receipts" in method and len(params[0]) > 9 else None

    code, result = backfill(gateway(on_call=fail))
    assert (code, set(result["missing_blocks"])) == (3, {"normal", "token", "erc721", "erc1155"})
    code, result = backfill(gateway())
    assert (code, result["complete"]) == (0, True)
    assert stored(store) == Counter(story.transfers)
    with store.transaction() as db:
        assert key not in str(db.exec_driver_sql("SELECT * FROM runs").all())


@pytest.mark.parametrize("strategy", ["value", "flow"])
def test_new_blocks_need_no_whole_build_unless_value_has_news(
    open_workspace, anvil, gateway, strategy
):
    thief, mule, stranger = anvil.accounts[:3]
    anvil.send(thief, mule, 5_000 * ETHER)
    anvil.mine(1)
    url, stages = gateway(upstream=anvil.answer, hide=ROUTES["callTracer"]).url, set()
    workspace = open_workspace(rpc=url)
    workspace.crawl(thief, strategy=strategy)
    workspace.refresh()
    workspace.progress = lambda step: stages.add(step.stage)
    for payer, is_traced in ((stranger, False), (mule, strategy == "value")):
        anvil.send(payer, made_up("new"), ETHER // 2)
        anvil.mine(5)
        (refreshed,) = workspace.refresh().graphs
        fresh = open_workspace(rpc=url).crawl(thief, strategy=strategy)
        assert ("Tracing" in stages, refreshed.graph.end_block) == (is_traced, fresh.end_block)
        assert tables(refreshed.graph) == tables(fresh)


def test_a_graph_of_backfilled_blocks_asks_about_no_address(open_workspace, anvil, gateway):
    thief, mule = anvil.accounts[:2]
    anvil.send(thief, mule, ETHER)
    anvil.mine(100)
    node = gateway(upstream=anvil.answer)
    workspace = open_workspace(rpc=node.url)
    workspace.backfill(0)
    before = workspace.crawl(thief).summary.edges
    anvil.send(thief, mule, ETHER)
    anvil.mine(3)
    (refreshed,) = workspace.refresh().graphs
    assert (refreshed.problems, refreshed.graph.summary.edges) == ([], before + 1)
    assert node.calls["eth_getBalance"] == node.calls["eth_getTransactionCount"] == 0

    with workspace.store.transaction() as db:  # as if an explorer had given the newest blocks
        db.exec_driver_sql("UPDATE coverage SET origin = 'explorer' WHERE address <> ''")
    assert workspace.crawl(thief).complete and node.calls["eth_getBalance"] > 0


def test_a_backfill_does_not_ask_whether_the_node_can_search(open_workspace, anvil, gateway):
    anvil.send(*anvil.accounts[:2], ETHER)
    node = gateway(upstream=anvil.answer)
    assert open_workspace(rpc=node.url).backfill(0, kinds="normal").complete
    assert not {"trace_filter", "eth_getLogs", "ots_searchTransactionsAfter"} & set(node.calls)
