"""Walks a graph in the database, through its indexes, without loading it."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping
from datetime import UTC, datetime
from typing import Any

from msgspec import Struct
from psycopg.rows import namedtuple_row
from sqlalchemy import Connection

from graphgen.query.routes import Lookup, Route, Step, in_search_order
from graphgen.store.assets import Asset
from ingest.address import to_hex
from ingest.store.database import driver

ENDS = {True: {"near": "sender", "far": "receiver"}, False: {"near": "receiver", "far": "sender"}}
_FIRST_PAGE = 100  # nearly every search is content with a node's largest few edges
_STEPS = """
SELECT * FROM (
    SELECT position, sender, receiver, asset, value, traced, block, timestamp, tx_hash
    FROM graph_edges WHERE graph_id = %(graph)s AND {wanted}
    ORDER BY traced = 0, asset <> %(asset)s, asset, traced DESC, value DESC, position
    OFFSET %(skip)s LIMIT %(limit)s
) AS edges, LATERAL (
    SELECT address, hop, stop, coalesce(owner, name) AS owner FROM graph_nodes
    WHERE graph_id = %(graph)s AND address = {far} OFFSET 0
) AS nodes
"""


class Leg(Struct, frozen=True):
    """One transfer of a path. Amounts are exact, in whole units."""

    source: str
    target: str
    asset: str
    symbol: str
    amount: str
    traced: str
    block: int
    time: datetime
    tx_hash: str


class StoredSteps:
    def __init__(self, db: Connection, graph_id: int, assets: Mapping[bytes, Asset]) -> None:
        self._cursor = driver(db).cursor(row_factory=namedtuple_row, binary=True)
        self._graph_id, self._assets, self._keys = graph_id, assets, sorted(assets)
        self._edges: dict[int, Any] = {}
        self.owners: dict[Hashable, str] = {}  # of the stops met so far

    def __call__(self, address: Hashable, forward: bool, asset: int) -> Iterator[Step]:
        wanted = {"graph": self._graph_id, "address": address, "asset": self._keys[asset]}
        near, far = ENDS[forward].values()
        query = _STEPS.format(wanted=f"{near} = %(address)s", far=far)
        skip, limit = 0, _FIRST_PAGE
        while True:
            page = wanted | {"skip": skip, "limit": limit}
            rows: list[Any] = self._cursor.execute(query, page).fetchall()
            yield from (self._step(row) for row in rows if row.hop is not None)
            if len(rows) < limit:
                return
            skip, limit = skip + limit, limit * 50

    def all_traced(self) -> Lookup:
        """Every step forward that carries traced value, read at once."""
        query = _STEPS.format(wanted="traced > 0", far="receiver")
        wanted = {"graph": self._graph_id, "asset": b"", "skip": 0, "limit": None}
        rows: list[Any] = self._cursor.execute(query, wanted).fetchall()
        sent = defaultdict(list)
        for row in rows:
            if row.hop is not None:
                sent[row.sender].append(self._step(row))
        return lambda address, _, asset: in_search_order(sent[address], asset)

    def legs(self, route: Route) -> list[Leg]:
        return [self._leg(self._edges[step.position]) for step in route]

    def _step(self, row: Any) -> Step:
        self._edges[row.position] = row
        if row.stop:
            self.owners[row.address] = row.owner or to_hex(row.address)
        asset = self._keys.index(row.asset)
        return Step(
            row.position, row.block, asset, float(row.traced), row.address, row.hop, row.stop
        )

    def _leg(self, row: Any) -> Leg:
        asset = self._assets[row.asset]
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
        )
