"""What an address pays by its own call of a contract, for nothing that its history shows.

It is a deposit only as far as it then stays in a contract. Seen at The Graph in
0x6ed3377db652151fb8e4794dd994a921a2d029ad317bd3f2a2916af239490fec.
"""

from collections.abc import Iterable

from graphgen.rules.grounds import Rule
from graphgen.rules.taint.match import Match
from graphgen.rules.taint.matchers.base import Matcher, Unmatched
from graphgen.rules.taint.moves import Move
from ingest.asset import contract_of
from ingest.transfer import ETH, Transfer


class Deposit(Matcher):
    def match(self, left: Unmatched) -> Iterable[Match]:
        for row, units in left.sent:
            runs_protocol = row.asset == ETH and self._who.kind(row.receiver) == "protocol"
            if runs_protocol or is_by_own_call(left.move, row):
                yield Match(Rule.DEPOSIT, [(row, units)])


def is_by_own_call(move: Move, row: Transfer) -> bool:
    """A token's own `transfer` is a plain payment. What a smart account called is not seen."""
    root = move.root if move.signed else None
    return root is None or bool(root.has_calldata and root.receiver != contract_of(row.asset))
