"""Which lists the store should have, and which of them it lacks or has had for too long."""

from datetime import timedelta

from sqlalchemy import Connection, func, select, text

from ingest.labels.catalog import PublicList, lists_of
from ingest.labels.label import BUSINESSES
from ingest.labels.left_out import left_out
from ingest.labels.schema import label_lists
from ingest.store.database import stored_chain


def wanted_lists(db: Connection) -> list[PublicList]:
    """Those of the database's chain that are not left out."""
    unwanted = left_out(db)
    return [one for one in lists_of(stored_chain(db)).values() if one.source not in unwanted]


def due_lists(db: Connection, max_age: timedelta) -> list[PublicList]:
    """Those that were not downloaded within that time, nor found absent from the mirror."""
    seen_at = func.greatest(label_lists.c.synced_at, label_lists.c.absent_at)
    fresh = set(db.scalars(select(label_lists.c.list).where(seen_at > func.now() - max_age)))
    return [listed for listed in wanted_lists(db) if listed.path not in fresh]


def failed_stop_lists(db: Connection) -> list[tuple[PublicList, str]]:
    """The lists of stops that were asked for and never stored, each with the reason.

    A mirror may lack the optional ones, unless that leaves none.
    """
    state = label_lists.c
    never = select(state.list, state.error).where(state.synced_at.is_(None))
    errors = {row.list: row.error for row in db.execute(never)}
    wanted = [listed for listed in wanted_lists(db) if listed.holds == "stops"]
    unstored = [listed for listed in wanted if listed.path in errors]
    return [
        (listed, errors[listed.path] or "The mirror lacks it.")
        for listed in unstored
        if errors[listed.path] or unstored == wanted
    ]


def knows_exchanges(db: Connection) -> bool:
    found = text("SELECT EXISTS (SELECT FROM labels_in_use WHERE category = ANY(:businesses))")
    return bool(db.scalar(found, {"businesses": list(BUSINESSES)}))
