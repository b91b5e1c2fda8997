"""A refresh's news of one graph, in a few figures and lists."""

from collections.abc import Sequence
from typing import NamedTuple

import msgspec
from msgspec import Struct
from sqlalchemy import Connection, select

from graphgen.rules.outcomes import CASH_OUT_STOPS
from graphgen.store.events import Event
from graphgen.store.records import StoredGraph
from graphgen.store.schema import graph_nodes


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
    addresses: set[bytes]
    edges: int

    @classmethod
    def of(cls, db: Connection, graph: StoredGraph) -> "Extent":
        query = select(graph_nodes.c.address).where(graph_nodes.c.graph_id == graph.id)
        return cls(set(db.scalars(query)), graph.summary.edges)


def news_between(before: Extent, now: Extent, events: Sequence[Event]) -> News:
    def seeds(kind: str) -> list[str]:
        return sorted({event.address or "" for event in events if event.kind == kind})

    return News(
        seeds("seed_added"),
        seeds("seed_dropped"),
        len(now.addresses - before.addresses),
        len(before.addresses - now.addresses),
        now.edges - before.edges,
        [
            msgspec.convert(msgspec.structs.asdict(event) | {"target": event.address}, CashOut)
            for event in events
            if event.kind == "cash_out" and event.stop in CASH_OUT_STOPS
        ],
        list(events),
    )
