"""The order in which an explorer's replies come changes no call."""

import random
import time
from collections import Counter

import pytest

from tests.graphgen.test_patterns import Chain
from tests.graphgen.value_rules import DOLLAR, ETHER, USDT
from tests.support.world import hexed


def mules():
    """Three hops, in the coin and in a token. Their histories differ in length."""
    chain = Chain()
    chain.pay("victim", "seed", 1_000 * ETHER)
    chain.pay("victim", "seed", 10**6 * DOLLAR, USDT)
    for n in range(27):
        unit, asset = (ETHER, ()) if n % 3 else (1_000 * DOLLAR, (USDT,))
        chain.pay("seed", f"m{n}", 9 * unit, *asset)
        for _ in range(1 + n % 4):
            chain.pay(f"m{n}", f"e{n}", 2 * unit, *asset)
        if n % 2:
            chain.pay(f"e{n}", f"last{n}", unit, *asset)
    return chain


@pytest.mark.parametrize("budget", [None, 45], ids=["whole", "resumed"])
def test_a_crawl_and_its_refresh_make_the_same_calls(world, new_database, budget):
    chain, seen = mules(), []
    for order in range(3):
        dice = random.Random(order)
        world.meddle = lambda query, dice=dice: time.sleep(dice.random() / 50)
        world.set_chain(chain)
        world.queries.clear()
        workspace, runs = world.workspace(database_url=new_database()), 1
        while not workspace.crawl(hexed("seed"), max_calls=budget).complete:
            runs += 1
            assert runs < 10
        assert (runs > 2) == bool(budget)
        world.set_chain(chain, head=2_000)
        assert workspace.refresh().ok
        seen.append((Counter(query["action"] for query in world.queries), world.asked_about()))
    (calls, first_order), *others = seen
    assert [own for own, _ in others] == [calls] * 2
    assert any(asked != first_order for _, asked in others)
