"""Matches what an address paid to a protocol with what the protocol later paid it."""

from collections import defaultdict, deque
from collections.abc import Iterator
from itertools import islice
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
)
from graphgen.rules.taint.counterparties import Counterparties, Party
from graphgen.rules.taint.moves import Move
from ingest.address import ZERO_ADDRESS
from ingest.transfer import DAY, Transfer

_LATEST_DEPOSITS = 20  # in each asset, among which an unasked payment's is looked for


class Deposits:
    """Those for which it got no receipt token."""

    def __init__(self, market: Market, who: Counterparties) -> None:
        self._market, self._who = market, who
        self._queues: defaultdict[Party, dict[bytes, deque[Transfer]]] = defaultdict(dict)
        self._unreturned: dict[Transfer, int] = {}

    def add(self, move: Move, row: Transfer, units: int) -> None:
        who, parties = self._who, self._who.behind(row.receiver, move, row)
        if row.receiver == ZERO_ADDRESS:  # burnt, perhaps to ask a protocol for a withdrawal
            parties = [party for party in parties if isinstance(party, str)]
        elif row.receiver in who.labels and not who.is_protocol(row.receiver):
            return  # what comes out of an exchange, a mixer or a bridge is anybody's
        self._unreturned[row] = units
        for party in parties:
            self._queues[party].setdefault(self._market.unwrapped(row.asset), deque()).append(row)

    def take_back(self, move: Move, row: Transfer, units: int) -> Iterator[Conversion]:
        """What a protocol gives back to its depositor is the deposit, in its own asset first."""
        market, asset = self._market, self._market.unwrapped(row.asset)
        kind = self._who.kind(row.sender)
        for party in self._who.behind(row.sender, move, row):
            if move.root or move.sent or kind in ("protocol", "token"):
                or_others = isinstance(party, str) or row.asset in market.listed
                deposits = self._oldest(party, asset, or_others)
            else:
                deposits = self._awaiting(party, row)
            for deposit in deposits:
                source, target = [(deposit, self._unreturned[deposit])], [(row, units)]
                if market.unwrapped(deposit.asset) == asset:
                    match = same_asset(source, target)
                else:
                    match = trade(source, target, market, IN_PART if kind == "dex" else FAIR)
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

    def _awaiting(self, party: Party, row: Transfer) -> Iterator[Transfer]:
        """Anyone can pay it through a router or a multisend, so an unasked payment has to fit."""
        market, is_dex = self._market, isinstance(party, str)
        fitting, orders = [], []
        for asset, queue in self._queues.get(party, {}).items():
            for deposit in islice(reversed(queue), _LATEST_DEPOSITS):
                left = self._unreturned[deposit]
                if asset == market.unwrapped(row.asset):
                    if left == row.value if is_dex else is_about(left, row.value):
                        fitting.append(deposit)
                elif left and (not is_dex or row.timestamp - deposit.timestamp <= DAY):
                    if is_about(market.worth(deposit, left), market.worth(row)):
                        fitting.append(deposit)
                    elif is_dex:  # at a rate of its own, in part, or with no price
                        orders.append(deposit)
        yield from fitting[-1:] or reversed(orders)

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
        """A deposit, if a listed protocol took it, or a contract on no list minted its receipt."""
        receipt = swap.targets[0][0]
        for row, units in swap.sources:
            kind = self._who.kind(row.receiver)
            if kind == "protocol" or (kind is None and receipt.sender == ZERO_ADDRESS):
                lender = self._who.behind(row.receiver, move, row)[0]
                self._collateral[lender][row] = units
                self._receipts[receipt.asset].append((lender, row))

    def note_sent(self, move: Move) -> None:
        """Once a receipt token moves, the deposit goes with it."""
        for row in move.sent if self._receipts else ():
            for lender, deposit in self._receipts.pop(row.asset, ()):
                self._collateral[lender].pop(deposit, None)

    def borrow(self, move: Move, row: Transfer, units: int) -> None:
        """Against each deposit in proportion, and up to their worth."""
        market, lender = self._market, self._who.behind(row.sender, move, row)[0]
        is_asked = move.root or move.sent or self._who.kind(row.sender) == "protocol"
        pledged = self._collateral.get(lender, {}) if is_asked else {}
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
