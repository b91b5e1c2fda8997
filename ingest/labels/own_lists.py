"""Lists that the user brings. Each is a source under the name that they give it."""

import hashlib
import re
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import delete

from ingest.errors import InputError
from ingest.files.addresses import AddressFile, parse_class, read_address_file
from ingest.labels.label import CATEGORIES, SCAM, Label
from ingest.labels.schema import label_lists
from ingest.labels.writer import replace_labels
from ingest.store.database import Store
from ingest.text import clean_text

_KEY_PREFIX = "import:"
_OTHER = ""  # the row is not to be labelled


@dataclass
class ListImport:
    source: str
    addresses: int
    added: int
    removed: int  # no longer in the file since it was last imported
    passed_over: int  # rows that the file marks as ordinary, or as another category
    unusable: str | None  # names the lines that hold no address


def import_list(
    store: Store, item: str | Path, source: str, category: str | None = None
) -> ListImport:
    """Without `category`, the file's own label column decides; without that, all are scams."""
    source = _parse_source(source)
    if category is not None and (category := _spelled(category)) not in CATEGORIES:
        raise InputError(f"The category must be one of {', '.join(CATEGORIES)}.")
    file = read_address_file(item)
    name = file.name_column()
    labels = [
        Label(
            address,
            kind,
            "" if name is None or _meaning(row.cell(name)) is not None else row.cell(name),
        )
        for (address, row), kind in zip(file.entries, _categories(file, category), strict=True)
        if kind
    ]
    if not labels:
        raise InputError(f"{file.sheet.name} labels none of its addresses {category or SCAM}.")
    # A file replaces its earlier self. Piped lists have no identity, so they add up.
    origin = file.path.resolve() if file.path.is_file() else sorted(labels)
    key = hashlib.sha256(ascii((origin, file.column)).encode()).hexdigest()[:16]
    with store.transaction() as db:
        added, removed = replace_labels(db, f"{_KEY_PREFIX}{source}:{key}", source, labels)
    return ListImport(
        source,
        len({label.address for label in labels}),
        added,
        removed,
        len(file.entries) - len(labels),
        file.describe_unusable() if file.unusable else None,
    )


def remove_lists(store: Store, source: str) -> int:
    """Removes the files imported as this source, and counts them."""
    imported = label_lists.c.list.startswith(
        f"{_KEY_PREFIX}{_parse_source(source)}:", autoescape=True
    )
    with store.transaction() as db:
        if removed := db.execute(delete(label_lists).where(imported)).rowcount:
            return removed
    raise InputError(f"No file was imported as {source!r}. `scamgraph status` lists the sources.")


def _parse_source(name: str) -> str:
    """In lower case, so that a second spelling is no second vote."""
    if not re.fullmatch(r"\w[\w .-]{0,39}", name.strip()):
        raise InputError("A source's name is up to 40 letters, digits, spaces, dots or hyphens.")
    return name.strip().lower()


def _spelled(category: str) -> str:
    return re.sub("[-_]", " ", category.lower())


def _meaning(cell: str) -> str | None:
    """The category that a cell names, `_OTHER` for an ordinary account, or None."""
    if _spelled(cell) in CATEGORIES:
        return _spelled(cell)
    return {1: SCAM, 0: _OTHER, None: None}[parse_class(cell)]


def _categories(file: AddressFile, chosen: str | None) -> list[str]:
    """A file that tells scams from other accounts must never flag them all."""
    for column in file.class_columns() or [file.column + 1] * (not file.sheet.header):
        cells = [entry.row.cell(column) for entry in file.entries]
        meanings = list(map(_meaning, cells))
        if file.sheet.header and not chosen and not any(cells):
            raise InputError(
                f"{file.sheet.name} has a label column, but labels no row. "
                "To label them all, pass --category."
            )
        if all(meaning is None for meaning in meanings):
            continue
        unknown = [n for n, cell in enumerate(cells) if cell and meanings[n] is None]
        if unknown and not chosen:
            raise InputError(
                f"{file.sheet.name}, line {file.entries[unknown[0]].row.line}: "
                f"{clean_text(cells[unknown[0]], 40)!r} is none of {', '.join(CATEGORIES)} or "
                "normal. Correct it, or give such rows a --category."
            )
        default = (chosen or SCAM) if unknown else _OTHER
        found = [default if meaning is None else meaning for meaning in meanings]
        return [kind if chosen in (None, kind) else _OTHER for kind in found]
    return [chosen or SCAM] * len(file.entries)
