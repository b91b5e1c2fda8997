"""Finds the columns that hold what a file seems to lack: by their names, and by their cells."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence

from ingest.address import ADDRESS_PATTERN
from ingest.files.advice import OpenPointError, Option
from ingest.files.spelling import words_of
from ingest.files.values import NOTHING, AmbiguousDateError, parse_time, quoted

_NUMBER = re.compile(r"0x[0-9a-f]{1,32}|\+?[.,]?\d[\d\s.,']*(e[+-]?\d+)?\s*[a-z.]*", re.IGNORECASE)
_NAMES = {
    "from": r"\b(from|sender|payer|source|src|origin|debtor|debit\w*)\b",
    "to": r"\b(to|receiver|recipient|payee|target|dest\w*|dst|beneficiary|credit\w*)\b",
    "value": r"\b(value|val|amount|amt|qty|quantity|sum|total|eth|ether|wei)\b",
    "block": r"\b(block|blk|height)\b(?! (hash|time|date|month|signed))",
    "time": r"\b(time|timestamp|ts|date|datetime|when|at|age|day)\b",
}
_OF_SOMETHING_ELSE = re.compile(r"\b(usd|eur|gbp|fiat|fees?|gas|price|balance|countervalue)\b")
_ON_CHAIN = re.compile(r"\b(executed|confirmed|mined|completed|settled|block)\b")
_OFF_CHAIN = re.compile(r"\b(created|proposed|submitted|updated|modified|exported)\b")


def require_none_overlooked(missing: Sequence[str], cells: Mapping[str, list[str]]) -> None:
    """Nothing is estimated while a column may hold the real thing. `cells` are by column."""
    if found := list(likeliest_columns(missing, cells)):
        sentences = (
            f"no column is known to hold the {one.value}. If {quoted(one.name)} does, pass {one}, "
            f"and otherwise {one._replace(value='ignore')}"
            for one in found
        )
        raise OpenPointError("; ".join(sentences), *found)


def likeliest_columns(roles: Sequence[str], cells: Mapping[str, list[str]]) -> Iterator[Option]:
    for role in roles:
        ranks = {}
        for name, column in cells.items():
            words, filled = words_of(name), [cell for cell in column if cell.lower() not in NOTHING]
            is_named = re.search(_NAMES[role], words) and not _OF_SOMETHING_ELSE.search(words)
            if is_named and any(map(_FITS[role], filled)):
                is_on_chain = bool(_ON_CHAIN.search(words)) - bool(_OFF_CHAIN.search(words))
                ranks[name] = len(filled), is_on_chain, len(filled[0]) if role == "time" else 0
        if ranks:
            yield Option("column", role, max(ranks, key=ranks.__getitem__))


def _is_time(cell: str) -> bool:
    try:
        return bool(parse_time(cell))
    except ValueError as error:
        return isinstance(error, AmbiguousDateError)


_FITS: dict[str, Callable[[str], object]] = {
    **dict.fromkeys(("from", "to"), ADDRESS_PATTERN.fullmatch),
    **dict.fromkeys(("value", "block"), _NUMBER.fullmatch),
    "time": _is_time,
}
