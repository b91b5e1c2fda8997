"""Finds the columns that are not understood, yet may change what a row means."""

import re
from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache
from shlex import quote
from typing import NamedTuple

from ingest.address import ADDRESS_PATTERN, HASH_PATTERN
from ingest.files.chain_names import chain_named
from ingest.files.text import column_key, words_of
from ingest.files.values import NOTHING, quoted
from ingest.files.vocabulary import COIN, KIND_WORDS, NFT, is_coin_word
from ingest.providers.explorer.rows import FRAME_TYPES
from ingest.text import clean_text
from ingest.transfer import Kind

# What a column may be, as roles of `--column`, by the words of its name. The first match counts.
_BY_NAME = {
    None: (
        "usd|eur|gbp|fiat|price|quote|fees?|gas|nametag|notes?|comments?|remarks?|memo|entity|"
        "logo|url|"
        "link|spam|verified|security|selector|confirmations|subtraces|reward|cumulative|summary|"
        "signature|topics|unique|scam|fraud|phishing|attack|authorization|blob|metadata|explorers|"
        "decoded|txreceipt|within|^(code|output|direction|method|function|root|label|tags?)$|"
        "^(sub traces|access list|item id|erc 1155 metadata|event (hash|index)|parent tx .*)$|"
        "^(method|function) (name|label|calls)$|^(evt |tx |transaction )+(from|to)( address)?$|"
        "^block (hash|date|month|signed)|is contract$|"
        "^(from|to|sender|receiver|source|target) (address )?(label|name|type|category|private)"
    ),
    "chain": "chain|blockchain|network|net|platform|l2",
    "failed": r"fail\w*|err|errors?|errored|revert\w*|removed|dropped|rejected|cancel\w*",
    "success": r"succe\w+|status|outcome|result|state|ok|confirmed|executed|valid",
    "trace_address": "traces?|depth|path",
    "call_type": "calls?|calltype|opcode|op|frame",
    "is_internal": "internal",
    "decimals": "decimals?",
    "token_id": "nft",
    "kind": "type|kind|standard|category|event",
    "symbol": r"symbol|sym|ticker|currency|ccy|coin|denom\w*|units?|crypto\w*",
    "token_address": r"tokens?|assets?|contract|erc ?20|mint",
}
_OTHER_PARTIES = re.compile(
    r"\b(miner|author|origin|operator|wallet|account|owner|victim|scammer|attacker|seed|user|"
    r"signer|spender|caller|initiator|counterparty|address$(?<=^address))\b"
)
_BY_CELL = {
    **dict.fromkeys(("usdt", "usdc", "dai", "weth", "wbtc", "busd", "steth", "shib"), "symbol"),
    **dict.fromkeys(("pepe", "link", "uni", "matic", "bnb", "tether", "wei", "gwei"), "symbol"),
    **dict.fromkeys(("fail", "failed", "failure", "error", "reverted", "revert"), "success"),
    **dict.fromkeys(("executionreverted", "outofgas", "dropped", "pending", "false"), "success"),
    **dict.fromkeys(FRAME_TYPES - {"call", "create", "stop", "reward", "invalid"}, "call_type"),
    **dict.fromkeys(("internal", "token", "erc20", "erc721", "erc1155", "nft", "approval"), "kind"),
}
_OPPOSITE = {"success": "failed", "failed": "success"}
_HARMLESS = {
    "success": {"success", "successful", "succeeded", "ok", "confirmed"},
    "failed": {"0", "false", "no"},
    "is_internal": {"0", "false", "no"},
    "decimals": {"18"},
}
# The names that a missing field may stand under.
_MISSED = {
    "value": r"\b(value|val|amount|amt|qty|quantity|sum|total|eth|ether|wei)\b",
    "block": r"\b(block|blk|height)\b(?! (hash|time|date|month|signed))",
    "time": r"\b(time|timestamp|ts|date|datetime|when|at|age|day)\b",
}
_FIAT = re.compile(r"\b(usd|eur|gbp|fee|gas|price)\b")


class Unknown(NamedTuple):
    place: int
    name: str
    role: str  # that its name suggests; empty if only its cells can tell
    holds_parties: bool
    may_be_hash: bool


def unknown_columns(columns: Mapping[int, str], has_hash: bool) -> tuple[Unknown, ...]:
    found = []
    for place, name in columns.items():
        words = words_of(name)
        roles = (role for role, names in _BY_NAME.items() if re.search(rf"\b({names})\b", words))
        if (role := next(roles, "")) is not None:
            holds_parties = bool(_OTHER_PARTIES.search(words))
            found.append(Unknown(place, name or str(place + 1), role, holds_parties, not has_hash))
    return tuple(found)


@lru_cache(maxsize=4096)
def require_harmless(column: Unknown, cell: str, chain_id: int) -> None:
    """Raises ValueError if the cell may make its row other than it seems without it."""
    cell = cell.strip()
    key, role = column_key(cell[:100]), column.role
    if (
        cell.lower() in NOTHING
        or cell == "[]"
        or (chain_named(cell) == chain_id and not key.isdecimal())
    ):
        return
    if ADDRESS_PATTERN.fullmatch(cell):
        role = "" if is_coin_word(cell) or (column.holds_parties and not role) else "token_address"
    elif HASH_PATTERN.fullmatch(cell):
        role = "hash" * column.may_be_hash
    elif (
        key in _HARMLESS.get(role, ())
        or is_coin_word(cell)
        or (role in ("kind", "call_type") and _is_plain(key))
        or (role == "chain" and chain_named(cell) == chain_id)
    ):
        return
    elif not key.isdecimal() and chain_named(cell):
        role = "symbol" if role in ("symbol", "token_address") else "chain"
    else:
        role = "symbol" if role == "token_address" else role
        role = _BY_CELL.get(key, role) if role in ("", "kind") else role
    if role:
        cure = _option(column.name, "error" if role == "failed" else role)
        if role in _OPPOSITE and key in ("0", "1", "true", "false", "yes", "no"):
            cure = (
                f"{_option(column.name, role)} (or ={_OPPOSITE[role]} if true means the opposite)"
            )
        raise ValueError(
            f"the column {quoted(column.name)} holds {quoted(cell)}, which may change what the row "
            f"means. Say what the column is, probably with {cure}. "
            f"If it does not describe the transfer, pass {_option(column.name, 'ignore')}"
        )


def require_unmissed(present: Collection[str], unused: Sequence[str]) -> None:
    """Nothing is estimated while a column may hold the real thing."""
    for role, names in _MISSED.items():
        for name in () if role in present else unused:
            if re.search(names, words := words_of(name)) and not _FIAT.search(words):
                raise ValueError(
                    f"no column is known to hold the {role}. If {quoted(name)} does, pass "
                    f"{_option(name, role)}, and otherwise {_option(name, 'ignore')}"
                )


def _is_plain(key: str) -> bool:
    return key.isdecimal() or KIND_WORDS.get(key, NFT) in (None, COIN, Kind.NORMAL)


def _option(name: str, role: str) -> str:
    return f"--column {quote(f'{clean_text(name, 80)}={role}')}"
