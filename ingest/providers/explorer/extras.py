"""Actions that an explorer may lack. A crawl can do without them, with fewer checks."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable
from typing import TypeVar

from ingest.errors import ProviderDownError, ProviderError

_FAILURES_THAT_MEAN_IT_LACKS = 2

T = TypeVar("T")


class Extras:
    def __init__(self) -> None:
        self._offered: set[str] = set()
        self._failures: Counter[str] = Counter()
        self._trial = asyncio.Lock()

    async def ask(self, action: str, call: Callable[[], Awaitable[T]]) -> T | None:
        """None where it is lacking. Until it has worked, it is tried one call at a time."""
        if action not in self._offered:
            async with self._trial:
                while action not in self._offered:
                    if self._failures[action] >= _FAILURES_THAT_MEAN_IT_LACKS:
                        return None
                    try:
                        result = await call()
                    except ProviderDownError:
                        raise
                    except ProviderError:
                        self._failures[action] += 1
                    else:
                        self._offered.add(action)
                        return result
        return await call()
