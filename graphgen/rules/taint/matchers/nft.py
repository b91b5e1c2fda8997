"""An NFT that is bought or sold. It has no price, so what was paid for it is its worth.

Bought at Seaport in 0x01e236c9ed8a6ce964699747db3527c4d523b62e09ea3daceabc599ac75f9a31.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from graphgen.rules.grounds import Rule
from graphgen.rules.market import Market
from graphgen.rules.policy import POLICY
from graphgen.rules.taint.counterparties import Counterparties
from graphgen.rules.taint.match import Match, Part, by_asset, total, trade
from graphgen.rules.taint.matchers.base import Matcher, Unmatched
from graphgen.rules.taint.matchers.deposit import is_by_own_call
from graphgen.rules.taint.moves import Move, is_implied
from ingest.address import ZERO_ADDRESS
from ingest.asset import contract_of, is_nft


class NftTrade(Matcher):
    def __init__(self, beginning: Sequence[Move], market: Market, who: Counterparties) -> None:
        super().__init__(beginning, market, who)
        self._mints: dict[bytes, Match] = {}  # by transaction

    def match(self, left: Unmatched) -> Iterable[Match]:
        if not (left.sent and left.received):
            return ()
        (given, paid), (got, proceeds) = _nfts_and_money(left.sent), _nfts_and_money(left.received)
        if given:
            match = self._sale(given, got, proceeds)
        elif got and (price := self._price(left.move, paid, got)):
            match = self._purchase(price, got)
        else:
            return ()
        if match is None or self._is_suspect(match):
            return ()
        if not given and match.rule == Rule.UNPRICED_SWAP:
            self._mints[got[0][0].tx_hash] = match
            return ()
        return [match]

    def note(self, left: Unmatched) -> None:
        """A new NFT may only be a receipt, as for a pool's position. Then its price comes back."""
        for match in left.matches if self._mints else ():
            if match.got and match.got[0][0].tx_hash != match.given[0][0].tx_hash:
                self._mints.pop(match.given[0][0].tx_hash, None)

    def finish(self) -> Iterable[Match]:
        return self._mints.values()

    def _sale(self, given: list[Part], got: list[Part], proceeds: list[Part]) -> Match | None:
        """With no prices to tell them apart, the NFTs of a bundle fetch equal shares."""
        market = self._market
        if not (fetched := proceeds if self._is_money(proceeds) else got):
            return None
        is_backed = all(row.asset in market.listed or market.worth(row) for row, _ in fetched)
        rule = Rule.NFT_SALE if is_backed else Rule.UNPRICED_SWAP
        return trade(rule, given, fetched, market)._replace(paid_for=by_asset(given))

    def _purchase(self, price: list[Part], got: list[Part]) -> Match:
        """Anyone can issue an NFT, so one that is bought from its issuer may be worth nothing."""
        payees = {row.receiver for row, _ in price}
        is_new = all(r.sender == ZERO_ADDRESS or contract_of(r.asset) in payees for r, _ in got)
        return trade(Rule.UNPRICED_SWAP if is_new else Rule.NFT_SALE, price, got, self._market)

    def _price(self, move: Move, paid: list[Part], got: list[Part]) -> list[Part]:
        """A smart account can make other payments in the same transaction. Leaves those out."""
        who, by_payee = self._who, defaultdict(list)
        for row, units in paid:
            if is_by_own_call(move, row) and who.may_sell(row.receiver) and not is_implied(row):
                by_payee[row.receiver].append((row, units))
        sellers = {row.sender for row, _ in got}
        dealers = {payee for payee in by_payee if payee in sellers or who.is_protocol(payee)}
        price = [part for payee in sorted(dealers) for part in by_payee.pop(payee)]
        others = [part for own in by_payee.values() for part in own]
        if move.signed:
            price += others
        elif price:  # fees and royalties come to less than the seller gets
            fees = [part for part in others if part[0].asset == price[0][0].asset]
            price += fees if total(fees) <= total(price) else ()
        elif len(by_payee) == 1 or all(row.asset for row, _ in others):  # drawn by an allowance
            price = others
        return sorted(price, key=lambda part: -part[1]) if self._is_money(price) else []

    def _is_money(self, parts: Sequence[Part]) -> bool:
        """Drainers have a market hand NFTs over for a wei or so."""
        worths = [self._market.rough_worth(row, units) for row, units in parts]
        return None in worths or sum(filter(None, worths)) >= POLICY.nft_sale_usd

    def _is_suspect(self, match: Match) -> bool:
        """A mark on the other party says that the sale was a payment in disguise."""
        others = [row.receiver for row, _ in match.given] + [row.sender for row, _ in match.got]
        return any(other in self._who.suspects for other in others)


def _nfts_and_money(parts: Sequence[Part]) -> tuple[list[Part], list[Part]]:
    nfts = [part for part in parts if is_nft(part[0].asset)]
    return nfts, [part for part in parts if not is_nft(part[0].asset)]
