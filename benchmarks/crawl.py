"""How well a crawl uses a rate limit, and how fast it is with none. Needs the replay.

The limited crawl follows the Upbit theft with normal transfers, on a replay that takes 30 calls in
any second and answers after 0.3 s. The unlimited one takes the consensus seeds with default
options. Rates are the replay's own counts, from its first call to its last. Pages that long
histories need are reckoned from the stored rows, at 1,000 a page.
"""

import json

from benchmarks.harness import query, scamgraph, scratch
from benchmarks.replay import EVERYTHING, LABELS, UPBIT, replay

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
    measured = scamgraph(url, "crawl", "--seeds", *options, "--explorer", running.url)
    counts = running.control()
    histories = query(url, "SELECT count(*) FROM coverage")
    return measured, counts, (counts["calls"] - query(url, _LONG_PAGES)) / histories


def run() -> dict[str, float]:
    with scratch() as place:
        with replay(*EVERYTHING, "--rate", RATE, "--latency", LATENCY) as running:
            _, limited, each = crawl(place, running, UPBIT, "--kinds=normal", f"--rate={RATE}")
        with replay(*EVERYTHING) as running:
            measured, free, free_each = crawl(place, running)
    return {
        "crawl_share_of_rate_limit": (limited["calls"] - limited["too_fast"])
        / limited["seconds"]
        / RATE,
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
