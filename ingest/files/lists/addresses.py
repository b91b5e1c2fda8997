"""Seed and label lists as people keep them."""

import re
from collections.abc import Sequence, Set
from dataclasses import dataclass, field
from pathlib import Path
from shlex import quote
from typing import NamedTuple

from ingest.address import ENS_PATTERN, to_hex
from ingest.chains import MAINNET, Chain, chain_with_id
from ingest.errors import InputError
from ingest.files.chain_names import chain_named, name_chain
from ingest.files.lists.choices import exists, named_column, only_column, select_rows, split_choices
from ingest.files.lists.sheet import (
    Row,
    Sheet,
    parse_target,
    read_sheet,
    split_chain,
    tries_an_address,
)
from ingest.files.lists.statements import require_no_statement
from ingest.files.lists.words import clears, parse_class, speaks_of_victims
from ingest.files.spelling import column_key
from ingest.text import clean_text

_CLASS_COLUMNS = (
    *("label", "class", "flag", "y", "target", "category", "type", "kind"),
    *("scam", "isscam", "fraud", "isfraud", "phishing", "isphishing"),
)
_NAME_COLUMNS = ("name", "nametag", "tag", "entity", "owner", "label", "comment", "note", "notes")
_CHAIN_COLUMNS = ("chain", "chainid", "chainname", "blockchain", "network")
_ANY_CHAIN = ("evm", "all", "erc20")
_TOTAL = re.compile(r"\W*(grand )?(total|sum|count)\b", re.IGNORECASE)
_LINES_NAMED = 3


@dataclass
class SeedList:
    addresses: list[bytes] = field(default_factory=list)
    tx_hashes: list[bytes] = field(default_factory=list)
    chosen: list[tuple[bytes, bytes]] = field(default_factory=list)  # a hash, and its thief


class Entry(NamedTuple):
    target: bytes  # an address, a transaction hash, or a hash and an address joined
    row: Row


@dataclass
class AddressFile:
    path: Path
    sheet: Sheet
    column: int
    entries: list[Entry]
    unusable: list[Row]
    item: str = ""  # as the user gave it, with its choices
    is_column_chosen: bool = False
    selected: Set[int] = frozenset()  # the columns by whose values rows were chosen
    unselected: int = 0

    def column_name(self, column: int) -> str:
        return self.sheet.header[column] if column < len(self.sheet.header) else ""

    def describe_column(self, column: int) -> str:
        return f"the column {clean_text(self.column_name(column), 40) or column + 1!r}"

    def selecting(self, column: int, values: str) -> str:
        """The argument that takes only the rows with these values."""
        name = clean_text(self.column_name(column).replace(":", ""), 40)
        return quote(f"{self.item}:{name if column_key(name) else column + 1}={values}")

    def describe_unusable(self) -> str:
        named = [
            f"line {row.line} ({clean_text(row.cell(self.column) or ' '.join(row.cells), 70)!r})"
            for row in self.unusable[:_LINES_NAMED]
        ]
        more = len(self.unusable) - len(named)
        lines = ", ".join(named) + (f" and {more:,} more" if more else "")
        has_name = any(ENS_PATTERN.fullmatch(row.cell(self.column)) for row in self.unusable)
        hint = " An ENS name is not looked up in a file." * has_name
        return f"{self.sheet.name}: no address (0x and 40 hex digits) on {lines}.{hint}"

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
        only_other = [1 - self.column] if is_pair else []
        holding = [
            column
            for column in named or only_other
            if not clears(self.column_name(column))
            and all(parse_class(entry.row.cell(column)) is not None for entry in self.entries)
        ]
        return holding or named[:1]


def read_seeds(items: Sequence[str | Path], chain_id: int | None = None) -> SeedList:
    """Each item is an address, a hash, `HASH:ADDRESS`, an explorer link, a file, or "-" (stdin).

    `FILE:COLUMN` chooses among several address columns, and `FILE:COLUMN=VALUE` chooses rows.
    """
    targets = _read_items(items, chain_id, as_suspects=True)
    return SeedList(
        [target for target in targets if len(target) == 20],
        [target for target in targets if len(target) == 32],
        [(target[:32], target[32:]) for target in targets if len(target) > 32],
    )


def read_addresses(
    items: Sequence[str | Path], chain_id: int | None = None, *, as_suspects: bool = False
) -> list[bytes]:
    targets = _read_items(items, chain_id, as_suspects)
    if tx_hash := next((target[:32] for target in targets if len(target) > 20), None):
        raise InputError(f"{to_hex(tx_hash)} is a transaction. Give addresses here.")
    return targets


def read_classes(file: AddressFile) -> dict[bytes, int]:
    """1 for a scam and 0 for an ordinary account. Rows with an empty label are left out."""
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


