"""A whole database in one zip file: each table's rows, and no SQL.

It needs no pg_dump of the server's version, and restoring a file runs nothing that is in it.
"""

import zipfile
import zlib
from pathlib import Path

import msgspec
import psycopg
from psycopg.sql import SQL, Composed, Identifier
from sqlalchemy import Connection, MetaData, Table, delete, exists, select, text

from ingest.errors import InputError
from ingest.store.database import Store, driver, stored_chain
from ingest.store.migrate import REVISION, VERSION_TABLE, upgrade

FORMAT = 1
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
    msgspec.DecodeError,
    psycopg.DataError,
)


class StoredTable(msgspec.Struct, frozen=True):
    columns: list[str]
    rows: int


class Backup(msgspec.Struct, frozen=True):
    format: int
    revision: str  # of the schema
    chain_id: int
    tables: dict[str, StoredTable]

    def rows(self, table: str) -> int:
        return self.tables[table].rows


def write_backup(store: Store, path: Path) -> Backup:
    """Of one moment, whatever other runs do meanwhile."""
    tables = {}
    with (
        store.transaction(snapshot=True) as db,
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        cursor = driver(db).cursor()
        for table in _tables(db):
            columns, pending = _columns(table), bytearray()
            with (
                archive.open(f"{table.name}.copy", "w", force_zip64=True) as file,
                cursor.copy(_copy(table.name, columns, "TO STDOUT")) as copy,
            ):
                for row in copy:
                    pending += row
                    if len(pending) > _CHUNK_BYTES:
                        file.write(pending)
                        pending.clear()
                file.write(pending)
            tables[str(table.name)] = StoredTable(columns, cursor.rowcount)
        backup = Backup(FORMAT, REVISION, stored_chain(db).id, tables)
        archive.writestr(_CONTENTS, msgspec.json.encode(backup))
    return backup


def restore_backup(store: Store, path: Path) -> Backup:
    """Into an empty database, whole or not at all."""
    try:
        with zipfile.ZipFile(path) as archive, store.transaction() as db:
            with archive.open(_CONTENTS) as file:
                backup = msgspec.json.decode(file.read(_LARGEST_CONTENTS), type=Backup)
            if backup.format > FORMAT or backup.revision > REVISION:
                raise InputError(f"{path} was written by a newer scamgraph. Upgrade scamgraph.")
            if store.chain_id() not in (None, backup.chain_id):
                raise InputError(f"{path} is of chain {backup.chain_id}; pass that as --chain.")
            tables = _tables(db)
            _empty(db, tables)
            if backup.revision == REVISION:
                _load(db, archive, backup, tables)
            else:
                _load_older(db, archive, backup, tables)
            driver(db).execute(SQL("ANALYZE {}").format(_listed([t.name for t in tables])))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except (*_DAMAGE, psycopg.IntegrityError, psycopg.errors.UndefinedColumn):
        raise InputError(f"{path} is damaged, or is not from `scamgraph db backup`.") from None
    return backup


def is_backup(path: Path) -> bool:
    if not zipfile.is_zipfile(path):
        return False
    with zipfile.ZipFile(path) as archive:
        return _CONTENTS in archive.namelist()


def _tables(db: Connection) -> list[Table]:
    """Whichever the database has. Each comes after those that it refers to."""
    found = MetaData()
    found.reflect(db)
    return [table for table in found.sorted_tables if table.name != VERSION_TABLE]


def _columns(table: Table) -> list[str]:
    return [str(column.name) for column in table.c if column.computed is None]


def _listed(names: list[str]) -> Composed:
    return SQL(", ").join(map(Identifier, names))


def _copy(table: str, columns: list[str], direction: str) -> Composed:
    return SQL(f"COPY {{}} ({{}}) {direction} (FORMAT binary)").format(
        Identifier(table), _listed(columns)
    )


def _empty(db: Connection, tables: list[Table]) -> None:
    driver(db).execute(SQL("LOCK {} IN EXCLUSIVE MODE").format(_listed([t.name for t in tables])))
    for table in reversed(tables):
        if table.name in _FILLED_BY_ANY_COMMAND:
            db.execute(delete(table))
        elif db.scalar(select(exists().select_from(table))):
            raise InputError(
                f"This database is not empty: its table {table.name} has rows. "
                "Restore into a new SCAMGRAPH_HOME or SCAMGRAPH_DATABASE_URL."
            )


def _load(db: Connection, archive: zipfile.ZipFile, backup: Backup, tables: list[Table]) -> None:
    for table in tables:
        if stored := backup.tables.get(table.name):
            with (
                archive.open(f"{table.name}.copy") as file,
                driver(db).cursor().copy(_copy(table.name, stored.columns, "FROM STDIN")) as copy,
            ):
                while chunk := file.read(_CHUNK_BYTES):
                    copy.write(chunk)
            _count_on(db, table)


def _load_older(
    db: Connection, archive: zipfile.ZipFile, backup: Backup, tables: list[Table]
) -> None:
    """Rebuilds the database of that time in a schema of its own, migrates it, and moves it over."""
    usual = db.scalar(text("SHOW search_path"))
    driver(db).execute(f"CREATE SCHEMA {_OLD_SCHEMA}; SET LOCAL search_path = {_OLD_SCHEMA}")
    upgrade(db, backup.revision)
    _load(db, archive, backup, _tables(db))
    upgrade(db)
    migrated = {table.name for table in _tables(db)}
    db.execute(text("SELECT set_config('search_path', :path, true)"), {"path": usual})
    move = SQL("INSERT INTO {0} ({1}) OVERRIDING SYSTEM VALUE SELECT {1} FROM {2}.{0}")
    for table in (table for table in tables if table.name in migrated):
        names = Identifier(table.name), _listed(_columns(table)), Identifier(_OLD_SCHEMA)
        driver(db).execute(move.format(*names))
        _count_on(db, table)
    driver(db).execute(f"DROP SCHEMA {_OLD_SCHEMA} CASCADE")


def _count_on(db: Connection, table: Table) -> None:
    """New rows get ids after the restored ones."""
    if (column := table.autoincrement_column) is not None:
        query = SQL("SELECT setval(pg_get_serial_sequence(%s, %s), max({})) FROM {}")
        names = Identifier(column.name), Identifier(table.name)
        driver(db).execute(query.format(*names), [names[1].as_string(), column.name])
