"""The tutorial's model, on real accounts that were not its controls. Needs the replay."""

import json
import sys

import polars as pl

from benchmarks.detection_data import scratch_workspace
from benchmarks.replay import CHAIN, EVERYTHING, LABELS, replay

SAMPLE = 500


def judged_sets() -> dict[str, pl.Series]:
    rows = pl.read_parquet(CHAIN / "wallets.parquet", columns=["from", "to", "timeStamp"])
    ends = rows.unpivot(index="timeStamp", value_name="address")
    began = ends.group_by("address").agg(year=pl.from_epoch(pl.min("timeStamp")).dt.year())
    wallets = pl.read_csv(CHAIN / "wallets-labels.csv").join(began, on="address").sort("address")
    return {
        "recent_ordinary": pl.read_csv(CHAIN / "recent-labels.csv").filter(label=0)["address"],
        "scams_2017_18": wallets.filter(pl.col("year").is_between(2017, 2018), label=1)["address"],
        "scams_2021_22": wallets.filter(pl.col("year") > 2020, label=1)["address"].sample(
            SAMPLE, seed=0
        ),
        "ordinary_2017": wallets.filter(label=0)["address"].sample(SAMPLE, seed=0),
    }


def measure(workspace, seed: int = 0) -> dict[str, float]:
    drawn = workspace.detection.controls(seed=seed)
    detector, nodes = workspace.detection.train(), workspace.graph().nodes()
    controls, seeds = ({*nodes.filter(role=role)["address"]} for role in ("control", "seed"))
    figures = {"controls": drawn.controls, "calls_for_each_control": drawn.calls / drawn.controls}
    for name, addresses in judged_sets().items():
        scores = workspace.detection.score(detector, sorted({*addresses} - controls - seeds)).scores
        verdicts = [score.verdict for score in scores]
        figures[f"{name}_accounts"] = len(scores)
        for verdict in ("suspicious", "unknown"):
            figures[f"{name}_{verdict}"] = verdicts.count(verdict) / len(scores)
    return figures


def run(seed: int = 0) -> dict[str, float]:
    files = [*EVERYTHING[:-2], CHAIN / "recent.parquet", *EVERYTHING[-2:]]
    with replay(*files) as running:
        prices = running.url.removesuffix("api") + "prices"
        with scratch_workspace(
            explorer=running.url, label_mirror=LABELS, price_url=prices
        ) as workspace:
            workspace.crawl(max_hops=1)
            return measure(workspace, seed)


if __name__ == "__main__":
    print(json.dumps(run(*map(int, sys.argv[1:])), indent=2))
