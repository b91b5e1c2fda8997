"""Which control was drawn for which account, so that a later draw fills only what is lacking."""

from typing import NamedTuple

from sqlalchemy import Column, Connection, ForeignKey, Integer, LargeBinary, Table, delete, select

from graphgen.store.schema import graphs
from ingest.store.schema import metadata

RECENT = b""  # the peer of the controls that stand for the time after the seeds
LISTED = b"listed"  # the peer of the slots that hold scams from the lists, in place of controls
NOBODY = b""  # the control of a slot for which the search found none

control_slots = Table(
    "control_slots",
    metadata,
    Column("graph_id", Integer, ForeignKey(graphs.c.id, ondelete="CASCADE"), primary_key=True),
    Column("peer", LargeBinary, primary_key=True),
    Column("place", Integer, primary_key=True),
    Column("control", LargeBinary),  # null: still to be searched for
    Column("seed", Integer, nullable=False),  # of the random draw
)


class Slot(NamedTuple):
    """The need for one control."""

    peer: bytes  # the account that it is to resemble
    place: int  # among that account's controls


Filled = dict[Slot, bytes | None]


def load_slots(db: Connection, graph_id: int) -> tuple[Filled, int]:
    """Also gives the seed of the draw: 0 if there was none."""
    rows = db.execute(select(control_slots).where(control_slots.c.graph_id == graph_id)).all()
    return {Slot(row.peer, row.place): row.control for row in rows}, rows[0].seed if rows else 0


def listed_scams(slots: Filled) -> list[bytes]:
    """Those that were drawn to be learned from beside the graph's seeds."""
    return [scam for slot, scam in sorted(slots.items()) if slot.peer == LISTED and scam]


def save_slots(db: Connection, graph_id: int, filled: Filled, seed: int) -> None:
    db.execute(delete(control_slots).where(control_slots.c.graph_id == graph_id))
    common = {"graph_id": graph_id, "seed": seed}
    if rows := [slot._asdict() | common | {"control": one} for slot, one in filled.items()]:
        db.execute(control_slots.insert(), rows)
