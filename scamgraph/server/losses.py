"""The route of `losses`."""

from typing import Annotated

from pydantic import BaseModel, Field

from graphgen.crawl.limits import CrawlLimits
from scamgraph.jobs.context import JobContext
from scamgraph.jobs.ens import resolve_address
from scamgraph.jobs.losses.answer import WalletLosses
from scamgraph.jobs.losses.search import find_losses
from scamgraph.server.replies import JsonRoutes


class WalletToRead(BaseModel, extra="forbid"):
    address: Annotated[str, Field(description="A victim's address, or an ENS name.")]
    max_calls: Annotated[int | None, Field(ge=1)] = None


def add_losses(routes: JsonRoutes, context: JobContext) -> None:
    @routes.add("POST", "/api/losses")
    def losses(asked: WalletToRead) -> WalletLosses:
        """What looks like theft in a wallet. It answers when it is done.

        To follow the money of them all, give its `seeds` to /api/traces.
        """
        address = resolve_address(context, asked.address)
        return find_losses(context, [address], CrawlLimits(asked.max_calls))[0]
