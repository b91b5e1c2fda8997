"""Who lists an address, and which addresses enough sources agree on."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import date, datetime

from sqlalchemy import Connection

from ingest.errors import InputError
from ingest.labels.catalog import COMMENTING_SOURCES, COPIES, precedence
from ingest.labels.label import STOP_CATEGORIES, VOTES
from ingest.labels.sources import source_status
from ingest.labels.stops import built_in_labels
from ingest.store.database import driver

# One source is one vote, however many lists and copies hold the address. A stop beats votes.
_CONSENSUS = """
SELECT address, array_agg(DISTINCT source)
FROM labels_in_use
WHERE category = ANY(%(votes)s) AND address <> ALL(%(built_in)s)
  AND address NOT IN (SELECT address FROM labels_in_use WHERE category = ANY(%(stops)s))
GROUP BY address
HAVING count(DISTINCT voter) >= %(min_sources)s
   AND (%(source)s::text IS NULL OR bool_or(source = %(source)s))
ORDER BY address
"""

_NAMES = """
SELECT list, category, array_agg(address), array_agg(name) FROM labels_in_use
WHERE name <> '' AND source <> ALL(%s) GROUP BY list, category
"""

_LISTINGS = """
SELECT list, source, category, name, listed_on, first_seen FROM labels_in_use WHERE address = %s
"""


@dataclass(frozen=True)
class Listing:
    source: str
    category: str
    name: str
    listed_on: date | None  # as the source states it
    first_seen: datetime  # by this database


def consensus(
    db: Connection, min_sources: int, source: str | None = None
) -> dict[bytes, list[str]]:
    """The addresses that enough sources flag, each with one source for each of its votes.

    Given `source`, only those that it flags.
    """
    rule = {
        "votes": list(VOTES),
        "stops": list(STOP_CATEGORIES),
        "built_in": [label.address for label in built_in_labels(db)],
        "min_sources": min_sources,
        "source": source,
    }
    rows = driver(db).execute(_CONSENSUS, rule, binary=True)
    return {address: _without_copies(sources) for address, sources in rows}


def _without_copies(sources: list[str]) -> list[str]:
    originals_last = sorted(sources, key=lambda source: (source not in COPIES, source))
    return sorted({COPIES.get(source, source): source for source in originals_last}.values())


def count_by_threshold(db: Connection, source: str | None = None) -> dict[int, int]:
    """How many seeds each value of `min_sources` gives, up to the last that gives any."""
    votes = [len(sources) for sources in consensus(db, 1, source).values()]
    return {n: sum(count >= n for count in votes) for n in range(1, max(votes, default=0) + 1)}


def require_seeds(
    db: Connection, min_sources: int, source: str | None = None
) -> dict[bytes, list[str]]:
    if seeds := consensus(db, min_sources, source):
        return seeds
    voters = [status.source for status in source_status(db) if status.flagged]
    if source is not None and voters and source not in voters:
        raise InputError(f"--source: {source[:40]!r} lists no scam. These do: {', '.join(voters)}.")
    lower = [
        f"{n} gives {count:,}" for n, count in reversed(count_by_threshold(db, source).items())
    ]
    if not lower:
        raise InputError(
            "No source lists any scam yet. Run `scamgraph labels sync`, or name your own seeds."
        )
    raise InputError(
        f"No address is listed by {min_sources} or more sources. "
        f"Lower --min-sources: {', '.join(lower)}."
    )


def load_names(db: Connection) -> dict[bytes, str]:
    lists = driver(db).execute(_NAMES, [list(COMMENTING_SOURCES)], binary=True)
    names: dict[bytes, str] = {}
    best_last = sorted(lists, key=lambda row: (precedence(row[0]), row[1]), reverse=True)
    for *_, addresses, own in best_last:
        names.update(zip(addresses, own, strict=True))
    return names | {label.address: label.name for label in reversed(built_in_labels(db))}


def listed_among(db: Connection, addresses: Collection[bytes]) -> set[bytes]:
    query = "SELECT address FROM labels_in_use WHERE address = ANY(%b::bytea[])"
    return {address for (address,) in driver(db).execute(query, [list(addresses)])}


def listings(db: Connection, address: bytes) -> list[Listing]:
    """One listing for each source and category, however many copies of the list there are."""
    copies: dict[tuple[str, str], list[Listing]] = {}
    rows = driver(db).execute(_LISTINGS, [address])
    for row in sorted(rows, key=lambda row: precedence(row[0])):
        copies.setdefault(row[1:3], []).append(Listing(*row[1:]))
    return [
        Listing(
            source,
            category,
            next((copy.name for copy in found if copy.name), ""),
            min((copy.listed_on for copy in found if copy.listed_on), default=None),
            min(copy.first_seen for copy in found),
        )
        for (source, category), found in sorted(copies.items())
    ]
