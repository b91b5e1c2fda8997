"""A graph as addresses and arrows: all that one address paid another is one flow."""

import heapq
from collections import Counter
from collections.abc import Collection
from typing import Literal

from msgspec import Struct
from sqlalchemy import Connection

from graphgen.query.legs import ON_TRAIL, Page, read_page
from graphgen.query.outcomes.sources import read_seeds
from graphgen.store.assets import load_assets
from graphgen.store.records import StoredGraph
from ingest.address import parse_address, to_hex
from ingest.store.database import driver

Side = Literal["payers", "recipients"]

_FIRST_ADDRESSES, _FIRST_SEEDS, _FIRST_PAYERS, _FIRST_RECIPIENTS = 24, 4, 2, 4
_FIRST_HOPS, _FIRST_IN_A_HOP = 4, 8  # as many as fit on a screen
_LEAST_SHARE = 0.002  # of the largest flow: a smaller one stays folded
_OWN_END: dict[Side, str] = {"payers": "receiver", "recipients": "sender"}
_FLOWS = f"""
SELECT sender, receiver, sum(transfers)::int AS transfers, sum(usd)::float8 AS usd,
       sum(traced_usd)::float8 AS traced_usd, array_agg(asset ORDER BY asset) AS assets,
       array_agg(value ORDER BY asset) AS amounts, array_agg(traced ORDER BY asset) AS traced
FROM (
    SELECT sender, receiver, asset, count(*) AS transfers, sum(value) AS value,
           sum(traced) AS traced, sum(usd::numeric) AS usd, sum(traced_usd::numeric) AS traced_usd
    FROM graph_edges WHERE graph_id = %(graph)s AND sender <> receiver AND {{}} AND {ON_TRAIL}
    GROUP BY 1, 2, 3
) AS by_asset GROUP BY 1, 2
"""
_LARGEST_FIRST = """sum(by_asset.traced) = 0, traced_usd DESC NULLS LAST, usd DESC NULLS LAST,
                    sum(by_asset.traced) DESC, sum(value) DESC, 1, 2"""
_NEIGHBOURS = f"""
SELECT {{0}}, count(DISTINCT (sender, receiver)) FROM graph_edges
WHERE graph_id = %(graph)s AND {{0}} = ANY(%(addresses)s) AND sender <> receiver AND {ON_TRAIL}
GROUP BY 1
"""


class FlowAmount(Struct, frozen=True):
    asset: str
    symbol: str
    amount: str
    traced: str


class Flow(Struct, frozen=True):
    """Dollars are those of each transfer's day."""

    source: str
    target: str
    transfers: int
    usd: float | None
    traced_usd: float | None
    amounts: list[FlowAmount]

    @property
    def traced(self) -> float:
        return sum(float(each.traced) for each in self.amounts)


class Network(Struct, frozen=True):
    addresses: list[str]
    flows: list[Flow]  # among them, the largest first
    payers: dict[str, int]  # how many each has in the whole graph, if any
    recipients: dict[str, int]


def read_flows(
    db: Connection, graph: StoredGraph, address: bytes, side: Side, rows: range
) -> Page[Flow]:
    """The largest first: payers by all that they paid, and recipients by what is traced."""
    first = "usd DESC NULLS LAST, " if side == "payers" else ""
    return _flows(db, graph, f"{_OWN_END[side]} = %(address)s", first, rows, address=address)


def read_network(db: Connection, graph: StoredGraph, addresses: Collection[bytes]) -> Network:
    wanted = list(addresses)

    def count(side: Side) -> dict[str, int]:
        query, values = _NEIGHBOURS.format(_OWN_END[side]), _values(graph, addresses=wanted)
        return {to_hex(own): n for own, n in driver(db).execute(query, values, prepare=False)}

    among = "sender = ANY(%(addresses)s) AND receiver = ANY(%(addresses)s)"
    flows = _flows(db, graph, among, "", None, addresses=wanted).items
    return Network([*map(to_hex, wanted)], flows, count("payers"), count("recipients"))


def first_addresses(db: Connection, graph: StoredGraph) -> list[str]:
    """Those that a picture opens with: where most money starts, and its largest flows' ends."""
    hops = {seed.address: 0 for seed in read_seeds(db, graph, range(_FIRST_SEEDS)).items}
    inflows = heapq.nlargest(_FIRST_SEEDS, graph.spec.ties.inflows, key=lambda one: one.weight)
    hops |= {to_hex(inflow.row.receiver): 0 for inflow in inflows}  # from other chains
    waiting: list[tuple[float, int, str]] = []
    is_priced = bool(graph.summary.whole_usd)

    def largest(address: str, side: Side, most: int) -> list[Flow]:
        return read_flows(db, graph, parse_address(address), side, range(most)).items

    def look_past(address: str) -> None:
        for flow in largest(address, "recipients", _FIRST_RECIPIENTS):
            if size := (flow.traced_usd or 0) if is_priced else flow.traced:
                heapq.heappush(waiting, (-size, hops[address] + 1, flow.target))

    paid = Counter[str]()
    for seed in hops:
        look_past(seed)
        for flow in largest(seed, "payers", _FIRST_PAYERS):
            paid[flow.source] += int((flow.usd or 0) - (flow.traced_usd or 0))
    least = -waiting[0][0] * _LEAST_SHARE if waiting else 0
    payers = [one for one, usd in paid.most_common(_FIRST_PAYERS) if usd >= least * is_priced]
    while waiting and len(hops) < _FIRST_ADDRESSES and -waiting[0][0] >= least:
        _, hop, address = heapq.heappop(waiting)
        if address not in hops and [*hops.values()].count(hop) < _FIRST_IN_A_HOP:
            hops[address] = hop
            if hop < _FIRST_HOPS:
                look_past(address)
    return list(dict.fromkeys([*hops, *payers]))


def _flows(
    db: Connection,
    graph: StoredGraph,
    wanted: str,
    first: str,
    rows: range | None,
    **values: object,
) -> Page[Flow]:
    found = read_page(
        db, _FLOWS.format(wanted), first + _LARGEST_FIRST, rows, _values(graph, **values)
    )
    assets = load_assets(db, {key for row in found.items for key in row.assets})
    flows = []
    for sender, receiver, transfers, usd, traced_usd, *by_asset in found.items:
        amounts = [
            FlowAmount(own.id, own.symbol, *(own.amount(int(units)) for units in sums))
            for key, *sums in zip(*by_asset, strict=True)
            for own in [assets[key]]
        ]
        flows.append(Flow(to_hex(sender), to_hex(receiver), transfers, usd, traced_usd, amounts))
    return Page(flows, found.total)


def _values(graph: StoredGraph, **more: object) -> dict[str, object]:
    return {"graph": graph.id, "no_controls": not graph.spec.controls, **more}
