"""The calls by which an explorer is tried. None is made twice."""

from collections.abc import Iterable
from contextlib import suppress
from functools import partial

from ingest.block_entries import BlockEntry
from ingest.chains import NAMED_CHAINS, Chain, chain_with_id
from ingest.errors import (
    BudgetSpentError,
    ProviderError,
    QuotaSpentError,
    TooLargeError,
)
from ingest.http.endpoint import Endpoint
from ingest.providers.explorer import Explorer
from ingest.providers.explorer.api import Api
from ingest.providers.explorer.paging import WINDOW, Query
from ingest.providers.explorer.rows import to_transfer
from ingest.providers.provider import Header
from ingest.providers.tip import FINALITY_BLOCKS
from ingest.store.coverage import Span
from ingest.tasks import Shared
from ingest.transfer import Kind, Transfer
from scamgraph.jobs.doctor.findings import Finding
from scamgraph.jobs.doctor.landmarks import Landmark, Landmarks, landmarks_of
from scamgraph.jobs.doctor.trial import MOST_CALLS, NothingToTryError, UnmetError

_PAGE = 1_000
_MARGIN = 1_000  # blocks around a landmark, so that a fault at a range's ends does not hide it
_FEWEST_BLOCKS = 4


class ExplorerReading:
    def __init__(self, explorer: Explorer) -> None:
        self._explorer = explorer
        self.head = self.chain_id = 0
        self.facts = Landmarks()
        self._pages: Shared[list[Transfer]] = Shared(MOST_CALLS)
        self._recent: Shared[list[BlockEntry]] = Shared(1)

    async def meet(self) -> None:
        self.head = await self._explorer.head()
        self.chain_id = await self._explorer.chain_id()
        self.facts = landmarks_of(self.chain_id)

    async def header(self, block: int) -> Header:
        if found := await self._explorer.header(block):
            return found
        raise UnmetError(f"It lacks block {block:,}.")

    async def rows(
        self,
        address: bytes,
        kind: Kind,
        first: int = 0,
        last: int | None = None,
        *,
        page: int = 1,
        size: int = _PAGE,
    ) -> list[Transfer]:
        query = Query(first, self.head if last is None else last, page, size)
        span = Span(address, kind, query.first, query.last)
        return await self._pages.get((span, query), partial(self._read, span, query))

    async def find(self, landmark: Landmark, kind: Kind) -> Transfer:
        party = landmark.receiver if kind == Kind.INTERNAL else landmark.sender
        blocks = landmark.block - _MARGIN, landmark.block + _MARGIN
        return landmark.among(await self.rows(party, kind, *blocks))

    async def account(self) -> bytes:
        """One that has sent a few transactions."""
        return self.facts.payment.sender if self.facts.payment else (await self.recent_sender())[1]

    async def history(self, kind: Kind = Kind.NORMAL) -> list[Transfer]:
        """The first page of the account's."""
        return await self.rows(await self.account(), kind)

    async def whole(self, address: bytes, *kinds: Kind) -> list[Transfer]:
        rows = [row for kind in kinds for row in await self.rows(address, kind)]
        if len(rows) >= _PAGE:
            raise NothingToTryError("The history that is tried has grown too long.")
        return rows

    async def some_blocks(self) -> list[int]:
        blocks = sorted({row.block for row in await self.history()})
        if len(blocks) < _FEWEST_BLOCKS:
            raise NothingToTryError("No history that is long enough is known.")
        return blocks

    async def ask_for_the_longest_page(self) -> None:
        """A crawl asks for less if it is told that the page is too large."""
        with suppress(TooLargeError):
            await self.rows(await self.account(), Kind.NORMAL, size=WINDOW)

    async def recent_sender(self) -> tuple[int, bytes]:
        block = max(self.head - chain_with_id(self.chain_id).blocks_as_long_as(FINALITY_BLOCKS), 0)
        entries = await self._recent.get(block, partial(self._entries, block))
        if seasoned := [entry for entry in entries if entry.nonce >= _FEWEST_BLOCKS]:
            return block, min(seasoned, key=lambda entry: entry.nonce).sender
        raise NothingToTryError(f"Block {block:,} gives no account to try it on.")

    async def _entries(self, block: int) -> list[BlockEntry]:
        try:
            return await self._explorer.block_entries(block)
        except (BudgetSpentError, QuotaSpentError):
            raise
        except ProviderError:  # which a check of its own names
            return []

    async def _read(self, span: Span, query: Query) -> list[Transfer]:
        rows = await self._explorer.list_page(span, query)
        try:
            return [transfer for row in rows if (transfer := to_transfer(row, span.kind))]
        except ValueError as error:
            raise UnmetError(f"A row is unreadable: {error}.") from None


def net_gain(account: bytes, rows: Iterable[Transfer]) -> int:
    gain = 0
    for row in rows:
        if not row.failed:
            gain += row.value * ((row.receiver == account) - (row.sender == account))
        if row.sender == account:
            gain -= (row.gas_used or 0) * (row.gas_price or 0)
    return gain


async def chains_opened(endpoint: Endpoint) -> Finding:
    """Which chains the key opens. That it lacks one is no fault."""
    finding = partial(Finding, "chains", claim="Its key opens these chains.")
    if Api(endpoint, 0).chain:
        return finding(state="skipped", seen="Its URL names one chain.")
    try:
        opened = [chain.name for chain in NAMED_CHAINS if await _opens(endpoint, chain)]
    except (BudgetSpentError, QuotaSpentError) as reason:
        return finding(state="skipped", seen=str(reason))
    closed = ", ".join(chain.name for chain in NAMED_CHAINS if chain.name not in opened)
    seen = f"{', '.join(opened) or 'None'}." + f" Not: {closed}." * bool(closed)
    return finding(state="holds" if opened else "skipped", seen=seen)


async def _opens(endpoint: Endpoint, chain: Chain) -> bool:
    """An explorer that ignores the chain that it is sent lacks that chain's landmark."""
    endpoint.down = None
    reading = ExplorerReading(explorer := Explorer(endpoint, chain.id))
    try:
        if payment := landmarks_of(chain.id).payment:
            return bool(await reading.find(payment, Kind.NORMAL))
        await explorer.head()
        return await explorer.chain_id() == chain.id
    except (BudgetSpentError, QuotaSpentError):
        raise
    except (ProviderError, UnmetError):
        return False
