"""Stores the transfers of a range of whole blocks, from a node."""

import asyncio
import time
from collections import Counter, deque
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from ingest.address import to_hex
from ingest.errors import ProviderError
from ingest.providers.node import RpcNode
from ingest.providers.node.blocks import BlockReading
from ingest.store.coverage import EVERYONE, Span, Tip, find_gaps
from ingest.store.database import Store
from ingest.store.writer import FetchedPage, write_pages
from ingest.transfer import Kind

CHUNK_BLOCKS = 25
_CHUNKS_IN_FLIGHT = 6
_CALLS_PER_BLOCK = 4  # with room to spare; it only keeps chunks within a budget
_FAILURES_PER_KIND = 3  # then the node is taken not to have it
_MAX_WAITING_ROWS = 25_000
_WATCHED_COMMIT_SECONDS = 300


@dataclass
class ScanResult:
    transfers: int = 0
    problems: list[ProviderError] = field(default_factory=list)  # empty when all was stored


class _Chunk(NamedTuple):
    first: int
    last: int
    kinds: frozenset[Kind]  # none: it is read only to link lower blocks to the tip


async def scan_blocks(
    store: Store,
    node: RpcNode,
    first: int,
    last: int,
    kinds: Iterable[Kind],
    tip: Tip,
    *,
    addresses: Collection[bytes] | None = None,
    refetch: bool = False,
    progress: Callable[[int], None] | None = None,
) -> ScanResult:
    """Stores blocks `first` to `last`, but for those that an earlier scan has stored whole.

    With `addresses`, it stores only the transfers that touch them, and covers only them.
    `progress` is told each number of blocks done, skipped ones included.
    """
    watched = None if addresses is None else frozenset(addresses)
    writer = _Writer(store, node.name, tip, watched, progress or (lambda blocks: None))
    scan = _Scan(node, tip, writer, watched)
    try:
        if first <= last and (addresses is None or len(addresses)):
            gaps = await asyncio.to_thread(_gaps, store, first, last, set(kinds), tip, refetch)
            await scan.run(gaps, last - first + 1)
    except ProviderError as error:
        scan.report(error)
    except BaseException:
        await writer.abandon()
        raise
    await writer.flush()
    return ScanResult(writer.transfers, scan.problems)


def _gaps(
    store: Store, first: int, last: int, kinds: set[Kind], tip: Tip, refetch: bool
) -> list[Span]:
    if refetch:
        return [Span(EVERYONE, kind, first, last) for kind in kinds]
    with store.transaction() as db:
        return find_gaps(db, [EVERYONE], kinds, first, last, tip.hash).get(EVERYONE, [])


def _stretches(gaps: Sequence[Span], tip: Tip) -> list[_Chunk]:
    """Ranges that lack the same kinds, in the order of reading.

    Final blocks are read upwards. Provisional ones are read down from the tip, so that each is
    known to be its ancestor before it is stored.
    """
    edges = {edge for gap in gaps for edge in (gap.first, gap.last + 1)}
    if max(edges, default=0) > tip.final + 1:
        edges |= {max(tip.final + 1, min(edges)), tip.number + 1}
    stretches = [
        _Chunk(
            first, end - 1, frozenset(gap.kind for gap in gaps if gap.first <= first <= gap.last)
        )
        for first, end in pairwise(sorted(edges))
    ]
    final = [stretch for stretch in stretches if stretch.last <= tip.final and stretch.kinds]
    provisional = [stretch for stretch in stretches if stretch.last > tip.final]
    while provisional and not provisional[0].kinds:
        del provisional[0]
    return final + provisional[::-1]


