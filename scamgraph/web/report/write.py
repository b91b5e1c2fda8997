"""Gathers what a graph's report shows."""

from importlib.metadata import version
from typing import TYPE_CHECKING, BinaryIO

from sqlalchemy import Connection

from graphgen.query.trail import Trail
from graphgen.store.records import StoredGraph
from ingest.address import to_hex
from scamgraph.web.report.data import page_data, read_listings
from scamgraph.web.report.flow import fold_flow
from scamgraph.web.report.ledger import FATES, SOURCES, keep_ledgers
from scamgraph.web.report.overview import list_services, total_assets
from scamgraph.web.report.render import render_page
from scamgraph.web.report.selection import select
from scamgraph.web.report.timeline import make_timelines

if TYPE_CHECKING:
    from scamgraph.detect.detector import Score, Scoring

SCORES_LISTED, SERVICES_LISTED = 25, 1_000


def write_page(
    file: BinaryIO, db: Connection, graph: StoredGraph, scoring: "Scoring | None"
) -> None:
    trail = Trail.read(db, graph)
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
