"""Adds up a stored graph's rows in Postgres, for its summary."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from sqlalchemy import Connection

from graphgen.query.legs import SERVICE
from graphgen.store.records import OutcomeRow
from ingest.store.database import driver
from ingest.transfer import ETH

Service = tuple[str, str]  # the kind of stop, and its owner

# Added as decimals, dollars come to the same in any order of the rows.
_SUMS = "sum(amount), sum(usd::numeric)::float8"
_EXITS = f"""(SELECT address, stop, business, ARRAY[{SERVICE}] AS service FROM graph_nodes
              WHERE graph_id = %(graph)s AND role = 'exit') AS exits"""
_NODES = "SELECT hop, role, count(*) FROM graph_nodes WHERE graph_id = %(graph)s GROUP BY 1, 2"
_SEEDS = "SELECT address FROM graph_nodes WHERE graph_id = %(graph)s AND role = 'seed'"
_EDGES = "SELECT asset, count(*) FROM graph_edges WHERE graph_id = %(graph)s GROUP BY 1"
_OUTCOMES = (
    f"SELECT outcome, asset, {_SUMS} FROM graph_outcomes WHERE graph_id = %(graph)s GROUP BY 1, 2"
)
_SENT = """
SELECT asset, count(*), sum(value) FROM graph_edges
WHERE graph_id = %(graph)s AND sender = ANY(%(seeds)b) AND receiver <> ALL(%(seeds)b) GROUP BY 1
"""
_FIRST_TRACED = """
SELECT asset, sum(fresh), sum((usd * (fresh / value)::float8)::numeric)::float8,
       count(*) - count(usd)
FROM graph_edges WHERE graph_id = %(graph)s AND fresh > 0
    AND (sender = ANY(%(seeds)b) OR receiver = ANY(%(seeds)b)) GROUP BY 1
"""
_LARGEST = """
SELECT address, asset, amount, usd FROM graph_outcomes
WHERE graph_id = %(graph)s AND outcome = %(outcome)s AND address = ANY(ARRAY(
    SELECT address FROM graph_outcomes
    WHERE graph_id = %(graph)s AND outcome = %(outcome)s GROUP BY 1
    ORDER BY coalesce(sum(usd), 0) DESC, sum(amount) FILTER (WHERE asset = '') DESC NULLS LAST, 1
    LIMIT %(most)s))
"""
_SCATTERER = """
SELECT sender FROM graph_edges WHERE graph_id = %(graph)s AND traced > 0 AND receiver IN (
    SELECT address FROM graph_outcomes WHERE graph_id = %(graph)s AND outcome = %(outcome)s)
GROUP BY 1 ORDER BY sum(traced_usd::numeric) DESC NULLS LAST, sum(traced) DESC, 1 LIMIT 1
"""
_NAMES = (
    "SELECT address, name FROM graph_nodes WHERE graph_id = %(graph)s AND address = ANY(%(of)b)"
)
_SERVICES = f"""
SELECT service, count(*) FILTER (WHERE stop = 'deposit'), max(business) FROM {_EXITS} GROUP BY 1
"""
_PAID_TO_SERVICES = f"""
SELECT service, asset, count(*), sum(value)
FROM {_EXITS} JOIN graph_edges ON (graph_id, receiver) = (%(graph)s, exits.address)
WHERE NOT is_sweep AND NOT EXISTS (
    SELECT FROM graph_nodes WHERE (graph_id, address) = (%(graph)s, sender) AND hop IS NULL)
GROUP BY 1, 2
"""
_ENDED_AT_SERVICES = f"""
SELECT service, asset, {_SUMS} FROM {_EXITS} JOIN graph_outcomes USING (address)
WHERE graph_id = %(graph)s AND (stop <> 'deposit' OR outcome = 'exchange') GROUP BY 1, 2
"""


class Paid(NamedTuple):
    """Some transfers of one asset."""

    transfers: int
    value: int


class Leaving(NamedTuple):
    """What the seeds sent to others, and what was first traced there or in a theft."""

    paid: dict[bytes, Paid]
    traced: list[OutcomeRow]
    unpriced: int  # transfers


class AtService(NamedTuple):
    deposit_addresses: int
    business: str | None
    paid: dict[bytes, Paid]
    ended: list[OutcomeRow]


@dataclass(frozen=True)
class Totals:
    """A sum over many addresses is an `OutcomeRow` with an empty address."""

    db: Connection
    graph_id: int

    def nodes(self) -> list[tuple[int | None, str | None, int]]:
        """How many there are of each hop and role."""
        return self._rows(_NODES)

    def seeds(self) -> list[bytes]:
        return [address for (address,) in self._rows(_SEEDS)]

    @cached_property
    def edges(self) -> dict[bytes, int]:
        """How many there are of each asset."""
        return dict(self._rows(_EDGES))

    @cached_property
    def outcomes(self) -> list[OutcomeRow]:
        rows = self._rows(_OUTCOMES)
        return [OutcomeRow(b"", name, asset, int(units), usd) for name, asset, units, usd in rows]

    @property
    def assets(self) -> list[bytes]:
        """The coin, and those of the edges and outcomes."""
        return sorted({ETH, *self.edges, *(row.asset for row in self.outcomes)})

    def leaving(self, seeds: list[bytes]) -> Leaving:
        sent, fresh = (self._rows(query, seeds=seeds) for query in (_SENT, _FIRST_TRACED))
        return Leaving(
            {asset: Paid(count, int(value)) for asset, count, value in sent},
            [OutcomeRow(b"", "", asset, int(units), usd) for asset, units, usd, _ in fresh],
            sum(unpriced for *_, unpriced in fresh),
        )

    def largest(self, outcome: str, most: int) -> list[OutcomeRow]:
        """What ended so, at the addresses where most did."""
        rows = self._rows(_LARGEST, outcome=outcome, most=most)
        return [OutcomeRow(at, outcome, asset, int(units), usd) for at, asset, units, usd in rows]

    def scatterers(self, outcome: str) -> list[bytes]:
        """The address that sent most of what ended so, if any did."""
        return [address for (address,) in self._rows(_SCATTERER, outcome=outcome)]

    def names(self, addresses: Collection[bytes]) -> dict[bytes, str | None]:
        return dict(self._rows(_NAMES, of=list(addresses)))

    def services(self) -> dict[Service, AtService]:
        """Those that were paid."""
        paid: defaultdict[Service, dict[bytes, Paid]] = defaultdict(dict)
        for (stop, owner), asset, count, value in self._rows(_PAID_TO_SERVICES):
            paid[stop, owner][asset] = Paid(count, int(value))
        ended = defaultdict(list)
        for (stop, owner), asset, units, usd in self._rows(_ENDED_AT_SERVICES):
            ended[stop, owner].append(OutcomeRow(b"", "", asset, int(units), usd))
        return {
            (stop, owner): AtService(deposits, business, paid[stop, owner], ended[stop, owner])
            for (stop, owner), deposits, business in self._rows(_SERVICES)
            if (stop, owner) in paid or (stop, owner) in ended
        }

    def _rows(self, query: str, **values: object) -> list[Any]:
        values["graph"] = self.graph_id
        return driver(self.db).execute(query, values, prepare=False).fetchall()
