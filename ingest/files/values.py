"""Numbers, times and outcomes as files spell them. Each parser raises ValueError."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from decimal import Decimal
from functools import lru_cache

from dateutil import parser as dates

from ingest.text import clean_text
from ingest.transfer import DAY

_SPACES = re.compile("[ \xa0\u202f'\u2019]")
_GROUPED = re.compile(r"[1-9]\d{0,2}([,.])\d{3}(\1\d{3})*")
_NUMBER = {
    mark: re.compile(
        rf"\+?(\d+|[1-9]\d{{0,2}}(\{group}\d{{3}})+|(?=\{mark}\d))(\{mark}\d*)?([eE][+-]?\d\d?)?"
    )
    for mark, group in (".,", ",.")
}
_UNIT = re.compile(r"(?!0[xX])(.*\d)\s*([A-Za-z][A-Za-z.]{0,11})")
_SERIAL_DAY = re.compile(r"[4-6]\d{4}([.,]\d{1,20})?")
_SERIAL_1970 = 25_569  # a spreadsheet counts days from 1899
_FIRST_TIME, _LAST_TIME = 1_400_000_000, 4_000_000_000
_UNLIKE_DAYS = (datetime(2000, 1, 1, tzinfo=UTC), datetime(2004, 3, 3, tzinfo=UTC))
_TRUTHS = {
    **dict.fromkeys(("1", "true", "t", "yes", "y", "ok", "confirmed", "completed"), True),
    **dict.fromkeys(("success", "succeeded", "successful"), True),
    **dict.fromkeys(("0", "false", "f", "no", "n"), False),
    **dict.fromkeys(("fail", "failed", "failure", "error", "reverted"), False),
}
NOTHING = {"", "null", "none", "nan", "na", "n/a", "-", "#n/a", "<nil>", "\\n"}


def quoted(text: str) -> str:
    return repr(clean_text(text, 80))


def parse_whole(text: str) -> int | None:
    """A block, an index or an amount of gas; None if the cell holds nothing."""
    if text.isdecimal() and len(text) < 80:
        return int(text)
    if text.lower() in NOTHING:
        return None
    if text.startswith("0x"):
        return int(text[2:] or "0", 16)
    if _GROUPED.fullmatch(text):
        return int(re.sub("[.,]", "", text))
    number = parse_decimal(text, decimal_mark_of(text) or ".")
    if number != round(number) or is_rounded(number):
        raise ValueError(f"{quoted(text)} is not an exact whole number")
    return int(number)


def parse_path(text: str) -> tuple[str, ...]:
    """A call's place in its transaction, as in "[0, 2]". That of the transaction is empty."""
    return tuple(re.findall(r"\d+", text))


def split_unit(text: str) -> tuple[str, str]:
    """The number and the unit in "1.5 ETH". The unit is empty if there is none."""
    found = _UNIT.fullmatch(text) if text[-1:].isalpha() and len(text) < 200 else None
    return (found[1], found[2]) if found else (text, "")


def is_rounded(number: Decimal) -> bool:
    """Whether an exponent stands for its last digits, as in a spreadsheet's 1.23457E+18."""
    return bool(number) and int(number.as_tuple().exponent) > 0


def decimal_mark_of(text: str) -> str | None:
    """The mark under which alone the text is a number. None for 1,234, and for no number."""
    plain = _SPACES.sub("", text)
    fitting = [mark for mark, pattern in _NUMBER.items() if pattern.fullmatch(plain)]
    return fitting[0] if len(fitting) == 1 else None


def is_ambiguous(text: str) -> bool:
    return len(text) < 8 and bool(_GROUPED.fullmatch(text))


def parse_decimal(text: str, mark: str) -> Decimal:
    plain = _SPACES.sub("", text)
    if len(plain) > 190 or not _NUMBER[mark].fullmatch(plain):
        raise ValueError(f"{quoted(text)} is not a number of zero or more")
    return Decimal(plain.replace("," if mark == "." else ".", "").replace(",", "."))


class UnclearCellError(ValueError):
    """A cell is neither true nor false. Its text is the argument."""


@lru_cache(maxsize=256)
def parse_truth(text: str) -> bool | None:
    if (truth := _TRUTHS.get(text.lower())) is not None:
        return truth
    with suppress(ValueError):
        if (number := parse_whole(text)) in (0, 1, None):
            return None if number is None else bool(number)
    raise UnclearCellError(text)


class AmbiguousDateError(ValueError):
    """Day and month could be either way round."""


def parse_time(text: str, day_first: bool | None = None) -> int | None:
    """Unix seconds. A time without a zone is in UTC."""
    if len(text) == 10 and text.isdecimal() and _FIRST_TIME <= int(text) <= _LAST_TIME:
        return int(text)
    if _SERIAL_DAY.fullmatch(text):
        return round((float(text.replace(",", ".")) - _SERIAL_1970) * DAY)
    try:
        seconds = parse_whole(text)
    except ValueError:
        return int(_parse_date(text, day_first).timestamp())
    if not seconds:  # ethereum-etl gives block 0 the time 0
        return seconds
    while seconds > _LAST_TIME:  # milliseconds, or finer
        seconds //= 1000
    if seconds < _FIRST_TIME:
        raise ValueError(f"{quoted(text)} is not a Unix time; write dates as 2024-01-31")
    return seconds


def is_day_first(text: str) -> bool | None:
    """True for 31/01/2024, False for 1/31/2024, and None if the date does not tell."""
    found = re.match(r"(\d\d?)[./-](\d\d?)[./-]", text)
    return int(found[1]) > 12 if found and max(map(int, found.groups())) > 12 else None


def _parse_date(text: str, day_first: bool | None) -> datetime:
    try:
        moment = datetime.fromisoformat(text.removesuffix(" UTC"))
    except ValueError:
        moment = _parse_written_date(text[:80], False if text[:4].isdigit() else day_first)
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


@lru_cache(maxsize=4096)
def _parse_written_date(text: str, day_first: bool | None) -> datetime:
    # A reading that depends on the order of day and month, or on the default, is a guess.
    orders = (False, True) if day_first is None else (day_first, day_first)
    try:
        moment, other = (
            dates.parse(text, default=default, dayfirst=order, tzinfos=_zone)
            for default, order in zip(_UNLIKE_DAYS, orders, strict=True)
        )
    except (ValueError, OverflowError):
        raise ValueError(f"{quoted(text)} is not an exact time; write 2024-01-31 12:00") from None
    if moment != other:
        raise AmbiguousDateError(f"the date {quoted(text)} is ambiguous; write it as 2024-01-31")
    return moment


def _zone(name: str | None, offset: int | None) -> int | None:
    if name and offset is None:
        raise ValueError("a zone's abbreviation is ambiguous")
    return offset
