"""Opens a user's text file, and reads its lines or JSON values within limits."""

import io
import json
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

from ingest.errors import InputError
from ingest.files.unpack import PACKED_STARTS
from ingest.http.nesting import SAFE_NESTING, nesting_of

STDIN = Path("-")
MAX_LINE = 16 * 2**20
MAX_JSON_VALUE = 64 * 2**20
_CHUNK = 2**20
_BETWEEN_VALUES = re.compile(r"[\s,\[\]]*")
_JSON_START = re.compile(r'\s*(\{\s*["}]|\[\s*["{\[\]])')
# A spreadsheet's #REF! and a row numbered #1 are no comments.
_COMMENT = re.compile(r"\s*(//|```|#(?![A-Z/0]+[!?]|N/A|[1-9]\d*[,;\t]))")
_OLD_WORKBOOK = b"\xd0\xcf\x11\xe0"


def name_of(path: Path) -> str:
    return "standard input" if path == STDIN else str(path)


@contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    """The stream can be rewound, even for a pipe, of which the first 64 MB are read."""
    try:
        with _open_bytes(path) as raw:
            head = raw.read(4)
            raw.seek(0)
            if head.startswith(PACKED_STARTS):
                raise InputError("A workbook or an archive cannot be piped. Name the file.")
            if head == _OLD_WORKBOOK:
                raise InputError(f"{path} is an old or locked workbook. Save it as .xlsx or CSV.")
            with io.TextIOWrapper(raw, json.detect_encoding(head), errors="replace") as text:
                yield text
    except OSError as error:
        raise InputError(f"Cannot read {name_of(path)}: {error.strerror}.") from None


def _open_bytes(path: Path) -> io.BufferedReader | io.BytesIO:
    if path != STDIN and path.is_file():
        return path.open("rb")
    if path == STDIN:
        piped = sys.stdin.buffer.read(MAX_JSON_VALUE + 1)
    else:
        with path.open("rb") as pipe:
            piped = pipe.read(MAX_JSON_VALUE + 1)
    if len(piped) > MAX_JSON_VALUE:
        raise InputError(f"{name_of(path)} is over the limit of {MAX_JSON_VALUE >> 20} MB.")
    return io.BytesIO(piped)


def is_json(text: TextIO) -> bool:
    start = text.read(4096)
    text.seek(0)
    return bool(_JSON_START.match(start))


def read_lines(text: TextIO, name: str) -> Iterator[str]:
    while line := text.readline(MAX_LINE):
        if len(line) == MAX_LINE:
            raise InputError(f"{name} has a line over the limit of {MAX_LINE >> 20} MB.")
        yield line


def read_json_values(text: TextIO, name: str) -> Iterator[tuple[int, Any]]:
    """Streams the items of an array, or values that follow each other, each with its line.

    Numbers stay text, so that none is rounded.
    """
    decode = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str).raw_decode
    buffer, position, line, open_arrays = "", 0, 1, 0
    while True:
        gap = _BETWEEN_VALUES.match(buffer, position).group()  # type: ignore[union-attr]
        open_arrays += gap.count("[") - gap.count("]")
        line += gap.count("\n")
        position += len(gap)
        try:
            value, end = decode(buffer, position)
        except json.JSONDecodeError as error:
            rest = buffer[position:]
            if len(rest) < MAX_JSON_VALUE and (more := text.read(max(_CHUNK, len(rest)))):
                buffer, position = rest + more, 0
                if nesting_of(buffer.encode(errors="replace")) > SAFE_NESTING:
                    raise InputError(f"{name} is nested past {SAFE_NESTING} levels.") from None
                continue
            if not rest and not open_arrays:
                return
            line += buffer.count("\n", position, error.pos)
            cause = "the JSON is broken or cut off"
            if len(rest) >= MAX_JSON_VALUE:
                cause += f", or one value is over {MAX_JSON_VALUE >> 20} MB"
            raise InputError(f"{name}, line {line}: {cause}.") from None
        yield line, value
        line += buffer.count("\n", position, end)
        position = end


def is_comment(line: str) -> bool:
    return bool(_COMMENT.match(line))
