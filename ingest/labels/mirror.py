"""Where the public lists are read from: a URL or a folder that holds each under its path."""

import os
from pathlib import Path

import httpx

from ingest.errors import InputError, ProviderError
from ingest.http.endpoint import Endpoint, raise_for_status
from ingest.http.limits import CallBudget
from ingest.http.secrets import parse_url
from ingest.http.transport import MAX_REPLY_BYTES, Reply
from ingest.store.database import Store


class AbsentError(ProviderError):
    """The mirror has no such file."""


def parse_mirror(mirror: str) -> httpx.URL | Path:
    if "://" in mirror:
        return parse_url(mirror)
    folder = Path(mirror).expanduser()
    if not os.path.isdir(folder):  # noqa: PTH112 (is_dir raises on a long name, and shows it)
        # It is not repeated, since a URL that lacks its scheme may still hold a key.
        raise InputError("The label mirror is neither a folder nor a URL like https://host/path.")
    return folder


async def fetch_list(
    store: Store, root: httpx.URL | Path, path: str, budget: CallBudget | None = None
) -> bytes:
    if isinstance(root, Path):
        return _read_file(root, path)
    url = root.copy_with(path=f"{root.path.rstrip('/')}/{path}")
    endpoint = Endpoint(store, url, budget or CallBudget())
    try:
        return await endpoint.call(_body)
    finally:
        await endpoint.close()


def _read_file(root: Path, path: str) -> bytes:
    try:
        if (root / path).stat().st_size > MAX_REPLY_BYTES:
            raise ProviderError(f"It is over the limit of {MAX_REPLY_BYTES >> 20} MB.")
        return (root / path).read_bytes()
    except OSError as error:
        kind = AbsentError if isinstance(error, FileNotFoundError) else ProviderError
        raise kind(f"Cannot read it in {root}: {error.strerror}.") from None


def _body(reply: Reply) -> bytes:
    if reply.status == 404:
        raise AbsentError("HTTP 404")
    raise_for_status(reply)
    return reply.body
