"""The calls that we make to an explorer."""

import asyncio
from collections.abc import AsyncGenerator, Callable, Collection, Sequence
from contextlib import aclosing
from functools import partial
from typing import Annotated, Literal

import msgspec
from msgspec.structs import replace

from ingest.address import from_hex, to_hex
from ingest.block_entries import BlockEntry, FullBlock, entries_of
from ingest.chains import MAINNET, MAINNET_GENESIS, chain_with_id
from ingest.errors import BlockSetAsideError, BudgetSpentError, ProviderDownError, ProviderError
from ingest.http import endpoint as retries
from ingest.http.endpoint import Endpoint
from ingest.http.secrets import redact
from ingest.kinds import KIND_FACTS
from ingest.mined import MinedTransaction
from ingest.providers.explorer.api import Api, Hex
from ingest.providers.explorer.backlog import Backlog
from ingest.providers.explorer.paging import Pager, Query, WholeBlocks, read_unranged
from ingest.providers.explorer.replies import UnknownActionError, read_page
from ingest.providers.explorer.rows import ExplorerRow, number, to_token, to_transfer
from ingest.providers.node.mined import mined_transaction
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
from ingest.store.known_lists import KnownList
from ingest.store.writer import FetchedPage
from ingest.text import clean_text
from ingest.transfer import DAY, Kind, Transfer

_MOST_LATER_ROWS = _KNOWN_ROWS = 1_000
_STALE_PAUSE = 5  # times the first pause before a retry

_Code = Annotated[str, msgspec.Meta(pattern="^0x")]
_Units = Annotated[str, msgspec.Meta(pattern="^[0-9]{1,77}$")]


class _Block(msgspec.Struct):
    number: Hex
    hash: Annotated[str, msgspec.Meta(pattern="^0x[0-9a-fA-F]{64}$")]
    timestamp: Hex
    miner: Annotated[str, msgspec.Meta(pattern="^0x[0-9a-fA-F]{40}$")] | None = None


class _Balance(msgspec.Struct):
    account: Annotated[str, msgspec.Meta(pattern="^0x[0-9a-fA-F]{40}$")]
    balance: Annotated[str, msgspec.Meta(pattern="^[0-9]{1,70}$")]
    stale: bool | None = None  # Blockscout's, for one that it has only now set out to fetch


