"""What is known about ERC-20 contracts."""

from msgspec import Struct

from ingest.address import parse_address


class Token(Struct, frozen=True, gc=False):
    """Anyone can choose a symbol, so only the address identifies a token."""

    address: bytes
    symbol: str | None = None
    name: str | None = None
    decimals: int | None = None


WETH = parse_address("0xc02aaa39b223fe8d0a0e5c4f27ead9083c756cc2")
# EIP-7708 logs ETH movements from this address, in the shape of an ERC-20 Transfer.
NATIVE_TRANSFER_LOGGER = parse_address("0xfffffffffffffffffffffffffffffffffffffffe")

KNOWN_TOKENS = {
    token.address: token
    for token in (
        Token(WETH, "WETH", "Wrapped Ether", 18),
        Token(parse_address("0xdac17f958d2ee523a2206206994597c13d831ec7"), "USDT", "Tether", 6),
        Token(parse_address("0xa0b86991c6218b36c1d19d4a2e9eb0ce3606eb48"), "USDC", "USD Coin", 6),
        Token(parse_address("0x6b175474e89094c44da98b954eedeac495271d0f"), "DAI", "Dai", 18),
        Token(
            parse_address("0x2260fac5e5542a773aa44fbcfedf7c193bc2c599"), "WBTC", "Wrapped BTC", 8
        ),
    )
}
