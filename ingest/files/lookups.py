"""What one file needs from the others: block times and outcomes. Kept on disk, not in memory."""

import sqlite3
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import select

from ingest.files.layouts import Fields, Format, layout_of
from ingest.files.records import read_records
from ingest.files.values import parse_time, parse_truth, parse_whole
from ingest.store.coverage import FILE_ORIGIN
from ingest.store.database import Store
from ingest.store.schema import transfers
from ingest.transfer import Kind

_TABLES = """
CREATE TABLE times (block INTEGER PRIMARY KEY, timestamp INTEGER);
CREATE TABLE outcomes (block, position, hash, succeeded, gas_used, gas_price, created,
                       PRIMARY KEY (block, position)) WITHOUT ROWID;
CREATE TABLE seen (key BLOB PRIMARY KEY, times INTEGER) WITHOUT ROWID;
"""
_LEARN_OUTCOME = """
INSERT INTO outcomes VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET
    hash = max(hash, excluded.hash), succeeded = coalesce(succeeded, excluded.succeeded),
    gas_used = max(gas_used, excluded.gas_used), gas_price = max(gas_price, excluded.gas_price),
    created = max(created, excluded.created)
"""
_SEE = "INSERT INTO seen VALUES (?, 0) ON CONFLICT DO UPDATE SET times = times + 1 RETURNING times"


class Outcome(NamedTuple):
    hash: str = ""
    succeeded: bool | None = None
    gas_used: str = ""
    gas_price: str = ""
    created: str = ""


class Lookups:
    def __init__(self, store: Store, paths: Sequence[Path]) -> None:
        self._store, self._paths = store, paths
        self._scratch = sqlite3.connect("")  # a temporary file, gone when closed
        self._scratch.executescript(_TABLES)
        self.time_of = lru_cache(maxsize=1024)(self._time_of)

    def outcome_of(self, block: int | None, position: int | None) -> Outcome:
        query = "SELECT * FROM outcomes WHERE block = ? AND position = ?"
        try:
            found = self._learned.execute(query, (block, position)).fetchone()
        except OverflowError:
            raise ValueError("its block number or its index is out of range") from None
        return Outcome(*found[2:]) if found else Outcome()

    def times_seen(self, key: bytes) -> int:
        """How often it was asked about before."""
        return int(self._scratch.execute(_SEE, (key,)).fetchone()[0])

    def close(self) -> None:
        self._scratch.close()

    def _time_of(self, block: int) -> int | None:
        known = self._learned.execute("SELECT timestamp FROM times WHERE block = ?", (block,))
        if found := known.fetchone():
            return int(found[0])
        with self._store.transaction() as db:
            # Not from imported rows, whose times may be estimates.
            fetched = select(transfers.c.timestamp).where(
                transfers.c.block == block, transfers.c.origin != FILE_ORIGIN
            )
            timestamp: int | None = db.scalar(fetched.limit(1))
        return timestamp

    @cached_property
    def _learned(self) -> sqlite3.Connection:
        """Reads all files once more, the first time that a row lacks something."""
        for path in self._paths:
            last_block = None
            for head, _, cells in read_records(path):
                # The import itself names what is wrong with a row.
                with suppress(ValueError, OverflowError):
                    layout = layout_of(head)
                    if layout.format in (Format.API, Format.WEB, Format.EDGES, Format.EXPORT):
                        break
                    if (
                        cells
                        and (block := parse_whole((row := layout.fields(cells)).block)) is not None
                    ):
                        if row.time and block != last_block:
                            last_block = block
                            moment = (block, parse_time(row.time))
                            self._scratch.execute(
                                "INSERT OR IGNORE INTO times VALUES (?, ?)", moment
                            )
                        if outcome := _outcome(layout.format, layout.kinds, row):
                            place = (block, parse_whole(row.position))
                            self._scratch.execute(_LEARN_OUTCOME, place + outcome)
        return self._scratch


def _outcome(format_: Format, kinds: tuple[Kind, ...], row: Fields) -> Outcome | None:
    if parse_whole(row.position) is None:
        return None
    if format_ is Format.RECEIPTS:
        return Outcome(row.hash, parse_truth(row.status), row.gas_used, row.gas_price, row.created)
    if format_ is Format.TRACES and not row.frame_path:
        created = (row.created or row.receiver) if row.frame.startswith("create") else ""
        return Outcome(row.hash, not row.error, created=created)
    return Outcome(row.hash) if kinds == (Kind.NORMAL,) else None
