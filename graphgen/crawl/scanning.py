"""Reads whole blocks from a node, where that is cheaper than asking about each address."""

from collections.abc import Sequence

from graphgen.crawl.progress import Progress, Watcher
from graphgen.store.graphs import expanded_addresses
from graphgen.store.records import StoredGraph
from ingest.fetch.source import Scan, Source
from ingest.store.coverage import EVERYONE, Tip, find_gaps
from ingest.store.database import Store

_ROWS_OF_A_BLOCK = 500  # about, on mainnet


async def scan_blocks(source: Source, scan: Scan, tip: Tip, watcher: Watcher) -> list[str]:
    """Returns what went wrong."""
    total, done = scan.last - scan.first + 1, 0

    def report(blocks: int) -> None:
        nonlocal done
        done += blocks
        watcher(Progress("Scanning", source.calls, blocks=done, total_blocks=total))

    return await source.scan(scan, tip, report) if total > 0 else []


async def catch_up(
    store: Store, source: Source, graphs: Sequence[StoredGraph], tip: Tip, watcher: Watcher
) -> None:
    """Brings the addresses of these graphs up to the tip in one pass over the new blocks.

    Whatever it cannot read stays a gap, which the crawl then tries by address.
    """
    capabilities = await source.capabilities()
    behind = [g for g in graphs if g.tip.hash != tip.hash and not g.has_ended]
    kinds = capabilities.scannable & {k for graph in behind for k in graph.spec.options.all_kinds}
    if not kinds:
        return
    first = max(min(graph.tip.final for graph in behind) + 1, 0)
    start = min(graph.first_block for graph in behind)
    with store.transaction() as db:
        all_was_scanned = not find_gaps(db, [EVERYONE], kinds, start, first - 1, None)
    # With no index, an address that is reached later can only be read from stored blocks. With
    # one, a few whole blocks are still less to store than a note for each of many addresses.
    notes = sum(graph.summary.addresses for graph in behind) * len(kinds)
    is_indexed = kinds <= capabilities.searchable
    if all_was_scanned and (not is_indexed or (tip.number - first) * _ROWS_OF_A_BLOCK < notes):
        await scan_blocks(source, Scan(first, tip.number, kinds), tip, watcher)
        return
    with store.transaction() as db:
        watched = {address for graph in behind for address in expanded_addresses(db, graph)}
        gaps = find_gaps(db, watched, kinds, first, tip.number, tip.hash)
    first = min((gap.first for spans in gaps.values() for gap in spans), default=tip.number + 1)
    if not is_indexed or tip.number - first < len(gaps):
        await scan_blocks(source, Scan(first, tip.number, kinds, sorted(gaps)), tip, watcher)
