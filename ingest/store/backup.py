"""Whole databases in one zip file: each table's rows, and no SQL.

It needs no pg_dump of the server's version, and restoring a file runs nothing that is in it.
"""

import zipfile
import zlib
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Annotated, Any, TypeVar

import msgspec
import psycopg
from msgspec.structs import asdict
from psycopg.sql import SQL, Composable, Composed, Identifier
from sqlalchemy import Connection, MetaData, Table, delete, exists, select, text

from ingest.chains import chain_with_id
from ingest.errors import InputError
from ingest.store.chain_store import store_of
from ingest.store.database import Store, driver, stored_chain
from ingest.store.migrate import REVISION, VERSION_TABLE, upgrade

FORMAT = 2  # with other chains; without, a file is still of format 1
_MOST_CHAINS = 50
_CONTENTS = "backup.json"
_CHUNK_BYTES = 2**20
_LARGEST_CONTENTS = 2**20
_FILLED_BY_ANY_COMMAND = {"chain", "runs", "allowances", "left_out_sources", "tips"}
_OLD_SCHEMA = "scamgraph_restoring"
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    KeyError,
    ValueError,
    TypeError,
    RuntimeError,  # encrypted, packed in an unknown way, or nested without end
    msgspec.DecodeError,
    psycopg.DataError,
    psycopg.IntegrityError,
    psycopg.errors.UndefinedColumn,
    psycopg.errors.DuplicateColumn,
    psycopg.errors.SyntaxError,
)


class _Stamp(msgspec.Struct):
    format: int
    revision: Annotated[str, msgspec.Meta(pattern=r"^(?!0000)\d{4}$")] = REVISION


class StoredTable(msgspec.Struct, frozen=True):
    columns: list[str]
    rows: int


class Backup(msgspec.Struct, frozen=True, kw_only=True):
    format: int
    revision: str  # of the schema
    chain_id: int
    tables: dict[str, StoredTable]
    folder: str = ""  # in the archive
    others: Annotated[list["Backup"], msgspec.Meta(max_length=_MOST_CHAINS)] = []  # chains

    def rows(self, table: str) -> int:
        return sum(one.tables[table].rows for one in (self, *self.others))


B = TypeVar("B", bound=Backup)


def write_backup(stores: Sequence[Store], path: Path) -> Backup:
    """Each is of one moment, whatever other runs do meanwhile."""
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        written: list[Backup] = []
        for store in stores:
            with store.transaction(snapshot=True) as db:
                every_row = dict.fromkeys(stored_tables(db))
                written.append(dump_tables(db, archive, every_row, is_first=not written))
        backup = Backup(**joined(written))
        archive.writestr(_CONTENTS, msgspec.json.encode(backup))
    return backup


def dump_tables(
    db: Connection,
    archive: zipfile.ZipFile,
    rows: Mapping[Table, str | None],
    without: Mapping[str, Collection[str]] | None = None,
    *,
    is_first: bool,
) -> Backup:
    """`rows` has the SQL that follows FROM, if not every row is wanted. `without` has columns."""
    chain_id, tables = stored_chain(db).id, {}
    folder = "" if is_first else f"{chain_id}/"
    for table, wanted in rows.items():
        name = str(table.name)
        columns = [one for one in _columns(table) if one not in (without or {}).get(name, ())]
        with archive.open(f"{folder}{name}.copy", "w", force_zip64=True) as file:
            tables[name] = _dump(db, file, columns, SQL(wanted) if wanted else Identifier(name))
    return Backup(format=1, revision=REVISION, chain_id=chain_id, tables=tables, folder=folder)


def joined(written: Sequence[Backup]) -> dict[str, Any]:
    """The fields of the first, with the rest as its other chains."""
    first, *others = written
    return asdict(first) | {"others": others, "format": FORMAT if others else 1}


def _dump(db: Connection, file: IO[bytes], columns: list[str], rows: Composable) -> StoredTable:
    query = SQL("COPY (SELECT {} FROM {}) TO STDOUT (FORMAT binary)").format(_listed(columns), rows)
    cursor, pending = driver(db).cursor(), bytearray()
    with cursor.copy(query) as copy:
        for row in copy:
            pending += row
            if len(pending) > _CHUNK_BYTES:
                file.write(pending)
                pending.clear()
    file.write(pending)
    return StoredTable(columns, cursor.rowcount)


def restore_backup(store: Store, path: Path) -> Backup:
    """Into empty databases, whole or not at all."""
    with reading_archive(path, "db backup") as archive:
        backup = read_contents(archive, _CONTENTS, Backup, FORMAT)
        if store.chain_id() not in (None, backup.chain_id):
            raise InputError(f"{path} is of chain {backup.chain_id}; pass that as --chain.")
        with filling(store, backup) as databases:
            for db, own in databases:
                fill_tables(db, archive, own, stored_tables(db))
    return backup


