"""Which of an address's transfers were given for which. It rests on its own history alone.

So traced value only grows as more addresses are followed, whatever the order of reading them.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from graphgen.rules.grounds import Rule
from graphgen.rules.market import Market
from graphgen.rules.taint.counterparties import Counterparties
from graphgen.rules.taint.match import Match
from graphgen.rules.taint.matchers.base import Matcher, Unmatched
from graphgen.rules.taint.matchers.change import ChangeOrRelay
from graphgen.rules.taint.matchers.deposit import Deposit
from graphgen.rules.taint.matchers.gas import RepaidGas
from graphgen.rules.taint.matchers.loan import Loan
from graphgen.rules.taint.matchers.nft import NftTrade
from graphgen.rules.taint.matchers.payback import Payback
from graphgen.rules.taint.matchers.swap import Swap
from graphgen.rules.taint.matchers.withdrawal import Withdrawal
from graphgen.rules.taint.moves import Move
from ingest.asset import is_nft
from ingest.transfer import Transfer

# Each explains what those before it have left.
MATCHERS: tuple[type[Matcher], ...] = (
    RepaidGas,
    ChangeOrRelay,
    Swap,
    NftTrade,
    Withdrawal,
    Loan,
    Payback,
    Deposit,
)


@dataclass
class Plan:
    """An address's matches, by what they do with the money."""

    # By transaction: what it sent that came back to it.
    kept: dict[bytes, list[Match]] = field(default_factory=dict)
    # What it sent for nothing in return, and what that was.
    purposes: dict[Transfer, Rule] = field(default_factory=dict)
    sold: set[Transfer] = field(default_factory=set)  # the NFTs among what was kept
    # Of a contract: the units of each transfer that never mix with the rest of what it holds,
    pass_through: Counter[Transfer] = field(default_factory=Counter)
    # the transactions in which it both received and sent,
    passages: dict[bytes, Move] = field(default_factory=dict)
    # and by receipt, the later payments by which it handed that on.
    handed_on: dict[Transfer, list[Match]] = field(default_factory=dict)

    def add(self, address: bytes, match: Match, *, is_first: bool = False) -> None:
        first = match.given[0][0]
        if not match.got:
            self.purposes |= {row: match.rule for row, _ in match.given}
        elif first.sender == address:
            own = self.kept.setdefault(first.tx_hash, [])
            own.insert(0 if is_first else len(own), match)
            if is_nft(first.asset) and match.rule in (Rule.NFT_SALE, Rule.UNPRICED_SWAP):
                self.sold.update(row for row, _ in match.given)
        else:
            self.pass_through.update(dict([*match.given, *match.got]))
            if match.got[0][0].tx_hash != first.tx_hash:
                self.handed_on.setdefault(first, []).append(match)


def plan_moves(
    address: bytes, moves: Sequence[Move], foresight: int, market: Market, who: Counterparties
) -> Plan | None:
    """Transactions are matched with each other among the first `foresight` only.

    None for an address that only made and took payments of the coin.
    """
    if all(_is_plain(move, who) for move in moves):
        return None
    plan, beginning = Plan(), moves[:foresight]
    in_turn = everyone = [matcher(beginning, market, who) for matcher in MATCHERS]
    for number, move in enumerate(moves):
        if number == foresight:
            in_turn = [matcher for matcher in everyone if not matcher.looks_back]
        sent, received = ([(r, r.value) for r in rows] for rows in (move.sent, move.received))
        left = Unmatched(move, sent, received)
        for matcher in in_turn:
            for match in matcher.match(left):
                left.take(match)
                plan.add(address, match)
        for matcher in in_turn:
            matcher.note(left)
        if sent and received and not move.signed:
            plan.passages[move.sent[0].tx_hash] = move
    for matcher in everyone:
        for match in matcher.finish():
            plan.add(address, match, is_first=True)
    return plan


def _is_plain(move: Move, who: Counterparties) -> bool:
    root = move.root
    if root is None or len(move.received) + len(move.sent) > 1:
        return False
    if move.sent:
        return move.sent[0] is root and not root.has_calldata and root.receiver not in who.labels
    return not move.received or move.received[0] is root
