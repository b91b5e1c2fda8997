"""Labels and feature columns that the user brings: a file, a data frame or a dict."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from ingest.address import to_hex
from ingest.errors import InputError
from ingest.files.lists.addresses import AddressFile, read_address_file, read_classes
from ingest.files.lists.sheet import parse_target
from ingest.files.lists.words import parse_class
from ingest.files.spelling import column_key
from ingest.files.values import parse_time, quoted
from scamgraph.detect.features import FEATURE_NAMES

Table = Any  # a path, a polars or pandas frame, or for labels a dict from address to label
Row = tuple[str, dict[str, str]]  # an address, and its other cells as text

_NOT_FEATURES = {column_key(name) for name in ("label", "label_date", "split", "crew")}
_OF_COLLECTION = {"hop", "role", "votes", "history", "complete", column_key("inferred_score")}
_LARGEST = float(np.finfo(np.float32).max)


@dataclass(frozen=True)
class LabelSet:
    name: str
    classes: dict[bytes, int]
    dates: Mapping[str, date] = field(default_factory=dict)  # on which scams became known
    crews: Mapping[str, str] = field(default_factory=dict)


def read_labels(labels: Table, chain_id: int | None) -> LabelSet:
    name = Path(labels).name if isinstance(labels, str | Path) else "the given labels"
    if isinstance(labels, Mapping):
        return LabelSet(name, _classes(labels.items()))
    if _is_text_file(labels):
        file = read_address_file(labels, chain_id=chain_id)
        classes, rows = read_classes(file), list(_file_rows(file))
    else:
        rows = list(_frame_rows(labels))
        if rows and "label" not in rows[0][1]:
            raise InputError("The table of labels needs the columns address and label.")
        classes = _classes((address, cells["label"]) for address, cells in rows)

    def column(key: str) -> dict[str, str]:
        return {address: text for address, cells in rows if (text := cells.get(column_key(key)))}

    dates = {
        address: parse_day(text, "label_date") for address, text in column("label_date").items()
    }
    return LabelSet(name, classes, dates, column("crew"))


def read_features(features: Table, addresses: list[str], chain_id: int | None) -> pl.DataFrame:
    """A row of numbers for each of the addresses, in their order."""
    rows: dict[str, dict[str, str]] = {}
    given = (
        _file_rows(read_address_file(features, chain_id=chain_id))
        if _is_text_file(features)
        else _frame_rows(features)
    )
    for address, cells in given:
        if rows.setdefault(address, cells) != cells:
            raise InputError(f"The extra features have two different rows for {address}.")
    if lacking := [address for address in addresses if address not in rows]:
        raise InputError(
            f"The extra features lack {len(lacking):,} of the labelled accounts, such as "
            f"{lacking[0]}. Give each a row: a missing one could give its label away."
        )
    names = [name for name in rows[addresses[0]] if name not in _NOT_FEATURES]
    if leaky := sorted(_OF_COLLECTION.intersection(names)):
        raise InputError(f"The column {leaky[0]} tells how an account was collected. Remove it.")
    if not names:
        raise InputError("The extra features have no column beside the address.")
    return pl.DataFrame(
        pl.Series(
            f"own_{name}" if name in FEATURE_NAMES else name,
            [_number(rows[address][name], name) for address in addresses],
            pl.Float32,
        )
        for name in names
    )


def parse_day(given: str | date, name: str) -> date:
    try:
        seconds = parse_time(str(given).strip())
    except ValueError as error:
        raise InputError(f"{name}: {error}.") from None
    if not seconds:
        raise InputError(f"{name}: give a date, such as 2024-01-31.")
    return datetime.fromtimestamp(seconds, UTC).date()


def _is_text_file(table: Table) -> bool:
    return isinstance(table, str | Path) and Path(table).suffix.lower() != ".parquet"


def _file_rows(file: AddressFile) -> Iterator[Row]:
    file.require_clean()
    keys = {n: column_key(name) for n, name in enumerate(file.sheet.header) if n != file.column}
    for address, row in file.entries:
        yield to_hex(address), {key: row.cell(n) for n, key in keys.items()}


def _frame_rows(table: Table) -> Iterator[Row]:
    if isinstance(table, str | Path):
        table = _read_parquet(Path(table).expanduser())
    elif isinstance(table, pl.LazyFrame):
        table = table.collect()
    columns = {column_key(str(name)): table[name] for name in getattr(table, "columns", ())}
    if "address" not in columns:
        raise InputError("Give a file or a data frame that has a column called address.")
    for address, *cells in zip(columns.pop("address"), *columns.values(), strict=True):
        yield to_hex(_address(address)), dict(zip(columns, map(_text, cells), strict=True))


def _read_parquet(path: Path) -> pl.DataFrame:
    try:
        with path.open("rb") as file:
            return pl.read_parquet(file)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from None
    except pl.exceptions.PolarsError:
        raise InputError(f"{path} is damaged, or is not a Parquet file.") from None


def _classes(pairs: Iterable[tuple[object, object]]) -> dict[bytes, int]:
    classes: dict[bytes, int] = {}
    for given, value in pairs:
        address = _address(given)
        if not (text := _text(value)):
            continue
        if (label := parse_class(text)) is None:
            raise InputError(f"{quoted(text)} is not a label. Use 1 or scam, and 0 or normal.")
        if classes.setdefault(address, label) != label:
            raise InputError(f"The labels disagree about {to_hex(address)}. Remove one.")
    return classes


def _address(given: object) -> bytes:
    address = parse_target(str(given))
    if not address or len(address) != 20:
        raise InputError(f"{quoted(str(given))} is not an address (0x and 40 hex digits).")
    return address


def _text(cell: object) -> str:
    text = str(cell)
    return "" if text in ("None", "nan", "NaT", "<NA>") else text


def _number(text: str, column: str) -> float | None:
    try:
        number = float({"true": "1", "false": "0"}.get(text.lower(), text)) if text else None
    except ValueError:
        number = np.inf
    if number is not None and abs(number) > _LARGEST:
        raise InputError(
            f"The extra feature {column} holds {quoted(text)}, which is no number, or too large."
        )
    return number
