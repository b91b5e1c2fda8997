"""Whom a transaction's hash makes a seed of, on recorded thefts and on ordinary trades.

Each hash is looked up through the replay, as a crawl does before it reads any history.
"""

import json
from collections import Counter
from collections.abc import Callable, Iterable
from typing import NamedTuple

import polars as pl

from benchmarks.harness import scratch
from benchmarks.replay import LABELS, SHARED, replay
from graphgen.crawl.limits import CrawlLimits
from graphgen.crawl.thefts import find_thefts
from graphgen.store.summary_records import Theft
from ingest.errors import InputError
from scamgraph import Workspace
from scamgraph.jobs.crawl import Request
from scamgraph.jobs.labels import ensure_labels

SCENES = SHARED / "data/scenes"
_KEY_COUNTS = {"ETH", "WETH", "USDT", "USDC", "DAI"}  # in its `gain_usd`


class Answer(NamedTuple):
    theft: Theft | None
    question: str
    calls: int

    @property
    def seeds(self) -> set[str]:
        return {thief.address for thief in self.theft.thieves} if self.theft else set()


def look_up(scene: str, seeds: Iterable[str], database_url: str) -> dict[str, Answer]:
    with replay(SCENES / scene, tool="scene") as server:
        urls = {"explorer": server.url, "price_url": server.prices, "label_mirror": LABELS}
        with Workspace(database_url=database_url, **urls) as workspace:
            context, limits = workspace.context, CrawlLimits()

            async def work(source, _):
                await source.capabilities()
                await ensure_labels(context)
                builder, answers = context.builder(source, limits), {}
                for seed in seeds:
                    asked, calls = Request.of([seed], None, {}), source.calls
                    try:
                        found = await find_thefts(
                            builder, asked.spec, asked.tx_hashes, asked.chosen
                        )
                        answers[seed] = Answer(found[0], "", source.calls - calls)
                    except InputError as error:
                        answers[seed] = Answer(None, str(error), source.calls - calls)
                return answers

            return context.run("look up", limits, work)[0]


def read_key(scene: str) -> list[dict[str, str]]:
    return pl.read_csv(SCENES / scene / "key.csv", infer_schema=False).fill_null("").to_dicts()


def measure_thefts(database_url: str) -> dict[str, float]:
    key = read_key("thefts")
    answers = look_up("thefts", (row["hash"] for row in key), database_url)
    miners = json.loads((SCENES / "thefts/scene.json").read_text())["miners"]
    sums: Counter[str] = Counter()
    for row in key:
        answer, thieves, victims = answers[row["hash"]], row["thieves"], row["victims"].split()
        theft, seeds = answer.theft, answer.seeds
        is_right = bool(seeds) and seeds <= set(thieves.split())
        builder = theft and miners.get(str(theft.block))
        sums["victims_or_builders_as_seeds"] += len(seeds & {*victims, builder})
        if row["kind"].startswith("exploit"):
            sums["exploits"] += 1
            sums["exploits_right"] += is_right
            sums["exploits_asked"] += not seeds
            named = [victim.address for victim in theft.victims] if theft else []
            sums["exploits_largest_victim_right"] += bool(named) and named[0] in victims
            amounts = (a for thief in (theft.thieves if theft else ()) for a in thief.amounts)
            held = sum(a.usd or 0 for a in amounts if a.symbol in _KEY_COUNTS)
            sums["gain"] += (gain := max(float(row["gain_usd"]), 0))
            sums["held"] += min(held, gain)
        elif row["kind"] == "nft-theft":
            sums["nft_thefts"] += 1
            sums["nft_thefts_right"] += is_right and [v.address for v in theft.victims] == victims
        elif thieves:
            sums["drains_and_poisonings"] += 1
            sums["drains_and_poisonings_right"] += is_right
    return {
        "share_of_gain_at_seeds": sums.pop("held") / sums.pop("gain"),
        "calls_for_a_hash": sum(answer.calls for answer in answers.values()) / len(answers),
        **sums,
    }


def measure_trades(database_url: str) -> dict[str, float]:
    key = [row for row in read_key("defi") if row["outcome"] == "exchange"]
    answers = look_up("defi", (row["hash"] for row in key), database_url)
    harmless = sum(answers[row["hash"]].seeds <= {row["user"]} for row in key)
    return {"trades": len(key), "trades_that_accuse_no_bystander": harmless}


def measure(new_database: Callable[[], str]) -> dict[str, float]:
    return measure_thefts(new_database()) | measure_trades(new_database())


if __name__ == "__main__":
    with scratch() as place:
        print(json.dumps(measure(place.new_database), indent=2))
