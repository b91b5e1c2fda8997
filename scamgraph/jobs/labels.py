"""Sees to it that a crawl knows where the exchanges are."""

import logging
from datetime import timedelta

from graphgen.crawl.progress import Progress
from ingest.errors import ScamgraphError
from ingest.labels.freshness import due_lists, failed_stop_lists, knows_exchanges
from ingest.labels.left_out import leave_out
from ingest.labels.sync import sync_labels
from scamgraph.jobs.context import JobContext
from scamgraph.words import count

log = logging.getLogger(__name__)
_NAMED_SEEDS = 3


async def ensure_labels(context: JobContext, max_age: timedelta = timedelta(days=1)) -> str | None:
    """Syncs the lists that are older than `max_age`. If every one of them fails, says why.

    The stored copies then stand in for them. Without a copy of a list of stops, it raises.
    """
    store, settings = context.store, context.settings
    may_sync = not (settings.no_sync or settings.offline)
    with store.transaction() as db:
        leave_out(db, settings.leave_out)
        due = due_lists(db, max_age) if may_sync else []
    failures, synced = [], 0
    if due:
        context.progress(Progress("Syncing labels"))
        result = await sync_labels(store, settings.label_mirror, due)
        failures, synced = result.failures, result.lists
        if result.dropped_seeds:
            log.warning("%s", describe_dropped(result.dropped_seeds))
    _check_stops(context, may_sync)
    if not failures:
        return None
    problem = f"{count(len(failures), 'label list')} could not be updated. {failures[0]}"
    log.warning("%s", problem)
    return None if synced else problem


def describe_dropped(seeds: list[str]) -> str:
    named = ", ".join(seeds[:_NAMED_SEEDS]) + ", ..." * (len(seeds) > _NAMED_SEEDS)
    return f"The new lists drop {count(len(seeds), 'consensus seed')}: {named}"


def _check_stops(context: JobContext, may_sync: bool) -> None:
    with context.store.transaction() as db:
        failed, has_exchanges = failed_stop_lists(db), knows_exchanges(db)
    if failed:
        listed, error = failed[0]
        lack = (
            f"{count(len(failed), 'list')} of services cannot be fetched ({listed.path}: "
            f"{error.rstrip('.')}), so the trail would run through exchanges."
        )
        if may_sync:
            raise ScamgraphError(
                f"{lack} Run `scamgraph labels sync --mirror URL|DIR`, or go on without by "
                f"--no-sync or SCAMGRAPH_LEAVE_OUT={listed.source}."
            )
        log.warning("%s", lack)
    elif not has_exchanges:
        log.warning("The store has no exchange labels, so the trail will run through exchanges.")
