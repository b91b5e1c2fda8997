"""Reads a graph's nodes."""

from sqlalchemy import Connection

from graphgen.store.records import Node, StoredGraph
from ingest.store.database import driver

_NODES = f"SELECT {', '.join(Node._fields)} FROM graph_nodes WHERE graph_id = %s"


def read_nodes(
    db: Connection, graph: StoredGraph, condition: str = "hop IS NOT NULL", *values: object
) -> list[Node]:
    """By hop and address. With no SQL `condition`, those on the trail."""
    query = f"{_NODES} AND {condition} ORDER BY hop, address"
    rows = driver(db).execute(query, [graph.id, *values], prepare=False, binary=True)
    return list(map(Node._make, rows))


def find_node(db: Connection, graph: StoredGraph, address: bytes) -> Node | None:
    return next(iter(read_nodes(db, graph, "address = %s", address)), None)


def whole_addresses(db: Connection, graph: StoredGraph) -> list[bytes]:
    """Those whose own history was read whole."""
    query = "SELECT address FROM graph_nodes WHERE graph_id = %s AND expanded AND complete"
    return [address for (address,) in driver(db).execute(query, [graph.id], binary=True).fetchall()]


def listed_addresses(db: Connection, graph: StoredGraph) -> set[bytes]:
    """Those of which some list says something."""
    query = "SELECT address FROM labels JOIN graph_nodes USING (address) WHERE graph_id = %s"
    return {address for (address,) in driver(db).execute(query, [graph.id])}
