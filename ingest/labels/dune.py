"""Dune's Spellbook, which keeps each list as the `VALUES` of an SQL file."""

import re
from collections.abc import Iterator

from ingest.labels.label import NAME_ONLY
from ingest.labels.owners import business_of, owner_of
from ingest.labels.parsers import ListEntry, parse_date, require_columns

_TEXT = r"'(?:[^']|'')*+'"
_COMMENT = re.compile(rf"({_TEXT})|--.*|/\*(?s:.*?)(?:\*/|\Z)")
_NULL = re.compile(r"cast\(\s*null as \w+\s*\)", re.IGNORECASE)
_COLUMNS = re.compile(r"\)\s*+AS\s+\w+\s*\(([\w\s,]+)\)\s*;?\s*$", re.IGNORECASE)
_VALUES = re.compile(r"\bVALUES\b", re.IGNORECASE)
_ROW = re.compile(rf"\(((?:{_TEXT}|[^'()])*+)\)")
_CELL = re.compile(rf"(?:date\s*)?({_TEXT})|([^,\s]+)", re.IGNORECASE)

# The list of wallets also holds what else their owners have on the chain.
_NO_WALLET = {
    "token": re.compile(r"\bToken( \d+)?$"),
    "dex": re.compile(r"\bDEX\b.*Router"),
    "bridge": re.compile(r"\bBridge\b"),
    NAME_ONLY: re.compile(r"\b(Deployer|Charity|Pool|Team|Token Sale|Compromised)\b"),
}


def wallets(body: bytes) -> Iterator[ListEntry]:
    for address, owner, name, added in _rows(
        body, "address", "cex_name", "distinct_name", "added_date"
    ):
        role = name.removeprefix(owner)
        kinds = (kind for kind, words in _NO_WALLET.items() if words.search(role))
        category = next(kinds, business_of(owner_of(owner)))
        yield ListEntry(address, category, _full_name(owner, name), parse_date(added))


def contracts(body: bytes, category: str, owner: str, name: str) -> Iterator[ListEntry]:
    """`owner` and `name` are columns."""
    for address, *names in _rows(body, "address", owner, name):
        kind = NAME_ONLY if "Deployer" in names[1] else category
        yield ListEntry(address, kind, _full_name(*names))


def _full_name(owner: str, name: str) -> str:
    """One from which `owner_of` reads the owner."""
    if owner_of(name) == owner_of(owner):
        return name
    role = name.removeprefix(f"{owner} ")
    return f"{owner}: {role}" if role else owner


def _rows(body: bytes, *wanted: str) -> Iterator[list[str]]:
    text = _COMMENT.sub(lambda found: found[1] or "", body.decode("utf-8-sig"))
    start, end = _VALUES.search(text), _COLUMNS.search(text)
    if not start or not end:
        raise ValueError("it is no whole table of VALUES")
    columns = [column.strip() for column in end[1].split(",")]
    require_columns(wanted, columns)
    for row in _ROW.findall(_NULL.sub("''", text[start.end() : end.start()])):
        cells = [_cell_text(quoted, plain) for quoted, plain in _CELL.findall(row)]
        if len(cells) != len(columns):
            raise ValueError(f"a row has {len(cells)} values for {len(columns)} columns")
        yield [cells[columns.index(column)] for column in wanted]


def _cell_text(quoted: str, plain: str) -> str:
    if quoted:
        return quoted[1:-1].replace("''", "'")
    return "" if plain.upper() == "NULL" else plain
