"""Decides what each row of one file is: which kind of transfer, and whether it failed."""

import hashlib
import re
from collections.abc import Iterator
from contextlib import closing
from itertools import islice

from msgspec.structs import replace

from ingest.asset import contract_of, is_nft, nft_key
from ingest.errors import InputError
from ingest.files.advice import refusal
from ingest.files.assets import Assets
from ingest.files.chain_names import chain_named, name_chain
from ingest.files.columns import Fields, column_option
from ingest.files.converter import Converter
from ingest.files.formats import (
    ALL_NFTS,
    COMPANIONS,
    EDGES,
    EXPLORER_ROWS,
    FAILS_WITH_CALLER,
    HIDES_FAILURES,
    INTERNAL,
    MANY_CHAINS,
    NEEDS_OUTCOME,
    NORMAL,
    ROUNDS_AMOUNTS,
    TOKEN,
    UNIQUE_HASHES,
    UNIT_DECIMALS,
    ZERO_IS_SUCCESS,
)
from ingest.files.job import FileReport, ImportJob, LeftOutError, Remarks
from ingest.files.kinds import coin_kind, stated_kind
from ingest.files.layouts import Head, Layout, layout_of, role_of
from ingest.files.nfts import UnreadNftError, nfts_of
from ingest.files.overlooked import require_none_overlooked
from ingest.files.records import read_records
from ingest.files.spelling import words_of
from ingest.files.traces import Traces
from ingest.files.unknown_columns import UnknownCells
from ingest.files.unpack import File
from ingest.files.values import NOTHING, UnclearCellError, quoted
from ingest.files.vocabulary import Said, has_failed, is_coin_word
from ingest.kinds import NFT_KINDS
from ingest.transfer import Kind, Transfer

_PROGRESS_ROWS = 10_000
_FIRST_ROWS = 5
_FLAGS = ("is_error", "status", "tx_status", "is_internal", "from_contract")
_APPROVAL_EVENTS = re.compile(r"\b(evt approval|approval (events?|logs?)|approvals)\b")
_SAMPLE_ROWS = 200
_NO_HASH = "0x" + "00" * 32
_UNMARKED = "This format does not mark failed transactions, so every row counts as paid."
_ROUNDED = "Etherscan's pages round amounts. An exact file or a crawl with --refetch replaces them."


