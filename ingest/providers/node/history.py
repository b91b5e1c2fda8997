"""An address's whole history: the node's index, checked, then the newest blocks read whole."""

import time
from collections import defaultdict
from collections.abc import AsyncGenerator
from functools import partial
from itertools import islice

from ingest.address import to_hex
from ingest.errors import BlockSetAsideError, MissingHistoryError, ProviderError, TooLargeError
from ingest.kinds import TOKEN_EVENTS
from ingest.providers.node.blocks import BlockReader, BlockReading
from ingest.providers.node.chain import NodeChain
from ingest.providers.node.refusals import RefusedError
from ingest.providers.node.replies import amount
from ingest.providers.node.rpc import Call
from ingest.providers.node.search import Found, Search
from ingest.providers.provider import Header
from ingest.store.coverage import Span
from ingest.store.writer import FetchedPage
from ingest.tasks import Shared
from ingest.transfer import Kind, Transfer, genesis_transfer

# An index, or a server behind a load balancer, may trail the head and say nothing of it.
RECENT_BLOCKS = 64
_SLOT_SECONDS = 12
_SAMPLES = 32  # tried from the oldest, until one is found
_TOKENS_TRIED = 3
_ALL_ROWS = 2**31


class AddressHistories:
    def __init__(self, chain: NodeChain, blocks: BlockReader) -> None:
        self._chain, self._blocks = chain, blocks
        self.search = Search(chain)
        self._horizons: Shared[int] = Shared(len(Kind))
        self._headers: Shared[list[Header]] = Shared(8)
        self._recent: Shared[tuple[BlockReading, dict[tuple[bytes, Kind], list[Transfer]]]] = (
            Shared(2)
        )

    def forget(self) -> None:
        """The chain may have moved."""
        self._headers.clear()
        self.search.replies.clear()

    async def pages(self, span: Span, rows: int) -> AsyncGenerator[FetchedPage, None]:
        head = await self._chain.head(span.last)
        recent = max(head - RECENT_BLOCKS + 1, 1)
        first, examined = span.first, 0
        # A hub's million transactions may hold no internal transfer, so effort counts as rows do.
        while first <= span.last and examined < max(rows, 1):
            rest = span._replace(first=first)
            if first == 0:
                found = await self._genesis(span)
            elif first < recent:
                found = await self._searched(rest._replace(last=min(span.last, recent - 1)), rows)
            else:
                found = await self._from_recent_blocks(rest, recent, head)
            name = self._chain.rpc.name
            yield FetchedPage(span.address, span.kind, first, found.last, found.transfers, name)
            first, examined = found.last + 1, examined + found.examined

    async def _genesis(self, span: Span) -> Found:
        if span.kind != Kind.NORMAL or not await self._chain.has_allocations():
            return Found([], 0)
        balance = Call("eth_getBalance", [to_hex(span.address), "0x0"], str, amount)
        if not (wei := await self._chain.rpc.one(balance)):
            return Found([], 0)
        (header,) = await self._headers.get(0, partial(self._chain.headers, [0]))
        return Found([genesis_transfer(span.address, wei, header.timestamp)], 0)

    async def _searched(self, span: Span, rows: int) -> Found:
        sampled = Kind.TOKEN if span.kind in TOKEN_EVENTS else span.kind  # logs share one index
        horizon = await self._horizons.get(sampled, partial(self._find_horizon, sampled))
        if span.first < horizon:
            name = self._chain.rpc.name
            raise MissingHistoryError(
                f"{name} finds no {span.kind} transfers before block {horizon:,}"
            )
        try:
            return await self.search.next(span, rows)
        except BlockSetAsideError:  # too much for the index, but perhaps not for the receipts
            reading = await self._blocks.read(span.first, span.first, [span.kind], {span.address})
            if reading.problems:
                raise
            return Found(reading.of_kind(span.kind), span.first)

    async def _from_recent_blocks(self, span: Span, recent: int, head: int) -> Found:
        """They are read once for all addresses, and again when the chain has changed."""
        if span.last > head:
            raise ProviderError(f"{self._chain.rpc.name} has not reached block {span.last:,} yet.")
        slot = time.monotonic() // _SLOT_SECONDS
        (top,) = await self._headers.get((head, slot), partial(self._chain.headers, [head]))
        reading, by_address = await self._recent.get(top, partial(self._read_recent, recent, top))
        reading.of_kind(span.kind)
        own = by_address.get((span.address, span.kind), [])
        return Found([row for row in own if span.first <= row.block <= span.last], span.last)

    async def _read_recent(
        self, first: int, top: Header
    ) -> tuple[BlockReading, dict[tuple[bytes, Kind], list[Transfer]]]:
        reading = await self._blocks.read(first, top.number, list(Kind), last_hash=to_hex(top.hash))
        by_address = defaultdict(list)
        for transfers in reading.transfers.values():
            for row in transfers:
                for address in {row.sender, row.receiver}:
                    by_address[address, row.kind].append(row)
        return reading, by_address

    async def _find_horizon(self, kind: Kind) -> int:
        """The block from which the index can be trusted. A pruned one answers with empty lists."""
        low, high = 1, await self._chain.head() - RECENT_BLOCKS + 1
        while True:
            step, was_low = max((high - low) // _SAMPLES, 1), low
            for block in range(low, high, step):
                if holds := await self._finds_sample(kind, block):
                    high = block
                    break
                if holds is not None:
                    low = block + 1
            if step == 1 or low == 1:
                return low
            if low == was_low:  # nothing is known of the blocks between
                return high

    async def _finds_sample(self, kind: Kind, block: int) -> bool | None:
        """Whether the index finds a transfer that the block holds; None if it holds none."""
        try:
            rows = (await self._blocks.read(block, block, [kind])).of_kind(kind)
            if not rows:
                return None
            # A token that indexes no argument is in no node's index, so others get a try too.
            for row in islice({row.asset: row for row in reversed(rows)}.values(), _TOKENS_TRIED):
                sample = Span(row.sender, kind, block, block)
                if row in (await self.search.next(sample, _ALL_ROWS)).transfers:
                    return True
            return False
        except (BlockSetAsideError, TooLargeError, RefusedError):
            return None
        except MissingHistoryError:
            return False
