"""`embed` beside fastnode2vec, and its growth to a million nodes, on made-up graphs.

The growth is the ratio of medians, over rounds that each embed the small and the large graph.
"""

import json
import resource
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import scale

from benchmarks.harness import in_new_process
from benchmarks.peers import peer_python
from scamgraph.detect.embedding.embed import PaymentGraph
from scamgraph.detect.embedding.settings import EmbedSettings
from scamgraph.detect.embedding.skipgram import FIRST_RATE

NODES, MANY_NODES, MEAN_DEGREE = 100_000, 1_000_000, 10
COMMUNITIES, SHARE_WITHIN, ROUNDS = 20, 0.7, 3
NODE2VEC = EmbedSettings(method="node2vec", threads=2)
APARECIUM = EmbedSettings(threads=2)


def planted_edges(nodes: int) -> np.ndarray:
    """Node `n` belongs to community `n % COMMUNITIES`."""
    random = np.random.default_rng(1)
    source, target = random.integers(nodes, size=(2, nodes * MEAN_DEGREE // 2))
    within = random.random(len(source)) < SHARE_WITHIN
    target = np.where(within, target - target % COMMUNITIES + source % COMMUNITIES, target)
    return np.column_stack([source, target])[source != target]


def payments(edges: np.ndarray) -> pl.DataFrame:
    random = np.random.default_rng(2)
    names = pl.Series([f"0x{node:040d}" for node in range(edges.max() + 1)])
    return pl.DataFrame(
        {
            "source": names[edges[:, 0]],
            "target": names[edges[:, 1]],
            "amount": random.lognormal(size=len(edges)),
            "timestamp": random.integers(300 * 86_400, size=len(edges)),
        }
    ).with_columns(asset=pl.lit("ETH"), kind=pl.lit("normal"), gas_used=0, gas_price=0)


def accuracy(nodes: np.ndarray, vectors: np.ndarray) -> float:
    """How well a linear model, shown 10,000 nodes, names the community of the others."""
    shuffled = np.random.default_rng(3).permutation(np.argsort(nodes))  # alike for every tool
    train, test = np.split(shuffled, [10_000])
    vectors, community = scale(vectors.astype(float)), nodes % COMMUNITIES
    model = LogisticRegression(max_iter=1_000).fit(vectors[train], community[train])
    return model.score(vectors[test], community[test])


def ours(nodes: int, settings: EmbedSettings) -> dict[str, float]:
    transfers = payments(planted_edges(nodes))
    PaymentGraph(transfers.head(100)).embed(settings)  # compile first
    wall, cpu = time.perf_counter(), time.process_time()
    graph = PaymentGraph(transfers)
    vectors = graph.embed(settings)
    return {
        "wall": time.perf_counter() - wall,
        "cpu": time.process_time() - cpu,
        "gb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6,
        "accuracy": accuracy(graph.addresses.str.slice(2).cast(int).to_numpy(), vectors),
    }


def peer() -> dict[str, float]:
    python = peer_python("fastnode2vec")
    with tempfile.TemporaryDirectory() as folder:
        edges, out = Path(folder, "edges.npy"), Path(folder, "out.npz")
        np.save(edges, planted_edges(NODES))
        script = Path(__file__).with_name("embed_peer.py")
        settings = json.dumps(NODE2VEC.model_dump() | {"rate": FIRST_RATE})
        subprocess.run([python, "-P", script, edges, out, settings], check=True)
        with np.load(out) as result:
            quality = accuracy(result["nodes"], result["vectors"])
            return {"wall": float(result["wall"]), "cpu": float(result["cpu"]), "accuracy": quality}


def medians(runs: list[dict[str, float]]) -> dict[str, float]:
    return {name: statistics.median(each[name] for each in runs) for name in runs[0]}


def run() -> dict[str, float]:
    theirs, same = peer(), in_new_process(ours, NODES, NODE2VEC)
    runs = [in_new_process(ours, nodes, APARECIUM) for nodes in (NODES, MANY_NODES) * ROUNDS]
    small, large = medians(runs[::2]), medians(runs[1::2])
    return {
        "embed_vs_fastnode2vec": theirs["wall"] / same["wall"],
        "embed_vs_fastnode2vec_cpu": theirs["cpu"] / same["cpu"],
        "embed_seconds": same["wall"],
        "fastnode2vec_seconds": theirs["wall"],
        "embed_accuracy": same["accuracy"],
        "fastnode2vec_accuracy": theirs["accuracy"],
        "embed_million_seconds": large["wall"],
        "embed_million_vs_100k": large["wall"] / small["wall"],
        "embed_million_vs_100k_cpu": large["cpu"] / small["cpu"],
        "embed_million_gb": large["gb"],
        "embed_million_accuracy": large["accuracy"],
        "embed_100k_accuracy": small["accuracy"],
    }


if __name__ == "__main__":
    print(json.dumps(run(), indent=2))
