"""Holds what providers say of the chain against what this database has already seen of it."""

import logging
from contextlib import aclosing

from sqlalchemy import Connection

from ingest.address import to_hex
from ingest.errors import InputError, ProviderDownError, ProviderError
from ingest.providers.provider import Provider
from ingest.store.coverage import Span, Tip
from ingest.store.database import Store
from ingest.store.tips import (
    KnownTransaction,
    forget_past,
    has_fetched_rows,
    known_transactions,
    newest_tip,
    save_tip,
)
from ingest.transfer import MAX_BLOCK, Kind

log = logging.getLogger(__name__)

_LAG_BLOCKS = 1_024  # of mainnet, by which honest heads may differ
_MOST_BLOCKS_A_SECOND = 10


async def require_same_chain(store: Store, provider: Provider) -> None:
    """A known block settles it. Where a reorg may have replaced that, known transactions do."""
    with store.transaction() as db:
        seen = newest_tip(db)
    try:
        header = await provider.header(seen.number) if seen else None
        if seen and header and header.hash == seen.hash:
            return
        with store.transaction() as db:
            known = known_transactions(db, seen.final if seen else MAX_BLOCK)
        head = await provider.header("latest") if known else None
        known = [tx for tx in known if head and tx.block <= head.number]
        for tx in known:
            if await _lists(provider, tx):
                return
    except ProviderDownError:
        raise
    except ProviderError:  # a provider that has pruned those blocks cannot tell
        return
    if known:
        raise InputError(
            f"{provider.name} serves another chain than this database holds: it does not know "
            f"transaction {to_hex(known[0].tx_hash)} of block {known[0].block:,}. "
            "Give each chain its own SCAMGRAPH_HOME or SCAMGRAPH_DATABASE_URL."
        )


def reconcile(store: Store, tip: Tip) -> Tip:
    """The end block for a run: `tip`, unless the providers have fallen behind an earlier one."""
    lag = store.chain().blocks_as_long_as(_LAG_BLOCKS)
    beyond = tip.number + lag
    with store.transaction() as db:
        while (seen := newest_tip(db)) and seen.number > tip.number:
            if not _is_impossible(seen, tip, lag) and (
                seen.number <= beyond or has_fetched_rows(db, tip.number, seen.number)
            ):
                log.warning(
                    "The providers are at block %s, but this database has seen block %s. "
                    "Graphs stay at that block until they catch up.",
                    f"{tip.number:,}",
                    f"{seen.number:,}",
                )
                _repair(db, seen.number, seen.number + lag)
                return seen
            _repair(db, tip.number, seen.number - 1)
        _repair(db, tip.number, beyond)
        save_tip(db, tip)
    return tip


def _repair(db: Connection, head: int, beyond: int) -> None:
    if cut := forget_past(db, head, beyond):
        log.warning(
            "%s stored histories claimed blocks far past the end of the chain, block %s. "
            "Their newest blocks will be read again.",
            f"{cut:,}",
            f"{head:,}",
        )


def _is_impossible(seen: Tip, tip: Tip, lag: int) -> bool:
    """Whether the clock rules out that both blocks are of one chain."""
    if tip.timestamp is None:
        return False
    if seen.timestamp is not None and seen.timestamp < tip.timestamp:
        return True
    seconds = max(seen.seen_at.timestamp() - tip.timestamp, 0)
    return seen.number - tip.number > seconds * _MOST_BLOCKS_A_SECOND + lag


async def _lists(provider: Provider, tx: KnownTransaction) -> bool:
    if Kind.NORMAL not in await provider.searchable_kinds():
        return tx.sender in {entry.sender for entry in await provider.block_entries(tx.block)}
    span = Span(tx.sender, Kind.NORMAL, tx.block, tx.block)
    async with aclosing(provider.history(span, 1_000)) as pages:
        return tx.tx_hash in [row.tx_hash async for page in pages for row in page.transfers]
