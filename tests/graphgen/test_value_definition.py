import random
from collections import Counter
from fractions import Fraction

import pytest

from graphgen.query.outcomes.rows import outcome_rows
from graphgen.rules.options import STOP_KINDS, GraphOptions
from graphgen.rules.outcomes import OUTCOMES
from graphgen.rules.taint import state
from graphgen.rules.value.tracing import ValueTracing
from ingest.tokens import WETH
from ingest.transfer import ETH, Kind
from tests.graphgen.value_definition import brute_force
from tests.graphgen.value_rules import (
    ETHER,
    ETHER_USD,
    LABELS,
    MEME,
    SERVICES,
    USDT,
    follow,
    name,
)
from tests.support.world import address, pay

WALLETS = [f"w{n}" for n in range(12)]
PLAIN = {"gas_used": 21_000, "has_calldata": False}
OUT_OF_REACH = {"unread", "gone", "swap_loss"}
SUMS = [10**13, 3 * 10**15, 5 * 10**15, 10**17, ETHER, ETHER, 7 * ETHER, 300 * ETHER]


def payments(case, rule):
    """Few addresses and blocks, so that cycles and same-block paths are the rule."""
    dice = random.Random(case)
    seeds = ["seed", "other seed"][: dice.randint(1, 2)]
    # The oracle keeps no account of whose money is whose, which refunds of two seeds would need.
    payees = [*WALLETS * 3, *SERVICES, "d1", "d1", "d2", *(seeds * 2 if not seeds[1:] else ())]
    chain = []
    for index in range(dice.randint(15, 90)):
        sender = dice.choice([*WALLETS * 2, *seeds * 4, "d1", "d2", "stranger", "stranger", "hot"])
        choices = ["hot", "hot", "cold", "w0"] if sender in ("d1", "d2") else payees
        receiver = dice.choice([*choices, *seeds] if sender in seeds else choices)
        gas = {"gas_price": dice.choice([0, 10**10]), "tx_index": index, **PLAIN}
        if sender != receiver:
            chain.append(pay(dice.randint(1, 12), sender, receiver, dice.choice(SUMS), **gas))
    options = {
        "rule": rule,
        "max_hops": dice.choice([1, 2, 3, 4, 10, 10]),
        "min_traced": dice.choice([10, 10, 150]),
        "max_addresses": dice.choice([2, 5, 5_000, 5_000]),
        "hub_sends": dice.choice([2, 4, 1_000]),
        "stop_at": [kind for kind in STOP_KINDS if dice.random() < 0.9],
    }
    return chain, seeds, options


@pytest.mark.parametrize("rule", ["haircut", "fifo", "lifo"])
def test_value_equals_its_oracle_in_whatever_order_histories_arrive(rule):
    met = Counter()
    for case in range(400):
        chain, seeds, given = payments(case, rule)
        options = GraphOptions(**given)
        stops = {a: own[0].kind for a, own in LABELS.items() if own[0].kind in options.stop_at}
        owners = {a: own[0].owner for a, own in LABELS.items() if own[0].kind == "exchange"}
        named, price = set(map(address, seeds)), Fraction(ETHER_USD, ETHER)
        edges, outcomes, read, least = brute_force(chain, named, stops, owners, price, options)

        found = follow(chain, seeds, order=case, **given)
        assert dict(found.edges) == edges, case
        assert found.subgraph.expanded - named == read, case
        assert found.subgraph.min_traced_usd == least, case
        for outcome in OUTCOMES:
            expected = pytest.approx(float(outcomes[outcome]), abs=0.02)
            assert found.outcomes.get(outcome, 0) == expected, case
        met.update(outcomes.keys())
        met.update({place.stop.kind for place in found.subgraph.places if place.stop})
        met["doubled"] += least > options.min_traced
    assert min(met[key] for key in {*OUTCOMES, "hub", "deposit", "doubled"} - OUT_OF_REACH) >= 10


