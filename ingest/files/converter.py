"""Makes a transfer of one row's cells, by the same rules as of an explorer's row."""

import re
from collections.abc import Callable
from contextlib import closing, suppress
from functools import cache
from typing import TypeVar

from ingest.address import ADDRESS_PATTERN, HASH_PATTERN, from_hex
from ingest.files.advice import OpenPointError, Option
from ingest.files.amounts import Amounts
from ingest.files.columns import Fields
from ingest.files.formats import (
    EDGES,
    EXPLORER_ROWS,
    INTERNAL,
    NO_TOKEN_AMOUNTS,
    TOKEN,
    UNIT_DECIMALS,
    WHOLE,
)
from ingest.files.job import ImportJob, LeftOutError, Remarks
from ingest.files.layouts import Layout, layout_of
from ingest.files.records import read_records
from ingest.files.spelling import column_key
from ingest.files.unpack import File
from ingest.files.values import (
    NOTHING,
    AmbiguousDateError,
    decimal_mark_of,
    is_day_first,
    parse_time,
    parse_whole,
    quoted,
    split_unit,
)
from ingest.files.vocabulary import COIN_UNITS
from ingest.kinds import COIN_KINDS, NFT_KINDS
from ingest.providers.explorer.rows import FRAME_TYPES, TRANSFER_METHOD, ExplorerRow, to_transfer
from ingest.store.tokens import MAX_DECIMALS
from ingest.tokens import Token
from ingest.transfer import MAX_BLOCK, Kind, Transfer

_NO_RECEIVER = NOTHING | {"contract creation"}

T = TypeVar("T")


