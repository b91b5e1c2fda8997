"""Tells which kind of transfer a row is."""

import re

from ingest.files.advice import OpenPointError, Option
from ingest.files.columns import Fields, column_option
from ingest.files.formats import EXPLORER_ROWS, INTERNAL, NORMAL
from ingest.files.layouts import Layout
from ingest.files.spelling import column_key
from ingest.files.values import NOTHING, parse_path, parse_truth, quoted
from ingest.files.vocabulary import COIN, Said, kind_said
from ingest.providers.explorer.rows import FRAME_TYPES
from ingest.transfer import PLAIN_GAS, Kind

_FRAME_ID = re.compile(r"(0x[0-9a-fA-F]{64}_)?\d+(_|\.0$|$)")
_CALLS = ("call", "create")  # a transaction is one too
UNSET = NOTHING | {"-1"}


def stated_kind(row: Fields, layout: Layout) -> Said:
    """What the row's own words say that it is."""
    found = []
    for field, word in (("kind", row.kind), ("frame", row.frame), ("call_type", row.call_type)):
        try:
            if field == "call_type" and word.isdecimal() and int(word[:9]):
                raise KeyError(word)  # tools number the types of call in different ways
            said = kind_said(word)
        except KeyError:
            if "frame_path" in layout.columns and word in ("daofork", "genesis"):
                continue
            ignoring = column_option(layout.columns[field], "ignore")
            raise OpenPointError(
                f"{quoted(word)} in the column {quoted(ignoring.name)} is no known kind of "
                "transfer. Write normal, internal or token. If every row is a payment whatever "
                f"that column says, pass {ignoring}",
                ignoring,
            ) from None
        if column_key(word) in _CALLS:
            said = COIN
        elif said is INTERNAL and column_key(word) in FRAME_TYPES:
            return said
        found.append(said)
    return next(
        (said for said in found if said not in (None, COIN)), COIN if COIN in found else None
    )


def coin_kind(row: Fields, layout: Layout, said: Said, otherwise: Kind | None) -> Kind:
    """Whether a payment of the coin is normal or internal. `otherwise` is the user's word."""
    if said is NORMAL or said is INTERNAL:
        return said
    if (
        layout.format.kind is INTERNAL
        or (row.is_internal and _is_deep(row.is_internal))
        or (row.frame_path and parse_path(row.frame_path))
        or (row.frame_id and row.nonce.lower() in NOTHING and _FRAME_ID.match(row.frame_id))
        or ("outer" in layout.columns and row.outer.lower() in UNSET)
        or (row.from_contract and parse_truth(row.from_contract))
        or (row.own_contract and row.own_contract.lower() == row.sender.lower())
    ):
        return INTERNAL
    if said is COIN and (field := _field_saying_call(row)):
        signs = (row.nonce, row.from_contract, row.is_internal, row.frame_path, row.outer)
        if any(sign.lower() not in NOTHING for sign in signs) or row.gas_used == str(PLAIN_GAS):
            return NORMAL
        if "nonce" in layout.columns:
            return INTERNAL
        if otherwise is None:
            # Of an explorer's lists, only that of internal transfers has a type and no gas price.
            if field == "frame" and EXPLORER_ROWS in layout.traits and not row.gas_price:
                return INTERNAL
            raise OpenPointError(
                f"the column {quoted(layout.columns[field])} says that this is a call, as both "
                "transactions and contracts make. Say which with --kind normal or --kind internal",
                Option("kind", "normal" if row.gas_price else "internal"),
            )
    return otherwise if otherwise is not None and row.nonce.lower() in NOTHING else NORMAL


def _field_saying_call(row: Fields) -> str | None:
    words = {"kind": row.kind, "frame": row.frame, "call_type": row.call_type}
    return next((field for field, word in words.items() if column_key(word) in _CALLS), None)


def _is_deep(text: str) -> bool:
    """A flag, or the depth of a call."""
    return bool(text.strip("0") if text.isdecimal() else parse_truth(text))
