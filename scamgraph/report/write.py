"""Makes a graph's report, and puts it in place."""

import copy
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from graphgen.progress import Progress
from ingest.address import to_hex
from scamgraph.collector import seldom_collecting
from scamgraph.output import draft_of
from scamgraph.report.data import page_data, read_listings
from scamgraph.report.flow import fold_flow
from scamgraph.report.ledger import FATES, SOURCES, keep_ledgers
from scamgraph.report.overview import list_services, total_assets
from scamgraph.report.render import FIRST_LINES, render_page
from scamgraph.report.selection import select
from scamgraph.report.timeline import make_timelines
from scamgraph.report.trail import Trail

if TYPE_CHECKING:
    from scamgraph.detect.api import Scoring
    from scamgraph.detect.detector import Score
    from scamgraph.graph import Graph

SCORES_LISTED, SERVICES_LISTED = 25, 1_000


def write_report(graph: "Graph", path: Path, model: str | Path | None) -> Path:
    with draft_of(path, FIRST_LINES) as draft:
        assert draft
        scoring = None if model is None else _score(graph, model)
        graph.workspace.progress(Progress("Writing the report"))
        with draft.open("wb") as file, seldom_collecting():
            _write_page(file, graph, scoring)
    return path


def _score(graph: "Graph", model: str | Path) -> "Scoring":
    """From the store alone: a report fetches nothing."""
    store, offline = graph.workspace.store, copy.copy(graph.workspace)
    offline.store, offline.settings = store, offline.settings.model_copy(update={"offline": True})
    return offline.detection.score(model, graph=graph.name)


def _write_page(file: BinaryIO, graph: "Graph", scoring: "Scoring | None") -> None:
    with graph.reading() as db:
        trail = Trail.read(db, graph.stored)
        ledgers = keep_ledgers(trail)
        assets = total_assets(trail, ledgers)
        flows = {each.index: fold_flow(trail, each.index, ledgers[each.index]) for each in assets}
        boxed = {n for flow in flows.values() for box in flow.boxes for n, _ in box.members}
        scores = {score.address: score for score in scoring.scores} if scoring else {}
        suspects = _suspects(trail, scores)
        chosen = select(trail, boxed | suspects.keys())
        listed = read_listings(db, trail, chosen)
    services = list_services(trail, ledgers)
    render_page(
        file,
        page_data(
            trail, chosen, listed, scores, flows, make_timelines(trail), services[:SERVICES_LISTED]
        ),
        graph=trail.graph,
        seeds=[(to_hex(node.address), node.name) for node in trail.nodes if node.role == "seed"],
        assets=assets,
        services=services,
        services_listed=SERVICES_LISTED,
        followed=[asset.symbol for asset in trail.assets],
        sources=SOURCES,
        fates=FATES,
        on_trail=(len(trail.nodes), len(trail.edges)),
        in_page=(len(chosen.nodes), len(chosen.edges)),
        scoring=scoring,
        suspects=list(suspects.values()),
        version=version("scamgraph"),
    )


def _suspects(trail: Trail, scores: dict[str, "Score"]) -> dict[int, "Score"]:
    """The most suspicious nodes, in that order."""
    flagged = {
        index: score
        for index, node in enumerate(trail.nodes if scores else ())
        if (score := scores.get(to_hex(node.address))) and score.verdict == "suspicious"
    }
    return dict(sorted(flagged.items(), key=lambda item: -(item[1].score or 0))[:SCORES_LISTED])
