"""Builds one graph at one end block, and stores it."""

import asyncio
import logging
from dataclasses import dataclass, replace

from graphgen.build.bounds import resolve_scope
from graphgen.build.crawler import Crawler
from graphgen.build.labelling import Labelling, describe_nodes, trace_edges
from graphgen.build.limits import CrawlLimits
from graphgen.build.progress import Progress, Watcher
from graphgen.build.scanning import catch_up, scan_blocks
from graphgen.query.summary import Tally, summarize
from graphgen.store.graphs import find_graph, mark_begun, replace_contents, save_graph
from graphgen.store.records import GraphSpec, StoredGraph
from graphgen.store.scope import Scope
from ingest.address import parse_address
from ingest.errors import ProviderError
from ingest.fetch.source import Capabilities, Scan, Source
from ingest.store.coverage import EVERYONE, Span, Tip
from ingest.store.database import Store

log = logging.getLogger(__name__)

LONGEST_UNASKED_SCAN = 100_000  # blocks; a longer one needs --since
_REORGS_TO_FOLLOW = 3


@dataclass(frozen=True)
class Builder:
    """The caller holds the graph's lock."""

    store: Store
    source: Source | None
    limits: CrawlLimits
    watcher: Watcher

    async def build(self, spec: GraphSpec, tip: Tip, *, caught_up: bool = False) -> StoredGraph:
        """`caught_up`: the caller has scanned the new blocks for the graph's addresses."""
        with self.store.transaction(snapshot=True) as db:
            labelling = Labelling.load(db, spec)
            previous = find_graph(db, spec.name)
        if previous and not previous.spec.is_like(spec):
            log.warning("Replacing the graph %s, which had other seeds or options.", spec.name)
            previous = None
        scope = await resolve_scope(self.store, spec.options, tip, self.source, previous)
        if self.source:
            self._begin(spec, scope, tip, labelling, previous)
            await self.source.learn_tokens([parse_address(t) for t in spec.options.tokens])
            if previous and not (caught_up or self.limits.refetch):
                await catch_up(self.store, self.source, [previous], tip, self.watcher)

        for _ in range(_REORGS_TO_FOLLOW):
            crawler, note = await self._expand(spec, scope, tip, labelling)
            if (confirmed := await self._confirm(tip, scope, crawler)) == tip:
                break
            log.warning("A reorg replaced block %s; reading the newest blocks again.", tip.number)
            tip = confirmed
        else:
            crawler, note = await self._crawl(spec, scope, tip, labelling, None), "Reorgs go on."

        self.watcher(Progress("Tracing", self.source.calls if self.source else 0))
        await asyncio.sleep(0)  # a last chance for Ctrl-C to cancel
        return self._save(spec, scope, tip, labelling, crawler, note)

    def _begin(
        self,
        spec: GraphSpec,
        scope: Scope,
        tip: Tip,
        labelling: Labelling,
        previous: StoredGraph | None,
    ) -> None:
        """Leaves what a killed crawl needs in order to resume: a new graph starts as its seeds."""
        if previous:
            with self.store.transaction() as db:
                mark_begun(db, spec.name, tip)
            return
        crawler = Crawler(self.store, scope, labelling.expansion(spec), None, tip, self.limits)
        for seed in crawler.expansion.seeds:
            crawler.expansion.add_history(seed, [], [])
            crawler.incomplete[seed] = []
        self._save(spec, scope, tip, labelling, crawler, "The crawl has not come to its end.")

    async def _expand(
        self, spec: GraphSpec, scope: Scope, tip: Tip, labelling: Labelling
    ) -> tuple[Crawler, str | None]:
        """Also gives a note on why a scan fell short, if one did."""
        source, kinds = self.source, frozenset(spec.options.transfer_kinds)
        if source is None:
            return await self._crawl(spec, scope, tip, labelling, None), None
        capabilities, note, builder = await source.capabilities(), None, self
        if by_scan_only := (kinds - capabilities.searchable) & capabilities.scannable:
            trial = await self._crawl(spec, scope, tip, labelling, None)
            lacks = {gap.kind for gaps in trial.incomplete.values() for gap in gaps}
            if lacks & by_scan_only or self.limits.refetch:
                scan = Scan(
                    scope.first,
                    scope.last,
                    kinds & capabilities.scannable,
                    None,
                    self.limits.refetch,
                )
                note = await self._scan_forward(source, scan, scope, tip)
                builder = replace(self, limits=replace(self.limits, refetch=False))
        return await builder._crawl(spec, scope, tip, labelling, source, capabilities), note

    async def _scan_forward(self, source: Source, scan: Scan, scope: Scope, tip: Tip) -> str | None:
        with self.store.transaction() as db:
            unscanned = scope.gaps(db, [EVERYONE], tip).get(EVERYONE, [])
        longest = max((g.last - g.first for g in unscanned if g.kind in scan.kinds), default=0)
        if scope.options.since is None and longest > LONGEST_UNASKED_SCAN:
            return (
                "The node has no index of addresses. Pass --since to scan its blocks from there, "
                "or add an --explorer."
            )
        return " ".join(await scan_blocks(source, scan, tip, self.watcher)) or None

    async def _crawl(
        self,
        spec: GraphSpec,
        scope: Scope,
        tip: Tip,
        labelling: Labelling,
        source: Source | None,
        capabilities: Capabilities | None = None,
    ) -> Crawler:
        crawler = Crawler(self.store, scope, labelling.expansion(spec), source, tip, self.limits)
        calls_before = source.calls if source else 0

        def report() -> None:
            calls = self.source.calls if self.source else 0
            progress = Progress(
                "Crawling", calls, crawler.deepest_hop, len(crawler.expansion.histories)
            )
            if capabilities:
                left = capabilities.left_today and capabilities.left_today - (calls - calls_before)
                to_go = crawler.frontier.spans + crawler.reads_in_flight
                progress = replace(
                    progress,
                    calls_to_go=to_go,
                    rate=capabilities.rate,
                    daily=capabilities.daily,
                    left_today=left,
                )
            self.watcher(progress)

        await crawler.run(report)
        return crawler

    async def _confirm(self, tip: Tip, scope: Scope, crawler: Crawler) -> Tip:
        """An incomplete graph is checked when it resumes."""
        if not self.source or crawler.incomplete or scope.last <= tip.final:
            return tip
        try:
            return await self.source.pin(tip)
        except ProviderError:
            return tip  # provisional blocks are read again anyway, when the end block moves

    def _save(
        self,
        spec: GraphSpec,
        scope: Scope,
        tip: Tip,
        labelling: Labelling,
        crawler: Crawler,
        note: str | None,
    ) -> StoredGraph:
        nodes = describe_nodes(crawler.expansion, labelling, crawler.incomplete)
        halted = self.source.halted if self.source else None
        reasons = {
            address: note or crawler.problems.get(address) or halted or _unread(gaps, scope)
            for address, gaps in crawler.incomplete.items()
        }
        tally = Tally(nodes)
        with self.store.transaction() as db:
            # Edges are traced as they are written, so that Postgres indexes them meanwhile.
            edges = tally.watch(trace_edges(crawler.expansion))
            graph_id = replace_contents(db, spec.name, nodes, edges)
            summary = summarize(db, scope, tally, reasons)
            return save_graph(db, graph_id, spec, scope, tip, summary)


def _unread(gaps: list[Span], scope: Scope) -> str:
    if all(gap.first > scope.first for gap in gaps):
        return "The newest blocks have not been read."
    kinds = ", ".join(map(str, sorted({gap.kind for gap in gaps})))
    return f"The store lacks whole histories ({kinds} transfers)."
