"""`workspace.detection`: controls, embeddings, and models trained and used on stored histories."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from graphgen.build.limits import MAX_HISTORY, CrawlLimits
from graphgen.build.progress import Progress
from graphgen.query.frames import store_frame
from graphgen.store.graphs import list_graphs, require_graph
from ingest.address import to_hex
from ingest.errors import InputError
from ingest.files.addresses import read_addresses, read_classes
from scamgraph.api.graph import Graph
from scamgraph.api.items import Items, listed
from scamgraph.jobs.context import JobContext
from scamgraph.output import PARQUET, ZIP, draft_of

if TYPE_CHECKING:
    from scamgraph.detect.detector import Detector, Scoring
    from scamgraph.detect.evaluation import Evaluation
    from scamgraph.jobs.controls import Controls
    from scamgraph.jobs.labelled import Labelled

log = logging.getLogger(__name__)


class Detection:
    """Methods import what they need when called: the learning libraries are slow to load."""

    def __init__(self, context: JobContext) -> None:
        self._context = context

    def controls(
        self,
        graph: str | None = None,
        *,
        per_seed: int = 1,
        seed: int = 0,
        max_calls: int | None = None,
        wait: bool = False,
    ) -> "Controls":
        """Attaches unlisted accounts that match the seeds on start date and activity."""
        from scamgraph.jobs.controls import draw_controls

        _check_seed(seed)
        return draw_controls(
            self._context,
            self._graph(graph).stored,
            per_seed,
            seed,
            CrawlLimits(max_calls, wait=wait),
        )

    def embed(
        self,
        out: str | Path | None = None,
        *,
        graph: str | None = None,
        labels: str | Path | None = None,
        use_seeds: bool = False,
        **settings: Any,
    ) -> pl.DataFrame:
        """A vector for each address of a graph or, if there is none, of the whole store.

        The maliciousness bias reads only the scams in `labels`, or with `use_seeds` the graph's
        seeds. `settings` are the fields of `EmbedSettings`.
        """
        from scamgraph.detect.embedding.embed import PaymentGraph
        from scamgraph.detect.embedding.settings import EmbedSettings

        chosen = EmbedSettings.checked(**{k: v for k, v in settings.items() if v is not None})
        classes = read_classes(labels, self._context.settings.chain) if labels else {}
        scams = [to_hex(a) for a, scam in classes.items() if scam]
        with draft_of(_path(out), PARQUET) as draft:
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
        labels: str | Path | None = None,
        *,
        model: str = "default",
        graph: str | None = None,
        fetch: bool = False,
        seed: int = 0,
        **options: Any,
    ) -> "Evaluation":
        """Cross-validates a kind of model. `options` are `split`, `folds` and `scam_share`."""
        from scamgraph.detect.evaluation import evaluate

        def on_fold(done: int, total: int) -> None:
            self._context.progress(Progress(f"Evaluating: fold {done + 1} of {total}"))

        found = self._labelled(labels, graph, fetch, model, seed)
        result = evaluate(
            found.accounts, found.labels, model, seed=seed, on_fold=on_fold, **options
        )
        return replace(result, left_out=found.left_out)

    def train(
        self,
        labels: str | Path | None = None,
        *,
        out: str | Path | None = None,
        model: str = "default",
        graph: str | None = None,
        fetch: bool = False,
        force: bool = False,
        seed: int = 0,
    ) -> "Detector":
        """With no `labels`, it learns a graph's consensus seeds against its controls."""
        from scamgraph.detect.detector import Detector
        from scamgraph.detect.modelfile import model_bytes

        with draft_of(_path(out), ZIP) as draft:
            found = self._labelled(labels, graph, fetch, model, seed)
            self._context.progress(Progress("Training"))
            detector = Detector.train(
                found.accounts,
                found.labels,
                model,
                kinds=found.kinds,
                origin=found.origin,
                force=force,
                seed=seed,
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
            return score_graph(self._context, model, self._graph(graph).stored, limits, update)
        wanted = read_addresses(listed(addresses), self._context.settings.chain)
        return score_addresses(self._context, model, wanted, limits, update)

    def _graph(self, name: str | None) -> Graph:
        with self._context.store.transaction() as db:
            graph = Graph(self._context, require_graph(db, name))
        if not graph.complete:
            log.warning("The graph %s is incomplete; this uses what it has.", graph.name)
        return graph

    def _labelled(
        self, labels: str | Path | None, graph: str | None, fetch: bool, model: str, seed: int
    ) -> "Labelled":
        from scamgraph.detect.models import new_model
        from scamgraph.jobs.labelled import from_file, from_graph

        _check_seed(seed)
        new_model(model, seed)  # an unknown kind or a missing extra fails before any reading
        if labels is None:
            return from_graph(self._context, self._graph(graph).stored)
        if graph:
            raise InputError("--labels and --graph both say what to learn from. Give one.")
        return from_file(self._context, labels, CrawlLimits() if fetch else None)


def _path(path: str | Path | None) -> Path | None:
    return None if path is None else Path(path).expanduser()


def _check_seed(seed: int) -> None:
    if not 0 <= seed < 2**31:
        raise InputError(f"--seed must lie between 0 and {2**31 - 1:,}.")