class _Scan:
    def __init__(
        self, node: RpcNode, tip: Tip, writer: "_Writer", watched: frozenset[bytes] | None
    ) -> None:
        self.problems: list[ProviderError] = []
        self._node, self._tip, self._writer, self._watched = node, tip, writer, watched
        self._failures: Counter[Kind] = Counter()
        self._wanted_hash = to_hex(tip.hash)  # of the next provisional block
        self._below: BlockReading | None = None  # the last final blocks read

    async def run(self, gaps: list[Span], blocks: int) -> None:
        if gaps and max(gap.last for gap in gaps) > self._tip.number:
            raise ProviderError(f"The chain ends at block {self._tip.number:,}; ask for no more.")
        if any(gap.first == 0 for gap in gaps) and await self._node.chain.has_allocations():
            gaps = [g._replace(first=g.first or int(g.kind == Kind.NORMAL)) for g in gaps]
        stretches = _stretches([gap for gap in gaps if gap.first <= gap.last], self._tip)
        self._writer.progress(blocks - sum(s.last - s.first + 1 for s in stretches if s.kinds))
        in_flight: deque[tuple[_Chunk, asyncio.Task[BlockReading]]] = deque()
        try:
            for chunk in self._chunks(stretches):
                in_flight.append((chunk, asyncio.create_task(self._read(chunk))))
                while in_flight and not self._has_room(len(in_flight)):
                    await self._take(*in_flight.popleft())
            while in_flight:
                await self._take(*in_flight.popleft())
        finally:
            for _, task in in_flight:
                task.cancel()
            await asyncio.gather(*(task for _, task in in_flight), return_exceptions=True)

    def report(self, error: ProviderError) -> None:
        if str(error) not in map(str, self.problems):
            self.problems.append(error)

    def _affordable_blocks(self) -> float:
        return self._node.endpoint.budget.left / _CALLS_PER_BLOCK

    def _has_room(self, chunks: int) -> bool:
        """Near the end of a budget fewer chunks start, so that those that do can finish."""
        return chunks + 1 <= min(_CHUNKS_IN_FLIGHT, self._affordable_blocks() / CHUNK_BLOCKS / 2)

    def _chunks(self, stretches: list[_Chunk]) -> Iterator[_Chunk]:
        for first, last, wanted in stretches:
            while first <= last:
                kinds = frozenset(k for k in wanted if self._failures[k] < _FAILURES_PER_KIND)
                size = int(max(min(self._affordable_blocks() / 2, CHUNK_BLOCKS), 1))
                if last > self._tip.final:
                    yield _Chunk(max(last - size + 1, first), last, kinds)
                    last -= size
                elif kinds:
                    yield _Chunk(first, min(first + size - 1, last), kinds)
                    first += size
                else:
                    break

    async def _read(self, chunk: _Chunk, last_hash: str | None = None) -> BlockReading:
        return await self._node.blocks.read(*chunk, self._watched, last_hash)

    async def _take(self, chunk: _Chunk, task: asyncio.Task[BlockReading]) -> None:
        reading = await task
        if chunk.last > self._tip.final:
            if reading.last_hash != self._wanted_hash:
                reading = await self._read(chunk, self._wanted_hash)
            self._wanted_hash = reading.parent_hash
        else:
            below, self._below = self._below, reading
            if below and below.last + 1 == chunk.first and below.last_hash != reading.parent_hash:
                raise ProviderError(
                    f"{self._node.name} gives two versions of the final block {below.last:,}; "
                    "check the node, then run the command again with --refetch."
                )
        for kind, error in reading.problems.items():
            self._failures[kind] += 1
            self.report(error)
        await self._writer.add(reading)


class _Writer:
    """Writes in a thread, while the next blocks are fetched. What arrives meanwhile is joined."""

    def __init__(
        self,
        store: Store,
        origin: str,
        tip: Tip,
        watched: frozenset[bytes] | None,
        progress: Callable[[int], None],
    ) -> None:
        self.transfers, self.progress = 0, progress
        self._store, self._origin, self._tip, self._watched = store, origin, tip, watched
        self._waiting: list[BlockReading] = []
        self._waiting_rows = 0
        self._writing: asyncio.Task[None] | None = None
        self._last_write = time.monotonic()

    async def add(self, reading: BlockReading) -> None:
        if reading.transfers:
            self._waiting.append(reading)
            self._waiting_rows += sum(map(len, reading.transfers.values()))
        most_rows = max(_MAX_WAITING_ROWS, len(self._watched or ()))
        if self._watched is None:
            is_due = not self._writing or self._writing.done()
        else:  # each write costs a row of coverage for every address
            is_due = time.monotonic() - self._last_write > _WATCHED_COMMIT_SECONDS
        if is_due or self._waiting_rows > most_rows:
            await self._start_write()

    async def flush(self) -> None:
        await self._start_write()
        await self._settle()

    async def abandon(self) -> None:
        """A write under way is left to its thread: it commits whole or not at all."""
        if self._writing:
            self._writing.cancel()
            await asyncio.gather(self._writing, return_exceptions=True)

    async def _settle(self) -> None:
        writing, self._writing = self._writing, None
        if writing:
            await writing

    async def _start_write(self) -> None:
        await self._settle()
        readings, self._waiting, self._waiting_rows = self._waiting, [], 0
        if readings:
            self._writing = asyncio.create_task(self._write(readings))

    async def _write(self, readings: list[BlockReading]) -> None:
        pages = self._pages(readings)
        await asyncio.to_thread(write_pages, self._store, pages, self._tip, self._watched)
        self._last_write = time.monotonic()
        self.transfers += sum(len(page.transfers) for page in pages)
        self.progress(sum(reading.last - reading.first + 1 for reading in readings))

    def _pages(self, readings: list[BlockReading]) -> list[FetchedPage]:
        """One for each kind and unbroken run of blocks."""
        pages: dict[Kind, list[FetchedPage]] = {kind: [] for kind in Kind}
        for reading in sorted(readings, key=lambda reading: reading.first):
            for kind, transfers in reading.transfers.items():
                run = pages[kind]
                if not run or run[-1].last + 1 != reading.first:
                    run.append(
                        FetchedPage(EVERYONE, kind, reading.first, reading.last, [], self._origin)
                    )
                run[-1].last = reading.last
                run[-1].transfers += transfers
        return [page for run in pages.values() for page in run]
