"""What an account's amounts look like. People type round ones; programs compute long ones."""

from collections.abc import Iterator

import numpy as np

from scamgraph.detect.arrays import Array, ratio
from scamgraph.detect.features.base import Feature, ether, number, share, spread
from scamgraph.detect.ledger import Ledger

SMALL_ETHER, SMALL_USD = 0.01, 10
TYPED_DIGITS = 4
_FLOAT_ERROR = 2e-15


def amount_features(ledger: Ledger) -> Iterator[Feature]:
    for way, side in (("received", ledger.valued.received), ("sent", ledger.valued.sent)):
        yield from _sizes(way, side)
        yield from _digits(way, side.in_ether)


def _sizes(way: str, side: Ledger) -> Iterator[Feature]:
    amounts, values = side.steady, side.value
    distinct, repeats = side.tally(amounts)
    first, last, largest = side.first(amounts), side.last(amounts), side.max(amounts)
    yield from spread(ether, way, f"amount {way}", side, values, "q25 median q75")
    yield ether(f"{way}_first", f"first amount {way}", side.first(values))
    yield ether(f"{way}_last", f"last amount {way}", side.last(values))
    yield number(f"{way}_first_ratio", f"first amount {way} over the largest", first / largest)
    yield number(f"{way}_last_ratio", f"last amount {way} over the largest", last / largest)
    yield number(
        f"{way}_spread",
        f"spread of amounts {way}, in powers of ten",
        side.deviation(np.log10(amounts)),
    )
    yield number(
        f"{way}_variation",
        f"variation of amounts {way}",
        ratio(side.deviation(amounts), side.mean(amounts)),
    )
    small = SMALL_USD if side.in_dollars else SMALL_ETHER
    phrase = f"amounts {way} under {f'${small}' if side.in_dollars else f'{small} ETH'}"
    yield share(f"{way}_small_share", phrase, side.mean(values < small))
    yield share(
        f"{way}_distinct_share", f"amounts {way} that differ", ratio(distinct.count, side.count)
    )
    yield share(
        f"{way}_mode_share",
        f"amounts {way} that equal the commonest",
        ratio(distinct.max(repeats), side.count),
    )


def _digits(way: str, side: Ledger) -> Iterator[Feature]:
    amounts = side["ether"]
    places = decimal_places(amounts)
    digits = places + np.floor(np.log10(amounts)) + 1
    is_round = digits <= 2
    yield share(f"{way}_round_share", f"amounts {way} that are round", side.mean(is_round))
    yield share(f"{way}_one_digit_share", f"amounts {way} with one digit", side.mean(digits <= 1))
    yield share(
        f"{way}_round_value_share",
        f"ether {way} in round amounts",
        ratio(side.sum(amounts * is_round), side.sum(amounts)),
    )
    if side.in_dollars:
        places = priceless_places(places, digits)
    for name, low, high in (("medium", 4, 6), ("exchange", 7, 8), ("long", 9, 18)):
        phrase = f"amounts {way} with {low} to {high} decimals"
        inside = (places >= low) & (places <= high)
        yield share(f"{way}_{name}_decimals_share", phrase, side.mean(inside))
    phrase = f"number of decimals in amounts {way}"
    yield from spread(number, f"{way}_decimals", phrase, side, places, "min median max")
    for which, value in (("first", side.first), ("mean", side.mean), ("last", side.last)):
        phrase = f"{which} number of digits in amounts {way}"
        yield number(f"{way}_digits_{which}", phrase, value(np.minimum(digits, 10)))


def priceless_places(places: Array, digits: Array) -> Array:
    """Beside its dollars, the decimals of a typed amount would tell the price of ether, and so
    the year. Its digits stand in for them."""
    return np.where(digits <= TYPED_DIGITS, digits - 1, places)


def decimal_places(amounts: Array) -> Array:
    """How many decimals each amount needs: -2 for 300, and 18 for any finer than a gwei."""
    places = np.full(len(amounts), 18.0)
    for count in range(9, -7, -1):
        shifted = amounts * 10.0**count
        places[np.abs(shifted - np.rint(shifted)) <= _FLOAT_ERROR * shifted] = count
    return places
