"""Finds the columns that are not understood, yet may change what a row means."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from ingest.address import ADDRESS_PATTERN, HASH_PATTERN
from ingest.chains import Chain
from ingest.files.advice import OpenPointError
from ingest.files.chain_names import chain_named
from ingest.files.columns import FIELD_OF, Fields, column_option
from ingest.files.spelling import column_key, words_of
from ingest.files.values import NOTHING, quoted
from ingest.files.vocabulary import COIN, KIND_WORDS, SYMBOLS, is_coin_word
from ingest.providers.explorer.rows import FRAME_TYPES
from ingest.transfer import Kind

# What a column may be, as roles of `--column`, by the words of its name. The first match counts.
# None is for a column that never matters, and "" for one of which only the cells can tell.
_BY_NAME = {
    None: (
        "usd|eur|gbp|fiat|price|quote|fees?|gas|nametag|notes?|comments?|remarks?|memo|entity|"
        "logo|url|link|spam|security|selector|confirmations|subtraces?|reward|cumulative|summary|"
        "signature|topics|unique|authorization|blob|metadata|explorers|decoded|txreceipt|within|"
        "^(result |action )?(code|output|init|author)$|^(direction|root|verified contract)$|"
        "^(sub traces|access list|item id|event (hash|index)|parent tx .*)$|"
        "^(method|function) (name|label|calls)$|^(evt |tx |transaction )+(from|to)( address)?$|"
        "^block (hash|date|month|signed)|is contract$|"
        "^(from|to|sender|receiver|source|target) (address )?(label|name|type|category|private)"
    ),
    "": "(scam|fraud|phishing|attack) (type|kind|category)",
    "chain": r"chain\w*|blockchain|network|net|platform|l2",
    "failed": r"fail\w*|err|errors?|errored|revert\w*|removed|dropped|rejected|cancel\w*|pending",
    "success": (
        r"succe\w+|status|outcome|result|state|ok|confirmed|executed|valid|mined|included|"
        "transferred|settled|^receipt$"
    ),
    "is_internal": "internal|depth",
    "trace_address": "traces?|path",
    "call_type": r"calls?|calltype|opcode|op|operation|frame|delegate\w*",
    "decimals": "decimals?",
    "token_id": "nft",
    "kind": "type|kind|standard|category|event",
    "value": "tokens? (amount|value|qty|quantity)|(amount|value) (in )?tokens?",
    "symbol": r"symbol|sym|ticker|currency|ccy|coin|denom\w*|units?|crypto\w*|native",
    "token_address": r"tokens?|assets?|contract|erc ?20|mint",
}
_BY_CELL = {
    **dict.fromkeys((*SYMBOLS, "wei", "gwei"), "symbol"),
    **dict.fromkeys(("fail", "failed", "failure", "error", "reverted", "revert"), "success"),
    **dict.fromkeys(("executionreverted", "outofgas", "dropped", "pending", "false"), "success"),
    **dict.fromkeys(FRAME_TYPES - {"call", "create", "stop", "reward", "invalid"}, "call_type"),
    **dict.fromkeys(("internal", "token", "erc20", "erc721", "erc1155", "nft", "approval"), "kind"),
}
# Each role in words.
_TELLS = {
    "chain": "the chain",
    "failed": "that the transfer failed",
    "error": "why the transfer failed",
    "success": "whether the transfer succeeded",
    "is_internal": "that a contract made the transfer",
    "trace_address": "the call's place in its transaction",
    "call_type": "the type of call",
    "decimals": "the token's decimals",
    "token_id": "an NFT's number",
    "kind": "whether the transfer is normal, internal or a token's",
    "value": "the amount",
    "symbol": "the asset's name",
    "token_address": "the token's contract",
    "hash": "the transaction's hash",
}
_OTHER_PARTIES = re.compile(
    r"\b(miner|author|origin|operator|wallet|account|owner|victim|scammer|attacker|seed|user|"
    r"signer|spender|caller|initiator|counterparty|proposer|executor|relayer|submitter|creator|"
    r"deployer|approver|payer|safe)\b"
)
_SUCCESSES = {"success", "successful", "succeeded", "ok", "confirmed"}
_NO = {"0", "false", "no"}
_FLAGS = _NO | {"1", "true", "yes"}
_OPPOSITE = {"success": "failed", "failed": "success"}
_HARMLESS = {
    **dict.fromkeys(("failed", "is_internal", "call_type", "token_address", "value"), _NO),
    "success": _SUCCESSES,
    "decimals": {"18"},
}


class Unknown(NamedTuple):
    place: int
    name: str
    role: str  # that its name suggests; empty if only its cells can tell
    holds_parties: bool
    taken: frozenset[str]  # the fields that other columns hold


def unknown_columns(columns: Mapping[int, str], taken: frozenset[str]) -> tuple[Unknown, ...]:
    found = []
    for place, name in columns.items():
        words = words_of(name)
        roles = (role for role, names in _BY_NAME.items() if re.search(rf"\b({names})\b", words))
        if (role := next(roles, "")) is not None:
            holds_parties = bool(_OTHER_PARTIES.search(words))
            found.append(Unknown(place, name or str(place + 1), role, holds_parties, taken))
    return tuple(found)


class UnknownCells:
    """Looks at the cells of one file's unknown columns."""

    def __init__(self, chain: Chain) -> None:
        self._chain = chain
        self._judge = lru_cache(4096)(self._judge_anew)
        # A column that says ETH or "ok" in one row and another word in the next tells them apart.
        self._usual_role: dict[Unknown, str] = {}
        self._odd_word: dict[Unknown, str] = {}

    def require_harmless(self, columns: Sequence[Unknown], cells: list[str], row: Fields) -> None:
        """Raises ValueError if a cell may make its row other than it seems without it."""
        for column in columns:
            cell = cells[column.place].strip()
            # A bare number or one of the parties says nothing, unless the column's name does.
            if column.role or not (cell.replace(".", "").isdecimal() or _is_party(cell, row)):
                self._judge(column, cell)

    def _judge_anew(self, column: Unknown, cell: str) -> None:
        if cell.lower() in NOTHING or cell == "[]":
            return
        key = column_key(cell[:100])
        if usual := self._role_if_usual(column, cell, key):
            self._usual_role[column] = usual
        elif role := _suspected_role(column, cell, key):
            raise _refusal(column, cell, role)
        elif not column.role and not key.startswith("0x"):
            self._odd_word[column] = cell
        if column in self._usual_role and column in self._odd_word:
            raise _refusal(column, self._odd_word[column], self._usual_role[column])

    def _role_if_usual(self, column: Unknown, cell: str, key: str) -> str:
        """The role under which the cell says what goes without saying."""
        if is_coin_word(cell, self._chain.coin) and (len(key) < 10 or not column.holds_parties):
            return "symbol"
        if chain_named(cell) == self._chain.id and (column.role == "chain" or not key.isdecimal()):
            return "chain"
        return "success" if key in _SUCCESSES and not column.role else ""


