"""Sees to it that a crawl knows where the exchanges are."""

import logging
from datetime import UTC, datetime, timedelta

from graphgen.build.progress import Progress
from ingest.errors import ScamgraphError
from ingest.labels.sync import has_public_stops, has_stop_lists, last_sync, sync_labels
from scamgraph.jobs.context import JobContext

log = logging.getLogger(__name__)


async def ensure_labels(context: JobContext, max_age: timedelta = timedelta(days=1)) -> None:
    store, settings = context.store, context.settings
    with store.transaction() as db:
        synced_at, knows_exchanges = last_sync(db), has_stop_lists(db)
    if settings.no_sync or settings.offline:
        if not knows_exchanges:
            log.warning(
                "The store has no exchange labels, so the trail will run through exchanges."
            )
        return
    if synced_at and datetime.now(UTC) - synced_at < max_age:
        return
    context.progress(Progress("Syncing labels"))
    failures = (await sync_labels(store, settings.label_mirror)).failures
    if not failures:
        return
    with store.transaction() as db:
        if not has_public_stops(db):
            raise ScamgraphError(
                f"The label lists cannot be fetched ({failures[0].rstrip('.')}), and without them "
                "a crawl runs through exchanges. Run `scamgraph labels sync --mirror URL|DIR`, or "
                "pass --no-sync."
            )
    log.warning("%d label lists were not updated. %s", len(failures), failures[0])
