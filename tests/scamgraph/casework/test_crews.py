"""Which seeds count as one crew, on made-up chains."""

import pytest

from tests.graphgen.value_rules import DOLLAR, ETHER, USDT
from tests.scamgraph.casework.cases import crawl, stage
from tests.support.world import hexed, named


def crews_of(graph):
    return {
        "".join(map(named, crew.seeds)): [(named(g.address), g.kind) for g in crew.grounds]
        for crew in graph.crews()
    }


@pytest.mark.parametrize(
    ("strategy", "priced"), [("value", True), ("value", False), ("flow", True)]
)
def test_deposit_addresses_and_collectors_join_seeds(world, chain, strategy, priced):
    for seed in "ab":
        chain.pay(seed, f"{seed} mule", 2 * ETHER)
        chain.pay(f"{seed} mule", "collector", 2 * ETHER)
    chain.pay("collector", "next", 4 * ETHER)
    chain.pay("c", "swapper", ETHER)
    chain.tx("swapper", "dex", ETHER, ("dex", "swapper", 2_000 * DOLLAR, USDT))
    for payer, value, asset in (("next", 4 * ETHER, b""), ("swapper", 2_000 * DOLLAR, USDT)):
        chain.pay(payer, "deposit", value, asset)
        chain.pay("deposit", "hot", value, asset)
    chain.pay("d", "e", ETHER)
    chain.cash_out("f", ETHER)
    stage(world, chain, priced=priced)
    graph = crawl(world, *"abcdef", strategy=strategy)
    assert crews_of(graph) == {
        "abc": [("collector", "collector"), ("deposit", "deposit")],
        "de": [("e", "seed")],
    }
    deposit = graph.crews()[0].grounds[1]
    assert [share.usd for share in deposit.shares] == (
        [4_000, 4_000, 2_000] if priced else [None] * 3
    )
    assert crews_of(graph.mark(hexed("collector"), "innocent")) == {"de": [("e", "seed")]}


@pytest.mark.parametrize("strategy", ["value", "flow"])
def test_services_hubs_refunds_dust_and_the_unread_join_nobody(world, chain, strategy):
    for n in range(30):
        chain.pay("stranger", "hub", 2 * ETHER)
        chain.pay("hub", f"user{n}", ETHER)
    chain.pay("stranger", "rich", 1_000 * ETHER)
    chain.pay("a", "dusted", 5 * ETHER)
    chain.pay("b", "dusted", ETHER // 1_000)
    for seed in "ab":
        chain.pay("victim", seed, 3 * ETHER)
        for payee in ("hot", "mixer", "hub", "rich", "charity", "victim"):
            chain.pay(seed, payee, 2 * ETHER)
        chain.tx(seed, "multisend", ETHER, ("multisend", f"{seed} heir", ETHER))
        chain.tx(seed, "pool", ETHER, ("pool", seed, 2_000 * DOLLAR, USDT))
        chain.pay(seed, f"{seed}1", ETHER)
        chain.pay(f"{seed}1", f"{seed}2", ETHER)
        chain.pay(f"{seed}2", "far", ETHER)
    for payer in ("rich", "victim", "charity"):
        chain.cash_out(payer, 4 * ETHER)
    stage(world, chain)
    graph = crawl(world, "a", "b", strategy=strategy, hub_sends=20, max_hops=3)
    assert crews_of(graph) == {"ab": [("charity", "collector"), ("deposit2", "deposit")]}
    assert crews_of(graph.mark(hexed("charity"), "service")) == {}
    assert crews_of(graph.mark(hexed("rich"), "follow")) == {}


def test_the_command(world, chain):
    for seed in "ab":
        chain.pay(seed, "deposit", ETHER)
        chain.pay("deposit", "hot", ETHER)
    stage(world, chain)
    assert "scamgraph crews" in world.run("crawl", "--seeds", *map(hexed, "abc")).stdout
    shown = world.run("crews").stdout
    assert "1 crew, with 2 of the 3 seeds" in shown
    assert f"at Acorn (inferred) {hexed('deposit')} got\n    $2,000 from {hexed('a')}" in shown
