"""What the database holds, and how fresh it is."""

from dataclasses import dataclass
from datetime import UTC, datetime

from sqlalchemy import Connection, text

from graphgen.store.graphs import list_graphs, stalest_moment
from graphgen.store.records import StoredGraph
from graphgen.store.runs import Run, latest_runs
from graphgen.store.summary_records import Checks, Problem
from ingest.labels.sources import SourceStatus, source_status
from ingest.store.database import Store

_COUNTED_EXACTLY_BYTES = 200 * 2**20
_TRANSFERS = f"""
SELECT pg_relation_size(oid) > {_COUNTED_EXACTLY_BYTES}, pg_stat_get_live_tuples(oid), reltuples
FROM pg_class WHERE oid = 'transfers'::regclass
"""
_CALLS_TODAY = """
SELECT split_part(account, ' ', 1), sum(used)::bigint FROM allowances
WHERE day = current_date AND used > 0 GROUP BY 1 ORDER BY 1
"""


@dataclass(frozen=True)
class GraphStatus:
    name: str
    complete: bool
    end_block: int
    seeds: int
    addresses: int
    edges: int
    incomplete_addresses: int
    fresh_as_of: datetime | None  # up to when every address is read; None if one never was
    staleness_seconds: int | None
    problems: list[Problem]
    checks: Checks
    drafts: list["GraphStatus"]  # later builds of it, that are not whole yet


@dataclass(frozen=True)
class Status:
    database: str
    chain_id: int | None
    bytes: int
    transfers: int
    transfers_estimated: bool
    graphs: list[GraphStatus]
    labels: list[SourceStatus]
    calls_today: dict[str, int]  # of providers that have a daily quota
    runs: list[Run]


def read_status(store: Store) -> Status:
    with store.transaction(snapshot=True) as db:
        is_large, *estimates = db.execute(text(_TRANSFERS)).one()
        count = max(estimates) if is_large else db.scalar(text("SELECT count(*) FROM transfers"))
        return Status(
            store.location,
            store.chain_id(),
            db.scalar(text("SELECT pg_database_size(current_database())")),
            int(count),
            is_large,
            graph_statuses(db),
            source_status(db),
            {row[0]: row[1] for row in db.execute(text(_CALLS_TODAY))},
            latest_runs(db, 5),
        )


def graph_statuses(db: Connection) -> list[GraphStatus]:
    stored = list_graphs(db, drafts=True)
    return [
        _graph_status(db, graph, [d for d in stored if d.is_draft and d.spec.name == graph.name])
        for graph in stored
        if not graph.is_draft
    ]


def _graph_status(db: Connection, graph: StoredGraph, drafts: list[StoredGraph]) -> GraphStatus:
    summary, as_of = graph.summary, stalest_moment(db, graph)
    return GraphStatus(
        graph.name,
        graph.is_whole,
        graph.last_block,
        summary.seeds,
        summary.addresses,
        summary.edges,
        summary.incomplete_addresses,
        as_of,
        int((datetime.now(UTC) - as_of).total_seconds()) if as_of else None,
        graph.problems,
        summary.checks,
        [_graph_status(db, draft, []) for draft in drafts],
    )
