"""What the `value` strategy asks for, and how it reads an address's rows."""

from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from msgspec.structs import replace

from graphgen.rules.market import DUST_USD, Market
from graphgen.rules.stops import Stops
from graphgen.rules.taint.account import History
from graphgen.rules.taint.counterparties import Counterparties
from graphgen.rules.taint.moves import Move, is_implied, moves_of
from graphgen.rules.taint.packing import pack
from graphgen.rules.taint.plan import plan_moves
from ingest.transfer import ETH, MAX_BLOCK, PLAIN_GAS, Kind, Transfer


class Need(NamedTuple):
    """An address's history, and how much of it can change the graph."""

    address: bytes
    tokens: bool = False  # all its token transfers, and not just those that came with a call
    depth: int = 0  # a long history is given in part; each step of depth asks for more of it
    is_exact: bool = False  # every kind is to be read, whatever its balance seems to prove


class Window(NamedTuple):
    """A few blocks of the history of a stop, which is not read otherwise."""

    address: bytes
    kinds: tuple[Kind, ...]
    first: int
    last: int


class Rows(NamedTuple):
    """The answer to a need."""

    transfers: Sequence[Transfer]
    is_cut: bool = False  # later blocks are left out
    is_all_there_is: bool = False  # it falls short, and nothing more can be had in this run


def read_history(
    need: Need, rows: Rows, market: Market, stops: Stops, hub_moves: int | None, *, is_seed: bool
) -> History | None:
    """None if the rows end too soon to tell anything. With no `hub_moves` it cannot be a hub."""
    transfers = rows.transfers
    if not need.tokens and any(row.asset for row in transfers):
        calls = {row.tx_hash for row in transfers if not row.asset and stops.may_run_code(row)}
        transfers = [row for row in transfers if not row.asset or row.tx_hash in calls]
    moves = moves_of(need.address, transfers, market)
    foresight, is_busy = len(moves), False
    if hub_moves and len(moves) >= hub_moves:
        places = _counted(moves, market)
        if len(places) >= hub_moves:
            # However much of a long history was read, it is judged by the same beginning.
            foresight = places[hub_moves - 1] + 1
            is_busy = True
            for place in places:
                moves[place].makes_busy = True
    if rows.is_cut and not is_busy and not rows.is_all_there_is:
        return None
    if not is_seed:
        _infer_unseen_coin(moves[:foresight])
    deposit = None if is_seed else stops.sweeper(need.address, islice(moves, foresight))
    withdrawals = [
        row for move in moves for row in move.received if stops.kind(row.sender) == "mixer"
    ]
    plan = plan_moves(moves, foresight, market, Counterparties(stops.by_label, stops.followed))
    return History(
        pack(moves),
        plan,
        deposit,
        need.tokens,
        rows.is_cut,
        rows.is_all_there_is,
        is_busy,
        moves[-1].block if moves else -1,
        withdrawals,
        is_run_by_others=_loses_tokens_unsigned(need.address, transfers),
    )


def _loses_tokens_unsigned(address: bytes, rows: Sequence[Transfer]) -> bool:
    """Forged events are mostly in tokens that it never had."""
    tokens = [row for row in rows if row.asset and row.value]
    had = {row.asset for row in tokens if row.receiver == address}
    signed = had and {r.tx_hash for r in rows if r.kind == Kind.NORMAL and r.sender == address}
    return any(r.sender == address and r.asset in had and r.tx_hash not in signed for r in tokens)


def _infer_unseen_coin(moves: Sequence[Move]) -> None:
    """Rewards, and whatever came before `--since`, are in no row. Overspending gives them away.

    They are taken to have been there since its last receipt, unless it had emptied itself since.
    """
    balance = start = 0
    first_payment: Move | None = None
    for move in moves:
        net = 0
        for row in move.received:
            net += 0 if row.asset else row.value
        for row in move.sent:
            net -= 0 if row.asset else row.value
        if move.signed and move.root:
            net -= (move.root.gas_used or 0) * (move.root.gas_price or 0)
        balance += net
        if net > 0:
            start, first_payment = balance, None
        elif net < 0:
            first_payment = first_payment or move
            if 100 * abs(balance) <= start:
                start = 0
            elif balance < 0 and start:
                first_payment.unseen -= balance
            balance = max(balance, 0)


def _counted(moves: Sequence[Move], market: Market) -> list[int]:
    """The places of the moves that make an address busy. Dust, which anyone can send, does not."""
    places, has_signed = [], False
    for place, move in enumerate(moves):
        has_signed |= move.signed
        if (
            move.signed
            or any(row.asset == ETH or not has_signed for row in move.sent)
            or any(
                (row.asset == ETH or not has_signed) and _is_more_than_dust(row, market)
                for row in move.received
            )
        ):
            places.append(place)
    return places


def _is_more_than_dust(row: Transfer, market: Market) -> bool:
    worth = market.worth(row) if row.asset in market.listed else 0
    if worth is None:
        return row.kind == Kind.NORMAL and (row.gas_used or 0) > PLAIN_GAS
    return worth >= DUST_USD


def mirror(row: Transfer) -> Transfer:
    """With time running backwards. The mirror of a mirror is the transfer itself."""
    return replace(row, block=-row.block, sender=row.receiver, receiver=row.sender)


def mirrored(history: History, market: Market) -> History:
    """Plain payments only: going back, nothing is taken for a swap, a refund or a sweep."""

    def flip(rows: Sequence[Transfer]) -> list[Transfer]:
        return [mirror(row) for row in rows if row.asset in market.listed and not is_implied(row)]

    moves = [
        Move(-move.block, flip(move.sent), flip(move.received), None, False)
        for move in reversed(list(history.moves))
    ]
    # Its latest transfers would come first, so a busy address is a hub from the start.
    return history._replace(
        moves=pack(moves), plan=None, deposit=None, last_block=MAX_BLOCK, is_hub=history.is_busy
    )
