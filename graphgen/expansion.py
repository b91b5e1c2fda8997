"""The graph's definition. It is told histories, and says which it wants next."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from graphgen.options import GraphOptions
from graphgen.paths import START, Paths
from graphgen.stops import HUB, Stops
from ingest.labels.stops import StopLabel
from ingest.transfer import Transfer


class History(NamedTuple):
    """An address's counting transfers, each list in block order."""

    sent: list[Transfer]
    received: list[Transfer]


class Place(NamedTuple):
    address: bytes
    hop: int | None
    role: str | None
    stop: StopLabel | None


class Expansion:
    def __init__(
        self,
        options: GraphOptions,
        seeds: Collection[bytes],
        stops: Stops,
        controls: Collection[bytes] = (),
    ) -> None:
        self.seeds, self.controls = frozenset(seeds), frozenset(controls) - frozenset(seeds)
        self.histories: dict[bytes, History] = {}
        self.transfers: dict[Transfer, Transfer] = {}  # one object for each, from either end
        self._options, self._stops = options, stops
        self._inferred: dict[bytes, StopLabel] = {}
        self._asked = set(self.seeds | self.controls)
        self._wanted = sorted(self.seeds) + sorted(self.controls)
        self._out = Paths(options.max_hops, self._reach)
        self._in = Paths(options.max_hops, self._reach)
        for seed in self.seeds:
            if options.direction != "in":
                self._out.arrive(seed, 0, START)
            if options.direction != "out":
                self._in.arrive(seed, 0, START)

    def take_wanted(self) -> list[bytes]:
        """The addresses newly reached, each of which is owed an `add_history` or `add_hub`."""
        self._out.advance()
        self._in.advance()
        wanted, self._wanted = self._wanted, []
        return wanted

    def can_be_hub(self, address: bytes) -> bool:
        is_root = address in self.seeds or address in self.controls
        return "hub" in self._options.stop_at and not is_root

    def add_hub(self, address: bytes) -> None:
        self._inferred[address] = HUB

    def add_history(self, address: bytes, sent: list[Transfer], received: list[Transfer]) -> None:
        once = self.transfers.setdefault
        sent, received = [once(t, t) for t in sent], [once(t, t) for t in received]
        self.histories[address] = History(sent, received)
        options, is_seed = self._options, address in self.seeds
        if address in self.controls and not self._passable(address, sent):
            return
        deposit = None if is_seed else self._stops.deposit(sent, received)
        if deposit:
            self._inferred[address] = deposit
        timed = options.strategy == "flow"
        if options.direction != "in":
            steps = [(t.block if timed else START, t.receiver) for t in sent]
            self._out.add_steps(address, steps, last=deposit is not None)
            for payment in received if is_seed and options.expand_payers else ():
                self._out.arrive(payment.sender, 1, payment.block if timed else START)
        if options.direction != "out" and not deposit:
            steps = [(-t.block if timed else START, t.sender) for t in reversed(received)]
            self._in.add_steps(address, steps)

    def hop(self, address: bytes) -> int | None:
        """The length of its shortest path so far."""
        out, back = self._out.hops.get(address), self._in.hops.get(address)
        return out if back is None else back if out is None else min(out, back)

    def carries(self, transfer: Transfer) -> bool:
        """Whether it is the last transfer of a path, or touches a seed."""
        if self._is_downstream(transfer) or transfer.receiver in self.seeds:
            return True
        opens = self._in.opens.get(transfer.receiver)
        return opens is not None and -transfer.block >= opens

    def places(self, edges: Collection[Transfer]) -> Iterator[Place]:
        """Every node of the graph that has these edges."""
        paid = {edge.receiver for edge in edges if self._is_downstream(edge)}
        beside_seeds = {
            end
            for seed in self.seeds
            for side in self.histories[seed]
            for transfer in side
            for end in (transfer.sender, transfer.receiver)
        }
        ends = {edge.sender for edge in edges} | {edge.receiver for edge in edges}
        for address in sorted(ends | self.seeds | self.controls):
            if address in self.seeds:
                yield Place(address, 0, "seed", None)
                continue
            hop = self.hop(address)
            stop = self._stops.by_label.get(address) or self._inferred.get(address)
            if hop is None and address not in beside_seeds:
                is_control = address in self.controls
                yield Place(address, None, *(("control", None) if is_control else (None, stop)))
            elif stop and (address in paid or address in self._in.hops):
                yield Place(address, hop or 1, "exit", stop)
            else:
                yield Place(address, hop or 1, "relay" if address in paid else "payer", stop)

    def _is_downstream(self, edge: Transfer) -> bool:
        opens = self._out.opens.get(edge.sender)
        return edge.sender in self.seeds or (opens is not None and edge.block >= opens)

    def _passable(self, control: bytes, sent: list[Transfer]) -> bool:
        """A control is read whatever it is, but a path that meets it stops as at any address."""
        if "hub" in self._options.stop_at and len(sent) >= self._options.hub_sends:
            self.add_hub(control)
        return control not in self._inferred and control not in self._stops.by_label

    def _reach(self, address: bytes) -> None:
        if address not in self._asked and address not in self._stops.by_label:
            self._asked.add(address)
            self._wanted.append(address)
