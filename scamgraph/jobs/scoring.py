"""`score`: a model's verdicts on stored histories, fetching those that the store lacks."""

import re
from collections.abc import Container, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from graphgen.crawl.limits import CrawlLimits
from graphgen.crawl.progress import Progress
from graphgen.query.cases.stakes import largest_receipts
from graphgen.query.frames import nodes_frame
from graphgen.rules.marks import marked
from graphgen.store.graphs import list_graphs
from graphgen.store.records import StoredGraph
from ingest.address import parse_address, to_hex
from ingest.labels.consensus import Listing, listed_among, listings, load_names
from ingest.text import clean_text
from ingest.transfer import Kind
from scamgraph.detect.detector import Detector, Score, Scoring
from scamgraph.detect.listed import service_addresses
from scamgraph.detect.modelfile import load_model
from scamgraph.detect.stored import Ends, read_accounts, whole_histories
from scamgraph.jobs.context import JobContext
from scamgraph.jobs.histories import fetch_for_graph, fetch_to_head, whole_for_graph
from scamgraph.jobs.priced_accounts import read_priced

_SCORED_AT_ONCE = 20_000
_PAYEE = re.compile(r"(?<=^pays )0x[0-9a-f]{40}")
Model = str | Path | Detector


@dataclass(frozen=True)
class ScoreWithFacts(Score):
    """A model sees only conduct, so what the lists and the graphs say stands beside its verdict."""

    listings: list[Listing]
    traced_usd: float | None  # that it received in `graph`; None where that has no price
    graph: str | None  # in which it got the most traced value, if it got any


def score_graph(
    context: JobContext,
    model: Model,
    graph: StoredGraph,
    limits: CrawlLimits,
    update: bool = False,
    false_alarms: float | None = None,
) -> Scoring:
    """The unlabelled accounts whose histories the graph read, the most suspicious first.

    Unless `update`, each is judged as of the graph's last block, whatever else is stored.
    """
    detector, kinds = prepare_model(model, false_alarms)
    with context.store.transaction() as db:
        nodes = nodes_frame(db, graph)
    read = nodes.filter("history", pl.col("label").is_null(), pl.col("stop").is_null())
    wanted = [*map(parse_address, read["address"])]
    if update and not context.settings.offline:
        scoring = score_addresses(context, detector, wanted, limits, update, false_alarms)
    else:
        fetch_for_graph(context, graph, wanted, kinds, limits)
        with context.store.transaction() as db:
            ends = whole_for_graph(db, graph, wanted, kinds)
        unfetched = 0 if context.settings.offline else len(wanted) - len(ends)
        scoring = _score(context, detector, wanted, ends, unfetched, false_alarms)
        _add_facts(context, scoring, graph)
    scoring.scores.sort(
        key=lambda each: (each.verdict == "unknown", each.verdict == "ordinary", -(each.score or 0))
    )
    return scoring


def score_addresses(
    context: JobContext,
    model: Model,
    wanted: Sequence[bytes],
    limits: CrawlLimits,
    update: bool,
    false_alarms: float | None = None,
) -> Scoring:
    detector, kinds = prepare_model(model, false_alarms)
    with context.store.transaction() as db:
        cleared = {a: g.name for g in list_graphs(db) for a in marked(g.spec.marks, "innocent")}
        judged = [address for address in wanted if address not in cleared]
        ends = whole_histories(db, judged, kinds)
    lacking = [] if context.settings.offline else [a for a in judged if update or a not in ends]
    fetched = fetch_to_head(context, lacking, kinds, limits)
    unfetched = len(lacking) - len(fetched)
    scoring = _score(context, detector, wanted, ends | fetched, unfetched, false_alarms)
    for place, address in enumerate(wanted):
        if address in cleared:
            reason = f"it is marked innocent in the graph {cleared[address]}, so it is not scored"
            scoring.scores[place] = Score(to_hex(address), None, "unknown", [reason])
    _add_facts(context, scoring, None, cleared)
    return scoring


def _add_facts(
    context: JobContext, scoring: Scoring, graph: StoredGraph | None, cleared: Container[bytes] = ()
) -> None:
    addresses = [parse_address(each.address) for each in scoring.scores]
    shown = [address for address in addresses if address not in cleared]
    with context.store.transaction() as db:
        traced = largest_receipts(db, shown, graph)
        listed = {address: listings(db, address) for address in listed_among(db, shown)}
    for place, (address, own) in enumerate(zip(addresses, scoring.scores, strict=True)):
        name, usd = traced.get(address, (None, 0.0))
        scoring.scores[place] = ScoreWithFacts(
            **vars(own), listings=listed.get(address, []), traced_usd=usd, graph=name
        )


def prepare_model(model: Model, false_alarms: float | None) -> tuple[Detector, list[Kind]]:
    detector = load_model(Path(model).expanduser()) if isinstance(model, str | Path) else model
    detector.rate(false_alarms)  # one that it cannot keep to fails before any call is spent
    return detector, detector.card.transfer_kinds


def _score(
    context: JobContext,
    detector: Detector,
    wanted: Sequence[bytes],
    ends: Ends,
    unfetched: int,
    false_alarms: float | None,
) -> Scoring:
    context.progress(Progress("Scoring"))
    with context.store.transaction() as db:
        services, names = service_addresses(db), load_names(db)

    def with_name(payee: re.Match[str]) -> str:
        name = names.get(parse_address(payee[0]))
        return f"{clean_text(name, 80)} ({payee[0]})" if name else payee[0]

    scored: dict[bytes, Score] = {}
    whole, unpriced = sorted(ends), 0
    for start in range(0, len(whole), _SCORED_AT_ONCE):
        some = {address: ends[address] for address in whole[start : start + _SCORED_AT_ONCE]}
        if detector.card.in_dollars:
            card = detector.card
            priced = read_priced(context, some, card.transfer_kinds, services, card.in_coins_too)
            accounts, unpriced = priced.accounts, unpriced + len(priced.unpriced)
            lack = f"a price that it needs is missing. {priced.why}"
            scored |= {parse_address(a): Score(a, None, "unknown", [lack]) for a in priced.unpriced}
        else:
            with context.store.transaction(snapshot=True) as db:
                accounts = read_accounts(db, some, detector.card.transfer_kinds, services)
        for score in detector.score(accounts, false_alarms):
            reasons = [_PAYEE.sub(with_name, reason) for reason in score.reasons]
            scored[parse_address(score.address)] = replace(score, reasons=reasons)
    why = "could not be fetched whole" if unfetched else "is not stored whole"
    missing = f"its history ({', '.join(detector.card.kinds)} transfers) {why}"
    scores = [scored.get(a) or Score(to_hex(a), None, "unknown", [missing]) for a in wanted]
    as_of_block = min(ends.values(), default=None)
    return Scoring(scores, detector, unfetched + unpriced, as_of_block, detector.rate(false_alarms))
