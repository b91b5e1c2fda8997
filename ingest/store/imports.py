"""The record of imports, by which one can be listed, corrected and taken back."""

from collections.abc import Collection, Iterable, Set
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Connection

from ingest.errors import InputError
from ingest.store.coverage import EVERYONE, FILE_ORIGIN, Span, Tip, record_coverage
from ingest.store.database import driver
from ingest.store.import_writer import ImportWriter
from ingest.transfer import Kind, Transfer

_BEGIN = "INSERT INTO imports SELECT coalesce(max(id), 0) + 1, now(), %s FROM imports RETURNING id"
_ADD_FILE = """
INSERT INTO import_files
SELECT coalesce(max(id), 0) + 1, %s, %s, %s, 0, false FROM import_files RETURNING id
"""
_COUNT = "UPDATE import_files SET transfers = %s WHERE id = %s"
_ESTIMATED = "UPDATE import_files SET estimates_blocks = true WHERE id = %s"
_OTHER_READINGS = """
SELECT import_files.id, import_id FROM import_files JOIN imports ON imports.id = import_id
WHERE digest = %s AND reading <> %s
"""
_COVER = """
INSERT INTO import_coverage
SELECT %s, address, kind, int4multirange(int4range(0, %s::int, '[]'))
FROM unnest(%b::bytea[]) AS address, unnest(%b::smallint[]) AS kind
"""
_UNCOVER = f"""
WITH gone AS (
    DELETE FROM import_coverage WHERE import_id = %(import)s AND kind = ANY(%(kinds)s) RETURNING *
)
UPDATE coverage SET final = final - (blocks - coalesce((
    SELECT range_agg(blocks) FROM import_coverage
    WHERE (address, kind) = (gone.address, gone.kind) AND import_id <> %(import)s), '{{}}'))
FROM gone
WHERE (coverage.address, coverage.kind, origin) = (gone.address, gone.kind, '{FILE_ORIGIN}')
"""
_DROP_EMPTY = (
    f"DELETE FROM coverage WHERE origin = '{FILE_ORIGIN}' AND isempty(final + provisional)"
)
_FORGET_DECIMALS = """
WITH gone AS (DELETE FROM import_decimals WHERE import_id = %(import)s RETURNING address)
UPDATE tokens SET decimals = (
    SELECT decimals FROM import_decimals WHERE address = tokens.address AND import_id <> %(import)s
    ORDER BY import_id DESC LIMIT 1)
WHERE address IN (TABLE gone)
"""
_LIST = """
SELECT imports.id, imported_at, array_agg(name ORDER BY import_files.id), reading,
       sum(transfers)::bigint,
       (SELECT count(DISTINCT address) FROM import_coverage WHERE import_id = imports.id)
FROM imports JOIN import_files ON import_id = imports.id GROUP BY imports.id ORDER BY imports.id
"""


@dataclass
class StoredImport:
    id: int
    imported_at: datetime
    files: list[str]
    options: str  # that said how to read the files
    transfers: int  # in the files
    covered_addresses: int


@dataclass
class Undone:
    id: int
    files: list[str]
    removed: int  # transfers that no other import and no provider vouches for
    covered_addresses: int  # whose histories this import had declared whole


class NewImport:
    """One import, within the caller's transaction. `reading` is how it was told to read."""

    def __init__(self, db: Connection, reading: str = "") -> None:
        self._db, self._reading, self._writer = db, reading, ImportWriter(db)
        self.id: int = driver(db).execute(_BEGIN, [reading]).fetchall()[0][0]
        self._reread: list[tuple[int, set[Kind]]] = []

    def add_file(self, name: str, digest: bytes, rows: Iterable[tuple[int, Transfer]]) -> int:
        """Gives the file's id. This reading replaces any other reading of the same bytes."""
        connection = driver(self._db)
        file: int = connection.execute(_ADD_FILE, [self.id, name, digest]).fetchall()[0][0]
        connection.execute(_COUNT, [self._writer.write(file, rows), file])
        for earlier, of in connection.execute(_OTHER_READINGS, [digest, self._reading]).fetchall():
            self._reread.append((of, self._writer.withdraw([earlier], but=file)))
        return file

    def mark_blocks_estimated(self, file: int) -> None:
        driver(self._db).execute(_ESTIMATED, [file])

    def cover(self, addresses: Set[bytes], kinds: Collection[Kind], last: int) -> None:
        spans = [Span(EVERYONE, kind, 0, last) for kind in kinds]
        record_coverage(self._db, spans, FILE_ORIGIN, Tip(last, b"", last), addresses)
        driver(self._db).execute(_COVER, [self.id, last, list(addresses), list(map(int, kinds))])

    def finish(self, whole_kinds: Set[Kind]) -> tuple[int, int]:
        """Counts the transfers that are new, and those of earlier imports that were corrected."""
        for earlier, emptied in self._reread:
            _uncover(self._db, earlier, emptied - whole_kinds)
        corrected = self._writer.settle(self.id)
        return max(self._writer.growth, 0), corrected


def list_imports(db: Connection) -> list[StoredImport]:
    return [StoredImport(*row) for row in driver(db).execute(_LIST)]


def undo_import(db: Connection, import_id: int | None) -> Undone:
    """Takes back its rows, its coverage and its tokens' decimals. None is the last import."""
    writer, connection = ImportWriter(db), driver(db)
    found = next((i for i in reversed(list_imports(db)) if import_id in (None, i.id)), None)
    if found is None:
        which = "" if import_id is None else f" {import_id}"
        raise InputError(f"There is no import{which}. `scamgraph imports list` shows them.")
    import_id = found.id
    files = connection.execute("SELECT id FROM import_files WHERE import_id = %s", [import_id])
    writer.withdraw([file for (file,) in files])
    writer.settle(import_id)
    _uncover(db, import_id, set(Kind))
    connection.execute(_FORGET_DECIMALS, {"import": import_id})
    connection.execute("DELETE FROM imports WHERE id = %s", [import_id])
    return Undone(import_id, found.files, max(-writer.growth, 0), found.covered_addresses)


def _uncover(db: Connection, import_id: int, kinds: Set[Kind]) -> None:
    driver(db).execute(_UNCOVER, {"import": import_id, "kinds": list(map(int, kinds))})
    driver(db).execute(_DROP_EMPTY)
