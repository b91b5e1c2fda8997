"""The firms that can freeze their own tokens, and how their contracts tell whom they have frozen.

A bridge's copy of a token, such as USDC.e or Binance's pegged USDT, is not its issuer's to freeze.
"""

from typing import NamedTuple

from ingest.chains import ARBITRUM, BASE, MAINNET, OPTIMISM, POLYGON, Chain


class Freezable(NamedTuple):
    issuer: str
    symbol: str
    question: str  # the function that says whether an address is frozen


_USDT = Freezable("Tether", "USDT", "isBlackListed(address)")
_LATER_USDT = _USDT._replace(question="isBlocked(address)")
_USDC = Freezable("Circle", "USDC", "isBlacklisted(address)")
_BY_CHAIN = {
    MAINNET.id: (_USDT, _USDC),
    ARBITRUM.id: (_LATER_USDT, _USDC),
    POLYGON.id: (_LATER_USDT, _USDC),
    OPTIMISM.id: (_USDC,),
    BASE.id: (_USDC,),
}


def freezable_tokens(chain: Chain) -> dict[bytes, Freezable]:
    by_symbol = {token.symbol: token.address for token in chain.main_tokens}
    return {by_symbol[one.symbol]: one for one in _BY_CHAIN.get(chain.listed_as, ())}


def issuer_named(text: str) -> str | None:
    """By its own name, or its token's."""
    wanted = text.strip().casefold()
    named = (one for one in (_USDT, _USDC) if wanted in (one.issuer.lower(), one.symbol.lower()))
    return next((one.issuer for one in named), None)
