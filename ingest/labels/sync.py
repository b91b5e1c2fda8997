"""Downloads the public lists. A list that fails keeps its last good copy."""

import asyncio
import csv
from dataclasses import dataclass, field

import msgspec
import yaml
from sqlalchemy import Connection, delete, select

from ingest.address import ADDRESS_PATTERN, parse_address, to_hex
from ingest.errors import ProviderError
from ingest.labels.catalog import PUBLIC_MIRROR, PUBLIC_PATHS, PublicList, lists_of
from ingest.labels.consensus import consensus
from ingest.labels.freshness import wanted_lists
from ingest.labels.label import NAME_ONLY, USUAL_MIN_SOURCES, Label
from ingest.labels.mirror import AbsentError, fetch_list, parse_mirror
from ingest.labels.parsers import ListEntry
from ingest.labels.schema import label_lists
from ingest.labels.writer import (
    count_votes_and_stops,
    record_absence,
    record_failure,
    replace_labels,
)
from ingest.store.database import Store, stored_chain
from ingest.store.tokens import add_listed_tokens
from ingest.text import clean_text
from ingest.tokens import Token

# A list may lose this share of its addresses at once, or this few if they are not most of them.
TOLERATED_SHARE, TOLERATED_COUNT = 0.1, 5
_UNPARSABLE = (ValueError, RecursionError, csv.Error, yaml.YAMLError, msgspec.MsgspecError)


@dataclass
class SyncResult:
    lists: int = 0  # brought up to date
    added: int = 0
    removed: int = 0
    skipped: dict[str, int] = field(default_factory=dict)  # entries that are no address, by list
    failures: list[str] = field(default_factory=list)
    absent: list[str] = field(default_factory=list)  # optional lists that the mirror lacks
    dropped_seeds: list[str] = field(default_factory=list)  # consensus seeds no longer


async def sync_labels(
    store: Store,
    mirror: str | None,
    only: list[PublicList] | None = None,
    *,
    accept_shrunken: bool = False,
) -> SyncResult:
    """`mirror` is a URL or a folder that holds each list under its path."""
    root = parse_mirror(mirror or PUBLIC_MIRROR)
    result = SyncResult()
    turn = asyncio.Lock()  # parsing holds the GIL, so more threads would only add memory
    with store.transaction() as db:
        # Earlier releases gave every chain mainnet's lists.
        foreign = PUBLIC_PATHS - lists_of(stored_chain(db)).keys()
        db.execute(delete(label_lists).where(label_lists.c.list.in_(foreign)))
        wanted = wanted_lists(db) if only is None else only
        seeds = consensus(db, USUAL_MIN_SOURCES)

    async def sync(listed: PublicList) -> None:
        try:
            body = await fetch_list(store, root, listed.path)
            async with turn:
                await asyncio.to_thread(_save, store, listed, body, accept_shrunken, result)
        except ProviderError as error:
            if isinstance(error, AbsentError) and listed.is_optional and mirror:
                await asyncio.to_thread(_note_absence, store, listed)
                result.absent.append(listed.path)
            else:
                result.failures.append(await asyncio.to_thread(_note_failure, store, listed, error))

    await asyncio.gather(*map(sync, wanted))
    if seeds and (result.added or result.removed):
        with store.transaction() as db:
            dropped = seeds.keys() - consensus(db, USUAL_MIN_SOURCES).keys()
        result.dropped_seeds = sorted(map(to_hex, dropped))
    result.failures.sort()
    result.absent.sort()
    return result


def parse_list(listed: PublicList, body: bytes) -> tuple[list[ListEntry], int]:
    """Its entries that are addresses, and how many are not."""
    try:
        entries = list(listed.parse(body))
    except _UNPARSABLE as error:
        raise ProviderError(f"It does not parse: {clean_text(str(error), 120)}.") from None
    valid = [entry for entry in entries if ADDRESS_PATTERN.fullmatch(entry.address.strip())]
    if entries and not valid:
        raise ProviderError("None of its entries is an address.")
    return valid, len(entries) - len(valid)


def _save(
    store: Store, listed: PublicList, body: bytes, accept_shrunken: bool, result: SyncResult
) -> None:
    valid, skipped = parse_list(listed, body)
    with store.transaction() as db:
        if listed.holds == "tokens":
            found = _save_tokens(db, listed, valid)
        else:
            found = [
                Label(parse_address(e.address), e.category, e.name, e.listed_on) for e in valid
            ]
        if not accept_shrunken:
            _refuse_shrunken(count_votes_and_stops(db, listed.path), found)
        added, removed = replace_labels(db, listed.path, listed.source, found)
    result.lists += 1
    result.added += added
    result.removed += removed
    if skipped:
        result.skipped[listed.path] = skipped


def _save_tokens(db: Connection, listed: PublicList, entries: list[ListEntry]) -> list[Label]:
    tokens = [
        Token(
            parse_address(one.address),
            clean_text(one.symbol, 20),
            clean_text(one.name),
            one.decimals,
        )
        for one in entries
    ]
    ever_listed = add_listed_tokens(db, listed.source, tokens)
    return [Label(token.address, "token", token.name or "") for token in ever_listed]


def _refuse_shrunken(before: int, found: list[Label]) -> None:
    now = len({label.address for label in found if label.category != NAME_ONLY})
    if before - now > min(max(before * TOLERATED_SHARE, TOLERATED_COUNT), before / 2):
        raise ProviderError(
            f"It shrank from {before:,} to {now:,} addresses; "
            "if that is right, run `labels sync --accept-shrunken`."
        )


def _note_absence(store: Store, listed: PublicList) -> None:
    with store.transaction() as db:
        record_absence(db, listed.path, listed.source)


def _note_failure(store: Store, listed: PublicList, error: ProviderError) -> str:
    with store.transaction() as db:
        record_failure(db, listed.path, listed.source, str(error))
        synced_at = db.scalar(select(label_lists.c.synced_at).filter_by(list=listed.path))
    kept = f"The copy of {synced_at:%Y-%m-%d} is kept." if synced_at else "No copy is stored."
    return f"{listed.path}: {error} {kept}"
