"""Rows that a provider has listed before. Asked for again, they show how it answers today."""

from typing import NamedTuple

from sqlalchemy import Connection

from ingest.store.coverage import Span, find_gaps
from ingest.store.database import driver
from ingest.transfer import Kind

_HISTORIES_COMPARED, _ROWS_COUNTED = 2_000, 200
_MOST_ROWS_REPEATED = 10

_LONGEST = f"""
SELECT address, min(block), max(block), count(*) FROM (
    SELECT address, final FROM coverage
    WHERE origin = %(origin)s AND kind = %(kind)s AND address <> ''
    ORDER BY address LIMIT {_HISTORIES_COMPARED}
) AS read, LATERAL (
    (SELECT block, kind FROM transfers WHERE sender = address LIMIT {_ROWS_COUNTED})
    UNION ALL
    (SELECT block, kind FROM transfers
     WHERE receiver = address AND sender <> address LIMIT {_ROWS_COUNTED})
) AS own WHERE kind = %(kind)s AND final @> block
GROUP BY address HAVING count(*) > 1 ORDER BY count(*) DESC, address LIMIT 1
"""
_EARLIER = f"""(
    SELECT block, origin FROM transfers
    WHERE {{}} = %(address)s AND block < %(first)s AND kind = %(kind)s AND value > 0
    ORDER BY block DESC LIMIT {_MOST_ROWS_REPEATED + 1})"""
_LAST_LISTED = f"""
SELECT block FROM (
    SELECT block, count(*), bool_and(origin = %(origin)s) AS is_its_own
    FROM ({_EARLIER.format("sender")} UNION ALL {_EARLIER.format("receiver")}) AS earlier
    GROUP BY block ORDER BY block DESC LIMIT 1
) AS last WHERE is_its_own AND count <= {_MOST_ROWS_REPEATED}
  AND EXISTS (SELECT FROM coverage WHERE (address, kind, origin)
                                       = (%(address)s, %(kind)s, %(origin)s) AND final @> block)
  AND NOT EXISTS (SELECT FROM omissions WHERE address = %(address)s AND block = last.block)
"""


class KnownList(NamedTuple):
    span: Span
    rows: int  # at least


def longest_list(db: Connection, origin: str, kind: Kind) -> KnownList | None:
    """One of several rows, among the histories that it has given."""
    wanted = {"origin": origin, "kind": int(kind)}
    found = driver(db).execute(_LONGEST, wanted, prepare=False).fetchone()
    return KnownList(Span(found[0], kind, found[1], found[2]), found[3]) if found else None


def last_listed(db: Connection, origin: str, span: Span) -> int | None:
    """The block of the history's last row before the span, if all since then was read as empty."""
    wanted = span._asdict() | {"origin": origin, "kind": int(span.kind)}
    found = driver(db).execute(_LAST_LISTED, wanted, prepare=False).fetchone()
    if found is None or find_gaps(db, [span.address], [span.kind], found[0], span.first - 1, None):
        return None
    return int(found[0])
