"""What a case comes to beyond its first graph, as that graph keeps it."""

import shlex
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from graphgen.crawl.across.searching import Entries, Key
from graphgen.crawl.across.sites import Sites
from graphgen.query.outcomes.departures import BridgeEntry, TracedEdge
from graphgen.query.outcomes.leads import MOST_LEADS
from graphgen.query.outcomes.rows import add_up, dollars
from graphgen.rules.ordering import identity
from graphgen.rules.ties import Sequel
from graphgen.store.assets import Asset, load_assets
from graphgen.store.case_records import (
    ArrivalSearch,
    Candidate,
    CarriedOn,
    Case,
    ClosedChain,
    CrossingLead,
)
from graphgen.store.records import StoredGraph
from ingest.address import to_hex
from ingest.chains import chain_with_id
from ingest.providers.serving import who_serves
from ingest.store.chain_store import store_of


def describe_case(
    sites: Sites,
    graphs: Mapping[int, StoredGraph],
    entries: Entries,
    found: Mapping[Key, ArrivalSearch],
    carried: Sequence[tuple[Sequel, TracedEdge]],
) -> Case:
    home_id = sites.home.chain.id
    taken = {inflow.sequel for graph in graphs.values() for inflow in graph.spec.ties.inflows}
    gone = {
        chain_id: _carried_on(
            sites, chain_id, [(s, e) for s, e in carried if s.from_chain == chain_id and s in taken]
        )
        for chain_id in graphs
    }
    followed = {(sequel.from_chain, identity(sequel.departure)) for sequel, _ in carried}
    left = {key: entry for key, entry in entries.items() if key not in followed}
    doubts = [(key, one) for key in left if key in found for one in found[key].candidates]
    innocent = {mark.address for mark in graphs[home_id].spec.marks if mark.kind == "innocent"}
    doubts = [(key, one) for key, one in doubts if to_hex(one.row.receiver) not in innocent]
    doubts.sort(key=lambda doubt: -(left[doubt[0]].edge.traced_usd or 0))
    name = graphs[home_id].name
    return Case(
        carried=gone[home_id],
        parts=[graphs[c].as_part(c, gone[c]) for c in sorted(graphs) if c != home_id],
        closed=sorted(_closed(sites, left), key=lambda one: (-(one.usd or 0), one.chain)),
        leads=[_lead(sites, name, key[0], left[key], one) for key, one in doubts[:MOST_LEADS]],
        problems=list(sites.problems.values()),
    )


def _carried_on(
    sites: Sites, chain_id: int, carried: Sequence[tuple[Sequel, TracedEdge]]
) -> list[CarriedOn]:
    parts = defaultdict(list)
    for sequel, edge in carried:
        if taint := edge.taint:
            stop = "exchange" if edge.stop == "deposit" else edge.stop or ""
            parts[stop, edge.owner, edge.row.asset].append(sequel.taken_of(taint))
    return [
        CarriedOn(
            stop,
            owner,
            asset.id,
            asset.amount(sum(taint.amount for taint in own)),
            add_up(map(dollars, own), 6),
        )
        for (stop, owner, key), own in sorted(parts.items())
        for asset in [_asset(sites, chain_id, key)]
    ]


def _closed(sites: Sites, left: Entries) -> Iterator[ClosedChain]:
    waiting = defaultdict(list)
    for edge, _, departure in left.values():
        if departure and (departure.chain_id is None or sites.is_closed(departure.chain_id)):
            waiting[departure.chain, departure.chain_id].append(
                dollars(edge.taint) if edge.taint else None
            )
    for (name, chain_id), sums in waiting.items():
        opens = who_serves(chain_with_id(chain_id)) if chain_id else None
        yield ClosedChain(name, chain_id, add_up(sums), opens)


def _lead(
    sites: Sites, graph: str, chain_id: int, entry: BridgeEntry, candidate: Candidate
) -> CrossingLead:
    (edge, _, departure), row = entry, candidate.row
    here, there, home = chain_with_id(chain_id), chain_with_id(candidate.chain_id), sites.home.chain
    asset, target = _asset(sites, there.id, row.asset), to_hex(row.receiver)
    amount, minutes = asset.amount(row.value), (row.timestamp - edge.row.timestamp) / 60
    doubt = (
        "It is the named recipient, but this may be other money."
        if departure and departure.recipient
        else f"It is the sender's own address, but {edge.owner} names no recipient."
    )
    ends = to_hex(edge.row.tx_hash), f"{there.name}:{to_hex(row.tx_hash)}:{target}"
    return CrossingLead(
        here.name,
        edge.owner,
        ends[0],
        edge.traced_usd and round(edge.traced_usd, 2),
        there.name,
        target,
        to_hex(row.tx_hash),
        amount,
        asset.symbol,
        f"{target} got {amount} {asset.symbol} on {there.title}, {abs(minutes):,.0f} minutes "
        f"{'after' if minutes >= 0 else 'before'} a like sum went into {edge.owner}. {doubt}",
        shlex.join(["scamgraph", "link", *ends, "--graph", graph, *home.in_command]),
    )


def _asset(sites: Sites, chain_id: int, key: bytes) -> Asset:
    with store_of(sites.home.builder.store, chain_with_id(chain_id)).transaction() as db:
        return load_assets(db, [key])[key]
