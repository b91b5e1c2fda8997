"""The histories that wait for their balances. A call gives 20, so they wait for company."""

from itertools import islice

from graphgen.crawl.crawler import Crawl, Frontier
from graphgen.rules.value.expansion import HistoryRequest, ValueExpansion
from graphgen.rules.value.history import Need
from ingest.fetch.source import BALANCES_PER_CALL
from ingest.store.balances import load_balances

_FEW_REQUESTS = 100  # so few that it hardly matters which of them goes first
_OUTWEIGHING = 2  # times what is next to be fetched


class BalanceQueue:
    def __init__(
        self, crawl: Crawl, expansion: ValueExpansion, frontier: Frontier[HistoryRequest]
    ) -> None:
        self.waiting: list[Need] = []
        self._crawl, self._expansion, self._frontier = crawl, expansion, frontier
        self._taken: set[bytes] = set()

    def take(self, *, is_last_work: bool) -> tuple[list[Need], list[bytes]]:
        """Those whose turn it is, and the addresses to ask about, of which some may be unread."""
        ready, ahead = len(self.waiting) if is_last_work else 0, []
        # Where little is left to do they wait for all of it, as the order of replies would
        # otherwise decide how many calls are not full.
        if not ready and self._expansion.owed > _FEW_REQUESTS:
            ahead = self._company()
            ready = (len(self.waiting) + len(ahead)) // BALANCES_PER_CALL * BALANCES_PER_CALL
            ahead = ahead[: max(ready - len(self.waiting), 0)]
        needs, self.waiting[:ready] = self.waiting[:ready], []
        addresses = [*(need.address for need in needs), *ahead]
        self._taken.update(addresses)
        return needs, addresses

    def _company(self) -> list[bytes]:
        """A large sum does not wait for smaller ones to be read: their balances can come first."""
        weight, frontier = self._expansion.weight, self._frontier
        largest = max(map(weight, self.waiting), default=0)
        if not frontier.waiting or largest <= weight(frontier.peek()) * _OUTWEIGHING:
            return []
        unread = (each.address for each in frontier.in_order() if isinstance(each, Need))
        unasked = (address for address in unread if address not in self._taken)
        crawl, room, company = self._crawl, -len(self.waiting) % BALANCES_PER_CALL, list[bytes]()
        while some := list(islice(unasked, room - len(company))):
            with crawl.store.transaction() as db:  # an earlier run may have asked
                self._taken.update(load_balances(db, some, crawl.scope.last, crawl.tip))
            company += [address for address in some if address not in self._taken]
        return company
