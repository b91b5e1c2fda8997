"""Which events are still to be sent as alerts, and where each has arrived."""

from collections.abc import Collection

from sqlalchemy import Connection, LargeBinary, func, literal, update
from sqlalchemy.dialects.postgresql import ARRAY

from graphgen.store.events import Event, events_where, update_events
from graphgen.store.schema import events

_DUE = events.c.alert_due


def queue_alerts(db: Connection, ids: Collection[int]) -> None:
    update_events(db, ids, alert_due=True)


def due_alerts(db: Connection, destination: bytes) -> list[Event]:
    return events_where(db, _DUE, ~events.c.alerted.contains([destination]))


def mark_alerted(db: Connection, ids: Collection[int], destination: bytes) -> None:
    update_events(db, ids, alerted=func.array_append(events.c.alerted, destination))


def close_alerts(db: Connection, destinations: Collection[bytes]) -> None:
    """Those that all have had are due no more. The rest also go to one that is added later."""
    everywhere = events.c.alerted.contains(literal(list(destinations), ARRAY(LargeBinary)))
    db.execute(update(events).where(_DUE, everywhere).values(alert_due=False))
