"""Removes the histories of all addresses but some. What stays is still whole where it says so."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Connection

from ingest.store.coverage import FILE_ORIGIN
from ingest.store.database import driver
from ingest.store.writer import stage


@dataclass(frozen=True)
class Pruned:
    transfers: int
    histories: int
    imported_kept: int  # transfers that were kept only because they came from files


_KEEP = f"""
INSERT INTO kept
SELECT unnest(%(addresses)b::bytea[])
UNION SELECT address FROM coverage
      WHERE address IN (SELECT unnest(%(if_read)b::bytea[]))
         OR read_at >= %(read_since)s OR origin = '{FILE_ORIGIN}' AND NOT %(imported)s
"""
_UNNEEDED = """
NOT EXISTS (SELECT FROM kept WHERE address = own.sender)
AND NOT EXISTS (SELECT FROM kept WHERE address = own.receiver)
AND NOT block <@ (SELECT coalesce(range_agg(final + provisional), '{}')
                  FROM coverage JOIN kept USING (address) WHERE address = '')
"""
_IS_IMPORTED = f"(origin = '{FILE_ORIGIN}' OR import_file IS NOT NULL)"
# Whole blocks are whole no longer, but they still are for the addresses that stay.
_INHERIT = """
INSERT INTO coverage AS held
SELECT kept.address, kind, origin, final, provisional, tip, read_at FROM kept, coverage
WHERE coverage.address = '' AND NOT EXISTS (SELECT FROM kept WHERE address = '')
ON CONFLICT (address, kind, origin) DO UPDATE SET
    final = held.final + excluded.final,
    provisional = CASE WHEN held.tip = excluded.tip THEN held.provisional + excluded.provisional
                       WHEN held.read_at > excluded.read_at THEN held.provisional
                       ELSE excluded.provisional END,
    tip = CASE WHEN held.read_at > excluded.read_at THEN held.tip ELSE excluded.tip END
"""
_NOT_KEPT = "NOT EXISTS (SELECT FROM kept WHERE address = own.address)"
_BY_ADDRESS = ("coverage", "balances", "token_balances", "checks", "omissions", "import_coverage")


def prune_histories(
    db: Connection,
    addresses: Collection[bytes],
    if_read: Collection[bytes],
    read_since: datetime | None,
    *,
    imported: bool,
) -> Pruned:
    """Keeps `addresses`, those of `if_read` that have a history, and all that was `read_since`.

    Rows from files go only with `imported`.
    """
    run = driver(db).execute
    stage(db, [])  # no other run writes meanwhile
    run("CREATE TEMP TABLE kept (address bytea PRIMARY KEY) ON COMMIT DROP")
    wanted = {"addresses": list(addresses), "if_read": list(if_read), "read_since": read_since}
    run(_KEEP, wanted | {"imported": imported})
    run("ANALYZE kept")
    spared = "false" if imported else _IS_IMPORTED
    transfers = run(f"DELETE FROM transfers AS own WHERE {_UNNEEDED} AND NOT {spared}").rowcount
    if imported:
        run(f"DELETE FROM spare_transfers AS own WHERE {_UNNEEDED}")
    counts = run(
        f"""SELECT (SELECT count(DISTINCT address) FROM coverage AS own
                    WHERE address <> '' AND {_NOT_KEPT}),
                   (SELECT count(*) FROM transfers AS own WHERE {_UNNEEDED})"""
    ).fetchall()[0]
    run(_INHERIT)
    for table in _BY_ADDRESS:
        run(f"DELETE FROM {table} AS own WHERE {_NOT_KEPT}")
    return Pruned(transfers, *counts)
