"""Writes the transfers of users' files.

Each file's claim to a transfer is kept: as the stored row, or else in `spare_transfers`. What is
stored thus depends only on which imports stand, and any of them can be taken back.
"""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from itertools import groupby, islice
from typing import Any, Literal

from msgspec.structs import astuple
from sqlalchemy import Connection

from ingest.store.coverage import FILE_ORIGIN
from ingest.store.database import driver
from ingest.store.import_claims import Claim, choose
from ingest.store.writer import COLUMNS, COPY_TYPES, FRESH, STAGING, stage
from ingest.transfer import Kind, Transfer

_BATCH = 25_000
_KINDS = tuple(Kind)
_CLAIM = f"{COLUMNS}, fingerprint"
_PLACE = "sender, block, tx_hash"
_FILE = "coalesce(import_file, 0)"  # rows from before imports were recorded are file 0's
# deferred: token and internal rows, which wait for the end of their file
# contested: the transactions about which files differ; claims: all that files say of those
# judged: the claims, marked as chosen or not; displaced: the rows that were stored before
_SCRATCH = f"""
{STAGING};
CREATE TEMP TABLE deferred (LIKE staged) ON COMMIT DROP;
CREATE TEMP TABLE contested ON COMMIT DROP AS SELECT {_PLACE} FROM transfers WITH NO DATA;
CREATE TEMP TABLE displaced ON COMMIT DROP AS SELECT {_CLAIM}, import_file FROM transfers LIMIT 0;
CREATE TEMP TABLE claims (LIKE displaced) ON COMMIT DROP;
CREATE TEMP TABLE judged (LIKE displaced, chosen bool) ON COMMIT DROP
"""

# A file adds nothing where a provider has given the whole truth: its amounts may be rounded.
_UNFETCHED = f"""(
    NOT EXISTS (SELECT FROM coverage WHERE origin <> '{FILE_ORIGIN}')
    OR NOT EXISTS (
        SELECT FROM coverage
        WHERE address IN (sender, receiver, '') AND coverage.kind = claim.kind
          AND origin <> '{FILE_ORIGIN}' AND final + provisional @> block))"""

_ANY_IMPORTED = f"SELECT EXISTS (SELECT FROM transfers WHERE origin = '{FILE_ORIGIN}')"
_MERGE = f"""
WITH {FRESH},
offered AS MATERIALIZED (
    SELECT DISTINCT ON (sender, block, fingerprint) {_CLAIM} FROM fresh AS claim WHERE {_UNFETCHED}
    ORDER BY sender, block, fingerprint, gas_used IS NULL
),
held AS MATERIALIZED (
    SELECT found.*
    FROM (SELECT DISTINCT sender, block FROM offered WHERE %(rivals)s) AS near, LATERAL (
        SELECT {_CLAIM} FROM transfers
        WHERE sender = near.sender AND block = near.block AND origin = '{FILE_ORIGIN}' OFFSET 0
    ) AS found
),
contest AS (
    INSERT INTO contested
    SELECT {_PLACE}
    FROM (TABLE held EXCEPT SELECT * FROM offered WHERE EXISTS (TABLE held)) AS differing
    INTERSECT SELECT {_PLACE} FROM offered WHERE EXISTS (TABLE held)
),
spare AS (
    INSERT INTO spare_transfers ({_CLAIM}, import_file)
    SELECT *, %(file)s FROM offered
    WHERE EXISTS (TABLE held) AND EXISTS (
        SELECT FROM transfers
        WHERE (sender, block, fingerprint) = (offered.sender, offered.block, offered.fingerprint)
          AND origin = '{FILE_ORIGIN}' OFFSET 0)
)
INSERT INTO transfers ({_CLAIM}, import_file, origin)
SELECT *, %(file)s, '{FILE_ORIGIN}' FROM offered ON CONFLICT DO NOTHING
"""

