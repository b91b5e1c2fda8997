"""`mark`: changes what the user has decided about an address, and builds the graph again."""

import dataclasses
import logging

from msgspec.structs import replace
from sqlalchemy import Connection

from graphgen.crawl.builder import Builder
from graphgen.crawl.limits import CrawlLimits
from graphgen.crawl.old_thefts import has_old_thieves, with_true_thieves
from graphgen.crawl.seeds import graph_lock
from graphgen.query.nodes import find_node
from graphgen.query.outcomes.summary import label_sources
from graphgen.rules.marks import MARK_KINDS, Mark
from graphgen.store.graphs import require_settled
from graphgen.store.marks import save_marks
from graphgen.store.records import GraphSpec, StoredGraph
from graphgen.store.runs import Run
from ingest.address import ZERO_ADDRESS, parse_address, to_hex
from ingest.errors import InputError, ProviderError
from ingest.fetch.source import Source
from ingest.store.coverage import Tip
from ingest.store.database import Store
from scamgraph.jobs.context import JobContext
from scamgraph.jobs.notes import clean_words

log = logging.getLogger(__name__)


def make_mark(address: str, kind: str, note: str = "", name: str = "") -> Mark:
    """Checks and cleans what a person typed."""
    raw = parse_address(address)
    known = next((each for each in MARK_KINDS if each == kind.strip().lower()), None)
    if known is None:
        raise InputError(f"There is no mark {kind[:40]!r}; choose from {', '.join(MARK_KINDS)}.")
    if name.strip() and known != "service":
        raise InputError("Only a service takes a name. Put anything else in the note.")
    if known == "follow" and raw == ZERO_ADDRESS:
        raise InputError("The zero address cannot be followed: nobody holds its key.")
    name, note = clean_words(name, note)
    return Mark(to_hex(raw), known, note, name)


def check_change(store: Store, name: str, address: bytes, mark: Mark | None) -> None:
    """Raises what `change_mark` would for a typing slip, which should count as no failed run."""
    with store.transaction() as db:
        _marks_after(db, require_settled(db, name), address, mark)


def change_mark(
    context: JobContext, name: str, address: bytes, mark: Mark | None, limits: CrawlLimits
) -> tuple[StoredGraph, int]:
    """Replaces the address's mark or, given None, removes it. Also gives the number of calls."""
    store = context.store
    check_change(store, name, address, mark)

    async def work(source: Source | None, run: Run) -> StoredGraph:
        async with store.lock(graph_lock(name)):
            with store.transaction() as db:
                graph = require_settled(db, name)
            builder = context.builder(source, limits)
            graph = await _as_it_stands(builder, graph)
            with store.transaction() as db:
                spec = replace(graph.spec, marks=_marks_after(db, graph, address, mark))
                save_marks(db, graph, spec.marks, to_hex(address))
            graph = await _build(builder, spec, graph.tip)
        run.outcome = "complete" if graph.complete else "incomplete"
        return graph

    return context.run(f"mark {name}", limits, work)


async def _as_it_stands(builder: Builder, graph: StoredGraph) -> StoredGraph:
    """What the labels have changed is news, so it is found apart from the mark's own changes."""
    with builder.store.transaction() as db:
        is_current = label_sources(db) == graph.summary.label_sources
    if is_current and not has_old_thieves(graph.spec):
        return graph
    graph = await with_true_thieves(builder, graph)
    await _build(builder, graph.spec, graph.tip)
    with builder.store.transaction() as db:
        return require_settled(db, graph.name)


async def _build(builder: Builder, spec: GraphSpec, tip: Tip) -> StoredGraph:
    """Most marks need nothing new, so the store stands in for a provider that cannot be had."""
    from_store, graph = dataclasses.replace(builder, source=None), None
    if not tip.hash:  # it was built from files, and stays so if it can
        graph = await from_store.build(spec, tip)
    if builder.source and not (graph and graph.complete):
        try:
            graph = await builder.build(spec, await builder.source.pin(tip))
        except ProviderError as error:
            log.warning("%s", error)
    return graph or await from_store.build(spec, tip)


def _marks_after(
    db: Connection, graph: StoredGraph, raw: bytes, mark: Mark | None
) -> tuple[Mark, ...]:
    """The graph's marks with this change, sorted so that the order of marking has no effect."""
    address, marks = to_hex(raw), {each.address: each for each in graph.spec.marks}
    if marks.pop(address, None) is None:
        if mark is None:
            raise InputError(f"{address} has no mark in the graph {graph.name}.")
        is_lead = any(lead.target == address for lead in graph.summary.leads)
        if not is_lead and not find_node(db, graph, raw):
            raise InputError(f"{address} is not in the graph {graph.name}, nor one of its leads.")
    if mark:
        marks[address] = mark
    return tuple(marks[each] for each in sorted(marks))
