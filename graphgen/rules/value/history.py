"""What the `value` strategy asks for, and how it reads an address's rows."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from graphgen.rules.market import Market
from graphgen.rules.policy import POLICY
from graphgen.rules.stops import Stops
from graphgen.rules.taint.account import Habits, History, NftNeed
from graphgen.rules.taint.counterparties import Counterparties
from graphgen.rules.taint.moves import Move, is_implied, moves_of
from graphgen.rules.taint.packing import pack
from graphgen.rules.taint.plan import plan_moves
from graphgen.rules.value.deposit_addresses import collects_for, looks_like_one
from graphgen.rules.value.hubs import usual_balance, weigh_business
from graphgen.rules.value.nfts import with_nfts_needed
from graphgen.rules.value.vaults import is_vault
from ingest.transfer import MAX_BLOCK, Kind, Transfer

_MOST_PLAIN_GAS = 30_000  # of a payment with a memo, where no code runs


class Need(NamedTuple):
    """An address's history, and how much of it can change the graph."""

    address: bytes
    tokens: bool = False  # all its token transfers, and not just those that came with a call
    depth: int = 0  # a long history is given in part; each step of depth asks for more of it
    is_exact: bool = False  # every kind is to be read, whatever its balance seems to prove
    trusted: frozenset[bytes] = frozenset()  # unlisted tokens in which traced value came to it
    nfts: NftNeed = NftNeed.NONE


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
    transfers = with_nfts_needed(need.address, rows.transfers, need.nfts, stops)
    if not need.tokens and any(row.asset for row in transfers):
        calls = {row.tx_hash for row in transfers if not row.asset and stops.may_run_code(row)}
        transfers = [row for row in transfers if not row.asset or row.tx_hash in calls]
    address, trusted = need.address, need.trusted
    if is_seed:  # its loot is traced only as it leaves, and a token with a market forges nothing
        paid = (row for row in transfers if row.asset and row.receiver == address)
        trusted = trusted.union(row.asset for row in paid if market.worth(row))
    moves = moves_of(address, transfers, market, trusted=trusted)
    shown_at = None
    if not is_seed and len(moves) >= min(POLICY.busy_transactions, hub_moves or math.inf):
        shown_at = weigh_business(moves, market, hub_moves)
    if rows.is_cut and not shown_at and not rows.is_all_there_is:
        return None
    # However much of a long history was read, it is judged by the same beginning.
    beginning, deposit, profile = moves[:shown_at], None, Habits(_is_contract(moves[:shown_at]))
    if not is_seed:
        _infer_unseen_coin(beginning)
    may_sweep = any(stops.is_exchange(row.receiver) for row in transfers)
    if may_sweep and stops.infers_deposits and not is_seed and address not in stops.followed:
        deposit, swept_usd = looks_like_one(beginning, stops, market)
        owner = collects_for(beginning, stops, market)
        profile = profile._replace(swept_usd=swept_usd, collects_for=owner)
    if (
        stops.infers_vaults
        and not is_seed
        and address not in stops.followed
        and is_vault(beginning, market)
    ):
        deposit, profile = None, Habits(is_vault=True)
    if shown_at and not profile.is_contract:
        profile = profile._replace(usual_usd=usual_balance(beginning, market))
    withdrawals = [
        row for move in moves for row in move.received if stops.kind(row.sender) == "mixer"
    ]
    who = Counterparties(stops.by_label, stops.followed)
    return History(
        pack(moves),
        plan_moves(address, moves, len(beginning), market, who),
        deposit,
        need.tokens,
        rows.is_cut,
        rows.is_all_there_is,
        shown_at is not None,
        moves[-1].block if moves else -1,
        withdrawals,
        is_run_by_others=_loses_tokens_unsigned(address, transfers),
        profile=profile,
        doubted_tokens=_doubted_tokens(address, transfers, moves, market),
        nfts=need.nfts,
    )


def _is_contract(moves: Sequence[Move]) -> bool:
    """It never signs, and code runs when it is paid, or it pays others."""
    if any(move.signed for move in moves):
        return False
    return any(move.sent or (move.root and _runs_code(move.root, move)) for move in moves)


def _runs_code(call: Transfer, move: Move) -> bool:
    has_drawn_tokens = bool(call.has_calldata) and any(row.asset for row in move.received)
    return has_drawn_tokens or (call.gas_used or 0) > _MOST_PLAIN_GAS


def _doubted_tokens(
    address: bytes, rows: Sequence[Transfer], moves: Sequence[Move], market: Market
) -> frozenset[bytes]:
    logged = [r for r in rows if r.asset not in market.listed and r.sender == address]
    if not logged:
        return frozenset()
    sent = {row for move in moves for row in move.sent}
    return frozenset(row.asset for row in logged if market.moves_value(row) and row not in sent)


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
        moves=pack(moves),
        plan=None,
        deposit=None,
        last_block=MAX_BLOCK,
        is_hub=history.may_be_hub,
        profile=Habits(),
        doubted_tokens=frozenset(),
    )
