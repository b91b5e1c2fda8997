"""Which of the payments to a seed paid for each of its own, although none of them is traced."""

from collections import defaultdict
from collections.abc import Callable

from graphgen.rules.grounds import Funder, Funding, FundingPool, Rule
from graphgen.rules.market import Market
from graphgen.rules.policy import POLICY
from graphgen.rules.taint.amounts import Taint
from graphgen.rules.taint.holdings import Holding
from graphgen.rules.taint.origins import Origin
from graphgen.rules.taint.seeds import OWN_MONEY
from ingest.transfer import Transfer

_NOBODYS: dict[Origin, float] = {}


class Takings:
    def __init__(self, market: Market, new_holding: Callable[[], Holding]) -> None:
        self._market = market
        self._held: defaultdict[tuple[bytes, bytes], Holding] = defaultdict(new_holding)

    def add(self, row: Transfer, units: int) -> None:
        key = row.receiver, row.asset
        if (held := self._held[key]).total and self._is_dust(row, held.total):
            del self._held[key]  # or a remnant would tie its first victim to all that follows
        funder = Funder(row, Rule.PAID_TO_SEED)
        taint = None if self._is_dust(row, units) else Taint(units, units, _NOBODYS, funder)
        self._held[key].add(units, taint)

    def spend(self, row: Transfer, units: int) -> Funding:
        """A path that is not asked to go further back starts at the seed."""
        spent = self._held[row.sender, row.asset].spend(units)
        if spent and spent.funding:
            return FundingPool(OWN_MONEY, 1, OWN_MONEY, spent.funding)
        return OWN_MONEY

    def _is_dust(self, row: Transfer, units: int) -> bool:
        worth = self._market.rough_worth(row, units)
        return worth is not None and worth < POLICY.dust_usd
