"""The provider that a `--rpc` URL stands for."""

import asyncio
from collections.abc import AsyncGenerator, Callable
from importlib import import_module
from typing import Literal, TypeVar

from ingest.address import to_hex
from ingest.block_entries import BlockEntry, FullBlock, entries_of
from ingest.errors import MissingHistoryError
from ingest.http.endpoint import Endpoint
from ingest.mined import MinedTransaction
from ingest.providers.node.blocks import BlockReader
from ingest.providers.node.chain import NodeChain, header_of
from ingest.providers.node.history import AddressHistories
from ingest.providers.node.mined import mined_transaction
from ingest.providers.node.receipts import normal_transfers, receipt_call
from ingest.providers.node.refusals import RefusedError, RevertedError
from ingest.providers.node.replies import (
    Block,
    Transaction,
    amount,
    may_have_calls,
    quantity,
    token_transfers,
)
from ingest.providers.node.rpc import Call, Rpc
from ingest.providers.node.tracer import TraceReader
from ingest.providers.provider import Header, Provider
from ingest.receipt import ReceiptLogs
from ingest.store.coverage import Span
from ingest.store.writer import FetchedPage
from ingest.tasks import together
from ingest.tokens import Token
from ingest.transfer import Kind

T = TypeVar("T")

_BALANCE_OF, _CALL_GAS = "0x70a08231", 1_000_000


class RpcNode(Provider):
    """Finds out what the node offers when that is first needed."""

    def __init__(self, endpoint: Endpoint) -> None:
        super().__init__(endpoint)
        self._rpc = Rpc(endpoint)
        self.chain = NodeChain(self._rpc)
        self.blocks = BlockReader(self.chain)
        self._history = AddressHistories(self.chain, self.blocks)

    async def searchable_kinds(self) -> frozenset[Kind]:
        indexes = await together(map(self._history.search.index, Kind))
        return frozenset(kind for kind, index in zip(Kind, indexes, strict=True) if index)

    async def scannable_kinds(self) -> frozenset[Kind]:
        """The kinds that whole blocks give."""
        has_traces = await self.chain.trace_method()
        return frozenset(kind for kind in Kind if has_traces or kind != Kind.INTERNAL)

    async def chain_id(self) -> int:
        return await self.chain.chain_id()

    async def header(self, block: int | Literal["latest", "finalized"]) -> Header | None:
        tag = hex(block) if isinstance(block, int) else block
        call = Call(
            "eth_getBlockByNumber", [tag, False], Block | None, lambda b: b and header_of(b)
        )
        try:
            header: Header | None = await self._rpc.one(call)
        except (RefusedError, MissingHistoryError):
            if block == "latest":
                raise
            return None
        if header:  # a run begins this way, and must not see what an earlier one left
            self._history.forget()
            if block == "latest":
                self.chain.saw(header.number)
        return header

    async def block_near(self, timestamp: int, side: Literal["before", "after"]) -> int:
        return await self.bisect_headers(timestamp, side, await self.chain.head())

    async def block_entries(self, block: int) -> list[BlockEntry]:
        call = Call("eth_getBlockByNumber", [hex(block), True], FullBlock | None, lambda b: b)
        return entries_of(await self._rpc.one(call), block, self.name)

    async def receipt(self, tx_hash: bytes) -> ReceiptLogs | None:
        call = Call("eth_getTransactionReceipt", [to_hex(tx_hash)], ReceiptLogs | None, lambda r: r)
        receipt: ReceiptLogs | None = await self._rpc.one(call)
        return receipt

    async def receipt_in_block(self, tx_hash: bytes, block: int) -> ReceiptLogs | None:
        if not await self.chain.offers("eth_getBlockReceipts"):
            return None
        receipts: list[ReceiptLogs] | None = await self._rpc.one(
            Call("eth_getBlockReceipts", [hex(block)], list[ReceiptLogs] | None, lambda r: r)
        )
        return next((r for r in receipts or () if r.transaction_hash == to_hex(tx_hash)), None)

    async def mined(self, tx_hash: bytes) -> MinedTransaction | None:
        tx: Transaction | None = await self._rpc.one(
            Call("eth_getTransactionByHash", [to_hex(tx_hash)], Transaction | None, _mined)
        )
        if tx is None:
            return None
        number = quantity(tx.block_number or 0)
        (header,) = await self.chain.headers([number])
        receipt = await self._rpc.one(
            receipt_call(self.chain, tx.hash, number, to_hex(header.hash))
        )
        tracer, time = TraceReader(self.chain), header.timestamp
        transfers = [
            *await normal_transfers([(tx, receipt, time)], tracer),
            *await tracer.transfers(
                {tx.hash: (number, time)} if may_have_calls(tx, receipt) else {}
            ),
            *token_transfers(receipt.logs or (), time),
        ]
        return mined_transaction(transfers, receipt.logs or (), header.builder)

    def history(self, span: Span, rows: int) -> AsyncGenerator[FetchedPage, None]:
        """The pages stop early once about `rows` transactions have been gone through."""
        return self._history.pages(span, rows)

    async def balance(self, address: bytes, block: int) -> int | None:
        return await self._state("eth_getBalance", to_hex(address), block, amount)

    async def token_balance(self, address: bytes, token: bytes, block: int) -> int | None:
        data = _BALANCE_OF + address.rjust(32, b"\0").hex()
        call = {"to": to_hex(token), "data": data, "gas": hex(_CALL_GAS)}
        return await self._state("eth_call", call, block, _first_word)

    async def transaction_count(self, address: bytes, block: int) -> int | None:
        return await self._state("eth_getTransactionCount", to_hex(address), block, quantity)

    async def has_code(self, address: bytes, block: int) -> bool | None:
        return await self._state("eth_getCode", to_hex(address), block, lambda code: code != "0x")

    async def call_contract(self, contract: bytes, data: bytes) -> bytes | None:
        call = {"to": to_hex(contract), "data": to_hex(data), "gas": hex(_CALL_GAS)}
        try:
            answer: bytes = await self._rpc.one(Call("eth_call", [call, "latest"], str, _bytes))
        except RevertedError:
            return b""
        except (RefusedError, MissingHistoryError):
            return None
        return answer

    async def _state(
        self, method: str, subject: object, block: int, read: Callable[[str], T]
    ) -> T | None:
        try:
            return await self._rpc.one(Call(method, [subject, hex(block)], str, read))
        except (RefusedError, MissingHistoryError):  # most nodes keep the state of 128 blocks
            return None

    async def token(self, address: bytes) -> Token:
        """What the contract says of itself. What it does not say is None."""
        metadata = await asyncio.to_thread(import_module, "ingest.providers.node.metadata")
        token: Token = await metadata.read_token(self._rpc, address)
        return token


def _bytes(returned: str) -> bytes:
    return bytes.fromhex(returned[2:])


def _first_word(returned: str) -> int | None:
    """None where there is no such contract or function."""
    word = bytes.fromhex(returned[2:66])
    return int.from_bytes(word) if len(word) == 32 else None


def _mined(tx: Transaction | None) -> Transaction | None:
    return tx if tx and tx.block_number else None
