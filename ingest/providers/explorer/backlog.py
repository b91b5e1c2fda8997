"""Finds an explorer's unprocessed blocks, so that all around them can be read."""

import asyncio
import time
from collections.abc import AsyncGenerator
from contextlib import aclosing

from ingest.errors import BlockSetAsideError
from ingest.providers.explorer.paging import Ask, Pager, Query, WholeBlocks
from ingest.providers.explorer.replies import UnprocessedError

_TRIES = 8  # the refusal may be a passing one
_RECHECK_SECONDS = 300


class Backlog:
    """The refusal can last for months and is the same for every address, so it is sought once."""

    def __init__(self, provider: str, pager: Pager) -> None:
        self._provider, self._pager = provider, pager
        self._found: dict[range, float] = {}  # each unprocessed stretch, and when it was seen
        self._turn = asyncio.Lock()

    async def read(
        self, ask: Ask, first: int, end: int, rows: int
    ) -> AsyncGenerator[WholeBlocks, None]:
        """Pages up to `end`, or up to an unprocessed stretch, which is then set aside."""
        await self._recheck(ask)
        for tries_left in reversed(range(_TRIES)):
            stretch = self._first_stretch(first, end)
            last = stretch.start - 1 if stretch else end
            try:
                async with aclosing(self._pager.read(ask, first, last, rows)) as pages:
                    async for blocks in pages:
                        yield blocks
                        first = blocks.last + 1
                break
            except UnprocessedError:
                if not tries_left:
                    raise
                await self._locate(ask, first, last)
        if stretch:
            blocks_named = f"block {stretch[0]:,}" + f" to {stretch[-1]:,}" * (len(stretch) > 1)
            raise BlockSetAsideError(
                f"{self._provider} has not processed the internal transfers of {blocks_named} "
                "yet; try again later, or add another provider.",
                min(stretch[-1], end),
            )

    def _first_stretch(self, first: int, last: int) -> range | None:
        within = (one for one in self._found if one.start <= last and one.stop > first)
        return min(within, key=lambda one: one.start, default=None)

    async def _recheck(self, ask: Ask) -> None:
        for stretch in list(self._found):
            now = time.monotonic()
            if now > self._found.get(stretch, now) + _RECHECK_SECONDS:
                self._found[stretch] = now
                if await _is_ready(ask, stretch.start, stretch.start):
                    self._found.pop(stretch, None)

    async def _locate(self, ask: Ask, first: int, last: int) -> None:
        """Bisects a range that was refused."""
        if not self._first_stretch(first, last) and await _is_ready(ask, first, last, 2):
            return
        async with self._turn:
            if self._first_stretch(first, last):
                return
            low, high = first, last
            while low < high:
                middle = (low + high) // 2
                if await _is_ready(ask, low, middle):
                    low = middle + 1
                else:
                    high = middle
            if not await _is_ready(ask, low, low, _TRIES):
                self._found[range(low, await self._resumption(ask, low, last))] = time.monotonic()

    async def _resumption(self, ask: Ask, unprocessed: int, last: int) -> int:
        """The block from which reading is worth it again.

        Each stretch costs every history a call. So the more there are, the longer a run of
        processed blocks must be to part two of them, and their number stays small.
        """
        run: int = 2 ** len(self._found)

        async def resumes(block: int) -> bool:
            return block > last or await _is_ready(ask, block, min(block + run - 1, last))

        low, high = unprocessed, unprocessed + 1
        while not await resumes(high):
            low, high = high, min(2 * high - unprocessed, last + 1)
        while high - low > 1:
            middle = (low + high) // 2
            low, high = (low, middle) if await resumes(middle) else (middle, high)
        return high


async def _is_ready(ask: Ask, first: int, last: int, tries: int = 1) -> bool:
    for _ in range(tries):
        try:
            await ask(Query(first, last, 1, 1))
        except UnprocessedError:
            continue
        return True
    return False
