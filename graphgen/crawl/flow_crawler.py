"""Crawls for `flow` and `bfs`, which read every kind of history of everyone they reach."""

import asyncio
import math
from itertools import chain

from graphgen.crawl.crawler import Crawl, Crawler
from graphgen.crawl.flow_reader import HistoryReader
from graphgen.rules.flow.expansion import Expansion
from graphgen.rules.flow.tracing import subgraph
from graphgen.rules.flow.weights import Weights
from graphgen.rules.subgraph import Subgraph
from ingest.store.coverage import Span


class FlowCrawler(Crawler[bytes]):
    def __init__(self, crawl: Crawl, expansion: Expansion) -> None:
        super().__init__(crawl)
        self._expansion, self._weights = expansion, Weights(expansion)
        self._reader = HistoryReader(
            crawl.store, crawl.scope, crawl.tip, crawl.limits, expansion.can_be_hub
        )
        self._unweighed: list[bytes] = []  # weighed only if there turns out to be a choice
        self._rest: dict[bytes, list[Span]] = {}

    def subgraph(self) -> Subgraph:
        return subgraph(self._expansion)

    def _take_wanted(self) -> list[bytes]:
        return self._expansion.take_wanted()

    def _next_to_fetch(self) -> tuple[bytes, list[Span]]:
        for address in self._unweighed:
            for payee in self._weights.weigh(address):
                self.frontier.raise_to(payee, self._weight(payee))
        self._unweighed.clear()
        return self.frontier.pop()

    def _note_rest(self, request: bytes, asked: list[Span], rest: list[Span]) -> None:
        self._rest[request] = rest

    def _weight(self, address: bytes) -> float:
        return math.inf if address in self._expansion.seeds else self._weights.of(address)

    async def _take_in(self, requests: list[bytes]) -> None:
        crawl, expansion = self.crawl, self._expansion
        found = await asyncio.to_thread(self._reader.read, requests, self._rest, crawl.can_fetch)
        await crawl.pricing.cover(chain(*found.sent.values(), *found.received.values()))
        for address in requests:
            if address in found.to_read:
                self.frontier.push(address, found.to_read[address], self._weight(address))
                continue
            if address in found.gaps:
                self.incomplete[address] = found.gaps[address]
            if address in found.too_long:
                self.problems[address] = crawl.too_long
            if address in found.hubs:
                expansion.add_hub(address)
            else:
                sent, received = found.sent.get(address, []), found.received.get(address, [])
                expansion.add_history(address, sent, received)
                self._unweighed.append(address)
        self.addresses_read = len(expansion.histories)
        self.deepest_hop = max(self.deepest_hop, expansion.hop(requests[-1]) or 0)
