"""What a graph shows of one service or deposit address, and nothing else of it."""

import difflib
from collections import defaultdict
from collections.abc import Collection, Sequence
from datetime import datetime
from typing import NamedTuple

from msgspec import Struct
from sqlalchemy import Connection

from graphgen.query.legs import Leg, legs_at, traced_entries
from graphgen.query.nodes import find_node, read_nodes
from graphgen.query.outcomes.endings import outcomes_at
from graphgen.query.outcomes.rows import add_up, by_asset
from graphgen.query.outcomes.summary import service_of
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
SELECT seed, usd FROM graph_seed_outcomes
WHERE graph_id = %s AND address = ANY(%s) AND (outcome = 'exchange' OR address <> ALL(%s))
"""
_SWEEPS = """
SELECT DISTINCT ON (sender) sender, receiver, tx_hash FROM graph_edges
WHERE graph_id = %s AND sender = ANY(%s) ORDER BY sender, traced = 0, position
"""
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
    stop: str
    owner: str
    address: str | None  # None for a service as a whole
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

    def main_path(self, entry: Leg) -> list[Link]:
        """First to last, each time by the transfer that paid for most."""
        path: dict[int, Link] = {}
        at: int | None = entry.position
        while at is not None and at not in path:
            path[at] = self.links[at]
            at = path[at].paid_by
        return [*reversed(path.values())]


def read_evidence(db: Connection, graph: StoredGraph, subject: str) -> Evidence:
    """`subject` is a service's name, or an address at which the trail ends."""
    nodes, address = _find_subject(db, graph, subject)
    provenance = Provenance(db, graph)
    entries, links = _paths(db, graph, provenance, nodes)
    stop, owner = service_of(nodes[0])
    if not entries:
        raise InputError(f"No traced value reached {address or owner} in the graph {graph.name}.")
    paid = {parse_address(leg.target) for leg in entries}
    receivers = [node for node in nodes if node.address in paid]
    server, at_subject = driver(db), [node.address for node in nodes]
    deposits = [node.address for node in receivers if node.stop == "deposit"]
    ended, unswept = list[OutcomeRow](), list[OutcomeRow]()
    for row in outcomes_at(db, graph, at_subject):
        (unswept if row.address in deposits and row.outcome != "exchange" else ended).append(row)
    assets = load_assets(db, {row.asset for row in (*ended, *unswept)})
    sweeps = {
        to_hex(sender): Sweep(to_hex(wallet), to_hex(tx_hash))
        for sender, wallet, tx_hash in server.execute(_SWEEPS, [graph.id, deposits])
    }
    wallets = {*(to_hex(n.address) for n in receivers), *(s.wallet for s in sweeps.values())}
    listed = {w: own for w in sorted(wallets) if (own := _as_a_service(db, w))}
    on_paths = {end for link in links.values() for end in (link.leg.source, link.leg.target)}
    senders = {parse_address(link.leg.source) for link in links.values()}
    parts = server.execute(_OF_SEEDS, [graph.id, at_subject, deposits]).fetchall()
    starts = {provenance.seed_of(provenance.edge(position)) for position in links}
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
    )


def _find_subject(db: Connection, graph: StoredGraph, typed: str) -> tuple[list[Node], str | None]:
    """The subject's nodes, and its address unless it is a whole service.

    An exchange's wallet stands for the exchange, whose deposit addresses are swept into it.
    """
    exits = read_nodes(db, graph, "role = 'exit' AND stop <> 'innocent'")
    # One owner may have stops of several kinds, such as an exchange and a marked service.
    by_owner = defaultdict(list)
    for node in sorted(exits, key=lambda node: service_of(node)[0] != "exchange"):
        by_owner[service_of(node)[1].casefold()].append(node)
    if (wanted := typed.strip().casefold()) in by_owner:
        return by_owner[wanted], None
    if not wanted.startswith("0x"):
        hint = _owners_like(graph, wanted)
        raise InputError(f"The graph {graph.name} reaches no service {typed[:80]!r}.{hint}")
    address = parse_address(typed)
    found = next((node for node in exits if node.address == address), None)
    if found is None:
        what = "no service or deposit address" if find_node(db, graph, address) else "not"
        raise InputError(f"{to_hex(address)} is {what} in the graph {graph.name}.")
    if found.stop == "exchange":
        return by_owner[service_of(found)[1].casefold()], None
    return [found], to_hex(address)


def _owners_like(graph: StoredGraph, wanted: str) -> str:
    owners = {e.owner.casefold(): e.owner for e in graph.summary.exits if e.stop != "innocent"}
    near = [o for o in owners if wanted in o] or difflib.get_close_matches(wanted, owners)
    choices = ", ".join(owners[each] for each in (near or [*owners])[:5])
    return f" Try {choices}." if choices else ""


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
