"""Traced transfers by which money may have left the chain, with all that it takes to go on."""

from collections.abc import Collection
from typing import NamedTuple

from sqlalchemy import Connection

from graphgen.rules.taint.amounts import Taint
from graphgen.rules.value.vaults import VAULT
from graphgen.store.records import StoredGraph
from graphgen.store.taints import unpack
from ingest.bridges.departure import Departure, departure_of
from ingest.bridges.destinations import by_memo
from ingest.bridges.payout import is_minted
from ingest.bridges.receipts import load_departures
from ingest.chains import MAINNET
from ingest.labels.label import SWAPPER
from ingest.store.database import exact_cursor, stored_chain
from ingest.store.writer import COLUMNS
from ingest.transfer import Transfer

_EDGES = f"""
SELECT {COLUMNS}, position, traced, traced_usd, taint,
       (SELECT hop + 1 FROM graph_nodes WHERE (graph_id, address) = (%(graph)s, sender)),
       stop, coalesce(owner, name, hex(address))
FROM graph_nodes AS node
JOIN graph_edges AS edge ON edge.graph_id = node.graph_id AND receiver = address
WHERE node.graph_id = %(graph)s AND traced > 0 AND ({{}}) ORDER BY position
"""
# A token leaves a rollup by being burnt, with no transfer to the bridge's contract.
_BRIDGED = "role = 'exit' AND (stop = 'bridge' OR (stop = 'burn' AND asset <> '' AND %(burns)s))"
_SWAPPED = f"role = 'exit' AND business = '{SWAPPER}' AND NOT is_sweep"
_ON_TRAIL_SINCE = """
SELECT address, CASE WHEN role = 'seed' THEN 0 ELSE (
    SELECT min(block) FROM graph_edges
    WHERE graph_id = node.graph_id AND receiver = address AND traced > 0) END
FROM graph_nodes AS node WHERE graph_id = %s AND address = ANY(%b::bytea[]) AND role <> 'exit'
"""
_FIELDS = len(Transfer.__struct_fields__)


class TracedEdge(NamedTuple):
    row: Transfer
    position: int
    traced: int
    traced_usd: float | None  # of the transfer's day
    taint: Taint | None  # only of a departure
    hop: int
    stop: str | None  # this and the next: of its receiver
    owner: str

    @property
    def bridge(self) -> str | None:
        return self.owner if self.stop == "bridge" else None


class BridgeEntry(NamedTuple):
    edge: TracedEdge
    logged: list[Departure] | None  # all that its transaction tells of; None if that is not read
    departure: Departure | None  # the one of those that is this transfer's

    @property
    def is_minted(self) -> bool:
        return bool(self.departure and is_minted(self.edge.row, self.departure))


def traced_edges(
    db: Connection, graph: StoredGraph, wanted: str, **values: object
) -> list[TracedEdge]:
    """`wanted` is a condition on the edge and its receiver. They are in the order of the chain."""
    rows = exact_cursor(db).execute(_EDGES.format(wanted), {"graph": graph.id, **values})
    edges = (TracedEdge(Transfer(*row[:_FIELDS]), *row[_FIELDS:]) for row in rows)
    return [edge._replace(taint=edge.taint and unpack(edge.taint)) for edge in edges]  # type: ignore[arg-type]


def edges_of_transactions(
    db: Connection, graph: StoredGraph, rows: Collection[Transfer]
) -> list[TracedEdge]:
    """The traced ones among these transfers, and perhaps others of the same transactions."""
    wanted = {"to": [row.receiver for row in rows], "hashes": [row.tx_hash for row in rows]}
    condition = "address = ANY(%(to)b::bytea[]) AND tx_hash = ANY(%(hashes)b::bytea[])"
    return traced_edges(db, graph, condition, **wanted) if rows else []


def on_trail_since(
    db: Connection, graph: StoredGraph, addresses: Collection[bytes]
) -> dict[bytes, int]:
    """The block from which each had traced money, if it is no exit."""
    rows = exact_cursor(db).execute(_ON_TRAIL_SINCE, [graph.id, list(addresses)])
    return {address: block for address, block in rows if block is not None}


def into_bridges(db: Connection, graph: StoredGraph) -> list[TracedEdge]:
    if not graph.summary.has_bridges:
        return []
    return traced_edges(db, graph, _BRIDGED, burns=stored_chain(db).listed_as != MAINNET.id)


def into_swappers(db: Connection, graph: StoredGraph) -> list[TracedEdge]:
    return traced_edges(db, graph, _SWAPPED) if graph.summary.has_swappers else []


def bridge_entries(db: Connection, graph: StoredGraph) -> list[BridgeEntry]:
    """A burn is one only if its receipt tells of a departure."""
    edges = into_bridges(db, graph)
    receipts, entries = load_departures(db, {edge.row.tx_hash for edge in edges}), []
    for edge in edges:
        row, logged = edge.row, receipts.get(edge.row.tx_hash)
        if edge.bridge == VAULT.owner and row.memo:
            to = by_memo(VAULT.owner, row.memo)
            logged = [Departure(VAULT.owner, *to, memo=row.memo, checked=False)]
        found = departure_of(logged or (), edge.bridge, row.sender, row.receiver, row.value)
        if found or edge.bridge:
            entries.append(BridgeEntry(edge, logged, found))
    return entries
