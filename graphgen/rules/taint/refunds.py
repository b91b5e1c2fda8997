"""Tells money that goes back to a seed's payer, up to what that payer had paid."""

from collections import defaultdict

from graphgen.rules.market import Market
from graphgen.rules.taint.amounts import Origin, Taint
from ingest.transfer import Transfer


class Refunds:
    def __init__(self, market: Market) -> None:
        self._market = market
        # By payer and seed: what is unrefunded of each payment.
        self.owed: defaultdict[bytes, dict[bytes, dict[Transfer, int]]] = defaultdict(dict)

    def note_payment(self, payment: Transfer, untraced: int) -> None:
        if untraced > 0:
            self.owed[payment.sender].setdefault(payment.receiver, {})[payment] = untraced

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

    def _repay(self, payments: dict[Transfer, int], row: Transfer, units: int) -> int:
        """In kind first, and then by what each was worth on its day."""
        market, left = self._market, units
        asset = market.unwrapped(row.asset)
        for payment in sorted(payments, key=lambda paid: market.unwrapped(paid.asset) != asset):
            if payment.block == row.block and row.sender != payment.receiver:
                continue  # only the seed's own history could tell which came first
            due = unpaid = payments[payment]
            if market.unwrapped(payment.asset) != asset:
                worth, price = market.worth(payment, unpaid), market.worth(row, 1)
                due = int(worth / price) if worth and price else 0
            if repaid := min(due, left):
                payments[payment] = unpaid - unpaid * repaid // due
                left -= repaid
        return units - left


def _part(taint: Taint, amount: int, shares: dict[Origin, float]) -> Taint:
    whole = sum(shares.values())
    return Taint(amount, taint.weight * whole, {o: share / whole for o, share in shares.items()})
