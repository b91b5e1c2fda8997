"""`report`: one HTML file that works offline."""

from pathlib import Path

from graphgen.crawl.limits import CrawlLimits
from graphgen.crawl.progress import Progress
from graphgen.query.open_case import open_case
from graphgen.query.paths.ways import ways_across
from scamgraph.jobs.context import JobContext
from scamgraph.output import draft_of
from scamgraph.web.report.render import FIRST_LINES
from scamgraph.web.report.write import write_page


def write_report(context: JobContext, name: str, path: Path, model: str | Path | None) -> Path:
    with draft_of(path, FIRST_LINES) as draft, open_case(context.store, name) as case:
        db, graph, scoring = case.asked.db, case.asked.graph, None
        if model is not None:
            from scamgraph.jobs.scoring import score_graph  # loads the learning libraries

            # From the store alone: a report fetches nothing.
            scoring = score_graph(context.offline(), model, graph, CrawlLimits())
        context.progress(Progress("Writing the report"))
        with draft.open("wb") as file:
            write_page(file, db, graph, scoring, ways_across(case))
    return path