class Converter:
    def __init__(self, job: ImportJob, file: File, remarks: Remarks) -> None:
        self._job, self._file, self._remarks = job, file, remarks
        self._is_day_first = cache(lambda: self._first_sign(lambda row: is_day_first(row.time)))
        self.amounts = Amounts(job.decimal_mark, cache(lambda: self._first_sign(_mark)), remarks)
        self.has_estimated_blocks = False
        self._last_written, self._last_moment = ("", "", "no row"), (0, 0)

    def convert(
        self, row: Fields, layout: Layout, kind: Kind, failed: bool, asset: str = ""
    ) -> Transfer | None:
        """None for a row that moved nothing, such as a delegate call."""
        receiver, created = row.receiver, ""
        if len(receiver) < 42 and receiver.lower() in _NO_RECEIVER:
            receiver, created = "", self._created(row, layout, kind, failed)
        written = row.block, row.time, row.time_of_day
        block, timestamp = self._last_moment if written == self._last_written else self._moment(row)
        calldata = row.input or row.method
        cleaned = ExplorerRow(
            block,
            timestamp,
            row.hash,
            sender=row.sender,
            to=receiver,
            contract_address=asset or created,
            value=row.value if kind in NFT_KINDS else self._value(row, layout, asset),
            is_error=failed,
            transaction_index=_optional(row.position),
            gas_used=_optional(row.gas_used),
            gas_price=_optional(row.gas_price),
            nonce=_optional(row.nonce) if row.nonce else None,
            input=calldata[:3].lower() if calldata and calldata[:2] in ("0x", "0X") else None,
        )
        if kind in NFT_KINDS:
            cleaned.token_id, collection = row.token_id, from_hex(asset, 20)
            self._job.tokens.setdefault(collection, Token(collection, row.symbol, row.token_name))
        if kind is TOKEN:
            cleaned.method_id = row.method if EXPLORER_ROWS in layout.traits else TRANSFER_METHOD
        if kind is INTERNAL:
            # A call that moves nothing may be named in any of these columns.
            types = map(column_key, (row.call_type, row.frame, row.kind))
            cleaned.type = next((t for t in types if t in FRAME_TYPES and t != "call"), "call")
            cleaned.index = row.frame_index or None
        try:
            return to_transfer(cleaned, kind)
        except ValueError as error:
            raise ValueError(_misspelt(cleaned) or error) from None

    def _created(self, row: Fields, layout: Layout, kind: Kind, failed: bool) -> str:
        if kind in COIN_KINDS:
            for named in (row.heir, row.created, row.contract):
                if named.lower() not in NOTHING:
                    return named
            if failed or (EXPLORER_ROWS in layout.traits and "contract" in layout.columns):
                return ""
            if layout.format is not EDGES and "receiver" in layout.columns:
                raise LeftOutError(kind, "only its receipt names the contract that it created")
        raise ValueError("the receiver is missing")

    def _moment(self, row: Fields) -> tuple[int, int]:
        block, clock = parse_whole(row.block), self._job.clock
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
            self.has_estimated_blocks = True
            block = clock.estimate_block(timestamp) if timestamp else 0
            clock.check(block, timestamp or None)
            return block, timestamp or clock.estimate_time(block)
        if block > MAX_BLOCK:
            raise ValueError(f"{quoted(row.block)} is not a block number")
        timestamp = self._job.lookups.time_of(block) if timestamp is None else timestamp
        if remark := clock.check(block, timestamp or None):
            self._remarks.note(remark)
        if timestamp is None:
            self._remarks.assume(
                f"no file gives the time of block {block}",
                "Add a column 'timestamp' or the file of blocks",
                "the time is estimated from the block",
            )
        elif timestamp and not remark:  # the next row is often of the same block
            self._last_written = row.block, row.time, row.time_of_day
            self._last_moment = block, timestamp
        return block, timestamp or clock.estimate_time(block)

    def _value(self, row: Fields, layout: Layout, asset: str) -> int:
        if asset and NO_TOKEN_AMOUNTS in layout.traits:
            raise LeftOutError(TOKEN, "this format gives no token's amount")
        token = self._token(row, asset) if asset else None
        if layout.decimals == 0 and not row.whole_tokens and row.value.isdecimal():
            return int(row.value[:100])
        if not row.value and "value" not in layout.columns:
            self._remarks.assume(
                "there is no amount", "Add a column 'value'", "the amount is 1 wei"
            )
            return 1
        text, unit = split_unit(row.whole_tokens or row.value)
        if not (unit or token) and row.symbol.lower() in COIN_UNITS:
            unit = row.symbol
        decimals = WHOLE if row.whole_tokens else self._decimals(text, unit.lower(), layout)
        if token and decimals:
            if decimals != WHOLE:
                raise ValueError("a token's amount cannot be in gwei")
            decimals = self._token_decimals(token, asset)
        if "value_out" not in layout.columns:
            return self.amounts.parse(text, decimals, layout)
        sides = [self.amounts.parse(t, decimals, layout) for t in (text, row.value_out) if t]
        if len(sides) < 2 and not any(sides):
            raise ValueError("the amount is missing")
        return max(sides)

    def _decimals(self, text: str, unit: str, layout: Layout) -> int:
        """How far an amount of ETH has its decimal point from wei."""
        if unit:
            return UNIT_DECIMALS.get(unit, WHOLE)
        if layout.decimals is not None:
            return layout.decimals
        if self._job.unit:
            return UNIT_DECIMALS[self._job.unit]
        raise OpenPointError(
            f"the file does not give the unit of the amount {quoted(text)}. "
            "Pass --unit eth (whole coins or tokens) or --unit wei (the smallest unit)",
            Option("unit", self._first_sign(_likely_unit) or "eth"),
        )

    def _token(self, row: Fields, asset: str) -> Token:
        address, job = from_hex(asset, 20), self._job
        token = job.tokens.get(address)
        if token is None or (row.decimals and token.decimals is None):
            stated = None
            with suppress(ValueError):
                stated = parse_whole(row.decimals)
            stated = stated if (stated or 0) <= MAX_DECIMALS else None
            symbol = re.sub(r"_0x\w{40}$", "", row.symbol)  # as BlockchainSpider writes it
            token = Token(address, symbol, row.token_name, job.decimals.get(address, stated))
            job.tokens[address] = token
        return token

    def _token_decimals(self, token: Token, asset: str) -> int:
        if (decimals := self._job.decimals_of(token.address)) is None:
            reason = "the token's decimals are unknown; give them with --decimals ADDRESS=N"
            raise LeftOutError(TOKEN, reason, asset)
        return decimals

    def _first_sign(self, sign: Callable[[Fields], T | None]) -> T | None:
        """Settles an ambiguous spelling by the first row of the file that is clear."""
        with closing(read_records(self._file, self._job.roles)) as records:
            for head, _, cells in records:
                layout = layout_of(head.columns, head.separator, self._job.roles)
                if cells and (found := sign(layout.fields(cells))) is not None:
                    return found
        return None


def _mark(row: Fields) -> str | None:
    amounts = (row.value, row.value_out, row.whole_tokens)
    return next(filter(None, (decimal_mark_of(split_unit(text)[0]) for text in amounts)), None)


def _likely_unit(row: Fields) -> str | None:
    if re.search(r"[.,]\d*[1-9]\d*$", row.value):
        return "eth"
    return "wei" if re.fullmatch(r"\d{13,}(\.0)?|0x\w+|.*[eE]\+?\d\d", row.value) else None


def _optional(text: str) -> int | None:
    """A detail that a spreadsheet rounded is unknown."""
    if text.isdecimal():
        return int(text)
    try:
        return parse_whole(text)
    except ValueError:
        if re.fullmatch(r"[\d.,]+[eE]\+?\d+|-1", text):
            return None
        raise


def _misspelt(row: ExplorerRow) -> str | None:
    if not HASH_PATTERN.fullmatch(row.hash or ""):
        return f"{quoted(row.hash or '')} is not a transaction hash (0x and 64 hex digits)"
    for text in (row.sender or "", *filter(None, (row.to, row.contract_address))):
        if not ADDRESS_PATTERN.fullmatch(text):
            return f"{quoted(text)} is not an address (0x and 40 hex digits)"
    return None
