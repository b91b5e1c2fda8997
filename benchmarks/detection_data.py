"""The labelled sets beside the checkout, loaded as a user would: by `import`, then by labels."""

import importlib.util
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from benchmarks.harness import scratch
from benchmarks.replay import CHAIN, SHARED, replay
from scamgraph import Workspace
from scamgraph.detect.evaluation import Figures
from scamgraph.jobs.labelled import Labelled, from_labels

USDT = "0xdac17f958d2ee523a2206206994597c13d831ec7"


@contextmanager
def scratch_workspace(**settings: object) -> Iterator[Workspace]:
    with (
        scratch() as place,
        Workspace(home=place.folder, database_url=place.new_database(), **settings) as workspace,
    ):
        yield workspace


@contextmanager
def priced_workspace() -> Iterator[Workspace]:
    with (
        replay(CHAIN / "upbit.parquet") as running,
        scratch_workspace(explorer=running.url, price_url=running.prices) as workspace,
    ):
        yield workspace


def load(transfers: Path, labels: Path, dollars: bool) -> Labelled:
    with priced_workspace() as workspace:
        workspace.import_files(transfers, complete_for=labels)
        return from_labels(workspace.context, labels, None, dollars=dollars)


def load_named(name: str, dollars: bool = False) -> Labelled:
    return load(CHAIN / f"{name}.parquet", CHAIN / f"{name}-labels.csv", dollars)


def in_usdt(histories: pl.DataFrame) -> pl.DataFrame:
    """Made-up twins: each payment of ether becomes a call to USDT, which moves the same dollars."""
    is_paid = (pl.col("asset") == "ETH") & (pl.col("amount") > 0) & ~pl.col("failed")
    paid = histories.filter(is_paid)
    tokens = paid.with_columns(asset=pl.lit(USDT), kind=pl.lit("token"), amount="usd")
    calls = paid.with_columns(target=pl.lit(USDT), amount=0.0, usd=0.0)
    return pl.concat([histories.filter(~is_paid.fill_null(False)), tokens, calls])


def load_blind_wallets(dollars: bool) -> tuple[Labelled, dict[str, str]]:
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
        return load(*files, dollars), dict(names.rows())


def named(prefix: str, figures: Figures) -> dict[str, float]:
    prefix = prefix.replace(" ", "_").replace("-", "_")
    shown = ("f1", "precision", "recall", "recall_at_1pct_fpr")
    means = {f"{prefix}_{metric}": figures.mean[metric] for metric in shown}
    return means | {f"{prefix}_{metric}_spread": figures.spread[metric] for metric in shown[::3]}
