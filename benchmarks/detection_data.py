"""The labelled sets beside the checkout, loaded as a user would: by `import`, then by labels."""

import importlib.util
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from benchmarks.harness import scratch
from benchmarks.replay import CHAIN, SHARED
from scamgraph import Workspace
from scamgraph.detect.evaluation import Figures
from scamgraph.jobs.labelled import Labelled, from_labels


@contextmanager
def scratch_workspace(**settings: object) -> Iterator[Workspace]:
    with (
        scratch() as place,
        Workspace(home=place.folder, database_url=place.new_database(), **settings) as workspace,
    ):
        yield workspace


def load(transfers: Path, labels: Path) -> Labelled:
    with scratch_workspace(offline=True) as workspace:
        workspace.import_files(transfers, complete_for=labels)
        return from_labels(workspace.context, labels, None)


def load_named(name: str) -> Labelled:
    return load(CHAIN / f"{name}.parquet", CHAIN / f"{name}-labels.csv")


def load_blind_wallets() -> tuple[Labelled, dict[str, str]]:
    """The blinded copy of `wallets`, and the real address of each of its accounts."""
    spec = importlib.util.spec_from_file_location("blind", SHARED / "tools" / "blind.py")
    tool = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(tool)
    real = pl.read_csv(CHAIN / "wallets-labels.csv")
    transfers, labels = tool.blind(pl.read_parquet(CHAIN / "wallets.parquet"), real, "")
    names = real.select(tool.digest("", 40, "address", "address").alias("blind"), "address")
    with tempfile.TemporaryDirectory() as folder:
        files = Path(folder, "txs.parquet"), Path(folder, "labels.csv")
        transfers.write_parquet(files[0])
        labels.write_csv(files[1])
        return load(*files), dict(names.rows())


def named(prefix: str, figures: Figures) -> dict[str, float]:
    prefix = prefix.replace(" ", "_").replace("-", "_")
    shown = ("f1", "precision", "recall", "recall_at_1pct_fpr")
    means = {f"{prefix}_{metric}": figures.mean[metric] for metric in shown}
    return means | {f"{prefix}_{metric}_spread": figures.spread[metric] for metric in shown[::3]}
