"""What a graph shows of one service, deposit address, holder or issuer, and nothing else of it."""

from collections import defaultdict
from collections.abc import Collection, Container, Iterable, Sequence
from datetime import datetime
from typing import NamedTuple

from msgspec import Struct
from sqlalchemy import Connection

from graphgen.query.cases.first_gas import FirstGas
from graphgen.query.cases.held_funds import HeldFunds
from graphgen.query.cases.subjects import Subject, find_subjects
from graphgen.query.legs import Leg, traced_entries
from graphgen.query.nodes import read_nodes
from graphgen.query.open_case import CaseGraph, OpenCase
from graphgen.query.outcomes.endings import outcomes_at
from graphgen.query.outcomes.rows import add_amounts, add_up, by_asset
from graphgen.query.parties import Party, read_parties
from graphgen.query.paths.across import CaseProvenance
from graphgen.rules.grounds import Rule, weakest
from graphgen.store.assets import load_assets
from graphgen.store.records import Node, OutcomeRow, StoredGraph
from graphgen.store.summary_records import Amount
from ingest.address import parse_address, to_hex
from ingest.chains import Chain
from ingest.errors import InputError
from ingest.labels.consensus import Listing, listings
from ingest.labels.label import STOP_CATEGORIES, VOTES
from ingest.labels.sources import SourceStatus, source_status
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


class PathStep(NamedTuple):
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


class Traced(NamedTuple):
    chain: Chain
    graph: StoredGraph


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
    links: dict[int, PathStep]  # every transfer of every path, by position
    origins: list[Origin]
    listed_wallets: dict[str, list[Listing]]
    followed: list[str]  # the addresses on the paths that are marked `follow`
    label_sources: list[SourceStatus]
    read_from: list[tuple[str, datetime, datetime]]
    held: list[HeldFunds]  # of a holder or an issuer: what is to be frozen
    holders: list[Party]
    first_gas: list[FirstGas]  # that an exchange paid
    main: Traced  # where the subject was first found, of which the last three are
    traced_on: list[Traced]  # each chain of the paths

    def main_path(self, entry: Leg) -> list[PathStep]:
        """First to last, each time by the transfer that paid for most."""
        path: dict[int, PathStep] = {}
        at: int | None = entry.position
        while at is not None and at not in path:
            path[at] = self.links[at]
            at = path[at].paid_by
        return [*reversed(path.values())]


def read_evidence(case: OpenCase, typed: str) -> Evidence:
    """Takes a service's or an issuer's name, or an address at which the trail ends."""
    subjects, provenance = find_subjects(case, typed), CaseProvenance(case)
    main, (stop, owner, address, _, held, first_gas) = subjects[0]
    entries, links = _paths(case, provenance, subjects)
    if unsent := [one for one in held if one.is_unsent]:
        takings = _takings(case, unsent, links)
        entries, links = [*entries, *(link.leg for link in takings.values())], links | takings
    if not (entries or held or first_gas):
        raise InputError(
            f"No traced value reached {address or owner} in the graph {case.home.name}."
        )
    paid = {(leg.chain, leg.target) for leg in entries}
    at = [_AtSubject.read(member, subject, paid) for member, subject in subjects]
    listed = {wallet: own for one in at for wallet, own in one.listed.items()}
    on_paths = {end for link in links.values() for end in (link.leg.source, link.leg.target)}
    funded = {parse_address(one.address) for one in first_gas}
    starts = {provenance.seed_of(provenance.edge(position)) for position in links}
    starts |= funded | {parse_address(one.address) for one in unsent}
    origins = _origins(case.members[0], starts, [part for one in at for part in one.of_seeds])
    named = {e.source for own in (*listed.values(), *(o.listings for o in origins)) for e in own}
    read = {main.offset: {*map(to_hex, funded), *(one.address for one in held)}}
    for position, link in links.items():
        read.setdefault(case.member_at(position).offset, set()).add(link.leg.source)
    members = [member for member in case.members if member.offset in read]
    sources = {s.source: s for member in reversed(members) for s in source_status(member.db)}
    return Evidence(
        stop,
        owner,
        address,
        [node for one in at for node in one.receivers],
        {deposit: sweep for one in at for deposit, sweep in one.sweeps.items()},
        sorted(entries, key=_in_time),
        add_amounts(amount for one in at for amount in one.ended),
        add_up(usd for one in at for usd in one.ended_usd),
        add_amounts(amount for one in at for amount in one.unswept),
        dict(sorted(links.items(), key=lambda item: _in_time(item[1].leg))),
        origins,
        listed,
        [m.address for m in case.home.spec.marks if m.kind == "follow" and m.address in on_paths],
        [status for source, status in sources.items() if source in named],
        [row for member in members for row in _read_from(member.db, read[member.offset])],
        held,
        read_parties(main.db, main.graph, [n.address for n in subjects[0][1].nodes])
        if held
        else [],
        first_gas,
        Traced(main.chain, main.graph),
        [Traced(member.chain, member.graph) for member in members],
    )


