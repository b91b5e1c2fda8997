"""Numbers, times and outcomes as files spell them. Each parser raises ValueError."""

import re
from datetime import UTC, datetime
from decimal import Context, Decimal
from functools import lru_cache

from dateutil import parser as dates

from ingest.text import clean_text

EXACT = Context(prec=200)
_SPACES = re.compile("[ \xa0\u202f'\u2019]")
_GROUPED = re.compile(r"[1-9]\d{0,2}([,.])\d{3}(\1\d{3})*")
_NUMBER = {
    mark: re.compile(
        rf"\+?(\d+|[1-9]\d{{0,2}}(\{group}\d{{3}})+|(?=\{mark}\d))(\{mark}\d*)?([eE][+-]?\d\d?)?"
    )
    for mark, group in (".,", ",.")
}
_FIRST_TIME, _LAST_TIME = 1_400_000_000, 4_000_000_000
_UNLIKE_DAYS = (datetime(2000, 1, 1, tzinfo=UTC), datetime(2004, 3, 3, tzinfo=UTC))
_TRUTHS = {
    **dict.fromkeys(("1", "1.0", "1,0", "0x1", "true", "yes", "success", "successful", "ok"), True),
    **dict.fromkeys(("confirmed", "completed"), True),
    **dict.fromkeys(("0", "0.0", "0,0", "0x0", "false", "no", "fail", "failed", "error"), False),
    **dict.fromkeys(("failure", "reverted"), False),
}
NOTHING = {"", "null", "none", "nan", "na", "n/a", "-", "#n/a"}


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
    plain = _SPACES.sub("", text)
    number = (
        parse_decimal(plain, "," if "." in plain else ".") if _GROUPED.fullmatch(plain) else None
    )
    number = number or parse_decimal(plain, "," if decimal_mark_of(plain) == "," else ".")
    if number != number.to_integral_value():
        raise ValueError(f"{quoted(text)} is not a whole number")
    return int(number)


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


def parse_truth(text: str) -> bool | None:
    if (word := text.lower()) in NOTHING:
        return None
    if word not in _TRUTHS:
        raise ValueError(f"{quoted(text)} does not say whether the transfer succeeded; use 1 or 0")
    return _TRUTHS[word]


@lru_cache(maxsize=4096)
def parse_time(text: str) -> int | None:
    """Unix seconds. A time without a zone is in UTC."""
    if re.search(r"\d[eE]\+", text):
        raise ValueError(f"a spreadsheet rounded the time {quoted(text)}; import the original")
    try:
        seconds = parse_whole(text)
    except ValueError:
        return int(_parse_date(text).timestamp())
    if not seconds:  # ethereum-etl gives block 0 the time 0
        return seconds
    while seconds > _LAST_TIME:  # milliseconds, or finer
        seconds //= 1000
    if seconds < _FIRST_TIME:
        raise ValueError(f"{quoted(text)} is not a Unix time; write dates as 2024-01-31")
    return seconds


def _parse_date(text: str) -> datetime:
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        # A reading that depends on the order of day and month, or on the default, is a guess.
        day_first = not re.match(r"\d{4}", text)
        try:
            moment, other = (
                dates.parse(text[:80], default=default, dayfirst=order, tzinfos=_zone)
                for default, order in zip(_UNLIKE_DAYS, (False, day_first), strict=True)
            )
        except (ValueError, OverflowError):
            raise ValueError(
                f"{quoted(text)} is not a time; write it as 2024-01-31 12:00"
            ) from None
        if moment != other:
            raise ValueError(
                f"the date {quoted(text)} is ambiguous; write it as 2024-01-31"
            ) from None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def _zone(name: str | None, offset: int | None) -> int | None:
    if name and offset is None:
        raise ValueError("a zone's abbreviation is ambiguous")
    return offset
