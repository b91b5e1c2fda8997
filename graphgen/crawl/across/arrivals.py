"""Looks for the transfer in which a bridge paid a departure out, or paid it back."""

from collections.abc import Sequence
from typing import NamedTuple

from graphgen.crawl.across.site import Period, Site
from graphgen.query.outcomes.departures import BridgeEntry
from graphgen.rules.grounds import Rule
from graphgen.rules.ordering import identity
from graphgen.rules.pairing import (
    Valued,
    closest_first,
    comes_in_time,
    fits,
    is_same_money,
    pair_off,
    share_out,
)
from graphgen.rules.policy import POLICY
from graphgen.store.case_records import ArrivalSearch, Candidate
from ingest.bridges.departure import Departure
from ingest.bridges.payout import is_arbitrum_deposit, is_claimed, logs_its_payout
from ingest.chains import chain_with_id
from ingest.contracts import known_contracts

_MOST_RECEIPTS = 8  # that are read for one departure, each at a call
_MOST_CANDIDATES = 5

Claimed = set[tuple[int, object]]  # the chain and identity of each transfer that is accounted for


class Departing(NamedTuple):
    entry: BridgeEntry
    valued: Valued

    @property
    def patience(self) -> float:
        departure = self.entry.departure
        is_slow = departure is not None and is_claimed(departure)
        return POLICY.claim_seconds if is_slow else POLICY.crossing_seconds

    @property
    def period(self) -> Period:
        left = self.valued.row.timestamp
        return int(left - POLICY.clock_seconds), int(left + self.patience)

    def in_time(self, receipts: Sequence[Valued]) -> list[Valued]:
        patience = self.patience
        return [one for one in receipts if comes_in_time(self.valued, one, patience)]

    @property
    def references(self) -> list[Departure]:
        """Its own or its twins', and those of the bridges to which an aggregator has handed it."""
        own = self.entry.departure
        return [
            one
            for one in self.entry.logged or ()
            if own and one.reference and one.chain_id == own.chain_id
            if one._replace(reference=own.reference) == own
            or (one.bridge != own.bridge and one.recipient in (own.recipient, None))
        ]


def key_of(one: Valued) -> tuple[int, object]:
    return one.chain_id, identity(one.row)


async def find_arrivals(
    site: Site, recipient: bytes, departing: Sequence[Departing], claimed: Claimed
) -> list[ArrivalSearch]:
    """For departures that name one recipient. Adds what it matches to `claimed`."""
    receipts, is_whole = await _unclaimed(site, recipient, departing, claimed)
    found: dict[Valued, tuple[Valued, Rule]] = {}
    fitting: dict[Valued, list[Valued]] = {}
    doubts: dict[Valued, list[Valued]] = {}
    on_trail = site.paid_by_trail([one.row for one in receipts])
    for leaving in departing:
        left, timely = leaving.valued, leaving.in_time(receipts)
        arrival, lacks_log = await _by_reference(site, leaving, timely)
        if arrival:
            found[left] = arrival, Rule.CROSSING
            receipts.remove(arrival)
            continue
        doubts[left] = [one for one in lacks_log if fits(left, one) and one.row not in on_trail]
        if is_whole and not (leaving.entry.departure and leaving.entry.departure.with_call):
            fitting[left] = [one for one in doubts[left] if not lacks_log[one]]
    free = set(receipts)
    fitting = {left: [one for one in own if one in free] for left, own in fitting.items()}
    found |= {left: (one, Rule.MATCHED_CROSSING) for left, one in pair_off(fitting).items()}
    claimed.update(key_of(arrival) for arrival, _ in found.values())
    searches = []
    for leaving in departing:
        left, departure = leaving.valued, leaving.entry.departure
        done = (site.chain.id,) * site.has_passed(leaving.period[1])
        if left not in found:
            unclaimed = [one for one in doubts[left] if key_of(one) not in claimed]
            searches.append(ArrivalSearch(left.row, (), _candidates(unclaimed), done))
            continue
        arrival, rule = found[left]
        if rule == Rule.CROSSING and arrival.row.block <= site.tip.final:
            done = (site.chain.id,)
        with_call = departure is not None and departure.with_call
        sequels = tuple(share_out({left: 1.0}, arrival, rule, with_call=with_call))
        searches.append(ArrivalSearch(left.row, sequels, (), done))
    return searches


