"""`refresh`: labels and graphs brought up to date, for cron."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Generic, TypeVar

from graphgen.build.limits import CrawlLimits
from graphgen.build.refresh import refresh_graphs
from graphgen.query.news import News
from graphgen.store.events import Event
from graphgen.store.graphs import list_graphs, require_graph
from graphgen.store.records import StoredGraph
from graphgen.store.runs import Run
from ingest.fetch.source import Source
from scamgraph.jobs.context import JobContext
from scamgraph.jobs.labels import ensure_labels

G = TypeVar("G")  # a stored graph, or the Python API's handle on one


@dataclass(frozen=True)
class RefreshedGraph(Generic[G]):
    graph: G
    news: News | None  # None: another run was at work on it
    fresh_as_of: datetime | None  # when every address was last up to date; None if one never was
    too_stale: bool


@dataclass(frozen=True)
class RefreshResult(Generic[G]):
    graphs: list[RefreshedGraph[G]]
    calls: int
    label_problem: str | None = None  # why no list could be synced

    @property
    def too_stale(self) -> bool:
        return any(graph.too_stale for graph in self.graphs)

    @property
    def events(self) -> list[Event]:
        """Those that no refresh had told."""
        return [event for graph in self.graphs if graph.news for event in graph.news.events]


def run_refresh(
    context: JobContext, name: str | None, limits: CrawlLimits, max_age: timedelta
) -> RefreshResult[StoredGraph]:
    store = context.store
    with store.transaction() as db:
        graphs = list_graphs(db) if name is None else [require_graph(db, name)]

    label_problem = None

    async def work(source: Source | None, run: Run) -> list[RefreshedGraph[StoredGraph]]:
        nonlocal label_problem
        label_problem = await ensure_labels(context, max_age=timedelta())
        builder, results = context.builder(source, limits), []
        for graph, news, as_of in await refresh_graphs(builder, graphs, limits.max_calls):
            is_current = news is not None and graph.complete
            too_stale = not is_current and (not as_of or datetime.now(UTC) - as_of > max_age)
            results.append(RefreshedGraph(graph, news, as_of, too_stale))
        stale = [result.graph.name for result in results if result.too_stale]
        run.outcome = "incomplete" if stale or label_problem else "complete"
        run.message = f"Too stale: {', '.join(stale)}." if stale else label_problem
        return results

    refreshed, calls = context.run("refresh", limits, work)
    return RefreshResult(refreshed, calls, label_problem)
