"""Has the histories that a graph rests on checked, after each pass of its crawl."""

from collections import defaultdict
from collections.abc import Collection, Container, Mapping
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

from msgspec.structs import replace as with_fields

from graphgen.crawl.crawler import Crawl, Crawler
from graphgen.crawl.holdings import TokenHoldings
from graphgen.rules.subgraph import Subgraph
from graphgen.store.assets import load_assets
from graphgen.store.summary_records import Checks, Shortfall
from ingest.address import to_hex
from ingest.fetch.checks import Checked, check_histories
from ingest.fetch.source import Source
from ingest.store.balances import load_balances
from ingest.store.coverage import EVERYONE, read_by_others
from ingest.store.verdicts import State

_NAMED = 1_000
_REFRESHED_BLOCKS = 100_000  # the most that refreshes are taken to have added to a backfill

T = TypeVar("T")


class Findings(NamedTuple):
    subgraph: Subgraph  # in which nobody holds tokens that are gone
    checks: Checks
    confirmed: Container[bytes] | None  # the holders whose balances bear the graph out


class Checking:
    """Under one end block."""

    def __init__(self) -> None:
        self._found = Checked()
        self._rests_on: set[bytes] = set()
        self.holdings = TokenHoldings()

    @property
    def reasons(self) -> dict[bytes, str]:
        """Why histories that were read whole make the graph incomplete all the same."""
        unfinished = self.holdings.unfinished | self._found.unfinished
        doubts = {a: f"A history fails its check. {why}" for a, why in self._doubted.items()}
        return doubts | {a: f"{why} A check is unfinished." for a, why in unfinished.items()}

    @property
    def summary(self) -> Checks:
        checked, doubted = self._passed, sorted(self._doubted)
        unchecked = sorted(self._rests_on.difference(checked, doubted))
        first = [[to_hex(address) for address in each[:_NAMED]] for each in (unchecked, doubted)]
        return Checks(len(checked), len(unchecked), len(doubted), first[0], first[1])

    def findings(self, crawl: Crawl, traced: Subgraph) -> Findings:
        if crawl.scope.options.strategy != "value":
            return Findings(traced, self.summary, None)
        subgraph = self.holdings.without_the_gone(traced)
        short = sorted(self.holdings.shortfalls.items())
        with crawl.store.transaction() as db:
            assets = load_assets(db, {token for (_, token), _ in short})
        shortfalls = [
            Shortfall(to_hex(a), own.id, own.symbol, own.amount(one.listed), own.amount(one.units))
            for (a, token), one in short
            if (own := assets[token])
        ]
        confirmed = self._passed - self.holdings.unconfirmed(crawl, subgraph)
        return Findings(subgraph, with_fields(self.summary, shortfalls=shortfalls), confirmed)

    @property
    def _doubted(self) -> dict[bytes, str]:
        return self.holdings.doubted | self._found.doubted

    @property
    def _passed(self) -> set[bytes]:
        states, verdicts = (State.CHECKED, State.PARTLY_CHECKED), self._found.verdicts
        return {a for a, one in verdicts.items() if one.state in states} - self._doubted.keys()

    async def heals(self, crawler: Crawler[Any], subgraph: Subgraph) -> bool:
        """Whether the checks have changed a history, so that the graph must be made again."""
        crawl = crawler.crawl
        self._rests_on = {p.address for p in subgraph.places if p.address in subgraph.expanded}
        if crawler.long:  # a hub's history matters only if it passed money on before it got busy
            self._rests_on |= crawler.long.keys() & {edge.sender for edge in subgraph.traced}
        ranges = {
            address: (crawler.first_block(address), crawler.long.get(address, crawl.scope.last))
            for address in self._rests_on - crawler.incomplete.keys()
        }
        # With its calls spent on a graph that is incomplete anyway, the checks wait for the resume.
        source = crawl.source if crawl.can_fetch or not crawler.incomplete else None
        if await self._run(crawl, source, ranges):
            return True
        return await self.holdings.heals(crawler, subgraph, source)

    @classmethod
    async def of(cls, crawl: Crawl, addresses: Collection[bytes]) -> "Checking":
        """Checks these histories over all the graph's blocks."""
        checking, blocks = cls(), (crawl.scope.first, crawl.scope.last)
        checking._rests_on = set(addresses)
        await checking._run(crawl, crawl.source, dict.fromkeys(addresses, blocks))
        return checking

    @property
    def found_fault(self) -> bool:
        return bool(self._found.changed or self.reasons)

    async def _run(
        self, crawl: Crawl, source: Source | None, ranges: Mapping[bytes, tuple[int, int]]
    ) -> bool:
        # What has failed in this run is not tried again, unless it has gained a row since.
        failed = await _check(crawl, None, _only(ranges, self._found.doubted))
        unfinished = _only(self._found.unfinished, ranges)
        open_cases = ranges.keys() - failed.verdicts.keys() - unfinished.keys()
        asked = await _given_by_an_index(crawl, source, ranges) & open_cases if source else set()
        self._found = found = await _check(crawl, source, _only(ranges, asked))
        earlier = await _check(crawl, None, _only(ranges, open_cases - asked))
        found.verdicts |= failed.verdicts | earlier.verdicts
        found.unfinished |= unfinished
        return bool(found.changed)


