"""The routes that start, watch and stop a trace."""

import shlex
from collections.abc import Mapping
from copy import copy
from dataclasses import replace
from datetime import datetime
from typing import Annotated

from msgspec import Struct
from pydantic import Field

from graphgen.store.graphs import find_graph, list_graphs, require_graph
from graphgen.store.records import StoredGraph
from ingest.errors import InputError
from ingest.files.lists.sheet import parse_target
from scamgraph.jobs.context import JobContext
from scamgraph.jobs.crawl import Request
from scamgraph.jobs.growing import crawl_in_rounds
from scamgraph.jobs.marks import make_mark
from scamgraph.server.casework import start_marking
from scamgraph.server.people import CallLimit
from scamgraph.server.reading import GRAPH
from scamgraph.server.replies import JsonRoutes
from scamgraph.server.shelf import Shelf, version_of
from scamgraph.server.worker import Job, Worker


class NewTrace(CallLimit):
    seeds: Annotated[list[str], Field(min_length=1, description="Addresses, or hashes of thefts.")]
    graph: Annotated[str | None, Field(description="Its name. By default, one from its seeds.")] = (
        None
    )


class ListedGraph(Struct):
    name: str
    complete: bool
    addresses: int
    version: str  # changes whenever the graph does
    usd: float | None  # that left the seeds
    read_at: datetime  # when its last block was the newest

    @classmethod
    def of(cls, graph: StoredGraph) -> "ListedGraph":
        summary = graph.summary
        figures = summary.addresses, version_of(graph), summary.left_usd, graph.tip.seen_at
        return cls(graph.name, graph.is_whole, *figures)


class ServerStatus(Struct):
    job: Job | None
    graphs: list[ListedGraph]


def add_tracing(routes: JsonRoutes, context: JobContext, shelf: Shelf, worker: Worker) -> None:
    def start(request: Request, max_calls: int | None, on: Worker = worker) -> Job:
        job = on.start(
            f"Tracing {request.name}", lambda own: crawl_in_rounds(own, request, max_calls)
        )
        shelf.call_limits[request.name] = max_calls
        return job

    def go_on(name: str, options: Mapping[str, object], max_calls: int | None) -> Job:
        """A case is crawled from its first graph."""
        home, name = context.home_of(name)
        with home.store.transaction() as db:
            request = Request.again(require_graph(db, name))
        request = replace(request, options=request.options.changed(options))
        return start(request, max_calls, worker.on(home.store.chain()))

    @routes.get("/api/status")
    def status() -> ServerStatus:
        """The latest job, and the graphs with the latest first."""
        job = worker.job and copy(worker.job)  # first, so that an ended job's graph is listed
        with shelf.store.transaction() as db:
            graphs = list_graphs(db)
        return ServerStatus(job, [ListedGraph.of(graph) for graph in graphs])

    @routes.add("POST", "/api/traces", 202)
    def start_trace(trace: NewTrace) -> Job:
        """Starts a crawl, which saves its graph as it grows. Watch it at /api/status.

        With no name, seeds that already have a graph keep its options. Others get the defaults.
        """
        for seed in trace.seeds:
            if not parse_target(seed):  # or it would be taken for the name of a file
                raise InputError(f"{seed[:80]!r} is neither an address nor a transaction's hash.")
        request = Request.of(trace.seeds, trace.graph, {}, context.settings.chain)
        with shelf.store.transaction() as db:
            known = None if trace.graph else find_graph(db, request.name)
        return start(Request.again(known) if known else request, trace.max_calls)

    @routes.add("POST", GRAPH + "/crawl", 202)
    def resume(name: str, limit: CallLimit | None = None) -> Job:
        """Crawls a graph again as it is stored, which finishes one that is incomplete."""
        return go_on(name, {}, limit.max_calls if limit else None)

    @routes.add("POST", GRAPH + "/dead-ends/{address}/{outcome}", 202)
    def follow_dead_end(name: str, address: str, outcome: str) -> Job:
        """Does what the command of one of the summary's `dead_ends` does."""
        with shelf.open(name) as (_, graph):
            commands = {(end.address, end.outcome): end.command for end in graph.summary.dead_ends}
        if not (command := commands.get((address.lower(), outcome))):
            raise InputError(f"The graph {name} has no such dead end.")
        _, verb, *words = shlex.split(command)
        if verb == "mark":
            old = next((mark.note for mark in graph.spec.marks if mark.address == words[0]), "")
            return start_marking(shelf, worker, name, address, make_mark(address, words[1], old))
        given = {f[2:].replace("-", "_"): v for f, v in zip(words[::2], words[1::2], strict=True)}
        return go_on(name, given | {"graph": None, "chain": None}, shelf.call_limit(graph))

    @routes.add("DELETE", "/api/job")
    def stop() -> Job | None:
        """Asks the running job to stop. What it has fetched stays in the store."""
        worker.stop()
        return worker.job
