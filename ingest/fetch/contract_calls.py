"""Asks a contract a question whose arguments and answer each fit in one word."""

from ingest.errors import ProviderError
from ingest.fetch.source import Source

WORD = 32


def encode_call(function: str, *arguments: bytes) -> bytes:
    from eth_hash.auto import keccak  # most crawls ask no contract

    return keccak(function.encode())[:4] + b"".join(one.rjust(WORD, b"\0") for one in arguments)


async def ask_number(
    source: Source, contract: bytes, function: str, *arguments: bytes
) -> int | None:
    """In the present state. None if it could not be asked, or gave no such answer."""
    try:
        answer = await source.call_contract(contract, encode_call(function, *arguments))
    except ProviderError:
        return None
    return int.from_bytes(answer) if answer and len(answer) == WORD else None
