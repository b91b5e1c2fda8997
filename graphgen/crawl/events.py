"""Turns the difference between a graph and its next build into events."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass

from msgspec.structs import replace
from sqlalchemy import Connection

from graphgen.crawl.quiet import Quiet
from graphgen.query.cases.notable import Facts, cash_outs, holders, moves, seed_facts, transfer_key
from graphgen.query.cases.removals import (
    NEW_RULES,
    UNREACHED,
    VANISHED,
    Cause,
    explain_removals,
    no_longer_a_seed,
    now_a_stop,
)
from graphgen.store.contents import all_nodes
from graphgen.store.events import Event, add_events, awaited_events, stop_awaiting
from graphgen.store.records import GraphSpec, Node, StoredGraph
from ingest.address import parse_address, to_hex
from ingest.store.coverage import Tip
from ingest.store.tips import newest_tip
from ingest.transfer import Transfer

_SWEPT_SHARE = 0.9  # of a deposit, that must have been told as it left; gas takes the rest


@dataclass(frozen=True)
class Known:
    """What the user knows of a graph: what it holds, and what was told of its drafts."""

    graph: StoredGraph
    seeds: Facts
    holders: list[bytes]
    facts: Facts  # the seeds among them
    awaited: Facts
    among: Collection[bytes] | None  # the only addresses whose transfers can change; None: any
    nodes: Mapping[bytes, Node]  # only where some blocks of the next build are to be no news

    @classmethod
    def of(
        cls,
        db: Connection,
        graph: StoredGraph,
        spec: GraphSpec,
        among: Collection[bytes] | None = None,
    ) -> "Known":
        seeds, holding = seed_facts(db, graph), holders(db, graph, among)
        # A graph with no outcomes is from a release that traced other amounts.
        paid = cash_outs(db, graph, among, untraced=not graph.summary.outcomes)
        facts = seeds | paid | moves(db, graph, seeds, holding, graph.tip.final)
        is_quiet = graph.quiet_through is not None or _differ(spec, graph.spec)
        nodes = all_nodes(db, graph.id) if is_quiet else {}
        return cls(graph, seeds, holding, facts, awaited_events(db, graph.id), among, nodes)

    def is_edited(self, spec: GraphSpec) -> bool:
        """Whether the user has changed what the graph is."""
        return _differ(spec, self.graph.spec)


def _differ(spec: GraphSpec, other: GraphSpec) -> bool:
    return replace(spec, theft_records=other.theft_records) != other


def quiet_through(known: Known | None, spec: GraphSpec, seeds: Set[bytes], tip: Tip) -> int | None:
    """The last block whose transfers are no news, as a first build or the user brought them in."""
    if known is None or (known.is_edited(spec) and seeds.isdisjoint(known.seeds)):
        return tip.number
    return known.graph.tip.number if known.is_edited(spec) else known.graph.quiet_through


def record_events(
    db: Connection,
    known: Known,
    graph: StoredGraph,
    nodes: Sequence[Node],
    removed: Sequence[Transfer],
    quiet: int | None,
) -> None:
    """`graph` is the known one as it now is, or a draft of it. `removed` is what it has lost."""
    before, by_address = known.graph, {node.address: node for node in nodes}
    is_draft, is_resumed = graph.id != before.id, before.tip.number == graph.tip.number
    is_edited = known.is_edited(graph.spec) or (is_resumed and before.quiet_through is not None)
    facts = seed_facts(db, graph) | cash_outs(db, graph, known.among)
    facts |= moves(db, graph, known.seeds, known.holders, before.tip.final)
    hush = None if quiet is None else Quiet.of(quiet, before, known.nodes, graph.spec, facts)
    found: list[tuple[Event, bytes | None]] = [
        (event, key if is_draft else None)
        for key, event in _new_facts(known, facts, by_address)
        if (not is_edited if event.block is None else not (hush and hush.hides(event)))
    ]
    if not is_draft:
        settled = {
            key: event
            for key, event in known.awaited.items()
            if key in facts or _would_hold(db, graph, event)
        }
        stop_awaiting(db, settled.values())
        lost = {key: e for key, e in (known.facts | settled).items() if key not in facts}
        taken = _taken_back(db, before, graph, lost, by_address, removed, quiet)
        found += [(e, None) for e in taken if not is_edited or e.reason == VANISHED.reason]
    add_events(db, before.id, found)


def _would_hold(db: Connection, graph: StoredGraph, event: Event) -> bool:
    """If it were still true. The sweep that showed a deposit may be in any block seen so far."""
    if not graph.complete or (event.block or 0) > graph.last_block:
        return False
    newest = newest_tip(db) if event.stop == "deposit" else None
    return newest is None or graph.tip.number >= newest.number


def _new_facts(
    known: Known, facts: Facts, nodes: Mapping[bytes, Node]
) -> Iterator[tuple[bytes, Event]]:
    """A deposit and its sweep are one event, whichever of them was seen first."""
    old = known.facts | known.awaited
    last_passed_on: dict[str | None, int] = {}
    for event in old.values():
        if event.kind == "cash_out" and event.block:
            last_passed_on[event.source] = max(event.block, last_passed_on.get(event.source, 0))
    deposits = {event.address for event in old.values() if event.stop == "deposit"}
    told: defaultdict[tuple[str | None, str | None], float] = defaultdict(float)
    for event in old.values():
        if event.kind == "cash_out":
            told[event.source, event.asset] += float(event.traced or 0)
    for key, event in facts.items():
        if key in old or _is_sweep(event, nodes):
            continue
        is_new_deposit = event.stop == "deposit" and event.address not in deposits
        if is_new_deposit and (event.block or 0) <= last_passed_on.get(event.address, -1):
            pot, needed = (event.address, event.asset), _SWEPT_SHARE * float(event.traced or 0)
            if told[pot] >= needed:
                told[pot] -= needed
                continue
        yield key, event


def _is_sweep(event: Event, nodes: Mapping[bytes, Node]) -> bool:
    sender = nodes.get(parse_address(event.source)) if event.source else None
    return sender is not None and sender.stop == "deposit"


def _taken_back(
    db: Connection,
    before: StoredGraph,
    graph: StoredGraph,
    lost: Facts,
    nodes: Mapping[bytes, Node],
    removed: Sequence[Transfer],
    quiet: int | None,
) -> Iterator[Event]:
    dropped = {
        seed: no_longer_a_seed(seed, graph.spec)
        for seed, event in lost.items()
        if event.kind == "seed_added"
    }
    for seed in sorted(dropped):
        yield Event(kind="seed_dropped", address=to_hex(seed), reason=dropped[seed].reason)
    otherwise, least = UNREACHED, graph.summary.least_traced_usd or 0
    capped = Cause(None, f"The least sum followed has risen to ${least:,.0f}.")
    if before.summary.policy != graph.summary.policy:
        otherwise = NEW_RULES
    elif least > (before.summary.least_traced_usd or least):
        otherwise = capped
    causes = explain_removals(db, removed, nodes, dropped, otherwise)
    of_key = {transfer_key("cash_out", row): c for row, c in zip(removed, causes, strict=True)}
    deposits = {event.address for event in lost.values() if event.stop == "deposit"}
    for key, event in lost.items():
        was_told = key in of_key or quiet is None or (event.block or 0) > quiet
        is_sweep = event.source in deposits
        if event.kind == "cash_out" and event.traced != "0" and was_told and not is_sweep:
            cause = of_key.get(key) or _cause_of(event, nodes, otherwise)
            if cause != capped:  # it is no longer looked at, and no less true
                yield replace(event, kind="cash_out_taken_back", reason=cause.reason)
    for (address, reason), transfers in Counter(causes).items():
        yield Event(kind="edges_taken_back", address=address, reason=reason, transfers=transfers)


def _cause_of(event: Event, nodes: Mapping[bytes, Node], otherwise: Cause) -> Cause:
    """Of a cash-out that is still an edge, or that only a draft ever held."""
    sender, receiver = (nodes.get(parse_address(a or "")) for a in (event.source, event.address))
    if sender and sender.stop:
        return now_a_stop(sender)
    if receiver and receiver.stop != event.stop:
        why = f" {otherwise.reason}" * (otherwise == NEW_RULES)
        return Cause(
            event.address, f"{event.address} no longer counts as a stop ({event.stop}).{why}"
        )
    return otherwise
