import random
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphgen.rules.flow.tracing import FlowTracing
from graphgen.rules.market import Market
from graphgen.rules.ordering import transactions
from graphgen.rules.taint.moves import moves_of
from graphgen.rules.taint.seeds import TracedSeed
from ingest.tokens import KNOWN_TOKENS, WETH
from ingest.transfer import ETH, Kind
from tests.support.world import address, pay

USDT = list(KNOWN_TOKENS)[1]
HOLDERS = ["seed", "a", "b", "c"]


def trace(*transfers, rule="haircut"):
    """What `flow` traces if it reads the holders."""
    market, seed = Market({ETH, *KNOWN_TOKENS}, WETH), address("seed")
    moves = moves_of(seed, [t for t in transfers if seed in (t.sender, t.receiver)], market)
    tracing = FlowTracing(
        map(address, HOLDERS), {seed: TracedSeed(seed, moves, (), market)}, {}, market, rule
    )
    tracing.trace(transactions(transfers))
    return [tracing.state.traced.get(transfer, 0) for transfer in transfers]


@pytest.mark.parametrize(
    ("rule", "traced"), [("haircut", [6, 12]), ("fifo", [0, 30]), ("lifo", [0, 20])]
)
def test_the_rule_says_which_money_a_payment_spends(rule, traced):
    paid = pay(1, "other", "a", 30), pay(2, "seed", "a", 30), pay(3, "other", "a", 40)
    assert trace(*paid, pay(4, "a", "x", 20), pay(5, "a", "x", 40), rule=rule)[3:] == traced


def test_an_outflow_carries_the_traced_share_of_what_is_held_at_that_time():
    assert trace(
        pay(1, "other", "a", 80),
        pay(2, "a", "x", 10),
        pay(3, "seed", "a", 30),
        pay(4, "a", "x", 10),
        pay(5, "a", "x", 500),
    ) == [0, 0, 30, 3, 27]


def test_assets_are_kept_apart():
    paid = pay(1, "seed", "a", 30), pay(2, "other", "a", 9, asset=USDT)
    assert trace(*paid, pay(3, "a", "x", 9, asset=USDT)) == [30, 0, 0]


def test_the_share_survives_a_swap():
    assert trace(
        pay(1, "seed", "a", 30),
        pay(1, "other", "a", 70),
        pay(2, "a", "router", 100, tx=1),
        pay(2, "pool", "a", 2_000, asset=USDT, tx=1),
        pay(3, "a", "pool", 1_000, asset=USDT, tx=2),
        pay(3, "router", "a", 50, kind=Kind.INTERNAL, tx=2),
        pay(4, "a", "x", 50),
    ) == [30, 0, 30, 600, 300, 15, 15]


def test_the_share_survives_wrapping_and_unwrapping_which_log_no_transfer():
    assert (
        trace(
            pay(1, "seed", "a", 40),
            pay(2, "a", WETH, 40),
            pay(3, "a", "b", 40, asset=WETH),
            pay(4, WETH, "b", 40, kind=Kind.INTERNAL),
            pay(5, "b", "x", 40),
        )
        == [40] * 5
    )


def test_a_refund_brings_back_no_more_than_went_out():
    assert trace(
        pay(1, "seed", "a", 10),
        pay(2, "a", "casino", 10, tx=1),
        pay(2, "casino", "a", 1_000, kind=Kind.INTERNAL, tx=1),
    ) == [10, 10, 10]


def test_within_a_block_the_index_decides_and_without_one_money_comes_before_it_goes():
    assert trace(pay(1, "a", "x", tx_index=0), pay(1, "seed", "a", tx_index=1)) == [0, 10]
    assert trace(pay(1, "b", "x"), pay(1, "a", "b"), pay(1, "seed", "a")) == [10, 10, 10]
    inner = [pay(1, *ends, kind=Kind.INTERNAL, tx=1) for ends in ("ax", "ba", "cb")]
    assert trace(*inner, pay(1, "seed", "c", tx=1)) == [10] * 4


end = st.sampled_from([*HOLDERS, "x", "y"])
moves = st.lists(st.tuples(st.integers(1, 12), end, end, st.integers(1, 50)), max_size=25)


@given(moves)
def test_nobody_passes_on_more_traced_value_than_reached_them(moves):
    chain = [pay(*move) for move in moves if move[1] != move[2]]
    held = Counter()
    for transfer, traced in zip(chain, trace(*chain), strict=True):
        assert 0 <= traced <= transfer.value
        held[transfer.receiver] += traced
        held[transfer.sender] -= traced
    assert all(traced >= 0 for holder, traced in held.items() if holder != address("seed"))


@given(moves, st.randoms(use_true_random=False))
def test_swaps_make_nothing_from_nothing_and_the_order_of_rows_is_no_matter(moves, dice):
    chain = [
        pay(
            block,
            *ends,
            value,
            kind=Kind.INTERNAL,
            asset=dice.choice([ETH, USDT]),
            tx=block,
            repeat=n,
        )
        for n, (block, *ends, value) in enumerate(moves)
        if ends[0] != ends[1]
    ]
    traced = dict(zip(chain, trace(*chain), strict=True))
    reached = {address("seed"): 0}
    for _ in chain:
        for t in chain:
            if reached.get(t.sender, 99) <= t.block:
                reached[t.receiver] = min(reached.get(t.receiver, 99), t.block)
    for t, value in traced.items():
        assert 0 <= value <= t.value
        assert not value or min(reached.get(t.sender, 99), reached.get(t.receiver, 99)) <= t.block
    shuffled = random.Random(0).sample(chain, len(chain))
    assert dict(zip(shuffled, trace(*shuffled), strict=True)) == traced


@pytest.mark.parametrize("strategy", ["flow", "value"])
def test_the_address_that_holds_most_of_any_asset_is_fetched_first(world, strategy):
    small = [pay(1, "seed", f"small{n}", 1) for n in range(30)]
    large = [pay(2, "seed", "rich", 500), pay(3, "seed", "dollars", 2, asset=USDT)]
    world.set_chain(small + large)
    world.crawl(max_calls=18, strategy=strategy)
    first, *others = dict.fromkeys(world.asked_about())
    assert (first, set(others[:2])) == ("seed", {"dollars", "rich"})
