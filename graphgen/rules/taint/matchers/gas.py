"""The gas that a smart account repays to whoever ran it, as under ERC-4337.

Seen in 0xe1a1c33b86b46b37f7581c19500dd55cf6f8d9488d0ecb1cc12ce622ca1d745b.
"""

from collections import Counter
from collections.abc import Iterable, Sequence

from graphgen.rules.grounds import Rule
from graphgen.rules.market import Market
from graphgen.rules.policy import POLICY
from graphgen.rules.taint.counterparties import Counterparties
from graphgen.rules.taint.match import Match
from graphgen.rules.taint.matchers.base import Matcher, Unmatched
from graphgen.rules.taint.moves import Move
from ingest.transfer import ETH, Transfer


class RepaidGas(Matcher):
    """A small sum of the coin to an address that is also paid one beside real payments."""

    def __init__(self, beginning: Sequence[Move], market: Market, who: Counterparties) -> None:
        super().__init__(beginning, market, who)
        self._sponsors = set()
        for move in beginning:
            if move.root is None and len(move.sent) > 1 and not _passes_coin_on(move):
                paid = Counter(row.receiver for row in move.sent)
                small = [row for row in self._small_sums(move) if paid[row.receiver] == 1]
                if len(small) == 1 and _is_beside_payments(small[0], move):
                    self._sponsors.add(small[0].receiver)

    def match(self, left: Unmatched) -> Iterable[Match]:
        for row in self._small_sums(left.move) if self._sponsors else ():
            if row.receiver in self._sponsors and row.receiver not in self._who.labels:
                yield Match(Rule.GAS, [(row, row.value)])

    def _small_sums(self, move: Move) -> list[Transfer]:
        """In a transaction that the account neither signed nor was called by."""
        coin = (row for row in (() if move.root else move.sent) if row.asset == ETH)
        return [row for row in coin if (self._market.rough_worth(row) or 0) <= POLICY.gas_usd]


def _passes_coin_on(move: Move) -> bool:
    return all(row.asset == ETH for row in move.sent) and any(
        row.asset == ETH for row in move.received
    )


def _is_beside_payments(small: Transfer, move: Move) -> bool:
    share = POLICY.side_payment_share
    return any(row.asset != ETH or small.value / row.value < share for row in move.sent)
