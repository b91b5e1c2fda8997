"""Who the addresses of a graph are, and what each moved."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from decimal import Decimal

from msgspec import Struct
from sqlalchemy import Connection

from graphgen.query.nodes import read_nodes
from graphgen.query.paths.stored_steps import ENDS
from graphgen.query.roles import Moved, standing
from graphgen.store.assets import Asset, load_assets
from graphgen.store.records import Node, StoredGraph
from ingest.address import to_hex
from ingest.labels.consensus import Listing, listings
from ingest.labels.label import VOTES
from ingest.store.database import driver

_SUMS = """
SELECT {near}, asset, count(*), sum(value), sum(traced) FROM graph_edges
WHERE graph_id = %(graph)s AND {near} = ANY(%(addresses)s) AND (%(all)s OR EXISTS (
    SELECT FROM graph_nodes WHERE graph_id = %(graph)s AND address = {far} AND hop IS NOT NULL))
GROUP BY 1, 2
"""


class AssetFlow(Struct, frozen=True):
    """The address's edges in one asset. Amounts are exact, in whole units."""

    asset: str
    symbol: str
    received: str
    traced_in: str
    sent: str
    traced_out: str


class Party(Struct, frozen=True):
    address: str
    hop: int | None
    role: str | None
    stop: str | None
    name: str | None
    owner: str | None
    complete: bool
    expanded: bool  # its own history was followed
    standing: str  # what it is called
    basis: str  # and why
    transfers: int
    flows: list[AssetFlow]


def party_of(node: Node, moved: Mapping[Asset, Moved]) -> Party:
    return Party(
        to_hex(node.address),
        node.hop,
        node.role,
        node.stop,
        node.name,
        node.owner,
        node.complete,
        node.expanded,
        *standing(node, {asset.id: sums for asset, sums in moved.items()}),
        sum(sums.transfers_in + sums.transfers_out for sums in moved.values()),
        [AssetFlow(asset.id, asset.symbol, *sums.amounts()) for asset, sums in moved.items()],
    )


def listings_of(db: Connection, node: Node) -> list[Listing]:
    """What the lists say of it, but nothing that accuses one that is marked as innocent."""
    listed = listings(db, node.address)
    return [each for each in listed if node.stop != "innocent" or each.category not in VOTES]


def read_parties(db: Connection, graph: StoredGraph, addresses: Collection[bytes]) -> list[Party]:
    """Addresses that are not on the trail are left out."""
    nodes = read_nodes(db, graph, "address = ANY(%s) AND hop IS NOT NULL", list(addresses))
    moved = read_moved(db, graph, nodes)
    return [party_of(node, moved[node.address]) for node in nodes]


def read_moved(
    db: Connection, graph: StoredGraph, nodes: Collection[Node]
) -> dict[bytes, dict[Asset, Moved]]:
    """Sums each node's edges by asset. For a node on the trail, controls' edges do not count."""
    takes_all = not graph.spec.controls or all(node.hop is None for node in nodes)
    wanted = {"graph": graph.id, "addresses": [node.address for node in nodes], "all": takes_all}
    rows = sorted(
        (key, address, is_sent, count, sums)
        for is_sent, ends in ENDS.items()
        for address, key, count, *sums in driver(db).execute(
            _SUMS.format(**ends), wanted, prepare=False
        )
    )
    assets = load_assets(db, {row[0] for row in rows})
    moved: dict[bytes, dict[Asset, Moved]] = {node.address: defaultdict(Moved) for node in nodes}
    for key, address, is_sent, count, sums in rows:
        amount, traced = (Decimal(assets[key].amount(int(total))) for total in sums)
        own = moved[address][assets[key]]
        if is_sent:
            own.transfers_out, own.sent, own.traced_out = count, amount, traced
        else:
            own.transfers_in, own.received, own.traced_in = count, amount, traced
    return moved
