"""Reads a list of addresses, in whatever shape it is kept, as rows and columns."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from ingest.errors import InputError
from ingest.files.chain_names import chain_named
from ingest.files.lists.words import clears
from ingest.files.spelling import column_key
from ingest.files.text import is_comment, is_json, name_of, open_text, read_json_values, read_lines
from ingest.files.unpack import unpack
from ingest.text import clean_text

MAX_ROWS = 2_000_000
_HEX = r"0x(?:[0-9a-f]{64}|[0-9a-f]{40})"
_PREFIX = r"(?:(?:eip155:\d{1,19}|[a-z][a-z\d-]{1,19}):)"  # CAIP-10, or EIP-3770
_LINK = rf"(?:https?://)?[\w.:-]+/(?:[\w#/-]{{0,60}}/)?(?:address|account|token|tx|transaction)/({_HEX})"
_WRAPPING = " \t\n\r\xa0\u200b\u200e\u200f\ufeff\"'`=<>()[]"
_TARGET = re.compile(rf"({_HEX})|{_LINK}(?:[/?#](?!\S*0x)\S*)?", re.IGNORECASE)
_CHOICE = re.compile(r"(.*0x[0-9a-f]{64}):(0x[0-9a-f]{40})", re.IGNORECASE)
_SEPARATOR = re.compile(
    rf"""([,;\t|])[ "'=]*(?:{_PREFIX}?0x|http)|{_HEX}[^\s,;|]* *([,;\t|])""", re.IGNORECASE
)
# What was meant for an address, right or not: hex, a spreadsheet's 1.2E+47, ENS, another chain's.
_ATTEMPT = re.compile(
    rf"\W{{0,9}}{_PREFIX}?"
    r"(0x\w+|[0-9a-f]{38,}|\d[.,]\d+e\+\d\d|\S{1,99}\.eth|(?=[a-z]*\d)[a-z\d]{26,}$)",
    re.IGNORECASE,
)
_ADDRESS_COLUMN = re.compile("(eth|ethereum|wallet|scam)?(address|addr|wallet|account)")
_BULLET = re.compile(r"\s*([-*•]|\d+[.)])\s+")
_TRAILING_COMMENT = re.compile(r"(\s(#|//)|(?<=[0-9a-fA-F]{40})#)")


class Row(NamedTuple):
    line: int
    cells: list[str]

    def cell(self, column: int) -> str:
        return self.cells[column].strip() if column < len(self.cells) else ""


@dataclass
class Sheet:
    name: str
    header: list[str]  # empty if there is none
    rows: list[Row]
    comments: dict[int, str] = field(default_factory=dict)  # by line


def parse_target(text: str) -> bytes | None:
    """The address or transaction hash that the whole text is, or links to, on whatever chain.

    Of `HASH:ADDRESS`, it is the two joined.
    """
    if len(text) < 500 and (choice := _CHOICE.fullmatch(text.strip(_WRAPPING))):
        tx_hash = parse_target(choice[1]) or b""
        return tx_hash + bytes.fromhex(choice[2][2:]) if len(tx_hash) == 32 else None
    found = _TARGET.fullmatch(split_chain(text)[1]) if len(text) < 500 else None
    return bytes.fromhex((found[1] or found[2])[2:]) if found else None


def split_chain(text: str) -> tuple[int | None, str]:
    """The chain's id and the rest, of a text such as `eth:0x...` or `eip155:1:0x...`."""
    text = text.strip(_WRAPPING)
    choice = _CHOICE.fullmatch(text) if len(text) < 500 else None
    prefix, _, rest = (choice[1] if choice else text).rpartition(":")
    chain_id = chain_named(prefix) if prefix[:1].isalpha() else None
    return chain_id, rest if chain_id else text


def read_sheet(path: Path) -> Sheet:
    with TemporaryDirectory() as scratch:
        files = unpack(path, Path(scratch))
        if len(files) != 1:
            found = clean_text(" and ".join(file.name for file in files[:3])) or "no addresses"
            raise InputError(f"{path} holds {found}. Save the one list that you mean on its own.")
        return _read_sheet(files[0].path, name_of(Path(files[0].name)))


def _read_sheet(path: Path, name: str) -> Sheet:
    with open_text(path) as text:
        if is_json(text):
            values = _limited(read_json_values(text, name), name)
            try:
                return _from_json(name, values)
            except RecursionError:
                raise InputError(f"{name} is nested too deeply for a list of addresses.") from None
        lines = _limited(enumerate(read_lines(text, name), 1), name)
    try:
        return _from_lines(name, lines)
    except csv.Error as error:
        raise InputError(f"{name} is not readable as CSV: {error}.") from None


def _limited(rows: Iterator[tuple[int, Any]], name: str) -> list[tuple[int, Any]]:
    kept = list(islice(rows, MAX_ROWS + 1))
    if len(kept) > MAX_ROWS:
        raise InputError(f"{name} is over the limit of {MAX_ROWS:,} rows. Split it.")
    return kept


