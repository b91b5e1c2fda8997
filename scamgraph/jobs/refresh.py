"""`refresh`: labels and graphs brought up to date, for cron."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING

from graphgen.builder import Builder
from graphgen.news import News
from graphgen.refresh import refresh_graphs
from graphgen.runs import Run
from graphgen.storage import list_graphs, require_graph
from scamgraph.graph import Graph
from scamgraph.jobs.crawl import Spending, run_job
from scamgraph.jobs.labels import ensure_labels

if TYPE_CHECKING:
    from scamgraph.workspace import Workspace


@dataclass(frozen=True)
class RefreshedGraph:
    graph: Graph
    news: News | None  # None: another run was at work on it
    fresh_as_of: datetime | None  # when every address was last up to date; None if one never was
    too_stale: bool


@dataclass(frozen=True)
class RefreshResult:
    graphs: list[RefreshedGraph]
    calls: int

    @property
    def too_stale(self) -> bool:
        return any(graph.too_stale for graph in self.graphs)


def run_refresh(
    workspace: "Workspace", name: str | None, spending: Spending, max_age: timedelta
) -> RefreshResult:
    store = workspace.store
    with store.transaction() as db:
        graphs = list_graphs(db) if name is None else [require_graph(db, name)]

    async def work(builder: Builder, run: Run) -> list[RefreshedGraph]:
        await ensure_labels(workspace, max_age=timedelta())
        results = []
        for graph, news, as_of in await refresh_graphs(builder, graphs, spending.max_calls):
            is_current = news is not None and graph.complete
            too_stale = not is_current and (not as_of or datetime.now(UTC) - as_of > max_age)
            results.append(RefreshedGraph(Graph(workspace, graph), news, as_of, too_stale))
        stale = [result.graph.name for result in results if result.too_stale]
        run.outcome = "incomplete" if stale else "complete"
        run.message = f"Too stale: {', '.join(stale)}." if stale else None
        return results

    return RefreshResult(*run_job(workspace, "refresh", spending, work))
