"""A graph's outcomes, leads and crossings as data frames."""

import polars as pl
from msgspec.structs import asdict, astuple
from sqlalchemy import Connection

from graphgen.query.crossings import Crossing, read_crossings
from graphgen.query.outcomes import Outcome, SeedOutcome, read_outcomes, read_seed_outcomes
from graphgen.store.records import Lead, StoredGraph


def outcomes_frame(db: Connection, graph: StoredGraph) -> pl.DataFrame:
    rows = map(astuple, read_outcomes(db, graph))
    return pl.DataFrame(list(rows), _schema(Outcome.__struct_fields__), orient="row")


def seed_outcomes_frame(db: Connection, graph: StoredGraph) -> pl.DataFrame:
    rows = map(astuple, read_seed_outcomes(db, graph))
    return pl.DataFrame(list(rows), _schema(SeedOutcome.__struct_fields__), orient="row")


def leads_frame(graph: StoredGraph) -> pl.DataFrame:
    """Several hashes in one cell stand apart by spaces."""
    rows = [
        {name: " ".join(cell) if isinstance(cell, list) else cell for name, cell in row.items()}
        for row in map(asdict, graph.summary.leads)
    ]
    return pl.DataFrame(rows, _schema(Lead.__struct_fields__))


def crossings_frame(db: Connection, graph: StoredGraph) -> pl.DataFrame:
    rows = map(astuple, read_crossings(db, graph))
    return pl.DataFrame(list(rows), _schema(Crossing.__struct_fields__), orient="row")


def findings(db: Connection, graph: StoredGraph) -> dict[str, pl.DataFrame]:
    """The tables that an export has beside its nodes and edges, by the name of their file."""
    return {
        "outcomes": outcomes_frame(db, graph),
        "seed_outcomes": seed_outcomes_frame(db, graph),
        "leads": leads_frame(graph),
        "crossings": crossings_frame(db, graph),
    }


def _schema(fields: tuple[str, ...]) -> dict[str, type[pl.DataType]]:
    others: dict[str, type[pl.DataType]] = {
        "followed": pl.Boolean,
        "timestamp": pl.Int64,
        "chain_id": pl.Int64,
    }
    others |= {"usd": pl.Float64, "traced_usd": pl.Float64}
    return {name: others.get(name, pl.String) for name in fields}
