"""`crawl`: from what the user named to a stored graph."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from graphgen.crawl.across.following import Cause, follow_case
from graphgen.crawl.builder import Builder
from graphgen.crawl.limits import CrawlLimits
from graphgen.crawl.old_thefts import correct_thieves
from graphgen.crawl.seeds import crawl, graph_lock, name_graph
from graphgen.crawl.thefts import find_thefts, with_thefts
from graphgen.crawl.usual_kinds import with_usual_kinds
from graphgen.crawl.versions import Versions
from graphgen.rules.options import GraphOptions
from graphgen.store.graphs import find_graph
from graphgen.store.records import GraphSpec, StoredGraph
from graphgen.store.runs import Run
from graphgen.store.summary_records import Theft
from ingest.errors import InputError
from ingest.fetch.source import Source
from ingest.labels.consensus import require_seeds
from scamgraph.jobs.context import JobContext
from scamgraph.jobs.labels import ensure_labels
from scamgraph.jobs.other_chains import Connections


@dataclass(frozen=True)
class Request:
    name: str
    options: GraphOptions
    addresses: Sequence[bytes] | None  # None: the consensus seeds
    tx_hashes: Sequence[bytes] = ()  # whose thieves are still to be found
    thefts: tuple[tuple[bytes, bytes], ...] = ()
    theft_records: tuple[Theft, ...] = ()
    chosen: Sequence[tuple[bytes, bytes]] = ()  # a transaction, and the user's word on its thief

    @property
    def has_transactions(self) -> bool:
        return bool(self.tx_hashes or self.chosen)

    @property
    def spec(self) -> GraphSpec:
        seeds = None if self.addresses is None else tuple(sorted(set(self.addresses)))
        thefts, records = self.thefts, self.theft_records
        return GraphSpec(self.name, self.options, seeds, thefts=thefts, theft_records=records)

    @classmethod
    def again(cls, graph: StoredGraph) -> "Request":
        return cls.of_spec(graph.spec)

    @classmethod
    def of_spec(cls, spec: GraphSpec) -> "Request":
        return cls(spec.name, spec.options, spec.named_seeds, (), spec.thefts, spec.theft_records)

    @classmethod
    def of(
        cls,
        seeds: Sequence[str | Path] | None,
        name: str | None,
        given: dict[str, Any],
        chain_id: int | None = None,
    ) -> "Request":
        options = GraphOptions.parse(**given)
        if seeds is None:
            return cls(name_graph(name, None, options), options, None)
        if options.source is not None:
            raise InputError("--source chooses the seeds, so name none: --seeds --source NAME.")

        from ingest.files.lists.addresses import read_seeds

        found = read_seeds(seeds, chain_id)
        if (found.tx_hashes or found.chosen) and found.addresses and options.since is None:
            raise InputError(
                "A transaction's graph starts at its block, and an address's at the first. "
                "Crawl them apart, or pass --since."
            )
        named = [*found.addresses, *found.tx_hashes, *map(b"".join, found.chosen)]
        name = name_graph(name, named, options)
        return cls(name, options, found.addresses, found.tx_hashes, chosen=found.chosen)


def run_crawl(
    context: JobContext,
    request: Request,
    limits: CrawlLimits,
    controls: Sequence[bytes] | None = None,
) -> tuple[StoredGraph, int]:
    """Given `controls`, the graph takes those in place of its own, and keeps its end block.

    Also gives the number of calls.
    """
    store, request = context.store, _with_usual_kinds(context, request)

    async def work(source: Source | None, run: Run) -> StoredGraph:
        builder = context.builder(source, limits)
        with store.transaction() as db:
            versions = Versions.of(db, request.name)
        previous = versions.graph
        resumed = previous if request.has_transactions else versions.like(request.spec)
        if controls is None and not (resumed and not resumed.complete and resumed.unfinished_tip):
            if source and store.chain_id() is None:
                await source.capabilities()  # its providers give a new database its chain
            await ensure_labels(context)
        if request.addresses is None:
            with store.transaction() as db:
                require_seeds(db, request.options.min_sources, request.options.source)
        spec = await correct_thieves(builder, (await _with_thieves(builder, request)).spec)
        kept = previous.spec.controls if previous and previous.spec.shares_controls(spec) else ()
        spec = replace(spec, controls=kept if controls is None else tuple(sorted(controls)))
        graph = await crawl(builder, spec, keep_end=controls is not None)
        if not graph.is_draft:
            is_known = previous and previous.is_whole and previous.spec.is_like(spec)
            cause: Cause = (
                "edit" if controls is not None else "crawl" if is_known else "first crawl"
            )
            async with store.lock(graph_lock(spec.name)), Connections(context, builder) as others:
                graph = await follow_case(builder, others, spec.name, cause)
        run.outcome = "complete" if graph.is_whole else "incomplete"
        run.message = next((problem.reason for problem in graph.problems), None)
        return graph

    return context.run(f"crawl {request.name}", limits, work)


def _with_usual_kinds(context: JobContext, request: Request) -> Request:
    with context.store.transaction() as db:
        stored, can_fetch = find_graph(db, request.name), not context.settings.offline
        options = with_usual_kinds(db, request.options, stored, can_fetch=can_fetch)
    return dataclasses.replace(request, options=options)


async def _with_thieves(builder: Builder, request: Request) -> Request:
    """Turns each transaction into its thieves, and starts the graph at the earliest."""
    if not request.has_transactions:
        return request
    records = await find_thefts(builder, request.spec, request.tx_hashes, request.chosen)
    since = request.options.since
    options = request.options.model_copy(
        update={
            "since": min(theft.block for theft in records) if since is None else since,
            "looks_back": await _can_look_back(builder, request),
        }
    )
    return Request.of_spec(with_thefts(replace(request.spec, options=options), records))


async def _can_look_back(builder: Builder, request: Request) -> bool:
    """A rich or busy wallet would pass for a fresh mule if its history began at the theft."""
    options = request.options
    if options.since is not None or (options.strategy, options.direction) != ("value", "out"):
        return False
    if builder.source:
        return (await builder.source.capabilities()).searchable >= set(options.transfer_kinds)
    with builder.store.transaction() as db:
        previous = find_graph(db, request.name)
    return previous is not None and previous.spec.options.looks_back
