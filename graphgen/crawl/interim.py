"""Stores a first build as far as it has got, so that it can be looked at while the crawl runs."""

import time
from typing import Any

from graphgen.crawl.crawler import Crawler
from graphgen.crawl.labelling import Labelling
from graphgen.crawl.saving import Saving
from graphgen.crawl.versions import Versions
from graphgen.store.records import GraphSpec
from graphgen.store.summary_records import Checks
from ingest.store.coverage import Tip

UNDER_WAY = "The crawl has not come to its end."
LEAST_PAUSE = 10  # seconds
_PAUSE_PER_WORK = 20
_MOST_BUSY = 0.5  # a crawl that seldom waits for its providers has no time to spare


class Interim:
    def __init__(self, spec: GraphSpec, labelling: Labelling, versions: Versions, tip: Tip) -> None:
        self._spec, self._labelling = spec, labelling
        # Any other build may hold news, which must be told by the graph that it comes to.
        graph = versions.graph
        self._is_first = graph is None or (
            graph.spec == spec and not graph.complete and graph.quiet_through == tip.number
        )
        self.settled_share: float | None = None  # of the dollars, that have their outcome
        self._pause(0)

    def save_if_due(self, crawler: Crawler[Any]) -> None:
        began = time.monotonic()
        if not self._is_first or began < self._due:
            return
        is_busy = time.process_time() - self._worked > (began - self._paused_at) * _MOST_BUSY
        if not is_busy and (so_far := crawler.so_far()):
            subgraph, unread = so_far
            with crawler.crawl.store.transaction() as db:
                saving = Saving(db, self._spec, crawler.crawl, self._labelling, subgraph, Checks())
                summary = saving.replace(dict.fromkeys(unread, UNDER_WAY), is_cut=True).summary
            if summary.left_usd:
                self.settled_share = 1 - (summary.outcomes["unread"] or 0) / summary.left_usd
        self._pause(time.monotonic() - began)

    def _pause(self, work: float) -> None:
        self._paused_at, self._worked = time.monotonic(), time.process_time()
        self._due = self._paused_at + max(LEAST_PAUSE, work * _PAUSE_PER_WORK)
