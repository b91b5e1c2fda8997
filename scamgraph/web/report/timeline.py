"""Running totals of one asset over time."""

import numpy as np
import polars as pl
from msgspec import Struct

from graphgen.query.outline import Outline

_MOMENTS = 200
_EXITS = ["exchange", "mixer", "bridge"]
# Dust arrives for years; the axis covers the time in which all but this share of each line moved.
_TAIL = 0.005


class Timeline(Struct):
    times: list[int]
    lines: dict[str, list[float]]  # paid, left, exchange, mixer and bridge, where there is any
    totals: dict[str, float]  # of the lines, at the end of the graph
    relayed: list[float]  # traced value that others than seeds sent, since the moment before
    is_cut: bool


def make_timelines(trail: Outline) -> dict[int, Timeline]:
    from_seed, to_seed = (trail.of_nodes("hop", end) == 0 for end in ("source", "target"))
    edges = trail.edges.select(
        "asset",
        "timestamp",
        "amount",
        "traced",
        paid=to_seed & ~from_seed,
        left=from_seed & ~to_seed,
        relayed=~from_seed & trail.of_nodes("service", "source").is_null() & ~pl.col("is_theft"),
        kind=trail.of_nodes("service", "target"),
    ).filter(~trail.edges["is_sweep"])
    events = pl.concat(
        edges.filter(wanted).select("asset", "timestamp", line=line, value=value)
        for wanted, line, value in (
            (pl.col("paid"), pl.lit("paid"), "amount"),
            (pl.col("left") & (pl.col("traced") > 0), pl.lit("left"), "traced"),
            (pl.col("relayed") & (pl.col("traced") > 0), pl.lit("relayed"), "traced"),
            (pl.col("kind").is_in(_EXITS) & (pl.col("traced") > 0), pl.col("kind"), "traced"),
        )
    ).sort("timestamp", maintain_order=True)
    with_lines = events.filter(
        (pl.col("line") != "relayed").any().over("asset"), pl.col("value") > 0
    )
    return {asset: _timeline(own) for (asset,), own in with_lines.group_by("asset")}


def _timeline(events: pl.DataFrame) -> Timeline:
    running = {
        str(line): (own["timestamp"].to_numpy(), own["value"].cum_sum().to_numpy())
        for (line,), own in events.group_by("line", maintain_order=True)
    }
    largest = max(sums[-1] for _, sums in running.values())
    tails = {line: sums[-1] * _TAIL for line, (_, sums) in running.items()}
    # Or gifts to a famous thief, and crumbs that move on for years, would set the axis.
    tails |= {"paid": largest * _TAIL, "relayed": 4 * tails.get("relayed", 0)}
    moments = np.concatenate(
        [
            times[np.searchsorted(sums, [tails[line], sums[-1] - tails[line]])]
            for line, (times, sums) in running.items()
            if sums[-1] >= 2 * largest * _TAIL
        ]
    )
    margin = max(int(np.ptp(moments)) // 30, 600)
    grid = np.linspace(moments.min() - margin, moments.max() + margin, _MOMENTS).astype(np.int64)
    lines = {
        line: np.append(0, sums)[np.searchsorted(times, grid, "right")]
        for line, (times, sums) in running.items()
    }
    relayed = lines.pop("relayed", np.zeros(_MOMENTS))
    return Timeline(
        grid.tolist(),
        {line: sums.tolist() for line, sums in lines.items()},
        {line: float(running[line][1][-1]) for line in lines},
        np.diff(relayed, prepend=relayed[0]).tolist(),
        is_cut=bool(events["timestamp"][0] < grid[0] or events["timestamp"][-1] > grid[-1]),
    )
