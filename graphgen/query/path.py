"""How money went from one address to another, and how sure the answer is."""

import heapq
from collections.abc import Collection, Sequence
from decimal import Decimal
from itertools import islice, pairwise
from typing import Any

from msgspec import Struct
from psycopg.rows import namedtuple_row
from sqlalchemy import Connection

from graphgen.query.funding import Move
from graphgen.query.legs import Leg, leg_of
from graphgen.query.nodes import find_node
from graphgen.query.outcomes import read_seed_outcomes
from graphgen.query.path_search import MOST_OF_ONE_ADDRESS, PathSearch, Side
from graphgen.query.roles import DUST
from graphgen.query.stored_routes import StoredRoutes
from graphgen.query.stored_steps import is_small
from graphgen.query.upstream import Upstream
from graphgen.rules.marks import marked
from graphgen.store.assets import load_assets
from graphgen.store.graphs import list_graphs, require_graph
from graphgen.store.records import Node, StoredGraph
from ingest.address import ZERO_ADDRESS, to_hex
from ingest.errors import InputError
from ingest.labels.label import STOP_CATEGORIES
from ingest.labels.stops import built_in_labels
from ingest.store.coverage import find_gaps, newest_block
from ingest.store.database import driver, stored_chain
from ingest.store.tokens import listed_tokens
from ingest.transfer import Kind

MOST_TRACED_BACK = 100  # transfers, in the search for traced value in a large graph
_UNREAD_NAMED = 10

_STOPS = """
SELECT address, 'listed' FROM labels_in_use
WHERE address = ANY(%(addresses)b::bytea[]) AND category = ANY(%(categories)s)
UNION ALL
SELECT address, stop FROM graph_nodes
WHERE graph_id = %(graph)s AND address = ANY(%(addresses)b::bytea[]) AND stop <> 'deposit'
"""
_LEG = """
SELECT t.*, coalesce(e.position, -1) AS position, coalesce(e.traced, 0) AS traced, usd, traced_usd
FROM transfers AS t LEFT JOIN graph_edges AS e
  ON e.graph_id = %s AND (e.sender, e.receiver, e.tx_hash, e.kind, e.asset, e.value, e.repeat)
                       = (t.sender, t.receiver, t.tx_hash, t.kind, t.asset, t.value, t.repeat)
WHERE t.sender = %s AND t.block = %s AND t.fingerprint = %s
"""
_IS_STORED = """
SELECT EXISTS (SELECT FROM transfers WHERE sender = %(address)s)
    OR EXISTS (SELECT FROM transfers WHERE receiver = %(address)s)
    OR EXISTS (SELECT FROM coverage WHERE address IN (%(address)s, ''))
"""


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


def find_path(db: Connection, source: bytes, target: bytes, name: str | None) -> MoneyPath:
    """With no name, the graph is the latest that holds both or, failing that, one of them."""
    if source == target:
        raise InputError("A path needs two different addresses.")
    graphs = list_graphs(db) if name is None else [require_graph(db, name)]
    holds = {
        g.id: [node for a in (source, target) if (node := find_node(db, g, a))] for g in graphs
    }
    for address in (source, target):
        is_stored = driver(db).execute(_IS_STORED, {"address": address}).fetchall()[0][0]
        if not is_stored and not any(n.address == address for own in holds.values() for n in own):
            raise InputError(f"Nothing is stored of {to_hex(address)}. Crawl it, or import it.")
    graph = max(
        (g for g in graphs if name or holds[g.id]), key=lambda g: len(holds[g.id]), default=None
    )
    block = graph.last_block if graph else newest_block(db) or 0
    head = to_hex(source), to_hex(target)
    tail = graph.name if graph else None, block

    upstream, traced = None, None
    if graph and len(holds[graph.id]) == 2:
        upstream = Upstream(db, graph)
        most = graph.summary.edges if is_small(graph) else MOST_TRACED_BACK
        traced = _trace_back(upstream, holds[graph.id][0], target, most)
        if not traced and read_seed_outcomes(db, graph, source, target):
            traced = StoredRoutes(db, graph).from_seed(source, target)
    if traced and not _is_thin(traced):
        return MoneyPath(*head, "traced", traced, *tail)

    rows, unread = _search(db, graph, (source, target), block)
    legs = _legs(db, graph, rows)
    has_dust = any(_is_dust(leg, leg.amount) for leg in legs)
    if traced and (has_dust or not legs):
        return MoneyPath(*head, "traced", traced, *tail, True)
    if legs and upstream and _each_paid_for_the_next(upstream, legs):
        return MoneyPath(*head, "traced", legs, *tail, _is_thin(legs))
    if legs:
        return MoneyPath(*head, "untraced", legs, *tail, has_dust)
    if unread is None:
        return MoneyPath(*head, "bounded", [], *tail)
    named = [*map(to_hex, unread[:_UNREAD_NAMED])]
    return MoneyPath(*head, "unread" if unread else "none", [], *tail, False, len(unread), named)


