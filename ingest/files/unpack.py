"""Finds the files in folders, archives and workbooks."""

import csv
import gzip
import json
import tempfile
import warnings
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path, PurePath
from typing import IO, NamedTuple, TypeVar

from ingest.errors import InputError
from ingest.text import clean_text

MAX_GROWTH = 200  # times its packed size
ANY_GROWTH = 64 * 2**20  # what any archive may unpack to
MAX_WORKBOOK = 512 * 2**20  # unpacked; its text is held in memory
MAX_MEMBERS = 10_000
_MAX_DEPTH = 2
_MAX_ROWS, _MAX_COLUMNS = 2**20, 1_000
_DATA = {".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".parquet", ".xlsx", ".gz", ".zip"}
_GZIP, _ZIP = b"\x1f\x8b", b"PK\x03\x04"
PACKED_STARTS = (_GZIP, _ZIP)
_BROKEN = (OSError, EOFError, zlib.error, zipfile.BadZipFile, RuntimeError)

P = TypeVar("P", bound=PurePath)


class File(NamedTuple):
    path: Path  # where its bytes are
    name: str  # as the user knows it


def find_files(paths: Sequence[str | Path]) -> list[Path]:
    files: list[Path] = []
    for path in map(Path, paths):
        if path.is_dir():
            inside = sorted(each for each in path.rglob("*") if _is_data(each.relative_to(path)))
            files += _without_export_extras([f for f in inside if f.is_file()], Path.read_bytes)
        elif path.is_file():
            files.append(path)
        else:
            raise InputError(f"There is no file {path}. Nothing was imported.")
    if not files:
        raise InputError("There is no CSV, JSON, Parquet or Excel file of transfers to import.")
    return list(dict.fromkeys(files))


def unpack(path: Path, scratch: Path) -> list[File]:
    """The file itself, or what it holds, written into `scratch`. A sheet becomes a CSV file."""
    if not path.is_file():  # a pipe
        return [File(path, str(path))]
    try:
        room = max(ANY_GROWTH, MAX_GROWTH * path.stat().st_size)
        return list(_Unpacker(scratch, room).files(File(path, str(path)), 0))
    except _BROKEN as error:
        broken = f"the archive or workbook is damaged or locked ({clean_text(str(error))})"
        reason = getattr(error, "strerror", None) or broken
        raise InputError(f"Cannot read {path}: {reason}.") from None


class _Unpacker:
    def __init__(self, scratch: Path, room: int) -> None:
        self._scratch, self._room = scratch, room

    def files(self, file: File, depth: int) -> Iterator[File]:
        with file.path.open("rb") as raw:
            start = raw.read(4)
        if not start.startswith(PACKED_STARTS):
            yield file
        elif depth > _MAX_DEPTH:
            raise InputError(f"{file.name} is packed more than {_MAX_DEPTH + 1} times. Unpack it.")
        elif start.startswith(_GZIP):
            with gzip.open(file.path) as packed:
                yield from self.files(self._copy(packed, file.name), depth + 1)
        else:
            with zipfile.ZipFile(file.path) as archive:
                yield from self._members(file, archive, depth)

    def _members(self, file: File, archive: zipfile.ZipFile, depth: int) -> Iterator[File]:
        members = sorted(archive.infolist(), key=lambda member: member.filename)
        size = sum(member.file_size for member in members)
        if len(members) > MAX_MEMBERS:
            raise InputError(f"{file.name} is over the limit of {MAX_MEMBERS:,} files. Unpack it.")
        self._require_room(size, file.name)
        if "xl/workbook.xml" in archive.namelist():
            if size > MAX_WORKBOOK:
                limit = f"the limit of {MAX_WORKBOOK >> 20} MB"
                raise InputError(f"{file.name} unpacks to more than {limit}. Save it as CSV.")
            yield from self._sheets(file)
            return
        named = [(PurePath(member.filename), member) for member in members if not member.is_dir()]
        data = [path for path, _ in named if _is_data(path)]
        wanted = set(_without_export_extras(data, lambda path: archive.read(path.as_posix())))
        tables = [member for path, member in named if path in wanted]
        for member in tables or [member for path, member in named if _is_data(path, ".txt")]:
            with archive.open(member) as packed:
                inner = self._copy(packed, f"{file.name}/{clean_text(member.filename)}")
            yield from self.files(inner, depth + 1)

    def _sheets(self, file: File) -> list[File]:
        """Those that hold an address or a hash."""
        import openpyxl  # slow to import

        sheets = []
        try:
            with file.path.open("rb") as raw, warnings.catch_warnings(action="ignore"):
                for sheet in openpyxl.load_workbook(raw, read_only=True, data_only=True).worksheets:
                    path, has_hex = self._new_path(), False
                    sheet.reset_dimensions()  # writers misstate them
                    with path.open("w", encoding="utf-8", newline="") as text:
                        write = csv.writer(text).writerow
                        for number, row in enumerate(sheet.iter_rows(values_only=True)):
                            if number == _MAX_ROWS or any(row[_MAX_COLUMNS:]):
                                raise ValueError("it has too many rows or columns")
                            cells = [_cell_text(cell) for cell in row[:_MAX_COLUMNS]]
                            has_hex = has_hex or "0x" in "".join(cells).lower()
                            self._take(write(cells), file.name)
                    if has_hex:
                        sheets.append(File(path, f"{file.name}/{clean_text(sheet.title)}"))
        except (ValueError, KeyError, IndexError, TypeError, SyntaxError) as error:
            reason = clean_text(str(error))
            raise InputError(f"{file.name} is not readable as a workbook: {reason}.") from None
        return [File(sheets[0].path, file.name)] if len(sheets) == 1 else sheets

    def _copy(self, packed: IO[bytes] | gzip.GzipFile, name: str) -> File:
        path = self._new_path()
        with path.open("wb") as plain:
            while chunk := packed.read(2**20):
                self._take(plain.write(chunk), name)
        return File(path, name)

    def _new_path(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self._scratch), "unpacked")

    def _take(self, size: int, name: str) -> None:
        self._require_room(size, name)
        self._room -= size

    def _require_room(self, size: int, name: str) -> None:
        if size > self._room:
            raise InputError(
                f"{name} unpacks to more than the limit of {MAX_GROWTH} times its size. "
                "If you trust it, unpack it yourself."
            )


