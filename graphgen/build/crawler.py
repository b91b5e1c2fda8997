"""Feeds an expansion from the store, and has a source fetch what the store lacks."""

import asyncio
from collections import Counter
from collections.abc import Callable, Coroutine

from graphgen.build.frontier import Frontier
from graphgen.build.history_reader import HistoryReader
from graphgen.build.limits import CrawlLimits
from graphgen.rules.expansion import Expansion
from graphgen.store.scope import Scope
from ingest.fetch.source import Source
from ingest.store.coverage import Span, Tip
from ingest.store.database import Store

_SMALL_BATCH, _LARGE_BATCH = 200, 4_000
# A hub shows in its first rows, so a history is read in rounds that start small and double.
_FIRST_ROWS, _MOST_ROWS = 1_000, 10_000


class Crawler:
    """An address is fetched as soon as it is reached: no hop waits for the one before."""

    def __init__(
        self,
        store: Store,
        scope: Scope,
        expansion: Expansion,
        source: Source | None,
        tip: Tip,
        limits: CrawlLimits,
    ) -> None:
        self.expansion, self.frontier = expansion, Frontier(expansion)
        self.incomplete: dict[bytes, list[Span]] = {}  # what is missing of each address
        self.problems: dict[bytes, str] = {}
        self.deepest_hop = self.reads_in_flight = 0
        self._reader = HistoryReader(store, scope, tip, limits, expansion.can_be_hub)
        self._source, self._tip = source, tip
        self._to_load: list[bytes] = []
        self._loads_in_flight = 0
        self._rest: dict[bytes, list[Span]] = {}
        self._rounds: Counter[bytes] = Counter()
        self._tasks: set[asyncio.Task[None]] = set()
        self._finished: asyncio.Queue[asyncio.Task[None]] = asyncio.Queue()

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
        source, frontier = self._source, self.frontier
        self._to_load += self.expansion.take_wanted()
        if source and source.halted:
            self._to_load += frontier.drain()
        while source and frontier and self.reads_in_flight < source.capacity:
            address, spans = frontier.pop()
            self.reads_in_flight += len(spans)
            self._spawn(self._fetch(source, address, spans))
        # A long backlog is worth a second load, so that Postgres works while Python does.
        while self._loads_in_flight < min(len(self._to_load) / _SMALL_BATCH, 2):
            size = min(max(len(self._to_load) // 2, _SMALL_BATCH), _LARGE_BATCH)
            batch, self._to_load[:size] = self._to_load[:size], []
            self._loads_in_flight += 1
            self._spawn(self._take_in(batch))
        return bool(self._tasks)

    def _spawn(self, work: Coroutine[None, None, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._finished.put_nowait)

    async def _fetch(self, source: Source, address: bytes, spans: list[Span]) -> None:
        rows = min(_FIRST_ROWS << self._rounds[address], _MOST_ROWS)
        self._rounds[address] += 1
        readings = await asyncio.gather(*(source.read(span, rows, self._tip) for span in spans))
        self.reads_in_flight -= len(spans)
        self._rest[address] = [reading.rest for reading in readings if reading.rest]
        for reading in readings:
            if reading.problem:
                self.problems[address] = reading.problem
        self._to_load.append(address)

    async def _take_in(self, addresses: list[bytes]) -> None:
        can_fetch = self._source is not None and not self._source.halted
        found = await asyncio.to_thread(self._reader.read, addresses, self._rest, can_fetch)
        self._loads_in_flight -= 1
        for address in addresses:
            if address in found.to_read:
                self.frontier.push(address, found.to_read[address])
                continue
            if address in found.gaps:
                self.incomplete[address] = found.gaps[address]
            if address in found.too_long:
                self.problems[address] = (
                    f"A history is longer than {self._reader.limits.max_history:,} rows; "
                    "raise --max-history, or label the address as a service."
                )
            if address in found.hubs:
                self.expansion.add_hub(address)
            else:
                sent, received = found.sent.get(address, []), found.received.get(address, [])
                self.expansion.add_history(address, sent, received)
                self.frontier.note_history(address)
        self.deepest_hop = max(self.deepest_hop, self.expansion.hop(addresses[-1]) or 0)
