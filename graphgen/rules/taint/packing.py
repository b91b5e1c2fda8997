"""Keeps a long history in a fraction of the memory, and unpacks it a few moves at a time."""

import pickle
from collections.abc import Iterable, Iterator, Sequence

import lz4.block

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
                packed = lz4.block.compress(pickle.dumps(moves[start:end]))
                self.parts.append((moves[start].block, packed))
                start = end

    def __iter__(self) -> Iterator[Move]:
        for _, part in self.parts:
            yield from unpack(part)


def pack(moves: Sequence[Move]) -> Iterable[Move]:
    return PackedMoves(moves) if len(moves) >= _MOVES_A_PART else moves


def unpack(part: bytes) -> list[Move]:
    """It is only ever given this process's own bytes."""
    moves: list[Move] = pickle.loads(lz4.block.decompress(part))
    return moves
