"""The end blocks that this database has seen, and the repair of what lies past the chain's end."""

from typing import NamedTuple

from sqlalchemy import Connection, delete, select
from sqlalchemy.dialects.postgresql import insert

from ingest.store.coverage import FILE_ORIGIN, Tip
from ingest.store.database import driver
from ingest.store.schema import tips
from ingest.transfer import MAX_BLOCK, Kind


class KnownTransaction(NamedTuple):
    block: int
    sender: bytes
    tx_hash: bytes


_KNOWN = f"""
SELECT block, sender, tx_hash FROM transfers
WHERE block BETWEEN 1 AND %s AND kind = {Kind.NORMAL.value} AND origin <> '{FILE_ORIGIN}'
ORDER BY block {{}} LIMIT 2
"""
_HAS_ROWS = f"""
SELECT EXISTS (SELECT FROM transfers WHERE block > %s AND block <= %s AND origin <> '{FILE_ORIGIN}')
"""
# Coverage is kept up to the last end block that can be true or, failing that, its own last row.
_CUT = f"""
UPDATE coverage SET provisional = '{{}}', final = final * int4multirange(int4range(NULL, coalesce(
    CASE WHEN origin <> '{FILE_ORIGIN}' THEN %(trusted)s::int END,
    (SELECT max(block) FROM transfers
     WHERE (sender = address OR receiver = address) AND block <= %(head)s
       AND origin = coverage.origin),
    -1), '[]'))
WHERE upper(final + provisional) - 1 > %(beyond)s
"""


def newest_tip(db: Connection, at_most: int = MAX_BLOCK) -> Tip | None:
    query = select(tips).where(tips.c.number <= at_most).order_by(tips.c.number.desc()).limit(1)
    row = db.execute(query).first()
    return Tip(*row) if row else None


def save_tip(db: Connection, tip: Tip) -> None:
    values = {column.name: getattr(tip, column.name) for column in tips.c}
    db.execute(insert(tips).values(values).on_conflict_do_update(tips.primary_key, set_=values))


def known_transactions(db: Connection, at_most: int) -> list[KnownTransaction]:
    """The oldest and the newest few that a provider has given."""
    found = (driver(db).execute(_KNOWN.format(order), [at_most]) for order in ("DESC", "ASC"))
    return list(dict.fromkeys(KnownTransaction(*row) for rows in found for row in rows))


def has_fetched_rows(db: Connection, above: int, up_to: int) -> bool:
    return bool(driver(db).execute(_HAS_ROWS, [above, up_to]).fetchall()[0][0])


def forget_past(db: Connection, head: int, beyond: int) -> int:
    """Cuts back all coverage that reaches past block `beyond`, and says how much. No row goes."""
    db.execute(delete(tips).where(tips.c.number > beyond))
    trusted = newest_tip(db, head - 1)
    bounds = {"head": head, "beyond": beyond, "trusted": trusted and trusted.final}
    return driver(db).execute(_CUT, bounds).rowcount
