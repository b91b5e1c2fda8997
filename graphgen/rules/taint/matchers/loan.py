"""What an address borrowed against a deposit whose receipt token it kept, and never repaid.

Such a deposit is 0xd5dc3d24da9a97957743c09b8655154ffedb3cb40325b698b1159aa2fe9cf166, at Aave.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import NamedTuple

from graphgen.rules.grounds import Rule
from graphgen.rules.market import Market
from graphgen.rules.taint.counterparties import Counterparties, Party
from graphgen.rules.taint.match import Match, is_about, trade
from graphgen.rules.taint.matchers.base import Matcher, Unmatched
from graphgen.rules.taint.moves import Move
from ingest.address import ZERO_ADDRESS
from ingest.transfer import Transfer

_DEPOSITS_AT_ONCE = 10  # the oldest; with all, the matches would be as many as the pairs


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
        """Against a few deposits at a time, in proportion, and up to their worth."""
        market, lender = self._market, self._who.behind(row.sender, move, row)[0]
        is_asked = move.root or move.sent or self._who.kind(row.sender) == "protocol"
        pledged = self._collateral.get(lender, {}) if is_asked and market.worth(row) else {}
        priced = ((one, usd) for one, n in pledged.items() if n and (usd := market.worth(one, n)))
        matches, unmatched = list[Match](), units
        while unmatched and (worths := dict(islice(priced, _DEPOSITS_AT_ONCE))):
            whole, due = sum(worths.values()), unmatched
            for deposit, worth in worths.items():
                if part := int(due * (worth / whole)):
                    given, got = [(deposit, pledged[deposit])], [(row, part)]
                    matches.append(match := trade(Rule.LOAN, given, got, market, loss=1, gain=1))
                    pledged[deposit] -= match.given[0][1]
                    unmatched -= match.got[0][1]
            if whole >= (market.worth(row, due) or 0):
                break
        if matches:
            self._debts[lender, market.unwrapped(row.asset)].append(_Debt(units, matches))

    def _repay(self, move: Move, row: Transfer, units: int) -> None:
        lender = self._who.behind(row.receiver, move, row)[0]
        debts = self._debts.get((lender, self._market.unwrapped(row.asset)), [])
        while debts and (units >= debts[-1].units or is_about(units, debts[-1].units)):
            units -= debts[-1].units
            for deposit, pledged in (match.given[0] for match in debts.pop().matches):
                if deposit in self._collateral[lender]:
                    self._collateral[lender][deposit] += pledged
