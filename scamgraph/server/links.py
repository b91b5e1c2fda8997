"""The routes of a case as a whole: its totals over all chains, and the user's links."""

from pydantic import BaseModel

from graphgen.crawl.across.linking import End
from graphgen.query.cases.links import StatedLink, stated_links
from graphgen.query.outcomes.all_chains import AllChains, all_chains
from ingest.store.database import stored_chain
from scamgraph.jobs.links import add_link, remove_link
from scamgraph.server.reading import GRAPH, Text
from scamgraph.server.replies import JsonRoutes
from scamgraph.server.shelf import Shelf
from scamgraph.server.worker import Job, Worker


class NewLink(BaseModel, extra="forbid"):
    source: str
    target: str
    note: str = ""


def add_links(routes: JsonRoutes, shelf: Shelf, worker: Worker) -> None:
    @routes.get(GRAPH + "/all-chains")
    def whole_case(name: str) -> AllChains:
        """The outcomes and exits of the graph's whole case, as in `crawl --json`."""
        with shelf.open(name) as (db, graph):
            return all_chains(graph, stored_chain(db))

    @routes.get(GRAPH + "/links")
    def links(name: str) -> list[StatedLink]:
        with shelf.open(name) as (_, graph):
            return stated_links(graph)

    @routes.add("POST", GRAPH + "/links", 202)
    def link(name: str, given: NewLink) -> Job:
        """As `scamgraph link`. Watch that at /api/status."""
        source, target = (str(End.parse(end)) for end in (given.source, given.target))
        limits = shelf.limits(name)
        return worker.start(
            f"Linking {source} to {target}",
            lambda own: [add_link(own, name, source, target, given.note, limits)],
        )

    @routes.add("DELETE", GRAPH + "/links", 202)
    def unlink(name: str, source: Text, target: Text) -> Job:
        """Removes a link, and builds the case again."""
        limits = shelf.limits(name)
        return worker.start(
            f"Removing the link from {End.parse(source)}",
            lambda own: [remove_link(own, name, source, target, limits)],
        )
