"""What differs from one chain to the next."""

from dataclasses import dataclass, replace
from datetime import date

from ingest.address import parse_address, to_hex
from ingest.errors import InputError
from ingest.tokens import KNOWN_TOKENS, WETH, Token
from ingest.transfer import ETH


@dataclass(frozen=True)
class Chain:
    id: int
    name: str  # as `--chain` takes it
    coin: str  # the symbol of what normal and internal transfers move
    wrapped_coin: bytes
    coin_price_id: str
    token_price_prefix: str
    first_price_day: date = date(2015, 8, 8)
    main_tokens: tuple[Token, ...] = ()  # those that `flow` and `bfs` follow
    other_tokens: tuple[Token, ...] = ()
    coin_contract: bytes | None = None  # passes the coin on, and logs that as a token's transfer
    has_l1_fees: bool = False  # a sender pays them beside its gas, and no explorer's row has them
    copy_of: int | None = None  # the chain whose contracts a development chain is taken to hold
    block_seconds: float = 12  # at their quickest
    former_coin: tuple[str, date] | None = None  # an earlier price ID, and the day of the change

    @property
    def title(self) -> str:
        return f"chain {self.name}" if self.name.isdecimal() else self.name

    @property
    def in_command(self) -> list[str]:
        """The words that make a command work on it."""
        return [] if self.id == MAINNET.id else ["--chain", self.name]

    def blocks_as_long_as(self, mainnet_blocks: int) -> int:
        return round(mainnet_blocks * MAINNET.block_seconds / self.block_seconds)

    @property
    def tokens(self) -> dict[bytes, Token]:
        """Those that are known with no list."""
        return {token.address: token for token in (*self.main_tokens, *self.other_tokens)}

    @property
    def listed_as(self) -> int:
        """The ID under which lists hold its addresses."""
        return self.copy_of or self.id

    def money_of(self, asset: bytes) -> str | None:
        """What it is on every chain, whichever wrapper or bridge has issued it. None if unknown."""
        if asset in (ETH, self.wrapped_coin):
            return None if self.coin == UNKNOWN_COIN else self.coin
        token = self.tokens.get(asset)
        return _SAME_MONEY.get(token.symbol or "", token.symbol) if token else None

    def price_id(self, asset: bytes, day: date = date.max) -> str:
        """Its name in a DefiLlama-style API."""
        if asset in (ETH, self.wrapped_coin):
            former = self.former_coin
            return former[0] if former and day < former[1] else self.coin_price_id
        return f"{self.token_price_prefix}:{to_hex(asset)}"


def _tokens(table: str) -> tuple[Token, ...]:
    rows = (line.split(maxsplit=3) for line in table.strip().splitlines())
    return tuple(
        Token(parse_address(address), symbol, name, int(decimals))
        for address, decimals, symbol, name in rows
    )


def _chain(
    id: int, name: str, coin: tuple[str, str], since: date, block_seconds: float, tokens: str
) -> Chain:
    """`coin` is a symbol and CoinGecko's name for it. The first of `tokens` wraps it."""
    known = _tokens(tokens)
    return Chain(
        id,
        name,
        coin=coin[0],
        wrapped_coin=known[0].address,
        coin_price_id=f"coingecko:{coin[1]}",
        token_price_prefix=name,
        first_price_day=since,
        main_tokens=known,
        block_seconds=block_seconds,
    )