@contextmanager
def filling(store: Store, backup: Backup) -> Iterator[list[tuple[Connection, Backup]]]:
    """A transaction on each chain's database. None commits unless all is well with all."""
    every = [backup, *backup.others]
    if len({one.chain_id for one in every}) < len(every) or min(one.chain_id for one in every) < 1:
        raise ValueError("no chain, or one twice")
    if {one.revision for one in every} != {backup.revision}:
        raise ValueError("chains of different releases")
    if backup.others:
        store.claim_chain(backup.chain_id, "The file")
    stores = [store, *(store_of(store, chain_with_id(one.chain_id)) for one in backup.others)]
    with ExitStack() as opened:
        yield [
            (opened.enter_context(s.transaction()), one)
            for s, one in zip(stores, every, strict=True)
        ]


@contextmanager
def reading_archive(path: Path, command: str) -> Iterator[zipfile.ZipFile]:
    """Turns whatever is wrong with the file, or with the rows in it, into one message."""
    try:
        with zipfile.ZipFile(path) as archive:
            yield archive
    except _DAMAGE:
        raise InputError(f"{path} is damaged, or is not from `scamgraph {command}`.") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from None


def read_contents(archive: zipfile.ZipFile, name: str, shape: type[B], newest: int) -> B:
    with archive.open(name) as file:
        text = file.read(_LARGEST_CONTENTS)
    stamp = msgspec.json.decode(text, type=_Stamp)  # a newer file may have another shape
    if stamp.format > newest or stamp.revision > REVISION:
        raise InputError(f"{archive.filename} was written by a newer scamgraph. Upgrade scamgraph.")
    return msgspec.json.decode(text, type=shape)


def fill_tables(
    db: Connection, archive: zipfile.ZipFile, backup: Backup, tables: list[Table]
) -> None:
    """They must be empty."""
    _empty(db, tables)
    if backup.revision == REVISION:
        _load(db, archive, backup, tables)
    else:
        _load_older(db, archive, backup, tables)
    driver(db).execute(SQL("ANALYZE {}").format(_listed([table.name for table in tables])))


def is_backup(path: Path, contents: str = _CONTENTS) -> bool:
    if not zipfile.is_zipfile(path):
        return False
    with zipfile.ZipFile(path) as archive:
        return contents in archive.namelist()


def stored_tables(db: Connection) -> list[Table]:
    """Whichever the database has. Each comes after those that it refers to."""
    found = MetaData()
    found.reflect(db)
    return [table for table in found.sorted_tables if table.name != VERSION_TABLE]


def _columns(table: Table) -> list[str]:
    return [str(column.name) for column in table.c if column.computed is None]


def _listed(names: list[str]) -> Composed:
    return SQL(", ").join(map(Identifier, names))


def _empty(db: Connection, tables: list[Table]) -> None:
    driver(db).execute(SQL("LOCK {} IN EXCLUSIVE MODE").format(_listed([t.name for t in tables])))
    for table in reversed(tables):
        if table.name in _FILLED_BY_ANY_COMMAND:
            db.execute(delete(table))
        elif db.scalar(select(exists().select_from(table))):
            raise InputError(
                f"This database is not empty: its table {table.name} has rows. "
                "Use a new SCAMGRAPH_HOME or SCAMGRAPH_DATABASE_URL."
            )


def _load(db: Connection, archive: zipfile.ZipFile, backup: Backup, tables: list[Table]) -> None:
    for table in tables:
        if stored := backup.tables.get(table.name):
            query = SQL("COPY {} ({}) FROM STDIN (FORMAT binary)").format(
                Identifier(table.name), _listed(stored.columns)
            )
            with (
                archive.open(f"{backup.folder}{table.name}.copy") as file,
                driver(db).cursor().copy(query) as copy,
            ):
                while chunk := file.read(_CHUNK_BYTES):
                    copy.write(chunk)
            _advance_sequence(db, table)


def _load_older(
    db: Connection, archive: zipfile.ZipFile, backup: Backup, tables: list[Table]
) -> None:
    """Rebuilds the database of that time in a schema of its own, migrates it, and moves it over."""
    usual = db.scalar(text("SHOW search_path"))
    driver(db).execute(f"CREATE SCHEMA {_OLD_SCHEMA}; SET LOCAL search_path = {_OLD_SCHEMA}")
    upgrade(db, backup.revision)
    _load(db, archive, backup, stored_tables(db))
    upgrade(db)
    migrated = {table.name for table in stored_tables(db)}
    db.execute(text("SELECT set_config('search_path', :path, true)"), {"path": usual})
    move = SQL("INSERT INTO {0} ({1}) OVERRIDING SYSTEM VALUE SELECT {1} FROM {2}.{0}")
    for table in (table for table in tables if table.name in migrated):
        names = Identifier(table.name), _listed(_columns(table)), Identifier(_OLD_SCHEMA)
        driver(db).execute(move.format(*names))
        _advance_sequence(db, table)
    driver(db).execute(f"DROP SCHEMA {_OLD_SCHEMA} CASCADE")


def _advance_sequence(db: Connection, table: Table) -> None:
    """New rows get ids after the restored ones."""
    if (column := table.autoincrement_column) is not None:
        query = SQL("SELECT setval(pg_get_serial_sequence(%s, %s), max({})) FROM {}")
        names = Identifier(column.name), Identifier(table.name)
        driver(db).execute(query.format(*names), [names[1].as_string(), column.name])