def read_address_file(
    item: str | Path,
    *,
    hashes: bool = False,
    as_suspects: bool = False,
    chain_id: int | None = None,
) -> AddressFile:
    """Raises only if no line is usable. Transaction hashes are usable with `hashes`."""
    path, choices = split_choices(str(item))
    sheet = read_sheet(path)
    tests = [choice.partition("=")[::2] for choice in choices if "=" in choice]
    selected, before = {select_rows(sheet, *test) for test in tests}, len(sheet.rows)
    sheet.rows = [row for row in sheet.rows if all(test(row) for _, test in selected)]
    choice = next((choice for choice in choices if "=" not in choice), "")
    column = named_column(sheet, choice) if choice else None
    if as_suspects:
        require_no_statement(sheet, str(item), column)
    column = only_column(sheet, str(item)) if column is None else column
    file = AddressFile(path, sheet, column, [], [], str(item), bool(choice))
    file.selected, file.unselected = {n for n, _ in selected}, before - len(sheet.rows)
    for row in sheet.rows:
        target = parse_target(row.cell(column))
        if target and (hashes or len(target) == 20):
            file.entries.append(Entry(target, row))
        elif not _may_be_skipped(row, column, chosen=bool(choice)):
            file.unusable.append(row)
    if not file.entries:
        file.require_clean()
        raise InputError(f"{sheet.name} holds no address. Give one a line, or a column of them.")
    _require_one_chain(file, chain_with_id(chain_id or MAINNET.id))
    return file


def _require_one_chain(file: AddressFile, chain: Chain) -> None:
    """The same address may have another owner, or another story, on another chain."""
    columns = [n for n in file.columns_named(_CHAIN_COLUMNS) if n not in file.selected]
    for _, row in file.entries:
        _require_prefix(row.cell(file.column), chain, f"{file.sheet.name}, line {row.line}")
        for column in columns:
            if not _allows(row.cell(column), chain):
                cells = (entry.row.cell(column) for entry in file.entries)
                own = next((cell for cell in cells if _is_named(chain, cell)), "VALUE")
                raise InputError(
                    f"{file.sheet.name}, line {row.line}: {file.describe_column(column)} says "
                    f"{clean_text(row.cell(column), 40)!r}, and not {name_chain(chain.id)}. "
                    f"Choose the rows that you mean, as in {file.selecting(column, own)}."
                )


def _allows(cell: str, chain: Chain) -> bool:
    """Whether a cell of a column of chains is empty, or lists this chain."""
    names = [name for name in map(str.strip, re.split("[,;/|]", cell.lower())) if name]
    return not names or any(name in _ANY_CHAIN or _is_named(chain, name) for name in names)


def _is_named(chain: Chain, name: str) -> bool:
    return chain_named(name) in (chain.id, chain.listed_as)


def _require_prefix(text: str, chain: Chain, where: str) -> None:
    if (named := split_chain(text)[0]) and named not in (chain.id, chain.listed_as):
        raise InputError(
            f"{where}: {clean_text(text, 90)} is an address on {name_chain(named)}, and not "
            f"on {name_chain(chain.id)}. Leave it out, or pass --chain {named} for that chain's."
        )


def _may_be_skipped(row: Row, column: int, chosen: bool) -> bool:
    """A row of totals, or one whose address is in a column that the user passed over."""
    if tries_an_address(row):
        return chosen and not row.cell(column)
    return bool(_TOTAL.match(" ".join(row.cells)))


def _read_items(
    items: Sequence[str | Path], chain_id: int | None, as_suspects: bool
) -> list[bytes]:
    found = (target for item in items for target in _read_item(item, chain_id, as_suspects))
    if not (targets := list(dict.fromkeys(found))):
        raise InputError("The list is empty. Give at least one address.")
    return targets


def _read_item(item: str | Path, chain_id: int | None, as_suspects: bool) -> list[bytes]:
    if isinstance(item, str) and item != "-" and not exists(split_choices(item)[0]):
        words = item.replace(",", " ").split()
        if all(targets := [parse_target(word) or b"" for word in words]):
            for word in words:
                _require_prefix(word, chain_with_id(chain_id or MAINNET.id), "The list")
            return targets
        raise InputError(
            f"{clean_text(item, 120)!r} is not a file, an address (0x and 40 hex digits), "
            "a transaction hash, a link to one, or HASH:ADDRESS."
        )
    file = read_address_file(item, hashes=True, as_suspects=as_suspects, chain_id=chain_id)
    file.require_clean()
    if (
        as_suspects
        and not file.is_column_chosen
        and speaks_of_victims(file.column_name(file.column))
    ):
        raise InputError(
            f"{file.sheet.name}: {file.describe_column(file.column)} holds victims, and a graph "
            f"starts from suspects. To start from these anyway, give '{item}:{file.column + 1}'."
        )
    return [entry.target for entry in file.entries]
