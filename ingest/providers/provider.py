"""What a crawl needs from a source of transfers, be it an explorer or a node."""

from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, Collection
from typing import Literal, NamedTuple

from ingest.block_entries import BlockEntry
from ingest.errors import MissingHistoryError
from ingest.http.endpoint import Endpoint
from ingest.mined import MinedTransaction
from ingest.receipt import ReceiptLogs
from ingest.store.coverage import Span
from ingest.store.writer import FetchedPage
from ingest.transfer import Kind, Transfer


class Header(NamedTuple):
    number: int
    hash: bytes
    timestamp: int
    builder: bytes | None = None  # whom the block pays


class Provider(ABC):
    """Every method raises ProviderError where it cannot give a whole and true answer."""

    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint
        self.name = endpoint.name

    async def searchable_kinds(self) -> frozenset[Kind]:
        """The kinds for which `history` works."""
        return frozenset(Kind)

    @abstractmethod
    async def chain_id(self) -> int: ...

    @abstractmethod
    async def header(self, block: int | Literal["latest", "finalized"]) -> Header | None:
        """None where the provider does not have that block, or does not know the tag."""

    @abstractmethod
    async def block_near(self, timestamp: int, side: Literal["before", "after"]) -> int:
        """A block that bounds the moment on that side: none beyond it is on the other side."""

    async def bisect_headers(self, timestamp: int, side: str, head: int) -> int:
        """`block_near`, exactly. A pruned block counts as older than any that is held."""
        moment = timestamp + 1 if side == "before" else timestamp
        low, high = 0, head + 1
        pruned = None
        while low < high:
            middle = (low + high) // 2
            header = await self.header(middle)
            if header and header.timestamp >= moment:
                high = middle
            else:
                low, pruned = middle + 1, None if header else middle
        if pruned is not None:
            raise MissingHistoryError(f"{self.name} lacks block {pruned:,}, so cannot place a date")
        return max(low - 1, 0) if side == "before" else low

    @abstractmethod
    async def block_entries(self, block: int) -> list[BlockEntry]: ...

    @abstractmethod
    async def receipt(self, tx_hash: bytes) -> ReceiptLogs | None:
        """None where the provider does not know the transaction."""

    async def receipt_in_block(self, tx_hash: bytes, block: int) -> ReceiptLogs | None:
        """For a transaction that it does not find by its hash."""
        return None

    @abstractmethod
    async def mined(self, tx_hash: bytes) -> MinedTransaction | None:
        """None where the provider does not know the transaction."""

    async def transaction(self, tx_hash: bytes) -> list[Transfer] | None:
        mined = await self.mined(tx_hash)
        return mined.transfers if mined else None

    @abstractmethod
    def history(self, span: Span, rows: int) -> AsyncGenerator[FetchedPage, None]:
        """Pages that follow each other from `span.first` to `span.last`, empty ones included.

        Either side may stop early, once about `rows` rows have been gone through.
        """

    # What follows is of an account, and None where the provider cannot tell. A provider that knows
    # only the present state answers with that, and gives the `later_payments` too.

    @abstractmethod
    async def balance(self, address: bytes, block: int) -> int | None: ...

    @abstractmethod
    async def token_balance(self, address: bytes, token: bytes, block: int) -> int | None: ...

    @abstractmethod
    async def transaction_count(self, address: bytes, block: int) -> int | None: ...

    @abstractmethod
    async def has_code(self, address: bytes, block: int) -> bool | None:
        """True for a contract, and for an account that is delegated under EIP-7702."""

    @abstractmethod
    async def call_contract(self, contract: bytes, data: bytes) -> bytes | None:
        """What it returns in the present state: nothing if it reverts, or does not exist."""

    async def later_payments(
        self, address: bytes, block: int, kinds: Collection[Kind]
    ) -> list[Transfer] | None:
        """The transfers after the block that those answers take in."""
        return []
