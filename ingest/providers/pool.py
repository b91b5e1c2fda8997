"""Several providers as one: spreads calls over them, and fails over."""

import asyncio
import logging
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from datetime import UTC, datetime
from typing import TypeVar

from ingest.errors import BudgetSpentError, ProviderError, QuotaSpentError
from ingest.providers.provider import Provider

log = logging.getLogger(__name__)

P = TypeVar("P", bound=Provider)
T = TypeVar("T")


class Pool:
    def __init__(self, wait_for_quota: bool) -> None:
        self._wait_for_quota = wait_for_quota
        self._in_flight: Counter[Provider] = Counter()
        self._sleeping = asyncio.Lock()

    async def ask(self, providers: Sequence[P], question: Callable[[P], Awaitable[T]]) -> T:
        """Asks the least busy provider, then the others, and raises only if all fail."""
        while True:
            errors = []
            for provider in sorted(providers, key=self._load):
                self._in_flight[provider] += 1
                try:
                    return await question(provider)
                except BudgetSpentError:
                    raise
                except ProviderError as error:
                    errors.append(error)
                finally:
                    self._in_flight[provider] -= 1
            if not self._wait_for_quota or not any(isinstance(e, QuotaSpentError) for e in errors):
                raise errors[0]
            await self._sleep_until_a_quota_resets(providers)

    def _load(self, provider: Provider) -> tuple[bool, float]:
        endpoint = provider.endpoint
        return endpoint.down is not None, self._in_flight[provider] / endpoint.capacity

    async def _sleep_until_a_quota_resets(self, providers: Sequence[Provider]) -> None:
        if self._sleeping.locked():  # one sleeps for all
            async with self._sleeping:
                return
        async with self._sleeping:
            resets = {
                provider.endpoint: provider.endpoint.down.resets_at
                for provider in providers
                if isinstance(provider.endpoint.down, QuotaSpentError)
            }
            if resets:
                endpoint, moment = min(resets.items(), key=lambda reset: reset[1])
                log.warning("The quota is spent; waiting until %s UTC.", f"{moment:%F %R}")
                await asyncio.sleep(max((moment - datetime.now(UTC)).total_seconds(), 0) + 1)
                endpoint.down = None
