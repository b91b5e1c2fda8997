"""The transfers of whole blocks.

Nodes answer with too little, and no error, when they lag or have pruned. So every reply is
checked against the block that it is about.
"""

from collections import defaultdict
from collections.abc import Collection, Container, Coroutine, Sequence
from dataclasses import dataclass, field
from typing import Any, cast

from ingest.address import from_hex
from ingest.errors import ProviderDownError, ProviderError, TooLargeError, TransientError
from ingest.kinds import TOKEN_EVENTS
from ingest.providers.node.chain import NodeChain
from ingest.providers.node.receipts import Receipts, normal_transfers
from ingest.providers.node.refusals import RefusedError
from ingest.providers.node.replies import (
    Block,
    Log,
    Transaction,
    any_of,
    token_transfers,
)
from ingest.providers.node.rpc import Call
from ingest.providers.node.tracer import TraceReader
from ingest.providers.node.traces import FlatFrame, Trace, flat_traces
from ingest.tasks import Shared, together
from ingest.transfer import MAX_BLOCK, Kind, Transfer

_TRIES_TO_LINK = 8


@dataclass
class BlockReading:
    """Blocks that follow each other. Each kind asked for has either its rows or a problem."""

    first: int
    last: int
    parent_hash: str
    last_hash: str
    transfers: dict[Kind, list[Transfer]] = field(default_factory=dict)
    problems: dict[Kind, ProviderError] = field(default_factory=dict)

    def of_kind(self, kind: Kind) -> list[Transfer]:
        if kind in self.problems:
            raise self.problems[kind].with_traceback(None)
        return self.transfers[kind]


class BlockReader:
    def __init__(self, chain: NodeChain) -> None:
        self._chain, self._rpc = chain, chain.rpc

    async def read(
        self,
        first: int,
        last: int,
        kinds: Collection[Kind],
        watched: Container[bytes] | None = None,
        last_hash: str | None = None,
    ) -> BlockReading:
        """With `watched`, only the transfers that touch those addresses.

        With `last_hash`, only the branch of the chain that ends in that block will do.
        """
        await self._chain.head()
        is_full = Kind.NORMAL in kinds
        steps: list[Coroutine[Any, Any, Any]] = [
            self._linked_blocks(first, last, is_full, last_hash)
        ]
        if is_full and watched is None:  # the receipts are then sure to be needed next
            steps.append(self._chain.offers("eth_getBlockReceipts"))
        blocks: list[Block] = (await together(steps))[0]
        reading = BlockReading(first, last, blocks[0].parent_hash, blocks[-1].hash)
        contents = _Contents(self._chain, [b for b in blocks if b.transactions], kinds, watched)

        async def read_kind(kind: Kind) -> None:
            try:
                rows = await contents.transfers(kind)
            except ProviderDownError:
                raise
            except ProviderError as error:
                reading.problems[kind] = error
            except ValueError as error:
                problem = f"{self._rpc.name}: blocks {first:,} to {last:,} are malformed"
                reading.problems[kind] = ProviderError(f"{problem} ({type(error).__name__}).")
            else:
                reading.transfers[kind] = rows if watched is None else touching(rows, watched)

        await together(map(read_kind, kinds))
        return reading

    async def _linked_blocks(
        self, first: int, last: int, full: bool, last_hash: str | None
    ) -> list[Block]:
        """Walks down from the last block, and asks again for any that is not its child's parent."""
        calls = [
            self._chain.block_call(number, lambda block: block, full=full)
            for number in range(first, last + 1)
        ]
        blocks = await self._rpc.many(calls)
        for _ in range(_TRIES_TO_LINK):
            wanted = last_hash or blocks[-1].hash
            for position in reversed(range(len(blocks))):
                if blocks[position].hash != wanted:
                    break
                wanted = blocks[position].parent_hash
            else:
                return blocks
            stop = position + 1 if last_hash else len(blocks)
            blocks[:stop] = await self._rpc.many(calls[:stop])
        raise ProviderError(
            f"{self._rpc.name}: the chain was reorganised near block {last:,} while it was being "
            "read; run the command again."
        )


def touching(transfers: Sequence[Transfer], addresses: Container[bytes]) -> list[Transfer]:
    return [row for row in transfers if row.sender in addresses or row.receiver in addresses]