def _from_lines(name: str, lines: list[tuple[int, str]]) -> Sheet:
    sample = [_TRAILING_COMMENT.split(line)[0] for _, line in lines[:1000] if not is_comment(line)]
    separators = Counter(
        found[1] or found[2] for line in sample if (found := _SEPARATOR.search(line[:5000]))
    )
    rows = _split(lines, separators.most_common(1)[0][0]) if separators else []
    holding = sum(any(map(parse_target, row.cells)) for row in rows[:1000])
    if holding <= sum("0x" in line.lower() for line in sample) / 2:
        rows = _split_prose([(n, line) for n, line in lines if not is_comment(line)])
    rows = [row for row in rows if any(cell.strip() for cell in row.cells)]
    start = _body_start(rows)
    header = rows[start - 1].cells if start else []
    body = [row for row in rows[start:] if row.cells != header]
    if len(body) == 1 and not header and all(map(_ATTEMPT.match, filter(None, body[0].cells))):
        body = [Row(body[0].line, [cell]) for cell in body[0].cells if cell]  # a list on one line
    comments = {number: line.strip() for number, line in lines if is_comment(line)}
    return Sheet(name, [cell.strip() for cell in header], body, comments)


def _split(lines: list[tuple[int, str]], separator: str) -> list[Row]:
    kept = [(n, line) for n, line in lines if not is_comment(line) or _is_header(line, separator)]
    reader = csv.reader((line for _, line in kept), delimiter=separator, skipinitialspace=True)
    rows, start = [], 0
    for cells in reader:
        later = (word for cell in cells for word in cell.partition("\n")[2].split(separator))
        if any(parse_target(part) for word in later for part in word.split("\n")):
            raise csv.Error(f"a quote on line {kept[start][0]} runs over the next address")
        if cells:
            cells[-1] = _TRAILING_COMMENT.split(cells[-1])[0] if "0x" in cells[-1] else cells[-1]
        rows.append(Row(kept[start][0], cells))
        start = reader.line_num
    return rows


def _is_header(comment: str, separator: str) -> bool:
    """Spreadsheets often call their first column "#"."""
    return comment.startswith(f"#{separator}") and "0x" not in comment


def _split_prose(lines: list[tuple[int, str]]) -> list[Row]:
    """Words that are addresses become cells, and the rest one more."""
    rows, mentions = [], {}
    for number, line in lines:
        bullet = _BULLET.match(line)
        text, *comment = _TRAILING_COMMENT.split(line[bullet.end() if bullet else 0 :], maxsplit=1)
        words = text.split()
        targets = [word.rstrip(",;:.") for word in words if _is_target(word)]
        rest = " ".join(word for word in words if not _is_target(word))
        remark = (rest or "".join(comment[-1:])).strip(" :-\n")
        rows.append(Row(number, [*targets, remark] if remark else targets))
        if targets and not _is_target(words[0]):
            mentions[number] = Row(number, [text])
    # Among lines that start with an address, one that only mentions an address may not list it.
    if len(mentions) * 2 < sum(_is_target(row.cell(0)) for row in rows):
        return [mentions.get(row.line, row) for row in rows]
    return rows


def _is_target(word: str) -> bool:
    return word[:2].lower() == "0x" or parse_target(word.rstrip(",;:.")) is not None


def _body_start(rows: list[Row]) -> int:
    """Titles and the header stand above the first row that tries to give an address."""
    first = next((n for n, row in enumerate(rows) if tries_an_address(row)), len(rows))
    for number in reversed(range(first)):
        if any(_ADDRESS_COLUMN.fullmatch(column_key(cell)) for cell in rows[number].cells):
            return number + 1
    while first and re.search(_HEX, "".join(rows[first - 1].cells), re.IGNORECASE):
        first -= 1
    return first


def tries_an_address(row: Row) -> bool:
    return any(parse_target(cell) or _ATTEMPT.match(cell) for cell in row.cells)


def _from_json(name: str, values: list[tuple[int, Any]]) -> Sheet:
    records = [(line, record) for line, value in values for record in _records(value)]
    header = list(dict.fromkeys(key for _, record in records for key in record))
    if len(header) > 1000:
        raise InputError(f"{name} is over the limit of 1,000 different keys.")
    # One value can hold the whole list, and then its entries have no line of their own.
    by_entry = len({line for line, _ in records}) < len(records)
    rows = [
        Row(number if by_entry else line, [_cell(record.get(key)) for key in header])
        for number, (line, record) in enumerate(records, 1)
    ]
    return Sheet(f"{name} (a line is an entry)" if by_entry else name, header, rows)


def _records(value: Any) -> Iterator[dict[str, Any]]:
    """Unwraps `{"addresses": [...]}` and `{"0x...": details}`."""
    if not isinstance(value, dict):
        yield {"address": value}
    elif any(map(parse_target, value)):
        for address, details in value.items():
            yield {"address": address} | (
                details if isinstance(details, dict) else {"label": details}
            )
    elif any(isinstance(cell, str) and _ATTEMPT.match(cell) for cell in value.values()):
        yield value
    else:
        inside = {key: cell for key, cell in value.items() if isinstance(cell, list | dict)}
        nested = {key: cell for key, cell in inside.items() if re.search(r"\b0x", str(cell))}
        for key, inner in nested.items():
            # The key is kept where it tells lists apart, or says that they hold no scams.
            prefix = f"{key}." if len(nested) > 1 or clears(key) else ""
            for item in inner if isinstance(inner, list) else [inner]:
                for record in _records(item):
                    yield {prefix + name: cell for name, cell in record.items()}
        if not nested:
            yield value


def _cell(value: Any) -> str:
    return "" if value is None else str(value)
