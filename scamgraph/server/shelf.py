"""Opens graphs for requests, and keeps their charts until they change."""

import hashlib
import re
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Lock

import msgspec
from sqlalchemy import Connection

from graphgen.crawl.limits import CrawlLimits
from graphgen.store.graphs import require_graph
from graphgen.store.records import StoredGraph
from ingest.store.database import Store
from scamgraph.web.report.charts import Charts, make_charts

_GRAPHS_KEPT = 4


def version_of(graph: StoredGraph) -> str:
    """A short digest that changes whenever the graph is saved with any difference."""
    said = msgspec.json.encode(
        [graph.id, graph.spec, graph.tip, graph.summary, graph.case, graph.is_case_due],
        enc_hook=repr,
    )
    return hashlib.sha256(said).hexdigest()[:16]


class Shelf:
    def __init__(self, store: Store) -> None:
        self.store, self._lock = store, Lock()
        self._charts: dict[str, tuple[str, Charts]] = {}
        self.call_limits: dict[str, int | None] = {}  # by graph, as last given to the server

    @contextmanager
    def open(self, name: str | None) -> Iterator[tuple[Connection, StoredGraph]]:
        """A graph, and one moment's view of the store, through which nothing can be changed."""
        with self.store.transaction(snapshot=True) as db:
            db.exec_driver_sql("SET TRANSACTION READ ONLY")
            yield db, require_graph(db, name)

    def call_limit(self, graph: StoredGraph) -> int | None:
        """The user's limit on the trace that left it incomplete, here or in a command."""
        if graph.is_whole:
            return None
        reasons = " ".join(problem.reason for problem in graph.problems)
        spent = re.search(r"budget of ([\d,]+) calls", reasons)
        return int(spent[1].replace(",", "")) if spent else self.call_limits.get(graph.name)

    def limits(self, name: str) -> CrawlLimits:
        """A mark or a link also goes on with an incomplete trace, so it keeps to that one's."""
        with self.open(name) as (_, graph):
            return CrawlLimits(self.call_limit(graph))

    def charts(self, db: Connection, graph: StoredGraph) -> Charts:
        version = version_of(graph)
        with self._lock:
            kept = self._charts.pop(graph.name, None)
            if kept is None or kept[0] != version:
                kept = version, make_charts(db, graph)
            self._charts = dict([*self._charts.items(), (graph.name, kept)][-_GRAPHS_KEPT:])
        return kept[1]