class _Contents:
    """What lies in some blocks. Receipts, logs and traces are fetched once for all kinds."""

    def __init__(
        self,
        chain: NodeChain,
        blocks: list[Block],
        kinds: Collection[Kind],
        watched: Container[bytes] | None,
    ) -> None:
        self._chain, self._blocks, self._watched = chain, blocks, watched
        self._reads_every_receipt = watched is None and Kind.NORMAL in kinds
        self._topics = {t for k in kinds if k in TOKEN_EVENTS for t in TOKEN_EVENTS[k].topics}
        self._receipts, self._tracer = Receipts(chain, bool(self._topics)), TraceReader(chain)
        self._logs: Shared[list[tuple[Block, list[Log]]]] = Shared(1)

    async def transfers(self, kind: Kind) -> list[Transfer]:
        if not self._blocks:
            return []
        if kind not in TOKEN_EVENTS:
            return await (self._normal() if kind == Kind.NORMAL else self._internal())
        logged = await self._logs.get(None, self._read_logs)
        return [row for block, logs in logged for row in token_transfers(logs, block.time, [kind])]

    async def _normal(self) -> list[Transfer]:
        wanted = [(block, txs) for block in self._blocks if (txs := self._candidates(block))]
        receipts = await self._receipts.of([(b, [tx.hash for tx in txs]) for b, txs in wanted])
        timed = [(block.time, txs) for block, txs in wanted]
        mined = [(tx, receipts[tx.hash], time) for time, txs in timed for tx in txs]
        return await normal_transfers(mined, self._tracer)

    def _candidates(self, block: Block) -> list[Transaction]:
        """Only its receipt tells where a creation went."""
        transactions = cast("list[Transaction]", block.transactions)
        if (watched := self._watched) is None:
            return transactions
        return [
            tx
            for tx in transactions
            if not tx.to or from_hex(tx.to, 20) in watched or from_hex(tx.sender, 20) in watched
        ]

    async def _internal(self) -> list[Transfer]:
        traces: dict[str, Trace] = {}
        if await self._chain.trace_method() and await self._chain.offers("trace_filter"):
            width = self._chain.rpc.fitting("trace_block")
            frames = await self._by_block("trace_filter", {}, list[FlatFrame], self._blocks, width)
            for block in self._blocks:
                found = flat_traces(frames.get(block.hash, ()))
                if found.keys() == set(block.tx_hashes):
                    traces |= found
        traces |= await self._tracer.of_blocks(
            [block for block in self._blocks if block.tx_hashes[0] not in traces]
        )
        return [
            row
            for block in self._blocks
            for tx_hash in block.tx_hashes
            if traces[tx_hash].moves
            for row in traces[tx_hash].transfers(block.height, block.time, tx_hash)
        ]

    async def _read_logs(self) -> list[tuple[Block, list[Log]]]:
        blocks, logs = self._blocks, {}
        if not self._reads_every_receipt:
            blocks = [block for block in blocks if block.may_log(self._topics)]
            if blocks and await self._chain.offers("eth_getLogs"):
                query = {"topics": [any_of(self._topics)]}
                logs = await self._by_block("eth_getLogs", query, list[Log], blocks, MAX_BLOCK)
        # Where the bloom promises an event and none came, the receipts decide.
        unsure = [block for block in blocks if block.hash not in logs]
        receipts = await self._receipts.of([(block, block.tx_hashes) for block in unsure])
        for block in unsure:
            logs[block.hash] = [log for tx in block.tx_hashes for log in receipts[tx].logs or ()]
        return [(block, logs[block.hash]) for block in blocks]

    async def _by_block(
        self, method: str, query: dict[str, Any], shape: Any, blocks: list[Block], width: int
    ) -> dict[str, list[Any]]:
        """A query over the blocks' range, by block hash. What the node refuses is left out."""
        found: dict[str, list[Any]] = defaultdict(list)
        first, last = blocks[0].height, blocks[-1].height
        width = min(width, self._chain.widest(method))
        while first <= last and width:
            end = min(first + width - 1, last)
            asked = query | {"fromBlock": hex(first), "toBlock": hex(end)}
            try:
                items = await self._chain.rpc.one(Call(method, [asked], shape | None, _listed))
            except TooLargeError as error:
                width = self._chain.narrower(method, end - first + 1, error)
                continue
            except (RefusedError, TransientError):
                break
            for item in items:
                found[item.block_hash].append(item)
            first = end + 1
        return dict(found)


def _listed(items: list[Any] | None) -> list[Any]:
    return items or []