MAINNET = Chain(
    1,
    "mainnet",
    "ETH",
    WETH,
    "coingecko:ethereum",
    "ethereum",
    main_tokens=tuple(KNOWN_TOKENS.values()),
    other_tokens=_tokens("""
        0xae7ab96520de3a18e5e111b5eaab095312d7fe84 18 stETH Lido Staked Ether
        0x7f39c581f595b53c5cb19bd0b3f8da6c935e2ca0 18 wstETH Wrapped stETH
        0xae78736cd615f374d3085123a210448e74fc6393 18 rETH Rocket Pool ETH
        0xbe9895146f7af43049ca1c1ae358b0541ea49704 18 cbETH Coinbase Wrapped Staked ETH
        0xcd5fe23c85820f7b72d0926fc9b05b43e359b7ee 18 weETH Wrapped eETH
        0xcbb7c0000ab88b473b1f5afd9ef808440eed33bf 8 cbBTC Coinbase Wrapped BTC
        0xdc035d45d973e3ec169d2276ddab16f1e407384f 18 USDS USDS
        0x4c9edd5852cd905f086c759e8383e09bff1e68b3 18 USDe Ethena USDe
        0x6c3ea9036406852006290770bedfcaba0e23a0e8 6 PYUSD PayPal USD
    """),
)
MAINNET_GENESIS = "0xd4e56740f876aef8c010b86a40d5f56745a118d0906a34e69aec8c0db1cb8fa3"
ARBITRUM = _chain(
    42161,
    "arbitrum",
    ("ETH", "ethereum"),
    date(2021, 5, 28),
    0.25,
    """
    0x82af49447d8a07e3bd95bd0d56f35241523fbab1 18 WETH Wrapped Ether
    0xfd086bc7cd5c481dcc9c85ebe478a1c0b69fcbb9 6 USDT Tether
    0xaf88d065e77c8cc2239327c5edb3a432268e5831 6 USDC USD Coin
    0xff970a61a04b1ca14834a43f5de4533ebddb5cc8 6 USDC.e Bridged USD Coin
    0xda10009cbd5d07dd0cecc66161fc93d7c9000da1 18 DAI Dai
    0x2f2a2543b76a4166549f7aab2e75bef0aefc5b0f 8 WBTC Wrapped BTC
    """,
)
OPTIMISM = _chain(
    10,
    "optimism",
    ("ETH", "ethereum"),
    date(2021, 1, 14),
    2,
    """
    0x4200000000000000000000000000000000000006 18 WETH Wrapped Ether
    0x94b008aa00579c1307b0ef2c499ad98a8ce58e58 6 USDT Tether
    0x0b2c639c533813f4aa9d7837caf62653d097ff85 6 USDC USD Coin
    0x7f5c764cbc14f9669b88837ca1490cca17c31607 6 USDC.e Bridged USD Coin
    0xda10009cbd5d07dd0cecc66161fc93d7c9000da1 18 DAI Dai
    0x68f180fcce6836688e9084f035309e29bf0a2095 8 WBTC Wrapped BTC
    0x4200000000000000000000000000000000000042 18 OP Optimism
    """,
)
BASE = _chain(
    8453,
    "base",
    ("ETH", "ethereum"),
    date(2023, 6, 15),
    2,
    """
    0x4200000000000000000000000000000000000006 18 WETH Wrapped Ether
    0xfde4c96c8593536e31f229ea8f37b2ada2699bb2 6 USDT Tether
    0x833589fcd6edb6e08f4c7c32d4f71b54bda02913 6 USDC USD Coin
    0xd9aaec86b65d86f6a7b5b1b0c42ffa531710b6ca 6 USDbC Bridged USD Coin
    0x50c5725949a6f0c72e6c4a641f24049a917db0cb 18 DAI Dai
    0xcbb7c0000ab88b473b1f5afd9ef808440eed33bf 8 cbBTC Coinbase Wrapped BTC
    """,
)
POLYGON = _chain(
    137,
    "polygon",
    ("POL", "polygon-ecosystem-token"),
    date(2020, 5, 30),
    2,
    """
    0x0d500b1d8e8ef31e21c99d1db9a6444d3adf1270 18 WPOL Wrapped POL
    0x7ceb23fd6bc0add59e62ac25578270cff1b9f619 18 WETH Wrapped Ether
    0xc2132d05d31c914a87c6611c10748aeb04b58e8f 6 USDT Tether
    0x3c499c542cef5e3811e1192ce70d8cc03d5c3359 6 USDC USD Coin
    0x2791bca1f2de4661ed88a30c99a7a9449aa84174 6 USDC.e Bridged USD Coin
    0x8f3cf7ad23cd3cadbd9735aff958023239c6a063 18 DAI Dai
    0x1bfd67037b42cf73acf2047067bd4f2c47d9bfd6 8 WBTC Wrapped BTC
    """,
)
POLYGON = replace(POLYGON, former_coin=("coingecko:matic-network", date(2024, 9, 4)))
BSC = _chain(
    56,
    "bsc",
    ("BNB", "binancecoin"),
    date(2020, 8, 29),
    0.45,
    """
    0xbb4cdb9cbd36b01bd1cbaebf2de08d9173bc095c 18 WBNB Wrapped BNB
    0x2170ed0880ac9a755fd29b2688956bd959f933f8 18 WETH Binance-Peg Ether
    0x55d398326f99059ff775485246999027b3197955 18 USDT Binance-Peg Tether
    0x8ac76a51cc950d9822d68b83fe1ad97b32cd580d 18 USDC Binance-Peg USD Coin
    0xe9e7cea3dedca5984780bafc599bd69add087d56 18 BUSD Binance-Peg BUSD
    0x7130d2a12b9bcbfae4f2634d864a1ee1ce3ead9c 18 BTCB Binance-Peg Bitcoin
    """,
)
OPTIMISM, BASE = (replace(rollup, has_l1_fees=True) for rollup in (OPTIMISM, BASE))
POLYGON = replace(POLYGON, coin_contract=(0x1010).to_bytes(20))
NAMED_CHAINS = (MAINNET, ARBITRUM, OPTIMISM, BASE, POLYGON, BSC)
# Anvil, Hardhat and Geth's development mode mostly run a fork or a model of mainnet.
_DEVELOPMENT = (replace(MAINNET, id=id, name=str(id), copy_of=MAINNET.id) for id in (31337, 1337))
CHAINS = {chain.id: chain for chain in (*NAMED_CHAINS, *_DEVELOPMENT)}

UNKNOWN_COIN = "coin"
_SAME_MONEY = {"WETH": "ETH", "USDC.e": "USDC", "USDbC": "USDC", "BTCB": "WBTC"}
_NO_CONTRACT = b"\xee" * 20
_SPELLINGS = {chain.name: chain for chain in NAMED_CHAINS} | {
    "ethereum": MAINNET,
    "eth": MAINNET,
    "arb": ARBITRUM,
    "op": OPTIMISM,
    "matic": POLYGON,
    "bnb": BSC,
}


def chain_with_id(id: int) -> Chain:
    """Of a chain that is not in the table, no token and no price is known."""
    unpriced = f"chain-{id}"
    return CHAINS.get(id) or Chain(
        id, str(id), UNKNOWN_COIN, _NO_CONTRACT, f"{unpriced}:coin", unpriced, block_seconds=1
    )


def parse_chain(given: str | int) -> Chain:
    text = str(given).strip().lower()
    if text.isdecimal() and len(text) < 19 and int(text):
        return chain_with_id(int(text))
    if text not in _SPELLINGS:
        names = ", ".join(chain.name for chain in NAMED_CHAINS)
        raise InputError(f"There is no chain {text[:40]!r}; give one of {names}, or a chain ID.")
    return _SPELLINGS[text]
