"""What a graph comes to, in a few figures."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from sqlalchemy import Connection

from graphgen.query.outcomes.dead_ends import find_dead_ends
from graphgen.query.outcomes.leads import MOST_LEADS, describe_lead
from graphgen.query.outcomes.rows import add_up, by_asset, by_outcome
from graphgen.query.outcomes.rows import dollars as dollars_of
from graphgen.query.outcomes.totals import AtService, Paid, Service, Totals
from graphgen.rules.market import Market
from graphgen.rules.marks import marked
from graphgen.rules.outcomes import CASH_OUT_STOPS, OUTCOMES
from graphgen.rules.policy import POLICY_VERSION
from graphgen.rules.subgraph import Subgraph
from graphgen.store.assets import Asset, load_assets
from graphgen.store.records import GraphSpec, Node, OutcomeRow
from graphgen.store.scope import Scope
from graphgen.store.summary_records import (
    Exit,
    Held,
    LabelSource,
    Problem,
    SoldNft,
    Summary,
    Total,
    UnfollowedToken,
)
from ingest.address import to_hex
from ingest.labels.sources import source_status
from ingest.store.tokens import load_tokens
from ingest.transfer import ETH, Transfer

MOST_HOLDERS = 100
_NAMED_PER_PROBLEM = 10


def service_of(node: Node) -> Service:
    """A deposit address counts as its exchange."""
    kind = "exchange" if node.stop == "deposit" else node.stop or ""
    return kind, node.owner or node.name or to_hex(node.address)


def summarize(
    totals: Totals,
    spec: GraphSpec,
    scope: Scope,
    market: Market,
    subgraph: Subgraph,
    reasons: Mapping[bytes, str],
) -> Summary:
    """Once its rows are stored. `reasons` says why each incomplete address is so."""
    db, seeds, edges, outcomes = totals.db, totals.seeds(), totals.edges, totals.outcomes
    leaving, leads = totals.leaving(seeds), subgraph.leads[:MOST_LEADS]
    at_seeds = [
        OutcomeRow(seed, "held", row.asset, units, market.worth(row, units))
        for seed, row, units in subgraph.at_seeds
    ]
    keys = {*totals.assets, *(row.asset for row in at_seeds)}
    assets = load_assets(db, keys | {row.asset for lead in leads for row in lead.pairs[0]})
    hops, roles = Counter[int | None](), Counter[str | None]()
    for hop, role, count in totals.nodes():
        hops[hop] += count
        roles[role] += count
    unfollowed = scope.unfollowed_tokens(db, seeds, {*scope.assets, *edges})
    ended = defaultdict(list)
    for row in outcomes:
        ended[row.outcome].append(row)
    # They share out the dollars that left, so they are missing only where all of those are.
    is_priced = not outcomes or any(row.usd is not None for row in outcomes)
    dollars = {
        name: usd or 0.0 if is_priced else None for name, usd in by_outcome(outcomes).items()
    }
    followed, whole = marked(spec.marks, "follow"), add_up(dollars.values())
    arrived = (add_up(dollars_of(one.taint) for one in spec.ties.inflows) if seeds else whole) or 0
    return Summary(
        policy=POLICY_VERSION,
        seeds=len(seeds),
        addresses=hops.total(),
        edges=sum(edges.values()),
        incomplete_addresses=len(reasons),
        by_hop=[hops[hop] for hop in range(max((h + 1 for h in hops if h is not None), default=0))],
        by_role={role: roles[role] for role in sorted(filter(None, roles))},
        left_usd=round(whole - arrived, 2) if whole and arrived else whole,
        arrived_usd=arrived,
        outcomes=dollars,
        outcome_amounts={name: by_asset(ended[name], assets) for name in OUTCOMES if ended[name]},
        least_traced_usd=subgraph.min_traced_usd,
        unpriced_transfers=leaving.unpriced,
        held=_holders(totals.largest("held", MOST_HOLDERS), totals, assets),
        deposited=_holders(totals.largest("deposited", MOST_HOLDERS), totals, assets),
        dead_ends=find_dead_ends(totals, spec, scope.chain, subgraph),
        at_seeds=_holders(at_seeds, totals, assets, most=None),  # no table has the rest
        at_seeds_usd=add_up(row.usd for row in at_seeds),
        leads=[describe_lead(lead, assets, followed) for lead in leads],
        sent_by_seeds=_totals(leaving.paid, leaving.traced, assets),
        exits=_exits(totals.services(), assets),
        unfollowed_tokens=[
            UnfollowedToken(to_hex(address), token.symbol, unfollowed[address])
            for address, token in load_tokens(db, unfollowed).items()
        ],
        problems=_problems(reasons),
        label_sources=label_sources(db),
        sold_nfts=[_sold(*sale, assets[sale.row.asset]) for sale in subgraph.sold_nfts],
    )


def label_sources(db: Connection) -> list[LabelSource]:
    return [LabelSource(s.source, s.addresses, s.synced_at, s.age) for s in source_status(db)]


def _sold(row: Transfer, owner: bytes, nft: Asset) -> SoldNft:
    parties = map(to_hex, (row.sender, owner, row.tx_hash))
    return SoldNft(nft.id, nft.symbol, nft.amount(row.value), *parties)


def _totals(
    paid: Mapping[bytes, Paid], traced: Sequence[OutcomeRow], assets: Mapping[bytes, Asset]
) -> list[Total]:
    sums = {each.asset: each for each in by_asset(traced, assets)}
    found = []
    for key in sorted({*paid, *(row.asset for row in traced)}):
        asset, part = assets[key], sums.get(assets[key].id)
        transfers, value = paid.get(key, (0, 0))
        figures = (part.amount, part.usd) if part else ("0", 0.0)
        found.append(Total(asset.id, asset.symbol, transfers, asset.amount(value), *figures))
    return found


def _holders(
    rows: Sequence[OutcomeRow],
    totals: Totals,
    assets: Mapping[bytes, Asset],
    most: int | None = MOST_HOLDERS,
) -> list[Held]:
    """The largest first: in dollars, and with no prices in the coin."""
    by_address = defaultdict(list)
    for row in rows:
        by_address[row.address].append(row)

    def rank(address: bytes) -> tuple[float, int, bytes]:
        own = by_address[address]
        coin = sum(row.amount for row in own if row.asset == ETH)
        return -sum(row.usd or 0 for row in own), -coin, address

    largest = sorted(by_address, key=rank)
    chosen = {address: by_address[address] for address in largest[:most]}
    names = totals.names(chosen)
    return [
        Held(to_hex(a), names.get(a), add_up(row.usd for row in own), by_asset(own, assets))
        for a, own in chosen.items()
    ]


def _exits(services: Mapping[Service, AtService], assets: Mapping[bytes, Asset]) -> list[Exit]:
    found = [
        Exit(
            *service,
            deposits,
            _totals(paid, ended, assets),
            add_up(row.usd for row in ended),
            business,
        )
        for service, (deposits, business, paid, ended) in sorted(services.items())
    ]
    return sorted(found, key=_by_size)


def _by_size(exit_: Exit) -> tuple[object, ...]:
    """Those that one can call, or that hide the money, come before the rest."""
    amounts = [(total.asset.startswith("0x"), -float(total.traced)) for total in exit_.totals]
    return exit_.stop not in (*CASH_OUT_STOPS, "bridge"), -(exit_.usd or 0), amounts


def _problems(reasons: Mapping[bytes, str]) -> list[Problem]:
    by_reason = defaultdict(list)
    for address, reason in sorted(reasons.items()):
        by_reason[reason].append(to_hex(address))
    return [
        Problem(reason, len(addresses), addresses[:_NAMED_PER_PROBLEM])
        for reason, addresses in sorted(by_reason.items(), key=lambda item: -len(item[1]))
    ]
