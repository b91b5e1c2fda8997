"""An account's rhythm. Every time is relative to the account's own payments."""

from collections.abc import Iterator

import numpy as np

from scamgraph.detect.arrays import ratio
from scamgraph.detect.features.base import Feature, number, seconds, share, spread
from scamgraph.detect.ledger import DAY, Ledger


def timing_features(ledger: Ledger) -> Iterator[Feature]:
    paid = ledger.payments
    yield from spread(seconds, "gap", "time between payments", paid, paid.gaps, "min median max")
    for way, side in (("received", paid.received), ("sent", paid.sent)):
        yield from _rhythm(way, side)
    yield from _turns(paid)


def _rhythm(way: str, side: Ledger) -> Iterator[Feature]:
    what = f"payments {way}"
    yield from spread(seconds, f"{way}_gap", f"time between {what}", side, side.gaps)
    yield seconds(f"{way}_gap_first", f"time between the first two {what}", side.at(side.gaps, 1))
    yield seconds(f"{way}_gap_last", f"time between the last two {what}", side.last(side.gaps))
    later = side.rank > 0
    unevenness = side.where(later).deviation(np.log1p(side.gaps[later]))
    yield number(f"{way}_unevenness", f"unevenness of the times between {what}", unevenness)
    early, middle, late = side.quantiles(side.age, 0.25, 0.5, 0.75)
    yield seconds(f"{way}_span", f"time from first to last of the {what}", side.span)
    yield seconds(f"{way}_half_time", f"time taken by the first half of the {what}", middle)
    yield seconds(f"{way}_core_span", f"time taken by the middle half of the {what}", late - early)
    days, counts = side.tally(side.age // DAY)
    yield number(f"{way}_days", f"number of days with {what}", days.count)
    yield number(f"{way}_per_day", f"number of {what} on such a day", days.mean(counts))
    yield share(
        f"{way}_busiest_day_share",
        f"{what} on the busiest day",
        ratio(days.max(counts), side.count),
    )
    yield share(
        f"{way}_first_week_share", f"{what} in their first week", side.mean(side.age < 7 * DAY)
    )
    angle = side.age % DAY * (2 * np.pi / DAY)
    habit = np.hypot(side.mean(np.cos(angle)), side.mean(np.sin(angle)))
    yield number(f"{way}_daily_habit", f"regularity of the hour of {what}", habit)


def _turns(paid: Ledger) -> Iterator[Feature]:
    outgoing, time = paid["outgoing"], paid["time"]
    received, sent = paid.received, paid.sent
    turns = paid.sum((outgoing != paid.previous(outgoing)) & (paid.rank > 0))
    yield share(
        "turn_share",
        "payments that reverse the direction of the one before",
        ratio(turns, np.maximum(paid.count - 1, 0)),
    )
    wait = (paid.upcoming(time, outgoing) - time)[~outgoing]
    since = (time - paid.latest(time, ~outgoing))[outgoing]
    yield from spread(seconds, "wait", "time from a receipt to the next send", received, wait)
    yield seconds("wait_first", "time from the first receipt to a send", received.first(wait))
    phrase = "time from the latest receipt to a send"
    yield from spread(seconds, "since", phrase, sent, since, "min median max")
    yield seconds("since_first", "time from a receipt to the first send", sent.first(since))
    yield seconds("since_last", "time from a receipt to the last send", sent.last(since))
    yield seconds(
        "last_send_lag",
        "time from the last receipt to the last send",
        sent.last(sent["time"]) - received.last(received["time"]),
    )
    runs, lengths = received.tally(np.cumsum(outgoing)[~outgoing])
    yield number("receipt_run_max", "most receipts between two sends", runs.max(lengths))
    yield number("receipt_run_mean", "mean number of receipts between sends", runs.mean(lengths))
