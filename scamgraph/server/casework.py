"""The routes by which an investigator steers a trace and asks it questions."""

from msgspec import Struct
from pydantic import BaseModel

from graphgen.query.legs import Page
from graphgen.query.paths.path import MoneyPath
from graphgen.rules.marks import Mark, MarkKind
from graphgen.store.events import Event
from ingest.address import parse_address
from scamgraph.jobs.context import JobContext
from scamgraph.jobs.events import describe_event, read_events
from scamgraph.jobs.marks import change_mark, check_change, make_mark
from scamgraph.jobs.path import explain_path, read_path
from scamgraph.server.reading import GRAPH, Rows
from scamgraph.server.replies import JsonRoutes
from scamgraph.server.shelf import Shelf
from scamgraph.server.worker import Job, Worker
from scamgraph.web.report.lists import page_of


class NewMark(BaseModel, extra="forbid"):
    kind: MarkKind
    note: str = ""
    name: str = ""  # of a service


class PathAnswer(Struct):
    path: MoneyPath
    in_words: str


class ToldEvent(Struct):
    event: Event
    in_words: str


def start_marking(shelf: Shelf, worker: Worker, name: str, typed: str, mark: Mark | None) -> Job:
    address = parse_address(typed)
    check_change(shelf.store, name, address, mark)
    limits = shelf.limits(name)
    doing = f"Marking {typed} as {mark.kind}" if mark else f"Removing the mark of {typed}"
    return worker.start(doing, lambda own: [change_mark(own, name, address, mark, limits)])


def add_casework(routes: JsonRoutes, context: JobContext, shelf: Shelf, worker: Worker) -> None:
    @routes.get(GRAPH + "/marks")
    def marks(name: str) -> list[Mark]:
        with shelf.open(name) as (_, graph):
            return list(graph.spec.marks)

    @routes.add("PUT", GRAPH + "/marks/{address}", 202)
    def mark(name: str, address: str, given: NewMark) -> Job:
        """Marks an address, and builds the graph again. Watch that at /api/status."""
        return start_marking(
            shelf, worker, name, address, make_mark(address, given.kind, given.note, given.name)
        )

    @routes.add("DELETE", GRAPH + "/marks/{address}", 202)
    def unmark(name: str, address: str) -> Job:
        """Removes a mark, and builds the graph again."""
        return start_marking(shelf, worker, name, address, None)

    @routes.get(GRAPH + "/path")
    def path(name: str, source: str, target: str) -> PathAnswer:
        """How money went from one address to another, as `scamgraph path` says it."""
        found = read_path(context.offline(), source, target, name)
        return PathAnswer(found, explain_path(found))

    @routes.get(GRAPH + "/events")
    def events(name: str, rows: Rows) -> Page[ToldEvent]:
        """What refreshes have found, the newest first."""
        shown = page_of(read_events(context.store, name, None)[::-1], rows)
        return Page([ToldEvent(event, describe_event(event)) for event in shown.items], shown.total)
