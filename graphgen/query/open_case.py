"""A case's graphs, open for reading together. An edge's position then also says which it is in."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import NamedTuple

from msgspec.structs import replace
from sqlalchemy import Connection

from graphgen.query.legs import Leg, legs_at
from graphgen.query.nodes import find_node
from graphgen.store.cases import graphs_elsewhere, home_of, other_parts
from graphgen.store.graphs import require_graph
from graphgen.store.records import StoredGraph
from ingest.chains import Chain
from ingest.store.database import Store, stored_chain

_POSITIONS = 2**32  # of one graph


class CaseGraph(NamedTuple):
    db: Connection
    graph: StoredGraph
    chain: Chain
    offset: int  # of its edges' positions


@dataclass(frozen=True)
class OpenCase:
    members: list[CaseGraph]  # the first graph first
    asked: CaseGraph  # the one that was named

    @property
    def home(self) -> StoredGraph:
        return self.members[0].graph

    def member_at(self, position: int) -> CaseGraph:
        return self.members[position // _POSITIONS]

    def by_member(self, positions: Collection[int]) -> Iterator[tuple[CaseGraph, list[int]]]:
        """With the positions as each graph itself has them."""
        own = defaultdict(list)
        for position in positions:
            own[position // _POSITIONS].append(position % _POSITIONS)
        return ((self.members[number], found) for number, found in sorted(own.items()))

    def legs_at(self, positions: Collection[int]) -> dict[int, Leg]:
        return {
            member.offset + at: replace(leg, position=member.offset + at, chain=member.chain.name)
            for member, own in self.by_member(positions)
            for at, leg in legs_at(member.db, member.graph, own).items()
        }


@contextmanager
def open_case(store: Store, name: str | None) -> Iterator[OpenCase]:
    """Of which the named graph is part. Each database is seen at one moment."""
    with store.transaction() as db:
        named = require_graph(db, name)
    first, home = home_of(store, named)
    with ExitStack() as opened:
        members = []
        for number, (own, graph) in enumerate([(first, home), *other_parts(first, home)]):
            db = opened.enter_context(own.transaction(snapshot=True))
            members.append(
                CaseGraph(db, require_graph(db, graph.name), stored_chain(db), number * _POSITIONS)
            )
        here = store.chain().id
        yield OpenCase(members, next((m for m in members if m.chain.id == here), members[0]))


def on_trails_elsewhere(
    store: Store, address: bytes, name: str | None
) -> list[tuple[Store, StoredGraph]]:
    """Those of `graphs_elsewhere` that have the address on their trail."""
    found = []
    for other, graph in graphs_elsewhere(store, name):
        with other.transaction() as db:
            if (node := find_node(db, graph, address)) and node.hop is not None:
                found.append((other, graph))
    return found
