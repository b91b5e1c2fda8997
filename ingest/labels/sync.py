"""Downloads the public lists. A list that fails keeps its last good copy."""

import asyncio
import csv
import os
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

import httpx
import msgspec
import yaml
from sqlalchemy import Connection, exists, select

from ingest.address import ADDRESS_PATTERN, parse_address
from ingest.errors import InputError, ProviderError
from ingest.http.endpoint import Endpoint, raise_for_status
from ingest.http.limits import CallBudget
from ingest.http.secrets import parse_url
from ingest.http.transport import MAX_REPLY_BYTES, Reply
from ingest.labels.catalog import LISTS, PUBLIC_MIRROR, PublicList
from ingest.labels.label import Label
from ingest.labels.schema import label_lists, labels
from ingest.labels.writer import count_addresses, record_failure, replace_labels
from ingest.store.database import Store
from ingest.text import clean_text

_UNPARSABLE = (ValueError, RecursionError, csv.Error, yaml.YAMLError, msgspec.MsgspecError)


@dataclass
class SyncResult:
    lists: int = 0  # brought up to date
    added: int = 0
    removed: int = 0
    skipped: dict[str, int] = field(default_factory=dict)  # entries that are no address, by list
    failures: list[str] = field(default_factory=list)


async def sync_labels(
    store: Store, mirror: str | None, *, accept_shrunken: bool = False
) -> SyncResult:
    """`mirror` is a URL or a folder that holds each list under its path."""
    root = _parse_mirror(mirror or PUBLIC_MIRROR)
    result = SyncResult()
    turn = asyncio.Lock()  # parsing holds the GIL, so more threads would only add memory

    async def sync(listed: PublicList) -> None:
        try:
            body = await _fetch(store, root, listed.path)
            async with turn:
                await asyncio.to_thread(_save, store, listed, body, accept_shrunken, result)
        except ProviderError as error:
            result.failures.append(await asyncio.to_thread(_keep_copy, store, listed, error))

    await asyncio.gather(*map(sync, LISTS))
    result.failures.sort()
    return result


def last_sync(db: Connection) -> datetime | None:
    """When the stalest public list was downloaded; None while one never was."""
    public = label_lists.c.list.in_([listed.path for listed in LISTS])
    times: list[datetime] = [
        t for t in db.scalars(select(label_lists.c.synced_at).where(public)) if t
    ]
    return min(times) if len(times) == len(LISTS) else None


def has_stop_lists(db: Connection) -> bool:
    """Without exchange labels, a crawl would run through exchanges."""
    return bool(db.scalar(select(exists().where(labels.c.category == "exchange"))))


def _parse_mirror(mirror: str) -> httpx.URL | Path:
    if "://" in mirror:
        return parse_url(mirror)
    folder = Path(mirror).expanduser()
    if not os.path.isdir(folder):  # noqa: PTH112 (is_dir raises on a long name, and shows it)
        # It is not repeated, since a URL that lacks its scheme may still hold a key.
        raise InputError("The label mirror is neither a folder nor a URL like https://host/path.")
    return folder


async def _fetch(store: Store, root: httpx.URL | Path, path: str) -> bytes:
    if isinstance(root, Path):
        try:
            if (root / path).stat().st_size > MAX_REPLY_BYTES:
                raise ProviderError(f"It is over the limit of {MAX_REPLY_BYTES >> 20} MB.")
            return (root / path).read_bytes()
        except OSError as error:
            raise ProviderError(f"Cannot read it in {root}: {error.strerror}.") from None
    endpoint = Endpoint(store, root.copy_with(path=f"{root.path.rstrip('/')}/{path}"), CallBudget())
    try:
        return await endpoint.call(_body)
    finally:
        await endpoint.close()


def _body(reply: Reply) -> bytes:
    raise_for_status(reply)
    return reply.body


def _save(
    store: Store, listed: PublicList, body: bytes, accept_shrunken: bool, result: SyncResult
) -> None:
    try:
        entries = list(listed.parse(body))
    except _UNPARSABLE as error:
        raise ProviderError(f"It does not parse: {clean_text(str(error), 120)}.") from None
    found = [
        Label(parse_address(entry.address), *entry[1:])
        for entry in entries
        if ADDRESS_PATTERN.fullmatch(entry.address.strip())
    ]
    if entries and not found:
        raise ProviderError("None of its entries is an address.")
    with store.transaction() as db:
        before, now = count_addresses(db, listed.path), len({label.address for label in found})
        if now < before / 2 and not accept_shrunken:
            raise ProviderError(
                f"It shrank from {before:,} to {now:,} addresses; "
                "if that is right, run `labels sync --accept-shrunken`."
            )
        added, removed = replace_labels(db, listed.path, listed.source, found)
    result.lists += 1
    result.added += added
    result.removed += removed
    if len(found) < len(entries):
        result.skipped[listed.path] = len(entries) - len(found)


def _keep_copy(store: Store, listed: PublicList, error: ProviderError) -> str:
    with store.transaction() as db:
        record_failure(db, listed.path, listed.source, str(error))
        synced_at = db.scalar(select(label_lists.c.synced_at).filter_by(list=listed.path))
    kept = f"The copy of {synced_at:%Y-%m-%d} is kept." if synced_at else "No copy is stored."
    return f"{listed.path}: {error} {kept}"


def has_public_stops(db: Connection) -> bool:
    """A user's own few exchange labels do not stand in for the public lists."""
    public = labels.c.list.in_([listed.path for listed in LISTS])
    return bool(db.scalar(select(exists().where(public, labels.c.category == "exchange"))))
