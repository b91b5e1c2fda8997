"""`scamgraph embed`."""

from pathlib import Path
from typing import Annotated

from scamgraph.cli import common
from scamgraph.cli.common import open_workspace, option
from scamgraph.cli.console import print_json, say
from scamgraph.words import count

_WALK, _BIASES = "The walk", "Its biases"


def embed(
    out: Annotated[Path, option("The Parquet file (default: vectors.parquet).", metavar="FILE")] = (
        Path("vectors.parquet")
    ),
    graph: common.GraphName = None,
    method: Annotated[
        str, option("aparecium (default), deepwalk, node2vec or trans2vec.", metavar="NAME")
    ] = "aparecium",
    labels: Annotated[
        Path | None,
        option("Training labels, for the maliciousness bias.", panel=_BIASES, metavar="FILE"),
    ] = None,
    use_seeds: Annotated[
        bool, option("Let that bias read the graph's seeds.", "--use-seeds", panel=_BIASES)
    ] = False,
    bias: Annotated[
        str | None,
        option(
            "Only in-out, maliciousness, amount, count, timestamp or naughty.",
            panel=_BIASES,
            metavar="NAME",
        ),
    ] = None,
    alpha: Annotated[
        float | None, option("In-out against maliciousness (0.9).", panel=_BIASES)
    ] = None,
    beta: Annotated[float | None, option("Amount against count (0.5).", panel=_BIASES)] = None,
    gamma: Annotated[float | None, option("Time against naughty (0.2).", panel=_BIASES)] = None,
    days: Annotated[int | None, option("Days read of each node (365).", panel=_BIASES)] = None,
    p: Annotated[float | None, option("node2vec's p (0.75).", "--p", panel=_BIASES)] = None,
    q: Annotated[float | None, option("node2vec's q (2).", "--q", panel=_BIASES)] = None,
    dimensions: Annotated[int | None, option("Numbers in a vector (32).", panel=_WALK)] = None,
    walk_length: Annotated[int | None, option("Nodes in a walk (7).", panel=_WALK)] = None,
    walks: Annotated[int | None, option("Walks from each node (20).", panel=_WALK)] = None,
    window: Annotated[int | None, option("Skip-gram's window (9).", panel=_WALK)] = None,
    directed: Annotated[bool, option("Only follow the money.", "--directed", panel=_WALK)] = False,
    threads: Annotated[int, option("A seed repeats a run only with 1, the default.")] = 1,
    seed: common.Seed = 0,
    json: common.Json = False,
) -> None:
    """Write a vector for each address, from Aparecium's biased walks or a baseline's."""
    walk = {"dimensions": dimensions, "walk_length": walk_length, "walks": walks, "window": window}
    biases = {"bias": bias, "alpha": alpha, "beta": beta, "gamma": gamma, "p": p, "q": q}
    with open_workspace() as workspace:
        vectors = workspace.detection.embed(
            out,
            graph=graph,
            labels=labels,
            use_seeds=use_seeds,
            method=method.lower(),
            days=days,
            directed=directed,
            threads=threads,
            seed=seed,
            **walk,
            **biases,
        )
    if json:
        print_json({"out": out, "addresses": vectors.height, "dimensions": vectors.width - 1})
    else:
        say(f"Wrote {count(vectors.height, 'vector')} of {vectors.width - 1} numbers to {out}.")
