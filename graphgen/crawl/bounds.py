"""The blocks that a graph spans."""

from datetime import datetime

from sqlalchemy import func, select

from graphgen.rules.options import GraphOptions
from graphgen.store.records import GraphSpec, StoredGraph
from graphgen.store.scope import Scope
from ingest.fetch.source import Source
from ingest.labels.consensus import consensus
from ingest.store.coverage import Tip, find_gaps, newest_block
from ingest.store.database import Store
from ingest.store.schema import transfers


async def resolve_scope(
    store: Store,
    options: GraphOptions,
    tip: Tip,
    source: Source | None,
    previous: StoredGraph | None,
) -> Scope:
    """A date becomes a block that is safely outside it; timestamps decide which rows count."""
    since, until = options.since, options.until
    settled = previous if previous and previous.tip.hash else None
    if isinstance(since, datetime):
        if settled and settled.first_block < settled.tip.number:
            since = settled.first_block
        elif source:
            since = await source.block_near(int(since.timestamp()), "before")
        else:
            since = _stored_block_near(store, since, is_start=True, otherwise=0)
    if isinstance(until, datetime):
        if settled and (settled.last_block < settled.tip.number or settled.tip == tip):
            until = settled.last_block
        elif source:
            until = await source.block_near(int(until.timestamp()), "after")
        else:
            until = _stored_block_near(store, until, is_start=False, otherwise=tip.number)
    last = tip.number if until is None else min(until, tip.number)
    return Scope(options, since or 0, last, store.chain())


def offline_tip(store: Store, spec: GraphSpec) -> Tip:
    """With no provider to ask, the chain ends where the stored histories of the seeds do."""
    with store.transaction() as db:
        named, end = spec.named_seeds, newest_block(db) or 0
        options = spec.options
        seeds = consensus(db, options.min_sources, options.source) if named is None else named
        gaps = find_gaps(db, seeds, options.transfer_kinds, 0, end, None)
    tails = [gap.first for spans in gaps.values() for gap in spans if gap.last == end]
    if tails and min(tails) > 0:
        end = min(tails) - 1
    return Tip(end, b"", end)


def _stored_block_near(store: Store, moment: datetime, *, is_start: bool, otherwise: int) -> int:
    """The outermost stored block that lies within the bound."""
    block, timestamp = transfers.c.block, transfers.c.timestamp
    if is_start:
        query = select(func.min(block)).where(timestamp >= int(moment.timestamp()))
    else:
        query = select(func.max(block)).where(timestamp <= int(moment.timestamp()))
    with store.transaction() as db:
        found: int | None = db.scalar(query)
    return otherwise if found is None else found
