"""Reads the NFTs of a row: one, or all of a batch."""

import re

from ingest.address import ADDRESS_PATTERN
from ingest.files.columns import Fields
from ingest.files.formats import Format
from ingest.files.vocabulary import NFT, Said
from ingest.kinds import NFT_KINDS, Kind

_NUMBERS = re.compile(r"[\s,;\[\]{}'\"]+")
_WHOLE = re.compile(r"\d{1,78}|0x[0-9a-fA-F]{1,64}")
_STARTS_AS_ID = re.compile(r"(?!-1$)\W*\d")
_SAYING_NFT = {NFT, *NFT_KINDS}
_MOST_LIKELY_COPIES = 10**9  # a larger number may be a price in wei


class UnreadNftError(Exception):
    """Says what the row lacks."""


def nfts_of(row: Fields, format_: Format, said: Said) -> tuple[Kind, list[Fields]] | None:
    """A row for each, with its collection as `asset`, and its copies as `value`.

    None for a row of something else. A row with an ID is of NFTs, whatever its words say.
    """
    has_id = row.token_id and _STARTS_AS_ID.match(row.token_id)
    if not (has_id or said in _SAYING_NFT or format_.kind in _SAYING_NFT):
        return None
    collection, _, own_id = (row.asset or row.contract).partition(":")
    if not ADDRESS_PATTERN.fullmatch(collection):
        collection = row.contract
    ids = _numbers(own_id or row.token_id)
    if not (ids and ADDRESS_PATTERN.fullmatch(collection)):
        raise UnreadNftError("its collection's address or its exact ID")
    copies = _numbers(row.copies or row.whole_tokens or row.value.removesuffix(".0"))
    kind = next((each for each in (said, format_.kind) if each in NFT_KINDS), NFT)
    if not isinstance(kind, Kind):
        if copies is None or max(copies, default=0) > _MOST_LIKELY_COPIES:
            raise UnreadNftError("its standard")
        kind = Kind.ERC1155 if row.copies or max(copies, default=0) > 1 else Kind.ERC721
    copies = [1] * len(ids) if kind is Kind.ERC721 else copies
    if not copies or len(copies) != len(ids):
        raise UnreadNftError("its number of copies")
    return kind, [
        row._replace(asset=collection, token_id=str(token_id), value=str(count))
        for token_id, count in zip(ids, copies, strict=True)
    ]


def _numbers(cell: str) -> list[int] | None:
    """None if any is not whole, as when a spreadsheet has rounded it."""
    words = [word for word in _NUMBERS.split(cell) if word.lower() not in ("", "null", "nan")]
    if not all(map(_WHOLE.fullmatch, words)):
        return None
    return [int(word, 16 if word.startswith("0x") else 10) for word in words]
