"""Who pays an account, whom it pays, and whether they come back."""

from collections.abc import Iterator

import numpy as np

from scamgraph.detect.arrays import ratio
from scamgraph.detect.features.base import Feature, ether, number, seconds, share, spread
from scamgraph.detect.ledger import DAY, Ledger


def party_features(ledger: Ledger) -> Iterator[Feature]:
    paid = ledger.payments
    for party, side in (("payer", paid.received), ("payee", paid.sent)):
        yield from _one_side(party, side)
    parties, place = paid.split(paid["party"])
    outgoing = paid["outgoing"]
    pays = np.bincount(place, ~outgoing) > 0
    both = pays & (np.bincount(place, outgoing) > 0)
    sent = outgoing * paid.steady
    returned = ratio(paid.sum(sent * both[place]), paid.sum(sent))
    yield share("two_way_share", "counterparties that both pay and are paid", parties.mean(both))
    yield share("returned_share", "ether sent that went to its payers", returned)
    yield share("payer_share", "counterparties that are payers", parties.mean(pays))
    yield share("received_share", "payments that are incoming", paid.mean(~outgoing))


def _one_side(party: str, side: Ledger) -> Iterator[Feature]:
    parties, place = side.split(side["party"])
    counts, value = np.bincount(place), np.bincount(place, side.steady)
    total, once = side.sum(side.steady), counts == 1
    repeated = side["party"] == side.previous(side["party"])
    yield number(f"{party}s", f"number of {party}s", parties.count)
    yield number(f"one_time_{party}s", f"number of one-time {party}s", parties.sum(once))
    yield number(f"payments_per_{party}", f"mean payments per {party}", parties.mean(counts))
    yield number(f"top_{party}_payments", f"most payments with one {party}", parties.max(counts))
    yield share(f"one_time_{party}_share", f"{party}s seen only once", parties.mean(once))
    yield share(
        f"one_time_{party}_value_share",
        f"ether moved with one-time {party}s",
        ratio(parties.sum(value * once), total),
    )
    yield number(
        f"{party}_concentration",
        f"concentration of payments on few {party}s",
        ratio(parties.sum(counts**2), side.count**2),
    )
    yield number(
        f"{party}_value_concentration",
        f"concentration of ether on few {party}s",
        ratio(parties.sum(value**2), total**2),
    )
    yield share(
        f"same_{party}_share",
        f"payments with the same {party} as the one before",
        ratio(side.sum(repeated), np.maximum(side.count - 1, 0)),
    )
    for which, count in (
        ("top", parties.max(counts)),
        ("first", side.first(counts[place])),
        ("last", side.last(counts[place])),
    ):
        phrase = f"payments with its {which} {party}"
        yield share(f"{which}_{party}_share", phrase, ratio(count, side.count))

    absence = side["time"] - side.previous_with_party(side["time"])
    usual, longest = side.quantiles(absence, 0.5, 1)
    yield seconds(f"{party}_return_time", f"usual time until a {party} returns", usual)
    yield seconds(f"{party}_return_time_max", f"longest time until a {party} returns", longest)
    yield share(
        f"{party}_return_share",
        f"payments with a {party} that returns after a day or more",
        side.mean(absence > DAY),
    )

    fresh = side.where(np.isnan(absence))
    days, arrivals = fresh.tally(fresh.age // DAY)
    yield number(f"new_{party}s_daily", f"most new {party}s in a day", days.max(arrivals))
    yield ether(
        f"new_{party}_amount", f"usual amount with a new {party}", fresh.median(fresh.value)
    )
    yield seconds(f"second_{party}_wait", f"time until the second {party}", fresh.at(fresh.gaps, 1))
    yield from spread(
        seconds, f"new_{party}_gap", f"time between new {party}s", fresh, fresh.gaps, "min median"
    )
