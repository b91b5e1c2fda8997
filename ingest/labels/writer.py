"""Writes a list's labels."""

from collections.abc import Collection, Iterable
from datetime import date

from sqlalchemy import Connection, func, select
from sqlalchemy.dialects.postgresql import insert

from ingest.labels.catalog import COPIES
from ingest.labels.label import NAME_ONLY, Label
from ingest.labels.schema import label_lists, labels
from ingest.store.database import driver
from ingest.text import clean_text

_COLUMNS = "list, address, category, name, listed_on, first_seen"


def replace_labels(
    db: Connection,
    list_key: str,
    source: str,
    new: Iterable[Label],
    only: Collection[bytes] | None = None,
) -> tuple[int, int]:
    """Makes `new` the list's labels (for the addresses `only`). Counts those added and removed."""
    # This also locks the list.
    _set_state(db, list_key, source, synced_at=func.now(), error=None, absent_at=None)
    cursor = driver(db).cursor(binary=True)
    scope = "" if only is None else "AND address = ANY(%(only)s)"
    cursor.execute(
        f"""SELECT address, category, name, listed_on, first_seen FROM labels
            WHERE list = %(list)s {scope}""",
        {"list": list_key, "only": list(only or ())},
    )
    held = {row[:2]: row for row in cursor.fetchall()}
    wanted = _one_per_category(new)
    stale = [key for key, row in held.items() if wanted.get(key) != row[:4]]
    cursor.execute(
        """DELETE FROM labels USING unnest(%b::bytea[], %b::text[]) AS stale (address, category)
           WHERE list = %s AND (labels.address, labels.category) = (stale.address, stale.category)
        """,
        ([key[0] for key in stale], [key[1] for key in stale], list_key),
    )
    now = db.scalar(select(func.now()))
    with cursor.copy(f"COPY labels ({_COLUMNS}) FROM STDIN (FORMAT binary)") as copy:
        copy.set_types(["text", "bytea", "text", "text", "date", "timestamptz"])
        for key, label in wanted.items():
            if key not in held:
                copy.write_row((list_key, *label, now))
            elif held[key][:4] != label:
                copy.write_row((list_key, *label, held[key][4]))
    return len(wanted.keys() - held.keys()), len(held.keys() - wanted.keys())


def record_failure(db: Connection, list_key: str, source: str, error: str) -> None:
    _set_state(db, list_key, source, error=error, absent_at=None)


def record_absence(db: Connection, list_key: str, source: str) -> None:
    _set_state(db, list_key, source, error=None, absent_at=func.now())


def count_votes_and_stops(db: Connection, list_key: str) -> int:
    """How many addresses the list gives more than a name."""
    counted = select(func.count(labels.c.address.distinct())).where(labels.c.list == list_key)
    return db.scalar(counted.where(labels.c.category != NAME_ONLY)) or 0


def _set_state(db: Connection, list_key: str, source: str, **state: object) -> None:
    state["copy_of"] = COPIES.get(source)
    row = insert(label_lists).values(list=list_key, source=source, **state)
    db.execute(row.on_conflict_do_update(index_elements=["list"], set_=state))


def _one_per_category(new: Iterable[Label]) -> dict[tuple[bytes, str], Label]:
    """Of repeated entries: the first name, and the earliest date."""
    merged: dict[tuple[bytes, str], Label] = {}
    for address, category, text, listed_on in new:
        name = clean_text(text)
        if earlier := merged.get((address, category)):
            days: list[date] = [day for day in (earlier.listed_on, listed_on) if day]
            name, listed_on = earlier.name or name, min(days, default=None)
        merged[address, category] = Label(address, category, name, listed_on)
    return merged
