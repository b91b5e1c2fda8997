"""How long an account keeps its ether, and how completely it lets go of it."""

from collections.abc import Iterator

import numpy as np

from scamgraph.detect.arrays import ratio
from scamgraph.detect.features.base import Feature, ether, number, seconds, share, spread
from scamgraph.detect.ledger import Ledger

PLAIN_FEE_STEP = 21_000 * 1e-11  # a plain transfer's fee at a hundredth of a gwei
LARGEST_FEE = 0.02
FORWARD_TOLERANCE = 0.05


def holding_features(ledger: Ledger) -> Iterator[Feature]:
    paid = ledger.valued
    outgoing, amounts, sent = paid["outgoing"], paid.steady, paid.sent
    balance = paid.balances(fees=False)
    before = np.nan_to_num(paid.previous(balance))
    income = paid.sum(amounts * ~outgoing)
    holding = ratio(paid.sum(np.maximum(before, 0) * np.nan_to_num(paid.gaps)), income)
    yield seconds("holding_time", "mean time that ether is held", holding)
    yield share("holding_share", "its life for which ether is held", ratio(holding, paid.span))
    yield ether("held_max", "most ether held", paid.max(balance))
    yield share("held_max_share", "its income held at one time", ratio(paid.max(balance), income))
    yield share("kept_share", "its income that it kept", ratio(paid.last(balance), income))
    yield number(
        "held_min_ratio",
        "lowest balance over turnover",
        ratio(paid.min(balance), paid.sum(amounts)),
    )

    part = (amounts / np.maximum(before, amounts))[outgoing]
    phrase = "part of the balance that a send takes"
    yield from spread(number, "spent_part", phrase, sent, part, "min median max")
    yield share("spent_part_first", "the balance that the first send took", sent.first(part))
    yield share("spent_part_last", "the balance that the last send took", sent.last(part))
    forwarded = np.abs(amounts / paid.latest(amounts, ~outgoing) - 1) < FORWARD_TOLERANCE
    yield share(
        "forwarded_share", "sends that pass on the last receipt", sent.mean(forwarded[outgoing])
    )
    yield from _sweeps(ledger.in_ether)


def _sweeps(paid: Ledger) -> Iterator[Feature]:
    """A sweep leaves its fee behind. Its size tells the year, so only its presence is used."""
    outgoing, sent = paid["outgoing"], paid.sent
    balance = paid.running_sum(np.where(outgoing, -paid["ether"], paid["ether"]))
    left = balance[outgoing] - np.nan_to_num(sent.previous(balance[outgoing]))
    emptied = (left > PLAIN_FEE_STEP / 2) & (left < LARGEST_FEE)
    steps = left / PLAIN_FEE_STEP
    exact = emptied & (np.abs(steps - np.rint(steps)) < 1e-3)
    yield share("sweep_share", "sends that empty the account", sent.mean(emptied))
    yield share("exact_sweep_share", "sends that leave exactly their fee", sent.mean(exact))
    yield number("exact_sweep_first", "exactness of the first sweep (0 or 1)", sent.first(exact))
    yield number("exact_sweep_last", "exactness of the last sweep (0 or 1)", sent.last(exact))
