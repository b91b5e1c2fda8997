"""Exports of a whole graph or of its training set, with the features that detection computes."""

import logging
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, fields
from datetime import date
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl
from msgspec import to_builtins
from msgspec.structs import asdict

from graphgen.crawl.limits import CrawlLimits
from graphgen.export.folder import publish, require_writable
from graphgen.export.formats import (
    TABLE_FORMATS,
    WRITERS,
    Table,
    describe,
    write_tables,
)
from graphgen.query.frames import edge_pieces, histories_frame
from graphgen.query.outcomes.all_chains import all_chains
from graphgen.query.outcomes.frames import findings
from graphgen.query.ranking import read_basis
from graphgen.store.cases import other_parts
from graphgen.store.graphs import require_graph
from graphgen.store.records import StoredGraph
from ingest.address import parse_address
from ingest.errors import InputError
from ingest.store.database import Snapshot
from scamgraph.jobs.context import JobContext
from scamgraph.jobs.node_table import fetch_for_features, node_pieces, node_table
from scamgraph.jobs.random_seed import check_seed

if TYPE_CHECKING:
    from torch_geometric.data import Data

log = logging.getLogger(__name__)

FORMATS = (*WRITERS, "pyg")
_WITH_FEATURES = ("csv", "parquet", "pyg")
_LACKING = "lacking_histories"


@dataclass(frozen=True)
class ExportOptions:
    """A split, a cutoff or a date for the labels asks for the training set."""

    training: bool | None = None  # by default, in the pyg format if the graph has controls
    features: bool = True
    split: str | None = None
    cutoff: str | date | None = None
    labels_as_of: str | date | None = None
    seed: int = 0
    limits: CrawlLimits = field(default_factory=CrawlLimits)

    def __post_init__(self) -> None:
        check_seed(self.seed)

    @classmethod
    def of(cls, **given: Any) -> "ExportOptions":
        limits = {
            each.name: given.pop(each.name) for each in fields(CrawlLimits) if each.name in given
        }
        return cls(**given, limits=CrawlLimits(**limits))

    def is_training(self, graph: StoredGraph, format: str) -> bool:
        implied = bool(self.split or self.cutoff or self.labels_as_of)
        if implied and self.training is False:
            raise InputError("--split, --cutoff and --labels-as-of do not go with --whole.")
        if self.training is None:
            return implied or (format == "pyg" and bool(graph.spec.controls))
        return self.training


@dataclass(frozen=True)
class Tables:
    nodes: Table
    edges: Table
    manifest: dict[str, Any]
    collection: pl.DataFrame | None = None  # of a training set: how its nodes were found
    findings: Callable[[], dict[str, pl.DataFrame]] = dict  # outcomes and leads
    calls: int = 0


class Exported(list[Path]):
    """The files that were written."""

    manifest: dict[str, Any]
    calls: int  # on its own chain


def export(
    context: JobContext, graph: StoredGraph, folder: Path, format: str, options: ExportOptions
) -> Exported:
    if format not in FORMATS:
        raise InputError(f"There is no format {format!r}; choose from {', '.join(FORMATS)}.")
    require_writable(folder)  # before any call is spent

    def write(draft: Path) -> None:
        if format == "pyg":
            from scamgraph.detect.pyg import save_data

            save_data(_as_pyg(tables), draft / "graph.pt")
        else:
            WRITERS[format](tables.nodes, tables.edges, draft)
        write_tables(tables.findings(), format, draft)
        if tables.collection is not None:
            write_tables({"collection": tables.collection}, "csv", draft)
        calls = tables.calls
        for chain, part in parts.items():
            own = draft / chain.name
            written = export(context.after(calls).on(chain), part, own, format, options)
            for file in written:
                file.rename(draft / f"{chain.name}.{file.name}")
            own.rmdir()
            calls += written.calls
            lacking = (one.manifest.get(_LACKING, 0) for one in (tables, written))
            tables.manifest.update(_shortfall(sum(lacking)))

    is_whole_case = not options.is_training(graph, format)
    others = other_parts(context.store, graph) if is_whole_case else []
    parts = {store.chain(): part for store, part in others}
    with _tables(context, graph, format, options) as tables:
        tables.manifest["chain_id"] = context.store.chain().id
        if parts:
            tables.manifest["all_chains"] = to_builtins(all_chains(graph, context.store.chain()))
        files = Exported(publish(folder, tables.manifest, write))
    files.manifest, files.calls = tables.manifest, tables.calls
    return files


