"""Tells a file's format by its columns, and finds each field in it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from operator import itemgetter
from typing import NamedTuple

from ingest.files.columns import FIELD_OF, IGNORE, NAMES, WORDS, Fields
from ingest.files.formats import (
    COMPANIONS,
    EDGES,
    FORMATS,
    MAY_HOLD_TOKENS,
    RAW,
    UNIT_DECIMALS,
    WHOLE,
    Format,
)
from ingest.files.spelling import column_key, words_of
from ingest.files.unknown_columns import Unknown, unknown_columns
from ingest.files.values import quoted
from ingest.files.vocabulary import SYMBOLS

Roles = tuple[tuple[str, str], ...]  # the key or number of a column, and the key of its role
_IN_OR_OUT = re.compile(r"(value(?:in|out))(eth|bnb|matic|pol|avax|ftm|xdai|celo|mnt|cro|s)")
_OF_TOKENS = {"token", "tokens", "tokenvalue", "erc", *SYMBOLS}
_FREE_TEXT = ("method", "action", "function", "label", "tag", "tags")  # where a tool wrote them
_UNITS = UNIT_DECIMALS | {"raw": RAW, "ether": WHOLE}
_SUM = "(?:value|amount|amt|sum|total)?"
_NAMED_UNIT = re.compile(f"{_SUM}({'|'.join(_UNITS)}){_SUM}")

_WITHOUT_PARTIES = [each for each in FORMATS if each in COMPANIONS or each.refusal]


class Head(NamedTuple):
    """What the rows below it share."""

    columns: tuple[str, ...]
    piece: int = 0  # counts the exports or replies that were joined into the file
    separator: str = ""
    counting: str = "line"  # what a row's number counts
    floats: frozenset[str] = frozenset()  # the columns that are stored as floating point


@dataclass(frozen=True, eq=False)
class Layout:
    """How the rows below one header are read."""

    format: Format
    traits: frozenset[str]
    decimals: int | None  # of its amounts of ETH; None if it does not say
    coin: str  # that the header names
    columns: Mapping[str, str]  # the column of each field that is present
    ignored: tuple[str, ...]
    unknown: tuple[Unknown, ...]  # those of the ignored whose cells may show that they matter
    unexplained: Mapping[int, str]  # those that may hold a field that is missing, by position
    separator: str
    pick: "itemgetter[tuple[int, ...]]"

    def fields(self, cells: list[str]) -> Fields:
        # A field with no column gets the empty last cell. `Fields(*cells)` would be slower.
        return tuple.__new__(Fields, self.pick([*map(str.strip, cells), ""]))

    def meanings(self) -> dict[str, str]:
        return {
            column: WORDS.get(field, field.replace("_", " "))
            for field, column in self.columns.items()
        }


def is_header(cells: Sequence[str], roles: Roles = ()) -> bool:
    keys = set(_keys(cells, roles))
    has_parties = all(not keys.isdisjoint(NAMES[field]) for field in ("sender", "receiver"))
    return has_parties or any(each.fits(keys) for each in _WITHOUT_PARTIES)


def role_of(columns: Sequence[str], roles: Roles) -> dict[int, tuple[str, str]]:
    """The roles that are for these columns, by position."""
    places = {column_key(column): n for n, column in enumerate(columns)}
    places |= {str(n + 1): n for n in range(len(columns))}
    return {places[name]: (name, role) for name, role in roles if name in places}


@lru_cache(maxsize=256)
def layout_of(columns: tuple[str, ...], separator: str = "", roles: Roles = ()) -> Layout:
    """Raises ValueError for columns that cannot be imported."""
    keys, given = _keys(columns, roles), role_of(columns, roles)
    # Naming a column must not make the file pass for another format, with another unit.
    own_keys = set(_keys(columns, ()))
    candidates = (f for f in FORMATS if f not in COMPANIONS or f.fits(set(keys)))
    format_ = next(each for each in candidates if each.fits(own_keys))
    if format_.refusal:
        raise ValueError(format_.refusal)
    places = _places(keys, format_) | {
        FIELD_OF[role]: n for n, (_, role) in given.items() if role != IGNORE
    }
    for place in places.values():
        if keys.count(keys[place]) > 1 and place not in given:
            raise ValueError(f"two columns are called {quoted(columns[place])}; remove one")
    spare = [n for n in range(len(keys)) if n not in places.values()]
    # A column that the user passed over, by its name or by naming another, is not looked at.
    chosen = {FIELD_OF.get(role) for _, role in given.values()} & {"value", "asset", "kind"}
    chosen.add("token_id")  # which some give twice
    unexplained = {
        n: columns[n]
        for n in spare
        if n not in given
        and keys[n] not in format_.ignores.split()
        and (format_ is EDGES or keys[n] not in _FREE_TEXT)
        and FIELD_OF.get(keys[n]) not in chosen
    }
    amount = keys[places["value"]] if "value" in places else ""
    if format_ not in COMPANIONS:
        _require_clear(format_, places, amount, unexplained)
    coins = (found[2] for column in columns if (found := _IN_OR_OUT.fullmatch(column_key(column))))
    # The amount's own name may give its unit or its asset, as in "Amount (USDT)".
    coin, name = next(coins, ""), columns[places["value"]] if amount else ""
    is_of_tokens = not coin and not _OF_TOKENS.isdisjoint(words_of(name).split())
    unit = _NAMED_UNIT.fullmatch(amount) or _NAMED_UNIT.fullmatch(column_key(name))
    return Layout(
        format_,
        frozenset({*format_.traits, MAY_HOLD_TOKENS} if is_of_tokens else format_.traits),
        _UNITS[unit[1]] if unit else format_.unit,
        coin,
        {field: columns[place] for field, place in places.items()},
        tuple(columns[n] for n in spare if columns[n]),
        unknown_columns(unexplained, frozenset(places)),
        unexplained,
        separator,
        itemgetter(*(places.get(field, len(keys)) for field in Fields._fields)),
    )


def _keys(columns: Sequence[str], roles: Roles) -> list[str]:
    """The key of each column, or of the role that the user gave it."""
    keys = [column_key(column) for column in columns]
    keys = [found[1] if (found := _IN_OR_OUT.fullmatch(key)) else key for key in keys]
    for place, (_, role) in role_of(columns, roles).items() if roles else ():
        keys[place] = role
    return keys


def _places(keys: list[str], format_: Format) -> dict[str, int]:
    """The position of each field that has a column."""
    places, barred = {}, {*format_.means, *format_.ignores.split()}
    for field, names in NAMES.items():
        own = [name for name, meant in format_.means.items() if meant == field]
        usual = [name for name in names if name not in barred]
        if name := next((name for name in (*own, *usual) if name in keys), None):
            places[field] = keys.index(name)

    def name_of(field: str) -> str:
        return keys[places[field]] if field in places else ""

    if name_of("time") not in ("date", "dateutc"):
        places.pop("time_of_day", None)
    # Receipts had no status before 2017, and explorers then make one up.
    if "is_error" in places and name_of("status") == "txreceiptstatus":
        del places["status"]
    # Beside `tx_from`, a `tx_to` is the transaction's receiver and not the transfer's.
    if name_of("receiver") == "txto" and "toaddress" in keys:
        places["receiver"] = keys.index("toaddress")
    return places


def _require_clear(
    format_: Format, places: dict[str, int], amount: str, unused: dict[int, str]
) -> None:
    if "sender" not in places and "frame_path" not in places:
        raise ValueError(
            "it is in no format that scamgraph knows, and has no column 'from'. "
            "Name the parties' columns with --column NAME=from --column NAME=to"
        )
    if format_ is EDGES and amount == "value" and "amount" in map(column_key, unused.values()):
        raise ValueError(
            "both 'value' and 'amount' could be the amount. "
            "Say which with --column amount=value or --column value=value"
        )
    if (amount == "valuein") != ("value_out" in places):
        raise ValueError("it needs both of the columns Value_IN and Value_OUT")
