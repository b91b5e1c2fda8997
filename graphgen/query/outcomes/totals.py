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
_LEAVING = """
SELECT asset, count(*), sum(value), count(*) - count(usd),
       sum(traced), (sum(traced_usd::numeric) FILTER (WHERE traced > 0))::float8
FROM graph_edges
WHERE graph_id = %(graph)s AND sender = ANY(%(seeds)b) AND receiver <> ALL(%(seeds)b) GROUP BY 1
"""
_LARGEST_HOLDINGS = """
SELECT address, asset, amount, usd FROM graph_outcomes
WHERE graph_id = %(graph)s AND outcome = 'held' AND address = ANY(ARRAY(
    SELECT address FROM graph_outcomes WHERE graph_id = %(graph)s AND outcome = 'held' GROUP BY 1
    ORDER BY coalesce(sum(usd), 0) DESC, sum(amount) FILTER (WHERE asset = '') DESC NULLS LAST, 1
    LIMIT %(most)s))
"""
_NAMES = (
    "SELECT address, name FROM graph_nodes WHERE graph_id = %(graph)s AND address = ANY(%(of)b)"
)
_SERVICES = f"""
SELECT service, count(*) FILTER (WHERE stop = 'deposit'), max(business) FROM {_EXITS} GROUP BY 1
"""
# Money is counted where it enters a deposit address, and not again when it is swept.
_PAID_TO_SERVICES = f"""
SELECT service, asset, count(*), sum(value)
FROM {_EXITS} JOIN graph_edges ON (graph_id, receiver) = (%(graph)s, exits.address)
WHERE NOT EXISTS (
    SELECT FROM graph_nodes WHERE (graph_id, address) = (%(graph)s, sender)
       AND (hop IS NULL OR (role, stop) = ('exit', 'deposit')))
GROUP BY 1, 2
"""
_ENDED_AT_SERVICES = f"""
SELECT service, asset, {_SUMS} FROM {_EXITS} JOIN graph_outcomes USING (address)
WHERE graph_id = %(graph)s GROUP BY 1, 2
"""


class Paid(NamedTuple):
    """Some transfers of one asset."""

    transfers: int
    value: int


class Leaving(NamedTuple):
    """What the seeds sent to others."""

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
        rows = self._rows(_LEAVING, seeds=seeds)
        return Leaving(
            {asset: Paid(count, int(value)) for asset, count, value, *_ in rows},
            [
                OutcomeRow(b"", "", asset, int(units), usd)
                for asset, *_, units, usd in rows
                if units
            ],
            sum(unpriced for *_, unpriced, _, _ in rows),
        )

    def largest_holdings(self, most: int) -> list[OutcomeRow]:
        """Those of so many addresses."""
        rows = self._rows(_LARGEST_HOLDINGS, most=most)
        return [OutcomeRow(at, "held", asset, int(units), usd) for at, asset, units, usd in rows]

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
