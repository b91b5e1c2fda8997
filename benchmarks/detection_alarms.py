"""The tutorial's model, on real accounts that it did not learn from. Needs the replay."""

import json
import sys

import numpy as np
import polars as pl

from benchmarks.detection_data import in_usdt, scratch_workspace
from benchmarks.replay import CHAIN, EVERYTHING, LABELS, replay
from ingest.address import parse_address
from ingest.kinds import FUNGIBLE_KINDS
from scamgraph.detect.accounts import Accounts
from scamgraph.detect.listed import service_addresses
from scamgraph.detect.stored import whole_histories
from scamgraph.detect.variants import EARLY_RECEIPTS, time_of_receipt
from scamgraph.jobs.priced_accounts import read_priced

# Designs were chosen on the accounts whose addresses end in an even digit. These are the others.
IS_JUDGED = pl.col("address").str.contains("[13579bdf]$")
DEARER = 10  # times the price of ether, for the same dollars
PERMIT = [CHAIN / f"permit{part}.parquet" for part in ("", "-tokens", "-internal")]


def judged_sets() -> dict[str, pl.Series]:
    rows = pl.read_parquet(CHAIN / "wallets.parquet", columns=["from", "to", "timeStamp"])
    ends = rows.unpivot(index="timeStamp", value_name="address")
    began = ends.group_by("address").agg(year=pl.from_epoch(pl.min("timeStamp")).dt.year())
    wallets = pl.read_csv(CHAIN / "wallets-labels.csv").join(began, on="address")
    sets = {
        "recent_ordinary": pl.read_csv(CHAIN / "recent-labels.csv").filter(label=0),
        "scams_2017_18": wallets.filter(pl.col("year").is_between(2017, 2018), label=1),
        "scams_2021_22": wallets.filter(pl.col("year") > 2020, label=1),
        "ordinary_2017": wallets.filter(label=0),
    }
    return {name: rows.filter(IS_JUDGED)["address"] for name, rows in sets.items()}


def shares(name, scores) -> dict[str, float]:
    verdicts = [score.verdict for score in scores]
    found = {f"{name}_{v}": verdicts.count(v) / len(verdicts) for v in ("suspicious", "unknown")}
    return {f"{name}_accounts": len(verdicts)} | found


def altered(workspace, detector, name, addresses) -> dict[str, float]:
    """The same accounts, paid in USDT, in dearer ether, and after their first receipts."""
    with workspace.store.transaction() as db:
        ends = whole_histories(db, [*map(parse_address, addresses)], FUNGIBLE_KINDS)
        services = service_addresses(db)
    accounts = read_priced(workspace.context, ends, FUNGIBLE_KINDS, services).accounts
    own = accounts.addresses, services
    twins = Accounts.of(in_usdt(accounts.histories), *own)
    figures = shares(f"{name}_in_usdt", detector.score(twins))
    dearer = accounts.histories.with_columns(pl.col("coin_usd") * DEARER)
    figures |= shares(f"{name}_in_dearer_ether", detector.score(Accounts.of(dearer, *own)))
    for number in EARLY_RECEIPTS:
        times = time_of_receipt(accounts.ledger, number)
        young = accounts.take(~np.isnan(times)).until(times[~np.isnan(times)])
        figures |= shares(f"{name}_after_{number}_receipts", detector.score(young))
    return figures


def on_permit(detector, **settings) -> dict[str, float]:
    """These rows are kept off the replay, so that no draw can take one of their accounts."""
    labels, figures = CHAIN / "permit-labels.csv", {}
    with scratch_workspace(**settings) as workspace:
        workspace.import_files(PERMIT, complete_for=labels)
        for name, label in (("permit_drainers", 1), ("permit_others", 0)):
            addresses = pl.read_csv(labels).filter(label=label)["address"].to_list()
            figures |= shares(name, workspace.detection.score(detector, addresses).scores)
    return figures


def run(seed: int = 0) -> dict[str, float]:
    files = [*EVERYTHING[:-2], CHAIN / "recent.parquet", *EVERYTHING[-2:]]
    with replay(*files) as running:
        settings = {"explorer": running.url, "label_mirror": LABELS, "price_url": running.prices}
        with scratch_workspace(**settings) as workspace:
            workspace.crawl(max_hops=1)
            drawn, detector = workspace.detection.controls(seed=seed), workspace.detection.train()
            figures = {
                "scams": detector.card.scams,
                "controls": drawn.controls,
                "calls_for_each_control": drawn.calls / drawn.controls,
                "tutorial_calls": running.control()["calls"],
            }
            nodes = workspace.graph().nodes().filter(pl.col("role").is_in(["control", "seed"]))
            for name, judged in judged_sets().items():
                addresses = sorted({*judged} - {*nodes["address"], *drawn.listed_scams})
                figures |= shares(name, workspace.detection.score(detector, addresses).scores)
                if name.startswith("scams"):
                    figures |= altered(workspace, detector, name, addresses)
        return figures | on_permit(detector, **settings)


if __name__ == "__main__":
    print(json.dumps(run(*map(int, sys.argv[1:])), indent=2))
