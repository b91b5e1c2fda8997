"""One chain of a case, as one run sees it: what its addresses were paid, and what that is worth."""

import asyncio
import math
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from graphgen.crawl.builder import LONGEST_UNASKED_SCAN, Builder
from graphgen.crawl.pricing import open_pricing
from graphgen.crawl.scanning import scan_blocks
from graphgen.query.outcomes.departures import on_trail_since
from graphgen.rules.options import GraphOptions
from graphgen.rules.ordering import in_order
from graphgen.rules.pairing import Valued
from graphgen.store.assets import load_assets
from graphgen.store.records import StoredGraph
from graphgen.store.scope import Scope
from ingest.bridges.payout import Payout
from ingest.bridges.receipts import load_payouts, read_receipts
from ingest.chains import Chain
from ingest.errors import ProviderDownError, ProviderError, TransientError
from ingest.fetch.source import Scan, Source
from ingest.kinds import FUNGIBLE_KINDS
from ingest.store.coverage import EVERYONE, Span, Tip, find_gaps
from ingest.transfer import Kind, Transfer

_PAGE, _MOST_ROWS = 1_000, 5_000  # of one kind: that shows a busy address, and in one period
Period = tuple[int, int]  # the first second and the last


class OtherChains(Protocol):
    @property
    def fingerprint(self) -> str | None:
        """Changes with the providers and their keys. None offline."""

    async def builder(self, chain: Chain) -> Builder | None:
        """None if no provider serves it. Raises `ProviderError` if one that is down might."""

    async def ready(self, chain: Chain) -> None:
        """Sees to it that its labels are there, before a graph is built."""

    def stored(self, chain: Chain) -> Builder:
        """One that fetches nothing."""


class PaidIn(NamedTuple):
    rows: list[Transfer]  # in time order
    is_whole: bool  # if not, the address is too busy to be read for so long


class UnreadError(ProviderError):
    """The store lacks a history, and no provider is to be asked."""


