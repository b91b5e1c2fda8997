"""`crawl`: from what the user named to a stored graph."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from graphgen.builder import Builder
from graphgen.crawl import crawl, name_graph, theft_seeds
from graphgen.effort import MAX_HISTORY, Effort
from graphgen.graph import Recipe, StoredGraph
from graphgen.options import GraphOptions
from graphgen.runs import Run, record_run
from graphgen.storage import find_graph
from ingest.errors import InputError
from ingest.labels.consensus import require_seeds
from scamgraph.collector import seldom_collecting
from scamgraph.graph import Graph
from scamgraph.jobs.labels import ensure_labels

if TYPE_CHECKING:
    from scamgraph.workspace import Workspace

T = TypeVar("T")


@dataclass(frozen=True)
class Spending:
    max_calls: int | None = None
    max_history: int = MAX_HISTORY
    wait: bool = False
    refetch: bool = False
    distributed: bool = False

    def __post_init__(self) -> None:
        if self.max_history < 1:
            raise InputError("--max-history must be 1 or more.")


@dataclass(frozen=True)
class Request:
    name: str
    options: GraphOptions
    addresses: Sequence[bytes] | None  # None: the consensus seeds
    thefts: Sequence[bytes] = ()  # transaction hashes

    @classmethod
    def of(
        cls, seeds: Sequence[str | Path] | None, name: str | None, given: dict[str, Any]
    ) -> "Request":
        options = GraphOptions.parse(**given)
        if seeds is None:
            return cls(name_graph(name, None, options), options, None)

        from ingest.files.addresses import read_seeds

        found = read_seeds(seeds)
        if found.tx_hashes and found.addresses and options.since is None:
            raise InputError(
                "A transaction's graph starts at its block, and an address's at the first. "
                "Crawl them apart, or pass --since."
            )
        name = name_graph(name, [*found.addresses, *found.tx_hashes], options)
        return cls(name, options, found.addresses, found.tx_hashes)


def run_job(
    workspace: "Workspace",
    command: str,
    spending: Spending,
    work: Callable[[Builder, Run], Awaitable[T]],
) -> tuple[T, int]:
    """Runs the work with an open source and records the run. Also gives the number of calls."""
    store = workspace.store
    opening = workspace.source(
        max_calls=spending.max_calls, wait=spending.wait, distributed=spending.distributed
    )

    async def with_source(run: Run) -> T:
        async with opening as source:
            effort = Effort(spending.refetch, spending.max_history)
            try:
                return await work(Builder(store, source, effort, workspace.progress), run)
            finally:
                run.calls = source.calls if source else 0

    with record_run(store, command) as run, seldom_collecting():
        return workspace.run(with_source(run)), run.calls or 0


def run_crawl(
    workspace: "Workspace",
    request: Request,
    spending: Spending,
    controls: Sequence[bytes] | None = None,
) -> Graph:
    """Given `controls`, the graph takes those in place of its own, and keeps its end block."""
    store = workspace.store

    async def work(builder: Builder, run: Run) -> StoredGraph:
        with store.transaction() as db:
            previous = find_graph(db, request.name)
        is_like = previous and (request.thefts or previous.recipe.is_like(_recipe(request)))
        if controls is None and not (previous and is_like and previous.unfinished_tip):
            await ensure_labels(workspace)
        if request.addresses is None:
            with store.transaction() as db:
                require_seeds(db, request.options.min_sources)
        recipe = _recipe(await _with_thieves(builder, request))
        kept = previous.recipe.controls if previous and previous.recipe.is_like(recipe) else ()
        recipe = Recipe(
            recipe.name,
            recipe.options,
            recipe.named_seeds,
            kept if controls is None else tuple(sorted(controls)),
        )
        graph = await crawl(builder, recipe, keep_end=controls is not None)
        run.outcome = "complete" if graph.complete else "incomplete"
        run.message = next((problem.reason for problem in graph.summary.problems), None)
        return graph

    stored, calls = run_job(workspace, f"crawl {request.name}", spending, work)
    return Graph(workspace, stored, calls)


async def _with_thieves(builder: Builder, request: Request) -> Request:
    """Turns each transaction into its receivers, and starts the graph at the earliest."""
    if not request.thefts:
        return request
    addresses, blocks = list(request.addresses or ()), []
    for tx_hash in request.thefts:
        thieves, block = await theft_seeds(builder.store, builder.source, tx_hash, request.options)
        addresses += thieves
        blocks.append(block)
    since = min(blocks) if request.options.since is None else request.options.since
    return Request(request.name, request.options.model_copy(update={"since": since}), addresses)


def _recipe(request: Request) -> Recipe:
    seeds = None if request.addresses is None else tuple(sorted(set(request.addresses)))
    return Recipe(request.name, request.options, seeds)
