"""Tells money that goes back to a seed's payer, up to what that payer had paid."""

from collections import defaultdict, deque

from graphgen.rules.market import Market
from graphgen.rules.taint.amounts import Origin, Taint
from graphgen.rules.taint.conversions import Part
from ingest.transfer import Transfer

Debts = dict[bytes, deque[Part]]


class Refunds:
    def __init__(self, market: Market) -> None:
        self._market = market
        # By payer, seed and asset: each payment that is not refunded yet, the oldest first.
        self.owed: defaultdict[bytes, dict[bytes, Debts]] = defaultdict(dict)

    def note_payment(self, payment: Transfer, untraced: int) -> None:
        if untraced > 0:
            debts = self.owed[payment.sender].setdefault(payment.receiver, defaultdict(deque))
            debts[self._market.unwrapped(payment.asset)].append((payment, untraced))

    def split(self, row: Transfer, taint: Taint) -> tuple[Taint | None, Taint | None]:
        """What is a refund, and the rest. Only a seed's own money refunds that seed's payer."""
        owed = self.owed[row.receiver]
        returned: dict[Origin, float] = {}
        amount = 0
        for origin, share in taint.origins.items():
            units = taint.amount if len(taint.origins) == 1 else int(taint.amount * share)
            if units and (repaid := self._repay(owed.get(origin[0], {}), row, units)):
                returned[origin] = share * (repaid / units)
                amount += repaid
        if not amount:
            return None, taint
        rest = {o: share - returned.get(o, 0) for o, share in taint.origins.items()}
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
                    payments.popleft()
                left -= min(due, left)
        return units - left


def _part(taint: Taint, amount: int, shares: dict[Origin, float]) -> Taint:
    whole = sum(shares.values())
    return Taint(amount, taint.weight * whole, {o: share / whole for o, share in shares.items()})
