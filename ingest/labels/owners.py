"""Who owns a wallet, by its name, and what business the owner is in."""

import re
from functools import cache

# No list tells these from exchanges. They are sorted by what each firm says that it does.
_OTHER_BUSINESSES = {
    "instant swapper": """Aeroswap, BlockTrades, CamboChanger, Changelly, ChangeHero, ChangeNOW,
        eXch, Exolix, Faa.st, FixedFloat, Godex, LetsExchange, ShapeShift, SideShift, SimpleSwap,
        StealthEX, Switchain""",
    "casino": """1xBet, BC.Game, BetFury, Bitcasino, Bovada, Cloudbet, Duelbits, Gamdom, Rollbit,
        Roobet, Stake.com, TigerGaming""",
    "payment firm": """AlphaPo, B2BinPay, BitPay, Bitrefill, Coinify, CoinPayments, CoinsPaid,
        Cryptomus, Cryptonator, Finrax, Mercuryo, MoonPay, NOWPayments, Oobit, Paybis, PayKassa,
        Ramp Network, Simplex, Transak, Wirex, Wyre""",
}
_EXCHANGES = """ABCC, AscendEX, Bgogo, Binance, BingX, Bitbank, Bitcoin Suisse, Bitfinex, Bitget,
    Bithumb, Bitkub, BitMart, BitMEX, Bitstamp, Bittrex, BlockFi, Bybit, Cobinhood, Coinbase,
    Coinhako, CoinList, CoinMetro, Coinone, Coinsquare, COSS.io, CREX24, Crypto.com, Deribit,
    DigiFinex, FTX, Gate.io, Gemini, HitBTC, Hoo.com, Hotbit, Huobi, Korbit, Kraken, Kryptono,
    KuCoin, LAToken, Liquid, MaskEX, MEXC, Nexo, OKX, Paribu, Poloniex, QuadrigaCX, Remitano,
    SwissBorg, Tidex, TopBTC, Trade.io, Upbit, WhiteBIT, Yunbi, ZB.com, Delta Exchange,
    MAX Exchange, Norwegian Block Exchange, Steam Exchange"""
# Each owner, and the other names under which lists know it.
_ALSO_KNOWN_AS = {
    "0x": "ZeroEx",
    "Across": "",
    "Arbitrum": "Arbitrum One",
    "Binance": "Binance JEX",
    "Circle CCTP": "CCTP",
    "Coinbase": "Coinbase Prime",
    "CoW Protocol": "CoW Swap",
    "Crypto.com": "cryptocom",
    "Curve": "CurveFi",
    "deBridge": "deBridgeGate, DLN",
    "FTX": "Blockfolio",
    "Gate.io": "gateio",
    "Huobi": "HTX",
    "KyberSwap": "Kyber",
    "MEXC": "mexccom",
    "Multichain": "AnySwap",
    "OKX": "OKEx",
    "OpenSea": "Seaport",
    "Tornado Cash": "",
    "Typhoon Cash": "",
}
_NOT_THE_OWNER = re.compile(
    r"(?= )"  # so that most places fail at once
    r"( Exchange)?( \(.*\))?( (hot|cold|warm|reserve))?( (wallet|contract))?( [#v]?\d+(\.\d)?)?$",
    re.IGNORECASE,
)
_PUNCTUATION = re.compile(r"[\W_]+")
_OPTIONAL_ENDING = re.compile(
    r"(?<=\w)(\.(com|global|io|net|org|pro|sc)|[ .](exchange|finance|network|protocol))$"
)


def bare(name: str) -> str:
    return _PUNCTUATION.sub("", name.casefold())


@cache
def owner_key(owner: str) -> str:
    """The same for "Hop" and "Hop Protocol", and for "MEXC" and "Mexc.com"."""
    return bare(_OPTIONAL_ENDING.sub("", owner.casefold()))


def _names(text: str) -> list[str]:
    return re.split(r",\s+", text) if text else []


CUSTODIANS = dict.fromkeys(_names(_EXCHANGES), "exchange") | {
    name: business for business, names in _OTHER_BUSINESSES.items() for name in _names(names)
}
_SPELLINGS = {
    owner_key(name): owner
    for owner in (*CUSTODIANS, *_ALSO_KNOWN_AS)
    for name in (owner, *_names(_ALSO_KNOWN_AS.get(owner, "")))
}


@cache
def owner_of(name: str) -> str:
    """Binance for "Binance 14" and for "Binance: Hot Wallet"."""
    owner = _NOT_THE_OWNER.sub("", name.partition(":")[0].strip())
    return _SPELLINGS.get(owner_key(owner), owner)


def business_of(owner: str) -> str:
    return CUSTODIANS.get(owner, "exchange")
