"""Where traced value begins."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping

from graphgen.rules.market import Market
from graphgen.rules.taint.amounts import Origin, Taint
from graphgen.rules.taint.moves import Move
from ingest.transfer import Transfer

# The weight of all that a seed sent of an asset with no price. So $10 stands for 0.01% of it.
UNPRICED_WEIGHT = 100_000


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
        self._whole: Counter[bytes] = Counter()
        self.latest: dict[bytes, Transfer] = {}  # its last transfer in each asset
        for move in moves:
            self.latest.update((row.asset, row) for row in (*move.sent, *move.received))
            for row, units in self.gains(move) if thefts else ((r, r.value) for r in move.sent):
                self._whole[row.asset] += units

    def round_totals(self) -> None:
        """Up to powers of two, so that a later payment seldom changes the weight of the earlier."""
        for asset, units in self._whole.items():
            self._whole[asset] = 1 << units.bit_length()

    def gains(self, move: Move) -> Iterator[tuple[Transfer, int]]:
        """Of a theft: each receipt, less what the thief paid back in that asset."""
        if move.received and move.received[0].tx_hash in self._thefts:
            paid: Counter[bytes] = Counter()
            for row in move.sent:
                paid[row.asset] += row.value
            for row in move.received:
                repaid = min(paid[row.asset], row.value)
                paid[row.asset] -= repaid
                if row.value > repaid:
                    yield row, row.value - repaid

    def mint(self, row: Transfer, units: int) -> Taint:
        usd = self._market.worth(row, units)
        if usd is None:
            share = units / self._whole[row.asset]
            return Taint(units, UNPRICED_WEIGHT * share, self._origins[False])
        return Taint(units, usd, self._origins[True])
