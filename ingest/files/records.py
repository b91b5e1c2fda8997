"""Streams a CSV, JSON or Parquet file of transfers as rows of text."""

import csv
import re
from collections.abc import Generator, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any, TextIO

from ingest.errors import InputError
from ingest.files.layouts import KNOWN_COLUMNS, Head, is_header
from ingest.files.text import (
    MAX_LINE,
    column_key,
    is_comment,
    is_json,
    open_text,
    read_json_values,
    read_lines,
)
from ingest.text import clean_text

_TITLE_LINES = 100
_PARQUET_BATCH = 20_000
_TWO_ADDRESSES = re.compile(r'\W*0x\w{40}"?([,;\t| ])[ "]*0x\w{40}\b', re.IGNORECASE)


Record = tuple[Head, int, list[str]]  # the head, the line, and the cells: none for a header


def read_records(path: Path) -> Generator[Record]:
    if not path.is_file():
        raise InputError(f"{path} is not a file.")
    with open_text(path) as text:
        is_parquet = text.read(4) == "PAR1"
        text.seek(0)
        if is_parquet:
            yield from _parquet(path)
        else:
            yield from (_json if is_json(text) else _csv)(text, str(path))


def _csv(text: TextIO, name: str) -> Iterator[Record]:
    lines = read_lines(text, name)
    top = list(islice(lines, _TITLE_LINES))
    head, start = _find_header(top, name)
    yield head, start, []
    csv.field_size_limit(MAX_LINE)  # call data can be long
    last_line = ""
    body = (last_line := line for line in chain(top[start:], lines))
    rows = csv.reader(body, delimiter=head.separator, skipinitialspace=True)
    width, end = len(head.columns), start
    try:
        for cells in rows:
            line, end = end + 1, start + rows.line_num
            joined = "".join(cells)
            if not joined.strip() or is_comment(cells[0] + head.separator):
                continue
            if end > line and re.search(r"\n.*0x\w{40}", joined):
                raise InputError(f"{name}, line {line}: a quote is not closed.")
            if "0x" not in joined and is_header(cells):
                head, width = Head(tuple(cells), head.piece + 1, head.separator), len(cells)
                yield head, line, []
                continue
            if len(cells) != width:
                is_cut = len(cells) < width and not last_line.endswith("\n") and "0x" in joined
                if is_cut or any(map(str.strip, cells[width:])):
                    raise InputError(
                        f"{name}, line {line} has {len(cells)} fields and the header {width}. "
                        "Is the file cut off, or does a field need quotes?"
                    )
                cells = cells[:width] + [""] * (width - len(cells))
            yield head, line, cells
    except csv.Error as error:
        raise InputError(f"{name}, line {end + 1} is not readable as CSV: {error}.") from None


def _find_header(top: list[str], name: str) -> tuple[Head, int]:
    """The header, and how many lines stand above the rows."""
    for number, line in enumerate(top):
        for separator in ",;\t| ":
            cells = _split(line.removeprefix("# "), separator)
            is_prose = separator == " " and not {*map(column_key, cells)} <= KNOWN_COLUMNS
            if is_header(cells) and not is_prose:
                return Head(tuple(cells), 0, separator), number + 1
        if bare := _TWO_ADDRESSES.match(line):
            width = len(_split(line, bare[1]))
            above = [text for text in top[:number] if text.strip() and not is_comment(text)]
            if width <= 3 and not (above and len(_split(above[-1], bare[1])) == width):
                return Head(("from", "to", "value")[:width], 0, bare[1]), number
            break
    first = clean_text(next((line for line in top if line.strip()), ""), 80)
    raise InputError(
        f"{name} is in no format that scamgraph knows: "
        f"{f'it starts with {first!r}' if first else 'it is empty'}. "
        "An edge list needs a header with 'from' and 'to'."
    )


def _split(line: str, separator: str) -> list[str]:
    return next(
        csv.reader([line[:20_000].strip(" \n")], delimiter=separator, skipinitialspace=True), []
    )


def _json(text: TextIO, name: str) -> Iterator[Record]:
    head, piece = Head(()), 0
    for line, value in read_json_values(text, name):
        rows = _unwrap(value, f"{name}, line {line}")
        is_wrapped = not rows or rows[0] is not value
        piece += is_wrapped
        for entry, row in enumerate(rows, 1):
            if not isinstance(row, dict):
                raise InputError(f"{name}, line {line}: expected objects with 'from' and 'to'.")
            if (columns := tuple(row)) != head.columns or piece != head.piece:
                head = Head(columns, piece, "", f"line {line}, entry" if is_wrapped else "line")
            cells = [cell if type(cell) is str else _json_text(cell) for cell in row.values()]
            yield head, entry if is_wrapped else line, cells


def _unwrap(value: Any, where: str) -> list[Any]:
    """The rows of an API reply or of `{"transfers": [...]}`; else the value as one row."""
    if not isinstance(value, dict) or "from" in value or "block_number" in value:
        return [value]
    if "result" in value and not isinstance(value["result"], list):
        reason = clean_text(f"{value.get('message', '')} {value['result'] or ''}", 60)
        raise InputError(f"{where} is a reply that holds no rows ({reason}). Download it again.")
    if value.get("status") == "2":
        raise InputError(f"{where} is a reply that the explorer marked incomplete. Ask again.")
    lists = [inner for inner in value.values() if isinstance(inner, list)]
    return lists[0] if len(lists) == 1 and not is_header(list(value)) else [value]


def _json_text(value: Any) -> str:
    return "" if value is None or value == [] else str(value)


def _parquet(path: Path) -> Iterator[Record]:
    import polars as pl  # slow to import

    def as_text(name: str, dtype: pl.DataType) -> pl.Expr:
        column = pl.col(name)
        if dtype == pl.Binary:
            column = "0x" + column.bin.encode("hex")
        elif dtype == pl.Datetime:
            column = column.dt.epoch("s")
        elif dtype == pl.List:
            column = column.cast(pl.List(pl.String)).list.join(",")
        return column.cast(pl.String).fill_null("").alias(name)

    try:
        file = pl.scan_parquet(path, glob=False, low_memory=True)
        schema = file.collect_schema()
        wanted = [
            as_text(n, dtype) for n, dtype in schema.items() if column_key(n) in KNOWN_COLUMNS
        ]
        head = Head(tuple(n for n in schema if column_key(n) in KNOWN_COLUMNS), counting="row")
        yield head, 0, []
        # Slices keep memory flat: a streaming scan reads ahead of a slow consumer.
        for start in range(0, file.select(pl.len()).collect().item(), _PARQUET_BATCH):
            batch = file.slice(start, _PARQUET_BATCH).select(wanted).collect()
            for number, row in enumerate(batch.iter_rows(), start + 1):
                yield head, number, list(row)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise InputError(f"{path} is not readable as Parquet: {clean_text(str(error))}") from None
