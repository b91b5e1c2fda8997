"""The default model on real accounts, beside the shortcut baselines. Needs ../shared.

`python -m benchmarks.detection [PART ...]` runs some of the parts.
"""

import json
import sys
import time

import numpy as np

from benchmarks.detection_data import load_blind_wallets, load_named, named, priced_workspace
from benchmarks.replay import CHAIN
from scamgraph.detect.detector import Detector
from scamgraph.detect.evaluation import Evaluation, evaluate
from scamgraph.detect.splits import Partition


class InOrder:
    """Each class's later half, in periods: a fold learns from all that came before its own."""

    how = "order"

    def __init__(self, order):
        self.order = order

    def trials(self, accounts, labels, count, seed):
        part = np.empty(len(labels), np.int64)
        for label in (0, 1):
            rows = np.flatnonzero(labels == label)
            rows = rows[np.argsort(self.order[rows], kind="stable")]
            part[rows] = np.arange(len(rows)) * 2 * count // len(rows)
        periods = range(count, 2 * count)
        return [Partition(np.flatnonzero(part < n), np.flatnonzero(part == n)) for n in periods]


def _with_baselines(name: str, result: Evaluation) -> dict[str, float]:
    figures = named(f"{name}_default", result.figures)
    for baseline, found in result.baselines.items():
        figures |= named(f"{name}_{baseline}", found)
    return figures | {f"{name}_precision_at_1pct_scams": result.figures.mean["precision_at_share"]}


def on_xblock() -> dict[str, float]:
    labels = CHAIN / "xblock-labels.csv"
    with priced_workspace() as workspace:
        workspace.import_files(CHAIN / "xblock.parquet", complete_for=labels)
        wall, cpu = time.perf_counter(), time.process_time()
        result = workspace.detection.evaluate(labels)
        return _with_baselines("xblock", result) | {
            "evaluate_xblock_seconds": time.perf_counter() - wall,
            "evaluate_xblock_cpu_seconds": time.process_time() - cpu,
        }


def on_blind_wallets() -> dict[str, float]:
    blind, _ = load_blind_wallets(dollars=True)
    return _with_baselines("blind", evaluate(blind.accounts, blind.labels))


def on_later_scams() -> dict[str, float]:
    blind, real_address = load_blind_wallets(dollars=True)
    accounts, labels, real = blind.accounts, blind.labels, load_named("wallets", dollars=True)
    # Blinding hides when an account began, so the scams are put back in their real order.
    began = dict(zip(real.accounts.addresses, real.accounts.started, strict=True))
    started = np.where(
        labels, [began[real_address[a]] for a in accounts.addresses], accounts.started
    )
    return named("later_scams_default", evaluate(accounts, labels, split=InOrder(started)).figures)


def forced_on_xblock() -> dict[str, float]:
    xblock, real = (load_named(name, dollars=True) for name in ("xblock", "wallets"))
    forced = Detector.train(xblock.accounts, xblock.labels, force=True)
    verdicts = [score.verdict for score in forced.score(real.accounts.take(real.labels == 0))]
    return {"xblock_model_flags_ordinary": verdicts.count("suspicious") / len(verdicts)}


PARTS = {
    "xblock": on_xblock,
    "blind": on_blind_wallets,
    "later": on_later_scams,
    "forced": forced_on_xblock,
}


def run(parts=PARTS) -> dict[str, float]:
    return {name: value for part in parts for name, value in PARTS[part]().items()}


if __name__ == "__main__":
    print(json.dumps(run(sys.argv[1:] or PARTS), indent=2))
