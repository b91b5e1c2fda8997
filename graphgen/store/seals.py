"""A digest of all that a whole graph was made from, by which a refresh sees that nothing is new."""

from collections.abc import Collection
from datetime import datetime
from typing import NamedTuple

import msgspec
from msgspec import Struct
from sqlalchemy import Connection, select, update

from graphgen.store.schema import graphs
from ingest.store.database import driver
from ingest.store.verdicts import State

_OF_END = """
SELECT asset, timestamp, hash_record_extended(t, 0) AS hash, age(t.xmin) AS age
FROM unnest(%({group})b::bytea[]) AS address JOIN transfers AS t ON {end} = address
WHERE block <= %({group}_through)s"""
_ROWS = " UNION ALL ".join(
    _OF_END.format(group=group, end=end)
    for group in ("read", "stops")
    for end in ("sender", "receiver")
)
_BY_ASSET = f"""
WITH totals AS (
    SELECT asset, count(*), sum(hash), max(timestamp) AS latest, min(age) AS age
    FROM ({_ROWS}) AS rows GROUP BY asset
)
SELECT age <= age(%(since)s::xid), concat_ws(' ', asset, count, sum,
       (SELECT tokens::text FROM tokens WHERE address = asset),
       (SELECT sum(hash_record_extended((day, usd), 0)) FROM prices
        WHERE prices.asset = totals.asset AND usd IS NOT NULL
          AND day <= date '1970-01-01' + (latest / 86400)::int))
FROM totals ORDER BY asset
"""
_DOUBTED = f"SELECT address FROM checks WHERE state = '{State.DOUBTED}'"


class Seal(Struct, frozen=True):
    digest: bytes
    made_at: datetime
    last_block: int
    asked_prices: bool
    stops: list[bytes]  # other than hubs, of whose histories a few blocks were read


class RowDigest(NamedTuple):
    by_asset: list[str]
    has_newer: bool


def moment_in_writing(db: Connection) -> str:
    """Tells rows that are written from now on, or are being written, from the others."""
    found = driver(db).execute("SELECT pg_snapshot_xmin(pg_current_snapshot())::xid::text")
    return str(found.fetchall()[0][0])


def digest_rows(
    db: Connection,
    read: Collection[bytes],
    read_through: int,
    stops: Collection[bytes],
    stops_through: int,
    since: str,
) -> RowDigest:
    """Of these addresses' transfers, with their tokens and prices. `since`: a moment in writing."""
    wanted = {"read": list(read), "stops": list(stops), "since": since}
    bounds = {"read_through": read_through, "stops_through": stops_through}
    rows = driver(db).execute(_BY_ASSET, wanted | bounds, prepare=False).fetchall()
    return RowDigest([digest for _, digest in rows], any(is_newer for is_newer, _ in rows))


def doubted_addresses(db: Connection) -> set[bytes]:
    return {address for (address,) in driver(db).execute(_DOUBTED)}


def load_seal(db: Connection, graph_id: int) -> Seal | None:
    stored = db.scalar(select(graphs.c.seal).where(graphs.c.id == graph_id))
    seal: Seal | None = msgspec.convert(stored, Seal | None)
    return seal


def save_seal(db: Connection, graph_id: int, seal: Seal) -> None:
    """Saving the graph again breaks it."""
    stored = msgspec.to_builtins(seal)
    db.execute(update(graphs).where(graphs.c.id == graph_id).values(seal=stored))
