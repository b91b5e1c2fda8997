import os
import shutil
import tempfile
import uuid
from pathlib import Path

import psycopg
import pytest
from hypothesis import HealthCheck, settings
from sqlalchemy import make_url

from ingest.http import endpoint
from ingest.store.database import Store
from ingest.store.embedded import EmbeddedServer
from scamgraph.demo.server import serve
from tests.support.chains import chains  # noqa: F401
from tests.support.world import World

settings.register_profile(
    "seeded", derandomize=True, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

NOWHERE = "http://127.0.0.1:9"
MEMORY = Path("/dev/shm")


@pytest.fixture(scope="session")
def postgres():
    """A real server, in memory where there is room, whose `template` database is migrated."""
    has_room = MEMORY.is_dir() and shutil.disk_usage(MEMORY).free > 4 * 2**30
    with tempfile.TemporaryDirectory(dir=MEMORY if has_room else None) as folder:
        Path(folder).chmod(0o711)  # root's Postgres runs under another account
        server = EmbeddedServer(Path(folder))
        url = server.start()
        with psycopg.connect(url.render_as_string(), autocommit=True) as admin:
            admin.execute("CREATE DATABASE template")
            Store(url.set(database="template")).close()
            yield url, admin
        server.destroy()


@pytest.fixture(scope="session")
def new_database(postgres):
    """Makes an empty database and gives its URL."""
    url, admin = postgres

    def create():
        name = f"test_{uuid.uuid4().hex}"
        admin.execute(f"CREATE DATABASE {name} TEMPLATE template")
        return url.set(database=name).render_as_string()

    return create


@pytest.fixture
def database_url(postgres, new_database):
    url = new_database()
    yield url
    postgres[1].execute(f"DROP DATABASE {make_url(url).database} WITH (FORCE)")


@pytest.fixture
def store(database_url):
    store = Store(database_url)
    yield store
    store.close()


@pytest.fixture
def world(database_url, tmp_path):
    world = World(database_url, tmp_path)
    with serve(world.answer) as world.url:
        yield world
    world.close()


@pytest.fixture(scope="session", autouse=True)
def own_environment(tmp_path_factory):
    """No test sees the user's settings, and every default URL points at loopback."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(
                ("SCAMGRAPH_", "ETHERSCAN_", "ETH_RPC", "ETHPLORER_", "BLOCKSCOUT_")
            ):
                patch.delenv(name)
        patch.setenv("SCAMGRAPH_HOME", str(tmp_path_factory.mktemp("home")))
        patch.setenv("SCAMGRAPH_LABEL_MIRROR", NOWHERE)
        patch.setenv("SCAMGRAPH_DEFAULT_EXPLORER", f"{NOWHERE}/api")
        patch.setenv("SCAMGRAPH_PRICE_URL", "none")
        patch.setenv("SCAMGRAPH_MAX_AGE", "99999d")  # made-up chains and replays end years ago
        patch.setattr(endpoint, "FIRST_BACKOFF_SECONDS", 0.002)
        yield
