"""A stored graph, as the Python API hands it over."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sqlalchemy import Connection

from graphgen.crawl.limits import CrawlLimits
from graphgen.query.cases.links import StatedLink, stated_links
from graphgen.query.outcomes.all_chains import AllChains, all_chains
from graphgen.query.outcomes.crossings import Crossing, read_crossings
from graphgen.rules.marks import Mark
from graphgen.rules.options import GraphOptions
from graphgen.store.cases import other_parts
from graphgen.store.graphs import find_graph, require_graph
from graphgen.store.records import UNFINISHED, StoredGraph
from graphgen.store.summary_records import Summary
from ingest.address import parse_address
from scamgraph.jobs.context import JobContext
from scamgraph.jobs.ens import resolve_name
from scamgraph.jobs.running import run_to_end

if TYPE_CHECKING:
    import networkx as nx
    import polars as pl
    from torch_geometric.data import Data

    from graphgen.export.bundle import Bundle
    from graphgen.query.cases.crews import Crew
    from graphgen.query.cases.first_gas import FirstGas
    from graphgen.query.cases.held_funds import HeldFunds
    from graphgen.query.cases.victims import Victim
    from graphgen.query.ranking import Ranking
    from scamgraph.detect.ranking.experiment import DeepEvaluation
    from scamgraph.jobs.export import Exported
    from scamgraph.jobs.own_labels import Table


class Graph:
    def __init__(self, context: JobContext, stored: StoredGraph, calls: int = 0) -> None:
        self._context, self.stored = context, stored
        self.calls = calls  # made by the crawl or the mark that returned it

    def __repr__(self) -> str:
        size = f"{self.summary.addresses:,} addresses, {self.summary.edges:,} edges"
        return f"<Graph {self.name}: {size}{'' if self.complete else ', INCOMPLETE'}>"

    @property
    def name(self) -> str:
        return self.stored.name

    @property
    def complete(self) -> bool:
        """On every chain of its case."""
        return self.stored.is_whole

    @property
    def chain(self) -> str:
        return self._context.store.chain().name

    @property
    def end_block(self) -> int:
        return self.stored.last_block

    @property
    def options(self) -> GraphOptions:
        return self.stored.spec.options

    @property
    def summary(self) -> Summary:
        return self.stored.summary

    @property
    def all_chains(self) -> AllChains:
        """The outcomes and exits of its whole case. `summary` has those of its own chain."""
        return all_chains(self.stored, self._context.store.chain())

    def parts(self) -> "dict[str, Graph]":
        """Its case's graphs on the other chains, by chain."""
        return {
            store.chain().name: Graph(self._context.on(store.chain()), part)
            for store, part in other_parts(self._context.store, self._current())
        }

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """One moment's view of the graph, however a refresh changes it meanwhile."""
        with self._context.store.transaction(snapshot=True) as db:
            self.stored = find_graph(db, self.name) or require_graph(db, self.stored.spec.name)
            yield db

    def nodes(self, *, features: bool = False, **limits: Any) -> "pl.DataFrame":
        """A row for each address. For `features` it first fetches what the store lacks, within
        `max_calls` and the like."""
        from scamgraph.jobs.node_table import fetch_for_features, node_table

        if features:
            fetch_for_features(self._context, self._current(), CrawlLimits(**limits))
        with self.reading() as db:
            return node_table(db, self.stored, features=features)[0]

    def edges(self, *, exact: bool = False) -> "pl.DataFrame":
        """A row for each transfer. `amount` and `traced` are floats or, with `exact`, text."""
        from graphgen.query.frames import edges_frame

        with self.reading() as db:
            return edges_frame(db, self.stored, exact=exact)

    def outcomes(self) -> "pl.DataFrame":
        """Where the money ended: a row for each address, outcome and asset."""
        from graphgen.query.outcomes.frames import outcomes_frame

        with self.reading() as db:
            return outcomes_frame(db, self.stored)

    def seed_outcomes(self) -> "pl.DataFrame":
        """The dollars of `outcomes`, by the seed that they left."""
        from graphgen.query.outcomes.frames import seed_outcomes_frame

        with self.reading() as db:
            return seed_outcomes_frame(db, self.stored)

    def dead_ends(self) -> "pl.DataFrame":
        """Where much of the money ended at no named service, each with the command that goes on."""
        from graphgen.query.outcomes.frames import dead_ends_frame

        return dead_ends_frame(self._current())

    def leads(self) -> "pl.DataFrame":
        """Where the money may have gone on. They are in no total, and accuse nobody."""
        from graphgen.query.outcomes.frames import leads_frame

        return leads_frame(self._current())

    def crossings(self) -> list[Crossing]:
        """The traced transfers into bridges, each with its chain and recipient, if known."""
        with self.reading() as db:
            return read_crossings(db, self.stored)

    def mark(
        self, address: str, kind: str, *, note: str = "", name: str = "", **limits: Any
    ) -> "Graph":
        """Marks an address `follow`, `stop`, `innocent` or `service`, and builds the graph again.

        Takes `max_calls`, `wait` and the like. Check `complete` on the result.
        """
        from scamgraph.jobs.marks import make_mark

        address = resolve_name(self._context, address)
        return self._change_mark(address, make_mark(address, kind, note, name), limits)

    def unmark(self, address: str, **limits: Any) -> "Graph":
        return self._change_mark(resolve_name(self._context, address), None, limits)

    def _change_mark(self, address: str, mark: Mark | None, limits: dict[str, Any]) -> "Graph":
        from scamgraph.jobs.marks import change_mark

        return self._steer(change_mark, parse_address(address), mark, CrawlLimits(**limits))

    def link(self, source: str, target: str, *, note: str = "", **limits: Any) -> "Graph":
        """Carries traced value from one transfer on to another, as the user's own finding.

        Each is an address, a hash or HASH:ADDRESS, perhaps after a chain, as in "arbitrum:0x…".
        """
        from scamgraph.jobs.links import add_link

        return self._steer(add_link, source, target, note, CrawlLimits(**limits))

    def unlink(self, source: str, target: str | None = None, **limits: Any) -> "Graph":
        from scamgraph.jobs.links import remove_link

        return self._steer(remove_link, source, target, CrawlLimits(**limits))

    def links(self) -> list[StatedLink]:
        return stated_links(self._current())

    def _steer(self, job: Callable[..., tuple[StoredGraph, int]], *details: object) -> "Graph":
        """A case is steered from its first graph, for which this handle then stands."""
        self._context, name = self._context.home_of(self.stored.spec.name)
        self.stored, self.calls = job(self._context, name, *details)
        return self

    def marks(self) -> list[Mark]:
        return list(self._current().spec.marks)

    def crews(self) -> "list[Crew]":
        """Seeds whose money met at a deposit address or a collector, with the grounds."""
        from graphgen.query.cases.crews import seed_crews

        with self.reading() as db:
            return seed_crews(db, self.stored)

    def freezes(self) -> "list[HeldFunds]":
        """The USDT and USDC that is still held, and whether its issuer has frozen it."""
        from graphgen.query.cases.held_funds import freezable_funds

        with self.reading() as db:
            return freezable_funds(db, self.stored)

    def funders(self, *, max_calls: int | None = None, wait: bool = False) -> "list[FirstGas]":
        """Who paid the first gas of each seed and main mule. It fetches what the store lacks."""
        from scamgraph.jobs.funders import find_funders

        return find_funders(self._context, self.name, max_calls, wait)

    def victims(self, out: str | Path | None = None) -> "list[Victim]":
        """Who lost what, and when. `out` is a CSV file."""
        from scamgraph.jobs.victims import list_victims

        return list_victims(self._context, self.name, out)

    def classify(self, known: "Table" = None, **walk: Any) -> "Ranking":
        """Ranks the addresses that are not known, and stores that. It makes no calls.

        `known` holds scams, or labels of 1 and 0. `walk` takes the settings of `embed`.
        """
        from scamgraph.jobs.classify import classify

        return classify(self._context, self.name, known, walk)

    def ranking(self) -> "Ranking | None":
        """What `classify` last gave, unless the seeds, options or marks have changed since."""
        from graphgen.query.ranking import stored_ranking

        with self.reading() as db:
            return stored_ranking(db, self.stored)

    def evaluate(self, known: "Table" = None, *, folds: int = 5, **walk: Any) -> "DeepEvaluation":
        """Aparecium's main experiment: its known scams against all its other addresses."""
        from scamgraph.jobs.classify import evaluate_deep

        return evaluate_deep(self._context, self.name, known, walk, folds)

    def evidence(self, subject: str, folder: str | Path) -> list[Path]:
        """Writes a letter and its tables: for a service or an issuer, by name, or for a deposit
        address or a holder."""
        from scamgraph.jobs.evidence import write_evidence

        return write_evidence(self._context, self.name, subject, Path(folder).expanduser())

    def save_bundle(self, path: str | Path) -> "Bundle":
        """Writes it and all that decides it to one file, for `Workspace.load_bundle`."""
        from scamgraph.jobs.bundle import save_bundle

        return save_bundle(self._context, self.name, Path(path).expanduser())

    def to_networkx(self) -> "nx.MultiDiGraph[str]":
        from graphgen.export.networks import to_networkx
        from graphgen.query.frames import edges_frame, nodes_frame

        with self.reading() as db:
            network = to_networkx(nodes_frame(db, self.stored), edges_frame(db, self.stored))
        network.graph.update(name=self.name, complete=self.complete, end_block=self.end_block)
        return network

    def to_pyg(self, **options: Any) -> "Data":
        """As PyTorch Geometric's `Data`. Needs the `gnn` extra. Takes the options of `export`."""
        from scamgraph.jobs.export import ExportOptions, pyg_data

        return pyg_data(self._context, self._current(), ExportOptions.of(**options))

    def export(self, folder: str | Path, format: str = "csv", **options: Any) -> "Exported":
        """Writes csv, parquet, edgelist, graphml or pyg files and a manifest, and lists them.

        Takes `training`, `features`, `split`, `cutoff`, `labels_as_of` and `seed`; and for the
        histories that features lack, `max_calls`, `max_history` and `wait`.
        """
        from scamgraph.jobs.export import ExportOptions, export

        path, chosen = Path(folder).expanduser(), ExportOptions.of(**options)
        return export(self._context, self._current(), path, format.lower(), chosen)

    def report(self, path: str | Path, *, model: str | Path | None = None) -> Path:
        """Writes one HTML file that works offline, with the scores of a model if given one."""
        from scamgraph.jobs.report import write_report

        return write_report(self._context, self.name, Path(path).expanduser(), model)

    def crawl(
        self,
        *,
        max_hops: int | None = None,
        min_traced: float | str | None = None,
        max_addresses: int | str | None = None,
        **limits: Any,
    ) -> "Graph":
        """Crawls it again, or resumes its replacement. Takes `max_calls`, `wait` and the like."""
        from scamgraph.jobs.crawl import Request, run_crawl

        context, name = self._context.home_of(self.stored.spec.name)
        with context.store.transaction() as db:
            stored = require_graph(db, self.name if context is self._context else name)
            request = Request.again(find_graph(db, stored.name + UNFINISHED) or stored)
        reach = {"max_hops": max_hops, "min_traced": min_traced, "max_addresses": max_addresses}
        request = replace(request, options=request.options.changed(reach))
        return Graph(context, *run_crawl(context, request, CrawlLimits(**limits)))

    def remove(self) -> None:
        """Removes the graph, with its case's graphs on other chains. The transfers stay."""
        from graphgen.crawl.removing import remove_case

        run_to_end(remove_case(self._context.store, self._current()))

    def _current(self) -> StoredGraph:
        with self.reading():
            return self.stored
