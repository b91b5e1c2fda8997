"""The `value` strategy's graph. It is told histories, and says which it wants next."""

import math
from collections.abc import Collection, Container, Iterable, Mapping

from graphgen.rules.market import Market
from graphgen.rules.options import GraphOptions
from graphgen.rules.ordering import in_order
from graphgen.rules.stops import HUB, Stops
from graphgen.rules.subgraph import Reach, Subgraph, still_at_seeds
from graphgen.rules.taint.account import History
from graphgen.rules.taint.moves import believed, moves_of
from graphgen.rules.taint.seeds import TracedSeed
from graphgen.rules.value.context import TraceContext
from graphgen.rules.value.history import Need, Rows, Window, mirror, mirrored, read_history
from graphgen.rules.value.trail import Trail
from ingest.transfer import Transfer

HistoryRequest = Need | Window


class ValueExpansion:
    def __init__(
        self,
        options: GraphOptions,
        seeds: Mapping[bytes, Collection[bytes]],
        stops: Stops,
        market: Market,
        scams: Container[bytes] = (),
        controls: Collection[bytes] = (),
    ) -> None:
        """`seeds` gives each one's thefts: the transactions that named it, if any did."""
        self.seeds, self.controls = frozenset(seeds), frozenset(controls) - frozenset(seeds)
        self.options, self.stops, self.market = options, stops, market
        self.read: set[bytes] = set()
        self._thefts = seeds
        self._histories: dict[tuple[bytes, bool], tuple[Need, History]] = {}  # by `Need.tokens`
        self._asked: set[bytes | Window] = set()  # and not answered yet
        self._wanted: list[HistoryRequest] = []
        self._seeds_to_come = set(seeds)
        self._trails: list[Trail] = []
        # Going back only, the seeds' own payments are still edges, and are traced one hop.
        forward = (
            options.model_copy(update={"max_hops": 1}) if options.direction == "in" else options
        )
        self._contexts = [TraceContext(forward, market, stops, scams, options.min_traced)]
        if options.direction != "out":
            self._contexts.append(
                TraceContext(options, market, stops, scams, options.min_traced, False)
            )
        for address in [*sorted(seeds), *sorted(self.controls)]:
            self._ask(Need(address, tokens=True))

    @property
    def min_traced_usd(self) -> float:
        return self._contexts[0].min_traced_usd

    @property
    def deepest_hop(self) -> int:
        return max((trail.deepest_hop for trail in self._trails), default=0)

    def rests_on(self, *, with_leads: bool) -> set[bytes | Window]:
        """The histories that decide the graph, once it is whole."""
        forward = self._trails[0]
        followed = (address for trail in self._trails for address in trail.followed)
        for_leads = forward.lead_windows() if with_leads else ()
        return {*followed, *self.controls, *forward.tracing.windows, *for_leads}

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
            return request.first < request.last or request in self._trails[0].windows
        return (
            request.address in self.seeds
            or request.address in self.controls
            or any(request.address in trail.followed for trail in self._trails)
        )

    def withdraw(self, request: HistoryRequest) -> None:
        self._asked.discard(_key(request))

    def weight(self, request: HistoryRequest) -> float:
        """How much is known to be at stake."""
        if isinstance(request, Window) or request.address in self.seeds:
            return math.inf
        return max((trail.weights.get(request.address, 0) for trail in self._trails), default=0)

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
        hub_moves = self.hub_moves(address)
        history = read_history(request, rows, self.market, self.stops, hub_moves, is_seed=is_seed)
        if history is None:
            self._ask(request._replace(depth=request.depth + 1))
            return
        self._histories[address, request.tokens] = request, history
        self._seeds_to_come.discard(address)
        for trail in self._trails:
            trail.note_news([address])

    def subgraph(self) -> Subgraph:
        forward, *back = self._trails
        tracing, market = forward.tracing, self.market
        hops: dict[bytes, int] = {}
        for trail in self._trails:
            for row, hop in trail.tracing.hops.items():
                hops[row.receiver] = min(hops.get(row.receiver, hop), hop)
        upstream = [mirror(row) for trail in back for row in trail.tracing.hops]
        of_seeds, of_controls = map(self._own_transfers, (self.seeds, self.controls))
        hops |= {row.sender: 1 for row in of_seeds}
        reach = Reach(
            self.seeds,
            hops,
            set(),
            {row.receiver for row in tracing.hops},
            {row.sender for row in upstream},
            self.controls,
            {end for row in of_controls for end in (row.sender, row.receiver)},
        )
        stops = {address: HUB for trail in self._trails for address in trail.hubs}
        stops |= {a: label for a, one in tracing.accounts.items() if (label := one.history.deposit)}
        edges = {*tracing.hops, *upstream, *of_seeds, *of_controls}
        return Subgraph(
            list(reach.places(stops | self.stops.by_label)),
            in_order(edges),
            tracing.traced,
            tracing.endings,
            self.controls.union(
                *(trail.followed.keys() - trail.hubs.keys() for trail in self._trails)
            ),
            still_at_seeds(tracing, forward.context.seeds, market.listed),
            tracing.cleared(),
            forward.leads,
            self.min_traced_usd,
        )

    def _own_transfers(self, addresses: Collection[bytes]) -> list[Transfer]:
        histories = (self._history(Need(address, tokens=True)) for address in addresses)
        moves = (move for history in histories if history for move in history.moves)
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
        most, trails = self.options.max_addresses, self._trails
        while True:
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
            if not unsettled:
                for window in trails[0].lead_windows():
                    if window not in trails[0].context.windows:
                        self._ask(window)
                return
            # Only a confirmed count may raise the least sum, since that is never undone.
            if max(trail.confirm() for trail in unsettled) > most:
                for trail in trails:
                    trail.context.min_traced_usd *= 2
                    trail.restart()
                    trail.estimate(most)
                if all(trail.size <= most for trail in trails):
                    self._forget([address for address, _ in self._histories])

    def _history(self, need: Need) -> History | None:
        met, history = self._histories.get((need.address, need.tokens), (need, None))
        if history and not history.is_all_there_is:
            is_too_short = history.is_cut and need.depth > met.depth
            history = None if is_too_short or need.is_exact > met.is_exact else history
        if history is None:
            self._ask(need)
        return history

    def _forget(self, addresses: Iterable[bytes]) -> None:
        """Most of the rows that a crawl reads are those of hubs. The store still has them."""
        for address in addresses:
            is_traced = any(address in t.followed and address not in t.hubs for t in self._trails)
            if not is_traced and address not in self.controls:
                self._histories.pop((address, False), None)
                self._histories.pop((address, True), None)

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


def _key(request: HistoryRequest) -> bytes | Window:
    """An address has one need at a time."""
    return request if isinstance(request, Window) else request.address
