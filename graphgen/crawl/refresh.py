"""Brings every graph up to the head, and shares the calls fairly among them."""

import logging
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass, replace
from typing import NamedTuple

from graphgen.crawl.builder import Builder
from graphgen.crawl.old_thefts import with_true_thieves
from graphgen.crawl.scanning import catch_up
from graphgen.crawl.seeds import graph_lock
from graphgen.crawl.urgent import read_changed, stale_spans
from graphgen.crawl.versions import Versions
from graphgen.query.cases.news import Extent, News, news_between
from graphgen.store.events import list_events
from graphgen.store.graphs import find_graph, require_graph, set_pending_tip
from graphgen.store.records import StoredGraph
from graphgen.store.summary_records import Problem
from ingest.errors import InputError, ProviderError
from ingest.fetch.source import BALANCES_PER_CALL, Source
from ingest.store.coverage import Tip

log = logging.getLogger(__name__)

_KEPT_FOR_NEW_ADDRESSES = 0.25  # of a graph's calls
_LEAST_SHARE = 12  # calls; fewer may get nothing done

GoAcross = Callable[[str], Awaitable[StoredGraph]]  # brings the rest of a case up to date


class Refreshed(NamedTuple):
    graph: StoredGraph  # the last whole one, if there is one
    news: News | None  # None: another run was at work on it
    problems: Sequence[Problem] = ()  # why it has not been brought up to date
    is_rationed: bool = False  # the calls that it was allowed ran out


async def refresh_graphs(
    builder: Builder,
    graphs: Sequence[StoredGraph],
    head: Tip | None = None,
    go_across: GoAcross | None = None,
) -> list[Refreshed]:
    """`head` is given if the caller has just asked for it. `go_across` is given each one's name."""
    store = builder.store
    async with AsyncExitStack() as locks:
        free: list[StoredGraph] = []
        for graph in graphs:
            if await locks.enter_async_context(store.lock(graph_lock(graph.name), wait=False)):
                with store.transaction() as db:
                    free += filter(None, [find_graph(db, graph.name)])
            else:
                log.warning("Another run is at work on the graph %s; leaving it.", graph.name)
        done = await _refresh(builder, free, head, go_across) if free else {}
    return [done.get(graph.name, Refreshed(graph, None)) for graph in graphs]


async def _refresh(
    builder: Builder, graphs: list[StoredGraph], head: Tip | None, go_across: GoAcross | None
) -> dict[str, Refreshed]:
    """Offline, each graph keeps its end block, and only takes in the labels and the store."""
    store, source = builder.store, builder.source
    with store.transaction() as db:
        before = {graph.name: Extent.of(db, graph) for graph in graphs}
    rationed: set[str] = set()
    problems: dict[str, list[Problem]] = {}
    sound = []
    for graph in graphs:
        try:
            sound.append(await with_true_thieves(builder, graph))
        except (InputError, ProviderError) as error:
            problems[graph.name] = [Problem(str(error), 0, [])]
    if source:
        rounds = await _Rounds.begin(builder, source, head)
        await rounds.run(sound)
        problems, rationed = problems | rounds.problems, rounds.rationed
    else:
        built = {g.name: await builder.build(g.spec, g.tip, caught_up=True) for g in sound}
        problems |= {name: graph.summary.problems for name, graph in built.items()}
    for graph in sound if go_across else ():
        assert go_across
        if beyond := (await go_across(graph.name)).case_problems:
            if not (source and source.halted):  # so it is not for want of calls
                rationed.discard(graph.name)
            problems[graph.name] = [*problems[graph.name], *beyond]
    done = {}
    with store.transaction(snapshot=True) as db:
        for name, extent in before.items():
            graph = require_graph(db, name)
            news = news_between(extent, Extent.of(db, graph), list_events(db, name, untold=True))
            done[name] = Refreshed(graph, news, problems[name], name in rationed)
    return done


