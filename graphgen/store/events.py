"""Events: what has changed in a graph, kept until and after it is told."""

from collections.abc import Collection, Iterable
from datetime import datetime
from typing import Any, Literal

import msgspec
from msgspec import Struct
from sqlalchemy import (
    ColumnElement,
    Connection,
    Row,
    Select,
    any_,
    bindparam,
    func,
    select,
    true,
    update,
)

from graphgen.store.schema import events, graphs

EventKind = Literal[
    "cash_out",
    "seed_moved",
    "held_moved",
    "seed_added",
    "seed_dropped",
    "cash_out_taken_back",
    "edges_taken_back",
]


class Event(Struct, frozen=True, kw_only=True):
    """A field that does not apply to its kind is None."""

    id: int = 0  # this and the next three are given by the store
    graph: str = ""
    found_at: datetime | None = None
    told: bool = False
    kind: EventKind
    address: str | None = None  # where money arrived, the seed, or the cause of a removal
    source: str | None = None
    stop: str | None = None
    owner: str | None = None
    asset: str | None = None
    symbol: str | None = None
    amount: str | None = None  # exact, in whole units
    traced: str | None = None
    usd: float | None = None  # of the traced part, on the day of the transfer
    block: int | None = None
    time: datetime | None = None
    tx_hash: str | None = None
    reason: str | None = None  # why it was taken back
    transfers: int | None = None  # how many were
    chain: str | None = None  # if it is not the one on which the case began


def add_events(db: Connection, graph_id: int, found: Iterable[tuple[Event, bytes | None]]) -> None:
    """With each goes its key, if it was seen in a draft and the graph itself does not hold it."""
    rows = [
        {"graph_id": graph_id, "details": msgspec.to_builtins(event), "awaited": key}
        for event, key in found
    ]
    if rows:
        db.execute(events.insert(), rows)


def take_over(db: Connection, graph_id: int, chain: str, told: Iterable[Event]) -> None:
    """Adds the events of a case's graph on another chain, each once however often it is given."""
    source = events.c.details["source_event"].astext
    known = set(
        db.scalars(select(source).where(events.c.graph_id == graph_id, source.is_not(None)))
    )
    for event in told:
        if (key := f"{chain} {event.id} {event.found_at}") not in known:
            details = msgspec.to_builtins(event) | {"chain": chain, "source_event": key}
            db.execute(events.insert().values(graph_id=graph_id, details=details))


def awaited_events(db: Connection, graph_id: int) -> dict[bytes, Event]:
    query = _events().where(events.c.graph_id == graph_id, events.c.awaited.is_not(None))
    return {row.awaited: _event(row) for row in db.execute(query)}


def stop_awaiting(db: Connection, settled: Collection[Event]) -> None:
    update_events(db, [event.id for event in settled], awaited=None)


def mark_told(db: Connection, ids: Collection[int]) -> None:
    update_events(db, ids, told_at=func.coalesce(events.c.told_at, func.now()))


def list_events(
    db: Connection,
    graph: str | None = None,
    since: datetime | None = None,
    *,
    untold: bool = False,
) -> list[Event]:
    """In the order in which they were found."""
    return events_where(
        db,
        true() if graph is None else graphs.c.name == graph,
        true() if since is None else events.c.found_at >= since,
        events.c.told_at.is_(None) if untold else true(),
    )


def events_where(db: Connection, *wanted: ColumnElement[bool]) -> list[Event]:
    return [_event(row) for row in db.execute(_events().where(*wanted))]


def _events() -> Select[Any]:
    return select(events, graphs.c.name).join(graphs).order_by(events.c.id)


def _event(row: Row[Any]) -> Event:
    stored = {"id": row.id, "graph": row.name, "found_at": row.found_at, "told": bool(row.told_at)}
    return msgspec.convert(row.details | stored, Event)


def update_events(db: Connection, ids: Collection[int], **values: object) -> None:
    if ids:
        chosen = events.c.id == any_(bindparam("ids", list(ids)))
        db.execute(update(events).where(chosen).values(values))
