"""Fetches the histories that scoring or training lacks."""

import logging
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING

from graphgen.builder import Builder
from graphgen.progress import Progress
from graphgen.runs import Run
from ingest.errors import ProviderError
from ingest.histories import fetch_histories
from ingest.transfer import Kind
from scamgraph.detect.stored import Ends
from scamgraph.jobs.crawl import Spending, run_job

if TYPE_CHECKING:
    from scamgraph.workspace import Workspace

log = logging.getLogger(__name__)


def fetch_to_head(
    workspace: "Workspace", addresses: Sequence[bytes], kinds: Collection[Kind], spending: Spending
) -> Ends:
    """Those that could be read whole. Says why, if a provider gave up."""

    async def work(builder: Builder, run: Run) -> Ends:
        if not (source := builder.source):
            return {}
        workspace.progress(Progress(f"Fetching {len(addresses):,} histories"))
        tip = await source.pin(None)
        store, most = builder.store, spending.max_history
        whole = await fetch_histories(store, source, addresses, kinds, tip, most)
        run.outcome = "complete" if len(whole) == len(addresses) else "incomplete"
        if run.outcome == "incomplete" and source.halted:
            log.warning("%s", source.halted)
        return dict.fromkeys(whole, tip.number)

    if not addresses or workspace.settings.offline:
        return {}
    try:
        return run_job(workspace, "fetch histories", spending, work)[0]
    except ProviderError as error:
        log.warning("%s", error)
        return {}
