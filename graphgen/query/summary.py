"""What a graph comes to, in a few figures."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from sqlalchemy import Connection

from graphgen.store.assets import Asset, load_assets
from graphgen.store.records import Exit, LabelSource, Node, Problem, Summary, Total, UnfollowedToken
from graphgen.store.scope import Scope
from ingest.address import to_hex
from ingest.labels.consensus import source_status
from ingest.store.tokens import load_tokens
from ingest.transfer import Transfer

_NAMED_PER_PROBLEM = 10
Traced = tuple[Transfer, int]


class Tally:
    """Watches the edges go by, and keeps only those that leave a seed or reach an exit."""

    def __init__(self, nodes: Sequence[Node]) -> None:
        self.nodes, self.edges = nodes, 0
        self.seeds = {node.address for node in nodes if node.role == "seed"}
        self.leaving: list[Traced] = []
        self.ending: list[Traced] = []

    def watch(self, edges: Iterable[Traced]) -> Iterator[Traced]:
        seeds, exits = self.seeds, {node.address for node in self.nodes if node.role == "exit"}
        for edge in edges:
            self.edges += 1
            if edge[0].sender in seeds and edge[0].receiver not in seeds:
                self.leaving.append(edge)
            if edge[0].receiver in exits:
                self.ending.append(edge)
            yield edge


def summarize(db: Connection, scope: Scope, tally: Tally, reasons: Mapping[bytes, str]) -> Summary:
    """`reasons` says why each incomplete address is so."""
    assets = load_assets(db, scope.options.assets)
    nodes, seeds = tally.nodes, tally.seeds
    hops = Counter(node.hop for node in nodes if node.hop is not None)
    unfollowed = scope.unfollowed_tokens(db, seeds)
    return Summary(
        seeds=len(seeds),
        addresses=len(nodes),
        edges=tally.edges,
        incomplete_addresses=len(reasons),
        by_hop=[hops[hop] for hop in range(max(hops, default=-1) + 1)],
        by_role=dict(sorted(Counter(node.role for node in nodes if node.role).items())),
        sent_by_seeds=totals(tally.leaving, assets),
        exits=_exits(nodes, tally.ending, assets),
        unfollowed_tokens=[
            UnfollowedToken(to_hex(address), token.symbol, unfollowed[address])
            for address, token in load_tokens(db, unfollowed).items()
        ],
        problems=_problems(reasons),
        label_sources=[
            LabelSource(status.source, status.addresses, status.synced_at, status.age)
            for status in source_status(db)
        ],
    )


def totals(edges: Iterable[Traced], assets: Mapping[bytes, Asset]) -> list[Total]:
    """One for each asset, ETH first: amounts of different assets are never added."""
    sums: defaultdict[bytes, list[int]] = defaultdict(lambda: [0, 0, 0])
    for transfer, traced in edges:
        figures = sums[transfer.asset]
        figures[0] += 1
        figures[1] += transfer.value
        figures[2] += traced
    return [
        Total(asset.id, asset.symbol, count, asset.amount(value), asset.amount(traced))
        for asset, (count, value, traced) in ((assets[key], sums[key]) for key in sorted(sums))
    ]


def _exits(
    nodes: Sequence[Node], edges: Sequence[Traced], assets: Mapping[bytes, Asset]
) -> list[Exit]:
    """Money that a deposit address sweeps is counted once, where it reaches the exchange."""
    exits = [node for node in nodes if node.role == "exit"]
    deposits = Counter(node.owner for node in exits if node.stop == "deposit")
    services = {
        node.address: (node.stop or "", node.owner or node.name or to_hex(node.address))
        for node in exits
        if node.stop != "deposit"
    }
    off_trail = {node.address for node in nodes if node.hop is None}
    reached: dict[tuple[str, str], list[Traced]] = {("exchange", o or ""): [] for o in deposits}
    for edge in edges:
        if edge[0].receiver in services and edge[0].sender not in off_trail:
            reached.setdefault(services[edge[0].receiver], []).append(edge)
    found = [
        Exit(stop, owner, deposits[owner] if stop == "exchange" else 0, totals(paid, assets))
        for (stop, owner), paid in sorted(reached.items())
    ]
    return sorted(
        found,
        key=lambda exit_: (
            [(t.asset != "ETH", -float(t.traced)) for t in exit_.totals] or [(True, 1)]
        ),
    )


def _problems(reasons: Mapping[bytes, str]) -> list[Problem]:
    by_reason = defaultdict(list)
    for address, reason in sorted(reasons.items()):
        by_reason[reason].append(to_hex(address))
    return [
        Problem(reason, len(addresses), addresses[:_NAMED_PER_PROBLEM])
        for reason, addresses in sorted(by_reason.items(), key=lambda item: -len(item[1]))
    ]
