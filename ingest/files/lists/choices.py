"""Which column and rows of a list are meant: `FILE:COLUMN` and `FILE:COLUMN=VALUE`."""

import re
from collections.abc import Callable
from pathlib import Path

from ingest.errors import InputError
from ingest.files.lists.sheet import Row, Sheet, parse_target
from ingest.files.lists.words import accuses, clears
from ingest.files.spelling import column_key
from ingest.files.text import STDIN
from ingest.text import clean_text

_MAX_CHOICES = 10


def split_choices(item: str) -> tuple[Path, list[str]]:
    """The longest start of the text that is a file, and what follows it between colons."""
    parts = item.split(":")
    for end in range(len(parts), max(len(parts) - _MAX_CHOICES, 0), -1):
        if exists(path := Path(":".join(parts[:end]))):
            return path.expanduser(), parts[end:]
    return Path(item), []


def exists(path: Path) -> bool:
    try:
        return path == STDIN or (path != Path() and path.expanduser().exists())
    except (OSError, RuntimeError):  # too long for a name, or ~ of an unknown user
        return False


def select_rows(sheet: Sheet, name: str, values: str) -> tuple[int, Callable[[Row], bool]]:
    """A column, and whether a row has one of the values in it. * stands for any."""
    column = named_column(sheet, name)
    present = dict.fromkeys(row.cell(column).casefold() for row in sheet.rows)
    whole = values.strip().casefold()
    wanted = {whole} if whole in present else {value.strip() for value in whole.split(",")}
    if missing := sorted(wanted - {*present, "*"}):
        some = clean_text(", ".join(map(repr, list(present)[:10])), 400)
        raise InputError(f"{sheet.name} has no {missing[0]!r} in {name!r}. It has {some}.")
    return column, lambda row: "*" in wanted or row.cell(column).casefold() in wanted


def named_column(sheet: Sheet, choice: str) -> int:
    header = [column_key(name) for name in sheet.header]
    if column_key(choice) in header:
        return header.index(column_key(choice))
    if re.fullmatch(r"[1-9]\d{0,3}", choice):
        return int(choice) - 1
    names = clean_text(", ".join(sheet.header)) or "numbered from 1"
    raise InputError(f"{sheet.name} has no column {choice!r}. Its columns are {names}.")


def only_column(sheet: Sheet, item: str) -> int:
    """Hashes beside addresses are evidence, and a link to the same address is no second column."""
    columns: dict[int, dict[int, bytes]] = {}
    for number, row in enumerate(sheet.rows):
        for column, cell in enumerate(row.cells):
            if target := parse_target(cell):
                columns.setdefault(column, {})[number] = target
    of_addresses = [c for c, held in columns.items() if any(len(t) != 32 for t in held.values())]
    fullest, *others = sorted(
        of_addresses or columns or [0], key=lambda c: -len(columns.get(c, ()))
    )
    rivals = [c for c in others if not columns[c].items() <= columns[fullest].items()]
    if not rivals:
        return fullest
    names = [
        clean_text(sheet.header[c], 40) if c < len(sheet.header) and sheet.header[c] else str(c + 1)
        for c in sorted([fullest, *rivals])[:10]
    ]
    likeliest = min(names, key=lambda name: (clears(name), not accuses(name)))
    raise InputError(
        f"{sheet.name} has addresses in columns {' and '.join(map(repr, names))}. "
        f"Which one is meant? Name it after the file, as in '{item}:{likeliest}'."
    )
