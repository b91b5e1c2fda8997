"""Traced transfers into bridges, and where each went on."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace
from sqlalchemy import Connection

from graphgen.query.outcomes.departures import TracedEdge, bridge_entries
from graphgen.query.outcomes.rows import add_exactly
from graphgen.rules.grounds import Rule
from graphgen.rules.ordering import identity
from graphgen.store.assets import Asset, load_assets
from graphgen.store.case_records import ArrivalSearch
from graphgen.store.records import StoredGraph
from ingest.address import to_hex
from ingest.bridges.departure import Departure
from ingest.bridges.destinations import explorer_link
from ingest.chains import chain_with_id
from ingest.store.database import stored_chain

_NOT_SAID = "Its receipt does not show who received it."
_INFERRED = "{} is taken for a vault by its history. If it is the thief's, mark it `follow`."
_MINTED = "It arrived with no transfer that a trace can start from, so crawl its recipient there."
_FINDINGS: dict[str, str] = {
    Rule.CROSSING: "Its arrival has the bridge's reference.",
    Rule.MATCHED_CROSSING: "Its arrival is matched by amount and time.",
    Rule.BRIDGE_REFUND: "The bridge seems to have paid it back.",
}
_CLOCK_SLACK = timedelta(minutes=1)  # two chains' clocks differ a little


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
    command: str | None = None  # that starts a trace there, if the case follows no bridge
    reference: str | None = None  # by which the bridge knows it on both chains
    memo: str | None = None
    note: str | None = None  # what is unknown or uncertain
    from_chain: str | None = None
    arrival_tx_hash: str | None = None  # in which it came out, or came back
    rule: str | None = None  # by which that is taken for the same money
    explorer_url: str | None = None  # of a recipient on a chain that scamgraph cannot read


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
    from_chain: str | None
    rule: str | None
    explorer_url: str | None

    @property
    def finding(self) -> str | None:
        return _FINDINGS.get(self.rule or "")


def read_crossings(db: Connection, graph: StoredGraph) -> list[Crossing]:
    entries, here = bridge_entries(db, graph), stored_chain(db).name
    assets = load_assets(db, {entry.edge.row.asset for entry in entries})
    searches = {identity(search.departure): search for search in graph.case.searches}
    closed = {one.chain_id for one in graph.case.closed}
    starts: dict[tuple[str, str | None], int] = {}  # one command serves all that a recipient got
    crossings = []
    for entry in entries:
        edge, logged, found = entry
        row, search = edge.row, searches.get(identity(edge.row))
        crossing = _crossing(edge, assets[row.asset], here)
        if found:
            since = starts.setdefault((found.chain, found.recipient), row.timestamp)
            is_left = not search and found.chain_id not in closed and graph.spec.ties.home is None
            crossing = _decoded(crossing, found, search)
            if is_left or entry.is_minted:
                crossing = replace(crossing, command=_command(found, since))
            if entry.is_minted:
                crossing = replace(crossing, note=_MINTED)
        else:
            note = "Its receipt has not been read." if logged is None else _NOT_SAID
            crossing = replace(crossing, note=note)
        if row.memo:
            crossing = replace(
                crossing, note=f"{_INFERRED.format(to_hex(row.receiver))} {crossing.note}"
            )
        if search and search.sequels:
            arrival, rule = search.sequels[0].arrival, search.sequels[0].rule.value
            crossing = replace(crossing, arrival_tx_hash=to_hex(arrival.tx_hash), rule=rule)
        crossings.append(crossing)
    return crossings


def by_recipient(crossings: Iterable[Crossing]) -> list[Onward]:
    """Sums the crossings by bridge and recipient, the largest first."""
    groups: defaultdict[tuple[str | None, ...], list[Crossing]] = defaultdict(list)
    for one in crossings:
        groups[
            one.bridge, one.chain, one.recipient, one.command, one.note, one.from_chain, one.rule
        ].append(one)
    found = [_add_up(own) for own in groups.values()]
    return sorted(found, key=lambda onward: -(onward.traced_usd or 0))


def _add_up(crossings: list[Crossing]) -> Onward:
    traced = defaultdict(list)
    for one in crossings:
        traced[one.symbol].append(one.traced)
    first, usd = crossings[0], [one.traced_usd for one in crossings if one.traced_usd is not None]
    return Onward(
        first.bridge,
        first.chain,
        first.recipient,
        first.command,
        first.note,
        first.memo,
        {symbol: add_exactly(own) for symbol, own in traced.items()},
        sum(usd) if usd else None,
        list(dict.fromkeys(one.tx_hash for one in crossings)),
        first.from_chain,
        first.rule,
        first.explorer_url,
    )


def _crossing(edge: TracedEdge, asset: Asset, chain: str) -> Crossing:
    row = edge.row
    return Crossing(
        edge.bridge or "",
        row.timestamp,
        to_hex(row.tx_hash),
        to_hex(row.sender),
        asset.id,
        asset.symbol,
        asset.amount(row.value),
        asset.amount(edge.traced),
        edge.traced_usd and round(edge.traced_usd, 6),
        from_chain=chain,
    )


def _decoded(crossing: Crossing, departure: Departure, search: ArrivalSearch | None) -> Crossing:
    is_paid = bool(search and search.sequels)
    doubts = {
        _NOT_SAID: not departure.recipient,
        "It came with a call, so the recipient may be a contract that passed it on.": (
            departure.with_call and not is_paid
        ),
        "This bridge's event has not been checked against a real one.": not departure.checked,
        "No arrival has been found.": search and departure.recipient and not is_paid,
    }
    return replace(
        crossing,
        bridge=crossing.bridge or departure.bridge,
        chain=departure.chain,
        chain_id=departure.chain_id,
        recipient=departure.recipient,
        reference=departure.reference,
        memo=departure.memo,
        note=" ".join(doubt for doubt, holds in doubts.items() if holds) or None,
        explorer_url=explorer_link(departure.chain, departure.recipient),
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
