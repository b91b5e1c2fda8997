"""How fast, and how often in a run, a provider may be called."""

import asyncio
import math
import time
from dataclasses import dataclass

from aiolimiter import AsyncLimiter

from ingest.errors import BudgetSpentError

# Providers count "N in any second", which a burst breaks. So calls are spaced evenly, a little
# under the limit, with just enough slack to make up for a late wake-up.
_SHARE_OF_LIMIT = 0.955
_SLACK_SECONDS = 0.02
_REVIEW_CALLS = 20
_CALLS_TO_FINISH_A_READ = 3


@dataclass
class CallBudget:
    """What one run may spend, over all its providers."""

    max_calls: int | None = None
    wait: bool = False  # sleep until a spent quota resets
    shared: bool = False  # other processes use the same keys at the same time
    spent: int = 0
    share: int | None = None  # a lower limit for now, counted from the start of the run
    pause: int | None = None  # where a run that saves as it goes stops to do so
    tries: int | None = None  # of one call, if it is to have fewer than usual

    @property
    def left(self) -> float:
        limits = [limit for limit in (self.max_calls, self.share, self.pause) if limit is not None]
        return min(limits, default=math.inf) - self.spent

    @property
    def spent_message(self) -> str:
        if self.pause is not None and self.pause < (self.max_calls or math.inf):
            return "The trace has not come to them yet."
        if self.max_calls is None or (self.share is not None and self.share < self.max_calls):
            return "Its share of the calls is spent."
        return f"The budget of {self.max_calls:,} calls is spent."

    def reads_at_once(self, wanted: int) -> int:
        """Near the end of the budget fewer reads start, so that those that do can finish."""
        return max(int(min(wanted, self.left / _CALLS_TO_FINISH_A_READ)), 1)

    def spend(self, calls: int) -> None:
        if calls > self.left:
            raise BudgetSpentError(self.spent_message)
        self.spent += calls


class Pace:
    """Spaces calls, and slows down while the provider says that it is being asked too fast."""

    def __init__(self, limit: float) -> None:
        self._limit = limit
        self._turn = asyncio.Lock()
        self._set_rate(limit)
        self._begin_review()

    @property
    def seconds_per_call(self) -> float:
        return 1 / (self.rate * _SHARE_OF_LIMIT)

    async def wait(self) -> None:
        # The queue is kept outside the limiter, so that a change of rate reaches those waiting.
        async with self._turn:
            if math.isfinite(self.rate):
                await self._limiter.acquire()

    def set_limit(self, limit: float) -> None:
        if limit != self._limit:
            self._limit = limit
            self._set_rate(limit)

    def report(self, throttled: bool) -> None:
        self._answers += 1
        self._throttled += throttled
        seconds = time.monotonic() - self._review_began
        if self._answers < _REVIEW_CALLS or seconds < 1:
            return
        if self._throttled > self._answers / 4:  # a stray refusal is not about our pace
            accepted = (self._answers - self._throttled) / seconds
            self._set_rate(max(min(accepted, self.rate * 0.8), min(self._limit, 1)))
        elif self.rate < self._limit and self._throttled < self._answers / 10:
            self._set_rate(min(self.rate * 1.1, self._limit))
        self._begin_review()

    def _begin_review(self) -> None:
        self._answers = self._throttled = 0
        self._review_began = time.monotonic()

    def _set_rate(self, rate: float) -> None:
        self.rate = rate
        if math.isfinite(rate):
            capacity = 1 + rate * _SLACK_SECONDS
            self._limiter = AsyncLimiter(capacity, capacity * self.seconds_per_call)
