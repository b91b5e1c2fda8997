"""Brings every graph up to the head, within a budget."""

import asyncio
import logging
from collections.abc import Sequence
from contextlib import AsyncExitStack
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

from graphgen.build.builder import Builder
from graphgen.build.progress import Progress
from graphgen.build.scanning import catch_up
from graphgen.build.seeds import graph_lock
from graphgen.query.news import Extent, News, news_between
from graphgen.store.events import list_events
from graphgen.store.graphs import expanded_addresses, find_graph, stalest_moment
from graphgen.store.records import StoredGraph
from ingest.fetch.source import Capabilities, Source
from ingest.store.balances import changed_balances, save_balances
from ingest.store.coverage import Span, Tip, find_gaps

log = logging.getLogger(__name__)

_KEPT_FOR_NEW_ADDRESSES = 0.25  # of the budget
_BALANCES_PER_CALL = 20
_ROWS = 10_000


class Refreshed(NamedTuple):
    graph: StoredGraph
    news: News | None  # None: another run was at work on it
    fresh_as_of: datetime | None  # None: some address was never read


async def refresh_graphs(
    builder: Builder, graphs: Sequence[StoredGraph], max_calls: int | None
) -> list[Refreshed]:
    store = builder.store
    async with AsyncExitStack() as locks:
        free: list[StoredGraph] = []
        for graph in graphs:
            if await locks.enter_async_context(store.lock(graph_lock(graph.name), wait=False)):
                with store.transaction() as db:
                    free += filter(None, [find_graph(db, graph.name)])
            else:
                log.warning("Another run is at work on the graph %s; leaving it.", graph.name)
        done = await _refresh(builder, free, max_calls) if free else {}
    outcomes = [done.get(graph.name, (graph, None)) for graph in graphs]
    with store.transaction() as db:
        return [Refreshed(graph, news, stalest_moment(db, graph)) for graph, news in outcomes]


async def _refresh(
    builder: Builder, graphs: list[StoredGraph], max_calls: int | None
) -> dict[str, tuple[StoredGraph, News]]:
    """Offline, each graph keeps its end block, and only takes in the labels and the store."""
    tip = None
    if builder.source:
        tip = await builder.source.pin(None)
        builder = await _read_ahead(builder, builder.source, graphs, tip, max_calls)
    done = {}
    for graph in graphs:
        with builder.store.transaction() as db:
            before = Extent.of(db, graph)
        graph = await builder.build(graph.spec, tip or graph.tip, caught_up=True)
        with builder.store.transaction() as db:
            untold = list_events(db, graph.name, untold=True)
            done[graph.name] = graph, news_between(before, Extent.of(db, graph), untold)
    return done


async def _read_ahead(
    builder: Builder, source: Source, graphs: list[StoredGraph], tip: Tip, max_calls: int | None
) -> Builder:
    """Where the budget will not reach every address, spends it, and leaves the rest stale."""
    capabilities = await source.capabilities()
    if max_calls is None and capabilities.daily and not capabilities.scannable:
        max_calls = capabilities.daily // 2
    source.limit_calls(max_calls)
    await catch_up(builder.store, source, graphs, tip, builder.watcher)

    budget = min((n for n in (max_calls, capabilities.left_today) if n is not None), default=None)
    if budget is not None:
        # `value` asks for balances itself, and reads only what they leave in doubt.
        by_flow = [graph for graph in graphs if graph.spec.options.strategy != "value"]
        stale = _stale_spans(builder, by_flow, tip, capabilities)
        ration = int(budget * (1 - _KEPT_FOR_NEW_ADDRESSES))
        if stale and source.calls + sum(map(len, stale.values())) > ration:
            await _read_most_urgent(builder, source, stale, tip, ration)
            return replace(builder, limits=replace(builder.limits, skip_stale=True))
    return builder


def _stale_spans(
    builder: Builder, graphs: list[StoredGraph], tip: Tip, capabilities: Capabilities
) -> dict[bytes, list[Span]]:
    """What is missing of each address, the stalest address first."""
    spans: dict[bytes, dict[Span, None]] = {}
    with builder.store.transaction() as db:
        for graph in graphs:
            kinds = capabilities.searchable & set(graph.spec.options.transfer_kinds)
            last = graph.last_block if graph.has_ended else tip.number
            addresses = expanded_addresses(db, graph)
            gaps = find_gaps(db, addresses, kinds, graph.first_block, last, tip.hash)
            for address in filter(gaps.__contains__, addresses):
                spans.setdefault(address, {}).update(dict.fromkeys(gaps[address]))
    stalest_first = sorted(spans, key=lambda address: min(span.first for span in spans[address]))
    return {address: list(spans[address]) for address in stalest_first}


async def _read_most_urgent(
    builder: Builder, source: Source, stale: dict[bytes, list[Span]], tip: Tip, ration: int
) -> None:
    """Reads those whose balance has changed, then the stalest, until the ration is spent."""
    # Looking must leave calls for reading.
    checked = list(stale)[: max(ration - source.calls, 0) * 2 // 3 * _BALANCES_PER_CALL]
    found = zip(checked, await source.balances(checked), strict=True)
    balances = {address: wei for address, wei in found if wei is not None}
    with builder.store.transaction() as db:
        changed = changed_balances(db, balances)
    queue = iter(sorted(stale, key=lambda address: address not in changed))
    promised, read = 0, {}

    async def read_on() -> None:
        nonlocal promised
        while not source.halted and source.calls + promised < ration:
            if (address := next(queue, None)) is None:
                return
            spans = stale[address]
            promised += len(spans)
            is_whole = await asyncio.gather(*(read_span(span) for span in spans))
            promised -= len(spans)
            if all(is_whole) and address in balances:
                read[address] = balances[address]
            builder.watcher(Progress("Refreshing", source.calls, addresses=len(read)))

    async def read_span(span: Span) -> bool:
        reading = await source.read(span, _ROWS, tip)
        return not reading.rest and not reading.problem

    await asyncio.gather(*(read_on() for _ in range(source.capacity)))
    with builder.store.transaction() as db:
        save_balances(db, read, tip)
