"""Deposit addresses: what a history suggests, and what the traced money then shows.

Anyone can send a little to an exchange's wallet, so the sweeps that count are those of the traced
money itself.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence

from graphgen.rules.grounds import Rule, main_funder
from graphgen.rules.market import Market
from graphgen.rules.policy import POLICY
from graphgen.rules.stops import Stops, deposit_at, is_remainder
from graphgen.rules.taint.account import Account
from graphgen.rules.taint.amounts import Taint, is_diluted, merge
from graphgen.rules.taint.moves import Move
from graphgen.rules.taint.state import Ending, TraceState
from ingest.labels.label import StopLabel
from ingest.transfer import Transfer


def looks_like_one(
    moves: Sequence[Move], stops: Stops, market: Market
) -> tuple[StopLabel | None, float]:
    """Gives its label, and the dollars that it has sent to the exchange's listed wallets.

    A sweep may take any time. If it does nothing but sweep, one wallet that no list names may be
    among those that it pays.
    """
    exchange, unlisted, has_swept, only_sweeps, swept_usd = None, None, False, True, 0.0
    unswept: Counter[bytes] = Counter()
    for move in moves:
        for row in move.received:
            if not stops.is_exchange(row.sender):  # that is gas for the next sweep
                unswept[row.asset] += row.value
        for row in move.sent:
            label = stops.exchange(row.receiver)
            if label and label.owner == (exchange or label).owner:
                exchange = label
                swept_usd += market.rough_worth(row) or 0
            elif label or stops.is_listed(row.receiver) or unlisted not in (None, row.receiver):
                return None, 0
            else:
                unlisted = row.receiver
            waiting = unswept.pop(row.asset, 0)
            if not (is_whole := is_remainder(row, waiting - row.value, market)):
                unswept[row.asset] = waiting - row.value
            is_sweep = is_whole and waiting > 0
            has_swept |= is_sweep and label is not None
            only_sweeps &= is_sweep or (label is not None and not waiting)
    if exchange is None or not has_swept or (unlisted and not only_sweeps):
        return None, 0
    return deposit_at(exchange), swept_usd


def collects_for(moves: Sequence[Move], stops: Stops, market: Market) -> str | None:
    """The exchange to whose listed wallets it passes most of what many addresses pay it."""
    if len(moves) < POLICY.wallet_payers:
        return None
    paid: defaultdict[str | None, float] = defaultdict(float)
    for row in (row for move in moves for row in move.sent):
        label = stops.exchange(row.receiver)
        paid[label and label.owner] += market.rough_worth(row) or 0
    owner = max(paid, key=paid.__getitem__, default=None)
    if owner is None or paid[owner] <= sum(paid.values()) * POLICY.swept_share:
        return None
    received = (row for move in moves for row in move.received)
    payers = {row.sender for row in received if (market.rough_worth(row) or 0) >= POLICY.dust_usd}
    return owner if len(payers) >= POLICY.wallet_payers else None


class DepositAddresses:
    """In one run. What leaves such an address for the exchange ends there, if it proves one."""

    def __init__(self, state: TraceState, stops: Stops, last_block: int) -> None:
        self._state, self._lying_since = state, last_block - stops.blocks_in(POLICY.sweep_seconds)
        self.confirmed: dict[bytes, StopLabel] = {}
        self.is_awaiting = False  # a sweep, so that time alone can change an outcome
        self._received: defaultdict[bytes, float] = defaultdict(float)
        # By address: what has gone to the exchange, and how it ends if that is no deposit address.
        self._gone: defaultdict[bytes, dict[Ending, Taint]] = defaultdict(dict)
        self._sweeps: defaultdict[bytes, list[Transfer]] = defaultdict(list)

    def note_arrival(self, address: bytes, taint: Taint) -> None:
        self._received[address] += taint.weight

    def note_gone(self, address: bytes, otherwise: Ending, taint: Taint) -> None:
        gone, taint = self._gone[address], taint.funded_by(None)
        gone[otherwise] = merge(gone.get(otherwise), taint) or taint

    def note_sweep(self, row: Transfer, outcome: str, taint: Taint) -> None:
        self._sweeps[row.sender].append(row)
        self.note_gone(row.sender, (row.receiver, outcome, row.asset), taint)

    def vouches_for(self, account: Account, row: Transfer, taint: Taint) -> bool:
        """Whether its sweeps are real ones, beside this sum."""
        usd = self._state.market.rough_worth(row, taint.amount) or taint.weight
        return account.history.profile.swept_usd >= usd * POLICY.real_sweeps_share

    def settle(self, account: Account, label: StopLabel) -> None:
        """Ends what has gone, and takes out of its holdings what is about to."""
        state, address = self._state, account.address
        gone, due, lying = self._gone.pop(address, {}), {}, 0.0
        for asset, held in account.holdings.items():
            if held.traced and (taint := held.remaining()):
                if self._is_due(account, asset, taint):
                    due[asset] = taint
                else:
                    lying += taint.weight
        received = self._received[address]
        reached = sum(taint.weight for taint in (*gone.values(), *due.values()))
        is_one = reached >= received * POLICY.swept_share
        if not (is_one and is_diluted(received - reached - lying, received)):
            for ending, taint in gone.items():
                state.end(*ending, taint)
            return
        self.confirmed[address] = label
        for asset, taint in (*((e[2], taint) for e, taint in gone.items()), *due.items()):
            state.end(address, "exchange", asset, taint)
        for asset in due:
            del account.holdings[asset]
        for row in self._sweeps.pop(address, ()):
            state.weaken(row, Rule.SWEEP)

    def _is_due(self, account: Account, asset: bytes, taint: Taint) -> bool:
        """It is a sweep's remainder, or a payment that has not lain there for long."""
        paid = main_funder(taint.funding).row if taint.funding else None
        if paid is None or paid.asset != asset:
            return False
        if not self.vouches_for(account, paid, taint):
            return False
        if account.is_closed or is_remainder(paid, taint.amount, self._state.market):
            return True
        is_recent = paid.block >= self._lying_since
        self.is_awaiting |= is_recent
        return is_recent
