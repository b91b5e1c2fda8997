"""Tells a wallet's own export from a list of suspects. Its owner is most often the victim."""

import re

from ingest.address import to_hex
from ingest.errors import InputError
from ingest.files.lists.sheet import Sheet, parse_target
from ingest.files.lists.words import accuses
from ingest.files.spelling import column_key, words_of
from ingest.text import clean_text

_ROWS_LOOKED_AT = 1_000
_OWN = re.compile(r"\b(xpub|portfolio|fromportfolio|safe address|(own|my) (address|wallet))\b")
_FEE = re.compile(r"\b(fees?|txn ?fee|gas)\b")
_PARTIES = (re.compile(r"\b(from|sender)\b"), re.compile(r"\b(to|receiver|recipient)\b"))
_DIRECTIONS = {"in", "out", "sent", "send", "recv", "receive", "received", "incoming", "outgoing"}
_DIRECTIONS |= {"withdrawal", "withdraw"}


def require_no_statement(sheet: Sheet, item: str, chosen: int | None) -> None:
    """A column that the user has `chosen` is refused only if it has the owner among others."""
    rows = sheet.rows[:_ROWS_LOOKED_AT]
    names = [words_of(name) for name in sheet.header]
    targets = [[parse_target(row.cell(n)) or b"" for row in rows] for n in range(len(names))]
    of_hashes = [n for n, held in enumerate(targets) if 32 in map(len, held)]
    of_addresses = [n for n, held in enumerate(targets) if 20 in map(len, held)]
    parties = [names[n] for n in of_addresses]
    is_statement = (
        any(_OWN.search(name) or _FEE.search(name) for name in names)
        or all(any(map(party.search, parties)) for party in _PARTIES)
        or any(column_key(cell[:20]) in _DIRECTIONS for row in rows for cell in row.cells)
    )
    if not (of_hashes and is_statement) or any(map(accuses, parties)):
        return
    if chosen is None:
        hashes = clean_text(sheet.header[min(of_hashes, key=lambda n: "block" in names[n])], 40)
        raise InputError(
            f"{sheet.name} is the export of a wallet, and its owner is no suspect. To trace a "
            f"theft, give that transaction's hash, from the column {hashes!r}, as the seed. If a "
            f"whole column does hold suspects, name it after the file, as in '{item}:COLUMN'."
        )
    in_each_row = [{targets[n][row] for n in of_addresses} for row in range(len(rows))]
    owners = set.intersection(*in_each_row) - {b""} if rows else set()
    listed = set(targets[chosen]) - {b""} if chosen in of_addresses else set()
    if len(listed) > 1 and (owner := min(owners & listed, default=None)):
        raise InputError(
            f"{sheet.name} is the export of the wallet {to_hex(owner)}, which is in that column "
            f"too, and is no suspect. Choose the rows that you mean, as in '{item}:COLUMN=VALUE'."
        )
