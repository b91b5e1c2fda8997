"""Running totals of one asset over time."""

import numpy as np
import polars as pl
from msgspec import Struct

from scamgraph.report.ledger import fate_of
from scamgraph.report.trail import Trail, is_service

_MOMENTS = 300
# Dust arrives for years; the axis covers the time in which all but this share of each line moved.
_TAIL = 0.005


class Timeline(Struct):
    times: list[int]
    lines: dict[str, list[float]]  # paid, left, exchange, mixer and other, where there is any
    is_cut: bool


def make_timelines(trail: Trail) -> dict[int, Timeline]:
    hops = [node.hop for node in trail.nodes]
    fates = [fate_of(node) if is_service(node) else None for node in trail.nodes]
    from_seed = trail.of_nodes(hops, "source", pl.Int64) == 0
    to_seed = trail.of_nodes(hops, "target", pl.Int64) == 0
    edges = trail.edges.select(
        "asset",
        "timestamp",
        "amount",
        "traced",
        paid=to_seed & ~from_seed,
        left=from_seed & ~to_seed,
        fate=trail.of_nodes(fates, "target", pl.String),
    )
    events = pl.concat(
        edges.filter(wanted).select("asset", "timestamp", line=line, value=value)
        for wanted, line, value in (
            (pl.col("paid"), pl.lit("paid"), "amount"),
            (pl.col("left"), pl.lit("left"), "amount"),
            (pl.col("fate").is_not_null() & (pl.col("traced") > 0), pl.col("fate"), "traced"),
        )
    ).sort("timestamp", maintain_order=True)
    return {asset: _timeline(own) for (asset,), own in events.group_by("asset")}


def _timeline(events: pl.DataFrame) -> Timeline:
    running = {
        str(line): (own["timestamp"].to_numpy(), own["value"].cum_sum().to_numpy())
        for (line,), own in events.group_by("line", maintain_order=True)
    }
    largest = max(sums[-1] for _, sums in running.values())
    moments = np.concatenate(
        [
            times[np.searchsorted(sums, [sums[-1] * _TAIL, sums[-1] * (1 - _TAIL)])]
            for times, sums in running.values()
            if sums[-1] >= largest * _TAIL
        ]
    )
    margin = max(int(np.ptp(moments)) // 30, 600)
    grid = np.linspace(moments.min() - margin, moments.max() + margin, _MOMENTS).astype(np.int64)
    return Timeline(
        grid.tolist(),
        {
            line: np.append(0, sums)[np.searchsorted(times, grid, "right")].tolist()
            for line, (times, sums) in running.items()
        },
        is_cut=bool(events["timestamp"][0] < grid[0] or events["timestamp"][-1] > grid[-1]),
    )
