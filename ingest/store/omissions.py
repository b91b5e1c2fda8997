"""Rows that a provider gave in one party's history and left out of the other's."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import Connection

from ingest.store.coverage import FILE_ORIGIN
from ingest.store.database import driver
from ingest.transfer import Kind


class Unlisted(NamedTuple):
    """A stored row that belongs in what was read of `address`, and was not there."""

    address: bytes
    sender: bytes
    block: int
    fingerprint: bytes
    receiver: bytes


class Omission(NamedTuple):
    row: Unlisted
    kind: Kind
    tx_hash: bytes

    @property
    def witness(self) -> bytes:
        """The party whose history has it."""
        return self.row.receiver if self.row.address == self.row.sender else self.row.sender


_UNLISTED = """
unnest(%s::bytea[], %s::bytea[], %s::int[], %s::bytea[], %s::bytea[])
    AS unlisted (address, sender, block, fingerprint, receiver)
JOIN transfers AS held USING (sender, block, fingerprint, receiver)
"""
# Providers differ over failed calls and empty events, and a reorg may have taken any recent row.
_NOTE = f"""
INSERT INTO omissions
SELECT address, sender, block, fingerprint FROM {_UNLISTED}
WHERE address <> '' AND origin <> '{FILE_ORIGIN}' AND block <= %s
  AND (kind = {Kind.NORMAL.value} OR value > 0 AND NOT failed)
ON CONFLICT DO NOTHING
"""
_OMITS = """
SELECT FROM omissions AS o WHERE o.address = {}
AND (o.sender, o.block, o.fingerprint) = (held.sender, held.block, held.fingerprint)
"""
_HAS_WITNESS = f"""
EXISTS ({_OMITS.format("unlisted.address")}) AND EXISTS (
    SELECT FROM unnest(ARRAY[held.sender, held.receiver]) AS party, coverage
    WHERE coverage.address IN (party, '') AND coverage.kind = held.kind
      AND coverage.origin <> '{FILE_ORIGIN}' AND final @> held.block
      AND NOT EXISTS ({_OMITS.format("party")}))
"""
_REMOVE = f"""
WITH gone AS (
    DELETE FROM transfers WHERE (sender, block, fingerprint) IN (
        SELECT sender, block, fingerprint FROM {_UNLISTED} WHERE %s OR NOT ({_HAS_WITNESS}))
    RETURNING sender, block, fingerprint, receiver
)
DELETE FROM omissions AS o USING gone
WHERE o.address IN (gone.sender, gone.receiver)
  AND (o.sender, o.block, o.fingerprint) = (gone.sender, gone.block, gone.fingerprint)
"""
_OF_ADDRESS = """
SELECT address, sender, block, fingerprint, receiver, kind, tx_hash
FROM omissions JOIN transfers USING (sender, block, fingerprint)
WHERE address = %s AND block BETWEEN %s AND %s ORDER BY block, tx_hash
"""


def note_omissions(db: Connection, rows: Sequence[Unlisted], final: int) -> None:
    if rows:
        driver(db).execute(_NOTE, [*_columns(rows), final], prepare=False)


def remove_unlisted(db: Connection, rows: Sequence[Unlisted], *, overrule: bool = False) -> None:
    """A row stays while its other party's history has it, unless that is overruled."""
    if rows:
        driver(db).execute(_REMOVE, [*_columns(rows), overrule], prepare=False)


def find_omissions(db: Connection, address: bytes, first: int, last: int) -> list[Omission]:
    found = driver(db).execute(_OF_ADDRESS, [address, first, last])
    return [Omission(Unlisted(*row), Kind(kind), tx_hash) for *row, kind, tx_hash in found]


def _columns(rows: Sequence[Unlisted]) -> list[list[object]]:
    return [list(column) for column in zip(*rows, strict=True)]
