"""Finds rows that differ, yet pass for one transaction. The store would keep only one of them."""

import sqlite3
from collections.abc import Hashable

from ingest.errors import InputError
from ingest.files.formats import NORMAL
from ingest.transfer import Transfer

_BATCH = 10_000
_LAST_IN_CONFLICT = """
SELECT place, line FROM claims WHERE rowid = (
    SELECT max(rowid) FROM claims GROUP BY identity HAVING min(content) <> max(content) LIMIT 1)
"""


class HashConflicts:
    """Notes hashes on disk and sorts them once, which is faster than a lookup for each row."""

    def __init__(self) -> None:
        self._scratch = sqlite3.connect("")  # a temporary file, gone when closed
        self._scratch.execute("CREATE TABLE claims (identity, content, place, line)")
        self._places: dict[str, int] = {}
        self._waiting: list[tuple[int, int, int, int]] = []

    def note(self, transfer: Transfer, scope: Hashable, place: str, line: int) -> None:
        """Only rows of one `scope` are compared. `place` is the text before the line's number."""
        if transfer.kind is NORMAL:
            identity = hash((scope, transfer.tx_hash, transfer.sender))
            content = hash((transfer.block, transfer.receiver, transfer.value, transfer.failed))
            number = self._places.setdefault(place, len(self._places))
            self._waiting.append((identity, content, number, line))
            if len(self._waiting) == _BATCH:
                self._flush()

    def refuse(self) -> None:
        self._flush()
        for place, line in self._scratch.execute(_LAST_IN_CONFLICT):
            raise InputError(
                f"{list(self._places)[place]} {line}: its transaction has two different ETH "
                "transfers. Say in a column 'kind' which is normal and which internal. "
                "Nothing was imported."
            )

    def close(self) -> None:
        self._scratch.close()

    def _flush(self) -> None:
        self._scratch.executemany("INSERT INTO claims VALUES (?, ?, ?, ?)", self._waiting)
        self._waiting.clear()