_KEPT = f"""
SELECT {_CLAIM} FROM transfers WHERE origin = '{FILE_ORIGIN}' AND import_file = %(but)s
UNION ALL SELECT {_CLAIM} FROM spare_transfers WHERE import_file = %(but)s"""
_IS_WITHDRAWN = f"""{_FILE} = ANY(%(files)s) AND NOT EXISTS (
    SELECT FROM kept
    WHERE (kept.sender, kept.block, kept.fingerprint, kept.receiver, kept.value, kept.failed)
        = (own.sender, own.block, own.fingerprint, own.receiver, own.value, own.failed))
"""
_WITHDRAW = f"""
WITH kept AS MATERIALIZED ({_KEPT}),
stored AS (
    DELETE FROM transfers AS own WHERE origin = '{FILE_ORIGIN}' AND {_IS_WITHDRAWN}
    RETURNING {_CLAIM}, import_file
),
spare AS (DELETE FROM spare_transfers AS own WHERE {_IS_WITHDRAWN} RETURNING {_PLACE}),
noted AS (INSERT INTO displaced TABLE stored),
contest AS (
    INSERT INTO contested
    (SELECT {_PLACE} FROM stored UNION TABLE spare) INTERSECT SELECT {_PLACE} FROM spare_transfers
)
SELECT kind, count(*) FROM stored GROUP BY kind
"""

_GATHER = f"""
WITH places AS (SELECT DISTINCT * FROM contested),
stored AS (
    DELETE FROM transfers
    WHERE origin = '{FILE_ORIGIN}' AND ({_PLACE}) IN (TABLE places) RETURNING {_CLAIM}, {_FILE}
),
spare AS (
    DELETE FROM spare_transfers WHERE ({_PLACE}) IN (TABLE places) RETURNING {_CLAIM}, import_file
),
noted AS (INSERT INTO displaced TABLE stored),
gathered AS (
    INSERT INTO claims SELECT * FROM (TABLE stored UNION TABLE spare) AS claim WHERE {_UNFETCHED}
)
SELECT count(*) FROM stored
"""
_CLAIMS = f"""
SELECT claims.*, coalesce(import_id, 0) FROM claims LEFT JOIN import_files ON id = import_file
ORDER BY {_PLACE}
"""
_STORE_JUDGED = f"""
WITH spare AS (
    INSERT INTO spare_transfers ({_CLAIM}, import_file)
    SELECT {_CLAIM}, import_file FROM judged WHERE NOT chosen
)
INSERT INTO transfers ({_CLAIM}, import_file, origin)
SELECT {_CLAIM}, import_file, '{FILE_ORIGIN}' FROM judged WHERE chosen ON CONFLICT DO NOTHING
"""
# A row whose block was estimated gives way to the same transfer at its true block.
_ESTIMATING = "SELECT id FROM import_files WHERE estimates_blocks"
_RECALL_ESTIMATED = f"""
INSERT INTO contested SELECT {_PLACE} FROM spare_transfers WHERE import_file IN ({_ESTIMATING})
"""
_SPARE_ESTIMATED = f"""
WITH gone AS (
    DELETE FROM transfers AS own
    WHERE origin = '{FILE_ORIGIN}' AND import_file IN ({_ESTIMATING}) AND EXISTS (
        SELECT FROM transfers
        WHERE (sender, tx_hash, receiver, asset)
            = (own.sender, own.tx_hash, own.receiver, own.asset)
          AND (origin <> '{FILE_ORIGIN}' OR {_FILE} NOT IN ({_ESTIMATING})))
    RETURNING {_CLAIM}, import_file
)
INSERT INTO spare_transfers ({_CLAIM}, import_file) TABLE gone
"""
_SUBSTANCE = f"{_PLACE}, kind, receiver, asset, value, failed"
_CORRECTED = f"""
SELECT count(*) FROM (
    SELECT {_SUBSTANCE} FROM displaced
    WHERE {_FILE} NOT IN (SELECT id FROM import_files WHERE import_id = %s)
    EXCEPT ALL SELECT {_SUBSTANCE} FROM judged WHERE chosen
) AS gone
"""


