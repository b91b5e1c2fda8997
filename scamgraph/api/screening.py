"""`workspace.screen`: from what the user named to the answers, and their file."""

from pathlib import Path
from typing import TYPE_CHECKING

from graphgen.crawl.limits import CrawlLimits
from ingest.files.lists.addresses import read_addresses
from scamgraph.api.items import Items, with_addresses
from scamgraph.jobs.context import JobContext
from scamgraph.jobs.screen import ExposureLimits, screen
from scamgraph.output import optional_draft
from scamgraph.screening.answer import Screened
from scamgraph.screening.table import FIRST_BYTES, screening_csv

if TYPE_CHECKING:
    from scamgraph.jobs.scoring import Model


def screen_items(
    context: JobContext,
    items: Items,
    model: "Model | None",
    out: str | Path | None,
    limits: CrawlLimits,
    reach: dict[str, int],
) -> list[Screened]:
    addresses = read_addresses(with_addresses(context, items), context.settings.chain)
    with optional_draft(out, FIRST_BYTES) as draft:
        answers = screen(context, addresses, ExposureLimits(**reach), limits, model)
        if draft:
            draft.write_text(screening_csv(answers), "utf-8")
    return answers
