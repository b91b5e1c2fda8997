"""Finds where an explorer's unprocessed blocks begin, so that all before them can be read."""

import asyncio
import time

from ingest.errors import ProviderError
from ingest.providers.explorer.paging import Ask, Query
from ingest.providers.explorer.replies import UnprocessedError

_TRIES = 8  # of the one block that is found; the refusal may be a passing one
_RECHECK_SECONDS = 300


class Backlog:
    """The refusal can last for hours and is the same for every address, so it is sought once."""

    def __init__(self, provider: str) -> None:
        self._provider = provider
        self._found: dict[int, float] = {}  # each unprocessed block, and when it was found
        self._turn = asyncio.Lock()

    def last_ready(self, first: int, last: int) -> int:
        """How far a range is worth asking for."""
        recent = time.monotonic() - _RECHECK_SECONDS
        ahead = [block for block, at in self._found.items() if block >= first and at > recent]
        return min([last + 1, *ahead]) - 1

    def refusal(self, block: int) -> ProviderError:
        return ProviderError(
            f"{self._provider} has not processed the internal transfers of block {block:,} yet; "
            "try again later, or add another provider."
        )

    async def locate(self, ask: Ask, first: int, last: int) -> None:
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
            if self.last_ready(first, last) < last:
                return
            while first < last:
                middle = (first + last) // 2
                if await is_ready(first, middle, 1):
                    first = middle + 1
                else:
                    last = middle
            if not await is_ready(first, first, _TRIES):
                self._found[first] = time.monotonic()
