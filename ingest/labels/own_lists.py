"""Lists that the user brings. Each is a source under the name that they give it."""

import hashlib
import re
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import delete

from ingest.errors import InputError
from ingest.files.lists.addresses import read_address_file
from ingest.labels.label import CATEGORIES, SCAM, VOTES, Label
from ingest.labels.list_categories import categories, meaning, spelled
from ingest.labels.schema import label_lists
from ingest.labels.writer import replace_labels
from ingest.store.database import Store, stored_chain

_KEY_PREFIX = "import:"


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
    if category is not None and (category := spelled(category)) not in CATEGORIES:
        raise InputError(f"The category must be one of {', '.join(CATEGORIES)}.")
    with store.transaction() as db:
        accuses = category is None or category in VOTES
        file = read_address_file(item, as_suspects=accuses, chain_id=stored_chain(db).id)
    name = file.name_column()
    labels = [
        Label(
            address,
            kind,
            "" if name is None or meaning(row.cell(name)) is not None else row.cell(name),
        )
        for (address, row), kind in zip(file.entries, categories(file, category), strict=True)
        if kind
    ]
    if not labels:
        raise InputError(f"{file.sheet.name} labels none of its addresses {category or SCAM}.")
    # A file replaces its earlier self. Piped lists have no identity, so they add up.
    origin = file.path.resolve() if file.path.is_file() else sorted(labels)
    # The stops that are chosen from a file stand beside its scams.
    part = (category,) if file.selected and category not in (None, SCAM) else ()
    key = hashlib.sha256(ascii((origin, file.column, *part)).encode()).hexdigest()[:16]
    with store.transaction() as db:
        added, removed = replace_labels(db, f"{_KEY_PREFIX}{source}:{key}", source, labels)
    return ListImport(
        source,
        len({label.address for label in labels}),
        added,
        removed,
        len(file.entries) - len(labels) + file.unselected,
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
