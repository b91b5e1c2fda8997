"""`bundle save`: one graph, and all that decides it, in one file."""

from pathlib import Path

from graphgen.crawl.basis import read_by_value
from graphgen.crawl.progress import Progress
from graphgen.crawl.seeds import graph_lock
from graphgen.export.bundle import CONTENTS, Bundle, BundledGraph, write_bundle
from graphgen.store.cases import other_parts
from graphgen.store.control_slots import listed_scams, load_slots
from graphgen.store.graphs import require_settled
from graphgen.store.records import StoredGraph
from ingest.errors import InputError
from ingest.store.backup import is_backup
from ingest.store.database import Store
from scamgraph.jobs.context import JobContext
from scamgraph.jobs.running import run_to_end
from scamgraph.output import ZIP, draft_of


def save_bundle(context: JobContext, name: str, path: Path) -> Bundle:
    """It fetches nothing, so it carries only what the store has by now."""
    if path.is_file() and path.stat().st_size and not is_backup(path, CONTENTS):
        raise InputError(f"{path} exists, and is not an earlier bundle. Choose another name.")
    with draft_of(path, ZIP) as draft:
        return run_to_end(_save(context, name, draft))


async def _save(context: JobContext, name: str, path: Path) -> Bundle:
    context, name = context.home_of(name)
    store = context.store
    async with store.lock(graph_lock(name)):
        with store.transaction() as db:
            graph = require_settled(db, name)
        context.progress(Progress("Writing the bundle"))
        case = [(store, graph), *other_parts(store, graph)]
        return write_bundle([await _basis(*one) for one in case], path)


async def _basis(store: Store, graph: StoredGraph) -> BundledGraph:
    is_by_value = graph.spec.options.strategy == "value"
    histories, windows = await read_by_value(store, graph) if is_by_value else (set(), [])
    with store.transaction() as db:
        histories |= set(listed_scams(load_slots(db, graph.id)[0]))
    return BundledGraph(store, graph, histories, windows)
