"""Searches the store from both ends for transfers that lead, in time order, from A to B."""

import math
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from psycopg.rows import namedtuple_row
from sqlalchemy import Connection

from graphgen.query.paths.stored_steps import ENDS
from ingest.store.database import driver

# One search stops at either of these, and reads no more than the third of any one address.
MOST_ADDRESSES, MOST_TRANSFERS, MOST_OF_ONE_ADDRESS = 4_000, 30_000, 5_000
_AT_ONCE = 250

Moment = tuple[float, float]  # a block and a place in it; going back, both are negated
_START: Moment = (-math.inf, -math.inf)
_ROWS = """
SELECT found.* FROM unnest(%(addresses)b::bytea[], %(blocks)b::int[]) AS wanted (address, bound),
LATERAL (
    SELECT sender, receiver, block, tx_index, fingerprint, asset, value::float8 FROM transfers
    WHERE {near} = address AND block {later} bound AND NOT failed AND value > 0
      AND sender <> receiver AND (asset = '' OR asset = ANY(%(listed)b::bytea[]))
    ORDER BY block {order} LIMIT %(each)s
) AS found LIMIT %(all)s
"""
_WAYS = {True: {"later": ">=", "order": "ASC"}, False: {"later": "<=", "order": "DESC"}}


class Visit(NamedTuple):
    moment: Moment
    row: Any = None  # that led here
    before: "Visit | None" = None

    def rows(self) -> Iterator[Any]:
        """Back to the end from which the search began."""
        at = self
        while at.before:
            yield at.row
            at = at.before


@dataclass
class SearchEnd:
    """What one end of the search has reached, each address at its best moment."""

    forward: bool
    visits: dict[bytes, Visit]
    due: dict[bytes, None]  # in the order of their reaching
    read: dict[bytes, int] = field(default_factory=dict)  # each with the block that it is read from
    busy: set[bytes] = field(default_factory=set)  # of which only a part was read
    passed_over: set[bytes] = field(default_factory=set)  # the stops that it met
    has_skipped_dust: bool = False


class PathSearch:
    """A path has few transfers, though not always the fewest."""

    def __init__(
        self,
        db: Connection,
        ends: tuple[bytes, bytes],
        listed: Collection[bytes],
        stops_among: Callable[[Collection[bytes]], Collection[bytes]],
        floors: dict[bytes, float],
    ) -> None:
        """Only `listed` tokens count, and no transfer below its asset's floor."""
        self._cursor = driver(db).cursor(row_factory=namedtuple_row, binary=True)
        self._ends, self._listed = ends, list(listed)
        self._stops_among, self._floors = stops_among, floors
        self.sides = [
            SearchEnd(forward, {end: Visit(_START)}, {end: None})
            for forward, end in zip((True, False), ends, strict=True)
        ]
        self._addresses_left, self._rows_left = MOST_ADDRESSES, MOST_TRANSFERS

    def run(self) -> list[Any] | None:
        """The path's rows, first to last."""
        while self._addresses_left > 0 and self._rows_left > 0:
            open_sides = [side for side in self.sides if side.due]
            if not open_sides:
                break
            if len(open_sides) == 1 and not self.sides[open_sides[0].forward].busy:
                # No path is stored. The other end can still show that there is none at all.
                self._addresses_left = min(self._addresses_left, _AT_ONCE)
            side = min(open_sides, key=lambda side: (len(side.due), len(side.read)))
            if path := self._widen(side):
                return path
        return None

    def _widen(self, side: SearchEnd) -> list[Any] | None:
        other = self.sides[side.forward]
        found = self._read(side)
        stops = self._stops_among(found.keys() - self._ends)
        paths = []
        for address, visit in found.items():
            if address in stops:
                side.passed_over.add(address)
                continue
            side.visits[address] = visit
            if address not in self._ends:
                side.due[address] = None
            if (met := other.visits.get(address)) and visit.moment <= _mirror(met.moment):
                first, last = (visit, met) if side.forward else (met, visit)
                paths.append([*reversed([*first.rows()]), *last.rows()])
        return min(paths, key=len, default=None)

    def _read(self, side: SearchEnd) -> dict[bytes, Visit]:
        """The addresses that its next few lead to, if that is sooner than was known."""
        sign, (near, far) = 1 if side.forward else -1, ENDS[side.forward].values()
        addresses = list(side.due)[: min(_AT_ONCE, self._addresses_left)]
        blocks = [int(min(max(sign * side.visits[a].moment[0], 0), 2**31 - 1)) for a in addresses]
        query = _ROWS.format(near=near, **_WAYS[side.forward])
        wanted = {"addresses": addresses, "blocks": blocks, "listed": self._listed}
        bounds = {"each": MOST_OF_ONE_ADDRESS, "all": self._rows_left}
        rows: list[Any] = self._cursor.execute(query, wanted | bounds, prepare=False).fetchall()
        self._addresses_left -= len(addresses)
        self._rows_left -= len(rows)
        counts = dict.fromkeys(addresses, 0)
        found: dict[bytes, Visit] = {}
        for row in rows:
            here, there = getattr(row, near), getattr(row, far)
            counts[here] += 1
            # A transfer whose place in its block is not known may be anywhere in it.
            soonest = (
                sign * row.block,
                -math.inf if row.tx_index is None else sign * row.tx_index,
            )
            latest = (soonest[0], math.inf) if row.tx_index is None else soonest
            if row.value < self._floors.get(row.asset, 0):
                side.has_skipped_dust = True
            elif latest >= side.visits[here].moment:
                known = found.get(there) or side.visits.get(there)
                if known is None or soonest < known.moment:
                    found[there] = Visit(soonest, row, side.visits[here])
        side.busy.update(a for a, count in counts.items() if count == MOST_OF_ONE_ADDRESS)
        if self._rows_left:  # otherwise some are not read to their end, and stay due
            side.read.update(zip(addresses, blocks, strict=True))
            for address in addresses:
                del side.due[address]
        return found


def _mirror(moment: Moment) -> Moment:
    return -moment[0], -moment[1]
