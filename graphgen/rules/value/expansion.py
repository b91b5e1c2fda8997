"""The `value` strategy's graph. It is told histories, and says which it wants next."""

import math
from collections.abc import Collection, Container, Iterable, Mapping, Sequence

from graphgen.rules.market import Market
from graphgen.rules.options import USUAL_MAX_ADDRESSES, GraphOptions
from graphgen.rules.stops import Stops
from graphgen.rules.subgraph import Subgraph
from graphgen.rules.taint.account import History, NftNeed
from graphgen.rules.taint.moves import believed, moves_of
from graphgen.rules.taint.seeds import TracedSeed
from graphgen.rules.ties import Ties
from graphgen.rules.value.context import TraceContext
from graphgen.rules.value.findings import assemble, hidden_by_cap
from graphgen.rules.value.history import Need, Rows, Window, mirrored, read_history
from graphgen.rules.value.nfts import may_have_sent_nfts
from graphgen.rules.value.trail import Trail
from ingest.kinds import NFT_KINDS
from ingest.transfer import Transfer

HistoryRequest = Need | Window
_View = tuple[bool, frozenset[bytes], NftNeed]  # the parts of a need that change its rows' sense


class ValueExpansion:
    def __init__(
        self,
        options: GraphOptions,
        seeds: Mapping[bytes, Collection[bytes]],
        stops: Stops,
        market: Market,
        never_refunded: Container[bytes] = (),
        controls: Collection[bytes] = (),
        *,
        blocks: tuple[int, int],
        nft_thieves: Collection[bytes] = (),
        ties: Ties | None = None,
    ) -> None:
        """`seeds` gives each one's thefts: the transactions that named it, if any did.

        `blocks` are the first and the last of the graph.
        """
        self.seeds, self.controls = frozenset(seeds), frozenset(controls) - frozenset(seeds)
        self.options, self.stops, self.market = options, stops, market
        self.read: set[bytes] = set()
        self._thefts = seeds
        self._seeds_with_nfts = set(nft_thieves)
        self._histories: dict[bytes, dict[_View, tuple[Need, History]]] = {}
        self._asked: set[bytes | Window] = set()  # and not answered yet
        self._wanted: list[HistoryRequest] = []
        self._seeds_to_come = set(seeds)
        self._trails: list[Trail] = []
        self._most_addresses: float = options.max_addresses
        self._too_low = math.inf  # the last least sum at which more than those were followed
        # Going back only, the seeds' own payments are still edges, and are traced one hop.
        forward = (
            options.model_copy(update={"max_hops": 1}) if options.direction == "in" else options
        )
        read = 0 if options.looks_back else blocks[0], blocks[1]
        shared = market, stops, never_refunded, read, options.min_traced
        self._contexts = [TraceContext(forward, *shared, ties=ties or Ties())]
        if options.direction != "out":
            self._contexts.append(TraceContext(options, *shared, is_forward=False))
        for address in [*sorted(seeds), *sorted(self.controls)]:
            self._ask(self._widened(Need(address, tokens=True)))

    @property
    def min_traced_usd(self) -> float:
        return self._contexts[0].min_traced_usd

    @property
    def deepest_hop(self) -> int:
        return max((trail.deepest_hop for trail in self._trails), default=0)

    @property
    def owed(self) -> int:
        """How many requests have had no answer yet."""
        return len(self._asked)

    @property
    def awaits_a_sweep(self) -> bool:
        """So time alone can change an outcome."""
        return self._trails[0].tracing.delivery.deposit_addresses.is_awaiting

    def rests_on(self, *, with_leads: bool) -> set[bytes | Window]:
        """The histories that decide the graph, once it is whole."""
        forward = self._trails[0]
        followed = (address for trail in self._trails for address in trail.followed)
        for_leads = forward.lead_windows() if with_leads else ()
        return {*followed, *self.controls, *forward.tracing.delivery.conduits.windows, *for_leads}

    def take_wanted(self, *, is_idle: bool) -> list[HistoryRequest]:
        """Each is owed an `add`. When idle, nothing is owed, and none means that it is whole."""
        if not self._seeds_to_come:
            self._trails = self._trails or [self._begin(context) for context in self._contexts]
            self._advance(is_idle)
        wanted, self._wanted = self._wanted, []
        self._asked.difference_update(
            _key(request) for request in wanted if not self.wants(request)
        )
        return [request for request in wanted if _key(request) in self._asked]

    def wants(self, request: HistoryRequest) -> bool:
        """A request lapses when the least sum rises. `withdraw` then stands for its answer."""
        if isinstance(request, Window):
            is_for_lead = request.first < request.last or request.kinds[0] in NFT_KINDS
            return is_for_lead or request in self._trails[0].windows
        return (
            request.address in self.seeds
            or request.address in self.controls
            or any(request.address in trail.followed for trail in self._trails)
        )

    def withdraw(self, request: HistoryRequest) -> None:
        self._asked.discard(_key(request))

    def weight(self, request: HistoryRequest) -> float:
        """How much is known to be at stake."""
        if isinstance(request, Window):
            return self._trails[0].windows.get(request, 0)
        if request.address in self.seeds:
            return math.inf
        return max((trail.urgency(request.address) for trail in self._trails), default=0)

    def take_grown(self) -> set[bytes]:
        """The addresses whose weight has risen since the last call."""
        grown = set[bytes]().union(*(trail.grown for trail in self._trails))
        for trail in self._trails:
            trail.grown.clear()
        return grown

    def add(self, request: HistoryRequest, rows: Rows) -> None:
        address = request.address
        self._asked.discard(_key(request))
        if isinstance(request, Window):
            moves = moves_of(
                address, rows.transfers, self.market, took_part=request.first == request.last
            )
            self._contexts[0].windows[request] = moves
            self._trails[0].note_window(request)
            return
        self.read.add(address)
        is_seed = address in self.seeds
        if is_seed and self._shows_need_of_nfts(request, rows):
            self._seeds_with_nfts.add(address)
            self._ask(self._widened(request))
            return
        hub_moves = self.hub_moves(address)
        history = read_history(request, rows, self.market, self.stops, hub_moves, is_seed=is_seed)
        if history is None:
            self._ask(request._replace(depth=request.depth + 1))
            return
        self._histories.setdefault(address, {})[_view(request)] = request, history
        self._seeds_to_come.discard(address)
        for trail in self._trails:
            trail.note_news([address])

    def so_far(self) -> tuple[Subgraph, set[bytes]] | None:
        """The graph of what has arrived, and whom it lacks. None before the seeds are read."""
        if not self._trails:
            return None
        trails, unread = zip(*(trail.so_far() for trail in self._trails), strict=True)
        return self._assemble(trails), set[bytes]().union(*unread)

    def subgraph(self) -> Subgraph:
        return self._assemble(self._trails)

    def _assemble(self, trails: Sequence[Trail]) -> Subgraph:
        of_seeds = self._own_transfers(self._trails[0].followed[seed] for seed in self.seeds)
        of_controls = self._own_transfers(Need(control, tokens=True) for control in self.controls)
        return assemble(trails, self.controls, of_seeds, of_controls)

    def _own_transfers(self, needs: Iterable[Need]) -> list[Transfer]:
        moves = (move for history in map(self._history, needs) if history for move in history.moves)
        return [row for move in moves for row in believed(move, self.market)]

    def _begin(self, context: TraceContext) -> Trail:
        """Needs every seed's history: those say who a seed's payers are."""
        histories = self._history if context.is_forward else self._history_going_back
        for seed, thefts in self._thefts.items():
            moves = (histories(Need(seed, tokens=True)) or History(())).moves
            if context.is_forward:
                context.payers.update(row.sender for move in moves for row in move.received)
                context.seeds[seed] = TracedSeed(seed, moves, thefts, self.market)
            else:
                context.seeds[seed] = TracedSeed(seed, moves, (), self.market)
        return Trail(context, histories, self._ask)

    def _advance(self, is_idle: bool) -> None:
        trails = self._trails
        while True:
            most = self._most_addresses
            for trail in trails:
                trail.estimate(most)
                self._forget(trail.new_hubs)
                trail.new_hubs.clear()
            is_over = any(trail.size > most for trail in trails)
            if not is_over and (not is_idle or any(map(self.wants, self._wanted))):
                return
            if trails[0].has_new_leads:
                trails[0].look_for_leads()
            unsettled = [trail for trail in trails if trail.size > most or not trail.is_settled]
            if not unsettled and (self.min_traced_usd > 2 * self._too_low or self._lifts_cap()):
                for trail in trails:
                    trail.halve_least_sum()
                continue
            if not unsettled:
                for window in trails[0].lead_windows():
                    if window not in trails[0].context.windows:
                        self._ask(window)
                return
            # Only a confirmed count may raise the least sum, or it would depend on the order.
            if max(trail.confirm(most) for trail in unsettled) > most:
                self._raise_least_sum(int(most))
                if all(trail.size <= most for trail in trails):
                    self._forget(list(self._histories))

    def _lifts_cap(self) -> bool:
        """The usual limit on addresses gives way, a step at a time, where it hides much money."""
        is_usual = self.options.max_addresses == USUAL_MAX_ADDRESSES
        if not (is_usual and hidden_by_cap(self._trails[0])):
            return False
        self._most_addresses = math.inf
        return True

    def _raise_least_sum(self, most: int) -> None:
        """A try is a whole trace, so it leaps by a guess, and is halved if that was too far."""
        self._too_low = self.min_traced_usd
        guess = max(trail.weight_after(most) for trail in self._trails)
        doublings = int(math.log2(max(guess / self._too_low, 2)))
        for trail in self._trails:
            trail.context.min_traced_usd *= 2**doublings
            trail.restart()
            trail.estimate(most)

    def _history(self, need: Need) -> History | None:
        need = self._widened(need)
        met, history = self._histories.get(need.address, {}).get(_view(need), (need, None))
        if history and not history.is_all_there_is:
            is_too_short = history.is_cut and need.depth > met.depth
            history = None if is_too_short or need.is_exact > met.is_exact else history
        if history is None:
            self._ask(need)
        return history

    def _shows_need_of_nfts(self, need: Need, rows: Rows) -> bool:
        """All that a seed sends is traced, unless a theft named it."""
        address, is_first = need.address, need.address in self._seeds_to_come
        if not (is_first and self.options.nft_kinds) or need.nfts or self._thefts[address]:
            return False
        return may_have_sent_nfts(address, rows.transfers, self.market)

    def _widened(self, need: Need) -> Need:
        return need._replace(nfts=NftNeed.ALL) if need.address in self._seeds_with_nfts else need

    def _forget(self, addresses: Iterable[bytes]) -> None:
        """Most of the rows that a crawl reads are those of hubs. The store still has them."""
        for address in addresses:
            is_traced = any(address in t.followed and address not in t.hubs for t in self._trails)
            if not is_traced and address not in self.controls:
                self._histories.pop(address, None)

    def _history_going_back(self, need: Need) -> History | None:
        history = self._history(need)
        return history and mirrored(history, self.market)

    def hub_moves(self, address: bytes) -> int | None:
        """How many moves with other money make it a hub. None if no number does."""
        is_exempt = address in self.seeds or address in self.stops.followed
        return None if is_exempt or "hub" not in self.options.stop_at else self.options.hub_sends

    def _ask(self, request: HistoryRequest) -> None:
        if _key(request) not in self._asked:
            self._asked.add(_key(request))
            self._wanted.append(request)


def _view(need: Need) -> _View:
    return need.tokens, need.trusted, need.nfts


def _key(request: HistoryRequest) -> bytes | Window:
    """An address has one need at a time."""
    return request if isinstance(request, Window) else request.address
