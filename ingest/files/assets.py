"""Tells which asset a row moved. Only a contract's address identifies a token."""

import re
from functools import lru_cache
from pathlib import PurePath

from ingest.address import ADDRESS_PATTERN, from_hex, to_hex
from ingest.files.advice import ADDRESS, OpenPointError, Option
from ingest.files.chain_names import chain_named
from ingest.files.columns import Fields
from ingest.files.formats import MAY_HOLD_TOKENS, TOKEN, TOKENS_BY_NAME
from ingest.files.job import ImportJob, LeftOutError
from ingest.files.layouts import Layout
from ingest.files.spelling import words_of
from ingest.files.values import NOTHING, quoted, split_unit
from ingest.files.vocabulary import COIN, COIN_UNITS, TOKEN_SYMBOLS, Said, is_coin_word

_TOKEN_PAGE = re.compile(r"export-token-(0x[0-9a-f]{40})[^/]*$", re.IGNORECASE)
_OF_TOKENS = re.compile(rf"\b(erc ?20|tokentx|token transfers?|{'|'.join(TOKEN_SYMBOLS)})\b")
_ASSET_FIELDS = {"asset", "contract", "symbol", "kind"}


class Assets:
    def __init__(self, job: ImportJob, file_name: str) -> None:
        self._job = job
        self._is_coin = lru_cache(1024)(lambda text: is_coin_word(text, job.chain.coin))
        self._of_file = job.named_tokens.get("", "")
        page = _TOKEN_PAGE.search(file_name)
        self._is_token_page = bool(page)
        self._names_tokens = bool(_OF_TOKENS.search(words_of(PurePath(file_name).name)))
        # The address in such a name may be a holder's, unless it is known to be a token.
        self._of_name = page[1] if page and from_hex(page[1], 20) in job.decimals else ""

    def of(self, row: Fields, layout: Layout, said: Said) -> str:
        """A token's address, or nothing for the coin. `said` is the kind that the row states."""
        kind = layout.format.kind if said is None else said
        is_token, is_coin = kind is TOKEN, self._is_coin
        unit = "" if row.value.isdecimal() else split_unit(row.value)[1]
        if row.asset or row.contract or row.symbol or row.token_name or unit:
            # Where the receiver is missing or the same, the contract is one that the row created.
            has_receiver = row.receiver.lower() not in (*NOTHING, row.contract.lower())
            contract = row.contract if is_token or (has_receiver and said is None) else ""
            for address in (row.asset, contract):
                if address[:2].lower() == "0x":
                    if not ADDRESS_PATTERN.fullmatch(address):
                        raise ValueError(f"the token {quoted(address)} is not an address")
                    return "" if said is COIN or is_coin(address) else address
            cells = {"asset": row.asset, "contract": contract, "symbol": row.symbol, "value": unit}
            cells["token_name"] = row.token_name
            names = {field: name for field, name in cells.items() if name.lower() not in NOTHING}
            for field, name in names.items():
                if is_token or not (is_coin(name) or name.lower() in COIN_UNITS):
                    return self._named(name, layout, field)
            if names:
                return ""
        if is_token or (kind is None and self._shows_a_token(row, layout)):
            if not (address := self._of_file or self._of_name):
                raise OpenPointError(
                    "it seems to hold a token's transfers, but not the token's address. Import "
                    "this file alone with --token ADDRESS, or name the address's column with "
                    "--column NAME=token_address",
                    Option("token", ADDRESS),
                )
            return "" if is_coin(address) else address
        return self._of_file if kind is None and not is_coin(self._of_file) else ""

    def _shows_a_token(self, row: Fields, layout: Layout) -> bool:
        return (
            self._is_token_page
            or (self._names_tokens and _ASSET_FIELDS.isdisjoint(layout.columns))
            or MAY_HOLD_TOKENS in layout.traits
            or row.log_index.lower() not in NOTHING
            or row.decimals.lower() not in (*NOTHING, "18")
        )

    def _named(self, name: str, layout: Layout, field: str) -> str:
        symbol = name.rpartition("(")[2].rstrip(")")
        named = self._job.named_tokens
        if address := named.get(name.casefold()) or named.get(symbol.casefold()):
            return "" if self._is_coin(address) else address
        if field == "value" and layout.format.kind is not None and chain_named(name):
            raise self._job.another_chain(f"its amounts are in {name}")
        cure = (
            "Forged tokens copy real names, so look the rows up first. If all of that name are "
            "of one contract, pass --token NAME=ADDRESS"
        )
        if TOKENS_BY_NAME in layout.traits:
            raise LeftOutError(TOKEN, f"only a name stands for the token. {cure}", name)
        usual = (t for t in self._job.chain.tokens.values() if t.symbol == symbol)
        raise OpenPointError(
            f"anyone can call a token {quoted(name)} (column {quoted(layout.columns[field])}), "
            f"and the row has no address for it. {cure}. "
            "A column of addresses is named with --column NAME=token_address",
            Option("token", next((to_hex(token.address) for token in usual), ADDRESS), name),
        )
