"""Answers as a table, with a row for each address."""

from collections.abc import Sequence

import polars as pl

from graphgen.export.formats import safe_for_spreadsheets
from scamgraph.screening.answer import Screened
from scamgraph.screening.flags import KINDS

_SCHEMA = {
    **dict.fromkeys(("address", "finding"), pl.String),
    "complete": pl.Boolean,
    **dict.fromkeys(("name", "listed_by", "graph"), pl.String),
    **dict.fromkeys(("traced_usd", "held_usd", "received_usd", "exposure_usd"), pl.Float64),
    **{f"{kind}_share": pl.Float64 for kind in (*KINDS, "unread")},
    "largest_source": pl.String,
    "model_score": pl.Float64,
    **dict.fromkeys(("model_verdict", "looked_at", "problems"), pl.String),
}
FIRST_BYTES = b"address,finding,"


def screening_table(answers: Sequence[Screened]) -> pl.DataFrame:
    """Of several graphs, a row gives the one with the most traced money."""
    return pl.DataFrame([_row(answer) for answer in answers], _SCHEMA)


def screening_csv(answers: Sequence[Screened]) -> str:
    return safe_for_spreadsheets(screening_table(answers)).write_csv(float_scientific=False)


def _row(answer: Screened) -> dict[str, object]:
    row: dict[str, object] = {
        "address": answer.address,
        "finding": answer.finding,
        "complete": answer.complete,
        "name": answer.name,
        "listed_by": "; ".join(f"{e.source} ({e.category})" for e in answer.listings) or None,
        "looked_at": "; ".join(answer.looked_at),
        "problems": " ".join(answer.problems) or None,
    }
    for stake in answer.traced[:1]:
        row |= {"graph": stake.graph, "traced_usd": stake.received_usd, "held_usd": stake.held_usd}
    if exposure := answer.exposure:
        row |= {f"{kind}_share": share for kind, share in exposure.by_kind.items()}
        row |= {"received_usd": exposure.received_usd, "exposure_usd": exposure.usd}
        row["unread_share"] = exposure.rest["unread"]
        row["largest_source"] = next((source.address for source in exposure.sources), None)
    if answer.model:
        row |= {"model_score": answer.model.score, "model_verdict": answer.model.verdict}
    return row
