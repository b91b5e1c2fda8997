"""Crawls for `value`, which fetches no kind of history that cannot change the graph."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from itertools import chain

from graphgen.crawl.balance_queue import BalanceQueue
from graphgen.crawl.crawler import Crawl, Crawler
from graphgen.crawl.value_reader import ValueReader
from graphgen.rules.subgraph import Subgraph
from graphgen.rules.value.expansion import HistoryRequest, ValueExpansion
from graphgen.rules.value.history import Need, Window
from ingest.errors import ProviderError
from ingest.fetch.source import Source
from ingest.store.balances import date_balances, has_undated_balances, save_balances
from ingest.store.coverage import Span

# An address may bring a few thousand rows, so loads grow only for as long as histories are short.
_SMALL_LOAD, _LARGE_LOAD, _FEW_ROWS = 50, 400, 5_000


class ValueCrawler(Crawler[HistoryRequest]):
    largest_load = _SMALL_LOAD

    def __init__(self, crawl: Crawl, expansion: ValueExpansion) -> None:
        super().__init__(crawl)
        self._expansion, self._reader = expansion, ValueReader(crawl, expansion)
        self._needs: dict[bytes, Need] = {}  # in the frontier
        self._balances = BalanceQueue(crawl, expansion, self.frontier)
        self._lacking: dict[bytes | Window, list[Span]] = {}

    def subgraph(self) -> Subgraph:
        return self._expansion.subgraph()

    def so_far(self) -> tuple[Subgraph, set[bytes]] | None:
        is_fetching = bool(self.reads_in_flight or self.frontier.waiting)
        has_caught_up = len(self._to_load) < _LARGE_LOAD  # with what earlier runs have stored
        found = self._expansion.so_far() if is_fetching and has_caught_up else None
        return found if found and found[1] else None

    def first_block(self, address: bytes) -> int:
        return self._reader.scope_of(address).first

    def awaits_blocks(self) -> bool:
        windows = [w for w in self._expansion.rests_on(with_leads=True) if isinstance(w, Window)]
        return self._expansion.awaits_a_sweep or any(
            self._lacking.get(w) or w.last > self.crawl.tip.final for w in windows
        )

    async def run(self, on_step: Callable[[], None]) -> None:
        await super().run(on_step)
        # The next refresh can trust an unchanged balance only if it knows how old that is.
        store, source, asked = self.crawl.store, self.crawl.source, self._reader.asked_balance
        with store.transaction() as db:
            is_undated = bool(asked) and has_undated_balances(db, asked)
        if source and is_undated and not source.halted:
            with suppress(ProviderError):
                head = await source.pin(None)
                with store.transaction() as db:
                    date_balances(db, asked, head.number)

    def _take_wanted(self) -> list[HistoryRequest]:
        expansion, source, waiting = self._expansion, self.crawl.source, self._balances.waiting
        wanted = expansion.take_wanted(is_idle=self._is_idle and not waiting)
        for address in expansion.take_grown() & self._needs.keys():
            need = self._needs[address]
            self.frontier.raise_to(need, expansion.weight(need))
        is_last_work = self._is_idle and not wanted
        needs, addresses = self._balances.take(is_last_work=is_last_work)
        if source and needs:
            self._spawn(self._ask_balances(source, needs, addresses))
        elif is_last_work:
            self._conclude()
        return wanted

    def _next_to_fetch(self) -> tuple[HistoryRequest, list[Span]]:
        request, spans = self.frontier.pop()
        if isinstance(request, Need):
            del self._needs[request.address]
        if self._expansion.wants(request):
            return request, spans
        self._expansion.withdraw(request)
        return request, []

    def _note_rest(self, request: HistoryRequest, asked: list[Span], rest: list[Span]) -> None:
        self._reader.note_rest(request, asked, rest)

    async def _ask_balances(
        self, source: Source, needs: list[Need], addresses: list[bytes]
    ) -> None:
        found = zip(addresses, await source.balances(addresses), strict=True)
        with self.crawl.store.transaction() as db:
            save_balances(db, {a: wei for a, wei in found if wei is not None}, self.crawl.tip)
        self._reader.asked_balance.update(addresses)
        self._to_load += needs

    async def _take_in(self, requests: list[HistoryRequest]) -> None:
        crawl, expansion = self.crawl, self._expansion
        answers = await asyncio.to_thread(self._reader.read, requests, crawl.can_fetch)
        histories = [answer.rows.transfers for answer in answers if answer.rows]
        doubled = 2 * len(histories) if sum(map(len, histories)) < _FEW_ROWS else 0
        self.largest_load = min(max(doubled, _SMALL_LOAD), _LARGE_LOAD)
        await crawl.pricing.cover(chain(*histories))
        for request, answer in zip(requests, answers, strict=True):
            if answer.rows:
                self._lacking[request if isinstance(request, Window) else request.address] = (
                    answer.spans
                )
                if answer.is_too_long:
                    self.problems[request.address] = crawl.too_long
                if isinstance(request, Need):
                    self.long.pop(request.address, None)
                    if answer.ends_at is not None:
                        self.long[request.address] = answer.ends_at
                expansion.add(request, answer.rows)
            elif answer.spans:
                self.frontier.push(request, answer.spans, expansion.weight(request))
                if isinstance(request, Need):
                    self._needs[request.address] = request
            elif isinstance(request, Need):
                self._balances.waiting.append(request)
        self.addresses_read, self.deepest_hop = len(expansion.read), expansion.deepest_hop

    def _conclude(self) -> None:
        """What is lacking matters only of the histories that the graph came to rest on."""
        self.incomplete = {}
        for key in self._expansion.rests_on(with_leads=self.crawl.source is not None):
            if spans := self._lacking.get(key):
                self.incomplete.setdefault(spans[0].address, []).extend(spans)