async def find_candidates(
    site: Site, sender: bytes, departing: Sequence[Departing], claimed: Claimed
) -> list[ArrivalSearch]:
    """For departures that name no recipient: what fits at their sender's own address."""
    receipts, _ = await _unclaimed(site, sender, departing, claimed)
    on_trail = site.paid_by_trail([one.row for one in receipts])
    receipts = [one for one in receipts if one.row not in on_trail]
    searches = []
    for leaving in departing:
        fitting = [one for one in leaving.in_time(receipts) if fits(leaving.valued, one)]
        done = (site.chain.id,) * site.has_passed(leaving.period[1])
        searches.append(ArrivalSearch(leaving.valued.row, (), _candidates(fitting), done))
    return searches


async def find_refunds(
    site: Site, entries: Sequence[BridgeEntry], claimed: Claimed
) -> list[ArrivalSearch]:
    """The same bridge pays the sender the same money, and not as a payout of another deposit."""
    rows, contracts = [entry.edge.row for entry in entries], known_contracts(site.chain.listed_as)
    times = [row.timestamp for row in rows]
    period = min(times), int(max(times) + POLICY.refund_seconds)
    paid = site.stored_receipts({row.sender for row in rows}, period)
    possible = {
        row: [
            one
            for one in paid[row.sender]
            if one.sender == row.receiver
            or (one.sender in contracts and contracts[one.sender].owner == entry.edge.bridge)
        ]
        for row, entry in zip(rows, entries, strict=True)
    }
    valued = await site.valued({one for row, own in possible.items() if own for one in (row, *own)})
    searches = []
    for row, own in possible.items():
        for refund in map(valued.__getitem__, own):
            left = valued[row]
            is_alike = is_same_money(left, refund) and fits(left, refund)
            is_free = key_of(refund) not in claimed
            is_timely = comes_in_time(left, refund, POLICY.refund_seconds)
            if is_alike and is_free and is_timely and not await site.payouts(refund.row):
                claimed.add(key_of(refund))
                sequels = tuple(share_out({left: 1.0}, refund, Rule.BRIDGE_REFUND))
                searches.append(ArrivalSearch(row, sequels))
                break
    return searches


async def _unclaimed(
    site: Site, address: bytes, departing: Sequence[Departing], claimed: Claimed
) -> tuple[list[Valued], bool]:
    rows, is_whole = await site.receipts(address, [leaving.period for leaving in departing])
    valued = (await site.valued(rows)).values()
    return [one for one in valued if key_of(one) not in claimed], is_whole


async def _by_reference(
    site: Site, leaving: Departing, receipts: Sequence[Valued]
) -> tuple[Valued | None, dict[Valued, bool]]:
    """The arrival, if the bridge names it. Else all but other deposits' payouts.

    Each of those comes with whether it is seen to lack the log that this bridge's payouts have.
    """
    left, references = leaving.valued, leaving.references
    for one in receipts:
        if any(is_arbitrum_deposit(one.row, departure) for departure in references):
            return one, {}
    origin, rest = chain_with_id(left.chain_id), dict.fromkeys(receipts, False)
    references = [one for one in references if logs_its_payout(one, site.chain)]
    for one in closest_first(left, receipts)[:_MOST_RECEIPTS] if references else ():
        payouts = await site.payouts(one.row)
        if any(p.answers(departure, origin) for p in payouts or () for departure in references):
            return one, {}
        if payouts:
            del rest[one]
        else:
            rest[one] = payouts is not None
    return None, rest


def _candidates(receipts: Sequence[Valued]) -> tuple[Candidate, ...]:
    return tuple(Candidate(one.chain_id, one.row) for one in receipts[:_MOST_CANDIDATES])
