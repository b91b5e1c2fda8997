"""Tells money that goes back to a seed's payer, up to what that payer had paid."""

from collections import Counter, defaultdict
from collections.abc import Container, Sequence

from graphgen.rules.market import Market
from graphgen.rules.policy import POLICY
from graphgen.rules.taint.amounts import Taint
from graphgen.rules.taint.match import Part
from graphgen.rules.taint.moves import Move
from graphgen.rules.taint.origins import Origin, by_seed
from graphgen.rules.taint.state import TraceState
from graphgen.rules.value.context import TraceContext
from graphgen.rules.value.history import Window
from ingest.kinds import FUNGIBLE_KINDS
from ingest.transfer import Transfer

Debts = dict[bytes, list[Part]]  # a deque would take ten times the room, for each victim


def is_seeds_tool(moves: Sequence[Move], signed: Container[bytes], market: Market) -> bool:
    """A contract that never had money but what the seed's own transactions brought it.

    Takes its history up to the payment, and the transactions that the seed signed.
    """
    received = [row for move in moves for row in move.received]
    is_real = (
        row.asset in market.listed and (market.rough_worth(row) or 0) >= POLICY.dust_usd
        for row in received
        if row.tx_hash not in signed
    )
    return any(row.tx_hash in signed for row in received) and not any(is_real)


class Refunds:
    def __init__(self, context: TraceContext) -> None:
        self._context, self._market = context, context.market
        # By payer, seed and asset: each payment that is not refunded yet, the oldest first.
        self.owed: defaultdict[bytes, dict[bytes, Debts]] = defaultdict(dict)
        self._signed: defaultdict[bytes, set[bytes]] = defaultdict(set)  # by each seed
        # By payer and seed: the block of a first payment that the seed's own transaction made.
        self._called_at: dict[tuple[bytes, bytes], int] = {}

    def note_receipts(self, seed: bytes, move: Move, state: TraceState) -> None:
        """An exploit takes its victim's money in the seed's own transaction.

        So does a swap, whose proceeds count as traced, except at a thief whose other money is not.
        """
        is_thiefs_trade = state.seeds[seed].is_thief and move.signed and move.sent
        if move.signed and move.root:
            self._signed[seed].add(move.root.tx_hash)
        for row in move.received:
            if row.sender in self._context.never_refunded or row.sender in state.seeds:
                continue
            untraced = 0 if is_thiefs_trade else row.value - state.traced.get(row, 0)
            if (units := untraced + state.fresh.get(row, 0)) > 0:
                if move.signed and seed not in self.owed[row.sender]:
                    self._called_at[row.sender, seed] = row.block
                debts = self.owed[row.sender].setdefault(seed, {})
                debts.setdefault(self._market.unwrapped(row.asset), []).append((row, units))

    def split(
        self, row: Transfer, taint: Taint, windows: Counter[Window]
    ) -> tuple[Taint | None, Taint | None]:
        """What is a refund, and the rest. Only a seed's own money refunds that seed's payer.

        Adds to `windows` what it must read to tell a victim from the seed's own contract.
        """
        context, origins = self._context, by_seed(taint.origins)
        for seed, _ in origins if context.is_enough(taint.weight) else ():
            if block := self._called_at.pop((row.receiver, seed), None):
                window = Window(row.receiver, FUNGIBLE_KINDS, min(context.blocks[0], block), block)
                windows[window] += round(taint.weight)
                if is_seeds_tool(context.windows.get(window, ()), self._signed[seed], self._market):
                    del self.owed[row.receiver][seed]
        owed = self.owed[row.receiver]
        returned: dict[Origin, float] = {}
        amount = 0
        for origin, share in origins.items():
            units = taint.amount if len(origins) == 1 else int(taint.amount * share)
            if units and (repaid := self._repay(owed.get(origin[0], {}), row, units)):
                returned[origin] = share * (repaid / units)
                amount += repaid
        if not amount:
            return None, taint
        rest: dict[Origin, float] = {o: share - returned.get(o, 0) for o, share in origins.items()}
        rest = {origin: share for origin, share in rest.items() if share > 0}
        if not rest or amount >= taint.amount:
            return taint, None
        return _part(taint, amount, returned), _part(taint, taint.amount - amount, rest)

    def _repay(self, debts: Debts, row: Transfer, units: int) -> int:
        """In kind first, and then by what each was worth on its day."""
        market, left = self._market, units
        asset, price = market.unwrapped(row.asset), market.worth(row, 1)
        for owed_in in sorted(debts, key=lambda other: other != asset):
            payments = debts[owed_in]
            while payments and left:
                payment, unpaid = payments[0]
                if payment.block == row.block and row.sender != payment.receiver:
                    break  # only the seed's own history could tell which came first
                due = unpaid
                if owed_in != asset:
                    worth = market.worth(payment, unpaid)
                    if not (worth and price):
                        break
                    due = int(worth / price)
                if due > left:
                    payments[0] = payment, unpaid - unpaid * left // due
                else:
                    del payments[0]
                left -= min(due, left)
        return units - left


def _part(taint: Taint, amount: int, shares: dict[Origin, float]) -> Taint:
    whole = sum(shares.values())
    origins = {origin: share / whole for origin, share in shares.items()}
    return Taint(amount, taint.weight * whole, origins, taint.funding, taint.unsold)
