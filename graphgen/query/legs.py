"""A graph's transfers as people read them: one at a time, or a page at a time."""

from collections.abc import Callable, Collection, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any, Generic, TypeVar

from msgspec import Struct
from msgspec.structs import replace
from psycopg.rows import namedtuple_row
from sqlalchemy import Connection

from graphgen.store.assets import Asset, load_assets
from graphgen.store.records import StoredGraph
from ingest.address import to_hex
from ingest.store.database import driver
from ingest.transfer import Kind

T = TypeVar("T")

LEG_COLUMNS = """position, sender, receiver, asset, value, traced, block, timestamp, tx_hash, kind,
                 usd, traced_usd, rule"""
LARGEST_FIRST = """traced = 0, traced_usd DESC NULLS LAST, usd DESC NULLS LAST,
                   asset, traced DESC, value DESC, position"""
# The edges of controls are no part of the trail.
ON_TRAIL = """(%(no_controls)s OR NOT EXISTS (SELECT FROM graph_nodes
    WHERE graph_id = %(graph)s AND address IN (sender, receiver) AND hop IS NULL))"""
# The kind and the owner of the summary's exit that a node belongs to, and one exit's addresses.
SERVICE = "replace(stop, 'deposit', 'exchange'), coalesce(owner, name, hex(address))"
OF_SERVICE = f"""SELECT address FROM graph_nodes WHERE graph_id = %(graph)s AND role = 'exit'
                 AND ({SERVICE}) = (%(stop)s, %(owner)s)"""
_ENTERS = f"receiver IN ({OF_SERVICE}) AND NOT is_sweep"


class Leg(Struct, frozen=True):
    """One transfer. Amounts are exact, in whole units."""

    source: str
    target: str
    asset: str
    symbol: str
    amount: str
    traced: str
    block: int
    time: datetime
    tx_hash: str
    kind: str
    position: int  # in the graph's order of edges
    usd: float | None  # of the transfer's day
    traced_usd: float | None
    rule: str | None  # that carried traced value into it; on a path, from the leg before
    chain: str | None = None  # on a path or in a letter, which may span several


class Page(Struct, Generic[T], frozen=True):
    items: list[T]
    total: int


def leg_of(row: Any, assets: Mapping[bytes, Asset]) -> Leg:
    """Takes a row of `LEG_COLUMNS`."""
    asset = assets[row.asset]
    return Leg(
        to_hex(row.sender),
        to_hex(row.receiver),
        asset.id,
        asset.symbol,
        asset.amount(int(row.value)),
        asset.amount(int(row.traced)),
        row.block,
        datetime.fromtimestamp(row.timestamp, UTC),
        to_hex(row.tx_hash),
        str(Kind(row.kind)),
        row.position,
        row.usd and round(row.usd, 6),
        row.traced_usd and round(row.traced_usd, 6),
        row.rule,
    )


def legs_at(db: Connection, graph: StoredGraph, positions: Collection[int]) -> dict[int, Leg]:
    found = _page(db, graph, "position = ANY(%(at)b)", "position", None, at=list(positions))
    return {leg.position: leg for leg in found.items}


def legs_along(
    path: Sequence[tuple[int, str | None]], read: Callable[[list[int]], Mapping[int, Leg]]
) -> list[Leg]:
    """Takes each one's position, and its rule on this path if it has one."""
    legs = read([position for position, _ in path])
    return [replace(legs[at], rule=rule) if rule else legs[at] for at, rule in path]


def legs_of_address(db: Connection, graph: StoredGraph, address: bytes, rows: range) -> Page[Leg]:
    wanted = "(sender = %(address)s OR receiver = %(address)s)"
    return _page(db, graph, wanted, LARGEST_FIRST, rows, address=address)


def legs_between(
    db: Connection, graph: StoredGraph, source: bytes, target: bytes, rows: range
) -> Page[Leg]:
    wanted = "sender = %(source)s AND receiver = %(target)s"
    return _page(db, graph, wanted, LARGEST_FIRST, rows, source=source, target=target)


def legs_of_transaction(
    db: Connection, graph: StoredGraph, tx_hash: bytes, rows: range
) -> Page[Leg]:
    return _page(db, graph, "tx_hash = %(tx_hash)s", "position", rows, tx_hash=tx_hash)


def legs_into_service(
    db: Connection, graph: StoredGraph, stop: str, owner: str, rows: range
) -> Page[Leg]:
    """Those by which the trail enters its wallets and its deposit addresses."""
    return _page(db, graph, _ENTERS, LARGEST_FIRST, rows, stop=stop, owner=owner)


def traced_entries(db: Connection, graph: StoredGraph, addresses: Collection[bytes]) -> list[int]:
    """The positions of the edges by which traced value enters some stops."""
    query = """SELECT position FROM graph_edges
               WHERE graph_id = %s AND receiver = ANY(%b) AND traced > 0 AND NOT is_sweep"""
    return [position for (position,) in driver(db).execute(query, [graph.id, list(addresses)])]


def sweep_positions(db: Connection, graph: StoredGraph) -> list[int]:
    query = "SELECT position FROM graph_edges WHERE graph_id = %s AND is_sweep"
    return [position for (position,) in driver(db).execute(query, [graph.id])]


def count_on_trail(db: Connection, graph: StoredGraph) -> int:
    if not graph.spec.controls:
        return graph.summary.edges
    return _page(db, graph, "true", "position", range(1)).total


def read_page(
    db: Connection, query: str, order: str, rows: range | None, values: Mapping[str, object]
) -> Page[Any]:
    """Some rows of a query, or all, as named tuples."""
    cursor = driver(db).cursor(row_factory=namedtuple_row, binary=True)
    part = f"OFFSET {rows.start} LIMIT {len(rows)}" if rows else ""
    found = cursor.execute(f"{query} ORDER BY {order} {part}", values, prepare=False).fetchall()
    if not rows or (len(found) < len(rows) and not rows.start):
        return Page(found, len(found))
    counted = cursor.execute(f"SELECT count(*) FROM ({query}) AS all_rows", values, prepare=False)
    return Page(found, counted.fetchall()[0][0])


def _page(
    db: Connection,
    graph: StoredGraph,
    wanted: str,
    order: str,
    rows: range | None,
    **values: object,
) -> Page[Leg]:
    values |= {"graph": graph.id, "no_controls": not graph.spec.controls}
    query = f"""SELECT {LEG_COLUMNS} FROM graph_edges
                WHERE graph_id = %(graph)s AND {wanted} AND {ON_TRAIL}"""
    found = read_page(db, query, order, rows, values)
    assets = load_assets(db, {row.asset for row in found.items})
    return Page([leg_of(row, assets) for row in found.items], found.total)
