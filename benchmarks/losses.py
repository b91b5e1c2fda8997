"""What `losses` finds from a victim's address, and how often it finds a loss where there is none.

Each wallet is read through a replay. The drains are also read with no list of scams, since a new
thief is on none.
"""

import json
import random
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import polars as pl

from benchmarks.harness import scratch
from benchmarks.replay import CHAIN, LABELS, replay
from benchmarks.thefts import SCENES, read_key
from graphgen.crawl.limits import CrawlLimits
from graphgen.rules.losses.look_alikes import LookAlikes
from graphgen.rules.losses.wallet import Reputations, WalletHistory
from graphgen.rules.market import Market
from ingest.address import parse_address
from ingest.chains import MAINNET
from ingest.transfer import ETH, Kind, Transfer
from scamgraph import Workspace
from scamgraph.jobs.losses.answer import WalletLosses
from scamgraph.jobs.losses.search import find_losses

DRAINS = ("approval-drain", "drainer-eth", "drainer-token", "nft-theft")
Search = Callable[[Sequence[str]], list[WalletLosses]]


@contextmanager
def searching(database_url: str, *served: object, lists: bool = True, **how) -> Iterator[Search]:
    with replay(*served, **how) as server:
        urls = {"explorer": server.url, "price_url": server.prices, "label_mirror": LABELS}
        with Workspace(database_url=database_url, no_sync=not lists, **urls) as workspace:
            yield lambda own: find_losses(
                workspace.context, [*map(parse_address, own)], CrawlLimits()
            )


def drains(database_url: str, *, lists: bool = True) -> dict[str, float]:
    """Found: the victim has a loss by that hash, and all its seeds are thieves of the key."""
    key = [row for row in read_key("thefts") if row["kind"] in DRAINS]
    with searching(database_url, SCENES / "thefts", lists=lists, tool="scene") as search:
        answers = search([row["victims"] for row in key])
    found = [
        loss
        for row, answer in zip(key, answers, strict=True)
        for loss in answer.losses
        if loss.tx_hash == row["hash"]
        if {seed.partition(":")[2] for seed in loss.seeds} <= set(row["thieves"].split())
    ]
    likely = sum(loss.certainty == "likely" for loss in found)
    calls = sum(answer.calls for answer in answers) / len(key)
    return {"drains": len(key), "found": len(found), "likely": likely, "calls_for_each": calls}


def trades(database_url: str) -> dict[str, float]:
    key = read_key("defi")
    with searching(database_url, SCENES / "defi", tool="scene") as search:
        answers = search([row["user"] for row in key])
    return {"trades": len(key), "with_a_loss": sum(bool(one.losses) for one in answers)}


def ordinary(database_url: str, name: str, most: int | None = None) -> dict[str, float]:
    labels = pl.read_csv(CHAIN / f"{name}-labels.csv", schema_overrides={"address": pl.String})
    accounts = labels.filter(label=0)["address"].to_list()
    accounts = random.Random(0).sample(accounts, min(most or len(accounts), len(accounts)))
    tokens = ["--tokens", CHAIN / "wallets-tokens.parquet"] * (name == "wallets")
    with searching(database_url, CHAIN / f"{name}.parquet", *tokens) as search:
        answers = search(accounts)
    return {
        "accounts": len(answers),
        "incomplete": sum(not one.complete for one in answers),
        "with_a_loss": sum(bool(one.losses) for one in answers),
        "with_a_likely_loss": sum(any(x.certainty == "likely" for x in a.losses) for a in answers),
    }


def poisonings(*, planted: bool) -> dict[str, float]:
    """Each real pair in a made-up history: the meant address is paid, then the other, then it."""
    cases, found = pl.read_parquet(CHAIN / "poisonings.parquet").to_dicts(), 0
    market = Market({ETH, *MAINNET.tokens}, MAINNET.wrapped_coin)
    for case in cases:
        victim, false, meant, token = (
            parse_address(case[name]) for name in ("victim", "look_alike", "intended", "token")
        )
        value, rows = int(case["value"]), []
        for block, payee, units in [
            (1, meant, value),
            (2, false, 0),
            (3, false, value),
            (4, meant, 1),
        ]:
            place = block, block * 600, bytes([block]) * 32
            rows += [Transfer(*place, Kind.NORMAL, victim, token, ETH, 0)] * bool(units)
            rows += [Transfer(*place, Kind.TOKEN, victim, payee, token, units)] * bool(
                units or planted
            )
        wallet = WalletHistory(victim, rows, market)
        payments = LookAlikes(wallet, Reputations({}, {}, ())).payments
        found += [one.thief for one in payments] == [false]
    return {"payments": len(cases), "found": found}


def measure(new_database: Callable[[], str]) -> dict[str, float]:
    parts = {
        "drains": drains(new_database()),
        "drains_with_no_lists": drains(new_database(), lists=False),
        "poisonings": poisonings(planted=True),
        "poisonings_with_no_bait": poisonings(planted=False),
        "defi": trades(new_database()),
        "recent": ordinary(new_database(), "recent"),
        "wallets": ordinary(new_database(), "wallets"),
    }
    return {f"losses_{part}_{n}": value for part, own in parts.items() for n, value in own.items()}


if __name__ == "__main__":
    with scratch() as place:
        print(json.dumps(measure(place.new_database), indent=2))
