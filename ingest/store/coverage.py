"""Which blocks are wholly stored, per address and kind: the cache, cursor and resume point."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence, Set
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import NamedTuple

from sqlalchemy import Connection

from ingest.store.database import driver
from ingest.transfer import Kind

EVERYONE = b""  # the address under which a scan of whole blocks is recorded
FILE_ORIGIN = "file"


@dataclass(frozen=True)
class Tip:
    """The end of the chain as one run sees it. Blocks above `final` hold only under `hash`."""

    number: int
    hash: bytes
    final: int
    seen_at: datetime = field(default_factory=lambda: datetime.now(UTC), compare=False)
    timestamp: int | None = field(default=None, compare=False)  # the block's own, where known


class Span(NamedTuple):
    """One address's transfers of one kind, from block `first` to `last` inclusive."""

    address: bytes
    kind: Kind
    first: int
    last: int


_RECORD = """
INSERT INTO coverage AS held (address, kind, origin, final, provisional, tip, read_at)
SELECT coalesce(watched, address), kind, %(origin)s, final, provisional, %(tip)s, now()
FROM (
    SELECT address, kind,
           range_agg(blocks) * int4multirange(int4range(NULL, %(final)s::int, '[]')) AS final,
           range_agg(blocks) - int4multirange(int4range(NULL, %(final)s::int, '[]')) AS provisional
    FROM unnest(%(addresses)b::bytea[], %(kinds)b::smallint[], %(firsts)b::int[], %(lasts)b::int[])
         AS span (address, kind, first, last),
         int4range(first, last, '[]') AS blocks
    GROUP BY address, kind
) AS read, unnest(%(watched)b::bytea[]) AS watched
ON CONFLICT (address, kind, origin) DO UPDATE SET
    final = held.final + excluded.final,
    provisional = excluded.provisional
        + CASE WHEN held.tip = excluded.tip THEN held.provisional ELSE '{}' END,
    tip = excluded.tip,
    read_at = excluded.read_at
"""

_GAPS = """
WITH unscanned AS MATERIALIZED (
    SELECT wanted.kind, int4multirange(int4range(%(first)s::int, %(last)s::int, '[]'))
           - coalesce(({held} AND address = '' AND kind = wanted.kind), '{{}}') AS blocks
    FROM unnest(%(kinds)b::smallint[]) AS wanted (kind)
)
SELECT wanted.address, unscanned.kind, lower(gap), upper(gap) - 1
FROM unscanned, unnest(%(addresses)b::bytea[]) AS wanted (address),
     unnest(blocks - coalesce(
         ({held} AND address = wanted.address AND kind = unscanned.kind), '{{}}')) AS gap
WHERE NOT isempty(blocks)
""".format(
    held="""SELECT range_agg(CASE WHEN tip = coalesce(%(tip)s, tip)
                                  THEN final + provisional ELSE final END)
            FROM coverage WHERE true"""
)


def span_arrays(spans: Sequence[Span]) -> dict[str, list[object]]:
    """Spans as the four array parameters that the queries unnest."""
    return {
        "addresses": [span.address for span in spans],
        "kinds": [int(span.kind) for span in spans],
        "firsts": [span.first for span in spans],
        "lasts": [span.last for span in spans],
    }


def record_coverage(
    db: Connection,
    spans: Sequence[Span],
    origin: str,
    tip: Tip,
    watched: Set[bytes] | None = None,
) -> None:
    """Call in the transaction that stores the rows.

    With `watched`, the spans are `EVERYONE`'s, and are recorded for each of those addresses only.
    """
    each = [None] if watched is None else sorted(watched)
    details = {"origin": origin, "final": tip.final, "tip": tip.hash, "watched": each}
    driver(db).execute(_RECORD, span_arrays(spans) | details)


def find_gaps(
    db: Connection,
    addresses: Collection[bytes],
    kinds: Iterable[Kind],
    first: int,
    last: int,
    tip_hash: bytes | None,
) -> dict[bytes, list[Span]]:
    """What is not stored of these histories; whole ones are left out.

    Provisional blocks count if they were read under `tip_hash`, or if that is None.
    """
    gaps: dict[bytes, list[Span]] = defaultdict(list)
    if first <= last:
        wanted = {"addresses": list(addresses), "kinds": [int(kind) for kind in kinds]}
        bounds = {"first": first, "last": last, "tip": tip_hash}
        for address, kind, start, end in driver(db).execute(_GAPS, wanted | bounds, binary=True):
            gaps[address].append(Span(address, Kind(kind), start, end))
    return dict(gaps)


def read_by_others(db: Connection, origins: Collection[str], first: int, last: int) -> set[bytes]:
    """The addresses of which some other origin has given any of these blocks."""
    found = driver(db).execute(
        """SELECT address FROM coverage WHERE origin <> ALL(%s)
           AND (final + provisional) && int4range(%s::int, %s::int, '[]')""",
        [list(origins), first, last],
    )
    return {address for (address,) in found}


def kinds_of_dataset(db: Connection) -> set[Kind] | None:
    """Those of which anything is covered. None unless files or a backfill have given some."""
    query = (
        f"SELECT kind, bool_or(origin = '{FILE_ORIGIN}' OR address = '') FROM coverage GROUP BY 1"
    )
    found = dict(driver(db).execute(query).fetchall())
    return set(map(Kind, found)) if any(found.values()) else None


def count_imported(db: Connection) -> int:
    """The rows from files that no provider has yet confirmed, replaced or denied."""
    found = driver(db).execute(
        f"""SELECT count(*) FROM transfers WHERE origin = '{FILE_ORIGIN}'
            AND EXISTS (SELECT FROM coverage WHERE origin = '{FILE_ORIGIN}')"""
    )
    return int(found.fetchall()[0][0])


def forget_coverage(db: Connection, span: Span) -> None:
    """The span counts as unread again. Its rows stay."""
    driver(db).execute(
        """UPDATE coverage SET final = final - blocks, provisional = provisional - blocks
           FROM int4multirange(int4range(%s::int, %s::int, '[]')) AS blocks
           WHERE address = %s AND kind = %s""",
        [span.first, span.last, span.address, int(span.kind)],
    )


def newest_block(db: Connection) -> int | None:
    """The last block that the store knows anything about."""
    found = driver(db).execute(
        """SELECT greatest((SELECT max(block) FROM transfers),
                           (SELECT max(upper(final + provisional)) - 1 FROM coverage))"""
    )
    block: int | None = found.fetchall()[0][0]
    return block
