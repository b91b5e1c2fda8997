"""`backfill`: every transfer of a range of blocks, from a node."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from graphgen.crawl.limits import CrawlLimits
from graphgen.crawl.scanning import scan_blocks
from graphgen.rules.options import GraphOptions
from graphgen.store.runs import Run
from ingest.errors import InputError
from ingest.fetch.source import Scan, Source
from ingest.store.coverage import EVERYONE, find_gaps
from scamgraph.jobs.context import JobContext


@dataclass(frozen=True)
class BackfillResult:
    from_block: int
    to_block: int
    complete: bool
    missing_blocks: dict[str, int]  # by kind
    problems: list[str]
    calls: int = 0


def run_backfill(
    context: JobContext,
    first: int,
    last: int | None,
    kind_names: str | Sequence[str] | None,
    limits: CrawlLimits,
) -> BackfillResult:
    kinds = frozenset(GraphOptions.parse(kinds=kind_names).all_kinds)
    if first < 0 or (last is not None and last < first):
        raise InputError("--from-block must lie between 0 and --to-block.")
    if context.settings.offline or not (limits.distributed or context.settings.rpc):
        raise InputError("A backfill reads from a node. Pass --rpc URL, or set ETH_RPC_URL.")

    async def work(source: Source | None, run: Run) -> BackfillResult:
        assert source
        tip = await source.pin(None)
        end = tip.number if last is None else last
        if max(first, end) > tip.number:
            raise InputError(f"The chain has only reached block {tip.number:,}.")
        scan = Scan(first, end, kinds, None, limits.refetch)
        problems = await scan_blocks(source, scan, tip, context.progress)
        with context.store.transaction() as db:
            gaps = find_gaps(db, [EVERYONE], kinds, first, end, tip.hash).get(EVERYONE, [])
        missing = {
            str(kind): sum(gap.last - gap.first + 1 for gap in gaps if gap.kind == kind)
            for kind in sorted({gap.kind for gap in gaps})
        }
        is_complete = not gaps and not problems
        run.outcome = "complete" if is_complete else "incomplete"
        run.message = next(iter(problems), None)
        return BackfillResult(first, end, is_complete, missing, problems)

    command = f"backfill {first}-{'head' if last is None else last}"
    result, calls = context.run(command, limits, work)
    return replace(result, calls=calls)
