"""What a crawl knows before its end: the largest sums are read first, and are soon stored."""

import time
from itertools import pairwise

from graphgen.crawl import interim
from ingest.http import endpoint
from tests.graphgen.test_patterns import Chain
from tests.graphgen.value_rules import ETHER, follow
from tests.support.world import address, hexed, named


def test_the_summary_so_far_is_stored_while_the_crawl_runs(world, monkeypatch):
    monkeypatch.setattr(interim, "LEAST_PAUSE", 0)
    monkeypatch.setattr(interim, "_PAUSE_PER_WORK", 0)
    monkeypatch.setattr(interim, "_MOST_BUSY", float("inf"))
    world.label("exchange", hot="Acorn")
    chain = Chain()
    chain.pay("victim", "seed", 10 * ETHER)
    chain.pay("seed", "hot", 6 * ETHER)
    chain.pay("seed", "slow", 4 * ETHER)
    chain.pay("slow", "heir", 4 * ETHER)
    world.set_chain(chain)
    onlooker, seen = world.workspace(), []

    def look(query):
        is_slow = query.get("action") == "txlist" and named(query["address"]) == "slow"
        for _ in range(200 if is_slow and not seen else 0):
            if (graph := onlooker.graph()).summary.edges:
                return seen.append(graph)
            time.sleep(0.05)
        return None

    world.meddle = look
    whole = world.priced().crawl(hexed("seed"))
    so_far = {outcome: usd for outcome, usd in seen[0].summary.outcomes.items() if usd}
    assert (seen[0].complete, so_far) == (False, {"exchange": 12_000, "unread": 8_000})
    assert {k: usd for k, usd in whole.summary.outcomes.items() if usd} == follow(chain).outcomes
    assert (whole.complete, world.sql("SELECT count(*) FROM events")) == (True, [(0,)])


def test_small_deposits_and_tokens_with_no_price_wait_for_a_large_payment(world):
    world.label("protocol", lender="Lend")
    chain = Chain()
    chain.pay("victim", "seed", 1_000 * ETHER)
    for n in range(40):
        chain.tx("seed", "lender", ETHER)
        chain.pay("seed", f"stranger{n}", 1, address(f"token{n}"))
    chain.pay("seed", "mule", 10 * ETHER)
    world.set_chain(chain)
    assert not world.priced().crawl(hexed("seed"), max_calls=20).complete
    assert "mule" in world.asked_about()


def test_a_large_sum_does_not_wait_for_the_balances_of_small_ones(world, monkeypatch):
    monkeypatch.setattr(endpoint, "_MAX_IN_FLIGHT", 1)
    world.label("exchange", hot="Acorn")
    chain, path = Chain(), ["seed", *(f"mule{n}" for n in range(7)), "hot"]
    chain.pay("victim", "seed", 2_000 * ETHER)
    for n in range(300):
        chain.pay("seed", f"small{n}", ETHER)
    for payer, payee in pairwise(path):
        chain.pay(payer, payee, 1_000 * ETHER)
    world.set_chain(chain)
    graph = world.priced().crawl(hexed("seed"), max_calls=120)
    batches = [
        query["address"].split(",")
        for query in world.queries
        if "tag" in query and "," in query.get("address", "")
    ]
    assert (graph.summary.outcomes["exchange"], {*map(len, batches)}) == (2_000_000, {20})
