"""Where traced value begins."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping

from graphgen.rules.grounds import Funder
from graphgen.rules.market import Market
from graphgen.rules.policy import POLICY
from graphgen.rules.taint.amounts import Taint
from graphgen.rules.taint.moves import Move
from graphgen.rules.taint.origins import Origin
from ingest.address import ZERO_ADDRESS
from ingest.asset import contract_of, is_nft
from ingest.transfer import Transfer

OWN_MONEY = Funder(None)


class TracedSeed:
    """All that it sends is traced or, if transactions named it, what it gained by those."""

    def __init__(
        self, address: bytes, moves: Iterable[Move], thefts: Collection[bytes], market: Market
    ) -> None:
        self._market, self._thefts = market, thefts
        self.is_thief = bool(thefts)
        self._origins: Mapping[bool, Mapping[Origin, float]] = {
            priced: {(address, priced): 1.0} for priced in (False, True)
        }
        self._whole: Counter[bytes] = Counter()  # a collection's NFTs count together
        self.latest: dict[bytes, Transfer] = {}  # its last transfer in each asset
        for move in moves:
            self.latest.update((row.asset, row) for row in (*move.sent, *move.received))
            if not thefts:
                for row in move.sent:
                    self._whole[contract_of(row.asset)] += row.value
            elif self.is_theft(move):
                for row, units in self.gains(move, net_out(move)).items():
                    self._whole[contract_of(row.asset)] += units

    def round_totals(self) -> None:
        """Up to powers of two, so that a later payment seldom changes the weight of the earlier."""
        for asset, units in self._whole.items():
            self._whole[asset] = 1 << units.bit_length()

    def is_theft(self, move: Move) -> bool:
        return bool(move.received) and move.received[0].tx_hash in self._thefts

    def gains(self, move: Move, netted: Mapping[Transfer, int]) -> dict[Transfer, int]:
        """Of each receipt of a theft. The coin and its wrapped form count against each other."""
        unwrapped, cost, gains = self._market.unwrapped, Counter[bytes](), {}
        for row in move.sent:
            cost[unwrapped(row.asset)] += row.value - netted[row]
        for row in move.received:
            units, asset = row.value - netted[row], unwrapped(row.asset)
            if is_nft(asset) and row.sender == ZERO_ADDRESS:  # a receipt, which nobody has lost
                units = 0
            gains[row], cost[asset] = max(units - cost[asset], 0), max(cost[asset] - units, 0)
        return gains

    def mint(self, row: Transfer, units: int) -> Taint:
        usd = self._market.worth(row, units)
        if usd is None:
            weight = POLICY.unpriced_usd * (units / max(self._whole[contract_of(row.asset)], units))
            return Taint(units, weight, self._origins[False], OWN_MONEY)
        return Taint(units, usd, self._origins[True], OWN_MONEY)


def net_out(move: Move) -> Counter[Transfer]:
    """The units of each transfer that cancel in their asset, first with the same party's."""
    netted: Counter[Transfer] = Counter()
    for by_party in (True, False):
        unpaid: dict[tuple[bytes, bytes], list[Transfer]] = {}
        for row in move.sent:
            unpaid.setdefault((row.asset, row.receiver * by_party), []).append(row)
        for row in move.received:
            payments = unpaid.get((row.asset, row.sender * by_party), [])
            while payments and netted[row] < row.value:
                payment = payments[-1]
                units = min(row.value - netted[row], payment.value - netted[payment])
                netted.update({row: units, payment: units})
                if netted[payment] == payment.value:
                    payments.pop()
    return netted
