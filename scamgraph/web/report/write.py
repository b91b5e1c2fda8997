"""Writes a graph's page as one file, which carries its own data."""

from typing import TYPE_CHECKING, BinaryIO

from sqlalchemy import Connection

from graphgen.query.paths.ways import Way
from graphgen.query.trail import LoadedTrail
from graphgen.store.records import StoredGraph
from ingest.address import to_hex
from scamgraph.web.report.data import FileData
from scamgraph.web.report.overview import shared_data, template_fields
from scamgraph.web.report.render import render_page

if TYPE_CHECKING:
    from scamgraph.detect.detector import Scoring

SCORES_LISTED = 25


def write_page(
    file: BinaryIO, db: Connection, graph: StoredGraph, scoring: "Scoring | None", ways: list[Way]
) -> None:
    trail = LoadedTrail.read(db, graph)
    judged = {to_hex(n.address) for n in (trail.nodes if scoring else ()) if n.stop != "innocent"}
    scores = [score for score in (scoring.scores if scoring else ()) if score.address in judged]
    flagged = (score for score in scores if score.verdict == "suspicious")
    suspects = sorted(flagged, key=lambda score: -(score.score or 0))[:SCORES_LISTED]
    data = FileData(db, trail, [score.address for score in suspects])
    shared = shared_data(db, graph)
    page = render_page(
        "page.html",
        shared | data.build({score.address: score for score in scores}),
        in_page=(len(data.chosen.nodes), len(data.chosen.edges)),
        scoring=scoring,
        suspects=suspects,
        ways=ways,
        inferences=shared["inferences"],
        **template_fields(db, graph),
    )
    file.write(page)
