"""One provider's URL and key, called within its limits and with retries."""

import asyncio
import hashlib
import logging
import math
import random
import time
from collections.abc import Callable, Collection, Mapping
from datetime import UTC, datetime, timedelta
from typing import TypeVar

import httpx
from tenacity import AsyncRetrying, RetryCallState, retry_if_exception_type

from ingest.errors import (
    BudgetSpentError,
    ChainRefusedError,
    ProviderDownError,
    ProviderError,
    QuotaSpentError,
    ThrottledError,
    TransientError,
)
from ingest.http.limits import CallBudget, Pace
from ingest.http.quota import Quota, stated_pause, stated_plan
from ingest.http.secrets import redact
from ingest.http.transport import Reply, Transport, UnreachableError
from ingest.store.allowance import reserve_slot
from ingest.store.database import Store
from ingest.text import clean_text

log = logging.getLogger(__name__)

TRIES = 8
FIRST_BACKOFF_SECONDS = 0.2
_LONGEST_BACKOFF = 50  # times the first
_TRIES_WHEN_THROTTLED = 14  # enough to outlast a limit that is counted by the minute
_LONGEST_PAUSE_SECONDS = 300  # a provider that asks for more has no calls left for us
_PAUSE_WORTH_A_WORD_SECONDS = 5
_TRIES_FOR_A_WRONG_URL = 3
_FAILURES_THAT_MEAN_AN_OUTAGE = 12  # calls in a row that used up their tries
_MAX_IN_FLIGHT = 64
_LONGEST_CALL_SECONDS = 2.0  # slower replies than this do not lead to more calls in flight
_SPARE_SECONDS = 0.2  # for storing a reply, and for replies that are slower than usual

T = TypeVar("T")


