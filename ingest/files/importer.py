"""Stores the transfers of users' files: all of them, or none."""

import hashlib
import shlex
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import Connection, select

from ingest.address import ZERO_ADDRESS, parse_address, to_hex
from ingest.errors import InputError
from ingest.files.advice import ADDRESS, Option, with_whole_command
from ingest.files.block_times import Clock
from ingest.files.columns import IGNORE, ROLES
from ingest.files.decoder import Decoder
from ingest.files.formats import UNIT_DECIMALS
from ingest.files.hash_conflicts import HashConflicts
from ingest.files.job import DecimalMark, FileReport, ImportJob, Unit
from ingest.files.layouts import Roles
from ingest.files.lists.addresses import read_addresses
from ingest.files.lookups import Lookups
from ingest.files.spelling import column_key
from ingest.files.totals import ImportTotal, SampleRow, first_rows, totals
from ingest.files.unpack import File, find_files, unpack
from ingest.files.vocabulary import is_coin_word
from ingest.store import schema
from ingest.store.database import Store, stored_chain
from ingest.store.imports import NewImport
from ingest.store.tokens import MAX_DECIMALS, listed_tokens, load_tokens, save_tokens
from ingest.text import clean_text
from ingest.transfer import Kind

_EXPLORER_CAPS = (1_000, 5_000, 10_000)
_KINDS = {str(kind): kind for kind in (Kind.NORMAL, Kind.INTERNAL)}
_ANY_TOKEN = "0x" + "11" * 20


@dataclass
class ImportResult:
    files: list[FileReport]
    transfers: int  # in the files
    added: int  # new to the store
    left_out: int  # transfers that could not be stored; the files' notes say why
    last_block: int | None
    covered_addresses: int  # whose histories now count as whole, up to `last_block`
    covered_kinds: list[str]
    id: int | None  # for `imports undo`; None after a dry run
    corrected: int  # rows of earlier imports that gave way
    totals: list[ImportTotal]
    first_rows: list[SampleRow]


def import_files(
    store: Store,
    paths: Sequence[str | Path],
    complete_for: str | Path | Sequence[str | Path] | None = None,
    *,
    unit: Unit | None = None,
    decimals: Mapping[str, int] | None = None,
    decimal_mark: DecimalMark | None = None,
    columns: Mapping[str, str] | None = None,
    token: str | Mapping[str, str] | None = None,
    kind: str | None = None,
    approximate: bool = False,
    dry_run: bool = False,
    on_progress: Callable[[int], None] = lambda transfers: None,
) -> ImportResult:
    """Imports files, or folders of them, telling each one's format by its columns.

    complete_for: addresses, or files of them, whose whole histories the files hold.
    unit: of an edge list's amounts, where its header does not say.
    decimals: by token address, for files that give amounts in whole tokens.
    columns: the role of a column, by its name or number.
    token: the address of the one token in a file that names none, or addresses by token name.
    kind: "normal" or "internal", for payments of the coin that do not tell which they are.
    approximate: accept rounded amounts, and estimate what a file leaves out.
    dry_run: read the files, and store nothing.
    """
    if unit not in (None, *UNIT_DECIMALS) or decimal_mark not in (None, ".", ","):
        raise InputError("The unit must be wei, gwei or eth, and the decimal mark . or ,")
    if kind not in (None, *_KINDS):
        raise InputError("The kind must be normal or internal.")
    tokens = {"": token} if isinstance(token, str) else token or {}
    plain = {"unit": unit, "decimal-mark": decimal_mark, "kind": kind}
    options = [
        *(Option(flag, value) for flag, value in plain.items() if value),
        *(Option("decimals", str(count), address) for address, count in (decimals or {}).items()),
        *(Option("column", role, name) for name, role in (columns or {}).items()),
        *(Option("token", address, name) for name, address in tokens.items()),
        *[Option("approximate")] * approximate,
    ]
    paths = [paths] if isinstance(paths, str | Path) else paths
    listed = [complete_for] if isinstance(complete_for, str | Path) else complete_for
    try:
        return _import(store, paths, listed, options, dry_run, on_progress)
    except InputError as refused:
        words = ["scamgraph", "import", *map(str, paths)]
        words += [word for item in listed or () for word in ("--complete-for", str(item))]
        words += store.chain().in_command

        def try_with(guessed: list[Option]) -> None:
            filled = [o._replace(value=_ANY_TOKEN) if o.value == ADDRESS else o for o in guessed]
            _import(store, paths, None, filled, True, on_progress)

        words += ["--dry-run"] * dry_run
        raise with_whole_command(refused, words, options, try_with) from None


