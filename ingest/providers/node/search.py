"""One address's transfers, from the indexes that some nodes keep."""

import math
from collections.abc import Collection, Iterable
from functools import partial
from typing import Any, NamedTuple, TypeVar

from ingest.address import to_hex
from ingest.errors import BlockSetAsideError, ProviderError, TooLargeError
from ingest.kinds import TOKEN_EVENTS
from ingest.providers.node.blocks import touching
from ingest.providers.node.chain import NodeChain
from ingest.providers.node.receipts import Mined, normal_transfers, receipt_call
from ingest.providers.node.replies import (
    Log,
    Receipt,
    Shape,
    Transaction,
    any_of,
    may_have_calls,
    quantity,
    token_transfers,
)
from ingest.providers.node.rpc import Call
from ingest.providers.node.tracer import TraceReader
from ingest.providers.node.traces import FlatFrame
from ingest.store.coverage import Span
from ingest.tasks import Shared
from ingest.token_events import TOPIC_PADDING
from ingest.transfer import Kind, Transfer

OTTERSCAN = "ots_searchTransactionsAfter"
# An index that takes more queries than this to cross the chain costs more than reading blocks.
MAX_QUERIES_PER_HISTORY = 400
_OTTERSCAN_PAGE = 25  # erigon's default limit
_SHARED_REPLIES, _MOST_FRAMES_KEPT = 256, 500

T = TypeVar("T")


class Found(NamedTuple):
    """The transfers from a span's first block up to `last`, which may be short of its end."""

    transfers: list[Transfer]
    last: int
    examined: int = 0  # how many of the index's entries were gone through


class _OtterscanPage(Shape):
    txs: list[Transaction] | None
    receipts: list[Receipt] | None
    first_page: bool