def pyg_data(context: JobContext, graph: StoredGraph, options: ExportOptions) -> "Data":
    with _tables(context, graph, "pyg", options) as tables:
        return _as_pyg(tables)


def _as_pyg(tables: Tables) -> "Data":
    from scamgraph.detect.pyg import to_data

    return to_data(pl.concat(tables.nodes), pl.concat(tables.edges))


@contextmanager
def _tables(
    context: JobContext, graph: StoredGraph, format: str, options: ExportOptions
) -> Iterator[Tables]:
    """A whole graph's nodes and edges are read as they are taken, from one moment's view."""
    if format == "pyg":
        from scamgraph.detect.models import require_gnn_extra

        require_gnn_extra("--format pyg")
        if not options.features:
            raise InputError("The pyg format needs features: drop --no-features.")
    features = options.features and format in _WITH_FEATURES
    if options.is_training(graph, format):
        yield _training_tables(context, graph, options, features)
        return
    calls = fetch_for_features(context, graph, options.limits) if features else 0
    with context.store.transaction(snapshot=True) as db:
        graph = require_graph(db, graph.name)
        with (
            closing(edge_pieces(db, graph, exact=format == "csv")) as edges,
            ThreadPoolExecutor(1) as thread,
        ):
            found: Callable[[], dict[str, pl.DataFrame]] = dict
            if format in TABLE_FORMATS:
                found = thread.submit(Snapshot(db).read, partial(findings, graph=graph)).result
            nodes, lacking = node_pieces(db, graph, features=features)
            manifest = describe(graph) | _shortfall(lacking)
            if basis := read_basis(db, graph):
                manifest["ranking"] = {"is_inference": True} | asdict(basis)
            yield Tables(nodes, edges, manifest, findings=found, calls=calls)


def _training_tables(
    context: JobContext, graph: StoredGraph, options: ExportOptions, features: bool
) -> Tables:
    # These load the learning libraries, which a plain export does without.
    from scamgraph.detect.shortcuts import REFUSED_AUC
    from scamgraph.detect.splits import day_of
    from scamgraph.detect.training_set import build_training_set
    from scamgraph.jobs.labelled import from_graph

    found = from_graph(context, graph, options.limits, options.labels_as_of)
    split = found.split(context, options.split, options.cutoff)
    addresses = [parse_address(each) for each in found.accounts.addresses]
    with context.store.transaction(snapshot=True) as db:
        transfers = histories_frame(db, addresses, found.kinds, last=graph.last_block)
        collected, _ = node_table(db, graph, features=False)
    made = build_training_set(found.accounts, found.labels, transfers, split, options.seed)
    for name, auc in made.audit.items():
        if auc >= REFUSED_AUC:
            log.warning(
                "In this training set, %s alone gives the label away (AUC %.2f).", name, auc
            )
    labelled = made.nodes.drop_nulls("label")
    crews = pl.col("address").replace_strict(split.crews, default=None, return_dtype=pl.String)
    collection = (
        made.nodes.select("address")
        .join(collected.drop("label"), on="address", how="left", maintain_order="left")
        .with_columns(crew=crews)
    )
    manifest = describe(graph) | _shortfall(found.unfetched)
    manifest["counts"] = {"nodes": len(made.nodes), "edges": len(made.edges)}
    manifest["training"] = {
        "labels": found.origin,
        "split": split.how,
        "cutoff": made.cutoff and day_of(made.cutoff),
        "seed": options.seed,
        "accounts": {
            part: {
                name: len(labelled.filter(split=part, label=label))
                for name, label in (("scams", 1), ("ordinary", 0))
            }
            for part in ("train", "val", "test")
        },
        "left_out": len(found.given.classes) - len(labelled),
        "shortcut_audit": made.audit,
    }
    nodes = made.nodes if features else made.nodes.select("address", "label", "split")
    return Tables([nodes], [made.edges], manifest, collection)


def _shortfall(histories: int) -> dict[str, object]:
    return {_LACKING: histories} if histories else {}
