"""The calls that we make to an explorer."""

import asyncio
import re
import time
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from functools import partial
from typing import Annotated, Literal, TypeVar

import msgspec
from msgspec.structs import replace

from ingest.address import from_hex, to_hex
from ingest.block_entries import BlockEntry, FullBlock, entries_of
from ingest.chains import MAINNET, MAINNET_GENESIS, chain_with_id
from ingest.errors import BlockSetAsideError, ProviderDownError, ProviderError
from ingest.http.endpoint import Endpoint
from ingest.providers.explorer.paging import Pager, Query, WholeBlocks, read_unranged
from ingest.providers.explorer.replies import UnknownActionError, read_result
from ingest.providers.explorer.rows import Row, number, to_token, to_transfer
from ingest.providers.node.replies import (
    Receipt,
    Transaction,
    has_failed,
    normal_transfer,
    token_transfers,
)
from ingest.providers.provider import Header, Provider
from ingest.receipt import ReceiptLogs
from ingest.store.coverage import Span
from ingest.store.writer import Page
from ingest.text import clean_text
from ingest.transfer import Kind, Transfer

BALANCES_PER_CALL = 20
_ACTIONS = {Kind.NORMAL: "txlist", Kind.INTERNAL: "txlistinternal", Kind.TOKEN: "tokentx"}
_CHAIN_IN_PATH = re.compile(r"/evm/(\d+)/|^/(\d+)/api")
_DAY = 86_400
_HEAD_SECONDS = 10  # how long a lagging explorer's head is taken not to have moved

T = TypeVar("T")
Hex = Annotated[str, msgspec.Meta(pattern="^0x[0-9a-fA-F]{1,10}$")]


class _Block(msgspec.Struct):
    number: Hex
    hash: Annotated[str, msgspec.Meta(pattern="^0x[0-9a-fA-F]{64}$")]
    timestamp: Hex


class _Balance(msgspec.Struct):
    account: Annotated[str, msgspec.Meta(pattern="^0x[0-9a-fA-F]{40}$")]
    balance: Annotated[str, msgspec.Meta(pattern="^[0-9]{1,70}$")]


