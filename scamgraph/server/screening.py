"""The route of `screen`."""

from typing import Annotated

from pydantic import BaseModel, Field

from graphgen.crawl.limits import CrawlLimits
from scamgraph.jobs.context import JobContext
from scamgraph.jobs.ens import resolve_address
from scamgraph.jobs.screen import CALLS_EACH, HOPS, ExposureLimits, screen
from scamgraph.screening.answer import Screened
from scamgraph.server.replies import JsonRoutes

MOST_ADDRESSES = 100


class ToScreen(BaseModel, extra="forbid"):
    addresses: Annotated[list[str], Field(min_length=1, max_length=MOST_ADDRESSES)]
    hops: int = HOPS
    calls_each: int = CALLS_EACH
    max_calls: Annotated[int | None, Field(ge=1)] = None


def add_screening(routes: JsonRoutes, context: JobContext) -> None:
    @routes.add("POST", "/api/screen")
    def screen_addresses(asked: ToScreen) -> list[Screened]:
        """What `scamgraph screen --json` prints, with no model. It answers when it is done."""
        addresses = list(dict.fromkeys(resolve_address(context, one) for one in asked.addresses))
        reach = ExposureLimits(asked.hops, asked.calls_each)
        return screen(context, addresses, reach, CrawlLimits(asked.max_calls))
