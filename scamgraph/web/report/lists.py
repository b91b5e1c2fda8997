"""The page's lists of addresses that the store and the summary can give at once."""

from collections.abc import Callable, Sequence
from typing import Any

from sqlalchemy import Connection

from graphgen.query.cases.crews import seed_crews
from graphgen.query.cases.first_gas import read_first_gas
from graphgen.query.cases.victims import read_victims
from graphgen.query.legs import Page
from graphgen.query.outcomes.shared_deposits import read_shared_deposits
from graphgen.query.outcomes.sources import read_origins, read_seeds
from graphgen.query.ranking import read_ranking
from graphgen.store.records import StoredGraph

Reader = Callable[[Connection, StoredGraph, range | None], Page[Any]]


def page_of(items: Sequence[Any], rows: range | None) -> Page[Any]:
    return Page(list(items[rows.start : rows.stop] if rows else items), len(items))


LISTS: dict[str, Reader] = {
    "seeds": read_seeds,
    "origins": read_origins,
    "shared_deposits": read_shared_deposits,
    "ranking": read_ranking,
    "at_seeds": lambda _, graph, rows: page_of(graph.summary.at_seeds, rows),
    "crews": lambda db, graph, rows: page_of(seed_crews(db, graph), rows),
    "victims": lambda db, graph, rows: page_of(read_victims(db, graph), rows),
    "funders": lambda db, graph, rows: page_of(read_first_gas(db, graph), rows),
    "leads": lambda _, graph, rows: page_of(graph.summary.leads, rows),
}
