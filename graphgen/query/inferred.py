"""What the stored graphs have found out, for work that is about no one graph."""

from sqlalchemy import Connection, select

from graphgen.rules.marks import marked
from graphgen.store.graphs import list_graphs
from graphgen.store.records import StoredGraph
from graphgen.store.schema import graph_nodes, graphs


def graph_services(db: Connection, graph: StoredGraph | None = None) -> set[bytes]:
    """The stops of this graph or, with None, of any. A deposit address has one customer, and is
    left out."""
    node = graph_nodes.c
    stops = select(node.address).where(node.stop != "deposit")
    return set(db.scalars(stops.where(node.graph_id == graph.id) if graph else stops))


def cleared_by_marks(db: Connection) -> set[bytes]:
    """Those that the user has called innocent or a service, in any graph. That beats a list."""
    return {a for graph in list_graphs(db) for a in marked(graph.spec.marks, "innocent", "service")}


def graph_ends(db: Connection) -> tuple[list[int], int | None]:
    """The last block of each graph and draft, and the highest head of the chain that one saw."""
    rows = db.execute(select(graphs.c.last_block, graphs.c.end_block)).all()
    return [last for last, _ in rows], max((head for _, head in rows), default=None)
