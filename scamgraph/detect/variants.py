"""Accounts as they once looked, or might have looked. A model learns from these too."""

import numpy as np
import polars as pl

from scamgraph.detect.arrays import Array
from scamgraph.detect.ledger import Ledger

EARLY_RECEIPTS = (3, 10)
YOUNG_SHARES, YOUNG_ROWS = (0.3, 0.95), 3
DROPPED, PACE_SPREAD = 0.3, 0.6
STRETCH_SENDS = (1, 1, 2, 3)


def time_of_receipt(ledger: Ledger, number: Array | int) -> Array:
    """When each account was paid for that time, counting from 1. NaN if it never was."""
    receipts = ledger.payments.received
    return receipts.at(receipts["time"], number - 1)


def early(ledger: Ledger, seed: int) -> Ledger:
    """Each history up to one of its early receipts, or whole if it has fewer."""
    numbers = np.random.default_rng(seed).choice(EARLY_RECEIPTS, ledger.size)
    return ledger.where(~(ledger["time"] > time_of_receipt(ledger, numbers)[ledger.owner]))


def younger(ledger: Ledger, seed: int) -> Ledger:
    """Each history cut at a random point, with fewer receipts and at another pace."""
    random = np.random.default_rng(seed)
    kept = ledger.count * random.uniform(*YOUNG_SHARES, ledger.size)
    stays = ledger["outgoing"] | (ledger.rank < 2) | (random.random(len(ledger.owner)) > DROPPED)
    young = ledger.where(stays & (ledger.rank < np.maximum(kept, YOUNG_ROWS)[ledger.owner]))
    pace = random.lognormal(0, PACE_SPREAD, ledger.size)[young.owner]
    return type(young)(
        young.rows.with_columns(time=(young.age * pace).astype(np.int64)), young.size
    )


def stretch(ledger: Ledger, seed: int) -> Ledger:
    """What each account did from just after one of its sends up to one of the next few.

    That looks like a whole short life. Such accounts are the hardest to judge, and a draw of
    controls finds few of them.
    """
    random, sent = np.random.default_rng(seed), ledger.payments.sent
    first = (random.random(ledger.size) * np.maximum(sent.count - 1, 1)).astype(np.int64)
    start = np.where(sent.count > 1, sent.at(sent["time"], first), np.nan)
    end = sent.at(sent["time"], first + random.choice(STRETCH_SENDS, ledger.size))
    time = ledger["time"]
    return ledger.where(~(time <= start[ledger.owner]) & ~(time > end[ledger.owner]))


def in_dollar_coins(ledger: Ledger, chosen: Array) -> Ledger:
    """For a ledger in dollars: as if the `chosen` accounts had been paid in a dollar coin."""
    is_chosen = pl.lit(pl.Series(chosen[ledger.owner]))
    rows = ledger.rows.with_columns(
        ether=pl.when(is_chosen).then(0.0).otherwise("ether"),
        steady=pl.when(is_chosen).then("usd").otherwise("steady"),
        internal=pl.col("internal") & ~is_chosen,
    )
    return type(ledger)(rows, ledger.size)