class _AtSubject(NamedTuple):
    """What one chain's graph shows of it."""

    receivers: list[Node]
    sweeps: dict[str, Sweep]
    ended: list[Amount]
    ended_usd: list[float | None]
    unswept: list[Amount]
    listed: dict[str, list[Listing]]
    of_seeds: list[tuple[bytes, float | None]]

    @classmethod
    def read(cls, member: CaseGraph, subject: Subject, paid: Container[object]) -> "_AtSubject":
        db, graph, server = member.db, member.graph, driver(member.db)
        receivers = [n for n in subject.nodes if (member.chain.name, to_hex(n.address)) in paid]
        ending_at = [] if subject.held else [node.address for node in subject.nodes]
        deposits = [node.address for node in receivers if node.stop == "deposit"]
        ended, unswept = list[OutcomeRow](), list[OutcomeRow]()
        for row in outcomes_at(db, graph, ending_at):
            is_unswept = row.address in deposits and row.outcome != "exchange"
            (unswept if is_unswept else ended).append(row)
        assets = load_assets(db, {row.asset for row in (*ended, *unswept)})
        sweeps = {
            to_hex(sender): Sweep(to_hex(wallet), to_hex(tx_hash))
            for sender, wallet, tx_hash in server.execute(_SWEEPS, [graph.id, deposits])
        }
        wallets = {*(to_hex(n.address) for n in receivers), *(s.wallet for s in sweeps.values())}
        wallets |= {one.payment.payer for one in subject.first_gas if one.payment}
        return cls(
            receivers,
            sweeps,
            by_asset(ended, assets),
            [row.usd for row in ended],
            by_asset(unswept, assets),
            {wallet: own for wallet in sorted(wallets) if (own := _as_a_service(db, wallet))},
            server.execute(_OF_SEEDS, [graph.id, ending_at, deposits]).fetchall(),
        )


def _in_time(leg: Leg) -> tuple[datetime, int]:
    return leg.time, leg.position


def _read_from(db: Connection, addresses: Iterable[str]) -> list[tuple[str, datetime, datetime]]:
    return driver(db).execute(_READ_FROM, [[*map(parse_address, addresses)]]).fetchall()


def _paths(
    case: OpenCase, provenance: CaseProvenance, subjects: Iterable[tuple[CaseGraph, Subject]]
) -> tuple[list[Leg], dict[int, PathStep]]:
    """The traced transfers into the subject, and by position every transfer that led to those."""
    entries = [
        member.offset + position
        for member, subject in subjects
        for position in traced_entries(member.db, member.graph, [n.address for n in subject.nodes])
    ]
    legs, links = case.legs_at(provenance.ancestry(entries)), dict[int, PathStep]()
    for position in legs:
        for at, _ in provenance.main_path(position, links):
            if at not in links:
                edge, returned_in = provenance.edge(at), provenance.returned_in(at)
                rule, weak = Rule(edge.rule or Rule.UNRECORDED), at
                if before := links.get(-1 if edge.paid_by is None else edge.paid_by):
                    earlier = links[before.weakest].rule
                    weak = before.weakest if weakest(earlier, rule) == earlier else at
                shown = returned_in and to_hex(returned_in)
                links[at] = PathStep(legs[at], rule, edge.paid_by, shown or None, weak)
    return [legs[position] for position in entries], links


def _takings(
    case: OpenCase, unsent: Sequence[HeldFunds], traced: Collection[int]
) -> dict[int, PathStep]:
    """The payments to seeds in the assets that they still hold. No path leads up to these."""
    db, graph, *_ = case.members[0]
    wanted = {(one.address, one.asset) for one in unsent}
    found = driver(db).execute(_TAKINGS, [graph.id, [parse_address(seed) for seed, _ in wanted]])
    legs = case.legs_at([position for (position,) in found if position not in traced])
    return {
        at: PathStep(leg, Rule.PAID_TO_SEED, None, None, at)
        for at, leg in legs.items()
        if (leg.target, leg.asset) in wanted
    }


def _origins(
    home: CaseGraph,
    starts: Collection[bytes | None],
    parts: Sequence[tuple[bytes, float | None]],
) -> list[Origin]:
    """The seeds whose money is on the paths, the largest first."""
    db, graph, *_ = home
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