class ImportWriter:
    """One to a transaction, which it makes the only writer of transfers. End with `settle`."""

    def __init__(self, db: Connection) -> None:
        self._db, self._cursor = db, driver(db).cursor()
        self._cursor.execute(_SCRATCH)
        stage(db, [])  # for the turn to merge
        self._has_rivals: bool = self._cursor.execute(_ANY_IMPORTED).fetchall()[0][0]
        self.growth = 0  # of the number of stored transfers

    def write(self, file: int, rows: Iterable[tuple[int, Transfer]]) -> int:
        """Adds and counts a file's transfers. Each comes with its piece: one export or reply.

        Equal token or internal rows within one piece are separate transfers.
        """
        cursor, rows, has_deferred, count = self._cursor, iter(rows), False, 0
        # Postgres merges one batch of transactions while Python reads the next. Other rows wait
        # for the end, since their identity depends on the whole piece.
        merging: Future[None] | None = None
        with ThreadPoolExecutor(1) as postgres:
            while batch := list(islice(rows, _BATCH)):
                count += len(batch)
                normal = [transfer for _, transfer in batch if not transfer.kind]  # NORMAL is 0
                if merging:
                    merging.result()
                if len(normal) < len(batch):
                    has_deferred = True
                    others = ((*astuple(t), piece) for piece, t in batch if t.kind)
                    self._copy("deferred", ["int4"], others)
                if normal:
                    stage(self._db, [normal])
                    merging = postgres.submit(self._merge, file)
        if merging:
            merging.result()
        if has_deferred:
            cursor.execute("INSERT INTO staged TABLE deferred; TRUNCATE deferred")
            self._merge(file)
        self._has_rivals = True
        return count

    def withdraw(self, files: Sequence[int], but: int | None = None) -> set[Kind]:
        """Takes back these files' claims, but for those that the file `but` repeats.

        Returns the kinds of the stored rows that went.
        """
        details = {"files": list(files), "but": but}
        with self._without("nestloop"):
            gone = dict(self._cursor.execute(_WITHDRAW, details, prepare=False).fetchall())
        self.growth -= sum(gone.values())
        return set(map(Kind, gone))

    def settle(self, import_id: int) -> int:
        """Decides between the files that differ. Counts the rows of other imports that gave way."""
        cursor = self._cursor
        if has_estimates := cursor.execute(_ESTIMATING).fetchone():
            cursor.execute(_RECALL_ESTIMATED)
        with self._without("nestloop"):
            if cursor.execute("SELECT FROM contested LIMIT 1").rowcount:
                self._judge_contested()
            if has_estimates:
                self.growth -= cursor.execute(_SPARE_ESTIMATED).rowcount
        corrected: int = cursor.execute(_CORRECTED, [import_id]).fetchall()[0][0]
        return corrected

    @contextmanager
    def _without(self, plan: Literal["nestloop", "seqscan"]) -> Iterator[None]:
        """Bars a plan. With no statistics of new rows, Postgres would compare each with each."""
        self._cursor.execute(f"SET LOCAL enable_{plan} = off")
        yield
        self._cursor.execute(f"SET LOCAL enable_{plan} TO DEFAULT")

    def _judge_contested(self) -> None:
        cursor = self._cursor
        self.growth -= cursor.execute(_GATHER).fetchall()[0][0]
        with driver(self._db).cursor("claims", binary=True) as found:
            found.itersize = _BATCH
            places = groupby(map(_claim, found.execute(_CLAIMS)), _place)
            rows = (row for _, claims in places for row in _judge(list(claims)))
            while batch := list(islice(rows, _BATCH)):
                self._copy("judged", ["bytea", "int4", "bool"], batch)
        self.growth += cursor.execute(_STORE_JUDGED).rowcount

    def _merge(self, file: int) -> None:
        details = {"file": file, "rivals": self._has_rivals}
        with self._without("seqscan"):
            self.growth += self._cursor.execute(_MERGE, details, prepare=False).rowcount
        self._cursor.execute("TRUNCATE staged")

    def _copy(self, table: str, more_types: list[str], rows: Iterable[Sequence[object]]) -> None:
        with self._cursor.copy(f"COPY {table} FROM STDIN (FORMAT binary)") as copy:
            copy.set_types([*COPY_TYPES, *more_types])
            for row in rows:
                copy.write_row(row)


def _claim(row: Sequence[Any]) -> Claim:
    block, timestamp, tx_hash, kind, sender, receiver, asset, value, *more = row[:-3]
    said: tuple[Any, ...]
    said = (block, timestamp, tx_hash, _KINDS[kind], sender, receiver, asset, int(value), *more)
    return Claim(Transfer(*said), *row[-3:])


def _place(claim: Claim) -> tuple[bytes, int, bytes]:
    return claim.transfer.sender, claim.transfer.block, claim.transfer.tx_hash


def _judge(claims: list[Claim]) -> list[tuple[object, ...]]:
    chosen = set(choose(claims))
    return [(*astuple(c.transfer), c.fingerprint, c.file, c in chosen) for c in claims]
