"""What an address gave for what it got, within one transaction.

Seen at 1inch in 0x0a86fef1df2e7f186cf7239083f67c424c735f91461388c5b23e01c4d6a4e7d8.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from graphgen.rules.grounds import Rule
from graphgen.rules.market import Market
from graphgen.rules.policy import POLICY
from graphgen.rules.taint.match import Match, Part, is_about, left_over, trade, worth_of
from graphgen.rules.taint.matchers.base import Matcher, Unmatched
from graphgen.rules.taint.moves import is_implied
from ingest.asset import is_nft


class Swap(Matcher):
    def match(self, left: Unmatched) -> Iterable[Match]:
        move, sent, received, who = left.move, left.sent, left.received, self._who
        if sent and received:  # an NFT beside the money is a receipt or a gift
            sent, received = (
                [p for p in own if not is_nft(p[0].asset)] for own in (sent, received)
            )
        if not (sent and received):
            return ()
        if move.root is None or move.root.receiver == sent[0][0].sender:
            sent = self._given_in_a_batch(sent, received)
        rows = [row for row, _ in (*sent, *received)]
        if len(rows) == 2 and any(map(is_implied, rows)):
            return [trade(Rule.WRAP, sent, received, self._market)]
        kinds = {label.kind for label in who.labels_in(move, rows)}
        if "protocol" in kinds:  # it also lends, repays and rewards, in any proportion
            return [trade(Rule.SWAP, sent, received, self._market)]
        payees = {row.receiver for row, _ in sent}
        is_called = move.root is not None and not move.signed
        is_one_deal = len(payees) == 1 and (not is_called or received[0][0].sender in payees)
        is_dex = "dex" in kinds
        matches = swap(sent, received, self._market, is_dex=is_dex, is_one_deal=is_one_deal)
        if matches[-1].rule == Rule.SWAP:
            return matches
        # A mark on the other party says that a doubtful swap was a payment in disguise.
        others = payees.union(row.sender for row, _ in received)
        return () if any(other in who.suspects for other in others) else matches

    def _given_in_a_batch(self, sent: Sequence[Part], received: Sequence[Part]) -> Sequence[Part]:
        """A smart account can swap and make other payments in one transaction. Leaves those out."""
        market, by_payee = self._market, defaultdict(list)
        for part in sent:
            by_payee[part[0].receiver].append(part)
        if len(by_payee) == 1:
            return sent
        # A pool pays what was bought from it, or is itself the token that it issues.
        sellers = {end for row, _ in received for end in (row.sender, row.asset)}
        dealers = {payee for payee in by_payee if payee in sellers or self._who.is_protocol(payee)}
        got = worth_of(received, market)
        if not dealers and got:
            fitting = {a for a, own in by_payee.items() if is_about(worth_of(own, market), got)}
            dealers = fitting if len(fitting) == 1 else set()
        given = [part for part in sent if part[0].receiver in dealers]
        paid, whole = worth_of(given, market), worth_of(sent, market)
        if paid and got:
            is_closer = whole is None or abs(paid - got) <= abs(whole - got)
            return given if is_closer and (paid > got or is_about(paid, got)) else sent
        # With no prices, only a sizeable payment in an asset that the dealers got is surely apart.
        dealt: Counter[bytes] = Counter()
        for row, units in given:
            dealt[row.asset] += units
        return [
            (row, units)
            for row, units in sent
            if row.receiver in dealers
            or not dealt[row.asset]
            or units / dealt[row.asset] < POLICY.side_payment_share
        ]


def swap(
    given: Sequence[Part], got: Sequence[Part], market: Market, *, is_dex: bool, is_one_deal: bool
) -> list[Match]:
    """The trade and, if it gave back far less, the loss.

    Loot is dumped for whatever it fetches, and a DEX gives nothing away. So with a DEX or a single
    payee, all of it was sold even at a wild rate. Otherwise the rest is an ordinary payment.
    """
    paid, received = worth_of(given, market), worth_of(got, market)
    is_unbacked = any(row.asset not in market.listed and not market.worth(row) for row, _ in got)
    rule = Rule.UNPRICED_SWAP if is_unbacked else Rule.SWAP
    match = trade(rule, given, got, market, gain=POLICY.wildest_rate if is_dex else None)
    is_dumped = paid and received and received * POLICY.wildest_rate >= paid
    if is_dumped and (is_dex or is_one_deal) and (lost := left_over(given, match.given)):
        return [match, Match(Rule.SWAP_LOSS, lost)]
    return [match]
