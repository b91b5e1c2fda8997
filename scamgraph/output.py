"""Writes a result whole or not at all, and never over a file of another sort."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ingest.errors import InputError

ZIP, PARQUET = b"PK\x03\x04", b"PAR1"


@contextmanager
def draft_of(path: Path | None, magic: bytes) -> Iterator[Path | None]:
    """A file to write to, which takes the place of `path` on success.

    It is made first, so that a path that cannot be written fails before the long job.
    """
    if path is None:
        yield None
        return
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


def _begins_with(path: Path, magic: bytes) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(magic)) in (magic, b"")
