"""What a graph comes to, in a few figures."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from sqlalchemy import Connection

from graphgen.query.leads import MOST_LEADS, describe_lead
from graphgen.query.outcomes import add_up, by_asset, by_outcome
from graphgen.rules.market import Market
from graphgen.rules.marks import marked
from graphgen.rules.outcomes import CASH_OUT_STOPS, OUTCOMES
from graphgen.rules.subgraph import Subgraph
from graphgen.store.assets import Asset, load_assets
from graphgen.store.records import (
    Exit,
    GraphSpec,
    Held,
    LabelSource,
    Node,
    OutcomeRow,
    Problem,
    Summary,
    Total,
    UnfollowedToken,
)
from graphgen.store.scope import Scope
from ingest.address import to_hex
from ingest.labels.consensus import source_status
from ingest.store.tokens import load_tokens
from ingest.transfer import ETH, Transfer

MOST_HOLDERS = 100
_NAMED_PER_PROBLEM = 10
Service = tuple[str, str]  # the kind of stop, and its owner


class Tally:
    """Watches the edges go by, and keeps only those that leave a seed or reach an exit."""

    def __init__(self, nodes: Sequence[Node], market: Market) -> None:
        self.nodes, self.market = nodes, market
        self.edges = self.unpriced = 0
        self.assets = {ETH}
        self.seeds = {node.address for node in nodes if node.role == "seed"}
        self.leaving: list[Transfer] = []
        self.ending: list[Transfer] = []

    def watch(self, edges: Iterable[Transfer]) -> Iterator[Transfer]:
        seeds, exits = self.seeds, {node.address for node in self.nodes if node.role == "exit"}
        for edge in edges:
            self.edges += 1
            self.assets.add(edge.asset)
            if edge.sender in seeds and edge.receiver not in seeds:
                self.leaving.append(edge)
                self.unpriced += self.market.worth(edge) is None
            if edge.receiver in exits:
                self.ending.append(edge)
            yield edge


def service_of(node: Node) -> Service:
    """A deposit address counts as its exchange."""
    kind = "exchange" if node.stop == "deposit" else node.stop or ""
    return kind, node.owner or node.name or to_hex(node.address)


def summarize(
    db: Connection,
    spec: GraphSpec,
    scope: Scope,
    subgraph: Subgraph,
    tally: Tally,
    outcomes: Sequence[OutcomeRow],
    reasons: Mapping[bytes, str],
) -> Summary:
    """`reasons` says why each incomplete address is so."""
    nodes, seeds, market = tally.nodes, tally.seeds, tally.market
    leads = subgraph.leads[:MOST_LEADS]
    at_seeds = [
        OutcomeRow(seed, "held", row.asset, units, market.worth(row, units))
        for seed, row, units in subgraph.at_seeds
    ]
    keys = tally.assets | {row.asset for row in (*outcomes, *at_seeds)}
    assets = load_assets(db, keys | {row.asset for lead in leads for row in lead.pairs[0]})
    hops = Counter(node.hop for node in nodes if node.hop is not None)
    unfollowed = scope.unfollowed_tokens(db, seeds, {*scope.assets, *tally.assets})
    ended = defaultdict(list)
    for row in outcomes:
        ended[row.outcome].append(row)
    # They share out the dollars that left, so they are missing only where all of those are.
    is_priced = not outcomes or any(row.usd is not None for row in outcomes)
    dollars = {
        name: usd or 0.0 if is_priced else None for name, usd in by_outcome(outcomes).items()
    }
    followed = marked(spec.marks, "follow")
    return Summary(
        seeds=len(seeds),
        addresses=len(nodes),
        edges=tally.edges,
        incomplete_addresses=len(reasons),
        by_hop=[hops[hop] for hop in range(max(hops, default=-1) + 1)],
        by_role=dict(sorted(Counter(node.role for node in nodes if node.role).items())),
        left_usd=add_up(dollars.values()),
        outcomes=dollars,
        outcome_amounts={name: by_asset(ended[name], assets) for name in OUTCOMES if ended[name]},
        least_traced_usd=subgraph.least,
        unpriced_transfers=tally.unpriced,
        held=_holders(ended["held"], nodes, assets),
        at_seeds=_holders(at_seeds, nodes, assets),
        at_seeds_usd=add_up(row.usd for row in at_seeds),
        leads=[describe_lead(lead, assets, followed) for lead in leads],
        sent_by_seeds=_sent(tally.leaving, subgraph.traced, market, assets),
        exits=_exits(nodes, tally.ending, outcomes, assets),
        unfollowed_tokens=[
            UnfollowedToken(to_hex(address), token.symbol, unfollowed[address])
            for address, token in load_tokens(db, unfollowed).items()
        ],
        problems=_problems(reasons),
        label_sources=label_sources(db),
    )


def label_sources(db: Connection) -> list[LabelSource]:
    return [LabelSource(s.source, s.addresses, s.synced_at, s.age) for s in source_status(db)]


def _sent(
    edges: Sequence[Transfer],
    traced: Mapping[Transfer, int],
    market: Market,
    assets: Mapping[bytes, Asset],
) -> list[Total]:
    parts = [
        OutcomeRow(b"", "", edge.asset, units, market.worth(edge, units))
        for edge in edges
        if (units := traced.get(edge))
    ]
    return _totals(edges, parts, assets)


def _totals(
    edges: Sequence[Transfer], traced: Sequence[OutcomeRow], assets: Mapping[bytes, Asset]
) -> list[Total]:
    sums = {each.asset: each for each in by_asset(traced, assets)}
    counts, values = Counter(edge.asset for edge in edges), Counter[bytes]()
    for edge in edges:
        values[edge.asset] += edge.value
    found = []
    for key in sorted({*counts, *(row.asset for row in traced)}):
        asset, part = assets[key], sums.get(assets[key].id)
        figures = (part.amount, part.usd) if part else ("0", 0.0)
        found.append(
            Total(asset.id, asset.symbol, counts[key], asset.amount(values[key]), *figures)
        )
    return found


def _holders(
    rows: Sequence[OutcomeRow], nodes: Sequence[Node], assets: Mapping[bytes, Asset]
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
    chosen = {address: by_address[address] for address in largest[:MOST_HOLDERS]}
    names = {node.address: node.name for node in nodes if node.address in chosen}
    return [
        Held(to_hex(a), names.get(a), add_up(row.usd for row in own), by_asset(own, assets))
        for a, own in chosen.items()
    ]


def _exits(
    nodes: Sequence[Node],
    edges: Sequence[Transfer],
    outcomes: Sequence[OutcomeRow],
    assets: Mapping[bytes, Asset],
) -> list[Exit]:
    """Money is counted where it enters a deposit address, and not again when it is swept."""
    exits = {node.address: node for node in nodes if node.role == "exit"}
    deposits = {address for address, node in exits.items() if node.stop == "deposit"}
    left_out = deposits | {node.address for node in nodes if node.hop is None}
    paid: defaultdict[Service, list[Transfer]] = defaultdict(list)
    for edge in edges:
        if edge.sender not in left_out:
            paid[service_of(exits[edge.receiver])].append(edge)
    ended = defaultdict(list)
    for row in outcomes:
        if row.address in exits:
            ended[service_of(exits[row.address])].append(row)
    swept = Counter(service_of(exits[address]) for address in deposits)
    business = {service_of(node): node.business for node in exits.values() if node.business}
    found = [
        Exit(
            *service,
            swept[service],
            _totals(paid[service], ended[service], assets),
            add_up(row.usd for row in ended[service]),
            business.get(service),
        )
        for service in sorted({*paid, *ended})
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
