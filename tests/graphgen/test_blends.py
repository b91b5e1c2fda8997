"""Many seeds or purchases that mix: each keeps its share, and their pairs are not stored."""

import random
from collections import Counter

import pytest

from graphgen.rules.taint import blends, origins
from tests.graphgen.test_patterns import Chain
from tests.graphgen.value_rules import DOLLAR, ETHER, MEME, USDT, follow
from tests.support.world import hexed


def collected(seeds, dice):
    """Two collectors pay mules as they go, refund victims, and sell loot that has no price."""
    chain, held = Chain(), Counter()
    for number, seed in enumerate(seeds):
        collector = dice.choice(["first", "first", "second"])
        chain.pay(f"victim{number}", seed, wei := dice.randint(1, 9) * ETHER // 10 ** (number % 7))
        chain.pay(seed, collector, wei)
        chain.pay(seed, collector, 100, MEME)
        held[collector] += wei
        if number % 5 == 4:
            payee = dice.choice([f"mule{number}", f"mule{number}", "hot", "second", "victim0"])
            if payee != collector:
                chain.pay(collector, payee, part := held[collector] // 3)
                held.update({collector: -part, payee: part})
    chain.tx("first", "dex", 0, ("first", "dex", 900, MEME), ("dex", "first", 500 * DOLLAR, USDT))
    return chain


def dollars_by_seed(found):
    return {
        (*ending, *origin): taint.weight * share
        for ending, taint in found.subgraph.endings.items()
        for origin, share in taint.unblended().origins.items()
    }


@pytest.mark.parametrize("rule", ["haircut", "fifo", "lifo"])
def test_blends_change_no_seeds_share(monkeypatch, rule):
    seeds = [f"seed{n}" for n in range(40)]
    for case in range(8):
        chain, found = collected(seeds, random.Random(case)), []
        for folded_at in (3, 1_000):
            monkeypatch.setattr(blends, "FOLDED_AT", folded_at)
            found.append(follow(chain, seeds, rule=rule))
        blended, plain = found
        assert any(origins.is_blended(taint.origins) for taint in blended.subgraph.endings.values())
        assert dollars_by_seed(blended) == pytest.approx(dollars_by_seed(plain), abs=1e-6), case


def test_blends_change_no_sellers_share_of_a_loss(monkeypatch):
    for case in range(12):
        dice, chain, held, found = random.Random(case), Chain(), 0, []
        chain.pay("seed", "trader", 500 * ETHER)
        for _ in range(60):
            pool, units = f"pool{dice.randrange(5)}", dice.randint(1, 9) * 1_000
            if dice.random() < 0.7 or units > held:
                chain.tx("trader", pool, units * ETHER // 2_000, (pool, "trader", units, MEME))
                held += units
            else:  # at a fair price, or at a tenth of it
                fetched = pool, "trader", units * DOLLAR // dice.choice([1, 10]), USDT
                chain.tx("trader", pool, 0, ("trader", pool, units, MEME), fetched)
                held -= units
        chain.pay("trader", dice.choice(["hot", "friend"]), held // 2, MEME)
        for folded_at in (3, 1_000):
            monkeypatch.setattr(blends, "FOLDED_AT", folded_at)
            found.append(follow(chain))
        blended, plain = found
        assert plain.outcomes["swap_loss"] and plain.subgraph.unsold
        assert dollars_by_seed(blended) == pytest.approx(dollars_by_seed(plain), abs=1e-6), case
        assert (blended.edges, sorted(blended.leads)) == (plain.edges, sorted(plain.leads)), case


@pytest.mark.parametrize("strategy", ["value", "flow"])
def test_the_store_gives_each_seeds_outcomes_as_without_blends(world, monkeypatch, strategy):
    world.label("exchange", hot="Acorn")
    seeds = [f"seed{n}" for n in range(40)]
    world.set_chain(collected(seeds, random.Random(1)))
    workspace, found = world.priced(), []
    for folded_at in (4, 1_000):
        monkeypatch.setattr(blends, "FOLDED_AT", folded_at)
        graph = workspace.crawl(list(map(hexed, seeds)), strategy=strategy)
        parts = {row[:3]: row[3] for row in graph.seed_outcomes().rows()}
        totals = world.sql("SELECT seed, outcome, sum(usd) FROM graph_seed_totals GROUP BY 1, 2")
        ((stored,),) = world.sql("SELECT count(*) FROM graph_seed_outcomes")
        found.append((parts, {row[:2]: row[2] for row in totals}, stored))
    (*blended, few), (*plain, many) = found
    assert blended == [pytest.approx(each, abs=1e-4) for each in plain]
    assert few < many / 2 if strategy == "value" else few == many
