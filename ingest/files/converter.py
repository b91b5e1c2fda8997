"""Makes a transfer of one row's cells, by the same rules as of an explorer's row."""

import re
from collections.abc import Callable
from contextlib import closing
from functools import cache, partial
from pathlib import Path
from typing import TypeVar

from ingest.address import ADDRESS_PATTERN, HASH_PATTERN, from_hex
from ingest.files.amounts import Amounts
from ingest.files.block_times import estimate_block, estimate_time
from ingest.files.job import UNIT_DECIMALS, Job, Remarks
from ingest.files.layouts import Fields, Format, Layout, layout_of
from ingest.files.records import read_records
from ingest.files.values import (
    NOTHING,
    AmbiguousDateError,
    decimal_mark_of,
    is_day_first,
    parse_time,
    parse_whole,
    quoted,
    without_ether,
)
from ingest.providers.explorer.rows import Row, to_transfer
from ingest.tokens import Token
from ingest.transfer import MAX_BLOCK, Kind, Transfer

_TRANSFER_METHOD = "a9059cbb"

T = TypeVar("T")


class LeftOutError(Exception):
    """The row is a transfer, but the files do not say enough to store it."""

    def __init__(self, kind: Kind, reason: str, example: str = "") -> None:
        self.kind, self.reason, self.example = kind, reason, example


class Converter:
    def __init__(self, job: Job, path: Path, remarks: Remarks) -> None:
        self._job, self._remarks = job, remarks
        self._is_day_first = cache(partial(_first_sign, path, lambda row: is_day_first(row.time)))
        self.amounts = Amounts(job.decimal_mark, cache(partial(_first_sign, path, _mark)), remarks)

    def convert(
        self, row: Fields, layout: Layout, kind: Kind, failed: bool, asset: str = ""
    ) -> Transfer | None:
        """None for a row that moved nothing, such as a delegate call."""
        receiver, created = row.receiver, ""
        if len(receiver) < 5 and receiver.lower() in NOTHING:
            receiver, created = "", self._created(row, layout, kind, failed)
        decimals = (
            self._token_decimals(row, layout, asset) if asset else self._decimals(row, layout)
        )
        block, timestamp = self._moment(row)
        cleaned = Row(
            block,
            timestamp,
            row.hash,
            sender=row.sender,
            to=receiver,
            contract_address=asset or created,
            value=self._value(row, layout, decimals),
            is_error=failed,
            transaction_index=_optional(row.position),
            gas_used=_optional(row.gas_used),
            gas_price=_optional(row.gas_price),
            type=row.frame,
            call_type=row.call_type,
            index=row.frame_index if "call_type" in layout.present else None,
            # Only explorers invent rows.
            method_id=row.method if layout.is_api else _TRANSFER_METHOD,
        )
        try:
            return to_transfer(cleaned, kind)
        except ValueError as error:
            raise ValueError(_misspelt(cleaned) or error) from None

    def _created(self, row: Fields, layout: Layout, kind: Kind, failed: bool) -> str:
        if kind is not Kind.TOKEN:
            if row.created.lower() not in NOTHING:
                return row.created
            if failed or (layout.is_api and "receiver" in layout.present):
                return ""
            if layout.format is Format.CHAIN:
                raise LeftOutError(kind, "only its receipt names the contract that it created")
        raise ValueError("the receiver is missing")

    def _moment(self, row: Fields) -> tuple[int, int]:
        block = parse_whole(row.block)
        text = f"{row.time} {row.time_of_day}" if row.time_of_day else row.time
        try:
            timestamp = parse_time(text)
        except AmbiguousDateError:
            timestamp = parse_time(text, self._is_day_first())
        if block is None:
            self._remarks.assume(
                "there is no block number",
                "Add a column 'block'",
                "the block is estimated from the time" if timestamp else "the block is 0",
            )
            block = estimate_block(timestamp or 0)
        elif block > MAX_BLOCK:
            raise ValueError(f"{quoted(row.block)} is not a block number")
        elif timestamp is None and (timestamp := self._job.lookups.time_of(block)) is None:
            self._remarks.assume(
                f"no file gives the time of block {block}",
                "Add a column 'timestamp' or the file of blocks",
                "the time is estimated from the block",
            )
        return block, timestamp or estimate_time(block)

    def _decimals(self, row: Fields, layout: Layout) -> int:
        """How far an amount of ETH has its decimal point from wei."""
        if layout.decimals is not None or "value" not in layout.present:
            return layout.decimals or 0
        if unit := "eth" if without_ether(row.value) != row.value else self._job.unit:
            return UNIT_DECIMALS[unit]
        raise ValueError(
            f"the file does not give the unit of the amount {quoted(row.value)}. "
            "Pass --unit eth (whole coins) or --unit wei (the smallest unit)"
        )

    def _token_decimals(self, row: Fields, layout: Layout, asset: str) -> int:
        if not ADDRESS_PATTERN.fullmatch(asset):
            raise ValueError(f"the token {quoted(asset)} is not an address")
        address, tokens = from_hex(asset, 20), self._job.tokens
        if address not in tokens or (row.decimals and tokens[address].decimals is None):
            stated = int(row.decimals) if re.fullmatch(r"\d\d?", row.decimals) else None
            known = self._job.decimals.get(address, stated)
            tokens[address] = Token(address, row.symbol, row.token_name, known)
        if not (of_ether := self._decimals(row, layout)):
            return 0
        if of_ether != UNIT_DECIMALS["eth"]:
            raise ValueError("a token's amount cannot be in gwei")
        if (decimals := tokens[address].decimals) is None:
            reason = "the token's decimals are unknown; give them with --decimals ADDRESS=N"
            raise LeftOutError(Kind.TOKEN, reason, f", {asset}")
        return decimals

    def _value(self, row: Fields, layout: Layout, decimals: int) -> int:
        if "value" not in layout.present:
            self._remarks.assume(
                "there is no amount", "Add a column 'value'", "the amount is 1 wei"
            )
            return 1
        if not row.value_out and "value_out" not in layout.present:
            return self.amounts.parse(row.value, decimals, layout)
        sides = [self.amounts.parse(t, decimals, layout) for t in (row.value, row.value_out) if t]
        if len(sides) < 2 and not any(sides):
            raise ValueError("the amount is missing")
        return max(sides)


def _first_sign(path: Path, sign: Callable[[Fields], T | None]) -> T | None:
    """Settles an ambiguous spelling by the first row of the file that is clear."""
    with closing(read_records(path)) as records:
        for head, _, cells in records:
            if cells and (found := sign(layout_of(head).fields(cells))) is not None:
                return found
    return None


def _mark(row: Fields) -> str | None:
    return decimal_mark_of(without_ether(row.value)) or decimal_mark_of(row.value_out)


def _optional(text: str) -> int | None:
    """A detail that a spreadsheet rounded is unknown."""
    if text.isdecimal():
        return int(text)
    try:
        return parse_whole(text)
    except ValueError:
        if re.fullmatch(r"[\d.,]+[eE]\+?\d+", text):
            return None
        raise


def _misspelt(row: Row) -> str | None:
    if not HASH_PATTERN.fullmatch(row.hash or ""):
        return f"{quoted(row.hash or '')} is not a transaction hash (0x and 64 hex digits)"
    for text in (row.sender or "", *filter(None, (row.to, row.contract_address))):
        if not ADDRESS_PATTERN.fullmatch(text):
            return f"{quoted(text)} is not an address (0x and 40 hex digits)"
    return None
