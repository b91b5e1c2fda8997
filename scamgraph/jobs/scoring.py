"""`score`: a model's verdicts on stored histories, fetching those that the store lacks."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from graphgen.build.limits import CrawlLimits
from graphgen.build.progress import Progress
from graphgen.query.frames import nodes_frame
from graphgen.store.records import StoredGraph
from ingest.address import parse_address, to_hex
from ingest.transfer import Kind
from scamgraph.detect.detector import Detector, Score, Scoring
from scamgraph.detect.modelfile import load_model
from scamgraph.detect.stored import read_accounts, whole_histories
from scamgraph.jobs.context import JobContext
from scamgraph.jobs.histories import fetch_to_head

_SCORED_AT_ONCE = 20_000
Model = str | Path | Detector


def score_graph(
    context: JobContext, model: Model, graph: StoredGraph, limits: CrawlLimits, update: bool = False
) -> Scoring:
    """The unlabelled accounts whose histories the graph read, the most suspicious first."""
    with context.store.transaction() as db:
        nodes = nodes_frame(db, graph)
    read = nodes.filter("history", pl.col("label").is_null(), pl.col("stop").is_null())
    scoring = score_addresses(
        context, model, [*map(parse_address, read["address"])], limits, update
    )
    scoring.scores.sort(key=lambda each: (each.verdict == "unknown", -(each.score or 0)))
    return scoring


def score_addresses(
    context: JobContext, model: Model, wanted: Sequence[bytes], limits: CrawlLimits, update: bool
) -> Scoring:
    detector = load_model(Path(model).expanduser()) if isinstance(model, str | Path) else model
    kinds = [Kind[name.upper()] for name in detector.card.kinds]
    with context.store.transaction() as db:
        ends = whole_histories(db, wanted, kinds)
    lacking = [] if context.settings.offline else [a for a in wanted if update or a not in ends]
    fetched = fetch_to_head(context, lacking, kinds, limits)
    ends |= fetched
    context.progress(Progress("Scoring"))
    scored: dict[bytes, Score] = {}
    whole = sorted(ends)
    for start in range(0, len(whole), _SCORED_AT_ONCE):
        some = {address: ends[address] for address in whole[start : start + _SCORED_AT_ONCE]}
        with context.store.transaction(snapshot=True) as db:
            accounts = read_accounts(db, some, kinds)
        scored |= dict(zip(some, detector.score(accounts), strict=True))
    why = "could not be fetched whole" if lacking else "is not stored whole"
    missing = f"its history ({', '.join(detector.card.kinds)} transfers) {why}"
    scores = [scored.get(a) or Score(to_hex(a), None, "unknown", [missing]) for a in wanted]
    return Scoring(scores, detector, len(lacking) - len(fetched), min(ends.values(), default=None))
