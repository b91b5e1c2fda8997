"""The user's own names and notes for addresses. No trace reads them."""

from msgspec import Struct
from sqlalchemy import Connection, delete, select
from sqlalchemy.dialects.postgresql import insert

from graphgen.store.schema import address_notes
from ingest.address import parse_address, to_hex


class AddressNote(Struct, frozen=True):
    address: str
    name: str = ""
    note: str = ""


def load_notes(db: Connection) -> dict[str, AddressNote]:
    rows = db.execute(select(address_notes).order_by(address_notes.c.address))
    return {to_hex(at): AddressNote(to_hex(at), name, note) for at, name, note in rows}


def save_note(db: Connection, given: AddressNote) -> None:
    """One that says nothing is removed."""
    address = parse_address(given.address)
    if given.name or given.note:
        row = insert(address_notes).values(address=address, name=given.name, note=given.note)
        db.execute(row.on_conflict_do_update(index_elements=["address"], set_=row.excluded))
    else:
        db.execute(delete(address_notes).where(address_notes.c.address == address))
