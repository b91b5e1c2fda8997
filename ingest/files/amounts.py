"""Turns one file's amounts into whole numbers of the smallest unit, and never guesses silently."""

from collections.abc import Callable

from ingest.asset import EXACT
from ingest.files.advice import OpenPointError, Option
from ingest.files.columns import column_option
from ingest.files.formats import WHOLE
from ingest.files.job import Remarks
from ingest.files.layouts import Layout
from ingest.files.values import (
    decimal_mark_of,
    is_ambiguous,
    is_rounded,
    parse_decimal,
    quoted,
)

_SPREADSHEET_DIGITS = range(9, 16)  # where a spreadsheet or a float cuts a long amount off
_EXACT_IN_A_FLOAT = 2**53
_AS_FLOATS = "has lost its last digits, as the file stores amounts as floating point"
_BY_A_SPREADSHEET = "may have been rounded by a spreadsheet"


class Amounts:
    def __init__(
        self, mark: str | None, mark_elsewhere: Callable[[], str | None], remarks: Remarks
    ) -> None:
        self._mark, self._mark_elsewhere, self._remarks = mark, mark_elsewhere, remarks
        self._most_digits = 0
        self.are_floats = False  # as the file stores them

    def parse(self, text: str, decimals: int, layout: Layout) -> int:
        if text.isdecimal() and len(text) < 80:
            return int(text) * int(10**decimals)
        if text[:2].lower() == "0x" and not decimals:
            return int(text[2:] or "0", 16)
        mark = self._mark or decimal_mark_of(text) or self._settle(text, layout)
        number = parse_decimal(text, mark)
        if decimals > _SPREADSHEET_DIGITS[0]:  # with fewer, a short amount is no sign of rounding
            self._most_digits = max(self._most_digits, len(number.as_tuple().digits))
        scaled = EXACT.scaleb(number, decimals)
        if is_rounded(number) or (self.are_floats and number > _EXACT_IN_A_FLOAT):
            cause = _AS_FLOATS if self.are_floats else _BY_A_SPREADSHEET
            self._remarks.assume(
                f"the amount {quoted(text)} {cause}",
                "" if self.are_floats else "Import the original file if there is one",
                "rounded amounts are stored as they stand",
            )
        if scaled != (whole := round(scaled)):
            if not decimals:
                option = column_option(layout.columns["value"], "value_eth")
                raise OpenPointError(
                    f"{quoted(text)} is no whole number of the smallest unit (wei). If the "
                    f"amounts are whole coins or tokens, pass {option}",
                    option,
                )
            self._remarks.assume(
                f"the amount {quoted(text)} has more than {decimals} decimals",
                "Check the unit and the token's decimals",
                "amounts are rounded to the smallest unit",
            )
        return whole

    def doubt(self) -> str | None:
        """A note if the amounts look cut off: true ones that are long run on to 18 decimals."""
        if self._most_digits not in _SPREADSHEET_DIGITS:
            return None
        return (
            f"No amount has more than {self._most_digits} digits, so they may have been rounded. "
            "They are stored as they stand; a crawl with --refetch replaces them."
        )

    def _settle(self, text: str, layout: Layout) -> str:
        """Which mark is the decimal one, where the text itself does not tell."""
        if not is_ambiguous(text):
            return "."
        if mark := self._mark_elsewhere():
            return mark
        separator = layout.separator
        if separator != ";" and ("." in text or (layout.format.unit == WHOLE and separator == ",")):
            return "."
        raise OpenPointError(
            f"the amount {quoted(text)} could have decimals or thousands. "
            "Say which with --decimal-mark '.' or --decimal-mark ','",
            Option("decimal-mark", "," if separator == ";" else "."),
        )
