"""Gives each row of a user's list its category. Where a file leaves doubt, nobody is accused."""

import re
from bisect import bisect
from shlex import quote

from ingest.errors import InputError
from ingest.files.lists.addresses import AddressFile
from ingest.files.lists.words import accuses, clears, denies, parse_class, speaks_of_victims
from ingest.files.spelling import words_of
from ingest.files.values import quoted
from ingest.labels.label import CATEGORIES, NAME_ONLY, SCAM, VOTES
from ingest.labels.owners import CUSTODIANS, owner_of

OTHER = ""  # the row is not to be labelled
_SORTING = re.compile(r"\b(type|category|class|role|kind|group|status|verdict|side|party)\b")
_OF_OTHERS = re.compile(r"\b(sources?|reported|by|via|cash\w*|destination|target|incident|case)\b")
_NAMING = re.compile(r"\b(tags?|nametag|labels?|name|entity|owner|service)\b")


def spelled(category: str) -> str:
    return re.sub("[-_]", " ", category.lower())


def meaning(cell: str) -> str | None:
    """The category that a cell names, `OTHER` for an ordinary account, or None."""
    if spelled(cell) in CATEGORIES:
        return spelled(cell)
    return {1: SCAM, 0: OTHER, None: None}[parse_class(cell)]


def categories(file: AddressFile, chosen: str | None) -> list[str]:
    """One for each entry. `chosen` is the only category that the user wants."""
    found, deciding = _stated(file, chosen)
    if accused := [n for n, category in enumerate(found) if category in VOTES]:
        _require_accusable(file, accused, deciding, chosen)
        _require_no_clearing_heading(file, accused)
    elif deciding is None and chosen != NAME_ONLY:
        # A trail would end at a thief who was taken for a service.
        tags = set(_tag_columns(file)) - file.selected
        return [
            OTHER if any(accuses(row.cell(column)) for column in tags) else category
            for (_, row), category in zip(file.entries, found, strict=True)
        ]
    return found


def _stated(file: AddressFile, chosen: str | None) -> tuple[list[str], int | None]:
    """The categories, and the column that gave them."""
    header = file.sheet.header
    named = file.class_columns() or ([] if header else [file.column + 1])
    sorting = [n for n, name in enumerate(header) if _SORTING.search(words_of(name))]
    sorting = [n for n in sorting if not accuses(header[n])]  # a scam's type is not whether it is
    flags = [n for n, name in enumerate(header) if accuses(name) and _is_flag(file, n)]
    tags = [n for n in _tag_columns(file) if all(meaning(e.row.cell(n)) for e in file.entries)]
    for column in dict.fromkeys(n for n in (*named, *flags, *sorting, *tags) if n != file.column):
        cells = [entry.row.cell(column) for entry in file.entries]
        meanings = list(map(meaning, cells))
        if column not in (*named, *flags):  # where a 0 or a 1 may stand for anything
            meanings = [
                m if len(c) > 2 and c.isalpha() else None
                for c, m in zip(cells, meanings, strict=True)
            ]
            meanings = [None] * len(cells) if _is_flag(file, column) else meanings
        elif header and not chosen and not any(cells):
            raise InputError(
                f"{file.sheet.name} has a label column, but labels no row. "
                "To label them all, pass --category."
            )
        if all(said is None for said in meanings):
            continue
        if column in file.selected and OTHER not in meanings:
            meanings = [(chosen or SCAM) if said is None else said for said in meanings]
        meanings = [
            SCAM if said is None and accuses(cell) else said
            for cell, said in zip(cells, meanings, strict=True)
        ]
        unknown = [n for n, cell in enumerate(cells) if cell and meanings[n] is None]
        if unknown and not chosen:
            raise InputError(
                f"{file.sheet.name}, line {file.entries[unknown[0]].row.line}: "
                f"{quoted(cells[unknown[0]])} in {file.describe_column(column)} is none of "
                f"{', '.join(CATEGORIES)} or normal. Pass --category scam to take only the rows "
                f"that say so, or choose rows as in {file.selecting(column, 'VALUE,VALUE')}."
            )
        # Beside words for categories, other words are the names of services, but never of scams.
        default = chosen if unknown and chosen and chosen not in VOTES else OTHER
        found = [default if said is None else said for said in meanings]
        return [kind if chosen in (None, kind) else OTHER for kind in found], column
    return [chosen or SCAM] * len(file.entries), None


