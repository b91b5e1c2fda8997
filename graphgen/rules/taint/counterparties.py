"""Whom an address dealt with in a transaction, as far as the lists tell."""

from collections.abc import Container, Iterable, Mapping
from typing import NamedTuple

from graphgen.rules.taint.moves import Move
from ingest.asset import contract_of
from ingest.labels.label import CONTRACTS, StopLabel
from ingest.transfer import ETH, Kind, Transfer

Party = bytes | str  # a listed protocol goes by its name, as it has many contracts


class Counterparties(NamedTuple):
    labels: Mapping[bytes, StopLabel]
    suspects: Container[bytes] = ()  # marked `follow`

    def kind(self, address: bytes) -> str | None:
        return self.labels[address].kind if address in self.labels else None

    def is_protocol(self, address: bytes) -> bool:
        return self.kind(address) in CONTRACTS

    def may_sell(self, address: bytes) -> bool:
        """What is paid to an exchange, a mixer or a bridge has left, whatever comes with it."""
        return self.kind(address) not in ("exchange", "mixer", "bridge")

    def is_from_contract(self, move: Move, row: Transfer) -> bool:
        is_by_code = row.kind == Kind.INTERNAL or move.signed or self.is_protocol(row.sender)
        return row.kind != Kind.NORMAL and is_by_code

    def labels_in(self, move: Move, rows: Iterable[Transfer]) -> list[StopLabel]:
        """Of the contract that was called, and of those at either end of the rows."""
        ends = [end for row in rows for end in (row.receiver, row.sender)]
        return [self.labels[end] for end in (*_called(move), *ends) if end in self.labels]

    def behind(self, other: bytes, move: Move, row: Transfer) -> list[Party]:
        """The other end of a transfer, and the contract that was called to make it."""
        called = [a for a in _called(move) if a != contract_of(row.asset) or row.asset == ETH]
        named = (self.labels[a].owner if self.is_protocol(a) else a for a in (other, *called))
        return list(dict.fromkeys(named))


def _called(move: Move) -> list[bytes]:
    return [move.root.receiver] if move.root and move.signed else []