@dataclass
class Site:
    builder: Builder
    chain: Chain
    tip: Tip
    options: GraphOptions
    failure: str | None = None  # why it has no provider, although the run is online
    graph: StoredGraph | None = None  # the case's own here, as it was last built
    _blocks: dict[tuple[int, str], int] = field(default_factory=dict)
    _scanning: asyncio.Lock = field(default_factory=asyncio.Lock)

    def has_passed(self, moment: float) -> bool:
        """So long ago that no reorg can bring another transfer before it."""
        unsettled = (self.tip.number - self.tip.final) * self.chain.block_seconds
        return moment < (self.tip.timestamp or 0) - unsettled

    async def receipts(self, address: bytes, periods: Sequence[Period]) -> PaidIn:
        """A short history is read whole, as a crawl that goes on from there needs that anyway."""
        source, is_whole = self.builder.source, True
        if self._gaps(address, 0, self.tip.number):
            if source is None:
                raise UnreadError(self.failure or "The store lacks a recipient's history.")
            if not await self.has_index():
                await self._scan(source, min(start for start, _ in periods))
            elif self._is_busy(address) or not await self._read(source, address, None, _PAGE):
                for period in periods:
                    is_whole &= await self._read(source, address, period, _MOST_ROWS)
        first, last = min(start for start, _ in periods), max(end for _, end in periods)
        return PaidIn(self.stored_receipts([address], (first, last))[address], is_whole)

    def stored_receipts(
        self, addresses: Collection[bytes], period: Period
    ) -> dict[bytes, list[Transfer]]:
        with self.builder.store.transaction() as db:
            rows = self._scope.paid_to(db, addresses, self.kinds, period)
        found = defaultdict(list)
        for row in in_order(rows):
            found[row.receiver].append(row)
        return found

    def paid_by_trail(self, rows: Collection[Transfer]) -> set[Transfer]:
        """Those of a seed, or of one whom traced money had reached. They are no bridge's."""
        if not (self.graph and rows):
            return set()
        with self.builder.store.transaction() as db:
            since = on_trail_since(db, self.graph, {row.sender for row in rows})
        return {row for row in rows if since.get(row.sender, math.inf) <= row.block}

    async def valued(self, rows: Collection[Transfer]) -> dict[Transfer, Valued]:
        if not rows:
            return {}
        store = self.builder.store
        async with open_pricing(store, self._scope, self.builder.price_url) as pricing:
            await pricing.cover(rows)
        if pricing.problem:
            raise ProviderError(pricing.problem)
        with store.transaction() as db:
            assets = load_assets(db, {row.asset for row in rows})
        return {
            row: Valued(
                self.chain.id,
                row,
                self.chain.money_of(row.asset),
                row.value / 10 ** assets[row.asset].decimals,
                pricing.market.worth(row),
            )
            for row in rows
        }

    async def read_receipts(self, rows: Sequence[Transfer]) -> None:
        """Raises only where a later run may fare better. Some providers give none at all."""
        if source := self.builder.source:
            blocks = {row.tx_hash: row.block for row in rows}
            failure = await read_receipts(self.builder.store, source.receipt, blocks)
            if isinstance(failure, ProviderDownError | TransientError):
                raise failure

    async def payouts(self, row: Transfer) -> list[Payout] | None:
        """What bridges logged in its transaction. None if its receipt cannot be had."""
        await self.read_receipts([row])
        with self.builder.store.transaction() as db:
            return load_payouts(db, [row.tx_hash]).get(row.tx_hash)

    async def has_index(self) -> bool:
        source = self.builder.source
        return not source or (await source.capabilities()).searchable >= set(self.kinds)

    @property
    def kinds(self) -> list[Kind]:
        return [kind for kind in self.options.transfer_kinds if kind in FUNGIBLE_KINDS]

    @property
    def _scope(self) -> Scope:
        return Scope(self.options, 0, self.tip.number, self.chain)

    def _gaps(self, address: bytes, first: int, last: int) -> list[Span]:
        with self.builder.store.transaction() as db:
            gaps = find_gaps(db, [address], self.kinds, first, last, self.tip.hash or None)
        return gaps.get(address, [])

    def _is_busy(self, address: bytes) -> bool:
        with self.builder.store.transaction() as db:
            return bool(self._scope.too_long(db, [address], _PAGE // 2))

    async def _read(self, source: Source, address: bytes, period: Period | None, rows: int) -> bool:
        """Says whether it came to the end."""
        first, last = 0, self.tip.number
        if period:
            first = await self._block_near(source, period[0], "before")
            last = await self._block_near(source, period[1], "after")
        spans = self._gaps(address, first, last)
        readings = await asyncio.gather(*(source.read(span, rows, self.tip) for span in spans))
        if problem := next((one.problem for one in readings if one.problem), None):
            raise ProviderError(problem)
        is_whole = not any(reading.rest for reading in readings)
        if not is_whole and source.halted:
            raise ProviderDownError(source.halted)
        return is_whole

    async def _scan(self, source: Source, start: int) -> None:
        async with self._scanning:
            first, last = await self._block_near(source, start, "before"), self.tip.number
            if sum(gap.last - gap.first for gap in self._gaps(EVERYONE, first, last)) > (
                LONGEST_UNASKED_SCAN * len(self.kinds)
            ):
                raise ProviderError("The node has no index of addresses. Add an explorer.")
            scan = Scan(first, last, frozenset(self.kinds))
            if problems := await scan_blocks(source, scan, self.tip, self.builder.watcher):
                raise ProviderError(" ".join(problems))

    async def _block_near(self, source: Source, moment: int, side: str) -> int:
        if moment >= (self.tip.timestamp or moment + 1):
            return self.tip.number
        if (moment, side) not in self._blocks:
            near = await source.block_near(moment, "before" if side == "before" else "after")
            self._blocks[moment, side] = min(near, self.tip.number)
        return self._blocks[moment, side]
