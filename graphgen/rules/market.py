"""Which assets are believed, and what a transfer was worth on its day."""

from collections.abc import Callable, Set
from dataclasses import dataclass, field

from ingest.transfer import DAY, ETH, Transfer

# What a coin is taken to be worth where a threshold must be applied and no price is known.
NOMINAL_USD = {"ETH": 1_000, "BTC": 20_000, "BNB": 500, "POL": 0.4, "USD": 1, "DAI": 1}


@dataclass
class Market:
    listed: Set[bytes]  # the coin, and tokens whose events need no further proof
    wrapped_coin: bytes
    floor: Callable[[bytes], int] | None = None  # a counting transfer is above its asset's
    # Dollars for one smallest unit, by asset and day since 1970. Filled as histories arrive.
    prices: dict[tuple[bytes, int], float] = field(default_factory=dict)
    coin: str = "ETH"

    def worth(self, transfer: Transfer, units: int | None = None) -> float | None:
        """In dollars, of the whole transfer or of some of it. None where there is no price."""
        price = self.prices.get((transfer.asset, transfer.timestamp // DAY))
        return None if price is None else price * (transfer.value if units is None else units)

    def rough_worth(self, transfer: Transfer, units: int | None = None) -> float | None:
        """For thresholds, never for figures: the coin always has one."""
        worth = self.worth(transfer, units)
        if worth is None and self.unwrapped(transfer.asset) == ETH:
            nominal = NOMINAL_USD.get(self.coin, NOMINAL_USD["ETH"])
            return nominal * (transfer.value if units is None else units) / 10**18
        return worth

    def moves_value(self, row: Transfer) -> bool:
        floor = self.floor(row.asset) if self.floor else 0
        return row.value > floor and not row.failed and row.sender != row.receiver

    def unwrapped(self, asset: bytes) -> bytes:
        return ETH if asset == self.wrapped_coin else asset
