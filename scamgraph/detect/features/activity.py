"""What an account does besides paying: contract calls, failures, tokens."""

from collections.abc import Iterator

from scamgraph.detect.arrays import ratio
from scamgraph.detect.features.base import Feature, ether, number, seconds, share, spread
from scamgraph.detect.ledger import DAY, Ledger


def activity_features(ledger: Ledger) -> Iterator[Feature]:
    paid = ledger.payments
    if not ledger.in_dollars:  # where the asset is to make no difference
        for way, side in (("received", paid.received), ("sent", paid.sent)):
            phrase = f"payments {way} that are in tokens"
            yield share(f"{way}_token_share", phrase, side.mean(side["token"]))
    yield share("internal_share", "payments made by contracts", paid.mean(paid["internal"]))

    real = ledger.genuine
    sent, received = real.sent, real.received
    yield number("transactions", "number of transactions", real.count)
    yield seconds("transaction_span", "time from first to last transaction", real.span)
    yield seconds("transaction_gap_first", "time to the second transaction", real.at(real.gaps, 1))
    yield seconds("transaction_gap_last", "pause before the last transaction", real.last(real.gaps))
    yield seconds("transaction_gap_max", "longest pause", real.max(real.gaps))
    yield share("failed_sent_share", "its transactions that failed", sent.mean(sent["failed"]))
    empty = received.sum(~received["paid"])
    yield number("empty_received", "number of incoming transactions that paid nothing", empty)
    days, counts = sent.tally(sent.age // DAY)
    yield number("acts_per_day", "number of its transactions on an active day", days.mean(counts))
    yield seconds("act_gap", "median time between its own transactions", sent.median(sent.gaps))
    yield seconds("act_wait", "time until it first acted", sent.first(real.age[real["outgoing"]]))
    yield from _calls(real)


def _calls(real: Ledger) -> Iterator[Feature]:
    """Transactions that it sent without value, which mostly move tokens."""
    outgoing, paid, time = real["outgoing"], real["paid"], real["time"]
    is_call = outgoing & ~paid & ~real["failed"]
    calls, receipt = real.where(is_call), paid & ~outgoing
    targets, counts = calls.tally(calls["party"])
    yield number("calls", "number of contract calls", calls.count)
    yield number("call_targets", "number of contracts called", targets.count)
    yield number("calls_per_target", "mean calls per contract", targets.mean(counts))
    yield share(
        "call_share", "its transactions that are calls", ratio(calls.count, real.sent.count)
    )
    yield from spread(seconds, "call_gap", "time between calls", calls, calls.gaps, "min median")
    yield seconds("call_span", "time from first to last call", calls.span)
    age = real.age[is_call]
    yield seconds("call_wait", "time until its first call", calls.first(age))
    yield seconds("call_rest", "time active after its last call", real.span - calls.last(age))
    since = (time - real.latest(time, receipt))[is_call]
    yield from spread(
        seconds, "call_since", "time from a receipt to a call", calls, since, "min median"
    )
    until = (real.upcoming(time, paid & outgoing) - time)[is_call]
    yield seconds("call_until_min", "least time from a call to a send", calls.min(until))
    top_up = real.latest(real.value, receipt)[is_call]
    yield ether("call_top_up", "usual receipt before a call", calls.median(top_up))
