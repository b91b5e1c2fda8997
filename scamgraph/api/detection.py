"""`workspace.detection`: controls, embeddings, and models trained and used on stored histories."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from graphgen.crawl.limits import MAX_HISTORY, CrawlLimits
from graphgen.crawl.progress import Progress
from graphgen.query.frames import store_frame
from graphgen.store.graphs import list_graphs, require_graph
from ingest.address import to_hex
from ingest.errors import InputError
from ingest.files.lists.addresses import read_addresses
from scamgraph.api.graph import Graph
from scamgraph.api.items import Items, with_addresses
from scamgraph.jobs.context import JobContext
from scamgraph.jobs.random_seed import check_seed
from scamgraph.output import PARQUET, ZIP, optional_draft

if TYPE_CHECKING:
    from scamgraph.detect.detector import Detector, Scoring
    from scamgraph.detect.evaluation import Evaluation
    from scamgraph.jobs.controls import Controls
    from scamgraph.jobs.labelled import Day, Labelled
    from scamgraph.jobs.own_labels import Table

log = logging.getLogger(__name__)


class Detection:
    """Methods import what they need when called: the learning libraries are slow to load."""

    def __init__(self, context: JobContext) -> None:
        self._context, self._chain = context, context.settings.chain

    def controls(
        self,
        graph: str | None = None,
        *,
        per_seed: int | None = None,
        recent: int | None = None,
        like: Items | None = None,
        scams: int | None = None,
        seed: int | None = None,
        max_calls: int | None = None,
        wait: bool = False,
    ) -> "Controls":
        """Attaches unlisted accounts: some that match the seeds, or the addresses in `like`, on
        start date and activity, and `recent` ones. It also draws more `scams` from the lists, and
        matches those. What the graph has is kept."""
        from scamgraph.jobs.controls import Order, draw_controls

        check_seed(seed or 0)
        order = Order(
            per_seed,
            recent,
            read_addresses(with_addresses(self._context, like), self._chain) if like else (),
            seed,
            scams,
        )
        limits = CrawlLimits(max_calls, wait=wait)
        return draw_controls(self._context, self._graph(graph).stored, order, limits)

    def embed(
        self,
        out: str | Path | None = None,
        *,
        graph: str | None = None,
        labels: "Table" = None,
        use_seeds: bool = False,
        **settings: Any,
    ) -> pl.DataFrame:
        """A vector for each address of a graph or, if there is none, of the whole store.

        The maliciousness bias reads only the scams in `labels`, or with `use_seeds` the graph's
        seeds. `settings` are the fields of `EmbedSettings`.
        """
        from scamgraph.detect.embedding.embed import PaymentGraph
        from scamgraph.detect.embedding.settings import EmbedSettings
        from scamgraph.jobs.own_labels import read_labels

        chosen = EmbedSettings.checked(**settings)
        classes = {} if labels is None else read_labels(labels, self._chain).classes
        scams = [to_hex(address) for address, scam in classes.items() if scam]
        with optional_draft(out, PARQUET) as draft:
            with self._context.store.transaction() as db:
                has_graphs = bool(list_graphs(db))
            if graph or use_seeds or has_graphs:
                stored = self._graph(graph)
                edges = stored.edges()
                if use_seeds:
                    scams += stored.nodes().filter(role="seed")["address"].to_list()
            else:
                with self._context.store.transaction(snapshot=True) as db:
                    edges = store_frame(db)
            self._context.progress(Progress("Embedding"))
            payments = PaymentGraph(edges)
            del edges
            vectors = payments.frame(payments.embed(chosen, scams))
            if draft:
                vectors.write_parquet(draft, metadata={"scamgraph": chosen.model_dump_json()})
        return vectors

    def evaluate(
        self,
        labels: "Table" = None,
        *,
        model: Any = "default",
        graph: str | None = None,
        features: "Table" = None,
        split: str | None = None,
        cutoff: "Day | None" = None,
        labels_as_of: "Day | None" = None,
        out: str | Path | None = None,
        fetch: bool = False,
        seed: int = 0,
        max_calls: int | None = None,
        max_history: int = MAX_HISTORY,
        wait: bool = False,
        **options: Any,
    ) -> "Evaluation":
        """Cross-validates a kind of model, or a scikit-learn estimator.

        `labels` is a file, a frame or a dict, and `features` a file or frame of extra columns.
        `options` are `folds`, `scam_share`, `false_alarms` and `walk`. The folder `out` gets each
        account's score, and two plots.
        """
        from scamgraph.detect.evaluation import evaluate, new_learner
        from scamgraph.jobs.evaluation_files import evaluation_files
        from scamgraph.jobs.own_labels import read_features

        def on_fold(done: int, total: int) -> None:
            self._context.progress(Progress(f"Evaluating: fold {done + 1} of {total}"))

        check_seed(seed)
        new_learner(model, seed, options.get("walk"))  # a bad choice fails before any reading
        with evaluation_files(out) as write:
            limits = CrawlLimits(max_calls, max_history, wait)
            found = self._labelled(labels, graph, fetch, limits, labels_as_of, model)
            accounts = found.accounts
            chosen = found.split(self._context, split, cutoff)
            if features is not None:
                extra = read_features(features, accounts.addresses, self._chain)
                accounts = accounts.with_extra(extra)
                if chosen.how == "time":
                    log.warning("The extra features are not cut at the cutoff, as histories are.")
            result = evaluate(
                accounts, found.labels, model, split=chosen, seed=seed, on_fold=on_fold, **options
            )
            write(result)
        return replace(
            result,
            left_out=result.left_out + found.left_out,
            unused=result.unused + found.left_out,
            unfetched=found.unfetched,
        )

    def train(
        self,
        labels: "Table" = None,
        *,
        out: str | Path | None = None,
        model: str = "default",
        graph: str | None = None,
        false_alarms: float | None = None,
        labels_as_of: "Day | None" = None,
        fetch: bool = False,
        force: bool = False,
        walk: dict[str, Any] | None = None,
        seed: int = 0,
        max_calls: int | None = None,
        max_history: int = MAX_HISTORY,
        wait: bool = False,
    ) -> "Detector":
        """`labels` is a file, a frame or a dict. With none, it learns a graph's seeds against its
        controls. `walk` holds settings of `embed`, for the aparecium model."""
        from scamgraph.detect.detector import Detector
        from scamgraph.detect.modelfile import model_bytes
        from scamgraph.detect.models import new_model
        from scamgraph.detect.yardstick import check_rate

        check_seed(seed)
        check_rate(false_alarms)
        if not isinstance(model, str):
            raise InputError("An estimator can be evaluated, but a model file cannot hold one.")
        new_model(model, seed, walk)  # an unknown kind or a missing extra fails before any reading
        with optional_draft(out, ZIP) as draft:
            limits = CrawlLimits(max_calls, max_history, wait)
            found = self._labelled(labels, graph, fetch, limits, labels_as_of, model)
            self._context.progress(Progress("Training"))
            detector = Detector.train(
                found.accounts,
                found.labels,
                model,
                kinds=found.kinds,
                origin=found.origin,
                force=force,
                walk=walk,
                seed=seed,
                false_alarms=false_alarms,
                unfetched=found.unfetched,
            )
            if draft:
                draft.write_bytes(model_bytes(detector))
        return detector

    def score(
        self,
        model: "str | Path | Detector",
        addresses: Items | None = None,
        *,
        graph: str | None = None,
        update: bool = False,
        false_alarms: float | None = None,
        max_calls: int | None = None,
        max_history: int = MAX_HISTORY,
        wait: bool = False,
    ) -> "Scoring":
        """Scores addresses, or files of them, in their order. With none, it ranks the unlabelled
        accounts whose histories a graph read, the most suspicious first.

        It fetches the histories that the store lacks and, with `update`, the newest blocks of all.
        """
        from scamgraph.jobs.scoring import score_addresses, score_graph

        limits = CrawlLimits(max_calls, max_history, wait)
        if addresses is None:
            stored = self._graph(graph).stored
            return score_graph(self._context, model, stored, limits, update, false_alarms)
        wanted = read_addresses(with_addresses(self._context, addresses), self._chain)
        return score_addresses(self._context, model, wanted, limits, update, false_alarms)

    def _graph(self, name: str | None) -> Graph:
        with self._context.store.transaction() as db:
            graph = Graph(self._context, require_graph(db, name))
        if not graph.complete:
            log.warning("The graph %s is incomplete; this uses what it has.", graph.name)
        return graph

    def _labelled(
        self,
        labels: "Table",
        graph: str | None,
        fetch: bool,
        limits: CrawlLimits,
        as_of: "Day | None",
        model: Any,
    ) -> "Labelled":
        from scamgraph.detect.models import reads_dollars
        from scamgraph.jobs.labelled import from_graph, from_labels

        dollars = reads_dollars(model)
        if labels is None:
            return from_graph(self._context, self._graph(graph).stored, limits, as_of, dollars)
        if graph:
            raise InputError("--labels and --graph both say what to learn from. Give one.")
        return from_labels(self._context, labels, limits if fetch else None, as_of, dollars)
