"""A graph's outcomes, leads, dead ends and crossings as data frames."""

from collections.abc import Iterable

import polars as pl
from msgspec import Struct
from msgspec.structs import asdict, astuple
from sqlalchemy import Connection

from graphgen.query.outcomes.crossings import Crossing, read_crossings
from graphgen.query.outcomes.rows import Outcome, SeedOutcome, read_outcomes, read_seed_outcomes
from graphgen.query.ranking import ranking_frame, read_basis
from graphgen.store.records import StoredGraph
from graphgen.store.summary_records import DeadEnd, Lead

_NOT_TEXT: dict[str, type[pl.DataType]] = {
    "followed": pl.Boolean,
    "timestamp": pl.Int64,
    "chain_id": pl.Int64,
    "usd": pl.Float64,
    "traced_usd": pl.Float64,
}


def outcomes_frame(db: Connection, graph: StoredGraph) -> pl.DataFrame:
    return _frame(read_outcomes(db, graph), Outcome)


def seed_outcomes_frame(db: Connection, graph: StoredGraph) -> pl.DataFrame:
    return _frame(read_seed_outcomes(db, graph), SeedOutcome)


def leads_frame(graph: StoredGraph) -> pl.DataFrame:
    """Several hashes in one cell stand apart by spaces."""
    rows = [
        {name: " ".join(cell) if isinstance(cell, list) else cell for name, cell in row.items()}
        for row in map(asdict, graph.summary.leads)
    ]
    return pl.DataFrame(rows, _schema(Lead))


def dead_ends_frame(graph: StoredGraph) -> pl.DataFrame:
    return _frame(graph.summary.dead_ends, DeadEnd)


def crossings_frame(db: Connection, graph: StoredGraph) -> pl.DataFrame:
    return _frame(read_crossings(db, graph), Crossing)


def findings(db: Connection, graph: StoredGraph) -> dict[str, pl.DataFrame]:
    """The tables that an export has beside its nodes and edges, by the name of their file."""
    ranking = {"ranking": ranking_frame(db, graph)} if read_basis(db, graph) else {}
    return ranking | {
        "outcomes": outcomes_frame(db, graph),
        "seed_outcomes": seed_outcomes_frame(db, graph),
        "leads": leads_frame(graph),
        "dead_ends": dead_ends_frame(graph).drop("command"),  # which names the graph
        "crossings": crossings_frame(db, graph),
    }


def _frame(rows: Iterable[Struct], kind: type[Struct]) -> pl.DataFrame:
    return pl.DataFrame([astuple(row) for row in rows], _schema(kind), orient="row")


def _schema(kind: type[Struct]) -> dict[str, type[pl.DataType]]:
    return {name: _NOT_TEXT.get(name, pl.String) for name in kind.__struct_fields__}
