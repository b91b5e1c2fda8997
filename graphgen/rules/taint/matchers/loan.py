"""What an address borrowed against a deposit whose receipt token it kept, and never repaid.

Such a deposit is 0xd5dc3d24da9a97957743c09b8655154ffedb3cb40325b698b1159aa2fe9cf166, at Aave.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from graphgen.rules.grounds import Rule
from graphgen.rules.market import Market
from graphgen.rules.taint.counterparties import Counterparties, Party
from graphgen.rules.taint.match import Match, is_about, trade
from graphgen.rules.taint.matchers.base import Matcher, Unmatched
from graphgen.rules.taint.moves import Move
from ingest.address import ZERO_ADDRESS
from ingest.transfer import Transfer


class _Debt(NamedTuple):
    units: int
    matches: list[Match]


class Loan(Matcher):
    looks_back = True

    def __init__(self, beginning: Sequence[Move], market: Market, who: Counterparties) -> None:
        super().__init__(beginning, market, who)
        self._collateral: defaultdict[Party, dict[Transfer, int]] = defaultdict(dict)
        self._receipts: defaultdict[bytes, list[tuple[Party, Transfer]]] = defaultdict(list)
        self._debts: defaultdict[tuple[Party, bytes], list[_Debt]] = defaultdict(list)

    def note(self, left: Unmatched) -> None:
        move = left.move
        for row in move.sent if self._receipts else ():  # a deposit goes with its receipt token
            for lender, deposit in self._receipts.pop(row.asset, ()):
                self._collateral[lender].pop(deposit, None)
        paid = list(left.sent)
        for match in left.matches:
            if match.rule in (Rule.SWAP, Rule.UNPRICED_SWAP):
                self._pledge(move, match)
            elif match.rule == Rule.DEPOSIT:
                paid += match.given
        for row, units in left.received if self._collateral else ():
            if self._who.is_from_contract(move, row):
                self._borrow(move, row, units)
        for row, units in paid if self._debts else ():
            self._repay(move, row, units)

    def finish(self) -> Iterable[Match]:
        return [match for debts in self._debts.values() for debt in debts for match in debt.matches]

    def _pledge(self, move: Move, swap: Match) -> None:
        """A deposit, if a listed protocol took it, or a contract on no list minted its receipt."""
        receipt = swap.got[0][0]
        for row, units in swap.given:
            kind = self._who.kind(row.receiver)
            if kind == "protocol" or (kind is None and receipt.sender == ZERO_ADDRESS):
                lender = self._who.behind(row.receiver, move, row)[0]
                self._collateral[lender][row] = units
                self._receipts[receipt.asset].append((lender, row))

    def _borrow(self, move: Move, row: Transfer, units: int) -> None:
        """Against each deposit in proportion, and up to their worth."""
        market, lender = self._market, self._who.behind(row.sender, move, row)[0]
        is_asked = move.root or move.sent or self._who.kind(row.sender) == "protocol"
        pledged = self._collateral.get(lender, {}) if is_asked else {}
        worths = {one: market.worth(one, left) or 0 for one, left in pledged.items() if left}
        if not (whole := sum(worths.values())) or not market.worth(row):
            return
        matches = []
        for deposit, worth in worths.items():
            if part := int(units * (worth / whole)):
                given, got = [(deposit, pledged[deposit])], [(row, part)]
                matches.append(match := trade(Rule.LOAN, given, got, market, loss=1, gain=1))
                pledged[deposit] -= match.given[0][1]
        self._debts[lender, market.unwrapped(row.asset)].append(_Debt(units, matches))

    def _repay(self, move: Move, row: Transfer, units: int) -> None:
        lender = self._who.behind(row.receiver, move, row)[0]
        debts = self._debts.get((lender, self._market.unwrapped(row.asset)), [])
        while debts and (units >= debts[-1].units or is_about(units, debts[-1].units)):
            units -= debts[-1].units
            for deposit, pledged in (match.given[0] for match in debts.pop().matches):
                if deposit in self._collateral[lender]:
                    self._collateral[lender][deposit] += pledged