def _cell_text(cell: object) -> str:
    if isinstance(cell, float) and cell.is_integer() and cell < 1e15:
        return str(int(cell))
    # A workbook keeps 15 digits of a number. The exponent shows that more may have been there.
    if isinstance(cell, int | float) and cell >= 1e15:
        digits, _, exponent = f"{cell:.14e}".partition("e")
        return f"{digits.rstrip('0').rstrip('.')}E{exponent}"
    return "" if cell is None else " ".join(str(cell).splitlines())


def _is_data(path: PurePath, *more_suffixes: str) -> bool:
    is_hidden = any(part.startswith((".", "~$", "__MACOSX")) for part in path.parts)
    return not is_hidden and path.suffix.lower() in {*_DATA, *more_suffixes}


def _without_export_extras(files: list[P], read: Callable[[P], bytes]) -> list[P]:
    """Of the files that an export of ours lists, only one of its tables of edges is wanted."""
    extras: set[PurePath] = set()
    for manifest in (file for file in files if file.name == "manifest.json"):
        try:
            said = json.loads(read(manifest)[: 16 * 2**20])
            if said["made_by"] == "scamgraph":
                listed = {manifest.parent / name for name in said["files"]} & set(files)
                edges = [f for f in listed if f.name in ("edges.csv", "edges.parquet")]
                extras |= {manifest, *listed} - set(sorted(edges)[:1])
        except (OSError, ValueError, LookupError, TypeError, RecursionError):
            continue  # not ours, so it is read like any other file
    return [file for file in files if file not in extras]