class Decoder:
    def __init__(self, job: ImportJob, file: File, report: FileReport) -> None:
        self._job, self._file, self._report = job, file, report
        self._remarks = Remarks(job.approximate)
        self._converter = Converter(job, file, self._remarks)
        self._traces = Traces(job.lookups, self._converter, self._remarks)
        self._assets = Assets(job, file.name)
        self._unknown = UnknownCells(job.chain)
        self._head, self._place = Head(("",)), file.name
        self._unread = ""  # what the rows that were skipped are
        self._layout: Layout
        self._layouts: set[Layout] = set()

    def transfers(self) -> Iterator[tuple[int, Transfer]]:
        """Each with the number of the piece of the file that holds it."""
        job, report, remarks = self._job, self._report, self._remarks
        for head, line, cells in read_records(self._file, job.roles):
            remarks.line = line
            try:
                if head is not self._head:
                    self._begin(head)
                if not cells or self._layout.format in COMPANIONS:
                    continue
                transfers = self._decode(cells)
            except LeftOutError as gap:
                job.unwhole_kinds.update(Kind if gap.kind is None else [gap.kind])
                report.left_out += 1
                remarks.note(f"left out, as {gap.reason}", gap.example)
                continue
            except ValueError as error:
                where = f", {remarks.place}" if cells else ""
                why = self._unclear(str(error), cells) if type(error) is UnclearCellError else error
                raise refusal(f"{report.path}{where}", why) from why
            for transfer in transfers:
                if transfer:
                    self._count(transfer)
                    yield head.piece, transfer
        self._end()

    def _count(self, transfer: Transfer) -> None:
        job, report = self._job, self._report
        report.transfers += 1
        job.transfers += 1
        if report.transfers <= _FIRST_ROWS:
            job.first_rows.append((report.path, transfer))
        if not job.transfers % _PROGRESS_ROWS:
            job.on_progress(job.transfers)
        job.kinds.add(transfer.kind)
        if transfer.block > job.last_block:
            job.last_block = transfer.block
        if not transfer.failed:
            if (asset := transfer.asset) and is_nft(asset):
                asset = nft_key(contract_of(asset), 0)  # totals are by collection
            job.counts[asset] += 1
            job.sums[asset] += transfer.value

    @property
    def has_estimated_blocks(self) -> bool:
        return self._converter.has_estimated_blocks

    def _begin(self, head: Head) -> None:
        job, report = self._job, self._report
        layout = self._layout = layout_of(head.columns, head.separator, job.roles)
        self._head, self._place = head, f"{report.path}, {head.counting}"
        self._remarks.counting = head.counting
        self._converter.amounts.are_floats = layout.columns.get("value") in head.floats
        if layout in self._layouts:
            return
        self._layouts.add(layout)
        if layout.coin and not is_coin_word(layout.coin, job.chain.coin):
            raise job.another_chain(f"its amounts are in {layout.coin.upper()}")
        if layout.format.kind is TOKEN and _APPROVAL_EVENTS.search(words_of(report.path.name)):
            raise ValueError("by its name it holds approvals, which move nothing")
        missing = [field for field in ("value", "block", "time") if field not in layout.columns]
        if missing and layout.unexplained and layout.format not in COMPANIONS:
            require_none_overlooked(missing, self._first_cells(head, layout))
        job.used_roles.update(name for name, _ in role_of(head.columns, job.roles).values())
        report.formats = list(dict.fromkeys([*report.formats, layout.format.name]))
        report.columns |= layout.meanings()
        report.ignored = list(dict.fromkeys([*report.ignored, *layout.ignored]))

    def _first_cells(self, head: Head, layout: Layout) -> dict[str, list[str]]:
        """Of the columns that are not understood."""
        with closing(read_records(self._file, self._job.roles)) as records:
            own = (cells for other, _, cells in records if cells and other.columns == head.columns)
            rows = list(islice(own, _SAMPLE_ROWS))
        return {name: [row[n].strip() for row in rows] for n, name in layout.unexplained.items()}

    def _end(self) -> None:
        job, report, layouts = self._job, self._report, self._layouts
        if self._unread and not report.transfers + report.left_out:
            raise InputError(f"{report.path} holds only {self._unread}. Nothing was imported.")
        for layout in layouts:
            # A file with no row of its kind still says that there is none.
            kind = layout.format.kind
            if kind is not None and (not report.transfers or "frame_path" in layout.columns):
                job.kinds.add(kind)
            job.kinds.update(NFT_KINDS if ALL_NFTS in layout.traits else ())
        units = {layout.decimals for layout in layouts if layout.format not in COMPANIONS}
        if job.unit and units - {None, UNIT_DECIMALS[job.unit]}:
            report.notes.append(
                "--unit does not apply, as this format has its own unit. If the amounts were "
                "converted, pass --column NAME=value_eth or --column NAME=value_wei."
            )
        traits = {trait for layout in layouts for trait in layout.traits}
        report.notes += self._remarks.lines()
        if doubt := _ROUNDED if ROUNDS_AMOUNTS in traits else self._converter.amounts.doubt():
            report.notes.append(doubt)
        if HIDES_FAILURES in traits:
            report.notes.append(_UNMARKED)

    def _unclear(self, text: str, cells: list[str]) -> ValueError:
        row, columns = self._layout.fields(cells)._asdict(), self._layout.columns
        name = next(columns[field] for field in _FLAGS if row[field].lower() == text.lower())
        return ValueError(
            f"{quoted(text)} in the column {quoted(name)} does not say yes or no. Write 1 or 0. If "
            f"the column does not bear on what was paid, pass {column_option(name, 'ignore')}"
        )

    def _decode(self, cells: list[str]) -> list[Transfer | None]:
        layout, row = self._layout, self._layout.fields(cells)
        if not (row.sender and row.receiver) and "0x" not in "".join(row).lower():
            self._remarks.note("skipped, as there is no address in it")
            return []
        if row.chain and not self._is_of_this_chain(row.chain):
            self._unread = "other chains' rows. Pass --chain with the chain that you mean"
            self._remarks.note("skipped, as it is of another chain; see --chain", row.chain)
            return []
        if "value_in" in layout.columns:
            if not (row.value or row.symbol or row.value_in or row.symbol_in):
                self._remarks.note("skipped, as it moves nothing")
                return []
            row = _one_side(row)
        said = stated_kind(row, layout) if row.kind or row.frame or row.call_type else None
        try:
            nfts = nfts_of(row, layout.format, said)
        except UnreadNftError as lacking:
            self._job.unwhole_kinds.update(NFT_KINDS)
            self._unread = f"NFT transfers, each of which lacks {lacking}"
            self._remarks.note(f"skipped, as the NFT lacks {lacking}")
            return []
        if layout.unknown:
            self._unknown.require_harmless(layout.unknown, cells, row)
        has_place = row.log_index or row.row_id or row.frame_path or row.frame_index
        if has_place and self._repeats(row):
            self._remarks.note("skipped, as the same event or call stands above")
            return []
        if nfts:
            kind, each = nfts
            failed = bool(has_failed(row, False))
            return [self._payment(one, kind, failed, one.asset) for one in each]
        return [self._fungible(row, layout, said)]

    def _fungible(self, row: Fields, layout: Layout, said: Said) -> Transfer | None:
        usual = layout.format.kind
        if asset := self._assets.of(row, layout, said):
            if EXPLORER_ROWS in layout.traits and usual is TOKEN:
                return self._payment(row, TOKEN, False, asset)
            return self._payment(row, TOKEN, bool(has_failed(row, False)), asset)
        if ("frame_path" in layout.columns and usual is INTERNAL) or (
            layout.format is EDGES and row.frame_path
        ):
            return self._traces.decode(row, layout)
        kind = coin_kind(row, layout, said, self._job.kind)
        failed = has_failed(row, kind is INTERNAL, ZERO_IS_SUCCESS in layout.traits)
        if NEEDS_OUTCOME in layout.traits and (failed is None or not (row.receiver or row.created)):
            row, failed = self._with_outcome(row, failed)
        if failed and FAILS_WITH_CALLER in layout.traits:
            return None
        return self._payment(row, kind, bool(failed), "")

    def _repeats(self, row: Fields) -> bool:
        """Equal rows are separate transfers, unless their place in the transaction is the same."""
        places = (row.log_index, row.row_id, row.frame_path, row.frame_index)
        if not row.hash or row.value == "0" or all(p.lower() in NOTHING for p in places):
            return False
        key = hashlib.sha256(ascii((self._file.path, self._head.piece, row)).encode()).digest()
        return bool(self._job.lookups.times_seen(key[:16]))

    def _is_of_this_chain(self, text: str) -> bool:
        job, column = self._job, self._layout.columns["chain"]
        if (named := chain_named(text)) == job.chain.id:
            job.names_its_chain = True
        elif MANY_CHAINS in self._layout.traits:
            return False
        elif named:
            raise job.another_chain(f"its column {quoted(column)} says {name_chain(named)}")
        elif named is None and text.lower() not in NOTHING:
            raise ValueError(
                f"{quoted(text)} in the column {quoted(column)} is no chain that scamgraph knows. "
                f"If every row is of {job.chain.name}, pass {column_option(column, 'ignore')}"
            )
        return True

    def _with_outcome(self, row: Fields, failed: bool | None) -> tuple[Fields, bool]:
        outcome = self._job.lookups.outcome_of(row)
        if failed is None and outcome.succeeded is None:
            self._remarks.assume(
                "the file does not say whether this transaction succeeded",
                "Import it together with its receipts or traces",
                "transactions count as successful",
            )
        completed = row._replace(
            created=row.created or outcome.created,
            gas_used=row.gas_used or outcome.gas_used,
            gas_price=outcome.gas_price or row.gas_price,
        )
        return completed, outcome.succeeded == 0 if failed is None else failed

    def _payment(self, row: Fields, kind: Kind, failed: bool, asset: str) -> Transfer | None:
        layout, job = self._layout, self._job
        if row.hash or layout.format is not EDGES:
            transfer = self._converter.convert(row, layout, kind, failed, asset)
            if transfer and kind is NORMAL and UNIQUE_HASHES not in layout.traits:
                place, line, piece = self._place, self._remarks.line, self._head.piece
                if layout.format is not EDGES:
                    job.conflicts.note(transfer, (place, piece, transfer.block), place, line)
                else:
                    job.conflicts.note(transfer, (place, piece), place, line)
                    # Another file may round its amount, but must name the same receiver.
                    job.conflicts.note(replace(transfer, value=0, failed=False), None, place, line)
            return transfer
        transfer = self._converter.convert(row._replace(hash=_NO_HASH), layout, kind, failed, asset)
        return None if transfer is None else self._with_made_up_hash(transfer)

    def _with_made_up_hash(self, transfer: Transfer) -> Transfer:
        """Importing the row again gives the same hash, but an equal row below it gets another."""
        content = hashlib.sha256(_content(transfer).encode()).digest()[:20]
        self._remarks.note("no transaction hash, so one is made up that starts with 24 zeros")
        source = f"{self._report.path} {self._head.piece}".encode(errors="replace")
        repeat = self._job.lookups.times_seen(hashlib.sha256(source + content).digest()[:16])
        digest = hashlib.sha256(content + repeat.to_bytes(4)).digest()
        return replace(transfer, tx_hash=bytes(12) + digest[:20])


def _one_side(row: Fields) -> Fields:
    """Of a row that has columns for what went out and for what came in."""
    if (row.value and row.value_in) or "\n" in row.value + row.value_in:
        reason = "it has several assets, and does not say who paid or got each"
        raise LeftOutError(None, reason, row.hash)
    came_in = row._replace(value=row.value_in, asset=row.asset_in, symbol=row.symbol_in)
    return came_in if row.value_in else row


def _content(transfer: Transfer) -> str:
    """Stored hashes were made from this text, so it must not change with the fields."""
    plain = repr(replace(transfer, tx_index=None, nonce=None, has_calldata=None, memo=None))
    return plain.replace(", nonce=None, has_calldata=None, memo=None", "")
