"""How the amounts of an account's payments were chosen, and how each follows from the last."""

from collections.abc import Iterator

import numpy as np

from scamgraph.detect.arrays import Array, ratio
from scamgraph.detect.features.amounts import decimal_places
from scamgraph.detect.features.base import Feature, number, share
from scamgraph.detect.ledger import HOUR, Ledger

WITHDRAWAL_DECIMALS, JUST_UNDER = 5, 0.899
TRIAL_FACTOR, TRIAL_TIME = 4.5, 2 * HOUR


def habit_features(ledger: Ledger) -> Iterator[Feature]:
    paid = ledger.valued
    received, sent = paid.received, paid.sent
    for way, party, side in (("received", "payer", received), ("sent", "payee", sent)):
        yield from _choices(way, side)
        yield from _steps(way, party, side)
    yield number("sends_per_receipt", "sends for each receipt", ratio(sent.count, received.count))
    yield number(
        "send_to_receipt_ratio",
        "usual send over the usual receipt",
        ratio(sent.median(sent.steady), received.median(received.steady)),
    )


def _choices(way: str, side: Ledger) -> Iterator[Feature]:
    # In the ledger's own unit: beside dollars, the digits of ether would tell its price.
    leading = _leading_digits(side.value)
    phrase = f"leading digits of amounts {way}"
    yield number(f"{way}_leading_median", f"median {phrase}", side.median(leading))
    yield number(f"{way}_leading_first", f"first {phrase}", side.first(leading))

    side = side.in_ether
    amounts, places = side["ether"], decimal_places(side["ether"])
    # An exchange takes its fee out of a round withdrawal, which leaves 0.995 or 4.9.
    is_withdrawn = (_leading_digits(amounts) % 1 > JUST_UNDER) & (places <= WITHDRAWAL_DECIMALS)
    ends_in_five = (places < 10) & (np.rint(amounts * 10 ** np.minimum(places, 9)) % 10 == 5)
    phrase = f"amounts {way} that"
    yield share(f"{way}_less_fee_share", f"{phrase} are round less a fee", side.mean(is_withdrawn))
    yield share(f"{way}_five_share", f"{phrase} end in a five", side.mean(ends_in_five))
    yield number(
        f"{way}_decimals_spread",
        f"spread of the number of decimals in amounts {way}",
        side.deviation(np.minimum(places, 10)),
    )


def _leading_digits(amounts: Array) -> Array:
    """2.5 for 250 or 0.025."""
    digits: Array = (amounts / 10 ** np.floor(np.log10(amounts) + 1e-12)).round(9)
    return digits


def _steps(way: str, party: str, side: Ledger) -> Iterator[Feature]:
    amounts = side.steady
    growth = amounts / side.previous_with_party(amounts)
    pause = side["time"] - side.previous_with_party(side["time"])
    yield number(
        f"{way}_step",
        f"usual amount {way} over the one before",
        side.median(amounts / side.previous(amounts)),
    )
    yield number(
        f"{party}_step", f"usual amount over the last with that {party}", side.median(growth)
    )
    yield share(
        f"{way}_after_trial_share",
        f"payments {way} soon after a small trial",
        side.mean((growth > TRIAL_FACTOR) & (pause < TRIAL_TIME)),
    )
    yield share(
        f"{way}_largest_share",
        f"ether {way} in the largest payment",
        ratio(side.max(amounts), side.sum(amounts)),
    )
