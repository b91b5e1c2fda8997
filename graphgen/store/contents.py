"""Writes a graph's nodes and edges, leaving in place those that are stored already."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

from msgspec.structs import astuple
from sqlalchemy import Connection

from graphgen.rules.ordering import identity
from graphgen.store.records import Node
from ingest.store.database import driver
from ingest.store.writer import COLUMNS, COPY_TYPES
from ingest.transfer import Transfer

Edge = tuple[Transfer, int, float | None, float | None]  # with `traced`, `usd` and `traced_usd`

_NODE_COLUMNS = ", ".join(Node._fields)
_NODE_TYPES = "int4 bytea int2 text text text text int2 int2 bool bool timestamptz text text"
_EDGE_COLUMNS = f"{COLUMNS}, traced, usd, traced_usd"
_EDGES = f"SELECT {_EDGE_COLUMNS} FROM graph_edges WHERE graph_id = %s ORDER BY position"
_FIELDS = len(Transfer.__struct_fields__)
_ROWS_AT_ONCE = 10_000


def write_nodes(db: Connection, graph_id: int, nodes: Sequence[Node]) -> None:
    cursor = driver(db).cursor(binary=True)
    query = f"SELECT {_NODE_COLUMNS} FROM graph_nodes WHERE graph_id = %s"
    stored = set(cursor.execute(query, [graph_id]))
    if outdated := [row[0] for row in stored.difference(nodes)]:
        query = "DELETE FROM graph_nodes WHERE graph_id = %s AND address = ANY(%b)"
        cursor.execute(query, [graph_id, outdated], prepare=False)
    with cursor.copy(f"COPY graph_nodes (graph_id, {_NODE_COLUMNS}) FROM STDIN BINARY") as copy:
        copy.set_types(_NODE_TYPES.split())
        for node in nodes:
            if node not in stored:
                copy.write_row((graph_id, *node))


def write_edges(db: Connection, graph_id: int, edges: Iterable[Edge]) -> list[Transfer]:
    """Rewrites them from the first that differs. Gives those that are edges no more, in order."""
    new: Iterator[tuple[Any, ...]] = ((*astuple(edge[0]), *edge[1:]) for edge in edges)
    kept, outdated = 0, {}
    with driver(db).cursor("stored edges", binary=True) as stored:
        stored.itersize = _ROWS_AT_ONCE
        old = iter(stored.execute(_EDGES, [graph_id]))
        for row in old:
            if (edge := next(new, None)) != row:
                rest = (Transfer(*each[:_FIELDS]) for each in chain([row], old))
                outdated = {identity(transfer): transfer for transfer in rest}
                new = chain([edge] if edge else [], new)
                break
            kept += 1
    cursor = driver(db).cursor()
    if outdated:
        query = "DELETE FROM graph_edges WHERE graph_id = %s AND position >= %s"
        cursor.execute(query, [graph_id, kept])
    query = f"COPY graph_edges ({_EDGE_COLUMNS}, graph_id, position) FROM STDIN BINARY"
    with cursor.copy(query) as copy:
        copy.set_types([*COPY_TYPES, "numeric", "float8", "float8", "int4", "int4"])
        for position, edge in enumerate(new, kept):
            copy.write_row((*edge, graph_id, position))
            if outdated:
                outdated.pop(identity(Transfer(*edge[:_FIELDS])), None)
    return list(outdated.values())
