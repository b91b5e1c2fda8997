"""Each bridge's own numbers for chains, and how each chain writes an address."""

import re
from typing import NamedTuple

from base58 import b58encode

from ingest.address import ADDRESS_PATTERN, to_hex
from ingest.chains import NAMED_CHAINS

Place = int | str  # the ID of an EVM chain, or the name of another chain
SOLANA = "Solana"

_NAMES = {chain.id: chain.name for chain in NAMED_CHAINS} | {
    100: "Gnosis",
    130: "Unichain",
    324: "zkSync Era",
    43114: "Avalanche",
    59144: "Linea",
    81457: "Blast",
    534352: "Scroll",
}
_CCTP: dict[int, Place] = {
    0: 1,
    1: 43114,
    2: 10,
    3: 42161,
    4: "Noble",
    5: SOLANA,
    6: 8453,
    7: 137,
    8: "Sui",
    9: "Aptos",
    10: 130,
    11: 59144,
}
_LAYERZERO = {101: 1, 102: 56, 106: 43114, 109: 137, 110: 42161, 111: 10, 183: 59144, 184: 8453}
# Bridges that go by chain IDs make up numbers for the chains that have none.
_OWN_NUMBERS: dict[int, Place] = {
    1337: "Hyperliquid",
    7565164: SOLANA,
    100000002: 100,
    20000000000001: "Bitcoin",
    20000000000002: "Bitcoin Cash",
    20000000000003: "Litecoin",
    20000000000004: "Dogecoin",
    34268394551451: SOLANA,
    1151111081099710: SOLANA,
    1885080386571452: "Tron",
    9270000000000000: "Sui",
}
_FIRST_OWN_NUMBER = 100_000_000

_THORCHAIN: dict[str, Place] = {
    "AVAX": 43114,
    "BASE": 8453,
    "BCH": "Bitcoin Cash",
    "BNB": "BNB Beacon Chain",
    "BSC": 56,
    "BTC": "Bitcoin",
    "DOGE": "Dogecoin",
    "ETH": 1,
    "GAIA": "Cosmos Hub",
    "LTC": "Litecoin",
    "SOL": SOLANA,
    "THOR": "THORChain",
    "TRON": "Tron",
    "XRP": "XRP Ledger",
}
_SHORT_ASSETS = {
    "A": "AVAX",
    "B": "BTC",
    "C": "BCH",
    "D": "DOGE",
    "E": "ETH",
    "G": "GAIA",
    "L": "LTC",
    "N": "BNB",
    "R": "THOR",
    "RUNE": "THOR",
    "S": "BSC",
}
_SWAP_MEMO = re.compile(
    r"(?:swap|s|=<?):([a-z]+)(?:([./~-])[^:]*)?(?::([^:/]*).*)?", re.IGNORECASE | re.DOTALL
)
_FOREIGN_ADDRESS = re.compile(r"[A-Za-z0-9]{31,100}")  # what is shorter may be an alias, a THORName


class Destination(NamedTuple):
    chain: str
    chain_id: int | None
    recipient: str | None


def destination(place: Place, recipient: bytes | str | None) -> Destination:
    """`recipient` is as an event holds it: an address in hex, or up to 32 bytes."""
    raw = bytes.fromhex(recipient[2:]) if isinstance(recipient, str) else recipient or b""
    if isinstance(place, int):
        is_address = len(raw) >= 20 and not any(raw[:-20]) and any(raw)
        name = _NAMES.get(place, f"chain {place}")
        return Destination(name, place, to_hex(raw[-20:]) if is_address else None)
    if place == SOLANA and len(raw) == 32:
        return Destination(place, None, b58encode(raw).decode())
    return Destination(place, None, to_hex(raw) if any(raw) and len(raw) <= 32 else None)


def by_chain_id(number: int) -> Place:
    is_id = 0 < number < _FIRST_OWN_NUMBER
    return _OWN_NUMBERS.get(number, number if is_id else f"the bridge's chain {number}")


def by_cctp_domain(domain: int) -> Place:
    return _CCTP.get(domain, f"CCTP domain {domain}")


def by_layerzero_endpoint(endpoint: int) -> Place:
    return _LAYERZERO.get(endpoint - 30_000) or f"LayerZero endpoint {endpoint}"


def by_thorchain_memo(memo: str) -> Destination:
    """From `SWAP:ASSET:RECIPIENT:...`. With any other memo, the money stays on THORChain."""
    swap = _SWAP_MEMO.fullmatch(memo)
    if not swap:
        return Destination("THORChain", None, None)
    code, separator, recipient = swap[1].upper(), swap[2], swap[3] or ""
    if separator is None:
        code = _SHORT_ASSETS.get(code, "")
    elif separator != ".":  # a synthetic, trade or secured asset
        code = "THOR"
    place = _THORCHAIN.get(code, "a chain that THORChain serves")
    if isinstance(place, int):
        return destination(place, recipient if ADDRESS_PATTERN.fullmatch(recipient) else None)
    return Destination(place, None, recipient if _FOREIGN_ADDRESS.fullmatch(recipient) else None)
