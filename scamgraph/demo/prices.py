"""Answers as a DefiLlama-style price service does, with made-up prices that never move."""

import json
from typing import Any

from ingest.chains import MAINNET
from ingest.tokens import KNOWN_TOKENS
from ingest.transfer import ETH

ETHER_USD = 2_000.0
_PRICES = {MAINNET.price_id(ETH): ETHER_USD} | {
    MAINNET.price_id(address): 1.0
    for address, token in KNOWN_TOKENS.items()
    if token.symbol in ("USDT", "USDC", "DAI")
}


def historical_prices(coins: str) -> dict[str, Any]:
    """The reply to `/batchHistorical`. It leaves out a coin that it does not know."""
    return {
        "coins": {
            coin: {"prices": [{"timestamp": time, "price": _PRICES[coin]} for time in times]}
            for coin, times in json.loads(coins).items()
            if coin in _PRICES
        }
    }
