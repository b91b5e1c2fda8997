"""Tells whether the labels have changed, far faster than they can be read."""

from sqlalchemy import Connection

from ingest.labels.left_out import left_out
from ingest.store.database import driver, stored_chain

# `xmin` is the transaction that last wrote a row.
_WRITES = "SELECT count(*), sum(xmin::text::bigint) FROM {}"


def labels_version(db: Connection) -> tuple[object, ...]:
    writes = (driver(db).execute(_WRITES.format(t)).fetchone() for t in ("label_lists", "labels"))
    return *writes, sorted(left_out(db)), stored_chain(db).id
