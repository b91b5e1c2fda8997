"""Paths between two addresses, against a plain search and on made-up chains."""

import random
from itertools import pairwise, permutations

import pytest

from graphgen.query.paths import path_search, stored_steps
from graphgen.query.paths.stored_routes import StoredRoutes
from ingest.errors import InputError
from tests.graphgen.value_rules import DOLLAR, ETHER, FORGED, USDT
from tests.scamgraph.casework.cases import crawl, stage
from tests.support.world import address, hexed, named, pay


def ask(workspace, source, target):
    found = workspace.path(hexed(source), hexed(target))
    return found.answer, [named(leg.target) for leg in found.legs]


@pytest.mark.parametrize("seed", range(3))
def test_it_finds_a_path_exactly_where_one_exists_in_time_order(world, seed):
    dice, names = random.Random(seed), "abcdefghi"
    rows = [
        pay(1 + n // 3, *dice.sample(names, 2), dice.choice([1, ETHER, ETHER]), tx_index=n % 3)
        for n in range(18)
    ]
    world.set_chain(rows)
    world.crawl(*names)
    workspace = world.workspace()
    for source, target in permutations(names, 2):
        reached = {source}
        for row in rows:
            if named("0x" + row.sender.hex()) in reached:
                reached.add(named("0x" + row.receiver.hex()))
        found = workspace.path(hexed(source), hexed(target))
        assert (found.answer != "none") == bool(found.legs) == (target in reached)
        if found.legs:
            assert (found.legs[0].source, found.legs[-1].target) == (found.source, found.target)
        for one, other in pairwise(found.legs):
            assert (one.target, one.position < other.position) == (other.source, True)


def test_only_the_value_that_went_the_whole_way_is_traced(world, chain):
    chain.pay("a", "mule", 5 * ETHER)
    chain.pay("mule", "swapper", 5 * ETHER)
    chain.tx("swapper", "dex", 5 * ETHER, ("dex", "swapper", 10_000 * DOLLAR, USDT))
    chain.cash_out("swapper", 10_000 * DOLLAR, USDT)
    chain.pay("b", "mule", ETHER)
    chain.pay("mule", "late", ETHER)
    chain.pay("b", "trader", ETHER)
    chain.tx("trader", "dex", ETHER, ("dex", "heir", 2_000 * DOLLAR, USDT))
    stage(world, chain)
    crawl(world, "a", "b")
    workspace = world.workspace()
    assert ask(workspace, "a", "hot") == (
        "traced",
        ["mule", "swapper", "dex", "deposit0", "hot"],
    )
    assert ask(workspace, "b", "late") == ("traced", ["mule", "late"])
    assert ask(workspace, "a", "late") == ("untraced", ["mule", "late"])
    assert ask(workspace, "b", "heir") == ("traced", ["trader", "dex", "heir"])
    assert ask(workspace, "b", "swapper")[1] == []


def test_services_forgeries_and_dust_and_when_none_is_certain(world, chain, monkeypatch):
    chain.pay("a", "hot", ETHER)
    chain.pay("hot", "b", ETHER)
    chain.tx("forger", FORGED, 0, ("a", "b", 10**20, FORGED))
    chain.pay("c", "d", 1)
    chain.pay("c", "mule", ETHER)
    chain.pay("mule", "d", ETHER)
    chain.pay("c", "dusted", 1)
    chain.pay("stranger", "b", ETHER)
    stage(world, chain)
    graph = crawl(world, *"abcd", strategy="flow", max_hops=1)
    workspace = world.workspace()
    assert ask(workspace, "a", "b") == ("none", [])
    assert ask(workspace, "c", "d")[1] == ["mule", "d"]
    unread = workspace.path(hexed("c"), hexed("b"))
    assert (unread.answer, unread.unread) == ("unread", [hexed("stranger")])
    graph.mark(hexed("hot"), "follow")
    assert ask(workspace, "a", "b") == ("untraced", ["hot", "b"])

    done = world.run("path", hexed("c"), hexed("b"))
    assert (done.returncode, "not certain" in done.stdout) == (3, True)
    assert "Path of 2 transfers" in world.run("path", hexed("a"), hexed("b")).stdout
    for target, message in (("a", "two different"), ("nobody", "Nothing is stored")):
        with pytest.raises(InputError, match=message):
            ask(workspace, "a", target)
    monkeypatch.setattr(path_search, "MOST_TRANSFERS", 1)
    assert ask(workspace, "c", "b") == ("bounded", [])


@pytest.mark.parametrize("is_large", [False, True])
def test_traced_value_is_found_behind_many_other_payers(world, chain, monkeypatch, is_large):
    chain.pay("a", "swapper", ETHER)
    chain.tx("swapper", "dex", ETHER, ("dex", "swapper", 2_000 * DOLLAR, USDT))
    chain.pay("swapper", "hot", 2_000 * DOLLAR, USDT)
    for _ in range(120):
        chain.pay("b", "hot", ETHER)
    stage(world, chain)
    crawl(world, "a", "b")
    if is_large:
        monkeypatch.setattr(stored_steps, "MOST_EDGES_SEARCHED", 10)
    assert ask(world.workspace(), "a", "hot") == ("traced", ["swapper", "dex", "hot"])


def test_a_path_through_a_second_seed_keeps_to_one_asset(world, chain):
    chain.pay("a", "b", ETHER)
    chain.pay("a", "b", 500 * DOLLAR, USDT)
    chain.pay("b", "hot", 3 * ETHER)
    stage(world, chain)
    graph = crawl(world, "a", "b")
    with graph.reading() as db:
        legs = StoredRoutes(db, graph.stored).from_seed(address("a"), address("hot"))
    assert [(leg.amount, leg.symbol) for leg in legs] == [("1", "ETH"), ("3", "ETH")]
