"""What the checks see of an explorer's holes, and whether a second explorer heals them.

Each seed is crawled with default options three times: from the sound replay, from one whose lists
lack 2% of all transactions, and again with the sound one added. The seeds are three thefts and
every eighth consensus seed. A hole is a transfer that the second crawl's store lacks, of a history
that it took for read; it is seen if one of the transfer's parties is doubted.
"""

import json
from collections import Counter

from sqlalchemy import text

from benchmarks.harness import scratch
from benchmarks.replay import EVERYTHING, LABELS, replay
from scamgraph import Workspace

THEFTS = {
    "ronin": "0x098b716b8aaf21512996dc57eb0615e2383e2f96",
    "cryptopia": "0xd4e79226f1e5a7a28abb58f4704e53cd364e8d11",
    "kucoin": "0xeb31973e0febf3e3d7058234a5ebbae1ab4b8c23",
}
_ROWS = "SELECT tx_hash, sender, receiver, kind, block FROM transfers"
_READ = """
SELECT address, kind, last_block, state FROM checks JOIN coverage USING (address)
WHERE lower(final) = 0
"""


def edges(graph):
    return set(graph.edges().select("tx_hash", "source", "target", "kind").rows())


def rows(workspace, query):
    with workspace.store.transaction() as db:
        return set(map(tuple, db.execute(text(query))))


def count_holes(sound, holey):
    read = {(address, kind): rest for address, kind, *rest in rows(holey, _READ)}
    counts = Counter()
    for _, sender, receiver, kind, block in rows(sound, _ROWS) - rows(holey, _ROWS):
        states = {
            party: read[party, kind][1]
            for party in (sender, receiver)
            if block <= read.get((party, kind), [-1])[0]
        }
        if states:
            sort = "token" if kind == 2 else "sent" if sender in states else "received"
            counts.update(["holes", f"holes_{sort}"])
            if "doubted" not in states.values():
                counts.update(["holes_unseen", f"holes_{sort}_unseen"])
    return counts


def run() -> dict[str, float]:
    with (
        scratch() as place,
        replay(*EVERYTHING) as first,
        replay(*EVERYTHING, "--holes", 0.02) as second,
    ):
        usual = {"label_mirror": LABELS, "price_url": first.url.removesuffix("api") + "prices"}
        sound = Workspace(database_url=place.new_database(), explorer=first.url, **usual)
        holey = Workspace(database_url=(url := place.new_database()), explorer=second.url, **usual)
        both = Workspace(database_url=url, explorer=[second.url, first.url], **usual)
        sound.labels.sync()
        seeds = THEFTS | {one.address: one.address for one in sound.labels.seeds()[::8]}
        counts, whole = Counter(graphs=len(seeds)), {}
        for name, seed in seeds.items():
            graph, lacking = sound.crawl(seed), holey.crawl(seed)
            whole[seed] = edges(graph)
            missing = whole[seed] - edges(lacking)
            counts["sound_histories"] += (
                graph.summary.checks.checked + graph.summary.checks.unchecked
            )
            counts["sound_doubted"] += graph.summary.checks.doubted
            counts["holey_graphs_lacking_edges"] += bool(missing)
            counts["holey_graphs_incomplete"] += not lacking.complete
            if lacking.complete and missing:
                paid_in = {edge for edge in missing if edge[2] == seed and edge[3] != "token"}
                tokens = {edge for edge in missing if edge[3] == "token"}
                counts["complete_graphs_lacking_edges"] += 1
                counts["complete_lacking_payments_to_seed"] += len(paid_in)
                counts["complete_lacking_token_edges"] += len(tokens)
                counts["complete_lacking_other_edges"] += len(missing - paid_in - tokens)
            if name in THEFTS:
                counts[f"{name}_edges_lacking"] = len(missing)
                counts[f"{name}_doubted"] = lacking.summary.checks.doubted
        counts.update(count_holes(sound, holey))
        for seed, wanted in whole.items():
            healed = both.crawl(seed)
            counts["healed_graphs_complete"] += healed.complete
            counts["healed_graphs_whole"] += edges(healed) == wanted
            counts["healed_edges_lacking"] += len(wanted - edges(healed))
        for workspace in (sound, holey, both):
            workspace.close()
    return {f"checks_{name}": count for name, count in sorted(counts.items())}


if __name__ == "__main__":
    print(json.dumps(run(), indent=2))
