"""Matches what an address paid to a protocol with what the protocol later paid it."""

from collections import defaultdict, deque
from collections.abc import Iterator
from typing import NamedTuple

from graphgen.rules.market import Market
from graphgen.rules.taint.conversions import (
    EXACT,
    FAIR,
    IN_PART,
    Conversion,
    is_about,
    same_asset,
    trade,
    worth_of,
)
from graphgen.rules.taint.counterparties import Counterparties, Party
from graphgen.rules.taint.moves import Move
from ingest.transfer import Transfer


class Deposits:
    """Those for which it got no receipt token."""

    def __init__(self, market: Market, who: Counterparties) -> None:
        self._market, self._who = market, who
        self._queues: defaultdict[Party, dict[bytes, deque[Transfer]]] = defaultdict(dict)
        self._unreturned: dict[Transfer, int] = {}

    def add(self, move: Move, row: Transfer, units: int) -> None:
        self._unreturned[row] = units
        for party in self._who.behind(row.receiver, move, row):
            self._queues[party].setdefault(self._market.unwrapped(row.asset), deque()).append(row)

    def take_back(self, move: Move, row: Transfer, units: int) -> Iterator[Conversion]:
        """What a protocol gives back to its depositor is the deposit, in its own asset first."""
        market, asset = self._market, self._market.unwrapped(row.asset)
        label = self._who.labels.get(row.sender)
        leeway = IN_PART if label and label.kind == "dex" else FAIR
        for party in self._who.behind(row.sender, move, row):
            is_listed = isinstance(party, str)
            for deposit in self._oldest(party, asset, is_listed or row.asset in market.listed):
                source, target = [(deposit, self._unreturned[deposit])], [(row, units)]
                is_in_kind = market.unwrapped(deposit.asset) == asset
                # Anyone can pay it through a multisend. That is no withdrawal, unless it fits.
                if not (is_listed or move.root or move.sent) and not (
                    is_about(source[0][1], units)
                    if is_in_kind
                    else is_about(worth_of(source, market), worth_of(target, market))
                ):
                    break
                match = (
                    same_asset(source, target)
                    if is_in_kind
                    else trade(source, target, market, leeway)
                )
                self._unreturned[deposit] -= match.sources[0][1]
                yield match
                if not (units := units - match.targets[0][1]):
                    return

    def still_open(self) -> set[Transfer]:
        """With listed protocols, which may yet give them back in any token."""
        return {
            row
            for party, queues in self._queues.items()
            for queue in (queues.values() if isinstance(party, str) else ())
            for row in queue
            if self._unreturned[row]
        }

    def _oldest(self, party: Party, asset: bytes, or_others: bool) -> Iterator[Transfer]:
        """Gives a deposit again until all of it is back."""
        queues = self._queues.get(party, {})
        while asset in queues or (or_others and queues):
            key = asset if asset in queues else next(iter(queues))
            queue = queues[key]
            while queue and not self._unreturned[queue[0]]:
                queue.popleft()
            if queue:
                yield queue[0]
            else:
                del queues[key]


class _Loan(NamedTuple):
    units: int
    conversions: list[Conversion]


class Loans:
    """What it borrowed against a deposit whose receipt token it kept, and never repaid."""

    def __init__(self, market: Market, who: Counterparties) -> None:
        self._market, self._who = market, who
        self._collateral: defaultdict[Party, dict[Transfer, int]] = defaultdict(dict)
        self._receipts: defaultdict[bytes, list[tuple[Party, Transfer]]] = defaultdict(list)
        self._loans: defaultdict[tuple[Party, bytes], list[_Loan]] = defaultdict(list)

    def note_swap(self, move: Move, swap: Conversion) -> None:
        """A deposit, if it got a token that a list names as the protocol's own."""
        label = self._who.labels.get(receipt := swap.targets[0][0].asset)
        if label is None or label.kind != "protocol":
            return
        for row, units in swap.sources:
            if label.owner in self._who.behind(row.receiver, move, row):
                self._collateral[label.owner][row] = units
                self._receipts[receipt].append((label.owner, row))

    def note_sent(self, move: Move) -> None:
        """Once a receipt token moves, the deposit goes with it."""
        for row in move.sent if self._receipts else ():
            for lender, deposit in self._receipts.pop(row.asset, ()):
                self._collateral[lender].pop(deposit, None)

    def borrow(self, move: Move, row: Transfer, units: int) -> None:
        """Against each deposit in proportion, and up to their worth."""
        market, lender = self._market, self._who.behind(row.sender, move, row)[0]
        pledged = self._collateral.get(lender, {})
        worths = {one: market.worth(one, left) or 0 for one, left in pledged.items() if left}
        if not (whole := sum(worths.values())) or not market.worth(row):
            return
        conversions = []
        for deposit, worth in worths.items():
            if part := int(units * (worth / whole)):
                match = trade([(deposit, pledged[deposit])], [(row, part)], market, EXACT)
                pledged[deposit] -= match.sources[0][1]
                conversions.append(match)
        self._loans[lender, market.unwrapped(row.asset)].append(_Loan(units, conversions))

    def repay(self, move: Move, row: Transfer, units: int) -> None:
        lender = self._who.behind(row.receiver, move, row)[0]
        loans = self._loans.get((lender, self._market.unwrapped(row.asset)), [])
        while loans and (units >= loans[-1].units or is_about(units, loans[-1].units)):
            units -= loans[-1].units
            for deposit, pledged in (match.sources[0] for match in loans.pop().conversions):
                if deposit in self._collateral[lender]:
                    self._collateral[lender][deposit] += pledged

    def unpaid(self) -> list[Conversion]:
        return [one for loans in self._loans.values() for loan in loans for one in loan.conversions]