def _import(
    store: Store,
    paths: Sequence[str | Path],
    listed: Sequence[str | Path] | None,
    options: Sequence[Option],
    dry_run: bool,
    on_progress: Callable[[int], None],
) -> ImportResult:
    def option(flag: str) -> dict[str, str]:
        """By the name of a column or token, or else under ""."""
        return {one.name: one.value for one in options if one.flag == flag}

    roles = _roles(columns := option("column"))
    given = {parse_address(address): int(count) for address, count in option("decimals").items()}
    with TemporaryDirectory() as scratch, store.transaction() as db:
        chain = stored_chain(db)
        named = _named_tokens(option("token"), chain.coin)
        whole = set() if listed is None else set(read_addresses(listed, chain.id))
        files = _unpacked(paths, Path(scratch))
        if "" in named and len(files) > 1:
            raise InputError("--token ADDRESS is for one file at a time. Import that file alone.")
        reports = [FileReport(Path(file.name)) for file in files]
        with (
            closing(Lookups(store, files, roles)) as lookups,
            closing(HashConflicts()) as conflicts,
        ):
            known, earlier = _decimals(db, given)
            job = ImportJob(
                chain=chain,
                clock=Clock.of(db, chain),
                lookups=lookups,
                conflicts=conflicts,
                roles=roles,
                decimals=known,
                earlier_decimals=earlier,
                named_tokens=named,
                unit=option("unit").get(""),
                decimal_mark=option("decimal-mark").get(""),
                kind=_KINDS.get(option("kind").get("", "")),
                approximate=bool(option("approximate")),
                on_progress=on_progress,
            )
            new = None if dry_run else NewImport(db, _reading(job, given))
            for file, report in zip(files, reports, strict=True):
                _read(job, file, report, new)
            conflicts.require_none()
        if unused := [name for name in columns if column_key(name) not in job.used_roles]:
            raise InputError(f"No file has the column {unused[0]!r}. Nothing was imported.")
        intact = job.kinds - job.unwhole_kinds
        kinds = sorted(intact) if whole and job.transfers else []
        added = corrected = 0
        if new:
            added, corrected = new.finish(intact)
            save_tokens(db, job.tokens.values(), new.id)
            if kinds:
                new.cover(whole, kinds, job.last_block)
            if job.names_its_chain:
                store.claim_chain(chain.id, "A file")
    for report in reports:
        if kinds and report.transfers + report.left_out in _EXPLORER_CAPS:
            report.notes.append("It is as long as an explorer's longest export. Was it cut off?")
    reports[0].notes += [
        f"--decimals does not apply to {to_hex(address)}, which is known to have {known[address]}."
        for address, count in given.items()
        if known[address] != count
    ]
    return ImportResult(
        reports,
        job.transfers,
        added,
        sum(report.left_out for report in reports),
        job.last_block if job.transfers else None,
        len(whole) if kinds else 0,
        [str(kind) for kind in kinds],
        new.id if new else None,
        corrected,
        totals(job),
        first_rows(job),
    )


def _unpacked(paths: Sequence[str | Path], scratch: Path) -> list[File]:
    files = []
    for path in find_files(paths):
        if not (inside := unpack(path, scratch)):
            raise InputError(f"{path} holds no file or sheet of transfers. Nothing was imported.")
        files += inside
    return files


def _read(job: ImportJob, file: File, report: FileReport, new: NewImport | None) -> None:
    decoder = Decoder(job, file, report)
    if new is None:
        deque(decoder.transfers(), maxlen=0)
        return
    with file.path.open("rb") as raw:
        digest = hashlib.file_digest(raw, "sha256").digest()
    number = new.add_file(clean_text(file.name, 1_000), digest, decoder.transfers())
    if decoder.has_estimated_blocks:
        new.mark_blocks_estimated(number)


def _roles(columns: Mapping[str, str]) -> Roles:
    known = set(map(column_key, ROLES))
    roles = {column_key(name): column_key(role) for name, role in columns.items()}
    for name, role in columns.items():
        if column_key(role) not in known:
            raise InputError(
                f"The column {name!r} cannot be {role!r}. Write --column NAME=ROLE, where NAME is "
                f"the file's own name for it, and ROLE one of {', '.join(ROLES)}."
            )
    taken = [role for role in roles.values() if role != IGNORE]
    if len(set(taken)) < len(taken):
        raise InputError("--column gives two columns the same role. Import such files apart.")
    return tuple(sorted(roles.items()))


def _named_tokens(named: Mapping[str, str], coin: str) -> dict[str, str]:
    def address_of(text: str) -> str:
        return to_hex(ZERO_ADDRESS if is_coin_word(text, coin) else parse_address(text))

    return {name.strip().casefold(): address_of(text) for name, text in named.items()}


def _decimals(
    db: Connection, given: Mapping[bytes, int]
) -> tuple[dict[bytes, int], dict[bytes, int]]:
    """Those that are settled, and those that earlier files gave. A provider's word is the last."""
    if not all(0 <= count <= MAX_DECIMALS for count in given.values()):
        raise InputError(f"A token's decimals must be from 0 to {MAX_DECIMALS}.")
    tokens = schema.tokens.c
    is_unconfirmed = tokens.address.in_(select(schema.import_decimals.c.address))
    stored = select(tokens.address, tokens.decimals, is_unconfirmed)
    settled, earlier = dict(given), dict[bytes, int]()
    for address, count, from_a_file in db.execute(stored.where(tokens.decimals.is_not(None))):
        (earlier if from_a_file else settled)[address] = count
    listed = load_tokens(db, listed_tokens(db)).values()
    return settled | {t.address: t.decimals for t in listed if t.decimals is not None}, earlier


def _reading(job: ImportJob, decimals: Mapping[bytes, int]) -> str:
    """The options that change what a row is taken for, as the command line takes them.

    A later import of the same file compares this text, so its form must stay.
    """
    options = [
        ("--unit", job.unit),
        ("--decimal-mark", job.decimal_mark),
        ("--kind", None if job.kind is None else str(job.kind)),
        *(("--decimals", f"{to_hex(address)}={n}") for address, n in sorted(decimals.items())),
        *(("--column", f"{name}={role}") for name, role in job.roles),
        *(("--token", f"{n}={a}".lstrip("=")) for n, a in sorted(job.named_tokens.items())),
    ]
    return shlex.join(
        word for name, value in options if value for word in (name, clean_text(value))
    )
