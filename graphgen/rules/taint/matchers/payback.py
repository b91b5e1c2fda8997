"""A withdrawal from the contract's side: it gives each depositor their own money.

Such a deposit is 0x80d85ccacbc3acdbc797ed580044c0d5427d19f70d9d1b67d724bdc7bd4aeff8, at Liquity.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from graphgen.rules.grounds import Rule
from graphgen.rules.market import Market
from graphgen.rules.taint.counterparties import Counterparties
from graphgen.rules.taint.match import Match, Part
from graphgen.rules.taint.matchers.base import Matcher, Unmatched
from graphgen.rules.taint.moves import Move


class Payback(Matcher):
    looks_back = True

    def __init__(self, beginning: Sequence[Move], market: Market, who: Counterparties) -> None:
        super().__init__(beginning, market, who)
        self._taken_in: defaultdict[tuple[bytes, bytes], list[Part]] = defaultdict(list)

    def match(self, left: Unmatched) -> Iterable[Match]:
        for row, units in () if left.move.signed else left.sent:
            deposits = self._taken_in.get((row.receiver, row.asset), [])
            while deposits and units:
                deposit, unreturned = deposits.pop()
                given = min(units, unreturned)
                yield Match(Rule.WITHDRAWAL, [(deposit, given)], [(row, given)])
                units -= given
                if unreturned > given:
                    deposits.append((deposit, unreturned - given))

    def note(self, left: Unmatched) -> None:
        for row, units in () if left.move.signed else left.received:
            self._taken_in[row.sender, row.asset].append((row, units))
