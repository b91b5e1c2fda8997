"""`workspace.detection`: controls, embeddings, and models trained and used on stored histories."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from graphgen.effort import MAX_HISTORY
from graphgen.frames import store_frame
from graphgen.progress import Progress
from ingest.address import parse_address, to_hex
from ingest.errors import InputError
from ingest.files.addresses import read_addresses, read_classes
from ingest.transfer import Kind
from scamgraph.detect.fetching import fetch_to_head
from scamgraph.detect.stored import read_accounts, whole_histories
from scamgraph.graph import Graph
from scamgraph.jobs.crawl import Spending
from scamgraph.output import PARQUET, ZIP, draft_of
from scamgraph.workspace import Items, Workspace, listed

if TYPE_CHECKING:
    from scamgraph.detect.controls import Controls
    from scamgraph.detect.detector import Detector, Score
    from scamgraph.detect.evaluation import Evaluation
    from scamgraph.detect.labelled import Labelled

log = logging.getLogger(__name__)

_SCORED_AT_ONCE = 20_000


@dataclass(frozen=True)
class Scoring:
    scores: list["Score"]
    detector: "Detector"
    unfetched: int  # histories that a provider was asked for and did not give whole
    as_of_block: int | None  # where the stalest history ends


class Detection:
    """Methods import what they need when called: the learning libraries are slow to load."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace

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
        from scamgraph.detect.controls import draw_controls

        _check_seed(seed)
        return draw_controls(self._graph(graph), per_seed, seed, Spending(max_calls, wait=wait))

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
        scams = [to_hex(a) for a, scam in read_classes(labels).items() if scam] if labels else []
        with draft_of(_path(out), PARQUET) as draft:
            if graph or use_seeds or self.workspace.graphs():
                stored = self._graph(graph)
                edges = stored.edges()
                if use_seeds:
                    scams += stored.nodes().filter(role="seed")["address"].to_list()
            else:
                with self.workspace.store.transaction(snapshot=True) as db:
                    edges = store_frame(db)
            self.workspace.progress(Progress("Embedding"))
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
            self.workspace.progress(Progress(f"Evaluating: fold {done + 1} of {total}"))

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
            self.workspace.progress(Progress("Training"))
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
    ) -> Scoring:
        """Scores addresses, or files of them, in their order. With none, it ranks the unlabelled
        accounts whose histories a graph read, the most suspicious first.

        It fetches the histories that the store lacks and, with `update`, the newest blocks of all.
        """
        from scamgraph.detect.detector import Score
        from scamgraph.detect.modelfile import load_model

        detector = load_model(Path(model).expanduser()) if isinstance(model, str | Path) else model
        kinds = [Kind[name.upper()] for name in detector.card.kinds]
        wanted = self._unlabelled(graph) if addresses is None else read_addresses(listed(addresses))
        store, offline = self.workspace.store, self.workspace.settings.offline
        with store.transaction() as db:
            ends = whole_histories(db, wanted, kinds)
        lacking = [] if offline else [each for each in wanted if update or each not in ends]
        fetched = fetch_to_head(
            self.workspace, lacking, kinds, Spending(max_calls, max_history, wait)
        )
        ends |= fetched
        self.workspace.progress(Progress("Scoring"))
        scored: dict[bytes, Score] = {}
        whole = sorted(ends)
        for start in range(0, len(whole), _SCORED_AT_ONCE):
            some = {address: ends[address] for address in whole[start : start + _SCORED_AT_ONCE]}
            with store.transaction(snapshot=True) as db:
                accounts = read_accounts(db, some, kinds)
            scored |= dict(zip(some, detector.score(accounts), strict=True))
        why = "could not be fetched whole" if lacking else "is not stored whole"
        missing = f"its history ({', '.join(detector.card.kinds)} transfers) {why}"
        scores = [scored.get(a) or Score(to_hex(a), None, "unknown", [missing]) for a in wanted]
        if addresses is None:
            scores.sort(key=lambda each: (each.verdict == "unknown", -(each.score or 0)))
        return Scoring(
            scores, detector, len(lacking) - len(fetched), min(ends.values(), default=None)
        )

    def _graph(self, name: str | None) -> Graph:
        graph = self.workspace.graph(name)
        if not graph.complete:
            log.warning("The graph %s is incomplete; this uses what it has.", graph.name)
        return graph

    def _labelled(
        self, labels: str | Path | None, graph: str | None, fetch: bool, model: str, seed: int
    ) -> "Labelled":
        from scamgraph.detect.labelled import from_file, from_graph
        from scamgraph.detect.models import new_model

        _check_seed(seed)
        new_model(model, seed)  # an unknown kind or a missing extra fails before any reading
        if labels is None:
            return from_graph(self._graph(graph))
        if graph:
            raise InputError("--labels and --graph both say what to learn from. Give one.")
        return from_file(self.workspace, labels, Spending() if fetch else None)

    def _unlabelled(self, name: str | None) -> Sequence[bytes]:
        nodes = self._graph(name).nodes()
        read = nodes.filter("history", pl.col("label").is_null(), pl.col("stop").is_null())
        return [parse_address(address) for address in read["address"]]


def _path(path: str | Path | None) -> Path | None:
    return None if path is None else Path(path).expanduser()


def _check_seed(seed: int) -> None:
    if not 0 <= seed < 2**31:
        raise InputError(f"--seed must lie between 0 and {2**31 - 1:,}.")
