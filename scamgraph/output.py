"""Writes a result whole or not at all, and never over a file of another sort."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path

from ingest.errors import InputError

ZIP, PARQUET = b"PK\x03\x04", b"PAR1"


@contextmanager
def draft_of(path: Path, magic: bytes) -> Iterator[Path]:
    """A file to write to, which takes the place of `path` on success.

    It is made first, so that a path that cannot be written fails before the long job. A file that
    is already at `path` must begin with `magic`, as an earlier result would.
    """
    draft = path.parent / f".{os.getpid()}-{path.name}"
    try:
        if path.exists() and not _begins_with(path, magic):
            raise InputError(f"{path} exists, and is not an earlier result. Choose another --out.")
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.touch()
        try:
            yield draft
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from None


def optional_draft(path: str | Path | None, magic: bytes) -> AbstractContextManager[Path | None]:
    """As `draft_of`, but gives None if no file was asked for."""
    return nullcontext() if path is None else draft_of(Path(path).expanduser(), magic)


def _begins_with(path: Path, magic: bytes) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(magic)) in (magic, b"")
