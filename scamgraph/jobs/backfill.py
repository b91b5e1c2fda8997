"""`backfill`: every transfer of a range of blocks, from a node."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from graphgen.builder import Builder
from graphgen.options import GraphOptions
from graphgen.runs import Run
from graphgen.scanning import scan_blocks
from ingest.errors import InputError
from ingest.source import Scan
from ingest.store.coverage import EVERYONE, find_gaps
from scamgraph.jobs.crawl import Spending, run_job

if TYPE_CHECKING:
    from scamgraph.workspace import Workspace


@dataclass(frozen=True)
class BackfillResult:
    from_block: int
    to_block: int
    complete: bool
    missing_blocks: dict[str, int]  # by kind
    problems: list[str]
    calls: int = 0


def run_backfill(
    workspace: "Workspace",
    first: int,
    last: int | None,
    kind_names: str | Sequence[str] | None,
    spending: Spending,
) -> BackfillResult:
    kinds = frozenset(GraphOptions.parse(kinds=kind_names).transfer_kinds)
    if first < 0 or (last is not None and last < first):
        raise InputError("--from-block must lie between 0 and --to-block.")
    if workspace.settings.offline or not (spending.distributed or workspace.settings.rpc):
        raise InputError("A backfill reads from a node. Pass --rpc URL, or set ETH_RPC_URL.")

    async def work(builder: Builder, run: Run) -> BackfillResult:
        assert builder.source
        tip = await builder.source.pin(None)
        end = tip.number if last is None else last
        if max(first, end) > tip.number:
            raise InputError(f"The chain has only reached block {tip.number:,}.")
        scan = Scan(first, end, kinds, None, spending.refetch)
        problems = await scan_blocks(builder.source, scan, tip, builder.watcher)
        with builder.store.transaction() as db:
            gaps = find_gaps(db, [EVERYONE], kinds, first, end, tip.hash).get(EVERYONE, [])
        missing = {
            str(kind): sum(gap.last - gap.first + 1 for gap in gaps if gap.kind == kind)
            for kind in sorted({gap.kind for gap in gaps})
        }
        is_complete = not gaps and not problems
        run.outcome = "complete" if is_complete else "incomplete"
        run.message = next(iter(problems), None)
        return BackfillResult(first, end, is_complete, missing, problems)

    result, calls = run_job(workspace, f"backfill {first}-{last or 'head'}", spending, work)
    return replace(result, calls=calls)
