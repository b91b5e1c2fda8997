"""The routes that start, watch and stop a trace."""

from copy import copy
from typing import Annotated

from msgspec import Struct
from pydantic import BaseModel, Field

from graphgen.store.graphs import find_graph, list_graphs
from ingest.errors import InputError
from ingest.files.lists.sheet import parse_target
from scamgraph.jobs.crawl import Request
from scamgraph.jobs.growing import crawl_in_rounds
from scamgraph.server.reading import GRAPH
from scamgraph.server.replies import JsonRoutes
from scamgraph.server.shelf import Shelf, version_of
from scamgraph.server.worker import Job, Worker


class Trace(BaseModel, extra="forbid"):
    seeds: Annotated[list[str], Field(min_length=1, description="Addresses, or hashes of thefts.")]
    max_calls: Annotated[int | None, Field(ge=1)] = None


class GraphStatus(Struct):
    name: str
    complete: bool
    addresses: int
    version: str  # changes whenever the graph does


class Status(Struct):
    job: Job | None
    graphs: list[GraphStatus]


def add_tracing(routes: JsonRoutes, shelf: Shelf, worker: Worker, chain_id: int | None) -> None:
    def start(request: Request, max_calls: int | None) -> Job:
        title = f"Tracing {request.name}"
        return worker.start(title, lambda context: crawl_in_rounds(context, request, max_calls))

    @routes.get("/api/status")
    def status() -> Status:
        """The latest job, and the graphs with the latest first."""
        job = worker.job and copy(worker.job)  # first, so that an ended job's graph is listed
        with shelf.store.transaction() as db:
            graphs = list_graphs(db)
        return Status(
            job,
            [GraphStatus(g.name, g.complete, g.summary.addresses, version_of(g)) for g in graphs],
        )

    @routes.add("POST", "/api/traces", 202)
    def start_trace(trace: Trace) -> Job:
        """Starts a crawl, which saves its graph as it grows. Watch it at /api/status.

        Seeds that already have a graph keep its options. Others get the default ones.
        """
        for seed in trace.seeds:
            if not parse_target(seed):  # or it would be taken for the name of a file
                raise InputError(f"{seed[:80]!r} is neither an address nor a transaction's hash.")
        request = Request.of(trace.seeds, None, {}, chain_id)
        with shelf.store.transaction() as db:
            known = find_graph(db, request.name)
        return start(Request.again(known) if known else request, trace.max_calls)

    @routes.add("POST", GRAPH + "/crawl", 202)
    def resume(name: str) -> Job:
        """Crawls a graph again as it is stored, which finishes one that is incomplete."""
        with shelf.open(name) as (_, graph):
            return start(Request.again(graph), None)

    @routes.add("DELETE", "/api/job")
    def stop() -> Job | None:
        """Asks the running job to stop. What it has fetched stays in the store."""
        worker.stop()
        return worker.job
