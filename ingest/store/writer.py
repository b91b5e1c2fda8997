"""Bulk writes: COPY into a staging table, then one merge."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence, Set
from dataclasses import dataclass, field

from msgspec.structs import astuple
from sqlalchemy import Connection

from ingest.store.coverage import (
    EVERYONE,
    FILE_ORIGIN,
    Span,
    Tip,
    record_coverage,
    span_arrays,
)
from ingest.store.database import Store, driver
from ingest.store.omissions import Unlisted, note_omissions, remove_unlisted
from ingest.store.tokens import save_tokens
from ingest.tokens import Token
from ingest.transfer import Kind, Transfer


@dataclass
class FetchedPage:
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
_TYPES = "int4 int8 bytea int2 bytea bytea bytea numeric bool int4 int8 numeric int8 bool text int4"
COPY_TYPES = _TYPES.split()

STAGING = f"""
CREATE TEMP TABLE IF NOT EXISTS staged ON COMMIT DELETE ROWS AS
SELECT {COLUMNS}, 0 AS piece FROM transfers WITH NO DATA
"""

# A transaction is identified by its hash. Explorers give no log or trace index, so any other row
# is identified by its content, and by a count of equal rows within one piece: a whole reading of
# its block. Two pieces that hold the same transfer thus give one row.
_UNNUMBERED = COLUMNS.removesuffix(", repeat")
_FRESH_WITH = f"""
fresh AS MATERIALIZED (
    SELECT {_UNNUMBERED}, 0 AS repeat, substr(tx_hash, 17) AS fingerprint {{more}}
    FROM staged WHERE kind = {Kind.NORMAL.value}
    UNION ALL
    SELECT {COLUMNS}, substr(sha256(content || int4send(repeat)), 1, 16) {{more}}
    FROM (
        SELECT {_UNNUMBERED}, content, piece,
               (row_number() OVER (PARTITION BY piece, sender, block, content))::int - 1 AS repeat
        FROM staged, LATERAL (SELECT tx_hash || receiver || int2send(kind) || boolsend(failed)
                                     || asset || value::text::bytea AS content) AS identity
        WHERE kind <> {Kind.NORMAL.value}
    ) AS numbered
)"""
FRESH = _FRESH_WITH.format(more="")

# A payee's history may come without the nonce that the sender's gave.
_FETCHED = ", ".join(
    "coalesce(excluded.nonce, held.nonce)" if name == "nonce" else f"excluded.{name}"
    for name in Transfer.__struct_fields__
)
_INSERT_FETCHED = f"""
INSERT INTO transfers AS held ({COLUMNS}, fingerprint, origin)
SELECT DISTINCT ON (sender, block, fingerprint) {COLUMNS}, fingerprint, %(origin)s FROM fresh
ORDER BY sender, block, fingerprint, nonce
"""
_KEY = "sender, block, fingerprint, receiver"
# Stores what was fetched. Returns each row that belongs in an address's history and was not listed
# there: a stored one that a page lacks, or a new one whose other party has been read without it.
# The last column says whether any of the pages has it.
_MERGE_FETCHED = f"""
WITH {_FRESH_WITH.format(more=", piece")},
merged AS (
    {_INSERT_FETCHED}
    ON CONFLICT (sender, block, fingerprint) DO UPDATE
    SET ({COLUMNS}, origin) = ({_FETCHED}, excluded.origin)
    WHERE held.origin = '{FILE_ORIGIN}'
       OR ({", ".join(f"held.{c}" for c in Transfer.__struct_fields__)})
          IS DISTINCT FROM ({_FETCHED})
    RETURNING {_KEY}, kind, xmax = 0 AS is_new
),
spans AS (
    SELECT * FROM unnest(
        %(addresses)b::bytea[], %(kinds)b::smallint[], %(firsts)b::int[], %(lasts)b::int[]
    ) WITH ORDINALITY AS span (address, kind, first, last, number)
),
listed AS MATERIALIZED (SELECT address, {_KEY} FROM fresh JOIN spans ON number = piece + 1),
forgiven AS (
    DELETE FROM omissions WHERE (address, sender, block, fingerprint) IN (
        SELECT address, sender, block, fingerprint FROM listed)
),
unlisted AS MATERIALIZED (
    SELECT address, held.* FROM spans AS span, LATERAL (
        SELECT {_KEY} FROM transfers
        WHERE sender = address AND block BETWEEN first AND last AND kind = span.kind
        UNION ALL
        SELECT {_KEY} FROM transfers
        WHERE receiver = address AND block BETWEEN first AND last AND kind = span.kind
        UNION ALL
        SELECT {_KEY} FROM transfers
        WHERE address = '' AND block BETWEEN first AND last AND kind = span.kind
        OFFSET 0
    ) AS held WHERE NOT %(add_only)s
    UNION ALL
    SELECT party, {_KEY} FROM merged, unnest(ARRAY[sender, receiver]) AS party
    WHERE is_new AND NOT %(of_blocks)s AND (
        SELECT bool_or(final @> block OR provisional @> block AND tip = %(tip)s) FROM coverage
        WHERE address = party AND kind = merged.kind AND origin <> '{FILE_ORIGIN}')
    EXCEPT TABLE listed
),
stale AS MATERIALIZED (
    SELECT {_KEY} FROM unlisted EXCEPT SELECT {_KEY} FROM fresh WHERE EXISTS (TABLE unlisted)
)
SELECT unlisted.*, ({_KEY}) NOT IN (TABLE stale) FROM unlisted
WHERE %(watched)b::bytea[] IS NULL
   OR sender IN (SELECT unnest(%(watched)b::bytea[]))
   OR receiver IN (SELECT unnest(%(watched)b::bytea[]))