def _tag_columns(file: AddressFile) -> list[int]:
    return [n for n, name in enumerate(file.sheet.header) if _NAMING.search(words_of(name))]


def _is_flag(file: AddressFile, column: int) -> bool:
    cells = {entry.row.cell(column).lower() for entry in file.entries} - {""}
    return bool(cells) and cells <= {"0", "1", "0.0", "1.0", "true", "false", "yes", "no", "y", "n"}


def _require_accusable(
    file: AddressFile, accused: list[int], deciding: int | None, chosen: str | None
) -> None:
    """Refuses the file if its name or a column says that one of the `accused` rows is no scam."""
    name, header = file.sheet.name, file.sheet.header
    if clears(file.column_name(file.column)) and not (chosen and file.is_column_chosen):
        item = file.item if file.is_column_chosen else f"{file.item}:{file.column + 1}"
        raise InputError(
            f"{name}: by its name, {file.describe_column(file.column)} holds no scams. Choose "
            f"another column or category. If these are scams, give {quote(item)} --category scam."
        )
    if deciding is None and not chosen and clears(file.path.stem):
        raise InputError(f"By its name, {name} lists no scams. Say what it lists with --category.")
    width = max(len(header), *(len(file.entries[n].row.cells) for n in accused))
    for column in sorted(set(range(width)) - {file.column, deciding, *file.selected}):
        title = file.column_name(column)
        is_tag = not title or _SORTING.search(words_of(title)) or _NAMING.search(words_of(title))
        # A column such as `is_victim` clears a row; one such as `victim_name` is of someone else.
        is_clearing_flag = clears(title) and _is_flag(file, column)
        if not is_clearing_flag and (
            speaks_of_victims(title) or _OF_OTHERS.search(words_of(title))
        ):
            continue
        # The user's word or a label beats a mere name, unless other rows are named as scams.
        cells = {file.entries[n].row.cell(column) for n in accused}
        is_settled = deciding is not None or (chosen and not any(map(accuses, cells)))
        for row in (file.entries[n].row for n in accused):
            cell = row.cell(column)
            is_short = len(words_of(cell).split()) <= (3 if is_tag else 1)
            names_a_service = bool(cell) and clears(title) and not accuses(cell)
            is_firm = is_tag and owner_of(cell) in CUSTODIANS
            is_cleared = names_a_service or is_firm or denies(cell) or (is_short and clears(cell))
            if parse_class(cell) == 1 if is_clearing_flag else is_cleared:
                if is_settled and not is_clearing_flag and not _is_role(cell):
                    continue  # the label is plain, and this may be the name that a scam borrowed
                raise InputError(
                    f"{name}, line {row.line}: {quoted(cell)} in {file.describe_column(column)} "
                    "says that this is no scam. Choose the rows that are, as in "
                    f"{file.selecting(column, 'VALUE,VALUE')}"
                    + ("." if chosen else ", or pass --category with what the rows are.")
                )


def _require_no_clearing_heading(file: AddressFile, accused: list[int]) -> None:
    """A short comment, such as "# victims" or "# exchanges", heads the lines below it."""
    comments = file.sheet.comments
    headings = [line for line, text in comments.items() if len(words_of(text).split()) <= 3]
    for row in (file.entries[n].row for n in accused):
        text = comments[headings[above - 1]] if (above := bisect(headings, row.line)) else ""
        if text and (speaks_of_victims(text) or _is_role(words_of(text).removesuffix("s"))):
            raise InputError(
                f"{file.sheet.name}, line {row.line} stands under {quoted(text)}, so it seems to "
                "be no scam. Keep the scams in a file of their own, or reword that comment."
            )


def _is_role(cell: str) -> bool:
    """Whether the whole cell says what the account is, such as "victim", and that is no scam."""
    return denies(cell) or meaning(cell) not in (None, *VOTES)