class Endpoint:
    def __init__(
        self,
        store: Store,
        url: httpx.URL,
        budget: CallBudget,
        *,
        rate: float = math.inf,
        daily_limit: int | None = None,
        assumed: Collection[str] = (),
    ) -> None:
        """`url` comes from `parse_url`, and holds the key.

        `assumed` names the limits, "rate" or "daily", that the provider's own word overrules.
        """
        self.name = url.netloc.decode()
        self.url, self.budget = url, budget
        self._account = f"{self.name} {hashlib.sha256(str(url).encode()).hexdigest()[:12]}"
        self.pace = Pace(rate)
        self.quota = Quota(store, self.name, self._account, daily_limit, "daily" in assumed)
        self._rate_is_assumed = "rate" in assumed
        self.down: ProviderDownError | None = None
        self._store = store
        self._transport = Transport()
        self._slot_turn = asyncio.Lock()
        self._has_answered = False
        self._failures_in_a_row = 0
        self._paused_until = 0.0
        self._reply_seconds = _LONGEST_CALL_SECONDS  # a moving average

    @property
    def capacity(self) -> int:
        """How many calls in flight keep the rate limit busy.

        Any more would only queue, and a long history would wait behind them for each of its pages.
        """
        seconds = min(self._reply_seconds + _SPARE_SECONDS, _LONGEST_CALL_SECONDS)
        return math.ceil(min(self.pace.rate * seconds + 2, _MAX_IN_FLIGHT))

    async def call(
        self,
        parse: Callable[[Reply], T],
        *,
        params: Mapping[str, str | int] | None = None,
        json: bytes | None = None,
        path: str | None = None,
    ) -> T:
        """`parse` turns a reply into a result, or raises the ProviderError that it stands for.

        Raises errors with the provider's name in front and its key taken out.
        """
        url = self.url.copy_merge_params(params) if params else self.url
        if path:
            url = url.copy_with(path=path)
        retrying = AsyncRetrying(
            retry=retry_if_exception_type(TransientError),
            stop=self._gives_up,
            wait=_backoff,
            reraise=True,
        )
        try:
            result: T = await retrying(self._attempt, parse, url, json)
        except ProviderError as error:
            raise self._explain(error) from None
        self._has_answered, self._failures_in_a_row = True, 0
        return result

    async def close(self) -> None:
        await self._transport.close()
        self.quota.release()

    async def _attempt(self, parse: Callable[[Reply], T], url: httpx.URL, json: bytes | None) -> T:
        if self.down:
            raise self.down.with_traceback(None)
        self.budget.spend(1)
        try:
            await self.quota.take(1)
        except QuotaSpentError:
            self.budget.spend(-1)
            raise
        await self._await_turn()
        throttled = False
        try:
            sent_at = time.monotonic()
            reply = await self._transport.send(url, json)
            self._reply_seconds += (time.monotonic() - sent_at - self._reply_seconds) / 8
            plan = stated_plan(reply.headers)
            if self._rate_is_assumed and plan.per_minute:
                self.pace.set_limit(plan.per_minute / 60)
            await self.quota.heed(plan)
            try:
                return parse(reply)
            except TransientError:
                self._pause(stated_pause(reply.headers))
                raise
        except ThrottledError:
            throttled = True
            raise
        finally:
            self.pace.report(throttled)

    def _pause(self, seconds: float) -> None:
        """Holds back every call, and not only the one that was refused."""
        if seconds > _LONGEST_PAUSE_SECONDS:
            raise QuotaSpentError(self.name, datetime.now(UTC) + timedelta(seconds=seconds))
        now = time.monotonic()
        if seconds >= _PAUSE_WORTH_A_WORD_SECONDS and self._paused_until < now:
            log.info("%s asks for a pause of %d s.", self.name, seconds)
        self._paused_until = max(self._paused_until, now + seconds)

    async def _await_turn(self) -> None:
        await self.pace.wait()
        while (pause := self._paused_until - time.monotonic()) > 0:
            await asyncio.sleep(pause)
            await self.pace.wait()
        if self.budget.shared and math.isfinite(self.pace.rate):
            seconds = self.pace.seconds_per_call
            async with self._slot_turn:
                delay = await asyncio.to_thread(reserve_slot, self._store, self._account, seconds)
            await asyncio.sleep(delay)

    def _gives_up(self, state: RetryCallState) -> bool:
        error = state.outcome.exception() if state.outcome else None
        if isinstance(error, ThrottledError):
            return state.attempt_number >= _TRIES_WHEN_THROTTLED
        wrong_url = isinstance(error, UnreachableError) and not self._has_answered
        usual = _TRIES_FOR_A_WRONG_URL if wrong_url else TRIES
        return state.attempt_number >= (self.budget.tries or usual)

    def _explain(self, error: ProviderError) -> ProviderError:
        if error is self.down or isinstance(error, BudgetSpentError):
            return error
        if not isinstance(error, QuotaSpentError):
            reason = clean_text(redact(str(error)), 400).rstrip(".")
            error.args = (f"{self.name}: {reason}.",)
        if isinstance(error, TransientError):
            self._failures_in_a_row += 1
            if isinstance(error, UnreachableError) and not self._has_answered:
                error = ProviderDownError(f"{error} Check the URL and the network.")
            elif self._failures_in_a_row >= _FAILURES_THAT_MEAN_AN_OUTAGE:
                error = ProviderDownError(f"{error} It keeps failing; try again later.")
        if isinstance(error, ProviderDownError):
            self.down = error
        return error


def raise_for_status(reply: Reply) -> None:
    """For replies whose body did not say what went wrong."""
    if reply.status == 429:
        raise ThrottledError("too many requests (HTTP 429)")
    if reply.status >= 500 or reply.status == 408:
        raise TransientError(f"HTTP {reply.status}")
    if reply.status == 401:
        raise ProviderDownError("the key is missing or wrong (HTTP 401)")
    if reply.status == 402:
        raise ChainRefusedError("the key is missing, or its plan does not allow this (HTTP 402)")
    if reply.status >= 300:  # tried again, since a 403 may be a passing Cloudflare challenge
        raise UnreachableError(f"HTTP {reply.status}")


def _backoff(state: RetryCallState) -> float:
    seconds = FIRST_BACKOFF_SECONDS * min(2.0 ** (state.attempt_number - 1), _LONGEST_BACKOFF)
    return seconds * random.uniform(0.75, 1.25)
