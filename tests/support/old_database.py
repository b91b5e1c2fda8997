"""A database as an earlier release left it, for the product to migrate when it opens it."""

import json
import uuid
import zipfile
from contextlib import contextmanager

from alembic import command
from alembic.config import Config
from sqlalchemy import create_engine

from ingest.store.backup import stored_tables
from ingest.store.database import driver
from ingest.store.migrate import migrations_folder


@contextmanager
def old_database(postgres, revision, fill, name=None):
    """Gives its URL. `fill` gets a connection to the empty tables of that revision."""
    url, admin = postgres
    url = url.set(database=name or f"released_{uuid.uuid4().hex}")
    admin.execute(f"CREATE DATABASE {url.database}")
    engine = create_engine(url.set(drivername="postgresql+psycopg"))
    with engine.begin() as db:
        config = Config(attributes={"connection": db})
        config.set_main_option("script_location", str(migrations_folder()))
        command.upgrade(config, revision)
        fill(db)
    engine.dispose()
    yield url.render_as_string()
    admin.execute(f"DROP DATABASE {url.database} WITH (FORCE)")


def backed_up_tables(backup):
    with zipfile.ZipFile(backup) as archive:
        return json.loads(archive.read("backup.json"))["tables"]


def copy_rows(db, backup):
    """Puts a backup's rows into tables of its own revision, without restoring it."""
    tables = backed_up_tables(backup)
    with zipfile.ZipFile(backup) as archive:
        for name in (table.name for table in stored_tables(db)):
            columns = ", ".join(f'"{column}"' for column in tables[name]["columns"])
            driver(db).execute(f"DELETE FROM {name}")
            with (
                driver(db)
                .cursor()
                .copy(f"COPY {name} ({columns}) FROM STDIN (FORMAT binary)") as to
            ):
                to.write(archive.read(f"{name}.copy"))
    for name in ("graphs", "runs"):
        driver(db).execute(f"SELECT setval(pg_get_serial_sequence('{name}', 'id'), 9)")
