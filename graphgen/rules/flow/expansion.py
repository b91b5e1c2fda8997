"""The graph of `flow` and `bfs`. It is told histories, and says which it wants next."""

import math
from collections.abc import Collection, Iterator, Mapping
from operator import attrgetter
from typing import NamedTuple

from graphgen.rules.flow.paths import START, Paths
from graphgen.rules.market import Market
from graphgen.rules.options import GraphOptions
from graphgen.rules.stops import HUB, Stops
from graphgen.rules.subgraph import Reach
from ingest.transfer import Transfer

_sender, _receiver = attrgetter("sender"), attrgetter("receiver")
_step = attrgetter("block", "receiver")


class Transfers(NamedTuple):
    """An address's counting transfers, less those from an address whose history came earlier."""

    sent: list[Transfer]
    received: list[Transfer]


class Expansion:
    def __init__(
        self,
        options: GraphOptions,
        seeds: Mapping[bytes, Collection[bytes]],
        stops: Stops,
        market: Market,
        controls: Collection[bytes] = (),
    ) -> None:
        """`seeds` gives each one's thefts: the transactions that named it, if any did."""
        self.seeds, self.controls = seeds, frozenset(controls) - frozenset(seeds)
        self.histories: dict[bytes, Transfers] = {}
        self.of_seeds: dict[bytes, list[Transfer]] = {}  # all their counting transfers
        self._beside_seeds: set[bytes] = set()
        self._paid_by_seeds: set[bytes] = set()
        self._beside_controls: set[bytes] = set()
        self.options, self.market, self._stops = options, market, stops
        self.stops = dict(stops.by_label)  # and those inferred so far
        self._asked = {*self.seeds, *self.controls}
        self._wanted = sorted(self.seeds) + sorted(self.controls)
        self._out, self._in = self._new_paths(), self._new_paths()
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
        return "hub" in self.options.stop_at and not is_root and address not in self._stops.followed

    def add_hub(self, address: bytes) -> None:
        self.stops.setdefault(address, HUB)

    def add_history(self, address: bytes, sent: list[Transfer], received: list[Transfer]) -> None:
        """Both lists are in block order."""
        histories, options, is_seed = self.histories, self.options, address in self.seeds
        histories[address] = Transfers(sent, [t for t in received if t.sender not in histories])
        if is_seed:
            self.of_seeds[address] = [*sent, *received]
            self._paid_by_seeds.update(map(_receiver, sent))
            self._beside_seeds.update(map(_receiver, sent), map(_sender, received))
        elif address in self.controls:
            self._beside_controls.update(map(_receiver, sent), map(_sender, received))
            if not self._passable(address, sent):
                return
        is_exempt = is_seed or address in self._stops.followed
        deposit = None if is_exempt else self._stops.deposit(sent, received, self.market)
        if deposit:
            self.stops.setdefault(address, deposit)
        timed = options.strategy == "flow"
        if options.direction != "in":
            steps = list(map(_step, sent)) if timed else [(START, t.receiver) for t in sent]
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

    def transfers(self) -> Iterator[Transfer]:
        """Every transfer of the histories, once."""
        histories = self.histories
        for sent, received in histories.values():
            yield from sent
            yield from (transfer for transfer in received if transfer.sender not in histories)

    def carries(self, transfer: Transfer) -> bool:
        """Whether it is the last transfer of a path, or touches a seed."""
        return (
            transfer.block >= self._out.opens.get(transfer.sender, math.inf)
            or -transfer.block >= self._in.opens.get(transfer.receiver, math.inf)
            or transfer.sender in self.seeds
            or transfer.receiver in self.seeds
        )

    def reach(self) -> Reach:
        hops = self._in.hops | self._out.hops
        hops |= {address: hop for address, hop in self._in.hops.items() if hop < hops[address]}
        return Reach(
            self.seeds.keys(),
            hops,
            self._beside_seeds,
            self._out.entered | self._paid_by_seeds,
            self._in.hops,
            self.controls,
            self._beside_controls,
        )

    def _passable(self, control: bytes, sent: list[Transfer]) -> bool:
        """A control is read whatever it is, but a path that meets it stops as at any address."""
        if "hub" in self.options.stop_at and len(sent) >= self.options.hub_sends:
            self.add_hub(control)
        return control not in self.stops

    def _new_paths(self) -> Paths:
        return Paths(self.options.max_hops, self._reach)

    def _reach(self, address: bytes) -> None:
        if address not in self._asked and address not in self._stops.by_label:
            self._asked.add(address)
            self._wanted.append(address)
