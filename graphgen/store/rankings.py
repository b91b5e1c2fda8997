"""The order in which `classify` last put a graph's addresses."""

from collections.abc import Sequence
from hashlib import sha256

import msgspec
from msgspec import Struct
from sqlalchemy import (
    Column,
    Connection,
    Double,
    ForeignKey,
    Integer,
    LargeBinary,
    Table,
    Text,
    delete,
)
from sqlalchemy.dialects.postgresql import ARRAY, JSONB, insert

from graphgen.store.records import StoredGraph
from graphgen.store.schema import graphs
from ingest.address import parse_address
from ingest.store.database import driver
from ingest.store.schema import metadata

graph_rankings = Table(
    "graph_rankings",
    metadata,
    Column("graph_id", Integer, ForeignKey(graphs.c.id, ondelete="CASCADE"), primary_key=True),
    Column("choices", LargeBinary, nullable=False),  # see `choices_of`
    Column("basis", JSONB, nullable=False),
)

graph_scores = Table(
    "graph_scores",
    metadata,
    Column("graph_id", Integer, ForeignKey(graphs.c.id, ondelete="CASCADE"), primary_key=True),
    Column("address", LargeBinary, primary_key=True),
    Column("rank", Integer, nullable=False),
    Column("score", Double, nullable=False),
    Column("traced_usd", Double),
    Column("reasons", ARRAY(Text), nullable=False),
)


class Ranked(Struct, frozen=True):
    """An inference, and no finding."""

    address: str
    rank: int  # from 1
    score: float  # from 0 to 1; it orders one graph's addresses, and is no probability
    traced_usd: float | None  # that it received; None where none of that has a price
    reasons: list[str]


class RankingBasis(Struct, frozen=True):
    rests_on: str  # in words
    ranked: int
    seeds: int
    known_scams: int  # besides the seeds
    known_innocent: int
    block: int
    edges: int  # that the graph then had
    is_outdated: bool = False  # the graph's transfers have changed since


def choices_of(graph: StoredGraph) -> bytes:
    """A digest of the user's choices. Under other marks, a ranking might accuse one now cleared."""
    spec = graph.spec
    marks = [(mark.address, mark.kind) for mark in spec.marks]
    options = spec.options.model_dump(mode="json", exclude_defaults=True)
    return sha256(msgspec.json.encode([options, spec.named_seeds, spec.thefts, marks])).digest()


def save_ranking(
    db: Connection, graph: StoredGraph, basis: RankingBasis, rows: Sequence[Ranked]
) -> None:
    values = {"choices": choices_of(graph), "basis": msgspec.to_builtins(basis)}
    new = insert(graph_rankings).values(graph_id=graph.id, **values)
    db.execute(new.on_conflict_do_update(index_elements=["graph_id"], set_=values))
    db.execute(delete(graph_scores).where(graph_scores.c.graph_id == graph.id))
    columns = "graph_id, address, rank, score, traced_usd, reasons"
    with driver(db).cursor().copy(f"COPY graph_scores ({columns}) FROM STDIN BINARY") as copy:
        copy.set_types(["int4", "bytea", "int4", "float8", "float8", "text[]"])
        for row in rows:
            address = parse_address(row.address)
            copy.write_row((graph.id, address, row.rank, row.score, row.traced_usd, row.reasons))
