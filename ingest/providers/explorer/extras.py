"""Actions that an explorer may lack. A crawl can do without them, with fewer checks."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable
from contextlib import nullcontext
from typing import TypeVar

from ingest.errors import ProviderDownError, ProviderError

_FAILURES_THAT_MEAN_IT_LACKS = 2

T = TypeVar("T")


class Extras:
    def __init__(self, is_paced: bool) -> None:
        """A rate limit keeps the calls in flight few. With none, a trial makes the others wait."""
        self._offered: set[str] = set()
        self._failures: Counter[str] = Counter()
        self._trial = nullcontext() if is_paced else asyncio.Lock()

    async def ask(self, action: str, call: Callable[[], Awaitable[T]]) -> T | None:
        """None where it is lacking. Until it has worked, few calls are risked on it."""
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
