"""A token's symbol, name and decimals. This module loads web3, which takes over a second."""

from typing import Any

from eth_abi.exceptions import DecodingError
from web3 import Web3
from web3.providers import BaseProvider

from ingest.address import to_hex
from ingest.providers.node.refusals import RevertedError
from ingest.providers.node.rpc import Call, Rpc
from ingest.store.tokens import MAX_DECIMALS
from ingest.tasks import together
from ingest.text import clean_text
from ingest.tokens import Token

_GAS = 1_000_000
_WORD = 32
_codec = Web3(BaseProvider()).codec  # calls go through `Rpc`, which keeps the limits and the key


async def read_token(rpc: Rpc, address: bytes) -> Token:
    functions = ("symbol()", "name()", "decimals()", "noSuchFunction()")
    symbol, name, decimals, fallback = await together(_ask(rpc, address, f) for f in functions)
    # A contract with a fallback function gives the same answer to any question.
    symbol, name, decimals = (b"" if raw == fallback else raw for raw in (symbol, name, decimals))
    places = _decode("uint256", decimals)
    valid = places is not None and places <= MAX_DECIMALS
    return Token(address, _text(symbol), _text(name), places if valid else None)


async def _ask(rpc: Rpc, address: bytes, function: str) -> bytes:
    call = {"to": to_hex(address), "data": to_hex(Web3.keccak(text=function)[:4]), "gas": hex(_GAS)}
    try:
        return await rpc.one(
            Call("eth_call", [call, "latest"], str, lambda h: bytes.fromhex(h[2:]))
        )
    except RevertedError:
        return b""


def _text(returned: bytes) -> str | None:
    """Early tokens, such as MKR, return bytes32 in place of a string."""
    raw = returned if len(returned) == _WORD else _decode("bytes", returned) or b""
    return clean_text(raw.decode(errors="replace")) or None


def _decode(abi_type: str, returned: bytes) -> Any:
    try:
        return _codec.decode([abi_type], returned, strict=False)[0]
    except (DecodingError, OverflowError):
        return None
