"""Stores what a graph's case has come to, and finds the case's graphs on other chains."""

from collections.abc import Iterable
from contextlib import suppress

import msgspec
from msgspec.structs import replace
from sqlalchemy import Connection, update

from graphgen.rules.ties import UserLink
from graphgen.store.case_records import Case
from graphgen.store.graphs import find_graph, list_graphs, require_graph
from graphgen.store.records import StoredGraph
from graphgen.store.schema import graphs
from ingest.chains import Chain, chain_with_id
from ingest.errors import InputError
from ingest.store.chain_store import has_store, store_of
from ingest.store.database import Store

_FROM = " (from {})"  # which no name that a user gives can hold


def part_name(name: str, home: Chain) -> str:
    """Of a case's graph on another chain than its first."""
    return name + _FROM.format(home.name)


def save_case(db: Connection, name: str, case: Case, *, is_due: bool = False) -> None:
    values = {"crossed": msgspec.to_builtins(case), "crossing_due": is_due}
    db.execute(update(graphs).where(graphs.c.name == name).values(values))


def save_links(db: Connection, graph: StoredGraph, links: Iterable[UserLink]) -> None:
    """The case is incomplete until it is next followed."""
    ties = replace(graph.spec.ties, links=tuple(sorted(links, key=lambda k: (k.source, k.target))))
    values = {"ties": msgspec.to_builtins(ties), "crossing_due": True}
    db.execute(update(graphs).where(graphs.c.id == graph.id).values(values))


def find_part(store: Store, name: str, chain: Chain) -> StoredGraph | None:
    """`store` and `name` are those of the case's first graph."""
    if not has_store(store, chain):
        return None
    with store_of(store, chain).transaction() as db:
        return find_graph(db, part_name(name, store.chain()))


def other_parts(store: Store, graph: StoredGraph) -> list[tuple[Store, StoredGraph]]:
    """The case's graphs on other chains, each with its database."""
    chains = (chain_with_id(part.chain_id) for part in graph.case.parts)
    found = ((chain, find_part(store, graph.spec.name, chain)) for chain in chains)
    return [(store_of(store, chain), part) for chain, part in found if part]


def graphs_elsewhere(store: Store, name: str | None = None) -> list[tuple[Store, StoredGraph]]:
    """What the named graph's case has on other chains than this. With no name, every case."""
    with store.transaction() as db:
        own = list_graphs(db) if name is None else [require_graph(db, name)]
    found = []
    for graph in own:
        with suppress(InputError):  # a part whose case is gone
            home = home_of(store, graph)
            found += [home, *other_parts(*home)]
    return [(other, graph) for other, graph in found if other.chain() != store.chain()]


def home_of(store: Store, graph: StoredGraph) -> tuple[Store, StoredGraph]:
    """The graph with which its case began, and that one's database."""
    if graph.spec.ties.home is None:
        return store, graph
    chain = chain_with_id(graph.spec.ties.home)
    name = graph.spec.name.removesuffix(_FROM.format(chain.name))
    if has_store(store, chain):
        with (first := store_of(store, chain)).transaction() as db:
            if home := find_graph(db, name):
                return first, home
    raise InputError(f"The graph {graph.name} is part of a case that {chain.title} no longer has.")
