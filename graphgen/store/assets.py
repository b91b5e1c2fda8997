"""Names and units of assets."""

import re
from collections.abc import Collection
from decimal import Decimal
from typing import NamedTuple

from sqlalchemy import Connection

from ingest.address import to_hex
from ingest.asset import asset_text, contract_of, is_nft, token_id_of
from ingest.store.database import stored_chain
from ingest.store.tokens import load_tokens, plainly_named_tokens
from ingest.tokens import Token
from ingest.transfer import ETH

_ID_DIGITS = 16  # of an NFT; a longer ID is cut short in its symbol


class Asset(NamedTuple):
    id: str  # the coin's symbol, such as ETH, a token's address, or an NFT's ADDRESS:ID
    symbol: str
    decimals: int  # 0 for a token that states none

    def amount(self, value: int) -> str:
        """Exactly, in whole units."""
        return exact(Decimal(f"{value}e-{self.decimals}"))


def exact(amount: Decimal) -> str:
    """As an export writes it."""
    text = f"{amount:f}"
    return text.rstrip("0").rstrip(".") if "." in text else text


def load_assets(db: Connection, keys: Collection[bytes]) -> dict[bytes, Asset]:
    coin = stored_chain(db).coin
    assets = {ETH: Asset(coin, coin, 18)}
    plain = plainly_named_tokens(db)
    tokens = load_tokens(db, {contract_of(key) for key in keys if key})
    for key in filter(None, keys):
        token = tokens[contract_of(key)]
        if is_nft(key):
            symbol, decimals = _nft_name(token, str(token_id_of(key))), 0
        else:
            symbol, decimals = token.symbol or "token", token.decimals or 0
        if key not in plain:  # anyone can call a token USDT, or a collection BAYC
            symbol = f"{symbol if is_nft(key) else symbol[:20]} ({to_hex(token.address)[:10]})"
        assets[key] = Asset(asset_text(key), symbol, decimals)
    return assets


def _nft_name(collection: Token, token_id: str) -> str:
    """A name loses the signs by which it could pass for an ID or an address."""
    name = " ".join(
        re.findall(r"(?:(?!0[xX])[\w.'&-])+", collection.symbol or collection.name or "")
    )
    shown = token_id if len(token_id) <= _ID_DIGITS else f"{token_id[:6]}…{token_id[-6:]}"
    return f"{name[:20].strip() or 'NFT'} #{shown}"
