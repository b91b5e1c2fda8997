"""A graph never gets worse by being refreshed or crawled again."""

import json
import time
from datetime import UTC, datetime, timedelta

import pytest

from scamgraph.demo import explorer
from scamgraph.demo.chain import BLOCK_SECONDS, GENESIS_TIME
from tests.support.world import edges_of, hexed, named, pay

ETHER = 10**18


def fan(seed, size):
    paid = [pay(2, seed, f"{seed}{n}", ETHER) for n in range(size)]
    return [pay(1, "victim", seed, size * ETHER), *paid]


def refuse_the_key(query):
    if query["module"] == "account":
        return explorer.refusal("Invalid API Key")
    return None


def test_staleness_is_the_age_of_the_block(world):
    world.set_chain(fan("seed", 1))
    world.crawl(), world.crawl(graph="ended", until=500)
    frozen = world.run("refresh", "--json", SCAMGRAPH_MAX_AGE="")
    assert frozen.returncode == 3 and "keeps up with the chain" in frozen.stderr
    stale = {one["graph"]: one["too_stale"] for one in json.loads(frozen.stdout)["graphs"]}
    assert (stale.pop("ended"), list(stale.values())) == (False, [True])
    ended, watched = world.workspace().status().graphs
    assert watched.fresh_as_of == datetime.fromtimestamp(GENESIS_TIME + 1_000 * BLOCK_SECONDS, UTC)
    assert ended.staleness_seconds == 0

    world.explorer.chain.head = int(time.time() - GENESIS_TIME) // BLOCK_SECONDS
    assert world.workspace().refresh(max_age=timedelta(hours=1)).ok


def test_a_refresh_on_a_quota_leaves_the_whole_graph_and_its_features(world):
    world.set_chain(fan("seed", 20))
    graph = world.crawl(strategy="flow")
    before = graph.nodes(features=True), graph.edges()
    world.explorer.chain.head = 2_000
    result = world.workspace().refresh(max_calls=30)
    (one,) = result.graphs
    assert result.ok and result.calls <= 30 and one.problems
    kept = world.workspace(offline=True).graph()
    assert kept.complete and kept.end_block == one.graph.end_block == 1_000
    assert kept.nodes(features=True).equals(before[0]) and kept.edges().equals(before[1])
    status = world.workspace().status()
    assert [(draft.end_block, draft.complete) for draft in status.graphs[0].drafts] == [
        (2_000, False)
    ]
    assert status.runs[0].outcome == "incomplete"

    assert world.workspace().refresh().graphs[0].graph.end_block == 2_000
    assert world.sql("SELECT count(DISTINCT graph_id) FROM graph_nodes") == [(1,)]


def test_on_a_small_quota_news_comes_daily_and_the_graph_still_gets_whole(world):
    rows = fan("seed", 60)
    world.label("exchange", acorn="Acorn")
    world.set_chain(rows)
    world.crawl(strategy="flow", kinds="normal")
    workspace, ends = world.workspace(), []
    for day in range(2, 7):
        mule = f"seed{61 - day}"
        rows += [pay(day * 1_000 - 9, mule, f"via{day}", ETHER // 2)]
        rows += [pay(day * 1_000 - 8, f"via{day}", "acorn", ETHER // 4)]
        world.set_chain(rows, head=day * 1_000)
        result = workspace.refresh(max_calls=40)
        paid = [named(one.source) for one in result.graphs[0].news.cash_outs]
        assert paid == [f"via{day}"] and result.calls <= 40
        ends.append(result.graphs[0].graph.end_block)
    assert ends[0] == 1_000 < ends[-1]


def test_value_gets_whole_on_a_quota_that_one_days_news_outruns(world):
    world.set_chain(fan("seed", 6))
    world.crawl()
    rows = [*world.explorer.chain.transfers]
    rows += [pay(1_500, f"seed{n}", "seed", 1) for n in range(6)]
    workspace = world.workspace()
    for day in range(2, 12):
        world.set_chain(rows, head=day * 1_000)
        if (end := workspace.refresh(max_calls=20).graphs[0].graph.end_block) > 1_000:
            break
    assert day > 2 and end >= 2_000


def test_an_unfinished_crawl_does_not_starve_a_small_graph(world):
    rows = [*fan("small", 2), *fan("large", 200)]
    world.label("exchange", acorn="Acorn")
    world.set_chain(rows)
    world.crawl("small", strategy="flow")
    world.crawl("large", strategy="flow", max_calls=20)
    world.set_chain([*rows, pay(1_500, "small1", "acorn", ETHER)], head=2_000)
    world.queries.clear()
    result = world.workspace().refresh(max_calls=60)
    large, small = result.graphs
    assert (small.graph.end_block, small.problems, len(small.news.cash_outs)) == (2_000, [], 1)
    assert world.asked_about()[0].startswith("small")
    assert result.calls == 60 and large.too_stale and not large.failed


def test_a_graph_remembers_its_max_history(world):
    world.set_chain([*fan("seed", 1), *(pay(3 + n // 9, "fan", "seed0", 1) for n in range(2_500))])
    workspace = world.workspace()
    assert not world.crawl(strategy="flow", max_history=500).complete
    (one,) = workspace.refresh().graphs
    assert one.failed and "longer than 500 rows" in one.problems[0].reason
    assert workspace.refresh(max_history=10**6).ok
    assert workspace.graph().stored.max_history == 10**6


def test_a_whole_graph_lasts_until_the_one_that_replaces_it_is_whole(world):
    world.set_chain([*fan("old", 1), *fan("new", 10)])
    old = edges_of(world.crawl("old", graph="case"))
    stub = world.crawl("new", graph="case", max_calls=12)
    workspace = world.workspace()
    assert (stub.name, stub.complete) == ("case (unfinished)", False)
    assert [(graph.name, edges_of(graph)) for graph in workspace.graphs()] == [("case", old)]

    world.explorer.chain.head = 2_000
    assert edges_of(workspace.refresh().graphs[0].graph) == old
    world.queries.clear()
    new = workspace.graph("case").crawl()
    assert (new.name, new.end_block, new.complete, len(edges_of(new))) == ("case", 1_000, True, 11)
    assert world.asked_about().count("new") <= 1  # its known list shows how long a page may be
    assert world.sql("SELECT name FROM graphs") == [("case",)] and workspace.events() == []
    assert len(edges_of(stub)) == 11


@pytest.mark.parametrize("strategy", ["value", "flow"])
def test_a_refused_key_is_no_success(world, strategy):
    world.set_chain(fan("seed", 2))
    world.crawl(strategy=strategy)
    world.meddle, workspace = refuse_the_key, world.workspace()
    again = workspace.crawl(hexed("seed"), strategy=strategy, refetch=True)
    assert not again.complete and "key" in again.summary.problems[0].reason.lower()
    world.explorer.chain.head = 2_000
    assert not workspace.refresh().ok
    assert [run.outcome for run in workspace.status().runs[:2]] == ["incomplete"] * 2
    assert workspace.graph().complete


def test_a_mark_is_no_news(world):
    world.label("exchange", acorn="Acorn")
    world.set_chain([*fan("seed", 1), pay(3, "seed0", "acorn", ETHER)])
    graph = world.crawl()
    for address in (hexed("seed0"), hexed("seed")):
        graph.mark(address, "innocent")
        graph.unmark(address)
    assert world.workspace().refresh().events == []
