"""Fetches the histories that scoring or training lacks."""

import logging
from collections.abc import Collection, Sequence

from graphgen.build.limits import CrawlLimits
from graphgen.build.progress import Progress
from graphgen.store.runs import Run
from ingest.errors import ProviderError
from ingest.fetch.histories import fetch_histories
from ingest.fetch.source import Source
from ingest.transfer import Kind
from scamgraph.detect.stored import Ends
from scamgraph.jobs.context import JobContext

log = logging.getLogger(__name__)


def fetch_to_head(
    context: JobContext, addresses: Sequence[bytes], kinds: Collection[Kind], limits: CrawlLimits
) -> Ends:
    """Those that could be read whole. Says why, if a provider gave up."""

    async def work(source: Source | None, run: Run) -> Ends:
        if not source:
            return {}
        context.progress(Progress(f"Fetching {len(addresses):,} histories"))
        tip = await source.pin(None)
        store, most = context.store, limits.max_history
        whole = await fetch_histories(store, source, addresses, kinds, tip, most)
        run.outcome = "complete" if len(whole) == len(addresses) else "incomplete"
        if run.outcome == "incomplete" and source.halted:
            log.warning("%s", source.halted)
        return dict.fromkeys(whole, tip.number)

    if not addresses or context.settings.offline:
        return {}
    try:
        return context.run("fetch histories", limits, work)[0]
    except ProviderError as error:
        log.warning("%s", error)
        return {}
