"""Finds the paths of many nodes at once, by the search that `show` uses for one."""

from collections.abc import Hashable, Iterable
from functools import lru_cache
from typing import cast

import numpy as np
import polars as pl

from graphgen.query.routes import Routes
from graphgen.query.steps import Route, Step, in_search_order
from graphgen.query.trail import Trail

MAX_STEPS = 2_000_000  # in all paths; only a graph of hundreds of hops comes near it


class PathTree:
    """Paths share their ends at the seeds, so each is one link to a shorter one."""

    def __init__(self, trail: Trail) -> None:
        self._trail = trail
        self._links: dict[tuple[int, int], int] = {}
        self.from_seeds: dict[int, list[int]] = {}  # for each node, the last link of each path
        self.to_seeds: dict[int, list[int]] = {}
        self.unsearched: set[int] = set()

    @property
    def links(self) -> list[tuple[int, int]]:
        """Each is an edge's position, and the link one step nearer to the seed, or -1."""
        return list(self._links)

    def search(self, nodes: Iterable[int]) -> None:
        routes, steps = Routes(self._trail.graph.spec.options, _Steps(self._trail)), 0
        for node in nodes:
            if steps > MAX_STEPS:
                self.unsearched.add(node)
                continue
            role = self._trail.nodes[node].role
            for asset, sums in sorted(self._trail.moved[node].items()):
                if sums.transfers_in and (route := routes.from_seed(node, role, asset)):
                    self.from_seeds.setdefault(node, []).append(self._add(route))
                    steps += len(route)
                if sums.transfers_out and (route := routes.to_seed(node, role, asset)):
                    self.to_seeds.setdefault(node, []).append(self._add(route))
                    steps += len(route)

    def _add(self, route: Route) -> int:
        link = -1
        for step in reversed(route):
            link = self._links.setdefault((step.position, link), len(self._links))
        return link


class _Steps:
    def __init__(self, trail: Trail) -> None:
        self._nodes = trail.nodes
        # Plain decimals compare exactly by the length of their whole part, and then as text.
        sizes = [
            key
            for text in (pl.col("exact_traced"), pl.col("exact_amount"))
            for key in (text.str.find(".", literal=True).fill_null(text.str.len_bytes()), text)
        ]
        ordered = trail.edges.with_columns(pl.col("tx_hash").rank("dense")).sort(
            "asset", *sizes, "position", descending=[False, True, True, True, True, False]
        )
        self._sides = {}
        for forward, near, far in ((True, "source", "target"), (False, "target", "source")):
            side = ordered.select(near, "position", "block", "asset", "traced", "tx_hash", far)
            table = side.sort(near, maintain_order=True).to_numpy(structured=True)
            starts = np.searchsorted(table[near], np.arange(len(trail.nodes) + 1))
            self._sides[forward] = table, starts
        self._cached = lru_cache(100_000)(self._read)

    def __call__(self, node: Hashable, forward: bool, asset: int) -> list[Step]:
        return self._cached(cast("int", node), forward, asset)

    def _read(self, node: int, forward: bool, asset: int) -> list[Step]:
        (table, starts), nodes = self._sides[forward], self._nodes
        rows = table[starts[node] : starts[node + 1]].tolist()
        steps = (
            Step._make((*edge, far, nodes[far].hop or 0, nodes[far].stop, nodes[far].expanded))
            for _, *edge, far in rows
        )
        return in_search_order(steps, asset)
