"""Where a bridge sends money: the chain, and the recipient as that chain writes it."""

import re
from typing import NamedTuple

from base58 import b58encode, b58encode_check

from ingest.address import ADDRESS_PATTERN, to_hex
from ingest.bridges import places
from ingest.bridges.places import BITCOIN, SOLANA, TRON, Place
from ingest.memo import SWAP_MEMO

_FIRST_OWN_NUMBER = 100_000_000  # of those that bridges make up for chains
_EXPLORERS = {
    BITCOIN: "https://mempool.space/address/",
    SOLANA: "https://solscan.io/account/",
    TRON: "https://tronscan.org/#/address/",
}
_FOREIGN_ADDRESS = re.compile(r"\w{31,220}", re.ASCII)  # what is shorter may be a THORName


class Destination(NamedTuple):
    chain: str
    chain_id: int | None
    recipient: str | None


def destination(place: Place, recipient: bytes | str | None) -> Destination:
    """`recipient` is as an event holds it: an address in hex, or up to 32 bytes."""
    raw = bytes.fromhex(recipient[2:]) if isinstance(recipient, str) else recipient or b""
    if isinstance(place, int):
        is_address = len(raw) >= 20 and not any(raw[:-20]) and any(raw)
        name = places.NAMES.get(place, f"chain {place}")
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
    return places.BY_OWN_NUMBER.get(number, number if is_id else f"the bridge's chain {number}")


def by_cctp_domain(domain: int) -> Place:
    return places.BY_CCTP_DOMAIN.get(domain, f"CCTP domain {domain}")


def by_layerzero_endpoint(endpoint: int) -> Place:
    return places.BY_LAYERZERO_ENDPOINT.get(endpoint, f"LayerZero endpoint {endpoint}")


def by_memo(bridge: str, memo: str) -> Destination:
    """With any memo but a swap's, the money stays on the bridge's own chain."""
    swap = SWAP_MEMO.fullmatch(memo)
    if not swap or swap[2] not in (None, "."):  # or a synthetic, trade or secured asset
        return Destination(bridge, None, _foreign(swap[3] or "") if swap else None)
    code, recipient = swap[1].upper(), swap[3] or ""
    known = places.BY_CODE.get(code) if swap[2] else places.BY_SHORT_CODE.get((bridge, code))
    place = known or f"a chain that {bridge} serves"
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
