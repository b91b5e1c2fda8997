"""Turns one file's rows into transfers, by the same rules as an explorer's rows."""

import hashlib
import re
from collections.abc import Iterator

from msgspec.structs import replace

from ingest.address import ADDRESS_PATTERN, HASH_PATTERN, from_hex
from ingest.errors import InputError
from ingest.files.amounts import Amounts
from ingest.files.block_times import estimate_block, estimate_time
from ingest.files.job import UNIT_DECIMALS, FileReport, Job, Remarks
from ingest.files.layouts import Fields, Format, Layout, layout_of
from ingest.files.records import Head, read_records
from ingest.files.values import NOTHING, parse_time, parse_truth, parse_whole, quoted
from ingest.providers.explorer.rows import Row, to_transfer
from ingest.tokens import Token
from ingest.transfer import MAX_BLOCK, Kind, Transfer

_WITHOUT_TRANSFERS = (Format.BLOCKS, Format.RECEIPTS, Format.OTHER)
_KINDS = {str(kind): kind for kind in Kind} | {"external": Kind.NORMAL, "erc20": Kind.TOKEN}
_TRANSFER_METHOD = "a9059cbb"
_NO_HASH = "0x" + "00" * 32


class Decoder:
    def __init__(self, job: Job, report: FileReport) -> None:
        self._job, self._report = job, report
        self._remarks = Remarks(job.approximate)
        self._amounts = Amounts(report.path, job.decimal_mark, self._remarks)
        self._head = Head(("",))
        self._layout: Layout
        self._undone: tuple[tuple[str, str], set[tuple[str, ...]]] = (("", ""), set())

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
            except ValueError as error:
                where = f", {'line' if head.separator else 'near line or row'} {remarks.line}"
                where = where if cells else ""
                raise InputError(f"{report.path}{where}: {error}. Nothing was imported.") from None
            if transfer:
                report.transfers += 1
                job.kinds.add(transfer.kind)
                if job.last_block is None or transfer.block > job.last_block:
                    job.last_block = transfer.block
                yield head.piece, transfer
        report.notes += filter(None, (*remarks.lines(), self._amounts.doubt()))

    def _begin(self, head: Head) -> None:
        self._head, self._layout = head, layout_of(head.columns)
        layout = self._layout
        self._job.kinds.update(layout.kinds)
        kind = f" ({layout.kinds[0]})" if len(layout.kinds) == 1 else ""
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
        kind = layout.kinds[0]
        if kind is Kind.TOKEN:
            return self._transfer(row, kind, False, row.asset or row.created)
        failed = self._failed(row, kind)
        if layout.format is Format.CHAIN and (failed is None or not (row.receiver or row.created)):
            row, failed = self._with_outcome(row, failed)
        return self._transfer(row, kind, bool(failed))

    def _failed(self, row: Fields, kind: Kind) -> bool | None:
        if row.is_error:
            return parse_truth(row.is_error)
        if self._layout.format is Format.WEB and kind is Kind.INTERNAL:
            return bool(row.error) or row.status not in ("", "0")
        # Etherscan's Error(1) is a transaction that succeeded, though one of its calls failed.
        if (status := row.status.lower()) in ("error(0)", "error(1)"):
            return status == "error(0)"
        succeeded = parse_truth(status)
        return (row.error.lower() not in NOTHING or None) if succeeded is None else not succeeded

    def _with_outcome(self, row: Fields, failed: bool | None) -> tuple[Fields, bool]:
        outcome = self._job.lookups.outcome_of(
            parse_whole(row.block) or 0, parse_whole(row.position)
        )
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
        path, transaction = tuple(re.findall(r"\d+", row.frame_path)), (row.block, row.position)
        if transaction != self._undone[0]:
            self._undone = (transaction, set())
        undone = self._undone[1]  # a failed call's children show no error of their own
        if failed := bool(row.error) or path[:-1] in undone or parse_truth(row.status) is False:
            undone.add(path)
        if path and (failed or row.value == "0"):
            return None
        kind = Kind.INTERNAL if path else Kind.NORMAL
        if not row.sender:
            return self._leave_out(kind, "the trace does not say who paid")
        if not row.hash:
            outcome = self._job.lookups.outcome_of(
                parse_whole(row.block) or 0, parse_whole(row.position)
            )
            if not outcome.hash:
                raise ValueError("these traces hold no hashes. Import them with their transactions")
            row = row._replace(hash=outcome.hash)
        call_type = row.call_type.replace("_", "")
        # A trace's gas leaves out the transaction's base cost.
        return self._transfer(row._replace(call_type=call_type, gas_used=""), kind, failed)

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
        transfer = self._transfer(
            row._replace(hash=row.hash or _NO_HASH, frame=""), kind, failed, asset
        )
        if transfer is None or (row.hash and (row.kind or asset)):
            return transfer
        content = hashlib.sha256(repr(replace(transfer, tx_index=None)).encode()).digest()[:20]
        if row.hash:
            if self._job.lookups.see(transfer.tx_hash + transfer.sender, content)[0] != content:
                raise ValueError(
                    "its transaction has two different ETH transfers. "
                    "Add a column 'kind' that says normal or internal"
                )
            return transfer
        self._remarks.note("no transaction hash, so one is made up that starts with 24 zeros")
        piece = f"{self._report.path} {self._head.piece}".encode(errors="replace")
        _, repeat = self._job.lookups.see(hashlib.sha256(piece + content).digest()[:16])
        digest = hashlib.sha256(content + repeat.to_bytes(4)).digest()
        return replace(transfer, tx_hash=bytes(12) + digest[:20])

    def _transfer(self, row: Fields, kind: Kind, failed: bool, asset: str = "") -> Transfer | None:
        is_api = self._layout.format is Format.API
        receiver = (
            row.receiver if len(row.receiver) > 4 or row.receiver.lower() not in NOTHING else ""
        )
        created = "" if receiver or row.created.lower() in NOTHING else row.created
        if not (receiver or created or failed or (is_api and "receiver" in self._layout.present)):
            if self._layout.format is Format.CHAIN and kind is Kind.NORMAL:
                return self._leave_out(kind, "only its receipt names the contract that it created")
            raise ValueError("the receiver is missing")
        decimals = self._decimals(row, asset)
        if decimals is None:
            reason = "the token's decimals are unknown; give them with --decimals ADDRESS=N"
            return self._leave_out(kind, reason, f", {asset}")
        block, timestamp = self._moment(row)
        cleaned = Row(
            block,
            timestamp,
            row.hash,
            sender=row.sender,
            to=receiver,
            contract_address=asset or created,
            value=self._value(row, decimals),
            is_error=int(failed),
            transaction_index=parse_whole(row.position),
            gas_used=_exact(row.gas_used),
            gas_price=_exact(row.gas_price),
            type=row.frame,
            call_type=row.call_type,
            index=row.frame_index if is_api else None,
            method_id=row.method if is_api else _TRANSFER_METHOD,  # only explorers invent rows
        )
        try:
            return to_transfer(cleaned, kind)
        except ValueError as error:
            raise ValueError(_misspelt(cleaned) or error) from None

    def _moment(self, row: Fields) -> tuple[int, int]:
        block = parse_whole(row.block)
        timestamp = parse_time(f"{row.time} {row.time_of_day}" if row.time_of_day else row.time)
        if block is None:
            self._remarks.assume(
                "there is no block number",
                "Add a column 'block'",
                "the block is estimated from the time" if timestamp else "the block is 0",
            )
            block = estimate_block(timestamp or 0)
        elif block > MAX_BLOCK or "E+" in row.block.upper():
            raise ValueError(f"{quoted(row.block)} is not an exact block number")
        elif timestamp is None and (timestamp := self._job.lookups.time_of(block)) is None:
            self._remarks.assume(
                f"no file gives the time of block {block}",
                "Add a column 'timestamp' or the file of blocks",
                "the time is estimated from the block",
            )
        return block, timestamp or estimate_time(block)

    def _decimals(self, row: Fields, asset: str) -> int | None:
        """How far the amount's decimal point is from the smallest unit."""
        job, decimals = self._job, self._layout.decimals
        if decimals is None and "value" in self._layout.present:
            if job.unit is None and not row.value.endswith("ETH"):
                raise ValueError(
                    f"the file does not give the unit of the amount {quoted(row.value)}. "
                    "Pass --unit eth (whole coins) or --unit wei (the smallest unit)"
                )
            decimals = 18 if row.value.endswith("ETH") else UNIT_DECIMALS[job.unit or "eth"]
        if not asset:
            return decimals or 0
        if not ADDRESS_PATTERN.fullmatch(asset):
            raise ValueError(f"the token {quoted(asset)} is not an address")
        address = from_hex(asset, 20)
        if address not in job.tokens or (row.decimals and job.tokens[address].decimals is None):
            stated = int(row.decimals) if re.fullmatch(r"\d\d?", row.decimals) else None
            known = job.decimals.get(address, stated)
            job.tokens[address] = Token(address, row.symbol, row.token_name, known)
        return job.tokens[address].decimals if decimals else 0

    def _value(self, row: Fields, decimals: int) -> int:
        if "value" not in self._layout.present:
            self._remarks.assume(
                "there is no amount", "Add a column 'value'", "the amount is 1 wei"
            )
            return 1
        parse, layout, separator = self._amounts.parse, self._layout, self._head.separator
        if "value_out" in layout.present and (row.value or row.value_out):
            return max(
                parse(t or "0", decimals, layout, separator) for t in (row.value, row.value_out)
            )
        return parse(row.value, decimals, layout, separator)

    def _leave_out(self, kind: Kind, reason: str, example: str = "") -> Transfer | None:
        self._job.left_out[kind] += 1
        self._report.left_out += 1
        self._remarks.note(f"left out, as {reason}", example)
        return None


def _exact(gas: str) -> int | None:
    """Gas that a spreadsheet rounded is better unknown."""
    return None if "E" in gas or "e+" in gas else parse_whole(gas)


def _misspelt(row: Row) -> str | None:
    if not HASH_PATTERN.fullmatch(row.hash or ""):
        return f"{quoted(row.hash or '')} is not a transaction hash (0x and 64 hex digits)"
    for text in (row.sender or "", *filter(None, (row.to, row.contract_address))):
        if not ADDRESS_PATTERN.fullmatch(text):
            return f"{quoted(text)} is not an address (0x and 40 hex digits)"
    return None
