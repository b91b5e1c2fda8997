"""A refresh's news of one graph, in a few figures and lists."""

import struct
from collections.abc import Sequence
from typing import NamedTuple

import msgspec
from msgspec import Struct
from sqlalchemy import Connection

from graphgen.rules.outcomes import CASH_OUT_STOPS
from graphgen.store.events import Event
from graphgen.store.records import StoredGraph
from ingest.store.database import driver

_ADDRESS = struct.Struct("20s")
# In the table's own order, so that a graph that has only grown mostly begins as it did.
_ADDRESSES = "SELECT string_agg(address, '') FROM graph_nodes WHERE graph_id = %s"


class CashOut(Struct, frozen=True):
    """A transfer of traced money into an exchange, one of its deposit addresses, or a mixer."""

    stop: str
    owner: str | None
    source: str
    target: str
    asset: str
    symbol: str
    amount: str
    traced: str
    block: int
    tx_hash: str
    usd: float | None


class News(Struct, frozen=True):
    """The figures are of this run. The lists also hold what earlier runs found and did not tell."""

    seeds_added: list[str]
    seeds_dropped: list[str]
    addresses_added: int
    addresses_dropped: int
    edge_change: int
    cash_outs: list[CashOut]
    events: list[Event]


class Extent(NamedTuple):
    addresses: bytes  # end to end, which is read far faster than a row for each
    edges: int

    @classmethod
    def of(cls, db: Connection, graph: StoredGraph) -> "Extent":
        ((addresses,),) = driver(db).execute(_ADDRESSES, [graph.id], binary=True)
        return cls(addresses or b"", graph.summary.edges)

    @property
    def size(self) -> int:
        return len(self.addresses) // _ADDRESS.size

    def shared_with(self, other: "Extent") -> int:
        """How many addresses both have."""
        if other.addresses.startswith(self.addresses):
            return self.size
        return len(
            set(_ADDRESS.iter_unpack(self.addresses)) & set(_ADDRESS.iter_unpack(other.addresses))
        )


def news_between(before: Extent, now: Extent, events: Sequence[Event]) -> News:
    def seeds(kind: str) -> list[str]:
        return sorted({event.address or "" for event in events if event.kind == kind})

    kept = before.shared_with(now)
    return News(
        seeds("seed_added"),
        seeds("seed_dropped"),
        now.size - kept,
        before.size - kept,
        now.edges - before.edges,
        [
            msgspec.convert(msgspec.structs.asdict(event) | {"target": event.address}, CashOut)
            for event in events
            if event.kind == "cash_out" and event.stop in CASH_OUT_STOPS
        ],
        list(events),
    )
