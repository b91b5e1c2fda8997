"""Saves, finds and removes graphs."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import Any

import msgspec
from sqlalchemy import Connection, Row, delete, func, null, select, update
from sqlalchemy.dialects.postgresql import insert

from graphgen.rules.marks import Mark
from graphgen.rules.options import GraphOptions
from graphgen.rules.ties import Ties
from graphgen.store.case_records import Case
from graphgen.store.contents import Edge, write_edges, write_nodes
from graphgen.store.records import REFRESHING, UNFINISHED, GraphSpec, Node, StoredGraph
from graphgen.store.schema import (
    graph_blends,
    graph_edges,
    graph_nodes,
    graph_outcomes,
    graph_seed_outcomes,
    graphs,
)
from graphgen.store.scope import Scope
from graphgen.store.seals import set_seal
from graphgen.store.summary_records import Summary
from ingest.errors import InputError
from ingest.store.coverage import Tip
from ingest.store.database import driver
from ingest.transfer import Transfer

_CONTENTS = (graph_nodes, graph_edges, graph_outcomes, graph_seed_outcomes, graph_blends)
_LARGE_EDGES = 512
_NEW_ID = select(func.nextval(func.pg_get_serial_sequence("graphs", "id")))


def list_graphs(db: Connection, *, drafts: bool = False) -> list[StoredGraph]:
    """The one that was last crawled comes first."""
    rows = db.execute(select(graphs).order_by(graphs.c.crawled_at.desc(), graphs.c.id.desc()))
    return [graph for graph in map(_stored, rows) if drafts or not graph.is_draft]


def find_graph(db: Connection, name: str) -> StoredGraph | None:
    row = db.execute(select(graphs).where(graphs.c.name == name)).first()
    return _stored(row) if row else None


def require_graph(db: Connection, name: str | None) -> StoredGraph:
    """With no name, the latest."""
    stored = list_graphs(db, drafts=True)  # a name as typed may be no text that a query can hold
    known = [graph for graph in stored if not graph.is_draft]
    if graph := next(iter(known if name is None else (g for g in stored if g.name == name)), None):
        return graph
    if len(parts := [g for g in known if g.name.startswith(f"{name} (from ")]) == 1:
        return parts[0]  # of a case that began on another chain
    if not known:
        raise InputError("There is no graph yet. Make one with `scamgraph crawl --seeds`.")
    raise InputError(f"There is no graph {name!r}; there are {', '.join(g.name for g in known)}.")


def require_settled(db: Connection, name: str) -> StoredGraph:
    """For work that makes no sense on a draft, which the next build replaces."""
    if (graph := require_graph(db, name)).is_draft:
        raise InputError(f"{name} is only a draft. Pass --graph '{graph.spec.name}'.")
    return graph


def set_pending_tip(db: Connection, name: str, tip: Tip | None) -> None:
    """Pins the end block, so that a killed crawl resumes with it. The graph stays as it was."""
    pending = msgspec.to_builtins(tip) if tip else null()
    db.execute(update(graphs).where(graphs.c.name == name).values(pending_tip=pending))


def remember_max_history(db: Connection, name: str, rows: int | None) -> None:
    db.execute(update(graphs).where(graphs.c.name == name).values(max_history=rows))


def mark_latest(db: Connection, name: str) -> None:
    db.execute(update(graphs).where(graphs.c.name == name).values(crawled_at=func.now()))


def replace_contents(
    db: Connection, name: str, nodes: Sequence[Node], edges: Iterable[Edge]
) -> tuple[int, list[Transfer]]:
    """Edges come in their fixed order. Gives the id for `save_graph`, and the edges that went."""
    previous = find_graph(db, name)
    graph_id: int = previous.id if previous else db.execute(_NEW_ID).scalar_one()
    if previous and not all(node.complete for node in nodes):
        whole_at = _last_whole(db, previous)
        nodes = [n if n.complete else n._replace(whole_at=whole_at.get(n.address)) for n in nodes]
    write_nodes(db, graph_id, nodes)
    return graph_id, write_edges(db, graph_id, edges)


def tell_planner(db: Connection, name: str, edges: int) -> None:
    """Postgres takes a graph that its statistics lack for one row, and joins each with each."""
    size_before = before.summary.edges if (before := find_graph(db, name)) else 0
    if edges >= _LARGE_EDGES and edges.bit_length() > size_before.bit_length():
        driver(db).execute("SET LOCAL default_statistics_target = 20")  # a small sample will do
        driver(db).execute(f"ANALYZE {', '.join(f'{t.name} (graph_id)' for t in _CONTENTS)}")


def save_graph(
    db: Connection,
    graph_id: int,
    name: str,
    spec: GraphSpec,
    scope: Scope,
    tip: Tip,
    summary: Summary,
    assets: list[bytes],
    quiet_through: int | None,
) -> StoredGraph:
    is_past_quiet = not summary.incomplete_addresses and tip.number >= (quiet_through or 0)
    values = _bounds(scope, tip) | {
        "options": spec.options.model_dump(mode="json"),
        "named_seeds": spec.named_seeds,
        "controls": spec.controls,
        "thefts": msgspec.to_builtins(spec.thefts),
        "marks": msgspec.to_builtins(spec.marks),
        "ties": msgspec.to_builtins(spec.ties),
        "crossing_due": _may_cross(spec, summary) or _had_crossed(db, name),
        "assets": assets,
        "complete": not summary.incomplete_addresses,
        "summary": msgspec.to_builtins(summary),
        "quiet_through": None if is_past_quiet else quiet_through,
    }
    new = insert(graphs).values(id=graph_id, name=name, crawled_at=func.now(), **values)
    saved = new.on_conflict_do_update(index_elements=["name"], set_=values).returning(graphs)
    return _stored(db.execute(saved).one())


def _may_cross(spec: GraphSpec, summary: Summary) -> bool:
    """Whether its case may hold more than this graph."""
    has_way_out = summary.has_bridges or summary.has_swappers
    follows = spec.options.follows_bridges
    return spec.ties.home is None and (spec.ties != Ties() or (follows and has_way_out))


def _had_crossed(db: Connection, name: str) -> bool:
    return bool(db.scalar(select(graphs.c.crossed["parts"]).where(graphs.c.name == name)))


def move_end(db: Connection, graph_id: int, scope: Scope, tip: Tip, summary: Summary) -> None:
    """For a graph to which the new blocks add nothing."""
    values = _bounds(scope, tip) | {"summary": msgspec.to_builtins(summary)}
    db.execute(update(graphs).where(graphs.c.id == graph_id).values(values))


def remove_graph(db: Connection, graph: StoredGraph) -> None:
    """With its drafts. Its transfers stay in the store."""
    for draft in filter(None, (find_graph(db, graph.name + s) for s in (REFRESHING, UNFINISHED))):
        remove_graph(db, draft)
    for table in _CONTENTS:
        db.execute(delete(table).where(table.c.graph_id == graph.id))
    db.execute(delete(graphs).where(graphs.c.id == graph.id))
    set_seal(db, graph.name, None)


def expanded_addresses(db: Connection, graph: StoredGraph) -> list[bytes]:
    """Those whose history the graph rests on, the stalest first."""
    node = graph_nodes.c
    query = select(node.address).where(node.graph_id == graph.id, node.expanded)
    return list(db.scalars(query.order_by(node.complete, node.whole_at.nulls_first(), node.hop)))


def stalest_moment(db: Connection, graph: StoredGraph) -> datetime | None:
    """The time of the block up to which every address is read; None if one never was."""
    if graph.complete:
        return datetime.now(UTC) if graph.has_ended else _time_of(graph.tip)
    if graph.summary.checks.doubted:
        return None
    node = graph_nodes.c
    query = select(node.whole_at).where(node.graph_id == graph.id, ~node.complete)
    moment: datetime | None = db.scalar(query.order_by(node.whole_at.nulls_first()).limit(1))
    return moment


def _last_whole(db: Connection, graph: StoredGraph) -> dict[bytes, datetime | None]:
    node = graph_nodes.c
    query = select(node.address, node.complete, node.whole_at)
    rows = db.execute(query.where(node.graph_id == graph.id, node.expanded))
    return {address: _time_of(graph.tip) if complete else at for address, complete, at in rows}


def _bounds(scope: Scope, tip: Tip) -> dict[str, object]:
    return {
        "end_block": tip.number,
        "end_hash": tip.hash,
        "end_time": tip.timestamp,
        "final_block": tip.final,
        "pinned_at": tip.seen_at,
        "first_block": scope.first,
        "last_block": scope.last,
    }


def _time_of(tip: Tip) -> datetime:
    """Where the block's own time is not known, the time at which it was the head."""
    own = datetime.fromtimestamp(tip.timestamp, UTC) if tip.timestamp else tip.seen_at
    return min(own, tip.seen_at)


def _stored(row: Row[Any]) -> StoredGraph:
    name = row.name.removesuffix(REFRESHING).removesuffix(UNFINISHED)
    seeds = None if row.named_seeds is None else tuple(row.named_seeds)
    summary = msgspec.convert(row.summary, Summary)
    return StoredGraph(
        row.id,
        GraphSpec(
            name,
            GraphOptions(**row.options),
            seeds,
            tuple(row.controls),
            msgspec.convert(row.thefts, tuple[tuple[bytes, bytes], ...]),
            msgspec.convert(row.marks, tuple[Mark, ...]),
            tuple(summary.thefts),
            msgspec.convert(row.ties, Ties),
        ),
        Tip(row.end_block, row.end_hash, row.final_block, row.pinned_at, row.end_time),
        row.first_block,
        row.last_block,
        row.complete,
        summary,
        msgspec.convert(row.pending_tip, Tip | None),
        row.assets,
        row.quiet_through,
        row.max_history,
        row.name.removeprefix(name),
        msgspec.convert(row.crossed, Case),
        row.crossing_due,
    )
