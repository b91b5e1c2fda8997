"""Sources that the user does without. What is stored of them stays, and counts for nothing."""

from collections.abc import Collection

from sqlalchemy import Connection, delete, select
from sqlalchemy.dialects.postgresql import insert

from ingest.errors import InputError
from ingest.labels.catalog import SOURCES
from ingest.labels.schema import label_lists
from ingest.store.schema import left_out_sources


def left_out(db: Connection) -> set[str]:
    return set(db.scalars(select(left_out_sources.c.source)))


def leave_out(db: Connection, sources: Collection[str]) -> None:
    """Makes these the sources that are left out."""
    if set(sources) == left_out(db):
        return
    known = {*SOURCES, *db.scalars(select(label_lists.c.source))}
    if unknown := set(sources) - known:
        raise InputError(
            f"Setting leave_out: {min(unknown)[:40]!r} is none of {', '.join(sorted(known))}."
        )
    db.execute(delete(left_out_sources))
    for source in sources:
        db.execute(insert(left_out_sources).values(source=source).on_conflict_do_nothing())
