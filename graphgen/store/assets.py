"""Names and units of assets."""

from collections.abc import Collection
from decimal import Context, Decimal
from typing import NamedTuple

from sqlalchemy import Connection

from ingest.address import to_hex
from ingest.store.database import stored_chain
from ingest.store.tokens import load_tokens, plainly_named_tokens
from ingest.transfer import ETH

EXACT = Context(prec=200)  # in which no sum of amounts is rounded


class Asset(NamedTuple):
    id: str  # the coin's symbol, such as ETH, or the token's address
    symbol: str
    decimals: int  # 0 for a token that states none

    def amount(self, value: int) -> str:
        """Exactly, in whole units."""
        return exact(Decimal(f"{value}e-{self.decimals}"))


def exact(amount: Decimal) -> str:
    """As an export writes it."""
    text = f"{amount:f}"
    return text.rstrip("0").rstrip(".") if "." in text else text


def load_assets(db: Connection, addresses: Collection[bytes]) -> dict[bytes, Asset]:
    coin = stored_chain(db).coin
    assets = {ETH: Asset(coin, coin, 18)}
    plain = plainly_named_tokens(db)
    for address, token in load_tokens(db, set(addresses) - {ETH}).items():
        symbol = token.symbol or "token"
        if address not in plain:  # anyone can call a token USDT
            symbol = f"{symbol[:20]} ({to_hex(address)[:10]})"
        assets[address] = Asset(to_hex(address), symbol, token.decimals or 0)
    return assets
