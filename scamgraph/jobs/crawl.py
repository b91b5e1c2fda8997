"""`crawl`: from what the user named to a stored graph."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from graphgen.crawl.builder import Builder
from graphgen.crawl.limits import CrawlLimits
from graphgen.crawl.seeds import crawl, name_graph, theft_seeds
from graphgen.crawl.versions import Versions
from graphgen.rules.options import GraphOptions
from graphgen.store.graphs import find_graph
from graphgen.store.records import GraphSpec, StoredGraph
from graphgen.store.runs import Run
from ingest.errors import InputError
from ingest.fetch.source import Source
from ingest.labels.consensus import require_seeds
from scamgraph.jobs.context import JobContext
from scamgraph.jobs.labels import ensure_labels


@dataclass(frozen=True)
class Request:
    name: str
    options: GraphOptions
    addresses: Sequence[bytes] | None  # None: the consensus seeds
    tx_hashes: Sequence[bytes] = ()  # whose thieves are still to be found
    thefts: tuple[tuple[bytes, bytes], ...] = ()

    @classmethod
    def again(cls, graph: StoredGraph) -> "Request":
        return cls(
            graph.spec.name, graph.spec.options, graph.spec.named_seeds, (), graph.spec.thefts
        )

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

        from ingest.files.addresses import read_seeds

        found = read_seeds(seeds, chain_id)
        if found.tx_hashes and found.addresses and options.since is None:
            raise InputError(
                "A transaction's graph starts at its block, and an address's at the first. "
                "Crawl them apart, or pass --since."
            )
        name = name_graph(name, [*found.addresses, *found.tx_hashes], options)
        return cls(name, options, found.addresses, found.tx_hashes)


def run_crawl(
    context: JobContext,
    request: Request,
    limits: CrawlLimits,
    controls: Sequence[bytes] | None = None,
) -> tuple[StoredGraph, int]:
    """Given `controls`, the graph takes those in place of its own, and keeps its end block.

    Also gives the number of calls.
    """
    store = context.store

    async def work(source: Source | None, run: Run) -> StoredGraph:
        builder = context.builder(source, limits)
        with store.transaction() as db:
            versions = Versions.of(db, request.name)
        previous = versions.graph
        resumed = previous if request.tx_hashes else versions.like(_spec(request))
        if controls is None and not (resumed and not resumed.complete and resumed.unfinished_tip):
            if source and store.chain_id() is None:
                await source.capabilities()  # its providers give a new database its chain
            await ensure_labels(context)
        if request.addresses is None:
            with store.transaction() as db:
                require_seeds(db, request.options.min_sources, request.options.source)
        spec = _spec(await _with_thieves(builder, request))
        kept = previous.spec.controls if previous and previous.spec.shares_controls(spec) else ()
        spec = replace(spec, controls=kept if controls is None else tuple(sorted(controls)))
        graph = await crawl(builder, spec, keep_end=controls is not None)
        run.outcome = "complete" if graph.complete else "incomplete"
        run.message = next((problem.reason for problem in graph.summary.problems), None)
        return graph

    return context.run(f"crawl {request.name}", limits, work)


async def _with_thieves(builder: Builder, request: Request) -> Request:
    """Turns each transaction into its receivers, and starts the graph at the earliest."""
    if not request.tx_hashes:
        return request
    named, thefts, blocks = request.addresses or (), [], []
    for tx_hash in request.tx_hashes:
        thieves, block = await theft_seeds(builder.store, builder.source, tx_hash, request.options)
        thefts += [(tx_hash, thief) for thief in thieves if thief not in named]
        blocks.append(block)
    since = min(blocks) if request.options.since is None else request.options.since
    looks_back = await _can_look_back(builder, request)
    options = request.options.model_copy(update={"since": since, "looks_back": looks_back})
    addresses = [*named, *(thief for _, thief in thefts)]
    return Request(request.name, options, addresses, (), tuple(sorted(set(thefts))))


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


def _spec(request: Request) -> GraphSpec:
    seeds = None if request.addresses is None else tuple(sorted(set(request.addresses)))
    return GraphSpec(request.name, request.options, seeds, thefts=request.thefts)
