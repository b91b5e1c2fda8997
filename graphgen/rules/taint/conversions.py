"""Value is conserved: what some transfers carried goes on in those that were given for them."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from typing import NamedTuple

from graphgen.rules.market import Market
from graphgen.rules.taint.amounts import Taint, merge, split
from ingest.transfer import Transfer

Part = tuple[Transfer, int]  # some smallest units of a transfer

_ABOUT = 0.85


class Leeway(NamedTuple):
    """By what factors what was got may be worth less, or more, than what was given for it."""

    loss: int
    gain: int


EXACT = Leeway(1, 1)
FAIR = Leeway(2, 2)  # a day's price is rough
AT_A_LOSS = Leeway(50, 2)  # stolen tokens are dumped for whatever they fetch
AT_ANY_RATE = Leeway(50, 50)  # and a DEX gives nothing away
IN_PART = Leeway(2, 50)  # but it may fill an order bit by bit


class Conversion(NamedTuple):
    sources: Sequence[Part]
    targets: Sequence[Part]
    # How much of the targets each source paid for. None where prices cannot tell: the targets
    # are then no more traced than the least traced source.
    paid_for: Sequence[Fraction] | None
    target_shares: Sequence[Fraction]  # of the weight

    def apply(
        self, traced: Mapping[Transfer, int], carried: dict[Transfer, Taint | None]
    ) -> Iterator[tuple[Transfer, Taint]]:
        """Takes the sources' part out of `carried`, and gives it to the targets.

        `traced` is what each source carried before any conversion took its part.
        """
        moved, shares = None, []
        for row, units in self.sources:
            amount = -(-traced.get(row, 0) * units // row.value)
            part, carried[row] = split(carried.get(row), amount)
            moved = merge(moved, part)
            shares.append(Fraction(min(part.amount, units) if part else 0, units))
        if not moved:
            return
        share = (
            min(shares)
            if self.paid_for is None
            else sum(map(Fraction.__mul__, shares, self.paid_for), Fraction())
        )
        for (row, units), weight in zip(self.targets, self.target_shares, strict=True):
            yield row, Taint(max(int(units * share), 1), moved.weight * weight, moved.origins)


def same_asset(sources: Sequence[Part], targets: Sequence[Part]) -> Conversion:
    """As many units as the smaller side has, taken from each transfer in proportion."""
    units = min(total(sources), total(targets))
    sources, targets = _cut(sources, units), _cut(targets, units)
    return Conversion(sources, targets, _by_units(sources), _by_units(targets))


def trade(
    sources: Sequence[Part], targets: Sequence[Part], market: Market, leeway: Leeway = FAIR
) -> Conversion:
    """One side was given for the other. Of an unfair trade, only the matching worth converts."""
    gave, got = _worths(sources, market), _worths(targets, market)
    paid, received = sum(filter(None, gave), Fraction()), sum(filter(None, got), Fraction())
    if all(gave) and all(got):
        if received * leeway.loss < paid:
            sources = [(row, max(int(units * received / paid), 1)) for row, units in sources]
        elif paid * leeway.gain < received:
            targets = [(row, max(int(units * paid / received), 1)) for row, units in targets]
    return Conversion(
        sources,
        targets,
        _shares(sources, gave, received if all(got) else None),
        _shares(targets, got, paid if all(gave) else None) or _by_asset(targets),
    )


def worth_of(parts: Sequence[Part], market: Market) -> float | None:
    """None if any of them has no price."""
    worths = [market.worth(row, units) for row, units in parts]
    return None if None in worths else sum(filter(None, worths))


def is_about(one: float | None, other: float | None) -> bool:
    """Both are known, and within 15% of each other."""
    return bool(one and other and min(one, other) >= _ABOUT * max(one, other))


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


def _by_asset(parts: Sequence[Part]) -> list[Fraction]:
    """Equal shares for each asset, for want of prices."""
    totals: Counter[bytes] = Counter()
    for row, units in parts:
        totals[row.asset] += units
    return [Fraction(units, totals[row.asset] * len(totals)) for row, units in parts]
