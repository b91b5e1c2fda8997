"""`classify`, and `evaluate` on a deep graph. Both read the store alone."""

import logging
from typing import Any

import numpy as np
import polars as pl

from graphgen.crawl.progress import Progress
from graphgen.query.ranking import Ranking
from graphgen.store.graphs import require_graph
from graphgen.store.rankings import Ranked, RankingBasis, save_ranking
from graphgen.store.records import StoredGraph
from ingest.errors import InputError
from scamgraph.detect.embedding.settings import EmbedSettings
from scamgraph.detect.ranking.experiment import DeepEvaluation, evaluate_trail
from scamgraph.detect.ranking.facts import TrailFacts
from scamgraph.detect.ranking.reasons import RankReasons
from scamgraph.detect.ranking.scores import LEAST_TO_LEARN, KnownMasks, score_trail
from scamgraph.jobs.context import JobContext
from scamgraph.jobs.known import read_given, read_trail
from scamgraph.jobs.own_labels import Table
from scamgraph.words import count

log = logging.getLogger(__name__)

LEAST_TO_RANK = 2
_FEW_SCAMS = 10
_BY_MONEY = (
    "this order rests on the traced money alone: how much each address got, and how little of it "
    "was mixed with other money."
)


def classify(context: JobContext, name: str, given: Table, settings: dict[str, Any]) -> Ranking:
    """Ranks the unknown addresses, and stores that with the graph."""
    walk = EmbedSettings.checked(**settings)
    graph, facts, known = _read(context, name, given)
    unknown = np.flatnonzero(known.unknown)
    if len(unknown) < LEAST_TO_RANK:
        raise InputError(
            f"The graph {graph.name} is too small to learn from or to rank: it has "
            f"{count(len(unknown), 'unknown address')}. Crawl more hops, or from more seeds."
        )
    context.progress(Progress("Classifying"))
    found = score_trail(facts, known, walk)
    reasons = RankReasons(facts, known, found)
    order = unknown[np.lexsort((-facts.worth[unknown], -found.scores[unknown]))].tolist()
    scores = found.scores.round(6).tolist()
    rows = [
        Ranked(facts.addresses[at], rank, scores[at], facts.traced_usd[at], reasons.of(at))
        for rank, at in enumerate(order, 1)
    ]
    seeds, scams, innocent = (int(m.sum()) for m in (known.seeds, known.scams, known.innocent))
    rests_on = " ".join(filter(None, (_rests_on(scams, innocent, len(rows)), _on_prices(facts))))
    basis = RankingBasis(
        rests_on, len(rows), seeds, scams, innocent, graph.last_block, graph.summary.edges
    )
    with context.store.transaction() as db:
        if require_graph(db, graph.name).id == graph.id:  # a crawl may have replaced it meanwhile
            save_ranking(db, graph, basis, rows)
    return Ranking(graph.name, basis, rows)


def evaluate_deep(
    context: JobContext, name: str, given: Table, settings: dict[str, Any], folds: int
) -> DeepEvaluation:
    def on_fold(done: int) -> None:
        context.progress(Progress(f"Evaluating: fold {done + 1} of {folds}"))

    walk = EmbedSettings.checked(**settings)
    _, facts, known = _read(context, name, given)
    if lack := _on_prices(facts):
        log.warning("%s", lack)
    return evaluate_trail(facts, known, walk, folds, on_fold)


def _read(
    context: JobContext, name: str, given: Table
) -> tuple[StoredGraph, TrailFacts, KnownMasks]:
    classes = read_given(given, context.settings.chain)
    with context.store.transaction(snapshot=True) as db:
        graph = require_graph(db, name)
        return graph, *read_trail(db, graph, classes)


def _rests_on(scams: int, innocent: int, unknown: int) -> str:
    if not scams:
        return f"No scam is known here besides the seeds, so {_BY_MONEY}"
    if unknown < LEAST_TO_LEARN:
        return (
            f"With fewer than {LEAST_TO_LEARN} unknown addresses the graph is too small to learn "
            f"from, so {_BY_MONEY}"
        )
    return (
        f"This order was learned from {count(scams, 'known scam')} besides the seeds"
        + f", and {count(innocent, 'innocent address')}" * bool(innocent)
        + ": from their traced money, their timing, their neighbours and their place in the graph."
        + " With so few, it also leans on the traced money alone." * (scams < _FEW_SCAMS)
    )


def _on_prices(facts: TrailFacts) -> str | None:
    traced = facts.edges.filter(pl.col("traced") > 0)
    if not (lacking := traced["traced_usd"].null_count()):
        return None
    if lacking == len(traced):
        return (
            "The graph has no prices, so sums are compared within each asset, and no dollars are "
            "given. Crawl it again with a price service."
        )
    return (
        f"Prices are missing for {lacking:,} of {count(len(traced), 'traced transfer')}. The score "
        "estimates their worth, and the dollars leave them out."
    )
