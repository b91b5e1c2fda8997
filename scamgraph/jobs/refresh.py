"""`refresh`: labels and graphs brought up to date, for cron."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import TYPE_CHECKING, Generic, TypeVar

from graphgen.crawl.across.following import follow_case
from graphgen.crawl.limits import CrawlLimits
from graphgen.crawl.refresh import Refreshed, refresh_graphs
from graphgen.query.cases.news import News
from graphgen.store.events import Event
from graphgen.store.graphs import find_graph, list_graphs, require_graph, stalest_moment
from graphgen.store.records import StoredGraph
from graphgen.store.runs import Run
from graphgen.store.summary_records import Problem
from ingest.chains import chain_with_id
from ingest.errors import InputError
from ingest.fetch.source import Source
from ingest.store.coverage import Tip
from ingest.store.database import Store
from scamgraph.jobs.context import JobContext
from scamgraph.jobs.labels import ensure_labels
from scamgraph.jobs.other_chains import Connections

if TYPE_CHECKING:
    from scamgraph.jobs.alerts import Alerts

G = TypeVar("G")  # a stored graph, or the Python API's handle on one


@dataclass(frozen=True)
class RefreshedGraph(Generic[G]):
    graph: G  # the last whole one, if there is one
    news: News | None  # None: another run was at work on it
    fresh_as_of: datetime | None  # up to when every address is read; None if one never was
    too_stale: bool
    problems: Sequence[Problem]  # why this run did not bring it up to date
    failed: bool  # for another reason than that its share of the calls ran out


@dataclass(frozen=True)
class RefreshResult(Generic[G]):
    graphs: list[RefreshedGraph[G]]
    calls: int
    label_problem: str | None = None  # why no list could be synced
    alert_problems: Sequence[str] = ()

    @property
    def too_stale(self) -> bool:
        return any(graph.too_stale for graph in self.graphs)

    @property
    def ok(self) -> bool:
        """Whether nothing needs attention. A graph may wait for calls, until it is too stale."""
        has_failed = self.label_problem or self.alert_problems or any(g.failed for g in self.graphs)
        return not (self.too_stale or has_failed)

    @property
    def events(self) -> list[Event]:
        """The events that no earlier refresh has reported."""
        return [event for graph in self.graphs if graph.news for event in graph.news.events]


def run_refresh(
    context: JobContext, name: str | None, limits: CrawlLimits, max_age: timedelta
) -> RefreshResult[StoredGraph]:
    refresh = Refresh(context, name, max_age)
    refresh.graphs()

    async def work(source: Source | None, run: Run) -> RefreshResult[StoredGraph]:
        label_problem = await ensure_labels(context, max_age=timedelta())
        async with Connections(context, context.builder(source, limits), timedelta()) as chains:
            return await refresh.once(chains, run, label_problem)

    return context.run("refresh", limits, work)[0]


class Refresh:
    """Of one graph or, with no name, of all."""

    def __init__(self, context: JobContext, name: str | None, max_age: timedelta) -> None:
        self._store, self._name, self._max_age = context.store, name, max_age
        self._alerts = _alerts(context)

    def graphs(self) -> list[StoredGraph]:
        with self._store.transaction() as db:
            if self._name is None:
                return [graph for graph in list_graphs(db) if graph.spec.ties.home is None]
            spec = require_graph(db, self._name).spec  # a draft stands for its graph
            if spec.ties.home is not None:
                first = chain_with_id(spec.ties.home).title
                raise InputError(f"{spec.name} is refreshed with its case, which began on {first}.")
            return list(filter(None, [find_graph(db, spec.name)]))

    async def once(
        self, chains: Connections, run: Run, label_problem: str | None, head: Tip | None = None
    ) -> RefreshResult[StoredGraph]:
        builder, source = chains.first, chains.first.source
        go_across = partial(follow_case, builder, chains, cause="refresh")
        refreshed = await refresh_graphs(builder, self.graphs(), head, go_across)
        judged = [_judge(self._store, one, self._max_age) for one in refreshed]
        result = RefreshResult(judged, source.calls if source else 0, label_problem)
        if self._alerts and source:
            result = replace(result, alert_problems=await asyncio.to_thread(self._alerts.send))
        stale = [one.graph.name for one in judged if one.too_stale]
        messages = [
            f"Too stale: {', '.join(stale)}." if stale else None,
            label_problem,
            *result.alert_problems,
            next((f"{g.graph.name}: {g.problems[0].reason}" for g in judged if g.problems), None),
        ]
        run.message = " ".join(filter(None, messages)) or None
        run.outcome = "incomplete" if run.message else "complete"
        return result


def _alerts(context: JobContext) -> "Alerts | None":
    """None if no alert is set up, which spares the slow import of Apprise."""
    if not context.settings.alert:
        return None
    from scamgraph.jobs.alerts import Alerts

    return Alerts(context.store, context.settings)


def _judge(store: Store, one: Refreshed, max_age: timedelta) -> RefreshedGraph[StoredGraph]:
    now = datetime.now(UTC)
    with store.transaction() as db:
        as_of = stalest_moment(db, one.graph)
    too_stale = not as_of or now - as_of > max_age
    failed = bool(one.problems) and not one.is_rationed
    return RefreshedGraph(one.graph, one.news, as_of, too_stale, one.problems, failed)
