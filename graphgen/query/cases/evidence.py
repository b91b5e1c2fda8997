"""What a graph shows of one service, deposit address, holder or issuer, and nothing else of it."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from datetime import datetime
from operator import attrgetter
from typing import NamedTuple

from msgspec import Struct
from sqlalchemy import Connection

from graphgen.query.cases.first_gas import FirstGas
from graphgen.query.cases.held_funds import HeldFunds
from graphgen.query.cases.subjects import find_subject
from graphgen.query.legs import Leg, legs_at, traced_entries
from graphgen.query.nodes import read_nodes
from graphgen.query.outcomes.endings import outcomes_at
from graphgen.query.outcomes.rows import add_up, by_asset
from graphgen.query.parties import Party, read_parties
from graphgen.query.paths.provenance import Provenance
from graphgen.rules.grounds import Rule, weakest
from graphgen.store.assets import load_assets
from graphgen.store.records import Amount, Node, OutcomeRow, StoredGraph
from ingest.address import parse_address, to_hex
from ingest.errors import InputError
from ingest.labels.consensus import Listing, SourceStatus, listings, source_status
from ingest.labels.label import STOP_CATEGORIES, VOTES
from ingest.store.database import driver

_OF_SEEDS = """
SELECT seed, usd FROM graph_seed_parts
WHERE graph_id = %s AND address = ANY(%s) AND (outcome = 'exchange' OR address <> ALL(%s))
"""
_SWEEPS = """
SELECT DISTINCT ON (sender) sender, receiver, tx_hash FROM graph_edges
WHERE graph_id = %s AND sender = ANY(%s) ORDER BY sender, traced = 0, position
"""
_TAKINGS = "SELECT position FROM graph_edges WHERE graph_id = %s AND receiver = ANY(%s)"
_READ_FROM = """
SELECT origin, min(read_at), max(read_at) FROM coverage
WHERE address = ANY(%s) OR address = '' GROUP BY origin ORDER BY origin
"""


class Link(NamedTuple):
    """A transfer on a path."""

    leg: Leg
    rule: Rule
    paid_by: int | None  # the position of the transfer that paid for most of it
    returned_in: str | None  # the transaction by which a contract had given that money back
    weakest: int  # the position of the weakest step on its main path


class Sweep(NamedTuple):
    """What shows an address to be a deposit address."""

    wallet: str
    tx_hash: str


class Origin(Struct, frozen=True):
    seed: str
    usd: float | None  # of what ended at the subject; None if that is not known
    thefts: list[str]
    listings: list[Listing]


class Evidence(Struct, frozen=True):
    stop: str  # or "holder", or "issuer"
    owner: str
    address: str | None  # None for a service as a whole, and for an issuer
    receivers: list[Node]
    sweeps: dict[str, Sweep]
    entries: list[Leg]  # the traced transfers into it, in time order
    ended: list[Amount]  # dollars are those of the day on which the money left a seed
    ended_usd: float | None
    unswept: list[Amount]  # what has lain at its deposit addresses for days
    links: dict[int, Link]  # every transfer of every path, by position
    origins: list[Origin]
    listed_wallets: dict[str, list[Listing]]
    followed: list[str]  # the addresses on the paths that are marked `follow`
    label_sources: list[SourceStatus]
    read_from: list[tuple[str, datetime, datetime]]
    held: list[HeldFunds]  # of a holder or an issuer: what is to be frozen
    holders: list[Party]
    first_gas: list[FirstGas]  # that an exchange paid

    def main_path(self, entry: Leg) -> list[Link]:
        """First to last, each time by the transfer that paid for most."""
        path: dict[int, Link] = {}
        at: int | None = entry.position
        while at is not None and at not in path:
            path[at] = self.links[at]
            at = path[at].paid_by
        return [*reversed(path.values())]


def read_evidence(db: Connection, graph: StoredGraph, subject: str) -> Evidence:
    """`subject` is a service's or an issuer's name, or an address at which the trail ends."""
    stop, owner, address, nodes, held, first_gas = find_subject(db, graph, subject)
    provenance = Provenance(db, graph)
    entries, links = _paths(db, graph, provenance, nodes)
    if unsent := [one for one in held if one.is_unsent]:
        takings = _takings(db, graph, unsent, links)
        entries = sorted(
            [*entries, *(link.leg for link in takings.values())], key=attrgetter("position")
        )
        links = dict(sorted((links | takings).items()))
    if not (entries or held or first_gas):
        raise InputError(f"No traced value reached {address or owner} in the graph {graph.name}.")
    paid = {parse_address(leg.target) for leg in entries}
    receivers = [node for node in nodes if node.address in paid]
    server, at_subject = driver(db), [node.address for node in nodes]
    deposits = [node.address for node in receivers if node.stop == "deposit"]
    ended, unswept = list[OutcomeRow](), list[OutcomeRow]()
    for row in () if held else outcomes_at(db, graph, at_subject):
        (unswept if row.address in deposits and row.outcome != "exchange" else ended).append(row)
    assets = load_assets(db, {row.asset for row in (*ended, *unswept)})
    sweeps = {
        to_hex(sender): Sweep(to_hex(wallet), to_hex(tx_hash))
        for sender, wallet, tx_hash in server.execute(_SWEEPS, [graph.id, deposits])
    }
    wallets = {*(to_hex(n.address) for n in receivers), *(s.wallet for s in sweeps.values())}
    wallets |= {one.payment.payer for one in first_gas if one.payment}
    listed = {w: own for w in sorted(wallets) if (own := _as_a_service(db, w))}
    on_paths = {end for link in links.values() for end in (link.leg.source, link.leg.target)}
    senders = {parse_address(link.leg.source) for link in links.values()}
    funded = {parse_address(one.address) for one in first_gas}
    senders |= funded | {parse_address(one.address) for one in held}
    parts = [] if held else server.execute(_OF_SEEDS, [graph.id, at_subject, deposits]).fetchall()
    starts = {provenance.seed_of(provenance.edge(position)) for position in links}
    starts |= funded | {parse_address(one.address) for one in unsent}
    origins = _origins(db, graph, starts, parts)
    named = {e.source for own in (*listed.values(), *(o.listings for o in origins)) for e in own}
    return Evidence(
        stop,
        owner,
        address,
        receivers,
        sweeps,
        entries,
        by_asset(ended, assets),
        add_up(row.usd for row in ended),
        by_asset(unswept, assets),
        links,
        origins,
        listed,
        [m.address for m in graph.spec.marks if m.kind == "follow" and m.address in on_paths],
        [status for status in source_status(db) if status.source in named],
        server.execute(_READ_FROM, [list(senders)]).fetchall(),
        held,
        read_parties(db, graph, at_subject) if held else [],
        first_gas,
    )


def _paths(
    db: Connection, graph: StoredGraph, provenance: Provenance, nodes: Sequence[Node]
) -> tuple[list[Leg], dict[int, Link]]:
    """The traced transfers into the nodes, and by position every transfer that led to those."""
    entries = traced_entries(db, graph, [node.address for node in nodes])
    legs, links = legs_at(db, graph, provenance.ancestry(entries)), dict[int, Link]()
    for position in legs:
        for at, _ in provenance.main_path(position, links):
            if at not in links:
                edge, returned_in = provenance.edge(at), provenance.returned_in(at)
                rule, weak = Rule(edge.rule or Rule.UNRECORDED), at
                if before := links.get(-1 if edge.paid_by is None else edge.paid_by):
                    earlier = links[before.weakest].rule
                    weak = before.weakest if weakest(earlier, rule) == earlier else at
                shown = returned_in and to_hex(returned_in)
                links[at] = Link(legs[at], rule, edge.paid_by, shown or None, weak)
    return [legs[position] for position in sorted(entries)], dict(sorted(links.items()))


def _takings(
    db: Connection, graph: StoredGraph, unsent: Sequence[HeldFunds], traced: Collection[int]
) -> dict[int, Link]:
    """The payments to seeds in the assets that they still hold. No path leads up to these."""
    wanted = {(one.address, one.asset) for one in unsent}
    found = driver(db).execute(_TAKINGS, [graph.id, [parse_address(seed) for seed, _ in wanted]])
    legs = legs_at(db, graph, [position for (position,) in found if position not in traced])
    return {
        at: Link(leg, Rule.PAID_TO_SEED, None, None, at)
        for at, leg in legs.items()
        if (leg.target, leg.asset) in wanted
    }


def _origins(
    db: Connection,
    graph: StoredGraph,
    starts: Collection[bytes | None],
    parts: Sequence[tuple[bytes, float | None]],
) -> list[Origin]:
    """The seeds whose money is on the paths, the largest first."""
    sums: defaultdict[bytes, list[float | None]] = defaultdict(list)
    for seed, usd in parts:
        sums[seed].append(usd)
    seeds = [node.address for node in read_nodes(db, graph, "role = 'seed'")]
    found = [
        Origin(
            to_hex(seed),
            add_up(sums[seed]) if seed in sums else None,
            [to_hex(tx_hash) for tx_hash, thief in graph.spec.thefts if thief == seed],
            [each for each in listings(db, seed) if each.category in VOTES],
        )
        for seed in seeds
        if seed in starts or seed in sums
    ]
    return sorted(found, key=lambda origin: -(origin.usd or 0))


def _as_a_service(db: Connection, wallet: str) -> list[Listing]:
    return [e for e in listings(db, parse_address(wallet)) if e.category in STOP_CATEGORIES]