def tangle(case):
    """Transactions of several transfers in several assets, that follow no sensible pattern."""
    dice = random.Random(case)
    everyone = [*WALLETS[:6] * 3, "seed", "seed", "other seed", "dex", "lender", "hot", "stranger"]
    chain = []
    for tx in range(dice.randint(10, 40)):
        block, signer, callee = dice.randint(1, 30), *dice.sample(sorted(set(everyone)), 2)
        signer = dice.choice([signer, signer, "seed", "other seed"])
        callee = dice.choice([callee] * 9 + [WETH])
        root = {"tx": tx, "tx_index": tx, "gas_used": 90_000, "gas_price": 10**9}
        chain.append(pay(block, signer, callee, dice.choice([0, *SUMS]), **root))
        for repeat in range(dice.choice([0, 0, 1, 2, 4])):
            asset = dice.choice([ETH, ETH, USDT, WETH, MEME])
            value = dice.choice(SUMS) * 2_000 // 10**12 if asset == USDT else dice.choice(SUMS)
            ends = dice.sample([signer, callee, *dice.sample(everyone, 2)], 2)
            inner = {"kind": Kind.INTERNAL, "asset": asset, "tx": tx, "repeat": repeat}
            chain.append(pay(block, *ends, value, tx_index=tx if asset else None, **inner))
    return chain, {
        "rule": dice.choice(["haircut", "fifo", "lifo"]),
        "hub_sends": dice.choice([5, 999]),
    }


def test_any_tangle_gives_one_graph_and_neither_makes_nor_loses_a_dollar(monkeypatch):
    run, price, left = ValueTracing.run, state.priced_by_sale, Counter()

    def note(counter, taint, sign=1):
        counter.update({origin: sign * taint.weight * own for origin, own in taint.origins.items()})

    def noting_sale(row, taint, market):
        note(left, taint, -1)
        note(left, priced := price(row, taint, market))
        return priced

    def checked_run(tracing):
        left.clear()
        run(tracing)
        for row, units in tracing.state.fresh.items():
            note(left, tracing.state.seeds[row.sender].mint(row, units))
        for taint in tracing.state.endings.values():
            note(left, taint, -1)
        assert left == pytest.approx(dict.fromkeys(left, 0), abs=1e-5)

    monkeypatch.setattr(state, "priced_by_sale", noting_sale)
    monkeypatch.setattr(ValueTracing, "run", checked_run)
    for case in range(300):
        chain, options = tangle(case)
        found = follow(chain, ["seed", "other seed"], order=case, **options)
        again = follow(chain, ["seed", "other seed"], order=-case - 1, **options)
        assert (found.edges, found.subgraph.places) == (again.edges, again.subgraph.places), case
        assert found.subgraph.endings == again.subgraph.endings, case
        assert all(0 <= traced <= edge.value for edge, traced in found.edges), case
        assert all(edge in found.subgraph.grounds for edge, traced in found.edges if traced), case


def by_seed(found):
    sums = Counter()
    for row in outcome_rows(found.subgraph.endings, ())[1]:
        sums[row.seed] += row.usd or 0
    return sums


@pytest.mark.parametrize("rule", ["haircut", "fifo", "lifo"])
def test_the_outcomes_add_up_to_what_left_in_all_and_for_each_seed(rule):
    for case in range(1_000, 1_200):
        chain, seeds, options = payments(case, rule)
        named = set(map(address, seeds))
        # Money that comes back to a seed and leaves again has left once, so none comes back here.
        chain = [row for row in chain if row.receiver not in named]
        found, left = follow(chain, seeds, **options), Counter()
        for row in chain:
            if row.sender in named:
                left[row.sender] += row.value * ETHER_USD / ETHER
        assert by_seed(found) == pytest.approx(left, abs=0.001), case
        assert sum(found.outcomes.values()) == pytest.approx(left.total(), abs=0.06), case


def test_one_wei_to_a_bystander_changes_no_other_edge():
    for case in range(2_000, 2_200):
        chain, seeds, options = payments(case, "haircut")
        before = follow(chain, seeds, **options)
        unread = sorted(set(WALLETS) - {name(need.address) for need in before.needs})
        bystander = random.Random(case).choice([*unread, "stranger"])
        wei = pay(0, "seed", bystander, 1, tx_index=0, gas_price=0, **PLAIN)
        after = follow([wei, *chain], seeds, **options)
        assert {edge for edge, _ in after.edges} == {wei, *dict(before.edges)}, case
