"""Finds rows that differ, yet pass for one transaction. The store would keep only one of them."""

import sqlite3
from array import array
from collections.abc import Hashable

from ingest.errors import InputError
from ingest.transfer import Transfer

_BUCKETS = 1_024
_FIELDS = 4  # of a claim: its identity, its content, and the place and line that make it
_FULL = 64 * _FIELDS


class HashConflicts:
    """Keeps hashes on disk, in buckets that are small enough to be compared in memory."""

    def __init__(self) -> None:
        self._scratch = sqlite3.connect("")  # a temporary file, gone when closed
        self._scratch.executescript(
            "CREATE TABLE claims (bucket, numbers); CREATE INDEX by_bucket ON claims (bucket)"
        )
        self._places: dict[str, int] = {}
        self._waiting = [array("q") for _ in range(_BUCKETS)]

    def note(self, transfer: Transfer, scope: Hashable, place: str, line: int) -> None:
        """Only rows of one `scope` are compared. `place` is the text before the line's number."""
        identity = hash((scope, transfer.tx_hash, transfer.sender))
        content = hash((transfer.block, transfer.receiver, transfer.value, transfer.failed))
        waiting = self._waiting[bucket := identity % _BUCKETS]
        waiting.fromlist(
            [identity, content, self._places.setdefault(place, len(self._places)), line]
        )
        if len(waiting) == _FULL:
            self._scratch.execute("INSERT INTO claims VALUES (?, ?)", (bucket, waiting))
            del waiting[:]

    def require_none(self) -> None:
        if found := [conflict for n in range(_BUCKETS) if (conflict := self._first_conflict(n))]:
            place, line = min(found)
            raise InputError(
                f"{list(self._places)[place]} {line}: its transaction has two different ETH "
                "transfers. Say in a column 'kind' which is normal and which internal, or pass "
                "--kind internal if a contract paid them all. Nothing was imported."
            )

    def close(self) -> None:
        self._scratch.close()

    def _first_conflict(self, bucket: int) -> tuple[int, int] | None:
        query = "SELECT numbers FROM claims WHERE bucket = ? ORDER BY rowid"
        stored = b"".join(numbers for (numbers,) in self._scratch.execute(query, [bucket]))
        numbers = array("q", stored) + self._waiting[bucket]
        identities, contents, places, lines = (numbers[n::_FIELDS] for n in range(_FIELDS))
        if len(set(identities)) < len(identities):
            first: dict[int, int] = {}
            for n, (identity, content) in enumerate(zip(identities, contents, strict=True)):
                if first.setdefault(identity, content) != content:
                    return places[n], lines[n]
        return None
