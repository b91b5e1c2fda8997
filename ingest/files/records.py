"""Streams a CSV, JSON or Parquet file of transfers as rows of text."""

import csv
import re
from collections.abc import Generator, Iterator
from itertools import chain, islice
from typing import Any, TextIO

from ingest.address import ADDRESS_PATTERN
from ingest.errors import InputError
from ingest.files.advice import OpenPointError, Option, refusal
from ingest.files.columns import FIELD_OF
from ingest.files.layouts import Head, Roles, is_header
from ingest.files.overlooked import likeliest_columns
from ingest.files.replies import rows_of, unwrap
from ingest.files.spelling import column_key
from ingest.files.text import MAX_LINE, is_comment, is_json, open_text, read_json_values, read_lines
from ingest.files.unpack import File
from ingest.text import clean_text

_TITLE_LINES = 100
_PARQUET_BATCH = 20_000
_SWALLOWED_ROW = re.compile(r"\n(?!0x\w{40}$).*0x\w{40}", re.MULTILINE)
_TWO_ADDRESSES = re.compile(r'\W*0x\w{40}"?([,;\t| ])[ "]*0x\w{40}\b', re.IGNORECASE)


Record = tuple[Head, int, list[str]]  # the head, the line, and the cells: none for a header


def read_records(file: File, roles: Roles = ()) -> Generator[Record]:
    with open_text(file.path) as text:
        is_parquet = text.read(4) == "PAR1"
        text.seek(0)
        if is_parquet:
            yield from _parquet(file)
        else:
            yield from (_json if is_json(text) else _csv)(text, file.name, roles)


def _csv(text: TextIO, name: str, roles: Roles) -> Iterator[Record]:
    lines = read_lines(text, name)
    top = list(islice(lines, _TITLE_LINES))
    head, start = _find_header(top, name, roles)
    yield head, start, []
    csv.field_size_limit(MAX_LINE)  # call data can be long
    last_line = ""
    body = (last_line := line for line in chain(top[start:], lines))
    rows = csv.reader(body, delimiter=head.separator, skipinitialspace=True)
    width, end = len(head.columns), start
    named = tuple(role for role in roles if not role[0].isdecimal())
    try:
        for cells in rows:
            line, end = end + 1, start + rows.line_num
            if end == line and len(cells) == width and cells[0].isalnum() and "0x" in last_line:
                yield head, line, cells  # nearly every row
                continue
            joined = "".join(cells)
            if not joined.strip() or is_comment(cells[0] + head.separator):
                continue
            if end > line and any(map(_SWALLOWED_ROW.search, cells)):
                raise InputError(f"{name}, line {line}: a quote is not closed.")
            if "0x" not in joined and is_header(cells, named):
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


def _find_header(top: list[str], name: str, roles: Roles) -> tuple[Head, int]:
    """The header, and how many lines stand above the rows."""
    known = {*FIELD_OF, *dict(roles)}
    for number, line in enumerate(top):
        for separator in ",;\t| ":
            cells = _split(line.removeprefix("# "), separator)
            is_prose = separator == " " and not {*map(column_key, cells)} <= known
            if not is_header(cells, roles):
                continue
            if any(map(ADDRESS_PATTERN.fullmatch, cells)):  # the roles are by number
                return Head(tuple(str(n + 1) for n in range(len(cells))), 0, separator), number
            if not is_prose:
                return Head(tuple(cells), 0, separator), number + 1
        if bare := _TWO_ADDRESSES.match(line):
            width = len(_split(line, bare[1]))
            above = [text for text in top[:number] if text.strip() and not is_comment(text)]
            if width <= 3 and not (above and len(_split(above[-1], bare[1])) == width):
                return Head(("from", "to", "value")[:width], 0, bare[1]), number
            break
    if not (first := clean_text(next((line for line in top if line.strip()), ""), 80)):
        raise InputError(f"{name} is empty.")
    raise refusal(
        name,
        OpenPointError(
            f"it is in no format that scamgraph knows, and starts with {first!r}. If it holds "
            "transfers, name the parties' columns with --column NAME=from --column NAME=to",
            *_likely_parties(top),
        ),
    )


def _likely_parties(top: list[str]) -> list[Option]:
    """The header is taken to stand above the first row that has an address."""
    start = next((n for n, line in enumerate(top) if ADDRESS_PATTERN.search(line)), 0)
    for separator in ",;\t|" if start else ():
        names, *rows = (_split(line, separator) for line in top[start - 1 :])
        cells = {name: [row[n] for row in rows if row[n:]] for n, name in enumerate(names)}
        if len(found := list(likeliest_columns(("from", "to"), cells))) == 2:
            return found
    return []


def _split(line: str, separator: str) -> list[str]:
    return next(
        csv.reader([line[:20_000].strip(" \n")], delimiter=separator, skipinitialspace=True), []
    )


def _json(text: TextIO, name: str, roles: Roles) -> Iterator[Record]:
    head, piece = Head(()), 0
    for line, value in read_json_values(text, name):
        reply = unwrap(value, f"{name}, line {line}", roles)
        entries, shared = reply or ([value], {})
        piece += bool(reply)
        counting = f"line {line}, entry" if reply else "line"
        for number, entry in enumerate(entries, 1):
            if not isinstance(entry, dict):
                raise InputError(f"{name}, line {line}: expected objects with 'from' and 'to'.")
            for row in rows_of(shared | entry):
                if (columns := tuple(row)) != head.columns or piece != head.piece:
                    head = Head(columns, piece, "", counting)
                cells = [cell if type(cell) is str else _json_text(cell) for cell in row.values()]
                yield head, number if reply else line, cells


def _json_text(value: Any) -> str:
    return "" if value is None or value == [] else str(value)


def _parquet(source: File) -> Iterator[Record]:
    import polars as pl  # slow to import

    def as_text(name: str, dtype: pl.DataType) -> pl.Expr:
        column = pl.col(name)
        if dtype == pl.Binary:
            column = "0x" + column.bin.encode("hex")
        elif dtype == pl.Datetime:
            column = column.dt.epoch("s")
        elif isinstance(dtype, pl.List) and (dtype.inner.is_integer() or dtype.inner == pl.String):
            column = column.cast(pl.List(pl.String)).list.join(",")
        elif dtype.is_nested():
            return pl.lit("").alias(name)
        return column.cast(pl.String).fill_null("").alias(name)

    try:
        file = pl.scan_parquet(source.path, glob=False, low_memory=True)
        records = [name for name, dtype in file.collect_schema().items() if dtype == pl.Struct]
        file = file.unnest(records, separator=".") if records else file
        schema = file.collect_schema()
        wanted = [as_text(name, dtype) for name, dtype in schema.items()]
        floats = frozenset(name for name, dtype in schema.items() if dtype.is_float())
        head = Head(tuple(schema), counting="row", floats=floats)
        yield head, 0, []
        # Slices keep memory flat: a streaming scan reads ahead of a slow consumer.
        for start in range(0, file.select(pl.len()).collect().item(), _PARQUET_BATCH):
            batch = file.slice(start, _PARQUET_BATCH).select(wanted).collect()
            for number, row in enumerate(batch.iter_rows(), start + 1):
                yield head, number, list(row)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        reason = clean_text(str(error))
        raise InputError(f"{source.name} is not readable as Parquet: {reason}") from None
