"""The traced money that reached one address, in every stored graph."""

from collections.abc import Collection, Iterable

from msgspec import Struct
from sqlalchemy import Connection

from graphgen.query.legs import Leg
from graphgen.query.nodes import find_node
from graphgen.query.outcomes.rows import add_up, read_outcomes
from graphgen.query.parties import party_of, read_moved
from graphgen.query.paths.stored_routes import StoredRoutes
from graphgen.query.roles import ACCOUNTED_FOR, BYSTANDER
from graphgen.rules.policy import POLICY
from graphgen.store.graphs import list_graphs
from graphgen.store.records import Node, StoredGraph
from ingest.store.database import driver, stored_chain

_RECEIVED = """
SELECT count(*), sum(traced_usd) FROM graph_edges
WHERE graph_id = %s AND receiver = %s AND traced > 0
"""
_RECEIVED_BY_MANY = """
SELECT receiver, graph_id, sum(traced_usd) FROM graph_edges
WHERE graph_id = ANY(%s) AND receiver = ANY(%b) AND traced > 0 GROUP BY 1, 2 ORDER BY 3 NULLS FIRST
"""


class TracedStake(Struct, frozen=True):
    """Dollars are None where there is no price."""

    graph: str
    graph_complete: bool
    block: int  # at which the graph ends
    hop: int
    standing: str
    basis: str
    received_usd: float | None  # of the days on which it came
    held_usd: float | None  # of the day on which it left a seed; for a seed, what it has not sent
    is_material: bool  # it is a seed, or got more than dust that nothing accounts for
    path: list[Leg]  # from a seed, of its largest traced receipt; empty if not asked for
    chain: str  # of the graph


def read_stakes(
    graphs: Iterable[tuple[Connection, StoredGraph]], address: bytes, *, paths: bool = True
) -> list[TracedStake]:
    """One for each graph of which it is a seed, or whose money it got. The largest first."""
    nodes = ((db, graph, find_node(db, graph, address)) for db, graph in graphs)
    stakes = (_stake(db, graph, node, paths) for db, graph, node in nodes if node)
    return sorted(filter(None, stakes), key=lambda s: (not s.is_material, -(s.received_usd or 0)))


def _stake(db: Connection, graph: StoredGraph, node: Node, paths: bool) -> TracedStake | None:
    ((transfers, usd),) = driver(db).execute(_RECEIVED, [graph.id, node.address]).fetchall()
    is_seed = node.role == "seed"
    if node.hop is None or not (transfers or is_seed):
        return None
    party = party_of(node, read_moved(db, graph, [node])[node.address])
    held = [row.usd for row in read_outcomes(db, graph, node.address) if row.outcome == "held"]
    held += [own.usd for own in graph.summary.at_seeds if own.address == party.address]
    found = StoredRoutes(db, graph).of_address(node)[0] if paths else []
    is_cleared = node.cleared in (*ACCOUNTED_FOR, "unpriced") or node.stop == "innocent"
    is_dust = party.standing == BYSTANDER.title if usd is None else usd < POLICY.dust_usd
    return TracedStake(
        graph.name,
        graph.is_whole,
        graph.last_block,
        node.hop,
        party.standing,
        party.basis,
        add_up([usd] if transfers else []),
        add_up(held),
        is_seed or not (is_cleared or is_dust),
        max(found, key=lambda legs: legs[-1].traced_usd or 0, default=[]),
        stored_chain(db).name,
    )


def largest_receipts(
    db: Connection, addresses: Collection[bytes], graph: StoredGraph | None = None
) -> dict[bytes, tuple[str, float | None]]:
    """For those that got traced value: the graph in which they got most, and its dollars."""
    names = {own.id: own.name for own in ([graph] if graph else list_graphs(db))}
    rows = driver(db).execute(_RECEIVED_BY_MANY, [list(names), list(addresses)], prepare=False)
    return {address: (names[graph_id], add_up([usd])) for address, graph_id, usd in rows}
