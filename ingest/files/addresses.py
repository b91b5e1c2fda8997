"""Seed and label lists as people keep them."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from ingest.address import to_hex
from ingest.errors import InputError
from ingest.files.sheet import Row, Sheet, parse_target, read_sheet
from ingest.files.text import STDIN, column_key
from ingest.text import clean_text

_CLASS_COLUMNS = (
    *("label", "class", "flag", "y", "target", "category", "type", "kind"),
    *("scam", "isscam", "fraud", "isfraud", "phishing", "isphishing"),
)
_NAME_COLUMNS = ("name", "nametag", "tag", "entity", "owner", "label", "comment", "note", "notes")
_CLASSES = {
    **dict.fromkeys(("attacker", "hacker", "hack", "exploit", "heist", "scamming"), 1),
    "victim": 0,
    **dict.fromkeys(("true", "yes", "y", "scam", "scammer", "fraud", "fraudulent"), 1),
    **dict.fromkeys(("phish", "phishing", "phish-hack", "illicit", "malicious", "bad"), 1),
    **dict.fromkeys(("false", "no", "n", "normal", "ordinary", "benign", "control"), 0),
    **dict.fromkeys(("legit", "legitimate", "licit", "clean", "good", "not scam", "non-scam"), 0),
}
_TOTAL = re.compile(r"\W*(grand )?(total|sum|count)\b", re.IGNORECASE)
_LINES_NAMED = 3


@dataclass
class SeedList:
    addresses: list[bytes] = field(default_factory=list)
    tx_hashes: list[bytes] = field(default_factory=list)


class Entry(NamedTuple):
    target: bytes  # an address, or a transaction hash
    row: Row


@dataclass
class AddressFile:
    path: Path
    sheet: Sheet
    column: int
    entries: list[Entry]
    unusable: list[Row]

    def describe_unusable(self) -> str:
        named = [
            f"line {row.line} ({clean_text(row.cell(self.column) or ' '.join(row.cells), 70)!r})"
            for row in self.unusable[:_LINES_NAMED]
        ]
        more = len(self.unusable) - len(named)
        lines = ", ".join(named) + (f" and {more:,} more" if more else "")
        return f"{self.sheet.name}: no address (0x and 40 hex digits) on {lines}."

    def require_clean(self) -> None:
        if self.unusable:
            raise InputError(f"{self.describe_unusable()} Correct it, or start the line with #.")

    def columns_named(self, keys: Sequence[str]) -> list[int]:
        header = [column_key(name) for name in self.sheet.header]
        return [
            header.index(key) for key in keys if key in header and header.index(key) != self.column
        ]

    def name_column(self) -> int | None:
        named = self.columns_named(_NAME_COLUMNS)
        beside = [self.column + 1] if len(self.sheet.header) <= 1 else []
        return next(iter(named or beside), None)

    def class_columns(self) -> list[int]:
        """Columns that say scam or not: by their name, or as the only other column."""
        named = self.columns_named(_CLASS_COLUMNS)
        is_pair = all(len(entry.row.cells) == 2 for entry in self.entries)
        holding = [
            column
            for column in named or [1 - self.column] * is_pair
            if all(parse_class(entry.row.cell(column)) is not None for entry in self.entries)
        ]
        return holding or named[:1]


def read_seeds(items: Sequence[str | Path]) -> SeedList:
    """Each item is an address, a transaction hash, an explorer link, a file, or "-" for stdin.

    `FILE:COLUMN` chooses among several address columns.
    """
    targets = dict.fromkeys(target for item in items for target in _read_item(item))
    if not targets:
        raise InputError("The list is empty. Give at least one address.")
    return SeedList([t for t in targets if len(t) == 20], [t for t in targets if len(t) == 32])


def read_addresses(items: Sequence[str | Path]) -> list[bytes]:
    seeds = read_seeds(items)
    if seeds.tx_hashes:
        raise InputError(f"{to_hex(seeds.tx_hashes[0])} is a transaction. Give addresses here.")
    return seeds.addresses


def read_classes(path: str | Path) -> dict[bytes, int]:
    """1 for a scam and 0 for an ordinary account. Rows with an empty label are left out."""
    file = read_address_file(path)
    file.require_clean()
    columns, name = file.class_columns(), file.sheet.name
    if len(columns) != 1:
        found = "several columns that could be the label" if columns else "no label column"
        raise InputError(f"{name} has {found}. Call one 'label': 1 for a scam, 0 for the others.")
    classes: dict[bytes, tuple[int, int]] = {}
    for address, row in file.entries:
        if not (text := row.cell(columns[0])):
            continue
        if (label := parse_class(text)) is None:
            raise InputError(
                f"{name}, line {row.line}: {clean_text(text, 40)!r} is not a label. "
                "Use 1 or scam, and 0 or normal."
            )
        held, line = classes.setdefault(address, (label, row.line))
        if held != label:
            raise InputError(
                f"{name}: lines {line} and {row.line} disagree about {to_hex(address)}. Remove one."
            )
    if not classes:
        raise InputError(f"{name} labels no address: its label column is empty.")
    return {address: label for address, (label, _) in classes.items()}


def parse_class(text: str) -> int | None:
    with suppress(ValueError):
        return {0.0: 0, 1.0: 1}.get(float(text.replace(",", ".")))
    return _CLASSES.get(text.strip().casefold())


def read_address_file(item: str | Path, *, hashes: bool = False) -> AddressFile:
    """Raises only if no line is usable. Transaction hashes are usable with `hashes`."""
    path, choice = _split_choice(str(item))
    sheet = read_sheet(path)
    column = _named_column(sheet, choice) if choice else _only_column(sheet, path)
    file = AddressFile(path, sheet, column, [], [])
    for row in sheet.rows:
        target = parse_target(row.cell(column))
        if target and (hashes or len(target) == 20):
            file.entries.append(Entry(target, row))
        elif not _is_idle(row, column, chosen=bool(choice)):
            file.unusable.append(row)
    if not file.entries:
        file.require_clean()
        raise InputError(f"{sheet.name} holds no address. Give one a line, or a column of them.")
    return file


def _is_idle(row: Row, column: int, chosen: bool) -> bool:
    """A row of totals, or one whose address is in a column that the user passed over."""
    if any(map(parse_target, row.cells)):
        return chosen and not row.cell(column)
    return bool(_TOTAL.match(" ".join(row.cells)))


def _read_item(item: str | Path) -> list[bytes]:
    if isinstance(item, str) and item != "-" and not _exists(_split_choice(item)[0]):
        words = item.replace(",", " ").split()
        if all(targets := [parse_target(word) or b"" for word in words]):
            return targets
        raise InputError(
            f"{clean_text(item, 120)!r} is not a file, an address (0x and 40 hex digits), "
            "a transaction hash or a link to one."
        )
    file = read_address_file(item, hashes=True)
    file.require_clean()
    return [entry.target for entry in file.entries]


def _split_choice(item: str) -> tuple[Path, str]:
    before, _, choice = item.rpartition(":")
    if before and not _exists(Path(item)) and _exists(Path(before)):
        return Path(before).expanduser(), choice
    return Path(item).expanduser() if _exists(Path(item)) else Path(item), ""


def _exists(path: Path) -> bool:
    try:
        return path == STDIN or (path != Path() and path.expanduser().exists())
    except (OSError, RuntimeError):  # too long for a name, or ~ of an unknown user
        return False


def _named_column(sheet: Sheet, choice: str) -> int:
    header = [column_key(name) for name in sheet.header]
    if column_key(choice) in header:
        return header.index(column_key(choice))
    if re.fullmatch(r"[1-9]\d{0,3}", choice):
        return int(choice) - 1
    names = clean_text(", ".join(sheet.header)) or "numbered from 1"
    raise InputError(f"{sheet.name} has no column {choice!r}. Its columns are {names}.")


def _only_column(sheet: Sheet, path: Path) -> int:
    """Hashes beside addresses are evidence, and a link to the same address is no second column."""
    columns: dict[int, dict[int, bytes]] = {}
    for number, row in enumerate(sheet.rows):
        for column, cell in enumerate(row.cells):
            if target := parse_target(cell):
                columns.setdefault(column, {})[number] = target
    of_addresses = [c for c, held in columns.items() if any(len(t) == 20 for t in held.values())]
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
    raise InputError(
        f"{sheet.name} has addresses in columns {' and '.join(map(repr, names))}. "
        f"Which one is meant? Name it after the file, as in '{path}:{names[0]}'."
    )
