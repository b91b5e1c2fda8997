"""The node's view of the chain: its head, its blocks, and the methods that it offers."""

import asyncio
import logging
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, TypeVar

from msgspec import Raw

from ingest.address import from_hex
from ingest.errors import (
    MissingHistoryError,
    ProviderDownError,
    ProviderError,
    TooLargeError,
    TransientError,
)
from ingest.providers.node.refusals import RangeLimitError, RefusedError
from ingest.providers.node.replies import Block, quantity
from ingest.providers.node.rpc import Call, Rpc
from ingest.providers.node.traces import CALL_TRACER
from ingest.providers.provider import Header
from ingest.tasks import Shared
from ingest.transfer import MAX_BLOCK

log = logging.getLogger(__name__)

# A block this near the head that a node lacks is on its way; an older one has been pruned.
_LAG_BLOCKS = 1024
_PROBE_SECONDS = 30
_MAINNET = 1
_BOR_CHAINS = (137, 80002)
_ERIGON_RANGE_LIMIT = "block range exceeds server limit"
_NO_TOPIC = "0x" + "ee" * 32
_NOBODY = "0x" + "ee" * 20

T = TypeVar("T")


class NodeChain:
    def __init__(self, rpc: Rpc) -> None:
        self.rpc = rpc
        self._head = -1
        self._head_turn = asyncio.Lock()
        self._id: Shared[int] = Shared(1)
        self._client: Shared[str] = Shared(1)
        self._offers: Shared[bool] = Shared(64)
        self.unindexed = -1  # up to this block, it finds no transaction by its hash
        self._widest: dict[str, int] = {}

    async def head(self, at_least: int = 0) -> int:
        """The highest block seen so far. Asks again if that is below `at_least`."""
        async with self._head_turn:
            if self._head < at_least:
                self.saw(await self.rpc.one(Call("eth_blockNumber", [], str, quantity)))
        return self._head

    async def chain_id(self) -> int:
        return await self._id.get((), partial(self.rpc.one, Call("eth_chainId", [], str, quantity)))

    async def client(self) -> str:
        """The name and version of the node's software, if it tells."""

        async def ask() -> str:
            try:
                return await self.rpc.one(Call("web3_clientVersion", [], str, str.lower))
            except RefusedError:
                return ""

        return await self._client.get((), ask)

    async def has_allocations(self) -> bool:
        """Whether block 0 counts as holding transfers, as explorers show it for mainnet.

        They are only balances, so a node can give them by address but cannot list them.
        """
        return await self.chain_id() == _MAINNET

    async def call_tracer(self) -> Mapping[str, object]:
        """Polygon's nodes leave state syncs, which pay out deposits, untraced unless asked."""
        is_bor = await self.chain_id() in _BOR_CHAINS
        return {**CALL_TRACER, "borTraceEnabled": True} if is_bor else CALL_TRACER

    def saw(self, number: int) -> None:
        self._head = max(self._head, number)

    def lacks(self, what: str, number: int) -> ProviderError:
        """The error for a node that answers about a block with nothing, or with too little."""
        if number > self._head - _LAG_BLOCKS:
            return TransientError(
                f"it lacks {what} of block {number:,}: it is behind the chain, or has pruned it"
            )
        return MissingHistoryError(f"it lacks {what} of block {number:,}")

    def block_call(self, number: int, read: Callable[[Block], T], *, full: bool = False) -> Call[T]:
        def check(block: Block | None) -> T:
            if block is None or block.height != number:
                raise self.lacks("the body", number)
            if full and any(isinstance(tx, str) for tx in block.transactions):
                raise ValueError("it holds only the hashes of the transactions")
            header_of(block)
            return read(block)

        return Call("eth_getBlockByNumber", [hex(number), full], Block | None, check)

    async def headers(self, numbers: Sequence[int]) -> list[Header]:
        return await self.rpc.many([self.block_call(number, header_of) for number in numbers])

    async def offers(self, method: str, blocks: int = 1) -> bool:
        """Tries the method once, at the head. `blocks` is the range for those that take one."""
        return await self._offers.get((method, blocks), partial(self._probe, method, blocks))

    async def trace_method(self) -> str | None:
        for method in ("trace_block", "debug_traceBlockByNumber"):
            if await self.offers(method):
                return method
        return None

    def widest(self, method: str) -> int:
        """The most blocks that the method is known or hoped to take."""
        return self._widest.get(method, MAX_BLOCK)

    def narrower(self, method: str, refused: int, error: TooLargeError) -> int:
        """The range to try after one of `refused` blocks."""
        width = refused // 2
        if isinstance(error, RangeLimitError) and width:
            if error.stated_limit and error.stated_limit < refused:
                width = error.stated_limit
            self._widest[method] = min(width, self.widest(method))
        return width

    async def _probe(self, method: str, blocks: int) -> bool:
        head = await self.head()
        blocks_asked = {"fromBlock": hex(max(head - blocks + 1, 0)), "toBlock": hex(head)}
        params: dict[str, list[Any]] = {
            "eth_getBlockReceipts": [hex(head)],
            "trace_block": [hex(head)],
            "debug_traceBlockByNumber": [hex(head), CALL_TRACER],
            "eth_getLogs": [blocks_asked | {"topics": [_NO_TOPIC]}],
            "trace_filter": [blocks_asked | {"fromAddress": [_NOBODY]}],
            "ots_searchTransactionsAfter": [_NOBODY, max(head - 1, 0), 1],
        }
        try:
            async with asyncio.timeout(_PROBE_SECONDS if blocks > 1 else None):
                await self.rpc.one(Call(method, params[method], Raw, len))
        except ProviderDownError:
            raise
        except MissingHistoryError:  # the method is there, though the block is not
            return blocks == 1
        except (ProviderError, TimeoutError) as error:
            if _ERIGON_RANGE_LIMIT in str(error):
                log.warning(
                    "%s limits the range of %s, so it cannot search by address. "
                    "If it is your erigon, start it with --rpc.blockrange.limit=0.",
                    self.rpc.name,
                    method,
                )
            return False
        return True


def header_of(block: Block) -> Header:
    builder = from_hex(block.miner, 20) if block.miner else None
    return Header(block.height, from_hex(block.hash, 32), block.time, builder)
