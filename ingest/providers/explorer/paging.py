"""Reads a whole history through pages of unknown size, proving where it ends."""

import asyncio
from bisect import bisect_left
from collections.abc import AsyncGenerator, Awaitable, Callable
from typing import NamedTuple

from ingest.errors import BlockSetAsideError, ProviderError, TooLargeError
from ingest.providers.explorer.replies import RangeTooHeavyError
from ingest.providers.explorer.rows import ExplorerRow, number

WINDOW = 10_000  # page number times page size may not pass this
_STEP_SIZE = 1_000
_SMALLEST_PAGE = 100
_MOST_CALLS = 100  # on a page of one transaction's calls; Routescan refuses more


class Query(NamedTuple):
    first: int
    last: int
    page: int
    size: int


class WholeBlocks(NamedTuple):
    first: int
    last: int
    rows: list[ExplorerRow]


Ask = Callable[[Query], Awaitable[list[ExplorerRow]]]
CountRows = Callable[[], Awaitable[int | None]]


class Pager:
    """One for each provider and action.

    A server may cut a page short of what was asked and not say so. So a page is the last only if
    it is empty, or shorter than one that this server has delivered. That is learnt anew in each
    run, as a plan's pages can shrink: by asking once for a list that is known to be long.
    """

    def __init__(self, provider: str, count_stored: CountRows, count_listed: CountRows) -> None:
        """Both count the rows of that list: in the store, and by a call."""
        self._provider = provider
        self._count_stored, self._count_listed = count_stored, count_listed
        self._known_rows: int | None = None
        self._turn = asyncio.Lock()
        self._longest_page = 0

    async def read(
        self, ask: Ask, first: int, last: int, size: int
    ) -> AsyncGenerator[WholeBlocks, None]:
        size, width = min(size, WINDOW), last - first + 1
        while first <= last:
            try:
                query = Query(first, min(first + width - 1, last), 1, size)
                blocks = await self._read_some(ask, query)
            except RangeTooHeavyError:
                if width == 1:
                    raise
                width = min(width, last - first + 1) // 2 or 1
            except TooLargeError:
                if size <= _SMALLEST_PAGE:
                    raise
                size //= 10
            else:
                yield blocks
                first, width = blocks.last + 1, width * 2

    async def _read_some(self, ask: Ask, query: Query) -> WholeBlocks:
        """At least the first block of the range."""
        rows = await ask(query)
        blocks = self._blocks_of(rows, query)
        if not self._is_last(rows, query) and len(rows) < _SMALLEST_PAGE:
            await self._learn_page_size(len(rows))
        is_last = self._is_last(rows, query)
        if not is_last and blocks[0] == blocks[-1]:
            # One block fills the page, so starting again at that block would give the same page.
            rows, is_last = await self._step_through_block(ask, query, rows)
            blocks = self._blocks_of(rows, query)
        if is_last:
            return WholeBlocks(query.first, query.last, rows)
        # The page may end in the middle of its last block, which is left for the next query.
        return WholeBlocks(query.first, blocks[-1] - 1, rows[: bisect_left(blocks, blocks[-1])])

    async def _learn_page_size(self, rows: int) -> None:
        """The call that would prove one short page proves them all, whichever has come first."""
        async with self._turn:
            if self._known_rows is None:
                self._known_rows = await self._count_stored() or 0
            if self._known_rows > rows >= self._longest_page:
                await self.count_known_list()

    async def count_known_list(self) -> int | None:
        """How many rows it has today. None if there is no such list, or the server refuses."""
        listed = await self._count_listed()
        if listed is not None or self._known_rows:
            self._known_rows, self._longest_page = 0, max(listed or 0, self._longest_page)
        return listed

    async def _step_through_block(
        self, ask: Ask, query: Query, rows: list[ExplorerRow]
    ) -> tuple[list[ExplorerRow], bool]:
        block, size = number(rows[0].block_number), min(len(rows), _STEP_SIZE)
        pages_read = len(rows) // size
        rows = rows[: pages_read * size]
        for page in range(pages_read + 1, WINDOW // size + 1):
            step = query._replace(page=page, size=size)
            more = await ask(step)
            # Equal rows can be real, but not all the way to the end of the window.
            is_repeat = len(more) >= size and more == rows[-len(more) :]
            if is_repeat and more == await ask(step._replace(page=WINDOW // size)):
                break
            rows += more
            is_last = self._is_last(more, step)
            if is_last or self._blocks_of(more, step)[-1] > block:
                return rows, is_last
        if block > query.first:  # what comes before the block is still good
            return rows, False
        raise BlockSetAsideError(
            f"{self._provider}: block {block} has more rows than it will page through.", block
        )

    def _is_last(self, rows: list[ExplorerRow], query: Query) -> bool:
        self._longest_page = max(self._longest_page, len(rows))
        return not rows or len(rows) < min(self._longest_page, query.size)

    def _blocks_of(self, rows: list[ExplorerRow], query: Query) -> list[int]:
        try:
            blocks = [number(row.block_number) for row in rows]
        except ValueError:
            raise ProviderError(f"{self._provider}: a row has no block number.") from None
        bounded = [query.first, *blocks, query.last]
        if bounded != sorted(bounded):
            raise ProviderError(f"{self._provider}: it ignores the order or range asked for.")
        return blocks


async def read_unranged(
    ask: Callable[..., Awaitable[list[ExplorerRow]]], provider: str
) -> list[ExplorerRow]:
    """A list that takes no range of blocks: one transaction's calls.

    Some explorers cut it into pages, and others answer alike for any page.
    """
    rows = await ask(page=1, offset=_MOST_CALLS)
    if not 0 < (size := len(rows)) <= _MOST_CALLS:
        return rows
    for page in range(2, WINDOW // size + 1):
        more = await ask(page=page, offset=size)
        if more == rows and more == await ask(page=WINDOW // size, offset=size):
            return max(rows, await ask(), key=len)
        rows = rows + more
        if len(more) < size:
            return rows
    raise ProviderError(f"{provider}: the transaction has more calls than it will page through.")
