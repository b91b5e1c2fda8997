"""What a protocol later pays its depositor, who got no receipt token, is the deposit.

Such a deposit is 0x80d85ccacbc3acdbc797ed580044c0d5427d19f70d9d1b67d724bdc7bd4aeff8, at Liquity.
"""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from graphgen.rules.grounds import Rule
from graphgen.rules.market import Market
from graphgen.rules.policy import POLICY
from graphgen.rules.taint.counterparties import Counterparties, Party
from graphgen.rules.taint.match import Match, is_about, same_asset, trade
from graphgen.rules.taint.matchers.base import Matcher, Unmatched
from graphgen.rules.taint.moves import Move
from ingest.address import ZERO_ADDRESS
from ingest.asset import is_nft
from ingest.transfer import Transfer

_LATEST_DEPOSITS = 20  # in each asset, among which an unasked payment's is looked for


class Withdrawal(Matcher):
    looks_back = True

    def __init__(self, beginning: Sequence[Move], market: Market, who: Counterparties) -> None:
        super().__init__(beginning, market, who)
        self._queues: defaultdict[Party, dict[bytes, deque[Transfer]]] = defaultdict(dict)
        self._unreturned: dict[Transfer, int] = {}
        self._nfts: set[bytes] = set()  # that it has put somewhere

    def match(self, left: Unmatched) -> Iterable[Match]:
        for row, units in left.received if self._queues else ():
            is_new_nft = is_nft(row.asset) and row.asset not in self._nfts
            if self._who.is_from_contract(left.move, row) and not is_new_nft:
                yield from self._take_back(left.move, row, units)

    def note(self, left: Unmatched) -> None:
        deposited = [match.given[0] for match in left.matches if match.rule == Rule.DEPOSIT]
        for row, units in (*left.sent, *deposited):
            who, parties = self._who, self._who.behind(row.receiver, left.move, row)
            if row.receiver == ZERO_ADDRESS:  # burnt, perhaps to ask a protocol for a withdrawal
                parties = [party for party in parties if isinstance(party, str)]
            elif row.receiver in who.labels and not who.is_protocol(row.receiver):
                continue  # what comes out of an exchange, a mixer or a bridge is anybody's
            self._unreturned[row], asset = units, self._market.unwrapped(row.asset)
            if is_nft(asset):
                self._nfts.add(asset)
            for party in parties:
                self._queues[party].setdefault(asset, deque()).append(row)

    def _take_back(self, move: Move, row: Transfer, units: int) -> Iterator[Match]:
        """In the deposit's own asset first."""
        market, asset = self._market, self._market.unwrapped(row.asset)
        kind = self._who.kind(row.sender)
        for party in self._who.behind(row.sender, move, row):
            if move.root or move.sent or kind in ("protocol", "token"):
                or_others = isinstance(party, str) or row.asset in market.listed
                rule, deposits = Rule.WITHDRAWAL, self._oldest(party, asset, or_others)
            else:
                rule, deposits = Rule.MATCHED_AMOUNT, self._awaiting(party, row)
            for deposit in deposits:
                given, got = [(deposit, self._unreturned[deposit])], [(row, units)]
                if market.unwrapped(deposit.asset) == asset:
                    match = same_asset(rule, given, got)
                else:  # a DEX may fill an order at a rate of its own
                    gain = POLICY.wildest_rate if kind == "dex" else None
                    match = trade(rule, given, got, market, gain=gain)
                self._unreturned[deposit] -= match.given[0][1]
                yield match
                if not (units := units - match.got[0][1]):
                    return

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
                elif left and (
                    not is_dex or row.timestamp - deposit.timestamp <= POLICY.order_seconds
                ):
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
