import os
import stat
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from psycopg.conninfo import conninfo_to_dict
from sqlalchemy import URL, text

import graphgen.store.control_slots
import graphgen.store.schema
import ingest.bridges.schema
import ingest.labels.schema
from ingest.errors import StoreError
from ingest.store.database import Store, libpq_url
from ingest.store.embedded import EmbeddedServer
from ingest.store.migrate import REVISION, VERSION_TABLE, migrations_folder


def test_the_migrations_give_the_declared_schema(store):
    metadata = graphgen.store.schema.metadata
    assert ingest.labels.schema.metadata is ingest.bridges.schema.metadata is metadata
    with store.transaction() as db:
        context = MigrationContext.configure(db, opts={"version_table": VERSION_TABLE})
        assert compare_metadata(context, metadata) == []
    assert ScriptDirectory(migrations_folder()).get_current_head() == REVISION


def test_a_database_of_a_newer_release_is_left_alone(store):
    with store.transaction() as db:
        db.execute(text(f"UPDATE {VERSION_TABLE} SET version_num = '9999'"))
    with pytest.raises(StoreError, match="newer scamgraph"):
        Store(store.url)


@pytest.fixture(params=["open", "closed"])
def home(request):
    """With awkward characters, and too long for a socket where others cannot enter it."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755 if request.param == "open" else 0o700)
        home = Path(folder, "my case's $files, " + "x" * 90)
        yield home
        EmbeddedServer(home).destroy()


def test_the_embedded_server_is_private_starts_once_and_survives_a_kill(home):
    mode_before = home.parent.stat().st_mode

    def open_and_claim(_):
        store = Store(EmbeddedServer(home).start())
        store.claim_chain(5, "test")
        store.close()
        return store.url

    with ThreadPoolExecutor(3) as threads:
        (url,) = set(threads.map(open_and_claim, range(3)))
    assert home.parent.stat().st_mode == mode_before
    for folder in (Path(url.query["host"]), home / "postgres"):
        assert stat.S_IMODE(folder.stat().st_mode) == 0o700
    if os.geteuid() == 0:
        socket = f"{url.query['host']}/.s.PGSQL.5432"
        assert subprocess.run(["test", "-e", socket]).returncode == 0
        assert subprocess.run(["test", "-e", socket], user="nobody").returncode == 1

    server = psutil.Process(int((home / "postgres/postmaster.pid").read_text().split()[0]))
    server.kill()
    psutil.wait_procs([server], timeout=3)
    store = Store(EmbeddedServer(home).start())
    with store.transaction() as db:
        assert db.scalar(text("SHOW listen_addresses")) == ""
    assert store.chain_id() == 5
    store.close()


def test_psql_and_workers_read_a_url_as_the_store_does():
    query = {"host": "/Application Support/c++"}
    url = URL.create("postgresql+psycopg", "me", "a b+c?", database="scams", query=query)
    assert conninfo_to_dict(libpq_url(url)) == query | {
        "user": "me",
        "password": "a b+c?",
        "dbname": "scams",
    }
