"""What every job is given: the settings, the store, and someone to tell of its progress."""

from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import dataclass, replace
from threading import Event
from typing import TYPE_CHECKING, TypeVar

from graphgen.crawl.limits import CrawlLimits
from graphgen.crawl.progress import Watcher
from graphgen.store.cases import home_of
from graphgen.store.graphs import require_graph
from graphgen.store.runs import Run, record_run
from ingest.chains import Chain
from ingest.fetch.source import Source
from ingest.store.chain_store import store_of
from ingest.store.database import Store
from scamgraph.jobs.announcing import announce
from scamgraph.jobs.running import run_to_end
from scamgraph.settings import Settings

if TYPE_CHECKING:
    from graphgen.crawl.builder import Builder

T = TypeVar("T")


@dataclass(frozen=True)
class JobContext:
    settings: Settings
    store: Store
    progress: Watcher
    calls_before: int = 0  # made by the job's earlier runs, out of the same `max_calls`
    pause: int | None = (
        None  # the job's count of calls at which this run ends, for the next to go on
    )
    stopping: Event | None = None  # once it is set, a run ends at once

    def after(self, calls: int, pause: int | None = None) -> "JobContext":
        return replace(self, calls_before=calls, pause=pause)

    def offline(self) -> "JobContext":
        return replace(self, settings=self.settings.model_copy(update={"offline": True}))

    def on(self, chain: Chain) -> "JobContext":
        """The same, in that chain's database."""
        if (store := store_of(self.store, chain)) is self.store:
            return self
        settings = self.settings.model_copy(update={"chain": chain.id})
        return replace(self, settings=settings, store=store)

    def home_of(self, name: str) -> tuple["JobContext", str]:
        """The context and the name of the graph with which this one's case began."""
        with self.store.transaction() as db:
            graph = require_graph(db, name)
        store, home = home_of(self.store, graph)
        return self.on(store.chain()), home.name

    def builder(self, source: Source | None, limits: CrawlLimits) -> "Builder":
        from graphgen.crawl.builder import Builder  # a command that only reads starts sooner

        return Builder(self.store, source, limits, self.progress, self.settings.price_service)

    def run(
        self, command: str, limits: CrawlLimits, work: Callable[[Source | None, Run], Awaitable[T]]
    ) -> tuple[T, int]:
        """Runs the work with an open source (None when offline), and records the run.

        Also gives the number of calls that this run made.
        """

        async def with_source(run: Run) -> T:
            async with self._open_source(limits) as source:
                try:
                    return await work(source, run)
                finally:
                    run.calls = source.calls - self.calls_before if source else 0

        with record_run(self.store, command) as run:
            return run_to_end(with_source(run), self.stopping), run.calls or 0

    def _open_source(self, limits: CrawlLimits) -> AbstractAsyncContextManager[Source | None]:
        """The HTTP and queue libraries are slow to load, so only a job that fetches loads them."""
        if self.settings.offline:
            return nullcontext()
        announce(self.settings, self.store, distributed=limits.distributed)
        if limits.distributed:
            from ingest.fetch.workers.remote import open_remote

            assert not self.calls_before  # no job of several runs is distributed
            return open_remote(self.store, limits.max_calls, limits.wait)

        from ingest.fetch.fetcher import open_fetcher
        from ingest.http.limits import CallBudget

        budget = CallBudget(
            limits.max_calls, limits.wait, spent=self.calls_before, pause=self.pause
        )
        return open_fetcher(self.store, self.settings.providers, budget)
