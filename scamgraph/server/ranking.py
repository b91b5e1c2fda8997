"""The routes of `classify`."""

from pydantic import BaseModel, Field

from graphgen.query.ranking import read_basis
from graphgen.store.rankings import RankingBasis
from scamgraph.jobs.context import JobContext
from scamgraph.server.reading import GRAPH
from scamgraph.server.replies import JsonRoutes
from scamgraph.server.shelf import Shelf


class NewKnown(BaseModel, extra="forbid"):
    known: list[str] = Field([], description="Addresses that are known to be scams.")


def add_ranking(routes: JsonRoutes, context: JobContext, shelf: Shelf) -> None:
    @routes.get(GRAPH + "/ranking")
    def basis(name: str) -> RankingBasis | None:
        """What the graph's ranking rests on, if it has one. Its rows are the list `ranking`."""
        with shelf.open(name) as (db, graph):
            return read_basis(db, graph)

    @routes.add("POST", GRAPH + "/ranking")
    def rank(name: str, given: NewKnown) -> RankingBasis:
        """Ranks the graph's addresses as `scamgraph classify` does, and answers when it is done."""
        from scamgraph.jobs.classify import classify  # loads the learning libraries

        # As labels, so that no text is taken for the name of a file.
        return classify(context, name, dict.fromkeys(given.known, 1) or None, {}).basis
