"""`mark`: changes what the user has decided about an address, and builds the graph again."""

from msgspec.structs import replace

from graphgen.crawl.across.following import follow_case
from graphgen.crawl.builder import Builder
from graphgen.crawl.limits import CrawlLimits
from graphgen.crawl.old_thefts import has_old_thieves, with_true_thieves
from graphgen.crawl.rebuilding import rebuild
from graphgen.crawl.seeds import graph_lock
from graphgen.query.nodes import find_node
from graphgen.query.outcomes.summary import label_sources
from graphgen.rules.marks import MARK_KINDS, Mark
from graphgen.store.cases import other_parts
from graphgen.store.graphs import require_settled
from graphgen.store.records import StoredGraph
from graphgen.store.runs import Run
from graphgen.store.steering import save_steering
from graphgen.store.summary_records import Problem
from ingest.address import ZERO_ADDRESS, parse_address, to_hex
from ingest.errors import InputError
from ingest.fetch.source import Source
from ingest.store.database import Store
from scamgraph.jobs.context import JobContext
from scamgraph.jobs.notes import clean_words
from scamgraph.jobs.other_chains import Connections

_NOT_BUILT = "A mark has changed, and the graph has not been built again since."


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
        graph = require_settled(db, name)
    _marks_after(store, graph, address, mark)


def change_mark(
    context: JobContext, name: str, address: bytes, mark: Mark | None, limits: CrawlLimits
) -> tuple[StoredGraph, int]:
    """Replaces the address's mark or, given None, removes it. Also gives the number of calls."""
    context, name = context.home_of(name)
    store = context.store
    check_change(store, name, address, mark)

    async def work(source: Source | None, run: Run) -> StoredGraph:
        async with store.lock(graph_lock(name)):
            with store.transaction() as db:
                graph = require_settled(db, name)
            builder = context.builder(source, limits)
            graph = await _as_it_stands(builder, graph)
            spec = replace(graph.spec, marks=_marks_after(store, graph, address, mark))
            with store.transaction() as db:
                save_steering(db, graph, spec, Problem(_NOT_BUILT, 1, [to_hex(address)]))
            await rebuild(builder, spec, graph.tip)
            async with Connections(context, builder) as others:
                graph = await follow_case(builder, others, name, "edit")
        run.outcome = "complete" if graph.is_whole else "incomplete"
        return graph

    return context.run(f"mark {name}", limits, work)


async def _as_it_stands(builder: Builder, graph: StoredGraph) -> StoredGraph:
    """What the labels have changed is news, so it is found apart from the mark's own changes."""
    with builder.store.transaction() as db:
        is_current = label_sources(db) == graph.summary.label_sources
    if is_current and not has_old_thieves(graph.spec):
        return graph
    graph = await with_true_thieves(builder, graph)
    await rebuild(builder, graph.spec, graph.tip)
    with builder.store.transaction() as db:
        return require_settled(db, graph.name)


def _marks_after(
    store: Store, graph: StoredGraph, raw: bytes, mark: Mark | None
) -> tuple[Mark, ...]:
    """The graph's marks with this change, sorted so that the order of marking has no effect."""
    address, marks = to_hex(raw), {each.address: each for each in graph.spec.marks}
    if marks.pop(address, None) is None:
        if mark is None:
            raise InputError(f"{address} has no mark in the graph {graph.name}.")
        graphs = [(store, graph), *other_parts(store, graph)]
        # A lead on another chain is followed by a link, and not by a mark.
        is_cleared = mark.kind == "innocent" and any(e.target == address for e in graph.case.leads)
        if not (is_cleared or any(_holds(*one, raw) for one in graphs)):
            raise InputError(f"{address} is not in the graph {graph.name}, nor one of its leads.")
    if mark:
        marks[address] = mark
    return tuple(marks[each] for each in sorted(marks))


def _holds(store: Store, graph: StoredGraph, address: bytes) -> bool:
    with store.transaction() as db:
        is_lead = any(lead.target == to_hex(address) for lead in graph.summary.leads)
        return is_lead or find_node(db, graph, address) is not None