def _is_party(cell: str, row: Fields) -> bool:
    return len(cell) == 42 and cell.lower() in (row.sender.lower(), row.receiver.lower())


def _suspected_role(column: Unknown, cell: str, key: str) -> str:
    role = column.role
    if ADDRESS_PATTERN.fullmatch(cell):
        return "" if column.holds_parties and not role else "token_address"
    if HASH_PATTERN.fullmatch(cell):
        return "" if "hash" in column.taken else "hash"
    if key in _HARMLESS.get(role, ()) or (role in ("kind", "call_type") and _is_plain(key, role)):
        return ""
    if not key.isdecimal() and chain_named(cell):
        return "symbol" if role in ("symbol", "token_address") else "chain"
    if role == "failed" and key not in _FLAGS:
        return "error"
    return "symbol" if role == "token_address" else role or _BY_CELL.get(key, "")


def _is_plain(key: str, role: str) -> bool:
    """A number is a transaction's envelope, unless it stands for a type of call."""
    if key in KIND_WORDS:
        return KIND_WORDS[key] in (None, COIN, Kind.NORMAL)
    return key.isdecimal() and role == "kind"


def _refusal(column: Unknown, cell: str, role: str) -> ValueError:
    taking, ignoring = column_option(column.name, role), column_option(column.name, "ignore")
    opposite = ""
    if role in _OPPOSITE and cell.lower() in _FLAGS:
        opposite = f" (or ={_OPPOSITE[role]} if true means the opposite)"
    # A second column of outcomes may know of a failure that the first does not.
    is_taken = FIELD_OF[column_key(role)] in column.taken and role not in _OPPOSITE
    is_no_kind = role in ("kind", "call_type") and column_key(cell) not in KIND_WORDS
    return OpenPointError(
        f"the column {quoted(column.name)} holds {quoted(cell)}, which may change what the row "
        f"means. If the column tells {_TELLS[role]}, pass {taking}{opposite}. "
        f"If it does not bear on what was paid, pass {ignoring}",
        ignoring if is_taken or is_no_kind else taking,
    )
