"""`link` and `unlink`: the user's own finding of where traced money came out."""

from collections.abc import Awaitable, Callable

from msgspec.structs import replace

from graphgen.crawl.across.following import follow_case
from graphgen.crawl.across.linking import End, resolve_link
from graphgen.crawl.across.sites import Sites
from graphgen.crawl.limits import CrawlLimits
from graphgen.crawl.seeds import graph_lock
from graphgen.rules.ties import UserLink
from graphgen.store.cases import save_links
from graphgen.store.graphs import require_settled
from graphgen.store.records import StoredGraph
from graphgen.store.runs import Run
from ingest.errors import InputError
from ingest.fetch.source import Source
from scamgraph.jobs.context import JobContext
from scamgraph.jobs.ens import resolve_name
from scamgraph.jobs.notes import clean_words
from scamgraph.jobs.other_chains import Connections

Links = tuple[UserLink, ...]


def add_link(
    context: JobContext, name: str, source: str, target: str, note: str, limits: CrawlLimits
) -> tuple[StoredGraph, int]:
    """Replaces a link between the same two. Also gives the number of calls."""
    ends, note = (_end(context, source), _end(context, target)), clean_words("", note)[1]

    async def added(sites: Sites, graph: StoredGraph) -> Links:
        links, wanted = graph.spec.ties.links, tuple(map(str, ends))
        if any((link.source, link.target) == wanted for link in links):
            return tuple(
                replace(k, note=note) if (k.source, k.target) == wanted else k for k in links
            )
        return *links, await resolve_link(sites, graph, *ends, note)

    return _change(context, name, added, limits)


def remove_link(
    context: JobContext, name: str, source: str, target: str | None, limits: CrawlLimits
) -> tuple[StoredGraph, int]:
    """With no target, every link from the source."""
    start, end = str(_end(context, source)), target and str(_end(context, target))

    async def rest(_: Sites, graph: StoredGraph) -> Links:
        links = graph.spec.ties.links
        kept = tuple(one for one in links if one.source != start or end not in (None, one.target))
        if kept == links:
            raise InputError(
                f"The graph {name} has no link from {start}{f' to {end}' * bool(end)}."
            )
        return kept

    return _change(context, name, rest, limits)


def _end(context: JobContext, typed: str) -> End:
    return End.parse(resolve_name(context, typed))


def _change(
    context: JobContext,
    name: str,
    changed: Callable[[Sites, StoredGraph], Awaitable[Links]],
    limits: CrawlLimits,
) -> tuple[StoredGraph, int]:
    context, name = context.home_of(name)
    store = context.store

    async def work(source: Source | None, run: Run) -> StoredGraph:
        builder = context.builder(source, limits)
        async with store.lock(graph_lock(name)), Connections(context, builder) as others:
            with store.transaction() as db:
                graph = require_settled(db, name)
            if not graph.spec.options.can_go_across:
                raise InputError("Only the strategy `value`, going out, can follow a link.")
            links = await changed(Sites(builder, others, graph, advances=False), graph)
            with store.transaction() as db:
                save_links(db, graph, links)
            graph = await follow_case(builder, others, name, "edit")
        run.outcome = "complete" if graph.is_whole else "incomplete"
        return graph

    return context.run(f"link {name}", limits, work)
