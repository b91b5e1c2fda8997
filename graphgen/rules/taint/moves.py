"""One address's history as transactions, in order. It rests on that history alone."""

from collections.abc import Container, Iterable, Iterator, Sequence
from itertools import groupby
from operator import attrgetter

from msgspec import Struct
from msgspec.structs import replace

from graphgen.rules.market import Market
from graphgen.rules.ordering import identity
from graphgen.rules.policy import POLICY
from ingest.address import ZERO_ADDRESS
from ingest.transfer import ETH, Kind, Transfer

_NORMAL, _TOKEN = Kind.NORMAL, Kind.TOKEN
_block, _tx_hash = attrgetter("block"), attrgetter("tx_hash")
_IMPLIED = -1  # the `repeat` of a transfer that no provider lists


class Move(Struct, gc=False):
    """What one transaction did to one address."""

    block: int
    received: Sequence[Transfer]
    sent: Sequence[Transfer]
    root: Transfer | None  # the transaction itself, if the address signed it or was called by it
    signed: bool
    unseen: int = 0  # coin that it must have held by then, although no row brought it
    # Set only in a long history: the dollars that it moved, or 0 for an empty one that it signed.
    business_usd: float | None = None


def is_implied(row: Transfer) -> bool:
    return row.repeat == _IMPLIED


def listed_form(receipt: Transfer, move: Move) -> Transfer:
    """The receipt itself or, if wrapping only implies it, the payment of the coin."""
    paid = (
        row for row in move.sent if (row.receiver, row.value) == (receipt.sender, receipt.value)
    )
    return next(paid, receipt) if is_implied(receipt) else receipt


def moves_of(
    address: bytes,
    rows: Iterable[Transfer],
    market: Market,
    *,
    took_part: bool = False,
    trusted: Container[bytes] = (),
) -> list[Move]:
    """Takes the address's stored rows: failed, empty and forged ones too.

    `took_part`: it is known to have run in the transactions that matter.
    `trusted`: the unlisted tokens whose own logs are believed.
    """
    moves: list[Move] = []
    ordered = sorted(rows, key=_block)
    last, wrapped = len(ordered) - 1, market.wrapped_coin
    in_block: list[Transfer] = []
    for place, row in enumerate(ordered):
        block = row.block
        if place < last and ordered[place + 1].block == block:
            in_block.append(row)
        elif in_block or row.kind != _NORMAL or wrapped in (row.sender, row.receiver):
            moves += _moves_in_block(address, [*in_block, row], market, took_part, trusted)
            in_block = []
        else:  # the usual case, made fast
            moved = (row,) if market.moves_value(row) else ()
            if row.sender == address:
                moves.append(Move(block, (), moved, row, True))
            elif moved:
                moves.append(Move(block, moved, (), row, False))
    return moves


def _moves_in_block(
    address: bytes, rows: list[Transfer], market: Market, took_part: bool, trusted: Container[bytes]
) -> list[Move]:
    """By their index. Where that is unknown, money is taken to arrive before it leaves."""
    placed = []
    for _, group in groupby(sorted(rows, key=identity), _tx_hash):
        in_transaction = list(group)
        move = _move(address, in_transaction, market, took_part, trusted)
        index = next((row.tx_index for row in in_transaction if row.tx_index is not None), None)
        if move.received or move.sent or move.signed:
            stage = 1 if index is not None else 2 if move.sent and not move.received else 0
            placed.append((stage, bool(move.sent) if index is None else index, move))
    return [move for *_, move in sorted(placed, key=lambda each: each[:2])]


def _move(
    address: bytes, rows: list[Transfer], market: Market, took_part: bool, trusted: Container[bytes]
) -> Move:
    root = next((row for row in rows if row.kind == _NORMAL), None)
    rows = [row for row in rows if market.moves_value(row)]
    listed, dust = [row for row in rows if row.asset in market.listed], POLICY.dust_usd
    # Any contract can log a transfer in anyone's name, so an unlisted token leaves an address only
    # in a transaction that it took part in, or that paid it real value. One that arrives is kept:
    # it matters only if traced value arrives in the same token.
    is_real = (
        took_part
        or root is not None
        or any(row.sender == address or (market.worth(row) or dust) >= dust for row in listed)
    )
    if implied := _wrapping(address, rows, market.wrapped_coin):
        rows = [row for row in rows if not any(_is_logged(row, one) for one in implied)] + implied
    return Move(
        (root or rows[0]).block if root or rows else 0,
        [row for row in rows if row.receiver == address],
        [
            row
            for row in rows
            if row.sender == address
            and (is_real or row.asset in market.listed or row.asset in trusted)
        ],
        root,
        root is not None and root.sender == address,
    )


def _wrapping(address: bytes, rows: list[Transfer], wrapped: bytes) -> list[Transfer]:
    """Wrapping and unwrapping log no token transfer, so the coin's transfer implies one."""
    return [
        replace(
            row,
            kind=_TOKEN,
            sender=row.receiver,
            receiver=row.sender,
            asset=wrapped,
            gas_used=row.repeat,  # keeps two equal ones apart
            repeat=_IMPLIED,
        )
        for row in rows
        if row.asset == ETH and wrapped in (row.sender, row.receiver) and address != wrapped
    ]


def _is_logged(row: Transfer, implied: Transfer) -> bool:
    """Arbitrum's wrapped coin does log it, as a mint or a burn, which must not count twice."""
    ends = ((ZERO_ADDRESS, implied.receiver), (implied.sender, ZERO_ADDRESS))
    is_same = (row.asset, row.value) == (implied.asset, implied.value)
    return is_same and (row.sender, row.receiver) in ends


def believed(move: Move, market: Market) -> Iterator[Transfer]:
    """Its transfers that nobody could have forged."""
    is_real = move.signed or bool(move.sent)
    for row in (*move.received, *move.sent):
        if (is_real or row.asset in market.listed) and not is_implied(row):
            yield row
