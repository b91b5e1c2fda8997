"""Decides what each row of one file is: which kind of transfer, and whether it failed."""

import hashlib
import re
from collections.abc import Iterator
from functools import lru_cache

from msgspec.structs import replace

from ingest.errors import InputError
from ingest.files.converter import Converter, LeftOutError
from ingest.files.job import FileReport, Job, Remarks
from ingest.files.layouts import Fields, Format, Head, Layout, layout_of
from ingest.files.lookups import Outcome
from ingest.files.records import read_records
from ingest.files.values import NOTHING, parse_truth, parse_whole, quoted
from ingest.providers.explorer.rows import FRAME_TYPES
from ingest.transfer import Kind, Transfer

_WITHOUT_TRANSFERS = (Format.BLOCKS, Format.RECEIPTS, Format.OTHER)
_KINDS = {str(kind): kind for kind in Kind} | {"external": Kind.NORMAL, "erc20": Kind.TOKEN}
_INTERLEAVED = 1_024  # transactions whose traces an exporter's threads may mix
_PROGRESS_ROWS = 10_000
_NO_HASH = "0x" + "00" * 32


class Decoder:
    def __init__(self, job: Job, report: FileReport) -> None:
        self._job, self._report = job, report
        self._remarks = Remarks(job.approximate)
        self._converter = Converter(job, report.path, self._remarks)
        self._name = self._place = str(report.path)
        self._head = Head(("",))
        self._layout: Layout
        # For each recent transaction, whether each of its calls so far was undone.
        self._undone = lru_cache(_INTERLEAVED)(lambda *transaction: dict[tuple[str, ...], bool]())

    def transfers(self) -> Iterator[tuple[int, Transfer]]:
        """Each with the number of the piece of the file that holds it."""
        job, report, remarks = self._job, self._report, self._remarks
        for head, remarks.line, cells in read_records(report.path):
            try:
                if head is not self._head:
                    self._begin(head)
                if not cells or self._layout.format in _WITHOUT_TRANSFERS:
                    continue
                transfer = self._decode(self._layout.fields(cells))
            except LeftOutError as gap:
                job.left_out[gap.kind] += 1
                report.left_out += 1
                remarks.note(f"left out, as {gap.reason}", gap.example)
                continue
            except ValueError as error:
                where = f", {remarks.place}" if cells else ""
                raise InputError(f"{report.path}{where}: {error}. Nothing was imported.") from None
            if transfer:
                report.transfers += 1
                job.transfers += 1
                if not job.transfers % _PROGRESS_ROWS:
                    job.on_progress(job.transfers)
                job.kinds.add(transfer.kind)
                if job.last_block is None or transfer.block > job.last_block:
                    job.last_block = transfer.block
                yield head.piece, transfer
        report.notes += filter(None, (*remarks.lines(), self._converter.amounts.doubt()))

    def _begin(self, head: Head) -> None:
        self._head, self._layout = head, layout_of(head)
        self._remarks.counting, self._place = head.counting, f"{self._name}, {head.counting}"
        layout = self._layout
        kinds = () if layout.is_joined or layout.states_kinds else layout.kinds
        self._job.kinds.update(kinds)
        kind = f" ({kinds[0]})" if len(kinds) == 1 else ""
        if layout.format.value + kind not in self._report.formats:
            self._report.formats.append(layout.format.value + kind)

    def _decode(self, row: Fields) -> Transfer | None:
        layout = self._layout
        if row.chain:
            self._job.chain_ids.add(parse_whole(row.chain))
        if layout.format is Format.TRACES:
            return self._trace(row)
        if not (row.sender and row.receiver) and "0x" not in "".join(row).lower():
            self._remarks.note("skipped, as there is no address in it")
            return None
        if not layout.kinds:
            return self._edge(row)
        kind = self._kind(row)
        if kind is Kind.TOKEN:
            return self._converter.convert(row, self._layout, kind, False, row.asset or row.created)
        failed = self._failed(row, kind)
        if (failed is None or not (row.receiver or row.created)) and layout.format is Format.CHAIN:
            row, failed = self._with_outcome(row, failed)
        transfer = self._converter.convert(row, self._layout, kind, bool(failed))
        if transfer and layout.is_api:
            scope = self._name, transfer.block
            self._job.conflicts.note(transfer, scope, self._place, self._remarks.line)
        return transfer

    def _kind(self, row: Fields) -> Kind:
        layout = self._layout
        if layout.states_kinds and row.kind.lower() in _KINDS:
            return _KINDS[row.kind.lower()]
        if not layout.is_joined:
            return layout.kinds[0]
        has_only_a_frame = row.nonce.lower() in NOTHING and row.frame_id.lower() not in NOTHING
        is_internal = has_only_a_frame or row.frame.lower() in FRAME_TYPES
        return Kind.INTERNAL if is_internal else Kind.NORMAL

    def _failed(self, row: Fields, kind: Kind) -> bool | None:
        if row.is_error:
            return parse_truth(row.is_error)
        if self._layout.format is Format.WEB and kind is Kind.INTERNAL and row.status[:1].isdigit():
            return bool(row.error or parse_truth(row.status))  # here 0 is success
        # Etherscan's Error(1) is a transaction that succeeded, though one of its calls failed.
        if (status := row.status.lower()) in ("error(0)", "error(1)"):
            return status == "error(0)"
        succeeded = parse_truth(status)
        return (row.error.lower() not in NOTHING or None) if succeeded is None else not succeeded

    def _with_outcome(self, row: Fields, failed: bool | None) -> tuple[Fields, bool]:
        outcome = self._outcome(row)
        if failed is None and outcome.succeeded is None:
            self._remarks.assume(
                "the file does not say whether this transaction succeeded",
                "Import it together with its receipts or traces",
                "transactions count as successful",
            )
        return row._replace(
            created=row.created or outcome.created,
            gas_used=row.gas_used or outcome.gas_used,
            gas_price=outcome.gas_price or row.gas_price,
        ), outcome.succeeded == 0 if failed is None else failed

    def _trace(self, row: Fields) -> Transfer | None:
        if row.frame in ("reward", "daofork", "genesis"):
            return None  # no transaction moved these
        path = tuple(re.findall(r"\d+", row.frame_path))
        undone = self._undone(row.block, row.position, row.hash)
        # A failed call's children show no error of their own, though a status counts it in.
        succeeded, above = parse_truth(row.status), undone.get(path[:-1]) if path else False
        failed = bool(row.error or above or succeeded is False)
        is_known = failed or succeeded is not None or above is not None
        if is_known:
            undone[path] = failed
        if path and failed:
            return None
        kind = Kind.INTERNAL if path else Kind.NORMAL
        if not row.sender:
            raise LeftOutError(kind, "the trace does not say who paid")
        if not (tx_hash := row.hash or self._outcome(row).hash):
            raise ValueError("these traces hold no hashes. Import them with their transactions")
        # A trace's gas leaves out the transaction's base cost.
        row = row._replace(hash=tx_hash, call_type=row.call_type.replace("_", ""), gas_used="")
        transfer = self._converter.convert(row, self._layout, kind, failed)
        if not transfer or (path and not transfer.value):
            return None
        if not is_known:
            self._remarks.assume(
                "the calls above this one do not stand before it, and one of them may have failed",
                "Import the traces unsorted and unfiltered",
                "such calls count as successful",
            )
        return transfer

    def _outcome(self, row: Fields) -> Outcome:
        return self._job.lookups.outcome_of(parse_whole(row.block), parse_whole(row.position))

    def _edge(self, row: Fields) -> Transfer | None:
        asset = row.asset
        if not asset.lower().startswith("0x") and (asset or row.symbol).upper() not in ("", "ETH"):
            if not (asset := row.created):
                raise ValueError(
                    f"anyone can call a token {quoted(row.asset or row.symbol)}. "
                    "Give its contract's address in a column 'token_address'"
                )
        elif not asset and row.receiver and row.created.lower() != row.receiver.lower():
            asset = row.created
        asset = "" if asset.upper() == "ETH" else asset
        kind = Kind.TOKEN if asset else _KINDS.get(row.kind.lower(), Kind.NORMAL)
        if kind is Kind.TOKEN and not asset:
            raise ValueError("a token transfer needs its contract's address, in a column 'asset'")
        failed = bool(self._failed(row, kind))
        transfer = self._converter.convert(
            row._replace(hash=row.hash or _NO_HASH, frame=""), self._layout, kind, failed, asset
        )
        if transfer is None or (self._layout.format is Format.EXPORT and row.hash):
            return transfer
        if row.hash:
            # Where kinds are stated, another file may well hold the same transaction, rounded.
            scope = self._name if row.kind else None
            self._job.conflicts.note(transfer, scope, self._place, self._remarks.line)
            return transfer
        content = hashlib.sha256(repr(replace(transfer, tx_index=None)).encode()).digest()[:20]
        self._remarks.note("no transaction hash, so one is made up that starts with 24 zeros")
        piece = f"{self._report.path} {self._head.piece}".encode(errors="replace")
        repeat = self._job.lookups.times_seen(hashlib.sha256(piece + content).digest()[:16])
        digest = hashlib.sha256(content + repeat.to_bytes(4)).digest()
        return replace(transfer, tx_hash=bytes(12) + digest[:20])
