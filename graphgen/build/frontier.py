"""The addresses waiting to be fetched: first those that hold most of the seeds' money."""

import heapq
import math
from collections import Counter, defaultdict
from itertools import count

from graphgen.rules.expansion import Expansion
from graphgen.rules.taint import Taint
from ingest.store.coverage import Span
from ingest.transfer import Transfer


class Frontier:
    """Traces each history as it arrives. That is an estimate, as more may be traced into it yet."""

    def __init__(self, expansion: Expansion) -> None:
        self._expansion = expansion
        self._waiting: dict[bytes, list[Span]] = {}
        self._heap: list[tuple[float, int, bytes]] = []
        self._order = count()
        self._unweighed: list[bytes] = []
        self._paid_in: defaultdict[bytes, dict[Transfer, int]] = defaultdict(dict)
        self._held: defaultdict[bytes, Counter[bytes]] = defaultdict(Counter)
        self._outflow: Counter[bytes] = Counter()
        self._seeds_to_come = len(expansion.seeds)
        self.spans = 0

    def __len__(self) -> int:
        return len(self._waiting)

    def note_history(self, address: bytes) -> None:
        self._unweighed.append(address)  # weighed only if there turns out to be a choice

    def push(self, address: bytes, spans: list[Span]) -> None:
        self._waiting[address] = spans
        self.spans += len(spans)
        self._enqueue(address)

    def pop(self) -> tuple[bytes, list[Span]]:
        for address in self._unweighed:
            self._weigh(address)
        self._unweighed.clear()
        while (address := heapq.heappop(self._heap)[2]) not in self._waiting:
            pass
        spans = self._waiting.pop(address)
        self.spans -= len(spans)
        return address, spans

    def drain(self) -> dict[bytes, list[Span]]:
        waiting, self._waiting, self._heap, self.spans = self._waiting, {}, [], 0
        return waiting

    def _weigh(self, address: bytes) -> None:
        seeds = self._expansion.seeds
        sent, received = self._expansion.histories[address]
        paid_in = self._paid_in.pop(address, {})
        tracer = Taint(seeds, {address}, lambda _: True, paid_in)
        outflow: Counter[bytes] = Counter()
        for transfer, traced in tracer.trace([*sent, *received, *paid_in]):
            if transfer.sender == address:
                self._paid_in[transfer.receiver][transfer] = traced
                if traced:
                    self._held[transfer.receiver][transfer.asset] += traced
                    outflow[transfer.asset] += traced
        self._held.pop(address, None)
        if address in seeds:
            self._outflow += outflow
            self._seeds_to_come -= 1
        else:  # matters for an asset that was swapped into, which no seed sent
            self._outflow |= outflow
        shares_have_shifted = address in seeds and not self._seeds_to_come
        if shares_have_shifted:
            self._heap = []
        for other in self._waiting if shares_have_shifted else {t.receiver for t in sent}:
            if other in self._waiting:
                self._enqueue(other)

    def _enqueue(self, address: bytes) -> None:
        held = self._held.get(address) or Counter()
        share = max((value / self._outflow[asset] for asset, value in held.items()), default=0)
        if address in self._expansion.seeds:
            share = math.inf
        heapq.heappush(self._heap, (-share, next(self._order), address))
