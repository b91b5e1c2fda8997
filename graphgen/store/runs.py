"""The record of runs, for those who were not there to watch."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Connection, func, insert, select, update

from graphgen.store.schema import runs
from ingest.errors import ScamgraphError, StoreError
from ingest.store.database import Store


@dataclass
class Run:
    command: str
    started_at: datetime | None = None
    ended_at: datetime | None = None
    outcome: str | None = None  # None while it runs, and if it was killed
    calls: int | None = None
    message: str | None = None


@contextmanager
def record_run(store: Store, command: str) -> Iterator[Run]:
    """The caller fills in the outcome, unless it raises."""
    run = Run(command)
    with store.transaction() as db:
        run_id = db.scalar(insert(runs).values(command=command).returning(runs.c.id))
    try:
        yield run
    except ScamgraphError as error:
        run.outcome, run.message = "incomplete" if error.exit_code == 3 else "failed", str(error)
        raise
    except BaseException as error:
        run.outcome = "failed" if isinstance(error, Exception) else "interrupted"
        raise
    finally:
        ended = {"outcome": run.outcome, "calls": run.calls, "message": run.message}
        with suppress(StoreError), store.transaction() as db:
            db.execute(update(runs).where(runs.c.id == run_id).values(ended_at=func.now(), **ended))


def latest_runs(db: Connection, count: int) -> list[Run]:
    rows = db.execute(select(runs).order_by(runs.c.id.desc()).limit(count))
    return [Run(*row[1:]) for row in rows]
