"""Tells which asset a row moved. Only a contract's address identifies a token."""

import re
from functools import lru_cache

from ingest.address import ADDRESS_PATTERN, from_hex
from ingest.files.columns import Fields
from ingest.files.job import Job, LeftOutError
from ingest.files.layouts import Layout
from ingest.files.values import NOTHING, quoted, split_unit
from ingest.files.vocabulary import COIN, Said, is_coin_word
from ingest.transfer import Kind

_TOKEN_PAGE = re.compile(r"export-token-(0x[0-9a-f]{40})[^/]*$", re.IGNORECASE)
_COIN_UNITS = ("wei", "gwei")


class Assets:
    def __init__(self, job: Job, file_name: str) -> None:
        self._job = job
        self._is_coin = lru_cache(1024)(lambda text: is_coin_word(text, job.chain.coin))
        self._of_file = job.named_tokens.get("", "")
        named = _TOKEN_PAGE.search(file_name)
        # The address in such a name may be a holder's, unless it is known to be a token.
        self._of_name = named[1] if named and from_hex(named[1], 20) in job.decimals else ""

    def of(self, row: Fields, layout: Layout, kind: Said) -> str:
        """A token's address, or nothing for the coin. `kind` is what the row or format says."""
        is_token, is_coin = kind is Kind.TOKEN, self._is_coin
        unit = "" if row.value.isdecimal() else split_unit(row.value)[1]
        has_receiver = row.receiver.lower() not in (*NOTHING, row.contract.lower())
        contract = row.contract if is_token or (has_receiver and row.frame[:6] != "create") else ""
        said = [text for text in (row.asset, contract) if text.lower() not in NOTHING]
        if address := next((text for text in said if text[:2].lower() == "0x"), ""):
            if not ADDRESS_PATTERN.fullmatch(address):
                raise ValueError(f"the token {quoted(address)} is not an address")
            if kind is COIN or is_coin(address):
                return ""
            return address
        said += [t for t in (row.symbol, row.token_name, unit) if t.lower() not in NOTHING]
        names = [name for name in said if name.lower() not in _COIN_UNITS]
        if names and (is_token or not all(map(is_coin, names))):
            return self._named(next((n for n in names if not is_coin(n)), names[0]), layout)
        is_open = is_token or (not said and "coinless" in layout.traits)
        if self._of_file and not said and (is_open or kind is None):
            return self._of_file
        if is_open and not self._of_name:
            raise ValueError(
                "it holds a token's transfers, but not the token's address. Import this file "
                "alone with --token ADDRESS, or name the address's column with "
                "--column NAME=token_address"
            )
        return self._of_name if is_open else ""

    def _named(self, name: str, layout: Layout) -> str:
        symbol = name.rpartition("(")[2].rstrip(")")
        named = self._job.named_tokens
        if address := named.get(name.casefold()) or named.get(symbol.casefold()):
            return address
        cure = (
            "Forged tokens copy real names, so look the rows up first. If all of that name are "
            "of one contract, pass --token NAME=ADDRESS"
        )
        if "names" in layout.traits:
            raise LeftOutError(Kind.TOKEN, f"only a name stands for the token. {cure}", name)
        column = layout.columns.get("asset") or layout.columns.get("symbol")
        where = f" (column {quoted(column)})" if column else ""
        raise ValueError(
            f"anyone can call a token {quoted(name)}{where}, and the row has no address for it. "
            f"{cure}. A column of addresses is named with --column NAME=token_address"
        )
