"""The accounts that a model learns from: those in a file of labels, or a graph's."""

import logging
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from graphgen.build.limits import CrawlLimits
from graphgen.query.frames import nodes_frame
from graphgen.store.records import StoredGraph
from ingest.address import parse_address, to_hex
from ingest.errors import InputError
from ingest.files.addresses import read_classes
from ingest.labels.consensus import source_status
from ingest.transfer import Kind
from scamgraph.detect.accounts import Accounts
from scamgraph.detect.arrays import Array
from scamgraph.detect.stored import Ends, read_accounts, whole_histories
from scamgraph.jobs.context import JobContext
from scamgraph.jobs.histories import fetch_to_head

log = logging.getLogger(__name__)

LEAST_EXAMPLES = 10


@dataclass(frozen=True)
class Labelled:
    accounts: Accounts
    labels: Array
    kinds: list[Kind]
    origin: str  # where the labels come from, in words
    left_out: int


def from_file(context: JobContext, path: str | Path, fetch: CrawlLimits | None) -> Labelled:
    """Reads the kinds of transfer that all the accounts have: one that only some had would tell
    how they were collected."""
    classes, name = read_classes(path, context.settings.chain), Path(path).name
    _require_both(list(classes.values()), f"{name} labels", "Add more of each.")
    if fetch:
        with context.store.transaction() as db:
            lacking = classes.keys() - whole_histories(db, classes, [*Kind]).keys()
        fetch_to_head(context, sorted(lacking), [*Kind], fetch)
    with context.store.transaction(snapshot=True) as db:
        whole = {kind: whole_histories(db, classes, [kind]) for kind in Kind}
    usable = max(whole.values(), key=len).keys()
    kinds = [kind for kind in Kind if usable <= whole[kind].keys()]
    ends = {address: min(whole[kind][address] for kind in kinds) for address in usable}
    cure = "Import them with `scamgraph import --complete-for`, or pass --fetch."
    return _load(context, classes, ends, kinds, name, cure)


def from_graph(context: JobContext, graph: StoredGraph) -> Labelled:
    with context.store.transaction() as db:
        nodes = nodes_frame(db, graph).drop_nulls("label")
    classes = {parse_address(a): label for a, label in nodes.select("address", "label").rows()}
    cure = (
        "Draw ordinary accounts with `scamgraph controls`, or pass --labels."
        if sum(classes.values()) >= LEAST_EXAMPLES
        else "Its scams are the addresses that enough lists agree on; for others, pass --labels."
    )
    _require_both(list(classes.values()), f"The graph {graph.name} has", cure)
    kinds = graph.spec.options.transfer_kinds
    with context.store.transaction(snapshot=True) as db:
        whole = whole_histories(db, classes, kinds)
        sources = "; ".join(f"{one.source}: {one.age}" for one in source_status(db) if one.flagged)
    ends = {address: graph.last_block for address, end in whole.items() if end >= graph.last_block}
    origin = (
        f"the graph {graph.name}, whose scams are listed by {graph.spec.options.min_sources} "
        f"or more sources ({sources})"
    )
    cure = "Finish the crawl, and run `scamgraph controls` again."
    return _load(context, classes, ends, kinds, origin, cure)


def _load(
    context: JobContext,
    classes: dict[bytes, int],
    ends: Ends,
    kinds: list[Kind],
    origin: str,
    cure: str,
) -> Labelled:
    with context.store.transaction(snapshot=True) as db:
        accounts = read_accounts(db, ends, kinds)
    labels = np.array([classes[address] for address in sorted(ends)], np.int64)
    active = accounts.payments > 0
    accounts, labels = accounts.take(active), labels[active]
    if lacking := sorted(classes.keys() - ends.keys()):
        message = (
            f"The store has no whole history for {len(lacking):,} of the {len(classes):,} "
            f"labelled addresses, such as {to_hex(lacking[0])}"
        )
        _require_both(labels.tolist(), f"{message}. That leaves", cure)
        log.warning("%s: they are left out. %s", message, cure)
    if idle := int((~active).sum()):
        _require_both(labels.tolist(), "The accounts with any payment are", "Add more of each.")
        log.info("Left out for having no payments: %s of the labelled addresses.", f"{idle:,}")
    return Labelled(accounts, labels, kinds, origin, len(classes) - len(labels))


def _require_both(labels: list[int], subject: str, cure: str) -> None:
    scams, ordinary = labels.count(1), labels.count(0)
    if min(scams, ordinary) < LEAST_EXAMPLES:
        need = "both classes, with " if bool(scams) != bool(ordinary) else ""
        raise InputError(
            f"{subject} {scams:,} scams and {ordinary:,} ordinary accounts; a model needs "
            f"{need}at least {LEAST_EXAMPLES} of each. {cure}"
        )
