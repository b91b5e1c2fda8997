"""What differs from one chain to the next."""

from dataclasses import dataclass

from ingest.address import to_hex
from ingest.tokens import WETH
from ingest.transfer import ETH


@dataclass(frozen=True)
class Chain:
    id: int
    name: str
    coin: str  # the symbol of what normal and internal transfers move
    wrapped_coin: bytes
    coin_price_id: str
    token_price_prefix: str

    def price_id(self, asset: bytes) -> str:
        """Its name in a DefiLlama-style API."""
        if asset in (ETH, self.wrapped_coin):
            return self.coin_price_id
        return f"{self.token_price_prefix}:{to_hex(asset)}"


MAINNET = Chain(1, "mainnet", "ETH", WETH, "coingecko:ethereum", "ethereum")
