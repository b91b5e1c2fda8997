"""The job queue, in a Postgres schema of its own. Nothing in it outlasts a run."""

import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

import procrastinate
from procrastinate.exceptions import ConnectorException
from procrastinate.schema import SchemaManager
from sqlalchemy import text

from ingest.errors import StoreError
from ingest.store.database import Store, driver, libpq_url

TASK = "fetch"
READS_PER_JOB = 4  # the queue takes a few hundred jobs a second, so reads travel together
HEARTBEAT_SECONDS = 2
DEAD_AFTER_SECONDS = 10
# Named for procrastinate's version, so that an upgrade starts a new queue and migrates nothing.
SCHEMA = "scamgraph_queue_" + "_".join(version("procrastinate").split(".")[:2])

_OUTCOMES = """
CREATE TABLE outcomes (
    ticket text PRIMARY KEY, outcome text NOT NULL, at timestamptz NOT NULL DEFAULT now())
"""


@asynccontextmanager
async def open_queue(store: Store) -> AsyncIterator[procrastinate.App]:
    _install(store)
    logging.getLogger("procrastinate").setLevel(logging.ERROR)
    connector = procrastinate.PsycopgConnector(
        conninfo=libpq_url(store.url),
        # A job that a crash of Postgres loses dies with the run that asked for it.
        kwargs={"options": f"-c search_path={SCHEMA} -c synchronous_commit=off"},
        min_size=1,
        max_size=4,
    )
    try:
        async with procrastinate.App(connector=connector).open_async() as app:
            yield app
    except ConnectorException:
        raise StoreError(f"Lost the job queue in {store.location}; check the server.") from None


def _install(store: Store) -> None:
    with store.transaction() as db:
        db.execute(text("SELECT pg_advisory_xact_lock(hashtext('scamgraph queue'))"))
        if db.scalar(text(f"SELECT to_regnamespace('{SCHEMA}')")) is None:
            driver(db).execute(f"CREATE SCHEMA {SCHEMA}; SET LOCAL search_path = {SCHEMA}")
            driver(db).execute(SchemaManager.get_schema())
            driver(db).execute(_OUTCOMES)
        # Left by runs that were killed.
        db.execute(text(f"DELETE FROM {SCHEMA}.outcomes WHERE at < now() - interval '1 hour'"))
