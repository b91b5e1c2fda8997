"""Reads the ranking that `classify` stored with a graph."""

import msgspec
import polars as pl
from msgspec import Struct
from msgspec.structs import astuple, replace
from sqlalchemy import Connection, select

from graphgen.query.legs import Page, read_page
from graphgen.query.roles import ACCOUNTED_FOR
from graphgen.store.rankings import Ranked, RankingBasis, choices_of, graph_rankings
from graphgen.store.records import StoredGraph
from ingest.address import to_hex

# A refresh may since have dropped an address, or found it to be a service or a refunded payer.
_SCORES = """
SELECT address, rank, score, traced_usd, reasons
FROM graph_scores JOIN graph_nodes USING (graph_id, address)
WHERE graph_id = %(graph)s AND hop IS NOT NULL
  AND (score = 0 OR (coalesce(cleared <> ALL(%(accounted)s), true)
                     AND coalesce(stop = ANY(%(judged)s), true)))
"""
# Inferred stops, and the user's mark that only ends the trail. Any other stop is a known service.
JUDGED_STOPS = ("deposit", "hub", "stop")
_SCHEMA = {
    "address": pl.String,
    "rank": pl.Int64,
    "inferred_score": pl.Float64,
    "traced_usd": pl.Float64,
    "reasons": pl.String,
}


class Ranking(Struct, frozen=True):
    graph: str
    basis: RankingBasis
    rows: list[Ranked]  # the highest score first


def read_basis(db: Connection, graph: StoredGraph) -> RankingBasis | None:
    """None if the graph has not been ranked with its present seeds, options and marks."""
    own = graph_rankings.c
    stored = db.scalar(
        select(own.basis).where(own.graph_id == graph.id, own.choices == choices_of(graph))
    )
    basis = msgspec.convert(stored, RankingBasis | None)
    return replace(basis, is_outdated=basis.edges != graph.summary.edges) if basis else None


def read_ranking(
    db: Connection, graph: StoredGraph, rows: range | None = None, address: bytes | None = None
) -> Page[Ranked]:
    if not read_basis(db, graph):
        return Page([], 0)
    query = f"{_SCORES} AND address = %(address)s" if address else _SCORES
    wanted: dict[str, object] = {"graph": graph.id, "address": address}
    wanted |= {"judged": list(JUDGED_STOPS), "accounted": list(ACCOUNTED_FOR)}
    found = read_page(db, query, "rank", rows, wanted)
    return Page([Ranked(to_hex(at), *rest) for at, *rest in found.items], found.total)


def stored_ranking(db: Connection, graph: StoredGraph, rows: range | None = None) -> Ranking | None:
    basis = read_basis(db, graph)
    return Ranking(graph.name, basis, read_ranking(db, graph, rows).items) if basis else None


def find_ranked(db: Connection, graph: StoredGraph, address: bytes) -> Ranked | None:
    return next(iter(read_ranking(db, graph, address=address).items), None)


def ranking_frame(db: Connection, graph: StoredGraph) -> pl.DataFrame:
    """Empty if there is no ranking. The reasons are joined into one cell."""
    rows = [(*astuple(row)[:-1], "; ".join(row.reasons)) for row in read_ranking(db, graph).items]
    return pl.DataFrame(rows, _SCHEMA, orient="row")
