"""How well a crawl uses a rate limit, and how fast it is with none. Needs the replay.

All use `--strategy flow`. The limited crawl follows the Upbit theft with normal transfers, on a
replay that takes 30 calls in any second and answers after 0.3 s. The short one follows the
Cryptopia theft there, and stops only at exchanges and mixers. The unlimited one takes the consensus
seeds. Rates are the replay's own counts, from its first call to its last. The calls for each
address and kind include those of the checks, but not the pages that long histories need, which are
reckoned from the stored rows at 1,000 a page.
"""

import json

from benchmarks.harness import query, scamgraph, scratch
from benchmarks.replay import CRYPTOPIA, EVERYTHING, LABELS, UPBIT, replay

RATE, LATENCY = 30, 0.3
_LONG_PAGES = """
SELECT coalesce(sum(pages), 0)::int FROM coverage, LATERAL (
    SELECT count(*) / 1000 AS pages FROM transfers
    WHERE address IN (sender, receiver) AND transfers.kind = coverage.kind
      AND final + provisional @> block) AS history
"""


def crawl(place, running, *options):
    url = place.new_database()
    scamgraph(url, "labels", "sync", "--mirror", LABELS)
    running.control(reset=1)
    options += ("--strategy=flow", "--explorer", running.url)
    measured = scamgraph(url, "crawl", "--seeds", *options)
    counts = running.control()
    histories = query(url, "SELECT count(*) FROM coverage")
    return measured, counts, (counts["calls"] - query(url, _LONG_PAGES)) / histories


def share_of_limit(counts) -> float:
    return (counts["calls"] - counts["too_fast"]) / counts["seconds"] / RATE


def run() -> dict[str, float]:
    with scratch() as place:
        with replay(*EVERYTHING, "--rate", RATE, "--latency", LATENCY) as running:
            options = "--kinds=normal", f"--rate={RATE}"
            _, limited, each = crawl(place, running, UPBIT, *options)
            _, short, _ = crawl(place, running, CRYPTOPIA, *options, "--stop-at=exchange,mixer")
        with replay(*EVERYTHING) as running:
            measured, free, free_each = crawl(place, running)
    return {
        "crawl_share_of_rate_limit": share_of_limit(limited),
        "short_crawl_share_of_rate_limit": share_of_limit(short),
        "crawl_share_refused": limited["too_fast"] / limited["calls"],
        "crawl_calls_per_address_and_kind": each,
        "consensus_calls_per_address_and_kind": free_each,
        "consensus_calls": free["calls"],
        "consensus_calls_per_s": free["calls"] / free["seconds"],
        "consensus_seconds": measured.seconds,
        "consensus_mb": measured.megabytes,
    }


if __name__ == "__main__":
    print(json.dumps(run(), indent=2))
