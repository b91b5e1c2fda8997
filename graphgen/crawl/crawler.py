"""Feeds a strategy from the store, and has a source fetch what the store lacks."""

import asyncio
import heapq
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Coroutine, Hashable, Mapping
from dataclasses import dataclass, field
from itertools import count
from typing import Generic, TypeVar

from graphgen.crawl.limits import CrawlLimits
from graphgen.crawl.pricing import Pricing
from graphgen.rules.subgraph import Subgraph
from graphgen.store.scope import Scope
from ingest.fetch.source import Source
from ingest.store.coverage import Span, Tip
from ingest.store.database import Store
from ingest.transfer import Kind

Wanted = TypeVar("Wanted", bound=Hashable)

_SMALL_BATCH, _LOADS_AT_ONCE = 200, 3
_READS_WHILE_BEHIND = 3  # which keep a free plan's rate busy
# A hub shows in its first rows, so a history is read in rounds that start small and double.
_FIRST_ROWS, _MOST_ROWS = 1_000, 10_000


@dataclass(frozen=True)
class Crawl:
    """What one pass over a graph works with."""

    store: Store
    scope: Scope
    tip: Tip
    source: Source | None
    limits: CrawlLimits
    pricing: Pricing
    main_holders: frozenset[bytes] = frozenset()  # of the graph that it brings up to date
    twins: Mapping[bytes, bytes] = field(default_factory=dict)  # as an earlier pass found them

    @property
    def can_fetch(self) -> bool:
        return self.source is not None and not self.source.halted and not self.pricing.problem

    @property
    def too_long(self) -> str:
        return (
            f"A history is longer than {self.limits.longest_history:,} rows; "
            "raise --max-history, or label the address as a service."
        )


class Frontier(Generic[Wanted]):
    """What waits to be fetched, the weightiest first."""

    def __init__(self) -> None:
        self.waiting: dict[Wanted, list[Span]] = {}
        self.spans = 0
        self._heap: list[tuple[float, int, Wanted]] = []
        self._order = count()

    def push(self, request: Wanted, spans: list[Span], weight: float) -> None:
        self.waiting[request] = spans
        self.spans += len(spans)
        self.raise_to(request, weight)

    def raise_to(self, request: Wanted, weight: float) -> None:
        if request in self.waiting:
            heapq.heappush(self._heap, (-weight, next(self._order), request))

    def peek(self) -> Wanted:
        while self._heap[0][2] not in self.waiting:
            heapq.heappop(self._heap)
        return self._heap[0][2]

    def in_order(self) -> list[Wanted]:
        self._heap.sort()  # which leaves it a heap, and the next sort little to do
        return [*{request: None for *_, request in self._heap if request in self.waiting}]

    def pop(self) -> tuple[Wanted, list[Span]]:
        spans = self.waiting.pop(request := self.peek())
        heapq.heappop(self._heap)
        self.spans -= len(spans)
        return request, spans

    def drain(self) -> list[Wanted]:
        waiting, self.waiting, self._heap, self.spans = self.waiting, {}, [], 0
        return list(waiting)


class Crawler(ABC, Generic[Wanted]):
    """An address is fetched as soon as it is reached: no hop waits for the one before."""

    largest_load = 1_000  # addresses that are taken from the store at once

    def __init__(self, crawl: Crawl) -> None:
        self.crawl = crawl
        self.frontier: Frontier[Wanted] = Frontier()
        self.incomplete: dict[bytes, list[Span]] = {}  # what is missing of each address
        self.long: dict[bytes, int] = {}  # busy addresses, with the last block taken of each
        self.problems: dict[bytes, str] = {}
        self.addresses_read = self.deepest_hop = self.reads_in_flight = 0
        self._to_load: list[Wanted] = []
        self._loads_in_flight = 0
        self._rounds: Counter[tuple[bytes, Kind]] = Counter()
        self._tasks: set[asyncio.Task[None]] = set()
        self._finished: asyncio.Queue[asyncio.Task[None]] = asyncio.Queue()

    @abstractmethod
    def subgraph(self) -> Subgraph:
        """Once it has run."""

    def so_far(self) -> tuple[Subgraph, set[bytes]] | None:
        """While it runs: the graph, and the addresses that it lacks. None if it cannot tell yet."""
        return None

    def first_block(self, address: bytes) -> int:
        """From which it reads this history."""
        return self.crawl.scope.first

    def awaits_blocks(self) -> bool:
        """Whether a longer chain could change it, although no new block touches its histories."""
        return False

    @abstractmethod
    def _take_wanted(self) -> list[Wanted]: ...

    @abstractmethod
    async def _take_in(self, requests: list[Wanted]) -> None:
        """Hands over what the store has whole, and puts the rest in the frontier."""

    @abstractmethod
    def _next_to_fetch(self) -> tuple[Wanted, list[Span]]: ...

    @abstractmethod
    def _note_rest(self, request: Wanted, asked: list[Span], rest: list[Span]) -> None:
        """Of the spans that were asked for, `rest` can still be read."""

    @property
    def _is_idle(self) -> bool:
        return not (self._tasks or self._to_load or self.frontier.waiting)

    async def run(self, on_step: Callable[[], None]) -> None:
        try:
            while self._start_work():
                task = await self._finished.get()
                self._tasks.remove(task)
                task.result()
                on_step()
        finally:
            for task in self._tasks:
                task.cancel()
            await asyncio.gather(*self._tasks, return_exceptions=True)

    def _start_work(self) -> bool:
        source, frontier = self.crawl.source, self.frontier
        if frontier.waiting and not self.crawl.can_fetch:
            self._to_load += frontier.drain()
        while source and frontier.waiting and self.reads_in_flight < self._room(source):
            request, spans = self._next_to_fetch()
            if spans:
                self.reads_in_flight += len(spans)
                self._spawn(self._fetch(source, request, spans))
        self._to_load += self._take_wanted()
        # A long backlog is worth several loads, so that Postgres works while Python does.
        while self._loads_in_flight < min(len(self._to_load) / _SMALL_BATCH, _LOADS_AT_ONCE):
            size = min(max(len(self._to_load) // 2, _SMALL_BATCH), self.largest_load)
            batch, self._to_load[:size] = self._to_load[:size], []
            self._loads_in_flight += 1
            self._spawn(self._load(batch))
        return bool(self._tasks)

    def _room(self, source: Source) -> int:
        """Reads must not outrun the loads, which may show that larger sums lie elsewhere."""
        is_behind = len(self._to_load) > source.capacity
        return min(source.capacity, _READS_WHILE_BEHIND) if is_behind else source.capacity

    def _spawn(self, work: Coroutine[None, None, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._finished.put_nowait)

    async def _load(self, requests: list[Wanted]) -> None:
        await self._take_in(requests)
        self._loads_in_flight -= 1

    async def _fetch(self, source: Source, request: Wanted, spans: list[Span]) -> None:
        def rows(span: Span) -> int:
            return min(_FIRST_ROWS << self._rounds[span.address, span.kind], _MOST_ROWS)

        readings = await asyncio.gather(*(source.read(s, rows(s), self.crawl.tip) for s in spans))
        self.reads_in_flight -= len(spans)
        rest = [reading.rest for reading in readings if reading.rest]
        self._rounds.update((span.address, span.kind) for span in rest)
        self._note_rest(request, spans, rest)
        for span, reading in zip(spans, readings, strict=True):
            if reading.problem:
                self.problems[span.address] = reading.problem
        self._to_load.append(request)
