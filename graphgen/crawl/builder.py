"""Builds one graph at one end block, and stores it."""

import asyncio
import logging
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

from graphgen.crawl.bounds import resolve_scope
from graphgen.crawl.checking import Checking
from graphgen.crawl.crawler import Crawl, Crawler
from graphgen.crawl.flow_crawler import FlowCrawler
from graphgen.crawl.freezes import ask_about_freezes
from graphgen.crawl.interim import UNDER_WAY, Interim
from graphgen.crawl.labelling import Labelling
from graphgen.crawl.limits import CrawlLimits
from graphgen.crawl.main_holders import main_holders
from graphgen.crawl.pricing import open_pricing
from graphgen.crawl.progress import Progress, QuotaWarning, Watcher
from graphgen.crawl.saving import Saving
from graphgen.crawl.scanning import catch_up, scan_blocks
from graphgen.crawl.sealing import Sealing
from graphgen.crawl.twins import find_twins
from graphgen.crawl.value_crawler import ValueCrawler
from graphgen.crawl.versions import Versions
from graphgen.rules.flow.expansion import Expansion
from graphgen.rules.subgraph import PlacedAddress, Subgraph
from graphgen.rules.value.expansion import ValueExpansion
from graphgen.store.graphs import remember_max_history, set_pending_tip
from graphgen.store.records import GraphSpec, StoredGraph
from graphgen.store.scope import Scope
from graphgen.store.summary_records import Checks
from ingest.address import parse_address
from ingest.errors import ProviderError
from ingest.fetch.source import Capabilities, Scan, Source
from ingest.store.coverage import EVERYONE, Span, Tip, count_imported, find_gaps
from ingest.store.database import Store
from ingest.tasks import both

log = logging.getLogger(__name__)

LONGEST_UNASKED_SCAN = 100_000  # blocks; a longer one needs --since
_REORGS_TO_FOLLOW = 3
_LACKS_A_ROW = "A history lacks a payment that its payer's history has."


class _Pass(NamedTuple):
    crawler: Crawler[Any]
    subgraph: Subgraph
    checking: Checking
    note: str | None  # why the crawl fell short, if that is not one address's fault
    tip: Tip  # the block at the crawl's height, once the histories were read


