"""Traced value as it is stored: exactly, so that tracing can go on from it."""

import msgspec

from graphgen.rules.taint.amounts import Taint
from graphgen.rules.taint.origins import SeedOrigin

_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(tuple[str, float, dict[SeedOrigin, float]]).decode


def pack(taint: Taint | None) -> bytes | None:
    """An amount may be too large for a number of MessagePack."""
    return _encode((str(taint.amount), taint.weight, taint.origins)) if taint else None


def unpack(packed: bytes) -> Taint:
    amount, weight, origins = _decode(packed)
    return Taint(int(amount), weight, dict(origins.items()))
