"""What Etherscan's name tags and label slugs mean, wherever they are copied to."""

import re
from collections.abc import Iterable

from ingest.labels.label import SCAM


def _key(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


# Custodial services whose slug marks their wallets, among their other addresses.
_EXCHANGES = {
    _key(name): name
    for name in """
        ABCC AscendEX Bgogo Binance Bitfinex Bithumb Bitkub BitMart BitMEX Bitstamp Bittrex BlockFi
        Bybit ChangeNOW Cobinhood Coinbase Coinhako CoinList CoinMetro Coinone Coinsquare COSS.io
        CREX24 Crypto.com Deribit DigiFinex FTX Gate.io Gemini HitBTC Hoo.com Hotbit Huobi Korbit
        Kraken Kryptono KuCoin LAToken Liquid MaskEX MEXC Nexo OKX Paribu Poloniex QuadrigaCX
        Remitano ShapeShift SwissBorg Tidex TopBTC Trade.io Upbit Yunbi ZB.com
    """.split()  # noqa: SIM905
}
_OWNERS = _EXCHANGES | {
    "okex": "OKX",
    "htx": "Huobi",
    "mexccom": "MEXC",
    "tornadocash": "Tornado Cash",
    "typhooncash": "Typhoon Cash",
}

# An allow-list: `take-action` marks victims, and `blocked` holds USDT itself.
# Services spell one slug in several ways, so these are without punctuation.
_SCAM_SLUGS = {"phishhack", "phishing", "scam", "exploit", "heist"}
_EXCHANGE_SLUGS = {"exchange", "fiatgateway", *_EXCHANGES}
_MIXER_SLUGS = {"tornadocash", "typhooncash", "ethereummixer", "mixingservice"}
_ROUTER_SLUGS = {"1inch", "kyberswap", "okx", "pancakeswap", "paraswap", "sushiswap"}

_TOKEN = re.compile(r"(\([^()]+\)|\bToken( \d+)?|Stablecoin| USD)$")
_SIDE_ADDRESS = re.compile(r"Deployer|Charity|Staking|Vesting|Emergency Fund|Admin")
_EXCHANGE_WALLET = re.compile(
    r"(?!.*\b(Pool|Charity)\b)[^:]+"
    r"(: ((\w+ ){0,2}Wallet|Old Address|(Old )?Contract|MultiSig|Deposit( Funder| Supplier)?"
    r"|Miscellaneous|(Coinbase )?Commerce|[A-Z]{3,5})( \d+)?)?"
)
_MIXER_POOL = re.compile(r": ([\d.,]+ \w+|Mixer|(Old )?Proxy|Router|L1 (Helper|Unwrapper))( \d+)?$")
_NOT_THE_OWNER = re.compile(
    r"( Exchange)?( (hot|cold|warm|reserve))?( (wallet|contract))?( #?\d+)?$", re.IGNORECASE
)


def categories_of(name: str, labels: Iterable[str]) -> list[str]:
    """A slug covers all that a project owns, so the name decides what the address is."""
    slugs = set(map(_key, labels))
    of_exchange = not _EXCHANGE_SLUGS.isdisjoint(slugs)
    if not _SCAM_SLUGS.isdisjoint(slugs):
        return [SCAM]
    if "tokencontract" in slugs or ((of_exchange or "dex" in slugs) and _TOKEN.search(name)):
        return ["token"]
    if _SIDE_ADDRESS.search(name):
        return []
    tests = {
        "burn": "burn" in slugs,
        "mixer": not _MIXER_SLUGS.isdisjoint(slugs) and _MIXER_POOL.search(name),
        "exchange": of_exchange and _EXCHANGE_WALLET.fullmatch(name)
        if name
        else "exchange" in slugs,
        "bridge": "bridge" in slugs,
        "dex": "dex" in slugs or (not _ROUTER_SLUGS.isdisjoint(slugs) and "Router" in name),
    }
    return [kind for kind, holds in tests.items() if holds]


def owner_of(name: str) -> str:
    """Binance for "Binance 14" and for "Binance: Hot Wallet"."""
    owner = _NOT_THE_OWNER.sub("", name.partition(":")[0].strip())
    return _OWNERS.get(_key(owner), owner)