class Search:
    def __init__(self, chain: NodeChain) -> None:
        self._chain, self._rpc, self._tracer = chain, chain.rpc, TraceReader(chain)
        # An address's normal and internal transfers come from the same replies.
        self.replies: Shared[Any] = Shared(_SHARED_REPLIES)

    async def index(self, kind: Kind) -> str | None:
        """The method that finds this kind by address at a sane cost."""
        chain = self._chain
        if kind == Kind.INTERNAL and not await chain.trace_method():
            return None
        if kind not in TOKEN_EVENTS and await self._otterscan_finds(kind):
            return OTTERSCAN
        method = "eth_getLogs" if kind in TOKEN_EVENTS else "trace_filter"
        # Rounded, so that a growing chain does not call for another probe.
        width = math.ceil(await chain.head() // 1000 * 1000 / MAX_QUERIES_PER_HISTORY)
        return method if await chain.offers(method, max(width, 1)) else None

    async def next(self, span: Span, rows: int) -> Found:
        """The start of a span: about `rows` transfers at most."""
        method = await self.index(span.kind)
        if method is None:
            raise ProviderError(
                f"{self._rpc.name} cannot find {span.kind} transfers by address; "
                "backfill the blocks, or add an explorer."
            )
        routes = {
            OTTERSCAN: self._otterscan,
            "trace_filter": self._traces,
            "eth_getLogs": self._logs,
        }
        try:
            found = await routes[method](span, rows)
        except ValueError:
            raise ProviderError(f"{self._rpc.name}: a reply to {method} is malformed.") from None
        inside = [row for row in found.transfers if span.first <= row.block <= found.last]
        return found._replace(transfers=touching(inside, {span.address}))

    async def _otterscan_finds(self, kind: Kind) -> bool:
        """Erigon's search finds the heir of a self-destruct, but anvil's does not."""
        if not await self._chain.offers(OTTERSCAN):
            return False
        return kind == Kind.NORMAL or not (await self._chain.client()).startswith("anvil")

    async def _otterscan(self, span: Span, rows: int) -> Found:
        after = max(span.first - 1, 0)
        call = Call(
            OTTERSCAN, [to_hex(span.address), after, _OTTERSCAN_PAGE], _OtterscanPage, _read_page
        )
        mined, is_end = await self.replies.get((span.address, after), partial(self._rpc.one, call))
        newest = max(map(_block_of, mined), default=span.last)
        if newest < span.first:
            raise ValueError("the page does not advance")
        last = span.last if is_end else min(newest, span.last)
        mined = sorted((m for m in mined if span.first <= _block_of(m) <= last), key=_block_of)
        if span.kind == Kind.NORMAL:
            return Found(await normal_transfers(mined, self._tracer), last)
        places = {
            tx.hash: (quantity(receipt.block_number), time)
            for tx, receipt, time in mined
            if may_have_calls(tx, receipt)
        }
        return Found(await self._tracer.transfers(places), last, len(mined))

    async def _traces(self, span: Span, rows: int) -> Found:
        address = to_hex(span.address)
        queries = [{"fromAddress": [address]}, {"toAddress": [address]}]
        ask = partial(self._widest_query, "trace_filter", queries, FlatFrame, span)
        key = span.address, span.first, span.last
        (sent, received), last = await self.replies.get(key, ask)
        if len(sent) + len(received) > _MOST_FRAMES_KEPT:
            self.replies.discard(key)
        frames: dict[str, FlatFrame] = {
            frame.transaction_hash: frame
            for frame in (*sent, *received)
            if frame.transaction_hash
            and (
                not frame.trace_address
                if span.kind == Kind.NORMAL
                else frame.trace_address and frame.move
            )
        }
        last = _cut([frame.block_number for frame in frames.values()], span.first, last, rows)
        frames = {tx: frame for tx, frame in frames.items() if frame.block_number <= last}
        times = await self._times({frame.block_number for frame in frames.values()})
        if span.kind == Kind.INTERNAL:
            # Filtered frames come without their ancestors, any of which may have failed.
            places = {tx: (f.block_number, times[f.block_number]) for tx, f in frames.items()}
            return Found(await self._tracer.transfers(places), last, len(sent) + len(received))
        receipts = await self._rpc.many(
            [
                receipt_call(self._chain, tx, f.block_number, f.block_hash)
                for tx, f in frames.items()
            ]
        )
        transactions = await self._rpc.many(
            [Call("eth_getTransactionByHash", [tx], Transaction, lambda tx: tx) for tx in frames]
        )
        mined = [
            (tx, receipt, times[quantity(receipt.block_number)])
            for tx, receipt in zip(transactions, receipts, strict=True)
        ]
        return Found(await normal_transfers(mined, self._tracer), last)

    async def _logs(self, span: Span, rows: int) -> Found:
        topic, event, kinds = (
            TOPIC_PADDING + span.address.hex(),
            TOKEN_EVENTS[span.kind],
            [span.kind],
        )
        before = [any_of(event.topics), *[None] * (event.sender_at - 1)]
        queries = [{"topics": [*before, *parties]} for parties in ([topic], [None, topic])]
        (sent, received), last = await self._widest_query("eth_getLogs", queries, Log, span)
        logs = [*sent, *(log for log in received if topic not in log.topics[len(before) :][:1])]
        logs = [log for log in logs if token_transfers([log], 0, kinds)]
        last = _cut([quantity(log.block_number) for log in logs], span.first, last, rows)
        placed = [(log, n) for log in logs if (n := quantity(log.block_number)) <= last]
        times = {n: quantity(log.block_timestamp or 0) for log, n in placed}
        times |= await self._times([n for n, time in times.items() if not time])
        found = [row for log, n in placed for row in token_transfers([log], times[n], kinds)]
        return Found(found, last)

    async def _times(self, blocks: Collection[int]) -> dict[int, int]:
        return {h.number: h.timestamp for h in await self._chain.headers(sorted(blocks))}

    async def _widest_query(
        self, method: str, queries: list[dict[str, Any]], shape: type[T], span: Span
    ) -> tuple[list[list[T]], int]:
        """The queries' results over as much of the span as the node takes, and where that ends."""
        width = self._chain.widest(method)
        while True:
            last = min(span.first + width - 1, span.last)
            blocks = {"fromBlock": hex(span.first), "toBlock": hex(last)}
            calls = [Call(method, [query | blocks], list[shape], list[T]) for query in queries]  # type: ignore[valid-type]
            try:
                return [await self._rpc.one(call) for call in calls], last
            except TooLargeError as error:
                width = self._chain.narrower(method, last - span.first + 1, error)
                if not width:
                    raise BlockSetAsideError(str(error), span.first) from None


def _read_page(page: _OtterscanPage) -> tuple[list[Mined], bool]:
    pairs = list(zip(page.txs or (), page.receipts or (), strict=True))
    if any(tx.hash != receipt.transaction_hash or not receipt.timestamp for tx, receipt in pairs):
        raise ValueError("its receipts do not match its transactions")
    if not pairs and not page.first_page:
        raise ValueError("it is empty, yet not the last")
    return [(tx, r, quantity(r.timestamp or 0)) for tx, r in pairs], page.first_page


def _block_of(mined: Mined) -> int:
    return quantity(mined[1].block_number)


def _cut(blocks: Iterable[int], first: int, last: int, rows: int) -> int:
    """The block in which the hits reach `rows`, so that a hub's are not all looked up at once."""
    ordered = sorted(block for block in blocks if first <= block <= last)
    return ordered[max(rows, 1) - 1] if len(ordered) > max(rows, 1) else last
