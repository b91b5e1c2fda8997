"""Finds the paths of many nodes and transfers at once, by the search that `show` uses for one."""

from collections.abc import Hashable, Iterator, Mapping
from functools import lru_cache
from typing import Any, cast

import numpy as np
import polars as pl

from graphgen.query.paths.funding import TRANSFERS_TO_TRY, Move
from graphgen.query.paths.routes import Routes
from graphgen.query.paths.steps import Route, Step, in_search_order
from graphgen.query.roles import Moved
from graphgen.query.trail import LoadedTrail, by_asset_and_size

MAX_STEPS = 2_000_000  # in all paths; only a graph of hundreds of hops comes near it


class PathTree:
    """Paths share their ends at the seeds, so each is one link to a shorter one."""

    def __init__(self, trail: LoadedTrail) -> None:
        self._trail = trail
        self._steps = _Steps(trail)
        self._routes = Routes(trail.graph.spec.options, self._steps)
        self._links: dict[tuple[int, int], int] = {}
        self._searched = 0  # steps
        self.of_transfers: dict[int, int] = {}  # by position, the last link of its money's path
        self.from_seeds: dict[int, list[int]] = {}  # for each node, the last link of each path
        self.to_seeds: dict[int, list[int]] = {}
        self.between: dict[tuple[Hashable, int], int] = {}  # by a seed, and where its money ended
        self.unsearched: set[int] = set()

    @property
    def links(self) -> list[tuple[int, int]]:
        """Each is an edge's position, and the link one step nearer to the seed, or -1."""
        return list(self._links)

    def search(
        self, moved: Mapping[int, Mapping[int, Moved]], seeds_of: Mapping[int, list[int]]
    ) -> None:
        """For each node of `moved`. `seeds_of` says whose money ended at it."""
        routes = self._routes
        for node, by_asset in moved.items():
            if self._searched > MAX_STEPS:
                self.unsearched.add(node)
                continue
            if seeds := seeds_of.get(node):
                found = routes.funding.paths_from(set(seeds), node)
                self.between |= {(seed, node): self._add(route) for seed, route in found.items()}
                self._searched += TRANSFERS_TO_TRY // 10 * (len(found) < len(set(seeds)))
            role = self._trail.nodes[node].role
            for asset, sums in by_asset.items():
                if sums.transfers_in and (route := routes.from_seed(node, role, asset)):
                    self.from_seeds.setdefault(node, []).append(self._add(route))
                if sums.transfers_out and (route := routes.to_seed(node, role, asset)):
                    self.to_seeds.setdefault(node, []).append(self._add(route))

    def search_transfers(self, positions: pl.Series) -> None:
        """The oldest first, so that each path soon meets one that is known."""
        known, nodes = self.of_transfers, self._trail.nodes
        for target, step in self._steps.traced_among(positions):
            move = Move.into(target, step, is_seed=nodes[target].hop == 0)
            route = self._routes.funding.path(move, known) or []
            link = known.get(route[-1].position, -1) if route else -1
            for own in reversed(route[:-1] if link >= 0 else route):
                link = known[own.position] = self._link(own, link)

    def _add(self, route: Route) -> int:
        self._searched += len(route)
        link = -1
        for step in reversed(route):
            link = self._link(step, link)
        return link

    def _link(self, step: Step, nearer: int) -> int:
        return self._links.setdefault((step.position, nearer), len(self._links))


class _Steps:
    def __init__(self, trail: LoadedTrail) -> None:
        self._nodes = trail.nodes
        ordered = by_asset_and_size(trail.edges).with_columns(pl.col("tx_hash").rank("dense"))
        self._sides = {}
        for forward, near, far in ((True, "source", "target"), (False, "target", "source")):
            side = ordered.select(near, "position", "block", "asset", "traced", "tx_hash", far)
            table = side.sort(near, maintain_order=True).to_numpy(structured=True)
            starts = np.searchsorted(table[near], np.arange(len(trail.nodes) + 1))
            self._sides[forward] = table, starts
        self._cached = lru_cache(100_000)(self._read)

    def __call__(self, node: Hashable, forward: bool, asset: int) -> list[Step]:
        return self._cached(cast("int", node), forward, asset)

    def traced_among(self, positions: pl.Series) -> Iterator[tuple[int, Step]]:
        """Each with its target, in the order in which they happened."""
        table = self._sides[False][0]
        rows = table[np.isin(table["position"], positions.to_numpy()) & (table["traced"] > 0)]
        return ((row[0], self._step(row)) for row in rows[np.argsort(rows["position"])].tolist())

    def _read(self, node: int, forward: bool, asset: int) -> list[Step]:
        table, starts = self._sides[forward]
        rows = table[starts[node] : starts[node + 1]].tolist()
        return in_search_order(map(self._step, rows), asset)

    def _step(self, row: tuple[Any, ...]) -> Step:
        far = self._nodes[row[-1]]
        return Step._make((*row[1:], far.hop, far.stop, far.expanded))
