"""What one run through the chain has found so far: who holds what, and on what grounds."""

from collections import Counter
from collections.abc import Iterable, Mapping

from graphgen.rules.grounds import Funder, Funding, Grounds, Rule, pooled, weakest
from graphgen.rules.market import Market
from graphgen.rules.policy import POLICY
from graphgen.rules.taint.account import Account, History, NftNeed
from graphgen.rules.taint.amounts import Purchase, Purchases, Taint, is_diluted, merge
from graphgen.rules.taint.backing import (
    Backed,
    bought,
    one_by_one,
    priced_by_sale,
    sold,
    unsaleable,
)
from graphgen.rules.taint.blends import Blend
from graphgen.rules.taint.holdings import HOLDINGS
from graphgen.rules.taint.match import Match
from graphgen.rules.taint.seeds import TracedSeed
from ingest.asset import is_nft
from ingest.transfer import ETH, Transfer

Ending = tuple[bytes, str, bytes]  # an address, an outcome and an asset
_STILL_OWNED = ("held", "unread")
_PAYMENT, _MIXED_BALANCE = Rule.PAYMENT, Rule.MIXED_BALANCE  # looking up a member is slow


class TraceState:
    def __init__(
        self,
        histories: Iterable[tuple[bytes, History]],
        seeds: Mapping[bytes, TracedSeed],
        market: Market,
        rule: str,
    ) -> None:
        self.accounts = {a: Account(a, history, seeds.get(a)) for a, history in histories}
        self.seeds, self.market, self.new_holding = seeds, market, HOLDINGS[rule]
        self.is_estimate = False  # which keeps no grounds and no endings
        self.traced: dict[Transfer, int] = {}
        self.grounds: dict[Transfer, Grounds] = {}
        self.fresh: Counter[Transfer] = Counter()  # the units that were first traced in each
        self.endings: dict[Ending, Taint] = {}
        self.lost: dict[Purchase, Taint] = {}  # to the seller of a token with no price
        self.unsold: dict[Purchase, Taint] = {}  # such a token that its buyer still has
        self._lost_blends: dict[Purchases, Taint] = {}
        self.with_tokens: set[bytes] = set()  # whose token transfers matter
        self.nft_needs: dict[bytes, NftNeed] = {}

    def enter(self, account: Account, row: Transfer, taint: Taint, hop: int = 0) -> None:
        """Hands an account the traced value of one of its receipts, which came in so many hops."""
        if row.asset != ETH:
            self.with_tokens.add(account.address)
            if is_nft(row.asset):
                self.nft_needs[account.address] = NftNeed.ALL
            lacks_nfts = is_nft(row.asset) and account.history.nfts != NftNeed.ALL
            if lacks_nfts or not account.history.has_tokens:
                self.end(account.address, "unread", row.asset, taint)
                return
        if account.block == row.block and row in account.received:
            account.holding(row.asset, self.new_holding).add(0, taint)
            account.open(row.asset, hop)
        elif earlier := account.inbox.get(row):
            account.inbox[row] = merge(earlier[0], taint) or taint, min(earlier[1], hop)
        else:
            account.inbox[row] = taint, hop

    def spend(self, account: Account, row: Transfer, units: int) -> Taint | None:
        """The traced part of a payment out of the account's holdings."""
        if (held := account.holdings.get(row.asset)) is None:
            return None
        traced, whole = held.traced, max(held.total, units)
        if (taint := held.spend(units)) is None or self.is_estimate:
            return taint
        rule = _PAYMENT if traced / whole >= POLICY.unmixed_share else _MIXED_BALANCE
        return self.carry(row, taint, Rule.BUSY_ACCOUNT if account.is_busy else rule)

    def carry(self, row: Transfer, taint: Taint, rule: Rule = Rule.PAYMENT) -> Taint:
        """Notes why a transfer carries this. Gives it as that transfer's receiver has it."""
        if self.is_estimate or not taint.funding:
            return taint
        self.note_grounds(row, rule, taint.funding, taint.amount)
        return taint.funded_by(Funder(row))

    def note_grounds(self, row: Transfer, rule: Rule, funding: Funding, units: int) -> None:
        if (known := self.grounds.get(row)) is None:
            self.grounds[row] = Grounds(rule, funding, units)
            return
        whole = known.units + units
        known.funding = pooled(known.funding, known.units / whole if whole else 1, funding)
        known.rule, known.units = rule if units > known.units else known.rule, whole

    def weaken(self, row: Transfer, rule: Rule) -> None:
        """Where it went has shown that the transfer rests on this rule too."""
        if grounds := self.grounds.get(row):
            grounds.rule = weakest(grounds.rule, rule)

    def convert(
        self,
        match: Match,
        traced: Mapping[Transfer, int],
        carried: dict[Transfer, Taint | None],
        routers: Mapping[bytes, object],
    ) -> Iterable[tuple[Transfer, Taint]]:
        """As `Match.apply`, with no more dollars than what was got can back."""
        market, (payment, units) = self.market, match.given[0]
        paid = traced.get(payment, 0) * units // payment.value
        for place, (row, taint) in enumerate(match.apply(traced, carried)):
            if market.unwrapped(row.asset) == market.unwrapped(payment.asset):
                yield row, taint
            elif row.asset in market.listed or market.worth(row):
                backed = self.lose(sold(row, taint, market)) if taint.unsold else taint
                priced = priced_by_sale(row, backed or taint, market)
                yield row, self._resold(payment, row, priced) if is_nft(payment.asset) else priced
            elif is_nft(row.asset) and is_diluted(paid, units):  # an NFT cannot be traced in part
                own = max(int(paid * match.got_shares[place]), 1)
                self.end(payment.sender, "mingled", payment.asset, taint.scaled(own, 1))
            elif match.rule == Rule.UNPRICED_SWAP:
                own = int(paid * match.got_shares[place])
                yield row, bought(match, row, taint, own, market, row.sender in routers)
            else:
                yield row, taint

    def _resold(self, nft: Transfer, proceeds: Transfer, taint: Taint) -> Taint:
        """Of an NFT that fetches far less than it cost, the rest stays with its buyer."""
        worth = self.market.worth(proceeds, taint.amount)
        if not worth or worth * POLICY.fair_rate >= taint.weight:
            return taint
        share = worth / taint.weight
        self.end(nft.receiver, "swap_loss", nft.asset, taint.scaled(nft.value, 1 - share))
        return taint.scaled(taint.amount, share)

    def lose(self, backed: Backed) -> Taint | None:
        """Ends what stayed with the sellers of tokens, and gives the rest."""
        for each, taint in () if self.is_estimate else backed.lost.items():
            if isinstance(each, Blend):
                self._lost_blends[each] = merge(self._lost_blends.get(each), taint) or taint
            else:
                self.lost[each] = merge(self.lost.get(each), taint) or taint
                self.end(each.seller, "swap_loss", each.payment.asset, taint)
        return backed.taint

    def share_out_losses(self) -> None:
        """Once, at the end of a run, or every sale would take work for every purchase."""
        for purchase, taint in one_by_one(self._lost_blends):
            self.lose(Backed(None, {purchase: taint}))

    def show(self, row: Transfer, amount: int) -> None:
        self.traced[row] = min(self.traced.get(row, 0) + amount, row.value)

    def end(self, address: bytes, outcome: str, asset: bytes, taint: Taint) -> None:
        """A token with no price stands for dollars only while its buyer has it."""
        if self.is_estimate:
            return
        if taint.unsold:
            backed = unsaleable(taint)
            buyers = (purchase.proceeds.receiver for purchase, _ in one_by_one(backed.lost))
            if outcome in _STILL_OWNED and all(buyer == address for buyer in buyers):
                for purchase, part in one_by_one(backed.lost):
                    self.unsold[purchase] = merge(self.unsold.get(purchase), part) or part
            elif rest := self.lose(backed):
                taint = rest
            else:
                return
        ending, taint = (address, outcome, asset), Taint(taint.amount, taint.weight, taint.origins)
        self.endings[ending] = merge(self.endings.get(ending), taint) or taint
