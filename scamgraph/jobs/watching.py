"""`refresh --every`: one round of a refresh after another, whatever becomes of each."""

import asyncio
import gc
import logging
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import timedelta

from graphgen.crawl.limits import CrawlLimits
from graphgen.crawl.pacing import Pacing
from graphgen.store.records import StoredGraph
from graphgen.store.runs import Run
from ingest.errors import InputError, ScamgraphError, StoreError
from ingest.fetch.source import Source
from ingest.http.secrets import redact
from ingest.labels.version import labels_version
from ingest.store.embedded import EmbeddedServer
from scamgraph.jobs.context import JobContext
from scamgraph.jobs.labels import ensure_labels
from scamgraph.jobs.other_chains import Connections
from scamgraph.jobs.refresh import Refresh, RefreshResult

log = logging.getLogger(__name__)

# Providers are met anew this often, so one that was down gets its chance, and the run is recorded.
_SESSION_SECONDS = 3_600
_LISTS_LAST = timedelta(hours=6)
_FIRST_RETRY_SECONDS, _LONGEST_RETRY_SECONDS = 1, 300

OnRound = Callable[[RefreshResult[StoredGraph]], bool | None]


@dataclass
class _ListenerError(Exception):
    """The caller's own failure, which is not to be survived."""

    cause: Exception


class Watch:
    """Keeps its providers' connections and the lists from one round to the next."""

    def __init__(
        self,
        context: JobContext,
        name: str | None,
        limits: CrawlLimits,
        every: timedelta,
        on_round: OnRound,
    ) -> None:
        if every <= timedelta():
            raise InputError("The time between rounds must be above zero, such as 30s.")
        self._context, self._limits, self._on_round = context, limits, on_round
        self._refresh = Refresh(context, name, context.settings.max_age)
        self._every = every.total_seconds()
        self._pacing = Pacing(self._every)
        self._due, self._failures, self._last_failure = time.monotonic(), 0, ""
        self._seen: object = None  # all that the last round started from, if it went well
        self._has_begun = self._is_over = False

    def run(self) -> None:
        """Until `on_round` returns False or raises. Settings that cannot work raise at once."""
        self._refresh.graphs()
        while not self._is_over:
            time.sleep(max(self._due - time.monotonic(), 0))
            try:
                self._context.run("refresh", replace(self._limits, max_calls=None), self._session)
            except _ListenerError as error:
                raise error.cause from None
            except Exception as error:
                if isinstance(error, InputError) and not self._has_begun:
                    raise
                self._recover(error)

    async def _session(self, source: Source | None, run: Run) -> None:
        builder = self._context.builder(source, self._limits)
        async with Connections(self._context, builder, _LISTS_LAST) as chains:
            await self._rounds(chains, run)

    async def _rounds(self, chains: Connections, run: Run) -> None:
        gc.collect()
        source = chains.first.source
        ends = time.monotonic() + _SESSION_SECONDS
        if source:
            await source.capabilities()
        label_problem = await ensure_labels(self._context, _LISTS_LAST)
        while not self._is_over and self._due < ends:
            await asyncio.sleep(self._due - time.monotonic())
            began, calls = time.monotonic(), source.calls if source else 0
            if await self._round(chains, run, label_problem):
                self._pacing.note(source.calls - calls if source else 0)
                gc.collect(1)  # the commands collect seldom, which suits only a short life
            self._has_begun = True
            if source:
                source.limit_calls(None)
            self._due = began + self._pacing.seconds(
                await source.capabilities() if source else None
            )
            if source and source.halted:
                self._put_off()
                return
            self._failures, self._last_failure = 0, ""

    async def _round(self, chains: Connections, run: Run, label_problem: str | None) -> bool:
        """False if there was nothing to look at."""
        source = chains.first.source
        calls, most = source.calls if source else 0, self._limits.max_calls
        head = await source.pin(None) if source else None
        if head and self._seen == (head.hash, self._state()):
            return False
        self._seen = None
        limits = replace(self._limits, max_calls=most and calls + most)
        chains.first = self._context.builder(source, limits)
        result = await self._refresh.once(chains, run, label_problem, head)
        # Another chain may have new blocks while this one has none.
        is_open = (
            g.problems or not g.news or g.graph.case.searches or g.graph.case.parts
            for g in result.graphs
        )
        if head and result.ok and not any(is_open):
            self._seen = head.hash, self._state()
        try:
            spent = source.calls - calls if source else 0
            self._is_over = self._on_round(replace(result, calls=spent)) is False
        except StoreError:
            raise
        except Exception as error:
            raise _ListenerError(error) from None
        return True

    def _state(self) -> object:
        """What others may change between two blocks. Staleness is judged again each minute."""
        graphs = [(graph.spec, graph.tip.hash, graph.complete) for graph in self._refresh.graphs()]
        with self._context.store.transaction() as db:
            return graphs, labels_version(db), time.monotonic() // 60

    def _recover(self, error: Exception) -> None:
        is_expected = isinstance(error, ScamgraphError)
        said = redact(str(error) if is_expected else repr(error))
        if said != self._last_failure:
            log.warning("A round failed, and the next will try again. %s", said)
        self._last_failure, self._seen = said, None
        self._put_off()
        if isinstance(error, StoreError) and not self._context.settings.database_url:
            with suppress(ScamgraphError, OSError):  # the next round says so
                EmbeddedServer(self._context.settings.home).start()

    def _put_off(self) -> None:
        """For longer after each failure in a row, so that a service that is down is not pressed."""
        retry = min(_FIRST_RETRY_SECONDS << min(self._failures, 20), _LONGEST_RETRY_SECONDS)
        self._failures += 1
        self._due = max(self._due, time.monotonic() + retry)
