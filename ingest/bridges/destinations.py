"""Each bridge's own numbers for chains, and how each chain writes an address."""

import re
from typing import NamedTuple

from base58 import b58encode, b58encode_check

from ingest.address import ADDRESS_PATTERN, to_hex
from ingest.chains import NAMED_CHAINS
from ingest.memo import SWAP_MEMO

Place = int | str  # the ID of an EVM chain, or the name of another chain
BITCOIN, SOLANA, TRON = "Bitcoin", "Solana", "Tron"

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
    20000000000001: BITCOIN,
    20000000000002: "Bitcoin Cash",
    20000000000003: "Litecoin",
    20000000000004: "Dogecoin",
    34268394551451: SOLANA,
    1151111081099710: SOLANA,
    728126428: TRON,
    1885080386571452: TRON,
    9270000000000000: "Sui",
}
_FIRST_OWN_NUMBER = 100_000_000

_BY_CODE: dict[str, Place] = {
    "ARB": 42161,
    "AVAX": 43114,
    "BASE": 8453,
    "BCH": "Bitcoin Cash",
    "BNB": "BNB Beacon Chain",
    "BSC": 56,
    "BTC": BITCOIN,
    "DASH": "Dash",
    "DOGE": "Dogecoin",
    "ETH": 1,
    "GAIA": "Cosmos Hub",
    "LTC": "Litecoin",
    "MAYA": "Maya",
    "SOL": SOLANA,
    "THOR": "THORChain",
    "TRON": TRON,
    "XRP": "XRP Ledger",
    "ZEC": "Zcash",
}
_SHORT_CODES = {
    "THORChain": "A:AVAX B:BTC C:BCH D:DOGE E:ETH F:BASE G:GAIA L:LTC N:BNB O:SOL R:THOR "
    "RUNE:THOR S:BSC TR:TRON X:XRP",
    "Maya": "B:BTC E:ETH",
}
_EXPLORERS = {
    BITCOIN: "https://mempool.space/address/",
    SOLANA: "https://solscan.io/account/",
    TRON: "https://tronscan.org/#/address/",
}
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
    if place == TRON and len(raw) >= 20 and any(raw[-20:]) and raw[:-20].lstrip(b"\0") in b"A":
        return Destination(place, None, b58encode_check(b"A" + raw[-20:]).decode())
    if written := _foreign(raw.decode(errors="replace")):  # as text, as Bitcoin's are
        return Destination(place, None, written)
    return Destination(place, None, to_hex(raw) if any(raw) and len(raw) <= 32 else None)


def by_chain_id(number: int) -> Place:
    is_id = 0 < number < _FIRST_OWN_NUMBER
    return _OWN_NUMBERS.get(number, number if is_id else f"the bridge's chain {number}")


def by_cctp_domain(domain: int) -> Place:
    return _CCTP.get(domain, f"CCTP domain {domain}")


def by_layerzero_endpoint(endpoint: int) -> Place:
    return _LAYERZERO.get(endpoint - 30_000) or f"LayerZero endpoint {endpoint}"


def by_memo(bridge: str, memo: str) -> Destination:
    """With any memo but a swap's, the money stays on the bridge's own chain."""
    swap = SWAP_MEMO.fullmatch(memo)
    if not swap or swap[2] not in (None, "."):  # or a synthetic, trade or secured asset
        return Destination(bridge, None, _foreign(swap[3] or "") if swap else None)
    code, recipient = swap[1].upper(), swap[3] or ""
    if swap[2] is None:
        code = dict(pair.split(":") for pair in _SHORT_CODES[bridge].split()).get(code, "")
    place = _BY_CODE.get(code, f"a chain that {bridge} serves")
    if isinstance(place, int):
        return destination(place, recipient if ADDRESS_PATTERN.fullmatch(recipient) else None)
    return Destination(place, None, _foreign(recipient))


def explorer_link(chain: str | None, recipient: str | None) -> str | None:
    """Where to look at an address on a chain that scamgraph cannot read."""
    site = _EXPLORERS.get(chain or "")
    is_written_out = recipient and _foreign(recipient) and not recipient.startswith("0x")
    return f"{site}{recipient}" if site and is_written_out else None


def _foreign(recipient: str) -> str | None:
    return recipient if _FOREIGN_ADDRESS.fullmatch(recipient) else None
