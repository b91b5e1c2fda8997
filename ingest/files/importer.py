"""Stores the transfers of users' files: all of them, or none."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter
from pathlib import Path

from sqlalchemy import Connection, select

from ingest.address import parse_address
from ingest.errors import InputError
from ingest.files.addresses import read_addresses
from ingest.files.decoder import Decoder
from ingest.files.hash_conflicts import HashConflicts
from ingest.files.job import UNIT_DECIMALS, DecimalMark, FileReport, Job, Unit
from ingest.files.lookups import Lookups
from ingest.store import schema
from ingest.store.coverage import EVERYONE, FILE_ORIGIN, Span, Tip, record_coverage
from ingest.store.database import Store
from ingest.store.import_writer import write_imported
from ingest.store.tokens import MAX_DECIMALS, save_tokens
from ingest.tokens import KNOWN_TOKENS
from ingest.transfer import Transfer

_SUFFIXES = {".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".parquet"}
_EXPLORER_CAPS = (1_000, 5_000, 10_000)


@dataclass
class ImportResult:
    files: list[FileReport]
    transfers: int  # in the files
    added: int  # new to the store
    left_out: int  # transfers that could not be stored; the files' notes say why
    last_block: int | None
    covered_addresses: int  # whose histories now count as whole, up to `last_block`
    covered_kinds: list[str]


def import_files(
    store: Store,
    paths: Sequence[str | Path],
    complete_for: str | Path | Sequence[str | Path] | None = None,
    *,
    unit: Unit | None = None,
    decimals: Mapping[str, int] | None = None,
    decimal_mark: DecimalMark | None = None,
    approximate: bool = False,
    on_progress: Callable[[int], None] = lambda transfers: None,
) -> ImportResult:
    """Imports files, or folders of them, telling each one's format by its columns.

    complete_for: addresses, or files of them, whose whole histories the files hold.
    unit: of an edge list's amounts, where its header does not say.
    decimals: by token address, for files that give amounts in whole tokens.
    approximate: accept rounded amounts, and estimate what a file leaves out.
    """
    if unit not in (None, *UNIT_DECIMALS) or decimal_mark not in (None, ".", ","):
        raise InputError("The unit must be wei, gwei or eth, and the decimal mark . or ,")
    files = _expand(paths)
    listed = [complete_for] if isinstance(complete_for, str | Path) else complete_for
    whole = [] if listed is None else read_addresses(listed)
    reports = [FileReport(path) for path in files]
    with (
        closing(Lookups(store, files)) as lookups,
        closing(HashConflicts()) as conflicts,
        store.transaction() as db,
    ):
        job = Job(
            lookups,
            conflicts,
            _decimals(db, decimals or {}),
            unit,
            decimal_mark,
            approximate,
            on_progress,
        )
        added = write_imported(db, _pieces(job, reports))
        conflicts.refuse()
        save_tokens(db, job.tokens.values())
        _claim_chain(store, job)
        last = job.last_block
        kinds = sorted(job.kinds - job.left_out.keys()) if whole and last is not None else []
        if kinds and last is not None:
            spans = [Span(EVERYONE, kind, 0, last) for kind in kinds]
            record_coverage(db, spans, FILE_ORIGIN, Tip(last, b"", last), set(whole))
    for report in reports:
        if kinds and report.transfers + report.left_out in _EXPLORER_CAPS:
            report.notes.append("It is as long as an explorer's longest export. Was it cut off?")
    return ImportResult(
        reports,
        job.transfers,
        added,
        job.left_out.total(),
        last,
        len(whole) if kinds else 0,
        [str(kind) for kind in kinds],
    )


def _expand(paths: Sequence[str | Path]) -> list[Path]:
    files: list[Path] = []
    for path in map(Path, [paths] if isinstance(paths, str | Path) else paths):
        if path.is_dir():
            inside = (each for each in path.rglob("*") if each.suffix.lower() in _SUFFIXES)
            files += sorted(filter(Path.is_file, inside))
        elif path.is_file():
            files.append(path)
        else:
            raise InputError(f"There is no file {path}. Nothing was imported.")
    if not files:
        raise InputError("There is no CSV, JSON or Parquet file to import.")
    return list(dict.fromkeys(files))


def _decimals(db: Connection, given: Mapping[str, int]) -> dict[bytes, int]:
    if not all(0 <= count <= MAX_DECIMALS for count in given.values()):
        raise InputError(f"A token's decimals must be from 0 to {MAX_DECIMALS}.")
    tokens = schema.tokens.c
    stored = db.execute(select(tokens.address, tokens.decimals).where(tokens.decimals.is_not(None)))
    return {
        **{address: count for address, count in stored},  # noqa: C416
        **{parse_address(address): count for address, count in given.items()},
        **{address: token.decimals or 0 for address, token in KNOWN_TOKENS.items()},
    }


def _pieces(job: Job, reports: list[FileReport]) -> Iterator[Iterator[Transfer]]:
    for report in reports:
        for _, piece in groupby(Decoder(job, report).transfers(), itemgetter(0)):
            yield map(itemgetter(1), piece)


def _claim_chain(store: Store, job: Job) -> None:
    chain_ids = [chain_id for chain_id in job.chain_ids if chain_id]
    if len(chain_ids) > 1 or any(chain_id >> 63 for chain_id in chain_ids):
        raise InputError("The files are not all of one chain. Nothing was imported.")
    for chain_id in chain_ids:
        store.claim_chain(chain_id, "A file")