async def checks_after(
    whole: Checks, before: Crawl, touched: Collection[bytes], now: Crawl, read: Collection[bytes]
) -> Checks | None:
    """Of a graph whose `touched` histories have grown, and now are among those `read`.

    None if one of them is not sound.
    """
    lost = (await Checking.of(replace(before, source=None), touched)).summary
    if (checking := await Checking.of(now, read)).found_fault:
        return None
    gained = checking.summary
    named = set(whole.unchecked_addresses).difference(map(to_hex, read))
    return Checks(
        checked=whole.checked - lost.checked + gained.checked,
        unchecked=whole.unchecked - lost.unchecked + gained.unchecked,
        unchecked_addresses=sorted(named.union(gained.unchecked_addresses))[:_NAMED],
    )


async def _given_by_an_index(
    crawl: Crawl, source: Source, ranges: Mapping[bytes, tuple[int, int]]
) -> set[bytes]:
    """The histories that need a check. Whole blocks were held against their own transactions.

    After a backfill, a node's refresh reads the newest blocks whole too, but may keep only the
    graph's part of them.
    """
    scope = replace(crawl.scope, first=min((first for first, _ in ranges.values()), default=0))
    with crawl.store.transaction() as db:
        gaps = scope.gaps(db, [EVERYONE], crawl.tip).get(EVERYONE, [])
    if not gaps:
        return set()
    able, unscanned = await source.capabilities(), min(gap.first for gap in gaps)
    is_backfilled = unscanned > max(scope.first, scope.last - _REFRESHED_BLOCKS)
    if not (is_backfilled and {gap.kind for gap in gaps} <= able.scannable):
        return set(ranges)
    with crawl.store.transaction() as db:
        return read_by_others(db, able.nodes, unscanned, scope.last) & ranges.keys()


async def _check(
    crawl: Crawl, source: Source | None, ranges: Mapping[bytes, tuple[int, int]]
) -> Checked:
    """`ranges` gives the first and last block that the graph takes of each history."""
    store, tip, found = crawl.store, crawl.tip, Checked()
    with store.transaction() as db:
        stored = load_balances(db, ranges, tip.number, tip) if source else {}
    balances = {address: balance.wei for address, balance in stored.items()}
    by_range = defaultdict(list)
    for address, blocks in ranges.items():
        by_range[blocks].append(address)
    for (first, last), alike in sorted(by_range.items()):
        part = await check_histories(
            store, source, tip, alike, first=first, last=last, balances=balances
        )
        found.verdicts |= part.verdicts
        found.changed |= part.changed
        found.unfinished |= part.unfinished
    return found


def _only(items: Mapping[bytes, T], addresses: Collection[bytes]) -> dict[bytes, T]:
    return {address: item for address, item in items.items() if address in addresses}
