"""`note`: a name and a note for an address, which change no graph."""

from graphgen.store.notes import AddressNote, load_notes, save_note
from ingest.address import to_hex
from ingest.errors import InputError
from ingest.store.database import Store
from ingest.text import MAX_TEXT, clean_text

LONGEST_NOTE = 2_000


def clean_words(name: str, note: str) -> tuple[str, str]:
    """Checks and cleans what a person typed."""
    for what, text, most in (("note", note, LONGEST_NOTE), ("name", name, MAX_TEXT)):
        if len(text) > most:
            raise InputError(f"The {what} has {len(text):,} characters; the most is {most:,}.")
    return clean_text(name), clean_text(note, LONGEST_NOTE)


def change_note(store: Store, address: bytes, name: str | None, note: str | None) -> AddressNote:
    """None keeps what is stored, and an empty text removes it."""
    with store.transaction() as db:
        old = load_notes(db).get(to_hex(address), AddressNote(to_hex(address)))
        words = clean_words(old.name if name is None else name, old.note if note is None else note)
        save_note(db, new := AddressNote(old.address, *words))
    return new
