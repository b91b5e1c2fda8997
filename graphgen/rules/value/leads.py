"""Leads: transfers that may carry the money on, but could as well be a stranger's."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Collection, Container, Iterator, Mapping, Sequence
from functools import reduce
from operator import attrgetter

from graphgen.rules.ordering import identity
from graphgen.rules.subgraph import Pointer
from graphgen.rules.taint.amounts import is_diluted, merge
from graphgen.rules.taint.moves import Move
from graphgen.rules.value.context import TraceContext
from graphgen.rules.value.delivery import Arrival
from graphgen.rules.value.history import Window
from graphgen.rules.value.tracing import ValueTracing
from ingest.transfer import ETH, Kind, Transfer

SOON = 7_200  # blocks: a day on mainnet
_SOON_AFTER_A_MIXER = 30 * SOON
_HUB_PAYMENTS_LOOKED_INTO = 20  # each costs a call or two
_MOST_CANDIDATES = 3
_block = attrgetter("block")


def hub_windows(
    tracing: ValueTracing, hubs: Container[bytes], context: TraceContext
) -> list[Window]:
    """What the hubs sent soon after the largest traced payments to them."""
    return [_window_after(row) for row, _ in _largest_at_hubs(tracing, hubs, context)]


def find_leads(
    tracing: ValueTracing, hubs: Container[bytes], context: TraceContext
) -> list[Pointer]:
    """The largest first."""
    leads = [*_through_rich_accounts(tracing, context), *_through_mixers(tracing, context)]
    for row, arrival in _largest_at_hubs(tracing, hubs, context):
        leads += _matching(row, arrival, context.windows.get(_window_after(row), ()))
    for row, (taint, candidates) in tracing.unclear.items():
        if context.is_enough(taint.weight) and len(candidates) <= _MOST_CANDIDATES:
            leads += [Pointer("shared_settlement", [(row, out)], taint) for out in candidates]
    leads += _doubtful_swaps(tracing, context)
    leads = [lead for lead in leads if context.stops.kind(lead.target) != "innocent"]
    return sorted(leads, key=lambda lead: (-lead.taint.weight, *map(identity, lead.pairs[0])))


def _doubtful_swaps(tracing: ValueTracing, context: TraceContext) -> Iterator[Pointer]:
    found = dict(tracing.doubtful)
    for address, seed in context.seeds.items():  # what a seed swaps has not left it yet
        account = tracing.accounts.get(address)
        if account and account.history.plan and not seed.is_thief:
            doubtful = account.history.plan.doubtful
            found |= {row: (seed.mint(row, row.value), got) for row, got in doubtful.items()}
    for row, (taint, got) in found.items():
        if context.is_enough(taint.weight) and row.receiver not in context.seeds:
            yield Pointer("doubtful_swap", [(row, got)], taint)


def _largest_at_hubs(
    tracing: ValueTracing, hubs: Container[bytes], context: TraceContext
) -> list[tuple[Transfer, Arrival]]:
    paid = [
        (row, arrival)
        for address, arrivals in tracing.arrivals.items()
        if address in hubs
        for row, arrival in arrivals.items()
        if context.is_enough(arrival.taint.weight) and row not in tracing.passed_on
    ]
    paid.sort(key=lambda item: (-item[1].taint.weight, identity(item[0])))
    return paid[:_HUB_PAYMENTS_LOOKED_INTO]


def _window_after(row: Transfer) -> Window:
    kinds = (Kind.NORMAL, Kind.INTERNAL) if row.asset == ETH else (Kind.TOKEN,)
    return Window(row.receiver, kinds, row.block, row.block + SOON)


def _through_rich_accounts(tracing: ValueTracing, context: TraceContext) -> Iterator[Pointer]:
    mingling = {address for address, outcome, _ in tracing.endings if outcome == "mingled"}
    for address in mingling.union(context.stops.followed, (row.receiver for row in context.jumps)):
        account = tracing.accounts.get(address)
        if account and address not in context.seeds:
            arrivals = tracing.arrivals.get(address, {})
            is_marked = address in context.stops.followed
            moves = list(account.history.moves)
            for row in (_among_other_money if is_marked else _drowned)(moves, arrivals):
                if context.is_enough(arrivals[row].taint.weight):
                    yield from _matching(row, arrivals[row], moves)


def _among_other_money(moves: Sequence[Move], arrivals: Collection[Transfer]) -> list[Transfer]:
    """An account that was paid next to nothing else leaves no doubt, and so needs no lead."""
    other: Counter[bytes] = Counter()
    for row in (row for move in moves for row in move.received if row not in arrivals):
        other[row.asset] += row.value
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
    first, last = (bisect_left(moves, b, key=_block) for b in (row.block, row.block + SOON + 1))
    later = (out for move in moves[first:last] for out in move.sent if out.asset == row.asset)
    for out in later:
        is_earlier = out.block == row.block and (out.tx_index or 0) < (row.tx_index or 0)
        if 0 <= 200 * (row.value - out.value) <= row.value and not is_earlier:
            yield Pointer("matching_transfer", [(row, out)], arrival.taint)
            return


def _through_mixers(tracing: ValueTracing, context: TraceContext) -> Iterator[Pointer]:
    """A followed address that withdrew notes of the same size soon after traced ones went in."""
    stops = context.stops.by_label
    deposits: defaultdict[str, list[Transfer]] = defaultdict(list)
    for row in sorted(tracing.at_mixers, key=lambda row: (row.block, identity(row))):
        if not is_diluted(tracing.at_mixers[row].amount, row.value):
            deposits[stops[row.receiver].owner].append(row)
    for account in tracing.accounts.values():
        withdrawn = defaultdict(list)
        for row in account.history.from_mixers:
            withdrawn[stops[row.sender].owner].append(row)
        for owner, withdrawals in withdrawn.items():
            pairs = _pair_notes(deposits[owner], withdrawals)
            if taint := reduce(merge, (tracing.at_mixers[row] for row in pairs), None):
                yield Pointer("mixer_withdrawal", list(pairs.items()), taint)


def _pair_notes(
    deposits: Sequence[Transfer], withdrawals: Sequence[Transfer]
) -> Mapping[Transfer, Transfer]:
    pairs: dict[Transfer, Transfer] = {}
    for out in withdrawals:
        first = bisect_left(deposits, out.block - _SOON_AFTER_A_MIXER, key=_block)
        for note in deposits[first : bisect_left(deposits, out.block, key=_block)]:
            is_alike = note.asset == out.asset and 0 <= 10 * (note.value - out.value) <= note.value
            if is_alike and note not in pairs:
                pairs[note] = out
                break
    return pairs
