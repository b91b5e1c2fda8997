"""Traced transfers into bridges, and where each went on."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import NamedTuple

from msgspec import Struct
from sqlalchemy import Connection

from graphgen.store.assets import EXACT, Asset, exact, load_assets
from graphgen.store.records import StoredGraph
from ingest.address import to_hex
from ingest.bridges.departure import Departure, departure_of
from ingest.bridges.receipts import load_departures
from ingest.chains import MAINNET, chain_with_id
from ingest.store.database import driver, stored_chain

_NOT_SAID = "Its receipt does not show who received it."
_CLOCK_SLACK = timedelta(minutes=1)  # two chains' clocks differ a little

# A token leaves a rollup by being burnt, with no transfer to the bridge's contract.
_ENTRIES = """
SELECT CASE stop WHEN 'bridge' THEN coalesce(owner, name, hex(address)) END,
       tx_hash, timestamp, sender, receiver, asset, value, traced, traced_usd, block
FROM graph_nodes AS node
JOIN graph_edges AS edge ON edge.graph_id = node.graph_id AND receiver = address
WHERE node.graph_id = %(graph)s AND role = 'exit' AND traced > 0
  AND (stop = 'bridge' OR (stop = 'burn' AND asset <> '' AND %(with_burns)s))
ORDER BY position
"""


class Crossing(Struct, frozen=True):
    """Its money is already counted in the outcome of the address that it entered."""

    bridge: str
    timestamp: int
    tx_hash: str
    sender: str
    asset: str
    symbol: str
    amount: str  # exact, in whole units
    traced: str
    traced_usd: float | None  # of the transfer's day
    chain: str | None = None
    chain_id: int | None = None
    recipient: str | None = None
    command: str | None = None  # that carries on there
    reference: str | None = None  # by which the bridge knows it on both chains
    memo: str | None = None
    note: str | None = None  # what is unknown or uncertain


class Onward(NamedTuple):
    """All that one bridge took to one recipient."""

    bridge: str
    chain: str | None
    recipient: str | None
    command: str | None
    note: str | None
    memo: str | None  # of the first
    traced: dict[str, str]  # by symbol
    traced_usd: float | None
    tx_hashes: list[str]


class BridgeEntry(NamedTuple):
    bridge: str | None  # None for a burn
    tx_hash: bytes
    timestamp: int
    sender: bytes
    receiver: bytes
    asset: bytes
    value: int
    traced: int
    traced_usd: float | None
    block: int


def bridge_entries(db: Connection, graph: StoredGraph) -> list[BridgeEntry]:
    """The transfers whose receipts may tell of a crossing, in the order of the chain."""
    details = {"graph": graph.id, "with_burns": stored_chain(db).listed_as != MAINNET.id}
    rows = (BridgeEntry(*row) for row in driver(db).execute(_ENTRIES, details))
    return [row._replace(value=int(row.value), traced=int(row.traced)) for row in rows]


def read_crossings(db: Connection, graph: StoredGraph) -> list[Crossing]:
    entries = bridge_entries(db, graph)
    receipts = load_departures(db, {entry.tx_hash for entry in entries})
    assets = load_assets(db, {entry.asset for entry in entries})
    starts: dict[tuple[str, str | None], int] = {}  # one command serves all that a recipient got
    crossings = []
    for entry in entries:
        ends, logged = (entry.sender, entry.receiver), receipts.get(entry.tx_hash)
        found = departure_of(logged or (), entry.bridge, *ends, entry.value)
        if found:
            since = starts.setdefault((found.chain, found.recipient), entry.timestamp)
            crossings.append(_decoded(entry, assets[entry.asset], found, since))
        elif entry.bridge:
            note = "Its receipt has not been read." if logged is None else _NOT_SAID
            crossings.append(Crossing(entry.bridge, *_facts(entry, assets[entry.asset]), note=note))
    return crossings


def by_recipient(crossings: Iterable[Crossing]) -> list[Onward]:
    """Sums the crossings by bridge and recipient, the largest first."""
    groups: defaultdict[tuple[str | None, ...], list[Crossing]] = defaultdict(list)
    for one in crossings:
        groups[one.bridge, one.chain, one.recipient, one.command, one.note].append(one)
    found = [_add_up(own) for own in groups.values()]
    return sorted(found, key=lambda onward: -(onward.traced_usd or 0))


def _add_up(crossings: list[Crossing]) -> Onward:
    sums: defaultdict[str, Decimal] = defaultdict(Decimal)
    for one in crossings:
        sums[one.symbol] = EXACT.add(sums[one.symbol], Decimal(one.traced))
    first, usd = crossings[0], [one.traced_usd for one in crossings if one.traced_usd is not None]
    return Onward(
        first.bridge,
        first.chain,
        first.recipient,
        first.command,
        first.note,
        first.memo,
        {symbol: exact(total) for symbol, total in sums.items()},
        sum(usd) if usd else None,
        list(dict.fromkeys(one.tx_hash for one in crossings)),
    )


def _facts(
    entry: BridgeEntry, asset: Asset
) -> tuple[int, str, str, str, str, str, str, float | None]:
    return (
        entry.timestamp,
        to_hex(entry.tx_hash),
        to_hex(entry.sender),
        asset.id,
        asset.symbol,
        asset.amount(entry.value),
        asset.amount(entry.traced),
        entry.traced_usd and round(entry.traced_usd, 6),
    )


def _decoded(entry: BridgeEntry, asset: Asset, departure: Departure, since: int) -> Crossing:
    doubts = {
        _NOT_SAID: not departure.recipient,
        "It came with a call, so the recipient may be a contract that passed it on.": (
            departure.with_call
        ),
        "This bridge's event has not been checked against a real one.": not departure.checked,
    }
    return Crossing(
        entry.bridge or departure.bridge,
        *_facts(entry, asset),
        departure.chain,
        departure.chain_id,
        departure.recipient,
        _command(departure, since),
        departure.reference,
        departure.memo,
        " ".join(doubt for doubt, holds in doubts.items() if holds) or None,
    )


def _command(departure: Departure, since: int) -> str | None:
    """The crawl that carries on there. None after a call, whose recipient may serve everyone."""
    if not (departure.chain_id and departure.recipient) or departure.with_call:
        return None
    start = datetime.fromtimestamp(since, UTC) - _CLOCK_SLACK
    return (
        f"scamgraph crawl --chain {chain_with_id(departure.chain_id).name} "
        f"--seeds {departure.recipient} --since {start:%Y-%m-%dT%H:%M}"
    )
