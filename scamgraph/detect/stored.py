"""Finds out whose whole history is in the store, reads those, and fetches the others."""

import logging
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING

import polars as pl
from sqlalchemy import Connection

from graphgen.builder import Builder
from graphgen.frames import histories_frame
from graphgen.progress import Progress
from graphgen.runs import Run
from ingest.address import to_hex
from ingest.errors import ProviderError
from ingest.histories import fetch_histories
from ingest.store.coverage import FILE_ORIGIN
from ingest.store.database import driver
from ingest.transfer import Kind
from scamgraph.detect.accounts import Accounts
from scamgraph.detect.ledger import COLUMNS
from scamgraph.jobs.crawl import Spending, run_job

if TYPE_CHECKING:
    from scamgraph.workspace import Workspace

log = logging.getLogger(__name__)

# For each address, the block up to which its history is whole.
Ends = dict[bytes, int]

# Coverage from block 0 may also be a read that broke off. It is a whole history if a file or a
# scan gave it, if it reached the head (whose blocks are provisional), or if a graph ends there.
_ENDS = """
SELECT wanted.address, upper(blocks) - 1
FROM unnest(%(addresses)b::bytea[]) AS wanted (address),
     LATERAL (SELECT range_agg(final + provisional) AS covered,
                     min(upper(final)) FILTER (WHERE origin = %(file)s OR address = '') AS vouched,
                     max(upper(provisional)) AS head
              FROM coverage WHERE address IN (wanted.address, '') AND kind = %(kind)s) AS held,
     unnest(covered) AS blocks
WHERE lower(blocks) = 0 AND (
    upper(blocks) IN (vouched, head) OR upper(blocks) - 1 IN (SELECT last_block FROM graphs)
    OR upper(blocks) > (SELECT max(end_block) FROM graphs))
"""


def whole_histories(db: Connection, addresses: Collection[bytes], kinds: Collection[Kind]) -> Ends:
    """The addresses whose histories of all these kinds are whole."""
    details = {"addresses": list(addresses), "file": FILE_ORIGIN}
    first, *others = (
        dict(driver(db).execute(_ENDS, details | {"kind": int(kind)}, binary=True))
        for kind in kinds
    )
    return {
        address: min([end, *(ends[address] for ends in others)])
        for address, end in first.items()
        if all(address in ends for ends in others)
    }


def read_accounts(db: Connection, ends: Ends, kinds: Collection[Kind]) -> Accounts:
    """In the order of their addresses. Rows after a history's end are a few of many: left out."""
    named = {to_hex(address): ends[address] for address in sorted(ends)}
    rows = histories_frame(db, ends, kinds, last=max(ends.values(), default=0))
    last = pl.col("source", "target").replace_strict(named, default=-1, return_dtype=pl.Int64)
    within = rows.filter(pl.col("block") <= pl.max_horizontal(last))
    return Accounts.of(within.select(COLUMNS.names()), named)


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
