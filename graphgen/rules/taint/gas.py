"""Tells the gas that a smart account repays to whoever ran it, as under ERC-4337."""

from collections import Counter
from collections.abc import Container, Sequence

from graphgen.rules.taint.amounts import is_diluted
from graphgen.rules.taint.moves import Move
from ingest.transfer import ETH, Transfer

_MOST_GAS = 5 * 10**16  # wei


def repaid_gas(moves: Sequence[Move], foresight: int, listed: Container[bytes]) -> set[Transfer]:
    """A small sum of the coin to an address that is also paid one beside real payments."""
    sponsors = set()
    for move in moves[:foresight]:
        if move.root is None and len(move.sent) > 1 and not _passes_coin_on(move):
            paid = Counter(row.receiver for row in move.sent)
            small = [row for row in _small_sums(move) if paid[row.receiver] == 1]
            if len(small) == 1 and _is_beside_payments(small[0], move):
                sponsors.add(small[0].receiver)
    return {
        row
        for move in (moves if sponsors else ())
        for row in _small_sums(move)
        if row.receiver in sponsors and row.receiver not in listed
    }


def _small_sums(move: Move) -> list[Transfer]:
    """In a transaction that the account neither signed nor was called by."""
    rows = () if move.root else move.sent
    return [row for row in rows if row.asset == ETH and row.value <= _MOST_GAS]


def _passes_coin_on(move: Move) -> bool:
    return all(row.asset == ETH for row in move.sent) and any(
        row.asset == ETH for row in move.received
    )


def _is_beside_payments(small: Transfer, move: Move) -> bool:
    return any(row.asset != ETH or is_diluted(small.value, row.value) for row in move.sent)
