"""An asset that both leaves and arrives in one transaction: change, or a contract's relaying.

ParaSwap gives USDC back in 0x50cf628b1214b6c2a2bdd044c9b8c406e556d0772146b367b9a05cace0eb63ee.
"""

from collections.abc import Iterable

from graphgen.rules.grounds import Rule
from graphgen.rules.taint.match import Match, same_asset
from graphgen.rules.taint.matchers.base import Matcher, Unmatched


class ChangeOrRelay(Matcher):
    def match(self, left: Unmatched) -> Iterable[Match]:
        move = left.move
        if not (left.sent and left.received):
            return
        payees = {row.receiver for row in move.sent}
        for asset in sorted({row.asset for row, _ in left.sent}):
            for is_change in (True, False):
                outs = [part for part in left.sent if part[0].asset == asset]
                ins = [
                    (row, units)
                    for row, units in left.received
                    if row.asset == asset
                    and is_change
                    == (move.signed or (row.sender in payees and row is not move.root))
                ]
                if outs and ins and is_change:
                    yield same_asset(Rule.CHANGE, outs, ins)
                elif outs and ins:
                    yield same_asset(Rule.FORWARDED, ins, outs)
