"""The seam between those who want facts and those who fetch them into the store.

It is filled by this process's own providers, or by workers on other machines.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

from ingest.block_entries import BlockEntry
from ingest.mined import MinedTransaction
from ingest.receipt import ReceiptLogs
from ingest.store.coverage import Span, Tip
from ingest.store.token_balances import Stake
from ingest.store.verdicts import Verdict
from ingest.transfer import Kind

BALANCES_PER_CALL = 20


@dataclass(frozen=True)
class Capabilities:
    searchable: frozenset[Kind]  # by address
    scannable: frozenset[Kind]  # by whole blocks
    rate: float | None  # calls a second; None where there is no limit
    daily: int | None
    left_today: int | None
    indexers: frozenset[str] = frozenset()  # the providers that find every kind by address
    nodes: frozenset[str] = frozenset()
    resets_in: float | None = None  # seconds, until every daily quota has begun anew


@dataclass(frozen=True)
class Reading:
    """How far the reading of a span got."""

    rest: Span | None = None  # what can still be read of it
    problem: str | None = None  # why some of it could not be


@dataclass(frozen=True)
class Scan:
    first: int
    last: int
    kinds: frozenset[Kind]
    addresses: Sequence[bytes] | None = None  # keep only their transfers
    refetch: bool = False


@dataclass(frozen=True)
class Suspect:
    """A stored history that its balance does not clear."""

    address: bytes
    first: int
    last: int
    balance: int | None
    off_since: int | None  # the block from which its balance is newly unexplained
    outdated_net: int | None = None  # as in `HistoryEvidence`


@dataclass(frozen=True)
class Examined:
    verdict: Verdict | None  # None: there was a problem, or some of it is unread again
    changed: bool
    problem: str | None = None


class Source(Protocol):
    @property
    def capacity(self) -> int:
        """How many reads in flight keep it busy."""

    @property
    def calls(self) -> int: ...

    @property
    def halted(self) -> str | None:
        """Why nothing more can be fetched in this run, once that is so."""

    def limit_calls(self, total: int | None) -> None:
        """Sets how many calls the run may have made in all, within its budget."""

    async def capabilities(self) -> Capabilities: ...

    async def pin(self, tip: Tip | None) -> Tip:
        """The head of the chain or, given a tip, the block that is now at its height."""

    async def block_near(self, timestamp: int, side: Literal["before", "after"]) -> int: ...

    async def read(self, span: Span, rows: int, tip: Tip) -> Reading:
        """Stores the span, or stops early once about `rows` transfers of it are stored."""

    async def scan(self, scan: Scan, tip: Tip, progress: Callable[[int], None]) -> list[str]:
        """Stores whole blocks, reporting each number of them. Returns what went wrong."""

    async def balances(self, addresses: Sequence[bytes]) -> list[int | None]: ...

    async def examine(self, suspect: Suspect, tip: Tip) -> Examined:
        """Asks about its account, reads it again where that may help, and stores the verdict."""

    async def check_stake(self, stake: Stake, tip: Tip) -> Examined:
        """Stores its balance, and any row that a lower balance leads to. It gives no verdict."""

    async def learn_tokens(self, addresses: Sequence[bytes]) -> None:
        """Stores the metadata of those tokens, where a provider can give it."""

    async def block_entries(self, block: int) -> list[BlockEntry]: ...

    async def receipt(self, tx_hash: bytes, block: int | None = None) -> ReceiptLogs: ...

    async def transaction(self, tx_hash: bytes) -> MinedTransaction | None:
        """Also stores the metadata of its tokens, where a few calls give it."""

    async def has_code(self, address: bytes, block: int) -> bool | None:
        """None where no provider can tell."""

    async def call_contract(self, contract: bytes, data: bytes) -> bytes | None:
        """What it returns now, which is nothing if it reverts. None where no provider can ask."""
