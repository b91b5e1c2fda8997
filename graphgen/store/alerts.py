"""Which events each destination of alerts is still to get, whether or not they were told."""

from collections.abc import Collection
from datetime import timedelta

from sqlalchemy import Connection, LargeBinary, func, literal, select, update
from sqlalchemy.dialects.postgresql import ARRAY, insert

from graphgen.store.events import Event, events_where, update_events
from graphgen.store.schema import alert_destinations, events, graphs

_DUE = events.c.alert_due  # a destination has missed it, or is about to get it
_IS_FIRST_GRAPH = graphs.c.ties["home"].astext.is_(None)  # which takes over its case's events
_BEFORE_FIRST_USE = timedelta(days=7)


def note_destinations(db: Connection, keys: Collection[bytes]) -> None:
    rows = [{"key": key, "first_used_at": func.now()} for key in keys]
    db.execute(insert(alert_destinations).values(rows).on_conflict_do_nothing())


def queue_alerts(db: Connection, ids: Collection[int]) -> None:
    update_events(db, ids, alert_due=True)


def due_alerts(db: Connection, destination: bytes) -> list[Event]:
    """All since its first use. Of the earlier, the missed, the untold, and the latest unsent."""
    known, event = alert_destinations.c, events.c
    since = select(known.first_used_at).where(known.key == destination).scalar_subquery()
    is_recent = event.found_at >= since - _BEFORE_FIRST_USE
    is_unsent = (func.cardinality(event.alerted) == 0) & (is_recent | event.told_at.is_(None))
    is_due = _DUE | (event.found_at >= since) | is_unsent
    return events_where(db, is_due, ~event.alerted.contains([destination]), _IS_FIRST_GRAPH)


def mark_alerted(db: Connection, ids: Collection[int], destination: bytes) -> None:
    """It has had them, or they were too small for it."""
    update_events(db, ids, alerted=func.array_append(events.c.alerted, destination))


def close_alerts(db: Connection, destinations: Collection[bytes]) -> None:
    """Those that all have had are due no more. The rest also go to one that is added later."""
    everywhere = events.c.alerted.contains(literal(list(destinations), ARRAY(LargeBinary)))
    db.execute(update(events).where(_DUE, everywhere).values(alert_due=False))
