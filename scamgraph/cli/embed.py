"""`scamgraph embed`."""

from pathlib import Path
from typing import Annotated

from scamgraph.cli import common
from scamgraph.cli.common import open_workspace, option
from scamgraph.cli.console import print_json, say
from scamgraph.cli.walk_options import Walk, walk_options
from scamgraph.words import count


@walk_options
def embed(
    out: Annotated[Path, option("The Parquet file (default: vectors.parquet).", metavar="FILE")] = (
        Path("vectors.parquet")
    ),
    graph: common.GraphName = None,
    labels: Annotated[
        Path | None, option("Training labels, for the maliciousness bias.", metavar="FILE")
    ] = None,
    use_seeds: Annotated[
        bool, option("Let that bias read the graph's seeds.", "--use-seeds")
    ] = False,
    threads: Annotated[
        int, option("A seed repeats a run only with 1, the default.", metavar="N")
    ] = 1,
    seed: common.Seed = 0,
    *,
    walk: Walk,
    json: common.Json = False,
) -> None:
    """Write a vector for each address, from Aparecium's biased walks or a baseline's."""
    with open_workspace() as workspace:
        vectors = workspace.detection.embed(
            out, graph=graph, labels=labels, use_seeds=use_seeds, threads=threads, seed=seed, **walk
        )
    if json:
        print_json({"out": out, "addresses": vectors.height, "dimensions": vectors.width - 1})
    else:
        say(f"Wrote {count(vectors.height, 'vector')} of {vectors.width - 1} numbers to {out}.")
