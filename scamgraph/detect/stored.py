"""Finds out whose whole history is in the store, and reads those."""

from collections.abc import Collection

import polars as pl
from sqlalchemy import Connection

from graphgen.query.frames import histories_frame
from graphgen.query.inferred import graph_ends
from ingest.address import to_hex
from ingest.store.coverage import FILE_ORIGIN
from ingest.store.database import driver
from ingest.transfer import Kind
from scamgraph.detect.accounts import Accounts
from scamgraph.detect.ledger import COLUMNS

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
    upper(blocks) IN (vouched, head) OR upper(blocks) - 1 = ANY(%(graph_ends)s::int[])
    OR upper(blocks) > %(graphs_head)s::int)
"""


def whole_histories(db: Connection, addresses: Collection[bytes], kinds: Collection[Kind]) -> Ends:
    """The addresses whose histories of all these kinds are whole."""
    details: dict[str, object] = {"addresses": list(addresses), "file": FILE_ORIGIN}
    details["graph_ends"], details["graphs_head"] = graph_ends(db)
    first, *others = (
        dict(driver(db).execute(_ENDS, details | {"kind": int(kind)}, binary=True))
        for kind in kinds
    )
    return {
        address: min([end, *(ends[address] for ends in others)])
        for address, end in first.items()
        if all(address in ends for ends in others)
    }


def read_histories(db: Connection, ends: Ends, kinds: Collection[Kind]) -> pl.DataFrame:
    """Rows after a history's end are a few of many, and are left out."""
    named = {to_hex(address): end for address, end in ends.items()}
    rows = histories_frame(db, ends, kinds, last=max(ends.values(), default=0))
    last = pl.col("source", "target").replace_strict(named, default=-1, return_dtype=pl.Int64)
    return rows.filter(pl.col("block") <= pl.max_horizontal(last)).select(COLUMNS.names())


def read_accounts(
    db: Connection, ends: Ends, kinds: Collection[Kind], services: Collection[str] = ()
) -> Accounts:
    """In ether, and in the order of their addresses."""
    return Accounts.of(read_histories(db, ends, kinds), map(to_hex, sorted(ends)), services)
