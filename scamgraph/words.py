"""Figures as people read and type them."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from decimal import Decimal

from ingest.errors import InputError

_SECONDS = {"d": 86_400, "h": 3_600, "m": 60, "s": 1}
_UNIT_NAMES = {"d": "days", "h": "h", "m": "min", "s": "s"}


def duration(seconds: float) -> str:
    unit = next((unit for unit, size in _SECONDS.items() if seconds >= 2 * size), "s")
    return f"{seconds / _SECONDS[unit]:,.0f} {_UNIT_NAMES[unit]}"


def ago(moment: datetime | None) -> str:
    return f"{duration((datetime.now(UTC) - moment).total_seconds())} ago" if moment else "never"


def parse_age(text: str) -> timedelta:
    typed = re.fullmatch(
        r"(\d{1,6}(?:\.\d+)?) ?(d|h|m|s)(?:ays?|ours?|in\w*|ec\w*)?|0", text.lower()
    )
    if not typed:
        raise InputError(f"{text!r} is no age. Write it as 7d, 12h or 30m.")
    return timedelta(seconds=float(typed[1]) * _SECONDS[typed[2]] if typed[1] else 0)


def amount(exact: str) -> str:
    """Rounded for the eye. What is not zero never shows as zero."""
    value = Decimal(exact)
    if 0 < value < Decimal("0.0001"):
        return "<0.0001"
    return f"{value:,.{2 if value >= 1 else 4}f}" if value else "0"


def every_digit(exact: str) -> str:
    return f"{Decimal(exact):,f}"


def percent(share: float) -> str:
    return "<0.1%" if 0 < share < 0.001 else f"{share:.1%}"


def count(number: int, noun: str) -> str:
    plural = noun + ("es" if noun.endswith("s") else "s")
    return f"{number:,} {noun if number == 1 else plural}"


def first_few(items: Sequence[str], most: int = 3) -> str:
    more = f", and {len(items) - most:,} more" if items[most:] else ""
    return ", ".join(items[:most]) + more


def dollars(usd: float | None) -> str:
    """A missing price never shows as zero, and neither does a sum above it."""
    if usd is None:
        return "no price"
    if 0 < usd < 0.01:
        return "<$0.01"
    return f"${usd:,.{0 if usd >= 1_000 or not usd else 2}f}"


def cents(usd: float | None) -> str:
    """As `dollars`, but however large the sum."""
    return f"${usd:,.2f}" if usd and usd >= 1 else dollars(usd)
