"""Asks ENS for a name's address."""

import re

from eth_abi.abi import decode, encode
from eth_abi.exceptions import DecodingError
from eth_hash.auto import keccak

from ingest.address import ZERO_ADDRESS, parse_address
from ingest.errors import ProviderError
from ingest.fetch.contract_calls import WORD, encode_call
from ingest.fetch.source import Source

REGISTRY = parse_address("0x00000000000C2E074eC69A0dFb2997BA6C7d2e1e")
UNIVERSAL_RESOLVER = parse_address("0xeEeEEEeE14D718C2B47D9923Deab1335E144EeEe")
# For these, ENSIP-15's normal form is the lower case. Other scripts are how names are imitated.
_PLAIN_LABEL = re.compile(r"_*[a-z0-9$-]+", re.ASCII | re.IGNORECASE)


class NoAddressError(Exception):
    """The name leads nowhere. The message completes "It is an ENS name, but"."""


async def resolve(source: Source, name: str) -> bytes:
    """A name whose address is kept off the chain is not followed there."""
    if not all(map(_PLAIN_LABEL.fullmatch, name.split("."))):
        raise NoAddressError("only names of plain letters, digits and hyphens are looked up")
    labels, node = name.lower().encode().split(b"."), bytes(WORD)
    for label in reversed(labels):
        node = keccak(node + keccak(label))
    wire_name = b"".join(bytes([len(label)]) + label for label in labels) + b"\0"
    question = encode_call("addr(bytes32)", node)
    whole = encode_call("resolve(bytes,bytes)") + encode(["bytes", "bytes"], [wire_name, question])
    if answer := await _call(source, UNIVERSAL_RESOLVER, whole):
        try:
            answer = decode(["bytes", "address"], answer)[0]
        except (DecodingError, OverflowError):
            answer = b""
    elif not await source.has_code(UNIVERSAL_RESOLVER, (await source.pin(None)).number):
        # A chain from before that contract, as an old fork is.
        resolver = _address(await _call(source, REGISTRY, encode_call("resolver(bytes32)", node)))
        answer = await _call(source, resolver, question)
    return _address(answer)


async def _call(source: Source, contract: bytes, data: bytes) -> bytes:
    try:
        answer = await source.call_contract(contract, data)
    except ProviderError as error:
        raise NoAddressError(f"it could not be looked up: {error}") from None
    if answer is None:
        raise NoAddressError("no provider could look it up")
    return answer


def _address(word: bytes) -> bytes:
    if len(word) != WORD or any(word[:12]) or word[12:] == ZERO_ADDRESS:
        raise NoAddressError("the chain gives no address for it")
    return word[12:]