def _search(
    db: Connection, graph: StoredGraph | None, ends: tuple[bytes, bytes], block: int
) -> tuple[list[Any], list[bytes] | None]:
    """A path's rows. Failing that, the addresses that could hide one, or None past the bound."""
    stops, listed = _Stops(db, graph), {*listed_tokens(db)}
    listed.update(graph.spec.options.assets if graph else ())
    for floors in (_dust(db), {}):
        search = PathSearch(db, ends, listed, stops.among, floors)
        if rows := search.run():
            return rows, None
        finished = [side for side in search.sides if not side.due]
        if not finished:
            return [], None
        if doubts := [
            _unread(db, s, block, stops.hubs) for s in finished if not s.has_skipped_dust
        ]:
            break
    return [], min(doubts, key=len)


class _Stops:
    """What goes into a service is not what comes out of it, so no path leads through one."""

    def __init__(self, db: Connection, graph: StoredGraph | None) -> None:
        marks = graph.spec.marks if graph else ()
        self._db, self._graph_id = db, graph.id if graph else None
        self._followed = marked(marks, "follow")
        self._always = {ZERO_ADDRESS, *(label.address for label in built_in_labels(db))}
        self._always |= marked(marks, "stop", "innocent", "service")
        self.hubs: set[bytes] = set()  # that were met

    def among(self, addresses: Collection[bytes]) -> set[bytes]:
        wanted = {"addresses": list(addresses), "categories": list(STOP_CATEGORIES)}
        rows = driver(self._db).execute(_STOPS, wanted | {"graph": self._graph_id}, prepare=False)
        found = dict(rows.fetchall())
        self.hubs.update(address for address, kind in found.items() if kind == "hub")
        return (found.keys() | self._always.intersection(addresses)) - self._followed


def _dust(db: Connection) -> dict[bytes, float]:
    """In smallest units."""
    assets = load_assets(db, stored_chain(db).tokens).items()
    return {key: float(DUST.get(asset.id, 0) * 10**asset.decimals) for key, asset in assets}


def _is_dust(leg: Leg, amount: str) -> bool:
    return Decimal(amount) < DUST.get(leg.asset, 0)


def _legs(db: Connection, graph: StoredGraph | None, rows: Sequence[Any]) -> list[Leg]:
    cursor = driver(db).cursor(row_factory=namedtuple_row, binary=True)
    keys = ([graph and graph.id, row.sender, row.block, row.fingerprint] for row in rows)
    whole: list[Any] = [cursor.execute(_LEG, key).fetchone() for key in keys]
    assets = load_assets(db, {row.asset for row in whole})
    return [leg_of(row, assets) for row in whole]


def _is_thin(legs: Sequence[Leg]) -> bool:
    return any(_is_dust(leg, leg.traced) for leg in legs)


def _each_paid_for_the_next(upstream: Upstream, legs: Sequence[Leg]) -> bool:
    moves = [move for leg in legs if leg.traced != "0" and (move := upstream.move_of(leg))]
    return len(moves) == len(legs) and all(
        any(each.step.position == earlier.step.position for each in upstream.funders(later))
        for earlier, later in pairwise(moves)
    )


def _trace_back(upstream: Upstream, source: Node, target: bytes, most: int) -> list[Leg] | None:
    """By the payers whose hop is nearest the source's, and of those by the one that gave most."""
    routes: list[tuple[int, int, list[Move]]] = []
    seen: set[int] = set()
    choices, onward = upstream.into(target), list[Move]()
    for _ in range(most + 1):
        for move in islice(choices, MOST_OF_ONE_ADDRESS):
            if move.sender == source.address:
                return upstream.legs([move, *onward])
            if move.step.position not in seen:
                seen.add(move.step.position)
                distance = abs(move.step.hop - (source.hop or 0))
                heapq.heappush(routes, (distance, len(seen), [move, *onward]))
        if not routes:
            break
        onward = heapq.heappop(routes)[2]
        choices = upstream.funders(onward[0])
    return None


def _unread(db: Connection, side: Side, block: int, hubs: set[bytes]) -> list[bytes]:
    """Those through which a path could lead unseen. A hub may be no service at all."""
    gaps = find_gaps(db, side.read, Kind, 0, block, None)
    lacking = {
        address
        for address, spans in gaps.items()
        for span in spans
        if (span.last >= side.read[address] if side.forward else span.first <= side.read[address])
    }
    return sorted(lacking | side.busy | (hubs & side.passed_over))
