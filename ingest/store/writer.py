"""Bulk writes: COPY into a staging table, then one merge."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence, Set
from dataclasses import dataclass, field

from msgspec.structs import astuple
from sqlalchemy import Connection

from ingest.store.coverage import (
    FILE_ORIGIN,
    Span,
    Tip,
    record_coverage,
    span_arrays,
)
from ingest.store.database import Store, driver
from ingest.store.tokens import save_tokens
from ingest.tokens import Token
from ingest.transfer import Kind, Transfer


@dataclass
class Page:
    """All transfers of one kind that touch `address`, in blocks `first` to `last`.

    `address` is `EVERYONE` for whole blocks.
    """

    address: bytes
    kind: Kind
    first: int
    last: int
    transfers: list[Transfer]
    origin: str
    tokens: Collection[Token] = field(default_factory=tuple)


COLUMNS = ", ".join(Transfer.__struct_fields__)
_TYPES = "int4 int8 bytea int2 bytea bytea bytea numeric bool int4 int8 numeric int8 bool int4"
COPY_TYPES = _TYPES.split()

STAGING = f"""
CREATE TEMP TABLE IF NOT EXISTS staged ON COMMIT DELETE ROWS AS
SELECT {COLUMNS}, 0 AS piece FROM transfers WITH NO DATA
"""

# A transaction is identified by its hash. Explorers give no log or trace index, so any other row
# is identified by its content, and by a count of equal rows within one piece: a whole reading of
# its block. Two pieces that hold the same transfer thus give one row.
_UNNUMBERED = COLUMNS.removesuffix(", repeat")
FRESH = f"""
fresh AS MATERIALIZED (
    SELECT {_UNNUMBERED}, 0 AS repeat, substr(tx_hash, 17) AS fingerprint
    FROM staged WHERE kind = {Kind.NORMAL.value}
    UNION ALL
    SELECT {COLUMNS}, substr(sha256(content || int4send(repeat)), 1, 16)
    FROM (
        SELECT {_UNNUMBERED}, content,
               (row_number() OVER (PARTITION BY piece, sender, block, content))::int - 1 AS repeat
        FROM staged, LATERAL (SELECT tx_hash || receiver || int2send(kind) || boolsend(failed)
                                     || asset || value::text::bytea AS content) AS identity
        WHERE kind <> {Kind.NORMAL.value}
    ) AS numbered
)"""

# Stores what was fetched, and returns the stored rows that the fetch did not confirm.
_MERGE_FETCHED = f"""
WITH {FRESH},
merged AS (
    INSERT INTO transfers AS held ({COLUMNS}, fingerprint, origin)
    SELECT DISTINCT ON (sender, block, fingerprint) *, %(origin)s FROM fresh
    ON CONFLICT (sender, block, fingerprint) DO UPDATE
    SET ({COLUMNS}, origin) = ({", ".join(f"excluded.{c}" for c in Transfer.__struct_fields__)},
                               excluded.origin)
    WHERE held.origin = '{FILE_ORIGIN}'
       OR ({", ".join(f"held.{c}" for c in Transfer.__struct_fields__)}) IS DISTINCT FROM
          ({", ".join(f"excluded.{c}" for c in Transfer.__struct_fields__)})
),
stale AS MATERIALIZED (
    SELECT held.*
    FROM unnest(%(addresses)b::bytea[], %(kinds)b::smallint[], %(firsts)b::int[], %(lasts)b::int[])
         AS span (address, kind, first, last),
         LATERAL (
            SELECT sender, block, fingerprint, receiver FROM transfers
            WHERE sender = address AND block BETWEEN first AND last AND kind = span.kind
            UNION ALL
            SELECT sender, block, fingerprint, receiver FROM transfers
            WHERE receiver = address AND block BETWEEN first AND last AND kind = span.kind
            UNION ALL
            SELECT sender, block, fingerprint, receiver FROM transfers
            WHERE address = '' AND block BETWEEN first AND last AND kind = span.kind
            OFFSET 0
         ) AS held
    EXCEPT SELECT sender, block, fingerprint, receiver FROM fresh
)
SELECT * FROM stale WHERE %(watched)b::bytea[] IS NULL
UNION
SELECT stale.* FROM stale, unnest(ARRAY[sender, receiver]) AS party
WHERE party IN (SELECT unnest(%(watched)b::bytea[]))
"""

# A row that the merge gave another receiver is among those returned, as it was, and stays.
_DELETE = "DELETE FROM transfers WHERE (sender, block, fingerprint, receiver) = (%s, %s, %s, %s)"


def write_pages(
    store: Store, pages: Sequence[Page], tip: Tip, watched: Set[bytes] | None = None
) -> None:
    """Replaces what was stored for each page's range. Rows and coverage commit together.

    With `watched`, the pages are of whole blocks, less what touches none of those addresses.
    """
    by_origin = defaultdict(list)
    for page in pages:
        by_origin[page.origin].append(page)
    for origin, group in by_origin.items():
        spans = [Span(page.address, page.kind, page.first, page.last) for page in group]
        details = {"origin": origin, "watched": None if watched is None else list(watched)}
        with store.transaction() as db:
            stage(db, (page.transfers for page in group))
            stale = driver(db).execute(_MERGE_FETCHED, span_arrays(spans) | details)
            if keys := stale.fetchall():
                driver(db).cursor().executemany(_DELETE, keys)
            record_coverage(db, spans, origin, tip, watched)
            save_tokens(db, [token for page in group for token in page.tokens])


def stage(db: Connection, pieces: Iterable[Iterable[Transfer]]) -> None:
    """Copies the pieces in, then waits for the turn to merge."""
    cursor = driver(db).cursor()
    cursor.execute(STAGING)
    with cursor.copy(f"COPY staged ({COLUMNS}, piece) FROM STDIN (FORMAT binary)") as copy:
        copy.set_types([*COPY_TYPES, "int4"])
        write = copy.write_row
        for number, transfers in enumerate(pieces):
            piece = (number,)
            for transfer in transfers:
                write(astuple(transfer) + piece)
    # Two writers that met the same rows in another order would deadlock.
    cursor.execute("SELECT pg_advisory_xact_lock(hashtext('scamgraph merge'))")
