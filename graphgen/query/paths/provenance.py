"""Which earlier edges paid for a traced one, as the engine stored it. Nothing here is a guess."""

from collections.abc import Callable, Container, Iterable, Iterator
from typing import NamedTuple

from sqlalchemy import Connection

from graphgen.rules.grounds import Rule, weakest
from graphgen.store.funding import FundingList, PaidBy, SameAs, unpack_funding
from graphgen.store.records import StoredGraph
from ingest.store.database import driver

MOST_SEARCHED = 20_000  # edges, in one search

_EDGES = """
SELECT position, sender, receiver, rule, paid_by, funding,
       CASE WHEN fresh > 0 THEN tx_hash END, coalesce(fresh >= traced, false)
FROM graph_edges WHERE graph_id = %s AND {}
"""
_RECEIPTS = """receiver = ANY(%b) AND traced > 0
ORDER BY traced_usd DESC NULLS LAST, asset, traced DESC, position LIMIT %s"""


class GroundedEdge(NamedTuple):
    position: int
    sender: bytes
    receiver: bytes
    rule: str | None  # None if it is not traced
    paid_by: int | None
    funding: bytes | None
    fresh_in: bytes | None  # its transaction, if some of its money was first traced here
    is_all_fresh: bool


# First to last: each edge's position, and the rule that carried the money into it from the last.
FundingPath = list[tuple[int, str | None]]


class Provenance:
    def __init__(self, db: Connection, graph: StoredGraph, *, reads_all: bool = False) -> None:
        """`reads_all`: at once, which suits a caller that wants many paths."""
        self._db, self._graph_id, self._thefts = db, graph.id, set(graph.spec.thefts)
        self._edges: dict[int, GroundedEdge] = {}
        self._lists: dict[int, FundingList] = {}
        if reads_all:
            self._read("traced > 0")

    def edge(self, position: int) -> GroundedEdge:
        if position not in self._edges:
            self._load([position])
        return self._edges[position]

    def find(self, position: int) -> GroundedEdge | None:
        self._load([position])
        return self._edges.get(position)

    def receipts(self, addresses: Iterable[bytes], most: int | None = None) -> list[int]:
        """Their traced ones, the largest first."""
        return self._read(_RECEIPTS, list(addresses), most)

    def seed_of(self, edge: GroundedEdge) -> bytes | None:
        """Whose money was first traced in it, if any was."""
        if edge.fresh_in is None:
            return None
        return edge.receiver if (edge.fresh_in, edge.receiver) in self._thefts else edge.sender

    def main_path(self, position: int, known: Container[int] = ()) -> FundingPath:
        """Each step is the edge that paid for most of the next. It starts late at a `known` one."""
        path: dict[int, str | None] = {}
        at: int | None = position
        while at is not None and at not in path:
            edge = self.edge(at)
            path[at] = edge.rule
            at = None if at in known else edge.paid_by
        return [*reversed(path.items())]

    def returned_in(self, position: int) -> bytes | None:
        """The transaction by which a contract gave back most of what paid for this edge."""
        return self._list(position).returned_in

    def funders(
        self, position: int, seen: set[SameAs], *, with_takings: bool = False
    ) -> Iterator[PaidBy]:
        """All that paid for an edge, but for the parts of lists that are in `seen`, which grows.

        `with_takings`: also the untraced payments to a seed, out of which that seed paid.
        """
        if self.edge(position).is_all_fresh and not with_takings:
            return
        own = self._list(position)
        due = [own.entries]
        while due:
            for entry in due.pop():
                if isinstance(entry, PaidBy):
                    if with_takings or entry.rule != Rule.PAID_TO_SEED:
                        yield PaidBy(entry.position, weakest(own.rule, entry.rule))
                elif entry not in seen:
                    seen.add(entry)
                    due.append(self._list(entry.position).entries[entry.start : entry.stop])

    def ancestry(self, positions: Iterable[int]) -> set[int]:
        """These edges, and every edge whose traced value went into them."""
        found, seen = set(positions), set[SameAs]()
        level = set(found)
        while level:
            self._load(level)
            level = {one.position for at in level for one in self.funders(at, seen)} - found
            found |= level
        return found

    def search(
        self,
        last: list[int],
        is_start: Callable[[GroundedEdge], bool],
        *,
        with_takings: bool = False,
    ) -> Iterator[FundingPath]:
        """Paths into the `last` edges: first along main funders, then the shortest by any.

        The caller's `is_start` may change between two of them.
        """
        for is_main in (True, False):
            onward: dict[int, tuple[int, str | None] | None] = dict.fromkeys(last)
            level, seen = list(onward), set[SameAs]()
            while level and len(onward) <= MOST_SEARCHED + len(last):
                self._load(level)
                for at in level:
                    if is_start(self._edges[at]):
                        yield self._path_from(at, onward)
                level, earlier = [], level
                for at in earlier:
                    edge = self._edges[at]
                    funders: Iterable[tuple[int | None, str | None]] = [(edge.paid_by, edge.rule)]
                    if not is_main:
                        found = self.funders(at, seen, with_takings=with_takings)
                        funders = ((one.position, one.rule.value) for one in found)
                    for position, rule in funders:
                        if position is not None and position not in onward:
                            onward[position] = at, rule
                            level.append(position)

    def paths_from(self, seeds: Iterable[bytes], last: list[int]) -> dict[bytes, FundingPath]:
        """For each seed that the search finds, a way by which its money came."""
        wanted, found = set(seeds), {}
        for path in self.search(last, lambda edge: self.seed_of(edge) in wanted):
            if seed := self.seed_of(self.edge(path[0][0])):
                found[seed] = path
                wanted.remove(seed)
            if not wanted:
                break
        return found

    def _path_from(
        self, first: int, onward: dict[int, tuple[int, str | None] | None]
    ) -> FundingPath:
        path: FundingPath = [(first, self._edges[first].rule)]
        while step := onward[path[-1][0]]:
            path.append(step)
        return path

    def _list(self, position: int) -> FundingList:
        if position not in self._lists:
            _, _, _, rule, paid_by, funding, *_ = self.edge(position)
            self._lists[position] = unpack_funding(rule or Rule.PAYMENT, paid_by, funding)
        return self._lists[position]

    def _load(self, positions: Iterable[int]) -> None:
        if wanted := [position for position in positions if position not in self._edges]:
            self._read("position = ANY(%b)", wanted)

    def _read(self, wanted: str, *values: object) -> list[int]:
        query, given = _EDGES.format(wanted), [self._graph_id, *values]
        rows = driver(self._db).execute(query, given, prepare=False, binary=True).fetchall()
        self._edges.update((row[0], GroundedEdge._make(row)) for row in rows)
        return [row[0] for row in rows]
