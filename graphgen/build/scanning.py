"""Reads whole blocks from a node, where that is cheaper than asking about each address."""

from collections.abc import Sequence

from graphgen.build.progress import Progress, Watcher
from graphgen.store.graphs import expanded_addresses
from graphgen.store.records import StoredGraph
from ingest.fetch.source import Scan, Source
from ingest.store.coverage import EVERYONE, Tip, find_gaps
from ingest.store.database import Store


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
    kinds = capabilities.scannable & {
        k for graph in behind for k in graph.spec.options.transfer_kinds
    }
    if not kinds:
        return
    first = max(min(graph.tip.final for graph in behind) + 1, 0)
    with store.transaction() as db:
        watched = {address for graph in behind for address in expanded_addresses(db, graph)}
        gaps = find_gaps(db, watched, kinds, first, tip.number, tip.hash)
        start = min(graph.first_block for graph in behind)
        all_was_scanned = not find_gaps(db, [EVERYONE], kinds, start, first - 1, None)
    first = min((gap.first for spans in gaps.values() for gap in spans), default=tip.number + 1)
    if kinds <= capabilities.searchable and tip.number - first >= len(gaps):
        return
    # With no index, an address that is reached later can only be read from stored blocks.
    keep_all = all_was_scanned and not kinds <= capabilities.searchable
    scan = Scan(first, tip.number, kinds, None if keep_all else sorted(gaps))
    await scan_blocks(source, scan, tip, watcher)
