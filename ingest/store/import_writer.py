"""Writes the transfers of users' files."""

from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice

from msgspec.structs import astuple
from sqlalchemy import Connection

from ingest.store.coverage import FILE_ORIGIN
from ingest.store.database import driver
from ingest.store.writer import COLUMNS, COPY_TYPES, FRESH, STAGING, stage
from ingest.transfer import Kind, Transfer

_IMPORT_BATCH = 25_000

# A file adds nothing where a provider has given the whole truth: its amounts may be rounded.
# Between files, a transaction that comes with its gas was read with its receipt, and wins.
_MERGE_IMPORTED = f"""
WITH {FRESH},
merged AS (
    INSERT INTO transfers AS held ({COLUMNS}, fingerprint, origin)
    SELECT DISTINCT ON (sender, block, fingerprint) *, '{FILE_ORIGIN}' FROM fresh
    WHERE NOT EXISTS (SELECT FROM coverage WHERE origin <> '{FILE_ORIGIN}')
       OR NOT EXISTS (
            SELECT FROM coverage
            WHERE address IN (sender, receiver, '') AND coverage.kind = fresh.kind
              AND origin <> '{FILE_ORIGIN}' AND final + provisional @> block)
    ORDER BY sender, block, fingerprint, gas_used IS NULL
    ON CONFLICT (sender, block, fingerprint) DO UPDATE
    SET ({COLUMNS}) = ({", ".join(f"excluded.{c}" for c in Transfer.__struct_fields__)})
    WHERE held.origin = '{FILE_ORIGIN}' AND held.gas_used IS NULL AND excluded.gas_used IS NOT NULL
    RETURNING xmax = 0 AS is_new
)
SELECT count(*) FROM merged WHERE is_new
"""


def write_imported(db: Connection, files: Iterable[Iterable[Transfer]]) -> int:
    """Adds the transfers of files, streaming, and says how many were new.

    Equal token or internal rows within one file are separate transfers. Call once a transaction.
    """
    cursor = driver(db).cursor()
    cursor.execute(STAGING)
    cursor.execute("CREATE TEMP TABLE deferred (LIKE staged) ON COMMIT DROP")

    def merge() -> int:
        added: int = cursor.execute(_MERGE_IMPORTED).fetchall()[0][0]
        cursor.execute("TRUNCATE staged")
        return added

    # Postgres merges one batch of transactions while Python reads the next. Other rows wait
    # for the end, since their identity depends on the whole file.
    rows = ((transfer, piece) for piece, file in enumerate(files) for transfer in file)
    merges: list[Future[int]] = []
    with ThreadPoolExecutor(1) as postgres:
        while batch := list(islice(rows, _IMPORT_BATCH)):
            if merges:
                merges[-1].result()
            with cursor.copy("COPY deferred FROM STDIN (FORMAT binary)") as copy:
                copy.set_types([*COPY_TYPES, "int4"])
                for transfer, piece in batch:
                    if transfer.kind != Kind.NORMAL:
                        copy.write_row((*astuple(transfer), piece))
            if normal := [transfer for transfer, _ in batch if transfer.kind == Kind.NORMAL]:
                stage(db, [normal])
                merges.append(postgres.submit(merge))
    merged = sum(future.result() for future in merges)
    cursor.execute("INSERT INTO staged TABLE deferred")
    stage(db, [])  # for the turn to merge
    return merged + merge()