class Explorer(Provider):
    def __init__(
        self,
        endpoint: Endpoint,
        default_chain: int,
        known_list: Callable[[Kind], KnownList | None] = lambda kind: None,
    ) -> None:
        """`known_list` gives one of several rows that this explorer has listed before."""
        super().__init__(endpoint)
        self._api = Api(endpoint, default_chain)
        self._lacking: dict[Kind, str] = {}
        self._known_list = known_list
        self.pagers = {
            kind: Pager(
                self.name, partial(self._count_stored, kind), partial(self._count_listed, kind)
            )
            for kind in Kind
        }
        self._backlogs = {kind: Backlog(self.name, pager) for kind, pager in self.pagers.items()}

    async def chain_id(self) -> int:
        """An explorer of mainnet alone ignores the chain that it is sent, but its block 0 tells."""
        if chain_with_id(self._api.chain).listed_as != MAINNET.id:
            try:
                first = await self.header(0)
            except ProviderDownError:
                raise
            except ProviderError:
                first = None
            if first and to_hex(first.hash) == MAINNET_GENESIS:
                return MAINNET.id
        return self._api.chain

    async def head(self) -> int:
        return await self._api.head()

    async def header(self, block: int | Literal["latest", "finalized"]) -> Header | None:
        if block == "latest":
            block = await self._api.head()
        tag = block if isinstance(block, str) else hex(block)
        try:
            found = await self._api.proxy(_Block, "eth_getBlockByNumber", tag=tag, boolean=False)
        except ProviderError as error:
            if block == "finalized" and not isinstance(error, ProviderDownError):
                return None
            raise
        if found is None:
            return None
        builder = from_hex(found.miner, 20) if found.miner else None
        return Header(
            number(found.number), from_hex(found.hash, 32), number(found.timestamp), builder
        )

    async def block_near(self, timestamp: int, side: Literal["before", "after"]) -> int:
        # The answer is only roughly right, so it is asked for a moment one day further out.
        further = timestamp + (DAY if side == "after" else -DAY)
        head = await self.header("latest")
        if head and further >= head.timestamp:
            return head.number
        try:
            return await self.block_by_time(further, side)
        except UnknownActionError:
            return await self.bisect_headers(timestamp, side, await self.head())
        except ProviderError as error:
            if side == "before" and not isinstance(error, ProviderDownError):
                return 0  # before the first block
            raise

    async def block_by_time(self, timestamp: int, side: str) -> int:
        found = await self._api.ask(
            object, "block", "getblocknobytime", timestamp=timestamp, closest=side
        )
        text = str(found.get("blockNumber") if isinstance(found, dict) else found)
        try:
            return number(text)
        except ValueError:  # Etherscan gives "Error! No closest block found" as a result
            reason = clean_text(redact(text))
            raise ProviderError(f"{self.name} gave no block for that time: {reason}.") from None

    async def block_entries(self, block: int) -> list[BlockEntry]:
        found = await self._api.proxy(
            FullBlock, "eth_getBlockByNumber", tag=hex(block), boolean=True
        )
        return entries_of(found, block, self.name)

    async def receipt(self, tx_hash: bytes) -> ReceiptLogs | None:
        return await self._api.proxy(
            ReceiptLogs, "eth_getTransactionReceipt", txhash=to_hex(tx_hash)
        )

    async def mined(self, tx_hash: bytes) -> MinedTransaction | None:
        name = to_hex(tx_hash)
        tx = await self._api.proxy(Transaction, "eth_getTransactionByHash", txhash=name)
        receipt = await self._api.proxy(Receipt, "eth_getTransactionReceipt", txhash=name)
        header = await self.header(number(receipt.block_number)) if receipt else None
        if not (tx and receipt and header):
            return None
        calls = await read_unranged(
            partial(self._api.ask, list[ExplorerRow], "account", "txlistinternal", txhash=name),
            self.name,
        )
        try:
            internal = [to_transfer(replace(row, hash=name), Kind.INTERNAL) for row in calls]
            transfers = [
                normal_transfer(tx, receipt, header.timestamp, bool(has_failed(tx, receipt))),
                *filter(None, internal),
                *token_transfers(receipt.logs or (), header.timestamp),
            ]
            return mined_transaction(transfers, receipt.logs or (), header.builder)
        except ValueError as error:
            raise ProviderError(f"{self.name}: {name} is unreadable: {error}.") from None

    async def balances(self, addresses: Sequence[bytes]) -> dict[bytes, int]:
        """Of up to 20 addresses. A stale one is asked for once more, and else left out."""
        rows = await self._ask_balances(list(map(to_hex, addresses)))
        if stale := [row.account for row in rows if row.stale]:
            await asyncio.sleep(_STALE_PAUSE * retries.FIRST_BACKOFF_SECONDS)
            rows += await self._ask_balances(stale)
        return {from_hex(row.account, 20): number(row.balance) for row in rows if not row.stale}

    async def _ask_balances(self, names: list[str]) -> list[_Balance]:
        asked = {"address": ",".join(names), "tag": "latest"}
        return await self._api.extra(list[_Balance], "account", "balancemulti", **asked) or []

    async def balance(self, address: bytes, block: int) -> int | None:
        if await self._api.reached(block) < block:
            return None
        return (await self.balances([address])).get(address)

    async def token_balance(self, address: bytes, token: bytes, block: int) -> int | None:
        if await self._api.reached(block) < block:
            return None
        asked = {"address": to_hex(address), "contractaddress": to_hex(token), "tag": "latest"}
        units = await self._api.extra(_Units, "account", "tokenbalance", **asked)
        return None if units is None else number(units)

    async def transaction_count(self, address: bytes, block: int) -> int | None:
        count = await self._api.state(Hex, "eth_getTransactionCount", address, block)
        return None if count is None else number(count)

    async def has_code(self, address: bytes, block: int) -> bool | None:
        code = await self._api.state(_Code, "eth_getCode", address, block)
        return None if code is None else code != "0x"

    async def call_contract(self, contract: bytes, data: bytes) -> bytes | None:
        return await self._api.call_contract(contract, data)

    async def later_payments(
        self, address: bytes, block: int, kinds: Collection[Kind]
    ) -> list[Transfer] | None:
        later: list[Transfer] = []
        head = await self._api.ask_head()
        for kind in kinds if head > block else ():
            span = Span(address, kind, block + 1, head)
            async with aclosing(self.history(span, _MOST_LATER_ROWS)) as pages:
                async for page in pages:
                    later += page.transfers
                    if len(later) > _MOST_LATER_ROWS:
                        return None
        return later

    async def history(self, span: Span, rows: int) -> AsyncGenerator[FetchedPage, None]:
        last = await self._api.reached(span.last)
        pages = self._backlogs[span.kind].read(
            partial(self.list_page, span), span.first, last, rows
        )
        async with aclosing(pages):
            async for blocks in pages:
                page, unreadable = self._page(span, blocks)
                if page.first <= page.last:
                    yield page
                if unreadable:
                    raise unreadable
        if last < span.last:
            raise ProviderError(f"{self.name} has only reached block {last:,} of {span.last:,}.")

    async def _count_stored(self, kind: Kind) -> int | None:
        known = await asyncio.to_thread(self._known_list, kind)
        return known.rows if known else None

    async def _count_listed(self, kind: Kind) -> int | None:
        if (known := await asyncio.to_thread(self._known_list, kind)) is None:
            return None
        span = known.span
        try:
            return len(await self._list(span, Query(span.first, span.last, 1, _KNOWN_ROWS)))
        except (BudgetSpentError, ProviderDownError):
            raise
        except ProviderError:
            return None

    def _page(
        self, span: Span, blocks: WholeBlocks
    ) -> tuple[FetchedPage, BlockSetAsideError | None]:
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
                if transfer.asset and transfer.asset not in tokens:
                    tokens[transfer.asset] = to_token(row, transfer.asset)
        first, last, _ = blocks
        page = FetchedPage(
            span.address, span.kind, first, last, transfers, self.name, tokens.values()
        )
        return page, unreadable

    async def list_page(self, span: Span, query: Query) -> list[ExplorerRow]:
        """A list that it lacks is asked for once, and from then on left to other providers."""
        if span.kind not in self._lacking:
            try:
                return await self._list(span, query)
            except UnknownActionError as error:
                cure = f"It lists no {span.kind} transfers: add a provider, or leave that kind out."
                self._lacking[span.kind] = f"{error} {cure}"
        raise UnknownActionError(self._lacking[span.kind])

    async def _list(self, span: Span, query: Query) -> list[ExplorerRow]:
        return await self._api.call(
            partial(read_page, shape=list[ExplorerRow], provider=self.name, size=query.size),
            "account",
            KIND_FACTS[span.kind].action,
            address=to_hex(span.address),
            startblock=query.first,
            endblock=query.last,
            page=query.page,
            offset=query.size,
            sort="asc",
        )
