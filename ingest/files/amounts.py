"""Turns one file's amounts into whole numbers of the smallest unit, and never guesses silently."""

from contextlib import closing
from functools import cached_property
from pathlib import Path

from ingest.files.job import Remarks
from ingest.files.layouts import Format, Layout, layout_of
from ingest.files.records import read_records
from ingest.files.values import EXACT, decimal_mark_of, is_ambiguous, parse_decimal, quoted

_SPREADSHEET_DIGITS = range(9, 16)  # where a spreadsheet or a float cuts a long amount off


class Amounts:
    def __init__(self, path: Path, mark: str | None, remarks: Remarks) -> None:
        self._path, self._mark, self._remarks = path, mark, remarks
        self._most_digits = 0

    def parse(self, text: str, decimals: int, layout: Layout, separator: str) -> int:
        if text.isdecimal() and len(text) < 80:
            return int(text) * int(10**decimals)
        if text.startswith("0x") and not decimals:
            return int(text[2:] or "0", 16)
        text = text.removesuffix("ETH").rstrip() if decimals == 18 else text
        mark = self._mark or decimal_mark_of(text) or self._settle(text, layout, separator)
        number = parse_decimal(text, mark)
        _, digits, exponent = number.as_tuple()
        if decimals > _SPREADSHEET_DIGITS[0]:
            self._most_digits = max(self._most_digits, len(digits))
        scaled = EXACT.scaleb(number, decimals)
        if int(exponent) > 0 and number:
            self._remarks.assume(
                f"the amount {quoted(text)} may have been rounded by a spreadsheet",
                "Import the original file",
                "rounded amounts are stored as they stand",
            )
        if scaled != (whole := round(scaled)):
            if not decimals:
                raise ValueError(f"{quoted(text)} is no whole number of the smallest unit (wei)")
            self._remarks.assume(
                f"the amount {quoted(text)} has more than {decimals} decimals",
                "Check the unit",
                "amounts are rounded to the smallest unit",
            )
        return whole

    def doubt(self) -> str | None:
        """Real amounts that are long at all run on to 18 decimals."""
        if self._most_digits not in _SPREADSHEET_DIGITS:
            return None
        return (
            f"No amount has more than {self._most_digits} digits, so they may have been rounded. "
            "They are stored as they stand; a crawl with --refetch replaces them."
        )

    def _settle(self, text: str, layout: Layout, separator: str) -> str:
        """Which mark is the decimal one, where the text itself does not tell."""
        if not is_ambiguous(text):
            return "."
        if mark := self._mark_elsewhere:
            return mark
        if separator != ";" and ("." in text or (layout.format is Format.WEB and separator == ",")):
            return "."
        raise ValueError(
            f"the amount {quoted(text)} could have decimals or thousands. "
            "Say which with --decimal-mark . or --decimal-mark ,"
        )

    @cached_property
    def _mark_elsewhere(self) -> str | None:
        with closing(read_records(self._path)) as records:
            for head, _, cells in records:
                if cells:
                    row = layout_of(head.columns).fields(cells)
                    if mark := decimal_mark_of(row.value) or decimal_mark_of(row.value_out):
                        return mark
        return None
