"""What a refresh changed in a graph."""

from dataclasses import dataclass

from msgspec import Struct
from sqlalchemy import Connection, select

from graphgen.rules.outcomes import CASH_OUT_STOPS
from graphgen.store.assets import load_assets
from graphgen.store.records import StoredGraph
from graphgen.store.schema import graph_edges, graph_nodes
from ingest.address import to_hex

Identity = tuple[object, ...]


class CashOut(Struct, frozen=True):
    """A transfer of traced money into an exchange, one of its deposit addresses, or a mixer."""

    stop: str
    owner: str
    source: str
    target: str
    asset: str
    symbol: str
    amount: str
    traced: str
    block: int
    tx_hash: str


class News(Struct, frozen=True):
    seeds_added: list[str]
    seeds_dropped: list[str]
    addresses_added: int
    addresses_dropped: int
    edge_change: int
    cash_outs: list[CashOut]


@dataclass(frozen=True)
class Snapshot:
    edges: int
    addresses: set[bytes]
    seeds: set[bytes]
    cash_outs: dict[Identity, CashOut]

    @classmethod
    def take(cls, db: Connection, graph: StoredGraph) -> "Snapshot":
        node = graph_nodes.c
        roles = db.execute(select(node.address, node.role).where(node.graph_id == graph.id)).all()
        seeds = {address for address, role in roles if role == "seed"}
        return cls(graph.summary.edges, {a for a, _ in roles}, seeds, _cash_outs(db, graph))

    def news_in(self, db: Connection, graph: StoredGraph) -> News:
        now = Snapshot.take(db, graph)
        return News(
            [to_hex(seed) for seed in sorted(now.seeds - self.seeds)],
            [to_hex(seed) for seed in sorted(self.seeds - now.seeds)],
            len(now.addresses - self.addresses),
            len(self.addresses - now.addresses),
            now.edges - self.edges,
            [paid for identity, paid in now.cash_outs.items() if identity not in self.cash_outs],
        )


def _cash_outs(db: Connection, graph: StoredGraph) -> dict[Identity, CashOut]:
    node, edge = graph_nodes.c, graph_edges.c
    rows = db.execute(
        select(graph_edges, node.stop, node.owner)
        .join(graph_nodes, (node.graph_id == edge.graph_id) & (node.address == edge.receiver))
        .where(node.graph_id == graph.id, node.stop.in_(CASH_OUT_STOPS), edge.traced > 0)
        .order_by(edge.position)
    )
    assets = load_assets(db, graph.assets)
    return {
        (
            row.tx_hash,
            row.kind,
            row.sender,
            row.receiver,
            row.asset,
            row.value,
            row.repeat,
        ): CashOut(
            row.stop,
            row.owner,
            to_hex(row.sender),
            to_hex(row.receiver),
            assets[row.asset].id,
            assets[row.asset].symbol,
            assets[row.asset].amount(int(row.value)),
            assets[row.asset].amount(int(row.traced)),
            row.block,
            to_hex(row.tx_hash),
        )
        for row in rows
    }