"""


def write_pages(
    store: Store,
    pages: Sequence[FetchedPage],
    tip: Tip,
    watched: Set[bytes] | None = None,
    *,
    add_only: bool = False,
) -> None:
    """Replaces what was stored for each page's range. Rows and coverage commit together.

    A final row that the other party's history has is kept, and noted as an omission. With
    `watched`, the pages are of whole blocks, less what touches none of those addresses.
    """
    by_origin = defaultdict(list)
    for page in pages:
        by_origin[page.origin].append(page)
    for origin, group in by_origin.items():
        spans = [Span(page.address, page.kind, page.first, page.last) for page in group]
        details = {
            "origin": origin,
            "watched": None if watched is None else list(watched),
            "add_only": add_only,
            "tip": tip.hash,
            "of_blocks": all(page.address == EVERYONE for page in group),
        }
        with store.transaction() as db:
            stage(db, (page.transfers for page in group))
            record_coverage(db, spans, origin, tip, watched)
            if details["of_blocks"] and _hold_nothing(db, spans):  # so there is nothing to merge
                driver(db).execute(f"WITH {FRESH} {_INSERT_FETCHED}", {"origin": origin})
            else:
                found = driver(db).execute(_MERGE_FETCHED, span_arrays(spans) | details).fetchall()
                stale = [Unlisted(*row) for *row, is_fresh in found if not is_fresh]
                fresh = [Unlisted(*row) for *row, is_fresh in found if is_fresh]
                note_omissions(db, stale, tip.final)
                note_omissions(db, fresh, tip.number)  # no reorg explains these
                remove_unlisted(db, stale)
            save_tokens(db, [token for page in group for token in page.tokens])


def _hold_nothing(db: Connection, spans: Sequence[Span]) -> bool:
    """Whether no transfer is stored in their blocks. Ask only when it is the turn to merge."""
    blocks = min(span.first for span in spans), max(span.last for span in spans)
    lowest = "SELECT min(block) FROM transfers WHERE block BETWEEN %s AND %s"
    return driver(db).execute(lowest, blocks, prepare=False).fetchone() == (None,)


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
