"""The facts of a stored graph that would be news, each under a key that outlasts a reorg."""

from collections.abc import Collection, Mapping
from datetime import UTC, datetime
from hashlib import sha256
from typing import Any

from sqlalchemy import ColumnElement, Connection, LargeBinary, Row, any_, func, literal, select
from sqlalchemy.dialects.postgresql import ARRAY

from graphgen.rules.ordering import identity
from graphgen.rules.outcomes import CASH_OUT_STOPS
from graphgen.rules.policy import POLICY
from graphgen.store.assets import Asset, load_assets
from graphgen.store.events import Event, EventKind
from graphgen.store.records import StoredGraph
from graphgen.store.schema import graph_edges, graph_nodes, graph_outcomes
from ingest.address import to_hex

Facts = dict[bytes, Event]

WATCHED_STOPS = (*CASH_OUT_STOPS, "bridge", "service", "stop")  # the last two are the user's marks
_edge, _node = graph_edges.c, graph_nodes.c


def seed_facts(db: Connection, graph: StoredGraph) -> Facts:
    query = select(_node.address).where(_node.graph_id == graph.id, _node.role == "seed")
    seeds = sorted(db.scalars(query))
    return {seed: Event(kind="seed_added", address=to_hex(seed)) for seed in seeds}


def cash_outs(
    db: Connection, graph: StoredGraph, among: Collection[bytes] | None, *, untraced: bool = False
) -> Facts:
    """Sweeps of deposit addresses too. `among` keeps only those from or to some addresses."""
    wanted = [_node.stop.in_(WATCHED_STOPS), *([] if untraced else [_edge.traced > 0])]
    if among is not None:
        wanted.append(_is_one_of(_edge.sender, among) | _is_one_of(_edge.receiver, among))
    return _transfers(db, graph, "cash_out", *wanted)


def moves(
    db: Connection, graph: StoredGraph, seeds: Collection[bytes], holders: list[bytes], after: int
) -> Facts:
    """What these addresses sent of the traced money after a block, cash-outs aside."""
    wanted = (
        _edge.block > after,
        _edge.traced > 0,
        func.coalesce(_node.stop, "").not_in(WATCHED_STOPS),
    )
    is_no_dust = func.coalesce(_edge.traced_usd, POLICY.dust_usd) >= POLICY.dust_usd
    of_holders, of_seeds = (_is_one_of(_edge.sender, senders) for senders in (holders, seeds))
    held = _transfers(db, graph, "held_moved", of_holders, is_no_dust, *wanted)
    return _transfers(db, graph, "seed_moved", of_seeds, *wanted) | held


def holders(db: Connection, graph: StoredGraph, among: Collection[bytes] | None) -> list[bytes]:
    """Those, seeds aside, at which traced money rests."""
    outcome = graph_outcomes.c
    query = select(outcome.address).where(outcome.graph_id == graph.id, outcome.outcome == "held")
    if among is not None:
        query = query.where(_is_one_of(outcome.address, among))
    seeds = select(_node.address).where(_node.graph_id == graph.id, _node.role == "seed")
    return list(db.scalars(query.except_(seeds)))


def _is_one_of(column: ColumnElement[bytes], addresses: Collection[bytes]) -> ColumnElement[bool]:
    return column == any_(literal(list(addresses), ARRAY(LargeBinary)))


def _transfers(
    db: Connection, graph: StoredGraph, kind: EventKind, *wanted: ColumnElement[bool]
) -> Facts:
    rows = db.execute(
        select(graph_edges, _node.stop, _node.owner)
        .join(graph_nodes, (_node.graph_id == _edge.graph_id) & (_node.address == _edge.receiver))
        .where(_node.graph_id == graph.id, *wanted)
        .order_by(_edge.position)
    )
    assets = load_assets(db, graph.assets)
    return {transfer_key(kind, row): _event(kind, row, assets) for row in rows}


def transfer_key(kind: EventKind, row: Any) -> bytes:
    """`row` has the fields of a transfer."""
    parts = (part.hex() if isinstance(part, bytes) else str(int(part)) for part in identity(row))
    return sha256(" ".join([kind, *parts]).encode()).digest()


def _event(kind: EventKind, row: Row[Any], assets: Mapping[bytes, Asset]) -> Event:
    asset = assets[row.asset]
    return Event(
        kind=kind,
        address=to_hex(row.receiver),
        source=to_hex(row.sender),
        stop=row.stop,
        owner=row.owner,
        asset=asset.id,
        symbol=asset.symbol,
        amount=asset.amount(int(row.value)),
        traced=asset.amount(int(row.traced)),
        usd=None if row.traced_usd is None else round(row.traced_usd, 2),
        block=row.block,
        time=datetime.fromtimestamp(row.timestamp, UTC),
        tx_hash=to_hex(row.tx_hash),
    )
