"""Reaches the other chains of a case, with the same settings and out of the same calls."""

from contextlib import AsyncExitStack
from dataclasses import replace
from datetime import timedelta
from hashlib import sha256
from typing import TYPE_CHECKING

from graphgen.crawl.builder import Builder
from ingest.chains import Chain
from ingest.errors import ProviderError, ScamgraphError
from ingest.fetch.source import Source
from ingest.store.chain_store import has_store, store_of
from scamgraph.jobs.announcing import announce
from scamgraph.jobs.context import JobContext
from scamgraph.jobs.labels import ensure_labels

if TYPE_CHECKING:
    from ingest.http.limits import CallBudget
    from ingest.providers.routing import Router


class Connections(AsyncExitStack):
    """The `OtherChains` of one run. It opens none until it is asked for one."""

    def __init__(
        self, context: JobContext, first: Builder, lists_last: timedelta = timedelta(days=1)
    ) -> None:
        super().__init__()
        self.first = first  # whose limits hold for all
        self._context, self._lists_last = context, lists_last
        self._sources: dict[int, Source | None] = {}
        self._labelled: set[int] = set()
        self._calling: tuple[CallBudget, Router] | None = None

    @property
    def fingerprint(self) -> str | None:
        settings = self._context.settings
        keys = settings.etherscan_api_key, settings.blockscout_api_key, settings.default_explorer
        named = (*(settings.explorer or ()), *(settings.rpc or ()), *filter(None, keys))
        digest = sha256(" ".join(one.get_secret_value() for one in named).encode())
        return None if settings.offline else digest.hexdigest()[:8]  # too short to give one away

    async def builder(self, chain: Chain) -> Builder | None:
        if self._context.settings.offline:
            return self.stored(chain) if has_store(self._context.store, chain) else None
        if chain.id not in self._sources:
            self._sources[chain.id] = await self._connect(chain)
        source = self._sources[chain.id]
        return replace(self.stored(chain), source=source) if source else None

    def stored(self, chain: Chain) -> Builder:
        return self._context.on(chain).builder(None, replace(self.first.limits, distributed=False))

    async def ready(self, chain: Chain) -> None:
        if chain.id not in self._labelled:
            try:
                await ensure_labels(self._context.on(chain), self._lists_last)
            except ScamgraphError as error:  # the first chain's graph stands, and the case resumes
                raise ProviderError(str(error)) from None
            self._labelled.add(chain.id)

    async def _connect(self, chain: Chain) -> Source | None:
        from ingest.fetch.fetcher import Fetcher, open_fetcher  # the HTTP libraries load slowly
        from ingest.http.limits import CallBudget
        from ingest.providers.routing import Router

        if self._calling is None:
            source, limits = self.first.source, self.first.limits
            # Workers serve one chain, so the others are read by this process.
            own = CallBudget(limits.max_calls, limits.wait, spent=source.calls if source else 0)
            budget = source.budget if isinstance(source, Fetcher) else own
            self._calling = budget, Router(self._context.store, budget)
        budget, router = self._calling
        settings = self._context.settings.model_copy(update={"chain": chain.id})
        announce(settings, self._context.store, distributed=False)
        if (serving := await router.serving(settings.providers, chain)) is None:
            return None
        store = store_of(self._context.store, chain)
        return await self.enter_async_context(open_fetcher(store, serving, budget))
