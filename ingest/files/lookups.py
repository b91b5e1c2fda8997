"""What one file needs from the others: block times and outcomes. Kept on disk, not in memory."""

import sqlite3
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property, lru_cache
from typing import NamedTuple

from sqlalchemy import select

from ingest.files.columns import Fields
from ingest.files.formats import EDGES, RECEIPTS
from ingest.files.layouts import Layout, Roles, layout_of
from ingest.files.records import read_records
from ingest.files.unpack import File
from ingest.files.values import NOTHING, parse_path, parse_time, parse_whole
from ingest.files.vocabulary import has_failed
from ingest.store.coverage import FILE_ORIGIN
from ingest.store.database import Store
from ingest.store.schema import transfers
from ingest.transfer import Kind

_TABLES = """
CREATE TABLE times (block INTEGER PRIMARY KEY, timestamp INTEGER);
CREATE TABLE outcomes (block, position, hash, succeeded, gas_used, gas_price, created,
                       PRIMARY KEY (block, position)) WITHOUT ROWID;
CREATE TABLE failed_calls (hash, path, PRIMARY KEY (hash, path)) WITHOUT ROWID;
CREATE TABLE seen (key BLOB PRIMARY KEY, times INTEGER) WITHOUT ROWID;
"""
_LEARN_OUTCOME = """
INSERT INTO outcomes VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET
    hash = max(hash, excluded.hash), succeeded = coalesce(succeeded, excluded.succeeded),
    gas_used = max(gas_used, excluded.gas_used), gas_price = max(gas_price, excluded.gas_price),
    created = max(created, excluded.created)
"""
_SEE = "INSERT INTO seen VALUES (?, 0) ON CONFLICT DO UPDATE SET times = times + 1 RETURNING times"


class LookupResult(NamedTuple):
    hash: str = ""
    succeeded: bool | None = None
    gas_used: str = ""
    gas_price: str = ""
    created: str = ""


class Lookups:
    def __init__(self, store: Store, files: Sequence[File], roles: Roles) -> None:
        self._store, self._files, self._roles = store, files, roles
        self._scratch = sqlite3.connect("")  # a temporary file, gone when closed
        self._scratch.executescript(_TABLES)
        self._last_block: int | None = None
        self.time_of = lru_cache(maxsize=1024)(self._time_of)

    def outcome_of(self, row: Fields) -> LookupResult:
        """Of the row's transaction."""
        block, position = parse_whole(row.block), parse_whole(row.position)
        query = "SELECT * FROM outcomes WHERE block = ? AND position = ?"
        try:
            found = self._learned.execute(query, (block, position)).fetchone()
        except OverflowError:
            raise ValueError("its block number or its index is out of range") from None
        return LookupResult(*found[2:]) if found else LookupResult()

    def has_failed_above(self, tx_hash: str, path: tuple[str, ...]) -> bool:
        """Whether any file lists a failed call above this one."""
        query = "SELECT 1 FROM failed_calls WHERE hash = ? AND path = substr(?, 1, length(path))"
        return bool(self._learned.execute(query, (tx_hash.lower(), _prefix(path))).fetchone())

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
        for file in self._files:
            for head, _, cells in read_records(file, self._roles):
                # The import itself names what is wrong with a row.
                with suppress(ValueError, OverflowError):
                    layout = layout_of(head.columns, head.separator, self._roles)
                    if layout.format is EDGES and "frame_path" not in layout.columns:
                        break
                    if cells:
                        self._learn(layout, layout.fields(cells))
        return self._scratch

    def _learn(self, layout: Layout, row: Fields) -> None:
        learn, path = self._scratch.execute, parse_path(row.frame_path)
        is_trace = "frame_path" in layout.columns
        failed = has_failed(row, is_trace)
        if is_trace and failed and row.hash:
            call = (row.hash.lower(), _prefix(path))
            learn("INSERT OR IGNORE INTO failed_calls VALUES (?, ?)", call)
        if (block := parse_whole(row.block)) is None:
            return
        if row.time.lower() not in NOTHING and block != self._last_block:
            self._last_block = block
            learn("INSERT OR IGNORE INTO times VALUES (?, ?)", (block, parse_time(row.time)))
        if layout.format is RECEIPTS:
            succeeded = None if failed is None else not failed
            outcome = LookupResult(row.hash, succeeded, row.gas_used, row.gas_price, row.created)
        elif is_trace and not path:
            created = (row.created or row.receiver) if row.frame.startswith("create") else ""
            outcome = LookupResult(row.hash, not failed, created=created)
        elif layout.format.kind is Kind.NORMAL:
            outcome = LookupResult(row.hash)
        else:
            return
        if (position := parse_whole(row.position)) is not None:
            learn(_LEARN_OUTCOME, (block, position, *outcome))


def _prefix(path: tuple[str, ...]) -> str:
    """Text that starts the text of each path below this one."""
    return "".join(f"{step}," for step in path)
