"""How money went from one address to another, and how sure the answer is."""

from collections.abc import Callable, Sequence
from decimal import Decimal
from itertools import pairwise

from msgspec import Struct
from sqlalchemy import Connection

from graphgen.query.legs import Leg
from graphgen.query.nodes import find_node
from graphgen.query.open_case import OpenCase
from graphgen.query.paths.across import CaseProvenance
from graphgen.query.paths.path_search import MOST_OF_ONE_ADDRESS
from graphgen.query.paths.provenance import FundingPath, Provenance
from graphgen.query.paths.stored_routes import StoredRoutes
from graphgen.query.paths.untraced_path import find_untraced
from graphgen.query.roles import DUST
from graphgen.store.graphs import list_graphs, require_graph
from graphgen.store.records import StoredGraph
from graphgen.store.summary_records import Theft
from ingest.address import to_hex
from ingest.errors import InputError
from ingest.store.coverage import newest_block
from ingest.store.database import driver

_UNREAD_NAMED = 10

_IS_STORED = """
SELECT EXISTS (SELECT FROM transfers WHERE sender = %(address)s)
    OR EXISTS (SELECT FROM transfers WHERE receiver = %(address)s)
    OR EXISTS (SELECT FROM coverage WHERE address IN (%(address)s, ''))
"""


class UnstoredError(InputError):
    def __init__(self, address: bytes) -> None:
        super().__init__(f"Nothing is stored of {to_hex(address)}. Crawl it, or import it.")
        self.address = address


class MoneyPath(Struct, frozen=True):
    """`answer` is one of these:

    traced    traced value went the whole way
    untraced  the transfers follow one another, but no traced value was found to go the whole way
    none      there is no path up to `block`, other than through a stop or in an unlisted token
    unread    none is stored, but it could lead through addresses that are not read whole
    bounded   the search reached its bound
    """

    source: str
    target: str
    answer: str
    legs: list[Leg]  # in time order; a leg that is no edge of the graph has the position -1
    graph: str | None  # whose traced value, stops and marks were used
    block: int
    has_dust: bool = False  # a leg, or the traced part of a traced one, is worth next to nothing
    unread_count: int = 0
    unread: list[str] = []  # the first few
    theft: Theft | None = None  # by which the money came to the seed, if a hash named that


def find_path(db: Connection, source: bytes, target: bytes, name: str | None) -> MoneyPath:
    """With no name, the graph is the latest that holds both or, failing that, one of them."""
    if source == target:
        raise InputError("A path needs two different addresses.")
    graphs = list_graphs(db) if name is None else [require_graph(db, name)]
    holds = {
        g.id: [a for a in (source, target) if find_node(db, g, a) or _robbed_by(g, a)]
        for g in graphs
    }
    for address in (source, target):
        is_stored = driver(db).execute(_IS_STORED, {"address": address}).fetchall()[0][0]
        if not is_stored and not any(address in own for own in holds.values()):
            raise UnstoredError(address)
    graph = max(
        (g for g in graphs if name or holds[g.id]), key=lambda g: len(holds[g.id]), default=None
    )
    block = graph.last_block if graph else newest_block(db) or 0
    head = to_hex(source), to_hex(target)
    tail = graph.name if graph else None, block

    routes = StoredRoutes(db, graph) if graph else None
    traced, theft = (
        _traced(routes.provenance, routes.legs, graph, source, target)
        if routes and graph
        else (None, None)
    )
    if traced and not _is_thin(traced):
        return MoneyPath(*head, "traced", traced, *tail, theft=theft)

    legs, unread = find_untraced(db, graph, (source, target), block)
    has_dust = any(_is_dust(leg, leg.amount) for leg in legs)
    if traced and (has_dust or not legs):
        return MoneyPath(*head, "traced", traced, *tail, True, theft=theft)
    if legs and routes and _each_paid_for_the_next(routes.provenance, legs):
        return MoneyPath(*head, "traced", legs, *tail, _is_thin(legs))
    if legs:
        return MoneyPath(*head, "untraced", legs, *tail, has_dust)
    if unread is None:
        return MoneyPath(*head, "bounded", [], *tail)
    named = [*map(to_hex, unread[:_UNREAD_NAMED])]
    return MoneyPath(*head, "unread" if unread else "none", [], *tail, False, len(unread), named)


def find_path_across(case: OpenCase, source: bytes, target: bytes) -> MoneyPath | None:
    """None unless traced value went the whole way, and not only on the named graph's chain."""
    provenance, home = CaseProvenance(case), case.home
    legs, theft = _traced(provenance, provenance.legs, home, source, target)
    if not legs or {leg.chain for leg in legs} == {case.asked.chain.name}:
        return None
    ends = to_hex(source), to_hex(target)
    return MoneyPath(*ends, "traced", legs, home.name, home.last_block, _is_thin(legs), theft=theft)


def _robbed_by(graph: StoredGraph, address: bytes) -> set[bytes]:
    """The graph's thefts of which it is a victim."""
    return {
        bytes.fromhex(theft.tx_hash[2:])
        for theft in graph.summary.thefts
        if any(victim.address == to_hex(address) for victim in theft.victims)
    }


def _traced(
    provenance: Provenance,
    legs: Callable[[FundingPath], list[Leg]],
    graph: StoredGraph,
    source: bytes,
    target: bytes,
) -> tuple[list[Leg] | None, Theft | None]:
    """A victim need not have paid the thief itself, as an exploit may sell the loot at once."""
    losses = _robbed_by(graph, source)
    paths = provenance.search(
        provenance.receipts([target], MOST_OF_ONE_ADDRESS),
        lambda edge: edge.sender == source or edge.fresh_in in losses,
        with_takings=True,
    )
    if (path := next(paths, None)) is None:
        return None, None
    began = provenance.edge(provenance.main_path(path[0][0])[0][0]).fresh_in
    thefts = (theft for theft in graph.summary.thefts if began and theft.tx_hash == to_hex(began))
    return legs(path), next(thefts, None)


def _is_dust(leg: Leg, amount: str) -> bool:
    return Decimal(amount) < DUST.get(leg.asset, 0)


def _is_thin(legs: Sequence[Leg]) -> bool:
    """A payment to a seed is not traced itself."""
    return any(_is_dust(leg, leg.traced if leg.rule else leg.amount) for leg in legs)


def _each_paid_for_the_next(provenance: Provenance, legs: Sequence[Leg]) -> bool:
    """For a path that lay beyond the bound of the search for traced value."""
    return all(leg.rule for leg in legs[1:] or legs) and all(
        any(
            funder.position == earlier.position
            for funder in provenance.funders(later.position, set(), with_takings=True)
        )
        for earlier, later in pairwise(legs)
    )
