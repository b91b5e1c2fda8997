"""How often in a day a provider may be called, and what it says of that itself."""

import asyncio
import math
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime
from typing import NamedTuple

import httpx

from ingest.errors import QuotaSpentError
from ingest.store import allowance
from ingest.store.database import Store
from ingest.transfer import DAY

_LEASE_CALLS = 25


class QuotaPlan(NamedTuple):
    """A key's limits, as Routescan states them in every reply. Its day starts at its first call."""

    per_minute: int | None
    per_day: int | None
    left_today: int | None
    resets_at: datetime | None


def stated_plan(headers: httpx.Headers) -> QuotaPlan:
    def figure(name: str) -> int | None:
        value: str = headers.get(f"x-ratelimit-{name}", "")
        return int(value) if value.isdecimal() and len(value) < 12 else None

    seconds, resets_at = figure("rpd-reset"), None
    if seconds is not None and seconds <= DAY:
        resets_at = datetime.now(UTC) + timedelta(seconds=seconds)
    return QuotaPlan(figure("rpm-limit"), figure("rpd-limit"), figure("rpd-remaining"), resets_at)


def stated_pause(headers: httpx.Headers) -> float:
    """The seconds that `Retry-After` asks for, by a number or a date. At most a day."""
    value: str = headers.get("retry-after", "0")
    try:
        seconds = float(value)
    except ValueError:
        try:
            seconds = (parsedate_to_datetime(value) - datetime.now(UTC)).total_seconds()
        except (ValueError, TypeError, OverflowError):
            return 0
    return min(seconds, DAY) if seconds > 0 else 0


class Quota:
    """A key's calls in a day, counted in Postgres across runs and leased a few at a time."""

    def __init__(
        self, store: Store, provider: str, account: str, daily: int | None, is_assumed: bool
    ) -> None:
        """A limit that `is_assumed` gives way to the one that the provider states."""
        self._store, self._provider, self._account = store, provider, account
        self.daily, self._is_assumed = daily, is_assumed
        self._leased = 0
        self._resets_at: datetime | None = None  # as stated in this run
        self._turn = asyncio.Lock()

    def left_today(self) -> float:
        if self.daily is None:
            return math.inf
        return self.daily - allowance.today(self._store, self._account).used + self._leased

    def resets_in(self) -> float:
        moment = allowance.today(self._store, self._account).resets_at or allowance.next_reset()
        return (moment - datetime.now(UTC)).total_seconds()

    async def take(self, calls: int) -> None:
        if self.daily is None:
            return
        async with self._turn:
            if self._leased < calls:
                await asyncio.to_thread(self._lease, calls, self.daily)
            self._leased -= calls

    async def heed(self, plan: QuotaPlan) -> None:
        """Adopts the provider's own count and reset time, once in each of its days."""
        if not plan.resets_at or (self._resets_at and self._resets_at > datetime.now(UTC)):
            return
        self._resets_at = plan.resets_at
        async with self._turn:
            daily = used = None
            if self._is_assumed and plan.per_day and plan.left_today is not None:
                self.daily, self._leased = plan.per_day, 0
                daily, used = plan.per_day, max(plan.per_day - plan.left_today, 0)
            await asyncio.to_thread(
                allowance.record_stated, self._store, self._account, plan.resets_at, daily, used
            )

    def release(self) -> None:
        if self._leased:
            allowance.return_calls(self._store, self._account, self._leased)
            self._leased = 0

    def _lease(self, calls: int, daily: int) -> None:
        day = allowance.today(self._store, self._account)
        if self._is_assumed and day.plan:
            self.daily = daily = day.plan
        wanted = max(calls, _LEASE_CALLS)
        self._leased += allowance.lease_calls(self._store, self._account, wanted, daily)
        if self._leased < calls:
            raise QuotaSpentError(self._provider, day.resets_at or allowance.next_reset())
