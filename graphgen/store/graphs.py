"""Saves, finds and removes graphs."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any

import msgspec
from sqlalchemy import Connection, Row, delete, func, select, update
from sqlalchemy.dialects.postgresql import insert

from graphgen.rules.marks import Mark
from graphgen.rules.options import GraphOptions
from graphgen.store.contents import Edge, write_edges, write_nodes
from graphgen.store.records import GraphSpec, Node, OutcomeRow, SeedOutcomeRow, StoredGraph, Summary
from graphgen.store.schema import (
    graph_edges,
    graph_nodes,
    graph_outcomes,
    graph_seed_outcomes,
    graphs,
)
from graphgen.store.scope import Scope
from ingest.errors import InputError
from ingest.store.coverage import Tip
from ingest.store.database import driver
from ingest.transfer import Transfer

_NEW_ID = select(func.nextval(func.pg_get_serial_sequence("graphs", "id")))


def list_graphs(db: Connection) -> list[StoredGraph]:
    """The one that was last crawled comes first."""
    rows = db.execute(select(graphs).order_by(graphs.c.crawled_at.desc(), graphs.c.id.desc()))
    return [_stored(row) for row in rows]


def find_graph(db: Connection, name: str) -> StoredGraph | None:
    row = db.execute(select(graphs).where(graphs.c.name == name)).first()
    return _stored(row) if row else None


def require_graph(db: Connection, name: str | None) -> StoredGraph:
    """With no name, the latest."""
    known = list_graphs(db)
    for graph in known:
        if name in (None, graph.name):
            return graph
    if not known:
        raise InputError("There is no graph yet. Make one with `scamgraph crawl --seeds`.")
    raise InputError(f"There is no graph {name!r}; there are {', '.join(g.name for g in known)}.")


def mark_begun(db: Connection, name: str, tip: Tip) -> None:
    """Pins the end block, so that a killed crawl resumes with it. The graph stays as it was."""
    pending = msgspec.to_builtins(tip)
    db.execute(update(graphs).where(graphs.c.name == name).values(pending_tip=pending))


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


def replace_outcomes(
    db: Connection, graph_id: int, rows: Sequence[OutcomeRow], of_seeds: Sequence[SeedOutcomeRow]
) -> None:
    """After `replace_contents`."""
    for table, fields, types, own in (
        (graph_outcomes, OutcomeRow._fields, "bytea text bytea numeric float8", rows),
        (graph_seed_outcomes, SeedOutcomeRow._fields, "bytea text bytea float8", of_seeds),
    ):
        db.execute(delete(table).where(table.c.graph_id == graph_id))
        query = f"COPY {table.name} (graph_id, {', '.join(fields)}) FROM STDIN BINARY"
        with driver(db).cursor().copy(query) as copy:
            copy.set_types(["int4", *types.split()])
            for row in own:
                copy.write_row((graph_id, *row))


def save_graph(
    db: Connection,
    graph_id: int,
    spec: GraphSpec,
    scope: Scope,
    tip: Tip,
    summary: Summary,
    assets: list[bytes],
    quiet_through: int | None,
) -> StoredGraph:
    is_past_quiet = not summary.incomplete_addresses and tip.number >= (quiet_through or 0)
    values = {
        "options": spec.options.model_dump(mode="json"),
        "named_seeds": spec.named_seeds,
        "controls": spec.controls,
        "thefts": msgspec.to_builtins(spec.thefts),
        "marks": msgspec.to_builtins(spec.marks),
        "assets": assets,
        "end_block": tip.number,
        "end_hash": tip.hash,
        "final_block": tip.final,
        "first_block": scope.first,
        "last_block": scope.last,
        "complete": not summary.incomplete_addresses,
        "summary": msgspec.to_builtins(summary),
        "pinned_at": tip.seen_at,
        "pending_tip": None,
        "quiet_through": None if is_past_quiet else quiet_through,
    }
    new = insert(graphs).values(id=graph_id, name=spec.name, crawled_at=func.now(), **values)
    saved = new.on_conflict_do_update(index_elements=["name"], set_=values).returning(graphs)
    return _stored(db.execute(saved).one())


def remove_graph(db: Connection, graph: StoredGraph) -> None:
    """Its transfers stay in the store."""
    for table in (graph_nodes, graph_edges, graph_outcomes, graph_seed_outcomes):
        db.execute(delete(table).where(table.c.graph_id == graph.id))
    db.execute(delete(graphs).where(graphs.c.id == graph.id))


def expanded_addresses(db: Connection, graph: StoredGraph) -> list[bytes]:
    """Those whose history the graph rests on, the stalest first."""
    node = graph_nodes.c
    query = select(node.address).where(node.graph_id == graph.id, node.expanded)
    return list(db.scalars(query.order_by(node.complete, node.whole_at.nulls_first(), node.hop)))


def stalest_moment(db: Connection, graph: StoredGraph) -> datetime | None:
    """When every address was last up to date; None if one never was."""
    if graph.complete:
        return graph.tip.seen_at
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
    return {address: graph.tip.seen_at if complete else at for address, complete, at in rows}


def _stored(row: Row[Any]) -> StoredGraph:
    seeds = None if row.named_seeds is None else tuple(row.named_seeds)
    return StoredGraph(
        row.id,
        GraphSpec(
            row.name,
            GraphOptions(**row.options),
            seeds,
            tuple(row.controls),
            msgspec.convert(row.thefts, tuple[tuple[bytes, bytes], ...]),
            msgspec.convert(row.marks, tuple[Mark, ...]),
        ),
        Tip(row.end_block, row.end_hash, row.final_block, row.pinned_at),
        row.first_block,
        row.last_block,
        row.complete,
        msgspec.convert(row.summary, Summary),
        msgspec.convert(row.pending_tip, Tip | None),
        row.assets,
        row.quiet_through,
    )
