"""Puts an export in place whole, over nothing but an earlier export."""

import hashlib
import json
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ingest.errors import InputError
from ingest.version import VERSION

MANIFEST = "manifest.json"
_MARK = {"made_by": "scamgraph", "version": VERSION, "manifest_version": 1}


def publish(
    folder: Path, description: dict[str, object], write: Callable[[Path], None]
) -> list[Path]:
    """`write` fills a draft folder. Its files are moved in once all exist, the manifest last.

    Until then, `write` may add to `description`.
    """
    with _reporting(folder):
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".export-", dir=folder) as temporary:
            draft = Path(temporary)
            write(draft)
            fresh = {file.name: file_digest(file) for file in sorted(draft.iterdir())}
            _move_in(draft, folder, fresh, _MARK | description)
    return [folder / name for name in (*fresh, MANIFEST)]


def require_writable(folder: Path) -> None:
    """Fails as `publish` would on a folder that cannot be made, or that has another's manifest."""
    with _reporting(folder):
        folder.mkdir(parents=True, exist_ok=True)
        _earlier_manifest(folder, _MARK["made_by"])


@contextmanager
def _reporting(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot export to {folder}: {error.strerror or error}.") from None


def _move_in(draft: Path, folder: Path, fresh: dict[str, str], manifest: dict[str, object]) -> None:
    earlier = _earlier_manifest(folder, manifest["made_by"])
    ours = {
        n: digest for n, digest in earlier.pop("files", {}).items() if _holds(folder, n, digest)
    }
    for name, digest in fresh.items():
        if (folder / name).exists() and name not in ours and not _holds(folder, name, digest):
            raise _not_ours(folder / name)
    # Another format of the same graph stays; files of another graph would belie the manifest.
    kept = ours if earlier == json.loads(json.dumps(manifest)) else {}
    files = dict(sorted((kept | fresh).items()))
    (draft / MANIFEST).write_text(json.dumps(manifest | {"files": files}, indent=2) + "\n")
    for name in (*fresh, MANIFEST):
        (draft / name).replace(folder / name)
    for name in ours.keys() - files.keys():
        (folder / name).unlink()


def _earlier_manifest(folder: Path, made_by: object) -> dict[str, Any]:
    """Evidence and an export never share a folder."""
    path = folder / MANIFEST
    if not path.exists():
        return {}
    try:
        manifest = json.loads(path.read_bytes())
    except ValueError:
        raise _not_ours(path) from None
    if not isinstance(manifest, dict) or manifest.get("made_by") != made_by:
        raise _not_ours(path)
    return manifest


def _holds(folder: Path, name: str, digest: str) -> bool:
    path = folder / name
    return path.name == name and path.is_file() and file_digest(path) == digest


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return "sha256:" + hashlib.file_digest(file, "sha256").hexdigest()


def _not_ours(path: Path) -> InputError:
    return InputError(f"{path} is not from an earlier export, or was edited. Choose another --out.")
