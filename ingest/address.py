"""Addresses and hashes: bytes inside, lower-case hex outside."""

import re

from ingest.errors import InputError

ZERO_ADDRESS = bytes(20)
ADDRESS_PATTERN = re.compile(r"0[xX][0-9a-fA-F]{40}")
HASH_PATTERN = re.compile(r"0[xX][0-9a-fA-F]{64}")
ENS_PATTERN = re.compile(r"[^\s,:/\\]{1,200}\.eth", re.IGNORECASE)


def parse_address(text: str) -> bytes:
    """Accepts any letter case, since public lists are full of wrong checksums."""
    trimmed = text.strip()
    if not ADDRESS_PATTERN.fullmatch(trimmed):
        if ENS_PATTERN.fullmatch(trimmed):
            raise InputError(f"{trimmed[:80]!r} is an ENS name. Give its address here.")
        raise InputError(f"{trimmed[:80]!r} is not an address: expected 0x and 40 hex digits.")
    return bytes.fromhex(trimmed[2:])


def from_hex(text: str, size: int) -> bytes:
    """Raises ValueError unless exactly `size` bytes of hex follow the 0x, which is not checked."""
    raw = bytes.fromhex(text[2:])
    if len(raw) != size:
        raise ValueError(f"{text[:80]!r} is not {size} bytes of hex")
    return raw


def to_hex(raw: bytes) -> str:
    return "0x" + raw.hex()
