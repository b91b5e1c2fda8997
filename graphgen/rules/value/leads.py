"""Leads: transfers that may carry the money on, but could as well be a stranger's."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Collection, Container, Iterator, Mapping, Sequence
from functools import reduce
from operator import attrgetter

from graphgen.rules.ordering import identity
from graphgen.rules.policy import POLICY
from graphgen.rules.subgraph import Pointer
from graphgen.rules.taint.amounts import is_diluted, merge
from graphgen.rules.taint.moves import Move
from graphgen.rules.taint.plan import Plan
from graphgen.rules.value.arrival import Arrival
from graphgen.rules.value.context import TraceContext
from graphgen.rules.value.history import Window
from graphgen.rules.value.tracing import ValueTracing
from ingest.transfer import ETH, Kind, Transfer

_HUB_PAYMENTS_LOOKED_INTO = 20  # each costs a call or two
_MOST_CANDIDATES = 3
_block, _timestamp = attrgetter("block"), attrgetter("timestamp")


def hub_windows(
    tracing: ValueTracing, hubs: Container[bytes], context: TraceContext
) -> list[Window]:
    """What the hubs sent soon after the largest traced payments to them."""
    return [_window_after(row, context) for row, _ in _largest_at_hubs(tracing, hubs, context)]


def find_leads(
    tracing: ValueTracing, hubs: Container[bytes], context: TraceContext
) -> list[Pointer]:
    """The largest first."""
    leads = [*_through_rich_accounts(tracing, context), *_through_mixers(tracing, context)]
    for row, arrival in _largest_at_hubs(tracing, hubs, context):
        leads += _matching(row, arrival, context.windows.get(_window_after(row, context), ()))
    for row, (taint, candidates) in tracing.delivery.conduits.unclear.items():
        if context.is_enough(taint.weight) and len(candidates) <= _MOST_CANDIDATES:
            leads += [Pointer("shared_settlement", [(row, out)], taint) for out in candidates]
    leads += _doubtful_swaps(tracing, context)
    leads = [lead for lead in leads if context.stops.kind(lead.target) != "innocent"]
    return sorted(leads, key=lambda lead: (-lead.taint.weight, *map(identity, lead.pairs[0])))


def _doubtful_swaps(tracing: ValueTracing, context: TraceContext) -> Iterator[Pointer]:
    found = dict(tracing.poor_swaps)
    for purchases in (tracing.state.lost, tracing.state.unsold):
        found |= {each.payment: (taint, each.proceeds) for each, taint in purchases.items()}
    for row, (taint, got) in found.items():
        is_unlisted = row.receiver not in context.seeds and not context.stops.kind(row.receiver)
        if context.is_enough(taint.weight) and is_unlisted:
            yield Pointer("doubtful_swap", [(row, got)], taint)


def _largest_at_hubs(
    tracing: ValueTracing, hubs: Container[bytes], context: TraceContext
) -> list[tuple[Transfer, Arrival]]:
    paid = [
        (row, arrival)
        for address, arrivals in tracing.delivery.arrivals.items()
        if address in hubs
        for row, arrival in arrivals.items()
        if context.is_enough(arrival.taint.weight)
        and row not in tracing.delivery.conduits.passed_on
    ]
    paid.sort(key=lambda item: (-item[1].taint.weight, identity(item[0])))
    return paid[:_HUB_PAYMENTS_LOOKED_INTO]


def _window_after(row: Transfer, context: TraceContext) -> Window:
    kinds = (Kind.NORMAL, Kind.INTERNAL) if row.asset == ETH else (Kind.TOKEN,)
    return Window(
        row.receiver, kinds, row.block, row.block + context.stops.blocks_in(POLICY.lead_seconds)
    )


def _through_rich_accounts(tracing: ValueTracing, context: TraceContext) -> Iterator[Pointer]:
    mingling = {address for address, outcome, _ in tracing.state.endings if outcome == "mingled"}
    for address in mingling.union(context.stops.followed, (row.receiver for row in context.jumps)):
        account = tracing.state.accounts.get(address)
        if account and address not in context.seeds:
            arrivals = tracing.delivery.arrivals.get(address, {})
            is_marked = address in context.stops.followed
            moves = list(account.history.moves)
            plan = account.history.plan or Plan()
            for row in (
                _among_other_money(moves, arrivals, plan)
                if is_marked
                else _drowned(moves, arrivals)
            ):
                if context.is_enough(arrivals[row].taint.weight):
                    yield from _matching(row, arrivals[row], moves)


def _among_other_money(
    moves: Sequence[Move], arrivals: Collection[Transfer], plan: Plan
) -> list[Transfer]:
    """An account that was paid next to nothing else leaves no doubt, and so needs no lead."""
    other: Counter[bytes] = Counter()
    for row in (row for move in moves for row in move.received if row not in arrivals):
        other[row.asset] += row.value
    for row, units in (part for own in plan.kept.values() for match in own for part in match.got):
        other[row.asset] -= units  # what it had back is its own money
    return [row for row in arrivals if not is_diluted(other[row.asset], row.value)]


def _drowned(moves: Sequence[Move], arrivals: Container[Transfer]) -> Iterator[Transfer]:
    """The arrivals that were less than 5% of what the account then held."""
    held: Counter[bytes] = Counter()
    for move in moves:
        for row in move.received:
            held[row.asset] += row.value
            if is_diluted(row.value, held[row.asset]) and row in arrivals:
                yield row
        for row in move.sent:
            held[row.asset] = max(held[row.asset] - row.value, 0)


def _matching(row: Transfer, arrival: Arrival, moves: Sequence[Move]) -> Iterator[Pointer]:
    """The first payment soon after that is of the same sum, or short of it by a fee."""
    later = (moves[place] for place in range(bisect_left(moves, row.block, key=_block), len(moves)))
    for out in (out for move in later for out in move.sent):
        if out.timestamp - row.timestamp > POLICY.lead_seconds:
            return
        is_earlier = out.block == row.block and (out.tx_index or 0) < (row.tx_index or 0)
        if _is_sequel(row, out, POLICY.lead_fee_share) and not is_earlier:
            yield Pointer("matching_transfer", [(row, out)], arrival.taint)
            return


def _is_sequel(row: Transfer, out: Transfer, fee: float) -> bool:
    return out.asset == row.asset and 0 <= (row.value - out.value) / row.value <= fee


def _through_mixers(tracing: ValueTracing, context: TraceContext) -> Iterator[Pointer]:
    """A followed address that withdrew notes of the same size soon after traced ones went in."""
    stops = context.stops.by_label
    deposits: defaultdict[str, list[Transfer]] = defaultdict(list)
    for row in sorted(tracing.delivery.at_mixers, key=lambda row: (row.block, identity(row))):
        if not is_diluted(tracing.delivery.at_mixers[row].amount, row.value):
            deposits[stops[row.receiver].owner].append(row)
    for account in tracing.state.accounts.values():
        withdrawn = defaultdict(list)
        for row in account.history.from_mixers:
            withdrawn[stops[row.sender].owner].append(row)
        for owner, withdrawals in withdrawn.items():
            pairs = _pair_notes(deposits[owner], withdrawals)
            if taint := reduce(merge, (tracing.delivery.at_mixers[row] for row in pairs), None):
                yield Pointer("mixer_withdrawal", list(pairs.items()), taint)


def _pair_notes(
    deposits: Sequence[Transfer], withdrawals: Sequence[Transfer]
) -> Mapping[Transfer, Transfer]:
    pairs: dict[Transfer, Transfer] = {}
    for out in withdrawals:
        first = bisect_left(deposits, out.timestamp - POLICY.mixer_seconds, key=_timestamp)
        for note in deposits[first : bisect_left(deposits, out.block, key=_block)]:
            if _is_sequel(note, out, POLICY.mixer_fee_share) and note not in pairs:
                pairs[note] = out
                break
    return pairs
