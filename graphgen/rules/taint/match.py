"""Value is conserved: what some transfers carried goes on in those that were given for them."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from typing import NamedTuple

from graphgen.rules.grounds import Funder, Rule
from graphgen.rules.market import Market
from graphgen.rules.policy import POLICY
from graphgen.rules.taint.amounts import Taint, merge, split
from ingest.transfer import Transfer

Part = tuple[Transfer, int]  # some smallest units of a transfer


class Match(NamedTuple):
    """What was given for what. With nothing got, the rule says what the payment was."""

    rule: Rule
    given: Sequence[Part]
    got: Sequence[Part] = ()
    # How much of what was got each given part paid for. None where prices cannot tell: what was
    # got is then no more traced than the least traced of them.
    paid_for: Sequence[Fraction] | None = None
    got_shares: Sequence[Fraction] = ()  # of the weight

    def apply(
        self, traced: Mapping[Transfer, int], carried: dict[Transfer, Taint | None]
    ) -> Iterator[tuple[Transfer, Taint]]:
        """Takes the given part out of `carried`, and hands it to the transfers that were got.

        `traced` is what each transfer carried before any match took its part.
        """
        if not self.got:
            return
        moved, shares, later = None, [], self.got[0][0].tx_hash
        for row, units in self.given:
            amount = -(-traced.get(row, 0) * units // row.value)
            part, carried[row] = split(carried.get(row), amount)
            if part and part.funding:
                returned_in = None if later == row.tx_hash else later
                part = part.funded_by(Funder(row, self.rule, returned_in))
            moved = merge(moved, part, is_one_asset=False)
            shares.append(Fraction(min(part.amount, units) if part else 0, units))
        if not moved:
            return
        share = (
            min(shares)
            if self.paid_for is None
            else sum(map(Fraction.__mul__, shares, self.paid_for), Fraction())
        )
        for (row, units), weight in zip(self.got, self.got_shares, strict=True):
            yield row, moved.scaled(max(int(units * share), 1), float(weight))


def same_asset(rule: Rule, given: Sequence[Part], got: Sequence[Part]) -> Match:
    """As many units as the smaller side has, taken from each transfer in proportion."""
    units = min(total(given), total(got))
    given, got = _cut(given, units), _cut(got, units)
    return Match(rule, given, got, _by_units(given), _by_units(got))


def trade(
    rule: Rule,
    given: Sequence[Part],
    got: Sequence[Part],
    market: Market,
    *,
    loss: float | None = None,
    gain: float | None = None,
) -> Match:
    """One side was given for the other. Of an unfair trade, only the matching worth converts.

    `loss` and `gain` replace the fair rate by which what was got may be worth less, or more.
    """
    gave, worths = _worths(given, market), _worths(got, market)
    paid, received = sum(gave, Fraction()), sum(worths, Fraction())
    if all(gave) and all(worths):
        if received * Fraction(loss or POLICY.fair_rate) < paid:
            given = [(row, max(int(units * received / paid), 1)) for row, units in given]
        elif paid * Fraction(gain or POLICY.fair_rate) < received:
            got = [(row, max(int(units * paid / received), 1)) for row, units in got]
    return Match(
        rule,
        given,
        got,
        _shares(given, gave, received if all(worths) else None),
        _shares(got, worths, paid if all(gave) else None) or by_asset(got),
    )


def worth_of(parts: Sequence[Part], market: Market) -> float | None:
    """None if any of them has no price."""
    worths = [market.worth(row, units) for row, units in parts]
    return None if None in worths else sum(filter(None, worths))


def is_about(one: float | None, other: float | None) -> bool:
    """Both are known, and they fit."""
    return bool(one and other and min(one, other) >= (1 - POLICY.fit_share) * max(one, other))


def total(parts: Sequence[Part]) -> int:
    return sum(units for _, units in parts)


def left_over(parts: Sequence[Part], used: Sequence[Part]) -> list[Part]:
    taken = dict(used)
    return [(row, rest) for row, units in parts if (rest := units - taken.get(row, 0)) > 0]


def _cut(parts: Sequence[Part], units: int) -> list[Part]:
    whole = total(parts)
    return [(row, max(own * units // whole, 1)) for row, own in parts]


def _worths(parts: Sequence[Part], market: Market) -> list[Fraction]:
    """Zero where there is no price."""
    return [Fraction(market.worth(row, units) or 0) for row, units in parts]


def _shares(
    parts: Sequence[Part], worths: Sequence[Fraction], other_side: Fraction | None
) -> list[Fraction] | None:
    """Each part's share of its side. One unpriced asset is worth what the priced leave over."""
    if len({row.asset for row, _ in parts}) == 1:
        return _by_units(parts)
    known = sum(worths, Fraction())
    unpriced = [part for part, worth in zip(parts, worths, strict=True) if not worth]
    if not unpriced:
        return [worth / known for worth in worths]
    if other_side is None or len({row.asset for row, _ in unpriced}) > 1:
        return None
    whole = max(known, other_side)
    rest = (1 - known / whole) / total(unpriced)
    return [worth / whole or rest * units for (_, units), worth in zip(parts, worths, strict=True)]


def _by_units(parts: Sequence[Part]) -> list[Fraction]:
    whole = total(parts)
    return [Fraction(units, whole) for _, units in parts]


def by_asset(parts: Sequence[Part]) -> list[Fraction]:
    """Equal shares for each asset, for want of prices."""
    totals: Counter[bytes] = Counter()
    for row, units in parts:
        totals[row.asset] += units
    return [Fraction(units, totals[row.asset] * len(totals)) for row, units in parts]
