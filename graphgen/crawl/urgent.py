"""Where the calls will not reach every address of `flow` or `bfs`, reads those that have news."""

import asyncio
from collections.abc import Sequence

from graphgen.crawl.main_holders import main_holders
from graphgen.crawl.progress import Progress, Watcher
from graphgen.store.graphs import expanded_addresses
from graphgen.store.records import StoredGraph
from ingest.fetch.source import BALANCES_PER_CALL, Source
from ingest.store.balances import changed_balances, save_balances
from ingest.store.coverage import Span, Tip, find_gaps
from ingest.store.database import Store

_ROWS = 10_000
Stale = dict[bytes, list[Span]]


async def stale_spans(
    store: Store, source: Source, versions: Sequence[StoredGraph], tip: Tip
) -> Stale:
    """What is missing of each address of a graph and its draft, the stalest address first."""
    graph = versions[0]
    kinds = (await source.capabilities()).searchable & set(graph.spec.options.transfer_kinds)
    last = graph.last_block if graph.has_ended else tip.number
    with store.transaction() as db:
        addresses = {a: None for version in versions for a in expanded_addresses(db, version)}
        gaps = find_gaps(db, addresses, kinds, graph.first_block, last, tip.hash)
    behind = filter(gaps.__contains__, addresses)
    return {a: gaps[a] for a in sorted(behind, key=lambda a: min(span.first for span in gaps[a]))}


async def read_changed(
    store: Store,
    source: Source,
    graph: StoredGraph,
    stale: Stale,
    tip: Tip,
    calls: int,
    watcher: Watcher,
) -> None:
    """Within about that many calls: changed balances, the main holders, and unknown balances."""
    ration = source.calls + calls
    checked = list(stale)[: calls * 2 // 3 * BALANCES_PER_CALL]  # it must leave calls for reading
    found = zip(checked, await source.balances(checked), strict=True)
    balances = {address: wei for address, wei in found if wei is not None}
    with store.transaction() as db:
        changed = changed_balances(db, balances)
        holders = main_holders(db, graph)
    groups = changed, holders, set(checked) - balances.keys()
    queue = iter({address: None for group in groups for address in stale if address in group})
    promised, read = 0, set[bytes]()

    async def read_on() -> None:
        nonlocal promised
        while not source.halted and source.calls + promised < ration:
            if (address := next(queue, None)) is None:
                return
            spans = stale[address]
            promised += len(spans)
            readings = await asyncio.gather(*(source.read(span, _ROWS, tip) for span in spans))
            promised -= len(spans)
            if not any(reading.rest or reading.problem for reading in readings):
                read.add(address)
            watcher(Progress("Refreshing", source.calls, addresses=len(read)))

    await asyncio.gather(*(read_on() for _ in range(source.capacity)))
    with store.transaction() as db:
        save_balances(db, {a: balances[a] for a in read & balances.keys()}, tip)
