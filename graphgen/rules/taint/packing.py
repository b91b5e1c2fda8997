"""Keeps a long history in a tenth of the memory, and unpacks it a few moves at a time."""

import pickle
import zlib
from collections.abc import Iterable, Iterator, Sequence

from graphgen.rules.taint.moves import Move

_MOVES_A_PART = 24


class PackedMoves:
    """No block is split between two parts."""

    def __init__(self, moves: Sequence[Move]) -> None:
        self.parts: list[tuple[int, bytes]] = []  # each with its first block
        start = 0
        for end in range(_MOVES_A_PART, len(moves) + 1):
            is_full = end - start >= _MOVES_A_PART
            if end == len(moves) or (is_full and moves[end].block != moves[end - 1].block):
                packed = zlib.compress(pickle.dumps(moves[start:end]), 1)
                self.parts.append((moves[start].block, packed))
                start = end

    def __iter__(self) -> Iterator[Move]:
        for _, part in self.parts:
            yield from unpack(part)


def pack(moves: Sequence[Move]) -> Iterable[Move]:
    return PackedMoves(moves) if len(moves) >= _MOVES_A_PART else moves


def unpack(part: bytes) -> list[Move]:
    moves: list[Move] = pickle.loads(zlib.decompress(part))  # only ever this process's own bytes
    return moves
