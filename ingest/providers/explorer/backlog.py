"""Finds where an explorer's unprocessed blocks begin, so that all before them can be read."""

import asyncio
import time
from collections.abc import AsyncGenerator
from contextlib import aclosing

from ingest.errors import ProviderError
from ingest.providers.explorer.paging import Ask, Pager, Query, WholeBlocks
from ingest.providers.explorer.replies import UnprocessedError

_TRIES = 8  # the refusal may be a passing one
_RECHECK_SECONDS = 300


class Backlog:
    """The refusal can last for hours and is the same for every address, so it is sought once."""

    def __init__(self, provider: str) -> None:
        self._provider, self._pager = provider, Pager(provider)
        self._found: dict[int, float] = {}  # each unprocessed block, and when it was found
        self._turn = asyncio.Lock()

    async def read(
        self, ask: Ask, first: int, end: int, rows: int
    ) -> AsyncGenerator[WholeBlocks, None]:
        """Pages up to `end`, or up to the first unprocessed block and then an error."""
        for tries_left in reversed(range(_TRIES)):
            last = self._last_ready(first, end)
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
        if last < end:
            raise ProviderError(
                f"{self._provider} has not processed the internal transfers of block {last + 1:,} "
                "yet; try again later, or add another provider."
            )

    def _last_ready(self, first: int, last: int) -> int:
        """How far a range is worth asking for."""
        recent = time.monotonic() - _RECHECK_SECONDS
        ahead = [block for block, at in self._found.items() if block >= first and at > recent]
        return min([last + 1, *ahead]) - 1

    async def _locate(self, ask: Ask, first: int, last: int) -> None:
        """Bisects a range that was refused."""

        async def is_ready(start: int, end: int, tries: int) -> bool:
            for _ in range(tries):
                try:
                    await ask(Query(start, end, 1, 1))
                except UnprocessedError:
                    continue
                return True
            return False

        if await is_ready(first, last, 2):
            return
        async with self._turn:
            if self._last_ready(first, last) < last:
                return
            while first < last:
                middle = (first + last) // 2
                if await is_ready(first, middle, 1):
                    first = middle + 1
                else:
                    last = middle
            if not await is_ready(first, first, _TRIES):
                self._found[first] = time.monotonic()
