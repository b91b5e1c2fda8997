import os
import pwd
import shutil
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
import graphgen.store.rankings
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


def use(home):
    store = Store(EmbeddedServer(home).start())
    store.claim_chain(5, "test")
    store.close()
    return Path(store.url.query["host"])


def pid_of(home):
    return int((home / "postgres/postmaster.pid").read_text().split()[0])


def test_the_server_outlives_its_socket_folder_and_a_move_of_its_home():
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        home, moved, closed = Path(folder, "x" * 90), Path(folder, "moved"), Path(folder, "closed")
        try:
            shutil.rmtree(use(home))
            use(home)
            first = psutil.Process(pid_of(home))
            home = home.rename(moved)
            assert use(home) == home / "postgres"
            assert not first.is_running() or first.status() == psutil.STATUS_ZOMBIE

            closed.mkdir(0o700)
            home = home.rename(closed / "home")
            assert EmbeddedServer(home).stop()
            store = Store(EmbeddedServer(home).start())
            assert store.chain_id() == 5
            store.close()
        finally:
            EmbeddedServer(home).destroy()


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can act in another's home")
def test_root_leaves_nothing_of_its_own_in_a_users_home():
    user = pwd.getpwnam("nobody")
    with tempfile.TemporaryDirectory() as folder:
        os.chown(folder, user.pw_uid, user.pw_gid)
        home = Path(folder, "share/scamgraph")
        try:
            use(home)
            EmbeddedServer(home).stop()
            use(home)
            assert psutil.Process(pid_of(home)).uids().real == user.pw_uid
            assert {path.lstat().st_uid for path in Path(folder).rglob("*")} == {user.pw_uid}
        finally:
            EmbeddedServer(home).destroy()


def test_psql_and_workers_read_a_url_as_the_store_does():
    query = {"host": "/Application Support/c++"}
    url = URL.create("postgresql+psycopg", "me", "a b+c?", database="scams", query=query)
    assert conninfo_to_dict(libpq_url(url)) == query | {
        "user": "me",
        "password": "a b+c?",
        "dbname": "scams",
    }