@dataclass
class _Rounds:
    """Each graph gets an equal share of the calls that are left, the cheapest graph first."""

    builder: Builder
    source: Source
    head: Tip
    budget: int | None  # for the whole run
    problems: dict[str, list[Problem]]
    rationed: set[str]
    _limit: int | None = None

    @classmethod
    async def begin(cls, builder: Builder, source: Source, head: Tip | None) -> "_Rounds":
        spent = source.calls if head else 0  # by earlier rounds
        head, able = head or await source.pin(None), await source.capabilities()
        budget = builder.limits.max_calls
        if budget is None and able.daily and not able.scannable:
            budget = spent + able.daily // 2
        if able.left_today is not None and not builder.limits.wait:
            left = source.calls + able.left_today
            budget = min(budget or left, left)
        return cls(builder, source, head, budget, {}, set())

    async def run(self, graphs: list[StoredGraph]) -> None:
        """A second round gives what some have left over to those that ran out."""
        builder, source = self.builder, self.source
        self._allow(self._left)
        watched = [version for graph in graphs for version in self._versions(graph.name)]
        await catch_up(builder.store, source, watched, self.head, builder.watcher)
        if self._left is not None and self._left < _LEAST_SHARE * len(graphs):
            queue = sorted(graphs, key=lambda graph: graph.tip.number)  # so they take turns
        else:
            queue = sorted(graphs, key=_cost)
        for is_first_round in (True, False):
            for place, graph in enumerate(queue):
                if is_first_round or self._left:
                    await self._take_turn(graph.name, len(queue) - place, is_first_round)
            queue = [graph for graph in queue if graph.name in self.rationed]

    async def _take_turn(self, name: str, waiting: int, looks_for_news: bool) -> None:
        left = self._left
        share = left and max(left // waiting, min(left, _LEAST_SHARE))
        try:
            built, is_rationed = await self._advance(name, share, looks_for_news)
            self.problems[name] = built.summary.problems
        except ProviderError as error:
            is_rationed, self.problems[name] = self._is_spent, [Problem(str(error), 0, [])]
        self.rationed.discard(name)
        if self.problems[name] and is_rationed:
            self.rationed.add(name)

    async def _advance(
        self, name: str, share: int | None, looks_for_news: bool
    ) -> tuple[StoredGraph, bool]:
        """An earlier run's goal comes first, but leaves half the share for today's news."""
        source, head, graph = self.source, self.head, self._versions(name)[0]
        goal, calls_before = graph.pending_tip, source.calls
        if goal and goal.number > head.number:  # it was of a chain that cannot be true
            with self.builder.store.transaction() as db:
                set_pending_tip(db, name, None)
        elif goal and goal != head:
            # Reading at the head would undo the reading of blocks that are not final yet.
            leaves_half = looks_for_news and goal.number <= head.final
            self._allow(share and (share - share // 2 if leaves_half else share))
            built = await self.builder.build(graph.spec, await source.pin(goal), caught_up=True)
            if source.halted and not built.complete and not (leaves_half and self._is_spent):
                return built, self._is_spent
        self._allow(share and share - (source.calls - calls_before))
        builder = await self._ration(name) if looks_for_news else self.builder
        built = await builder.build(graph.spec, head, caught_up=True)
        return built, self._is_spent or (builder.limits.skip_stale and not source.halted)

    async def _ration(self, name: str) -> Builder:
        """If the calls will not reach every address, reads the news and leaves the rest stale.

        `value` asks for balances itself, and reads only what they leave in doubt.
        """
        builder, source, versions = self.builder, self.source, self._versions(name)
        if self._limit is None or versions[0].spec.options.strategy == "value":
            return builder
        ration = int(max(self._limit - source.calls, 0) * (1 - _KEPT_FOR_NEW_ADDRESSES))
        stale = await stale_spans(builder.store, source, versions, self.head)
        if sum(map(len, stale.values())) <= ration:
            return builder
        await read_changed(
            builder.store, source, versions[0], stale, self.head, ration, builder.watcher
        )
        return replace(builder, limits=replace(builder.limits, skip_stale=True))

    def _versions(self, name: str) -> list[StoredGraph]:
        with self.builder.store.transaction() as db:
            versions = Versions.of(db, name)
        return [version for version in (versions.graph, versions.refreshing) if version]

    def _allow(self, calls: int | None) -> None:
        self._limit = None if calls is None else self.source.calls + calls
        self.source.limit_calls(self._limit)

    @property
    def _left(self) -> int | None:
        return None if self.budget is None else max(self.budget - self.source.calls, 0)

    @property
    def _is_spent(self) -> bool:
        return self._limit is not None and self.source.calls >= self._limit


def _cost(graph: StoredGraph) -> tuple[bool, float]:
    """About how many calls its news takes. Nobody knows that of a first build."""
    options = graph.spec.options
    each = 1 / BALANCES_PER_CALL if options.strategy == "value" else len(options.transfer_kinds)
    return graph.quiet_through is not None, graph.summary.addresses * each