class Explorer(Provider):
    def __init__(self, endpoint: Endpoint, default_chain: int) -> None:
        """An explorer cannot be asked for its chain: its URL says, or it is sent the default."""
        super().__init__(endpoint)
        url = endpoint.url
        in_path = _CHAIN_IN_PATH.search(url.path)
        stated = url.params.get("chainid") or (in_path and (in_path[1] or in_path[2]))
        self._chain = int(stated) if stated and stated.isdecimal() else default_chain
        self._pagers = {kind: Pager(self.name) for kind in Kind}
        self._has_proxy_module = True
        self._head_turn = asyncio.Lock()
        self._head, self._head_asked_at = -1, -float("inf")

    async def chain_id(self) -> int:
        """An explorer of mainnet alone ignores the chain that it is sent, but its block 0 tells."""
        if chain_with_id(self._chain).listed_as != MAINNET.id:
            try:
                first = await self.header(0)
            except ProviderError as error:
                if isinstance(error, ProviderDownError):
                    raise
            else:
                if first and to_hex(first.hash) == MAINNET_GENESIS:
                    return MAINNET.id
        return self._chain

    async def header(self, block: int | Literal["latest", "finalized"]) -> Header | None:
        if block == "latest":
            block = await self._ask_head()
        tag = block if isinstance(block, str) else hex(block)
        try:
            found = await self._proxy(_Block, "eth_getBlockByNumber", tag=tag, boolean=False)
        except ProviderError as error:
            if block == "finalized" and not isinstance(error, ProviderDownError):
                return None
            raise
        if found is None:
            return None
        return Header(number(found.number), from_hex(found.hash, 32), number(found.timestamp))

    async def block_near(self, timestamp: int, side: Literal["before", "after"]) -> int:
        # The answer is only roughly right, so it is asked for a moment one day further out.
        timestamp += _DAY if side == "after" else -_DAY
        head = await self.header("latest")
        if head and timestamp >= head.timestamp:
            return head.number
        try:
            found = await self._ask(
                object, "block", "getblocknobytime", timestamp=timestamp, closest=side
            )
        except ProviderError as error:
            if side == "before" and not isinstance(error, ProviderDownError):
                return 0  # before the first block
            raise
        return number(str(found.get("blockNumber") if isinstance(found, dict) else found))

    async def block_entries(self, block: int) -> list[BlockEntry]:
        found = await self._proxy(FullBlock, "eth_getBlockByNumber", tag=hex(block), boolean=True)
        return entries_of(found, block, self.name)

    async def receipt(self, tx_hash: bytes) -> ReceiptLogs | None:
        return await self._proxy(ReceiptLogs, "eth_getTransactionReceipt", txhash=to_hex(tx_hash))

    async def transaction(self, tx_hash: bytes) -> list[Transfer] | None:
        name = to_hex(tx_hash)
        tx = await self._proxy(Transaction, "eth_getTransactionByHash", txhash=name)
        receipt = await self._proxy(Receipt, "eth_getTransactionReceipt", txhash=name)
        header = await self.header(number(receipt.block_number)) if receipt else None
        if not (tx and receipt and header):
            return None
        calls = await read_unranged(
            partial(self._ask, list[Row], "account", "txlistinternal", txhash=name), self.name
        )
        try:
            internal = [to_transfer(replace(row, hash=name), Kind.INTERNAL) for row in calls]
            return [
                normal_transfer(tx, receipt, header.timestamp, bool(has_failed(tx, receipt))),
                *filter(None, internal),
                *token_transfers(receipt.logs or (), header.timestamp),
            ]
        except ValueError as error:
            raise ProviderError(f"{self.name}: {name} is unreadable: {error}.") from None

    async def balances(self, addresses: Sequence[bytes]) -> dict[bytes, int]:
        """Of up to BALANCES_PER_CALL addresses."""
        names = ",".join(map(to_hex, addresses))
        found = await self._ask(
            list[_Balance], "account", "balancemulti", address=names, tag="latest"
        )
        return {from_hex(row.account, 20): number(row.balance) for row in found}

    async def history(self, span: Span, rows: int) -> AsyncGenerator[Page, None]:
        if span.last > self._head:
            async with self._head_turn:
                if time.monotonic() > self._head_asked_at + _HEAD_SECONDS:
                    await self._ask_head()
        last = min(span.last, self._head)
        pages = self._pagers[span.kind].read(partial(self._list, span), span.first, last, rows)
        async with aclosing(pages):
            async for blocks in pages:
                page, unreadable = self._page(span, blocks)
                if page.first <= page.last:
                    yield page
                if unreadable:
                    raise unreadable
        if last < span.last:
            raise ProviderError(f"{self.name} has only reached block {last:,} of {span.last:,}.")

    def _page(self, span: Span, blocks: WholeBlocks) -> tuple[Page, BlockSetAsideError | None]:
        """The page ends before the first block that has an unreadable row."""
        transfers: list[Transfer] = []
        tokens, unreadable = {}, None
        for row in blocks.rows:
            try:
                transfer = to_transfer(row, span.kind)
            except ValueError as error:
                block = number(row.block_number)
                reason = clean_text(f"{row.hash or row.transaction_hash} in block {block}: {error}")
                unreadable = BlockSetAsideError(f"{self.name}: unreadable row {reason}.", block)
                transfers = [transfer for transfer in transfers if transfer.block < block]
                blocks = blocks._replace(last=block - 1)
                break
            if transfer and span.address in (transfer.sender, transfer.receiver):
                transfers.append(transfer)
                if span.kind is Kind.TOKEN and transfer.asset not in tokens:
                    tokens[transfer.asset] = to_token(row, transfer.asset)
        first, last, _ = blocks
        page = Page(span.address, span.kind, first, last, transfers, self.name, tokens.values())
        return page, unreadable

    async def _list(self, span: Span, query: Query) -> list[Row]:
        return await self._ask(
            list[Row],
            "account",
            _ACTIONS[span.kind],
            address=to_hex(span.address),
            startblock=query.first,
            endblock=query.last,
            page=query.page,
            offset=query.size,
            sort="asc",
        )

    async def _ask_head(self) -> int:
        if self._has_proxy_module:
            try:
                head = await self._ask(Hex, "proxy", "eth_blockNumber")
            except UnknownActionError:
                self._has_proxy_module = False
        if not self._has_proxy_module:  # Blockscout, which here gives the head of its index
            head = await self._ask(Hex, "block", "eth_block_number")
        self._head, self._head_asked_at = number(head), time.monotonic()
        return self._head

    async def _proxy(self, shape: type[T], method: str, **arguments: str | bool) -> T | None:
        """A node's method: through the proxy module or, on Blockscout, its JSON-RPC path."""
        optional: type[T] = shape | None  # type: ignore[assignment]
        if self._head < 0:
            await self._ask_head()  # which also finds out which of the two there is
        if self._has_proxy_module:
            words = {name: str(value).lower() for name, value in arguments.items()}
            return await self._ask(optional, "proxy", method, **words)
        url = self.endpoint.url
        hosted = url.host == "api.blockscout.com"
        call = {"jsonrpc": "2.0", "id": 1, "method": method, "params": list(arguments.values())}
        return await self.endpoint.call(
            partial(read_result, shape=optional, provider=self.name),
            json=msgspec.json.encode(call),
            path=f"/{self._chain}/json-rpc" if hosted else f"{url.path.rstrip('/')}/eth-rpc",
        )

    async def _ask(self, shape: type[T], module: str, action: str, **params: str | int) -> T:
        return await self.endpoint.call(
            partial(read_result, shape=shape, provider=self.name),
            params={"chainid": self._chain, "module": module, "action": action, **params},
        )
