"""The backward haircut, against the same rule worked forwards with exact fractions."""

from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphgen.rules.market import Market
from ingest.transfer import ETH, Kind
from scamgraph.screening.receipts import Income
from tests.support.world import address, pay

WETH = address("weth")
MOVES = st.lists(st.tuples(st.booleans(), st.integers(1, 100), st.booleans()), max_size=12)


def receipts(rows):
    return Income(address("own"), rows, Market({ETH, WETH}, WETH), lambda row: row.value, ())


@given(MOVES)
def test_it_equals_the_haircut_worked_forwards(moves):
    rows, wanted, held, expected = [], {}, {}, {}
    for block, (is_receipt, value, is_wanted) in enumerate(moves):
        rows.append(row := pay(block, *(("x", "own") if is_receipt else ("own", "x")), value))
        if is_receipt:
            held[row] = Fraction(value)
            continue
        spent = min(1, value / (sum(held.values()) or Fraction(1)))
        for receipt, left in held.items():
            held[receipt] = left * (1 - spent)
            if is_wanted and left:
                expected[receipt] = expected.get(receipt, 0) + float(left * spent)
        wanted |= {row: value} if is_wanted else {}
    assert receipts(rows[::-1]).behind(wanted) == pytest.approx(expected)


def test_wrapping_is_no_receipt_and_no_payment():
    rows = [
        loot := pay(1, "thief", "own", 10),
        pay(2, "own", WETH, 10),
        pay(3, WETH, "own", 4, kind=Kind.INTERNAL),
        paid := pay(4, "own", "x", 6, asset=WETH),
    ]
    assert receipts(rows).fresh() == [loot]
    assert receipts(rows).behind({paid: 6}) == {loot: 6}