@dataclass(frozen=True)
class Builder:
    """The caller holds the graph's lock."""

    store: Store
    source: Source | None
    limits: CrawlLimits
    watcher: Watcher
    price_url: str | None = None  # with none, only stored prices are used
    interim: Interim | None = None  # of the build that is under way

    def labelling(self, spec: GraphSpec) -> Labelling:
        with self.store.transaction(snapshot=True) as db:
            return Labelling.load(db, spec)

    async def build(
        self,
        spec: GraphSpec,
        tip: Tip,
        labelling: Labelling | None = None,
        *,
        caught_up: bool = False,
    ) -> StoredGraph:
        """`caught_up`: a refresh has scanned the new blocks for the graph's addresses."""
        labelling = labelling or self.labelling(spec)
        with self.store.transaction(snapshot=True) as db:
            versions = Versions.of(db, spec.name)
            previous, limits = versions.like(spec), self.limits
            is_watched = self.source and spec.options.strategy == "value"
            holders = main_holders(db, previous) if previous and is_watched else frozenset()
        if versions.graph and not previous:
            when = " once the new one is whole" * versions.graph.complete
            log.warning("Replacing the graph %s%s: it had other seeds or options.", spec.name, when)
        if previous and limits.max_history is None:
            limits = replace(limits, max_history=previous.max_history)
        scope = await resolve_scope(self.store, spec.options, tip, self.source, previous)
        if self.source:
            await self.source.learn_tokens([parse_address(t) for t in spec.options.tokens])
        async with open_pricing(
            self.store, scope, self.price_url, refetch=limits.refetch
        ) as pricing:
            await pricing.cover(spec.ties.arrivals)
            crawl = Crawl(self.store, scope, tip, self.source, limits, pricing, holders)
            sealing = Sealing(spec.name, crawl, labelling, self.price_url is not None)
            if self.source:
                self._begin(spec, crawl, labelling, versions)
                if previous and not (caught_up or self.limits.refetch):
                    await catch_up(self.store, self.source, [previous], tip, self.watcher)
            can_seal = await self._takes_whole_blocks(scope)
            extending = partial(self._report, "Extending")
            if caught_up and can_seal and (graph := await sealing.advance(versions, extending)):
                return await self._check_freezes(graph)
            with self.store.transaction() as db:
                sealing.begin(db, can_seal=can_seal)
            builder = replace(self, interim=Interim(spec, labelling, versions, tip))
            crawler, subgraph, checking, note, _ = await builder._outlast_reorgs(crawl, labelling)

        self._report("Tracing")
        await asyncio.sleep(0)  # a last chance for Ctrl-C to cancel
        halted = self.source.halted if self.source else None
        reasons = checking.reasons | {
            address: note or crawler.problems.get(address) or halted or _unread(gaps, scope)
            for address, gaps in crawler.incomplete.items()
        }
        reasons = reasons or dict(subgraph.problems)
        if pricing.problem:
            reasons = dict.fromkeys([*reasons, *labelling.starts], pricing.problem)
        refusal = next(iter(crawler.problems.values()), None)
        if limits.refetch and not reasons and (failure := halted or note or refusal):
            reasons = dict.fromkeys(labelling.starts, f"The refetch is unfinished. {failure}")
        reasons = reasons or {a: _LACKS_A_ROW for a, end, _ in subgraph.endings if end == "unread"}
        is_cut = bool(reasons and (halted or limits.skip_stale))
        findings = checking.findings(crawler.crawl, subgraph)
        with self.store.transaction() as db:
            saving = Saving(db, spec, crawler.crawl, labelling, *findings)
            graph = saving.replace(reasons, is_cut=is_cut)
        if graph.complete and not crawler.awaits_blocks():
            with self.store.transaction() as db:
                sealing.seal(db, graph)
        return await self._check_freezes(graph)

    async def _takes_whole_blocks(self, scope: Scope) -> bool:
        """An explorer's word that nothing is new has to be checked, by a crawl."""
        kinds = set(scope.options.transfer_kinds)
        return not self.source or (
            not self.source.halted and kinds <= (await self.source.capabilities()).scannable
        )

    async def _check_freezes(self, graph: StoredGraph) -> StoredGraph:
        if self.source and not self.source.halted:
            await ask_about_freezes(self.store, self.source, graph)
        return graph

    def _begin(
        self, spec: GraphSpec, crawl: Crawl, labelling: Labelling, versions: Versions
    ) -> None:
        """Leaves what a killed crawl needs in order to resume: a new graph starts as its seeds."""
        if previous := versions.like(spec):
            with self.store.transaction() as db:
                set_pending_tip(db, previous.name, versions.goal(spec, crawl.tip, is_cut=True))
                remember_max_history(db, previous.name, crawl.limits.max_history)
            return
        seeds = labelling.seeds
        start = Subgraph(
            [PlacedAddress(seed, 0, "seed", None) for seed in seeds], (), {}, {}, seeds, []
        )
        reasons = dict.fromkeys(labelling.starts, UNDER_WAY)
        with self.store.transaction() as db:
            Saving(db, spec, crawl, labelling, start, Checks()).replace(reasons, is_cut=True)

    async def _outlast_reorgs(self, crawl: Crawl, labelling: Labelling) -> _Pass:
        for _ in range(_REORGS_TO_FOLLOW):
            done = await self._expand_and_check(crawl, labelling)
            # A reorg during the checks may be what has made one fail.
            confirmed = await self._confirm(done.crawler) if done.checking.reasons else done.tip
            if confirmed == crawl.tip:
                return done
            log.warning("A reorg replaced block %s; reading the newest again.", crawl.tip.number)
            crawl = replace(crawl, tip=confirmed)
        done = await self._expand_and_check(replace(crawl, source=None), labelling)
        return done._replace(note="Reorgs go on.")

    async def _expand_and_check(self, crawl: Crawl, labelling: Labelling) -> _Pass:
        """Again from the store, for as long as a pass shows that it read a history wrongly."""
        checking = Checking()
        while True:
            imported = self._imported_rows()
            crawler, note = await self._expand(crawl, labelling)
            went_well = crawl.can_fetch and not (crawler.incomplete or crawler.problems)
            # A row that a refetch lacks goes only once both its parties have been read again. An
            # imported row goes when either is read, though the other may have been traced by then.
            if not (crawl.limits.refetch and went_well) and self._imported_rows() >= imported:
                self._report("Checking")
                subgraph = crawler.subgraph()
                tip, has_healed = await both(
                    self._confirm(crawler), checking.heals(crawler, subgraph)
                )
                if not has_healed:
                    twins = find_twins(crawl, subgraph, checking.holdings.balances) | {
                        **crawl.twins
                    }
                    if twins == crawl.twins:
                        return _Pass(crawler, subgraph, checking, note, tip)
                    crawl = replace(crawl, twins=twins)
            crawl = replace(crawl, limits=replace(crawl.limits, refetch=False))

    def _imported_rows(self) -> int:
        with self.store.transaction() as db:
            return count_imported(db) if self.source else 0

    async def _expand(self, crawl: Crawl, labelling: Labelling) -> tuple[Crawler[Any], str | None]:
        source, scope = crawl.source, crawl.scope
        if source is None:
            return await self._crawl(crawl, labelling), None
        kinds = frozenset(scope.options.all_kinds)
        able, note = await source.capabilities(), None
        if by_scan_only := (kinds - able.searchable) & able.scannable:
            trial = await self._crawl(replace(crawl, source=None), labelling)
            lacks = {gap.kind for gaps in trial.incomplete.values() for gap in gaps}
            if lacks & by_scan_only or self.limits.refetch:
                scanned = kinds & able.scannable
                scan = Scan(scope.first, scope.last, scanned, None, self.limits.refetch)
                note = await self._scan_forward(source, scan, scope, crawl.tip)
                crawl = replace(crawl, limits=replace(crawl.limits, refetch=False))
        return await self._crawl(crawl, labelling, able), note

    async def _scan_forward(self, source: Source, scan: Scan, scope: Scope, tip: Tip) -> str | None:
        with self.store.transaction() as db:
            unscanned = find_gaps(
                db, [EVERYONE], scan.kinds, scan.first, scan.last, tip.hash or None
            )
        longest = max((gap.last - gap.first for gap in unscanned.get(EVERYONE, ())), default=0)
        if scope.options.since is None and longest > LONGEST_UNASKED_SCAN:
            return (
                "The node has no index of addresses. Pass --since to scan its blocks from there, "
                "or add an --explorer."
            )
        return " ".join(await scan_blocks(source, scan, tip, self.watcher)) or None

    async def _crawl(
        self, crawl: Crawl, labelling: Labelling, able: Capabilities | None = None
    ) -> Crawler[Any]:
        crawler, source = _crawler(crawl, labelling), self.source
        calls_before = source.calls if source else 0
        warning = QuotaWarning(crawl.scope.options.strategy, self.limits.max_calls)

        def report() -> None:
            calls = source.calls if source else 0
            progress = Progress("Crawling", calls, crawler.deepest_hop, crawler.addresses_read)
            if able:
                progress = replace(
                    progress,
                    calls_to_go=crawler.frontier.spans + crawler.reads_in_flight,
                    rate=able.rate,
                    daily=able.daily,
                    left_today=able.left_today and able.left_today - (calls - calls_before),
                )
                warning.check(progress, len(crawler.frontier.waiting))
            if self.interim:
                self.interim.save_if_due(crawler)
                progress = replace(progress, settled_share=self.interim.settled_share)
            self.watcher(progress)

        await crawler.run(report)
        return crawler

    async def _confirm(self, crawler: Crawler[Any]) -> Tip:
        """An incomplete graph is checked when it resumes."""
        tip = crawler.crawl.tip
        if not self.source or crawler.incomplete or crawler.crawl.scope.last <= tip.final:
            return tip
        try:
            return await self.source.pin(tip)
        except ProviderError:
            return tip  # provisional blocks are read again anyway, when the end block moves

    def _report(self, stage: str) -> None:
        self.watcher(Progress(stage, self.source.calls if self.source else 0))


def _crawler(crawl: Crawl, labelling: Labelling) -> Crawler[Any]:
    given = crawl.scope.options, labelling.seeds, labelling.stops, crawl.pricing.market
    if crawl.scope.options.strategy == "value":
        blocks = crawl.scope.first, crawl.scope.last
        expansion = ValueExpansion(
            *given,
            labelling.never_refunded,
            labelling.controls,
            blocks=blocks,
            nft_thieves=labelling.nft_thieves,
            ties=labelling.ties,
        )
        return ValueCrawler(crawl, expansion)
    return FlowCrawler(crawl, Expansion(*given, labelling.controls))


def _unread(gaps: list[Span], scope: Scope) -> str:
    if all(gap.first > scope.first and gap.last == scope.last for gap in gaps):
        return "The newest blocks have not been read."
    kinds = ", ".join(map(str, sorted({gap.kind for gap in gaps})))
    return f"The store lacks whole histories ({kinds} transfers)."
