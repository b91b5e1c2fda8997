"""The paths from the seeds in one direction, extended in whatever order histories arrive."""

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Sequence
from operator import itemgetter

START = -math.inf
Step = tuple[float, bytes]  # the moment at which a transfer can be taken, and where it leads
_moment, _end = itemgetter(0), itemgetter(1)


class Paths:
    """A moment is a block number going out, its negative going in, and START under `bfs`.

    An address keeps every arrival that no other beats in both hops and moment: a longer path that
    arrives earlier opens more transfers, and a shorter one can follow them further.
    """

    def __init__(self, max_hops: int, on_reached: Callable[[bytes], None]) -> None:
        """`on_reached` hears once of each address from which a path could go on."""
        self._max_hops, self._on_reached = max_hops, on_reached
        self.hops: dict[bytes, int] = {}  # the shortest path to each address
        self.opens: dict[bytes, float] = {}  # its transfers from this moment on end a path
        self.entered: set[bytes] = set()  # where a step has led
        self._arrivals: dict[bytes, list[tuple[int, float]]] = {}
        self._steps: dict[bytes, Sequence[Step]] = {}
        self._dead_ends: set[bytes] = set()
        self._pending: defaultdict[int, dict[bytes, float]] = defaultdict(dict)

    def arrive(self, address: bytes, hop: int, moment: float) -> None:
        pending = self._pending[hop]
        if moment < pending.get(address, math.inf):
            pending[address] = moment

    def add_steps(self, address: bytes, steps: Sequence[Step], *, last: bool = False) -> None:
        """Steps come in order of moment. With `last`, paths take one of them and end."""
        self._steps[address] = steps
        if last:
            self._dead_ends.add(address)
        before = math.inf
        for hop, moment in sorted(self._arrivals.get(address, ())):
            if moment < before:
                self._leave(address, hop, moment, before)
                before = moment

    def advance(self) -> None:
        """Follows every path as far as the known histories allow, shortest first."""
        hops = self.hops
        while self._pending:
            hop = min(self._pending)
            for address, moment in self._pending.pop(hop).items():
                if hop < hops.get(address, hop + 1):
                    hops[address] = hop
                if hop >= self._max_hops:
                    continue
                arrivals = self._arrivals.get(address)
                if arrivals is None:
                    before = math.inf
                    self._arrivals[address] = [(hop, moment)]
                    self._on_reached(address)
                else:
                    before = min((m for h, m in arrivals if h <= hop), default=math.inf)
                    if moment >= before:
                        continue
                    arrivals.append((hop, moment))
                if address in self._steps:
                    self._leave(address, hop, moment, before)

    def _leave(self, address: bytes, hop: int, moment: float, before: float) -> None:
        """Takes the steps from `moment` on, up to those that a path as short has taken."""
        if moment < self.opens.get(address, math.inf):
            self.opens[address] = moment
        fresh = self._steps[address]
        if fresh and (moment > fresh[0][0] or before <= fresh[-1][0]):
            first, last = (bisect_left(fresh, bound, key=_moment) for bound in (moment, before))
            fresh = fresh[first:last]
        self.entered.update(map(_end, fresh))
        if address in self._dead_ends:
            for _, end in fresh:
                self.hops[end] = min(self.hops.get(end, hop + 1), hop + 1)
        elif fresh:
            pending = self._pending[hop + 1]
            for when, end in fresh:
                if when < pending.get(end, math.inf):
                    pending[end] = when
