"""A graph's nodes and edges, as a build reads and writes them. What is the same stays in place."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

from msgspec.structs import astuple
from sqlalchemy import Connection

from graphgen.rules.flow.continuation import Carried
from graphgen.rules.ordering import identity
from graphgen.store.records import Node
from graphgen.store.taints import unpack
from ingest.store.database import driver, exact_cursor
from ingest.store.writer import COLUMNS, COPY_TYPES
from ingest.transfer import Transfer

Edge = tuple[Transfer, *tuple[object, ...]]  # with the further columns of `_EDGE_COLUMNS`

_NODE_COLUMNS = ", ".join(Node._fields)
_NODE_TYPES = "int4 bytea int2 text text text text int2 int2 bool bool timestamptz text text"
_EDGE_COLUMNS = (
    f"{COLUMNS}, traced, usd, traced_usd, taint, rule, paid_by, funding, fresh, is_sweep"
)
_EDGE_TYPES = "numeric float8 float8 bytea text int4 bytea numeric bool int4 int4"
_EDGES = f"SELECT {_EDGE_COLUMNS} FROM graph_edges WHERE graph_id = %s ORDER BY position"
_NODES = f"SELECT {_NODE_COLUMNS} FROM graph_nodes WHERE graph_id = %s"
_SOME_NODES = f"{_NODES} AND address = ANY(%b)"
_CARRIED = f"""
SELECT {COLUMNS}, position, traced, taint FROM graph_edges
WHERE graph_id = %s AND (sender = ANY(%b) OR receiver = ANY(%b))
"""
_FIELDS = len(Transfer.__struct_fields__)
_ROWS_AT_ONCE = 10_000


def all_nodes(db: Connection, graph_id: int) -> dict[bytes, Node]:
    return {row[0]: Node(*row) for row in driver(db).execute(_NODES, [graph_id], binary=True)}


def nodes_by_address(
    db: Connection, graph_id: int, addresses: Collection[bytes]
) -> dict[bytes, Node]:
    rows = driver(db).execute(_SOME_NODES, [graph_id, list(addresses)], prepare=False, binary=True)
    return {row[0]: Node(*row) for row in rows}


def read_carried(
    db: Connection, graph_id: int, senders: Collection[bytes], receivers: Collection[bytes]
) -> dict[Transfer, Carried]:
    """The edges that lead from some addresses, or to others."""
    wanted = [graph_id, list(senders), list(receivers)]
    return {
        Transfer(*fields): Carried(place, traced, taint and unpack(taint))
        for *fields, place, traced, taint in exact_cursor(db).execute(
            _CARRIED, wanted, prepare=False
        )
    }


def write_nodes(
    db: Connection, graph_id: int, nodes: Sequence[Node], *, keeps_others: bool = False
) -> None:
    cursor = driver(db).cursor(binary=True)
    if keeps_others:
        stored = set(nodes_by_address(db, graph_id, [node.address for node in nodes]).values())
    else:
        stored = set(cursor.execute(_NODES, [graph_id]))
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
    new, kept, outdated = iter(edges), 0, {}
    with driver(db).cursor("stored edges", binary=True) as stored:
        stored.itersize = _ROWS_AT_ONCE
        old = iter(stored.execute(_EDGES, [graph_id]))
        for row in old:
            edge = next(new, None)
            if not edge or (*astuple(edge[0]), *edge[1:]) != row:
                rest = (Transfer(*each[:_FIELDS]) for each in chain([row], old))
                outdated = {identity(transfer): transfer for transfer in rest}
                new = chain([edge] if edge else [], new)
                break
            kept += 1
    if outdated:
        query = "DELETE FROM graph_edges WHERE graph_id = %s AND position >= %s"
        driver(db).execute(query, [graph_id, kept])
        new = _striking_off(new, outdated)
    append_edges(db, graph_id, new, kept)
    return list(outdated.values())


def append_edges(db: Connection, graph_id: int, edges: Iterable[Edge], first_position: int) -> None:
    query = f"COPY graph_edges ({_EDGE_COLUMNS}, graph_id, position) FROM STDIN BINARY"
    with driver(db).cursor().copy(query) as copy:
        copy.set_types([*COPY_TYPES, *_EDGE_TYPES.split()])
        for position, edge in enumerate(edges, first_position):
            copy.write_row(astuple(edge[0]) + edge[1:] + (graph_id, position))


def _striking_off(edges: Iterable[Edge], outdated: dict[Any, Transfer]) -> Iterator[Edge]:
    for edge in edges:
        outdated.pop(identity(edge[0]), None)
        yield edge
