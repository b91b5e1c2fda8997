"""Chooses the addresses and transfers that a page can hold."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl
from sqlalchemy import Connection

from graphgen.query.roles import Moved
from graphgen.query.trail import LoadedTrail, largest_first
from scamgraph.web.report.paths import PathTree

MAX_ADDRESSES, MAX_TRANSFERS = 60_000, 200_000


@dataclass(frozen=True)
class Selection:
    nodes: list[int]
    edges: pl.DataFrame  # the largest first
    paths: PathTree
    moved: dict[int, dict[int, Moved]]  # by node and asset


def select(
    db: Connection,
    trail: LoadedTrail,
    named: Collection[int],
    seeds_of: Callable[[list[int]], Mapping[int, list[int]]],
) -> Selection:
    """Takes `named` nodes, seeds, exits, and then those with the largest share of an asset.

    The transfers on their paths come on top of the limits, with the addresses at their ends.
    `seeds_of` takes the chosen nodes, and says whose money ended at each.
    """
    hops, stops = [n.hop for n in trail.nodes], [n.stop is not None for n in trail.nodes]
    to_seed = trail.of_nodes(hops, "target", pl.Int64) == 0
    weight = pl.when(to_seed).then("amount").otherwise("traced")
    edges = trail.edges.with_columns(
        weight=weight, to_stop=trail.of_nodes(stops, "target", pl.Boolean)
    )
    edges = edges.with_columns(
        share=(pl.col("weight") / pl.max("weight").over("asset")).fill_nan(0)
    )

    rank = np.zeros(len(trail.nodes))
    for end in ("source", "target"):
        np.maximum.at(rank, edges[end].to_numpy(), edges["share"].to_numpy())
    rank += 2 * np.array([node.role in ("seed", "exit") for node in trail.nodes])
    rank[list(named)] += 4
    chosen = np.argsort(-rank, kind="stable")[: max(MAX_ADDRESSES, len(named))].tolist()
    paths, moved = PathTree(db, trail), trail.moved(chosen)
    paths.search(moved, seeds_of(chosen))

    among = edges.filter(pl.col("source").is_in(chosen), pl.col("target").is_in(chosen))
    largest = among.sort("to_stop", "share", descending=True, maintain_order=True)
    wanted = largest["position"].head(MAX_TRANSFERS)
    paths.search_transfers(largest.head(MAX_TRANSFERS).filter(pl.col("traced") > 0)["position"])
    on_links = pl.Series([position for position, *_ in paths.links], dtype=wanted.dtype)
    kept = trail.edges.filter(pl.col("position").is_in(wanted.append(on_links).implode()))
    on_paths = {*kept["source"], *kept["target"]}.difference(chosen)
    paths.unsearched |= on_paths
    moved |= trail.moved(on_paths)
    return Selection(sorted(moved), largest_first(kept), paths, moved)
