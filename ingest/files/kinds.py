"""Tells which kind of transfer a row is."""

import re

from ingest.files.columns import Fields, column_option
from ingest.files.formats import INTERNAL, NORMAL
from ingest.files.layouts import Layout
from ingest.files.text import column_key
from ingest.files.values import NOTHING, parse_path, parse_truth, quoted
from ingest.files.vocabulary import COIN, Said, kind_said
from ingest.providers.explorer.rows import FRAME_TYPES
from ingest.transfer import Kind

_FRAME_ID = re.compile(r"(0x[0-9a-fA-F]{64}_)?\d+(_|\.0$|$)")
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
            column = layout.columns[field]
            raise ValueError(
                f"{quoted(word)} in the column {quoted(column)} is no known kind of transfer. "
                "Write normal, internal or token. If every row is a payment whatever that "
                f"column says, pass {column_option(column, 'ignore')}"
            ) from None
        # A transaction is a call too, but never one that moves nothing.
        if said is INTERNAL and column_key(word) in FRAME_TYPES - {"call", "create"}:
            return said
        found.append(said)
    return next(
        (said for said in found if said not in (None, COIN)), COIN if COIN in found else None
    )


def coin_kind(row: Fields, layout: Layout, said: Said) -> Kind:
    """Whether a payment of the chain's coin is normal or internal."""
    if said is NORMAL or said is INTERNAL:
        return said
    is_internal = (
        (row.is_internal and _is_deep(row.is_internal))
        or (row.frame_path and parse_path(row.frame_path))
        or (row.frame_id and row.nonce.lower() in NOTHING and _FRAME_ID.match(row.frame_id))
        or ("outer" in layout.columns and row.outer.lower() in UNSET)
    )
    return INTERNAL if is_internal or layout.format.kind is INTERNAL else NORMAL


def _is_deep(text: str) -> bool:
    """A flag, or the depth of a call."""
    return bool(text.strip("0") if text.isdecimal() else parse_truth(text))
