"""Finds the paths of many nodes and transfers at once, by the search that `show` uses for one."""

from collections.abc import Hashable, Iterable, Mapping
from functools import lru_cache
from typing import Any, cast

import numpy as np
import polars as pl
from sqlalchemy import Connection

from graphgen.query.paths.path_search import MOST_OF_ONE_ADDRESS
from graphgen.query.paths.provenance import MOST_SEARCHED, FundingPath, Provenance
from graphgen.query.paths.routes import Routes
from graphgen.query.paths.steps import Step, in_search_order
from graphgen.query.roles import Moved
from graphgen.query.trail import LoadedTrail, by_asset_and_size

MAX_STEPS = 2_000_000  # in all paths; only a graph of hundreds of hops comes near it


class PathTree:
    """Paths share their ends at the seeds, so each is one link to a shorter one."""

    def __init__(self, db: Connection, trail: LoadedTrail) -> None:
        self._trail, self._steps = trail, _Steps(trail)
        self._provenance = Provenance(db, trail.graph, reads_all=True)
        self._routes = Routes(trail.graph.spec.options, self._steps, self._provenance)
        self._links: dict[tuple[int, int, str | None], int] = {}
        self._searched = 0  # steps
        self.of_transfers: dict[int, int] = {}  # by position, the last link of its money's path
        self.from_seeds: dict[int, list[int]] = {}  # for each node, the last link of each path
        self.to_seeds: dict[int, list[int]] = {}
        self.between: dict[tuple[int, int], int] = {}  # by a seed, and where its money ended
        self.unsearched: set[int] = set()

    @property
    def links(self) -> list[tuple[int, int, str | None]]:
        """Each is an edge's position, the link one step nearer to the seed or -1, and its rule."""
        return list(self._links)

    def search(
        self, moved: Mapping[int, Mapping[int, Moved]], seeds_of: Mapping[int, list[int]]
    ) -> None:
        """For each node of `moved`. `seeds_of` says whose money ended at it."""
        routes, nodes = self._routes, self._trail.nodes
        for node, by_asset in moved.items():
            if self._searched > MAX_STEPS:
                self.unsearched.add(node)
                continue
            if seeds := {nodes[seed].address: seed for seed in seeds_of.get(node, ())}:
                found = self._provenance.paths_from(seeds, self._steps.receipts(node))
                self.between |= {(seeds[a], node): self._add(path) for a, path in found.items()}
                self._searched += MOST_SEARCHED // 10 * (len(found) < len(seeds))
            for asset, sums in by_asset.items():
                role = nodes[node].role
                if sums.transfers_in and (path := routes.from_seed(node, role, asset)):
                    self.from_seeds.setdefault(node, []).append(self._add(path))
                if sums.transfers_out and (path := routes.to_seed(node, role, asset)):
                    self.to_seeds.setdefault(node, []).append(self._add(path[::-1]))

    def search_transfers(self, positions: Iterable[int]) -> None:
        """Takes traced ones. The oldest go first, so that each path soon meets a known one."""
        known = self.of_transfers
        for position in sorted(positions):
            link = -1
            for at, rule in self._provenance.main_path(position, known):
                link = known[at] = known[at] if at in known else self._link(at, link, rule)

    def _add(self, path: FundingPath) -> int:
        self._searched += len(path)
        link = -1
        for position, rule in path:
            link = self._link(position, link, rule)
        return link

    def _link(self, position: int, nearer: int, rule: str | None) -> int:
        return self._links.setdefault((position, nearer, rule), len(self._links))


class _Steps:
    def __init__(self, trail: LoadedTrail) -> None:
        self._nodes = trail.nodes
        ordered = by_asset_and_size(trail.edges)
        self._sides = {}
        for forward, near, far in ((True, "source", "target"), (False, "target", "source")):
            side = ordered.select(near, "position", "block", "asset", "traced", far)
            table = side.sort(near, maintain_order=True).to_numpy(structured=True)
            starts = np.searchsorted(table[near], np.arange(len(trail.nodes) + 1))
            self._sides[forward] = table, starts
        traced = ordered.filter(pl.col("traced") > 0).sort(
            "traced_usd", descending=True, nulls_last=True, maintain_order=True
        )
        self._receipts: dict[int, list[int]] = dict(
            traced.group_by("target").agg("position").rows()
        )
        self._cached = lru_cache(100_000)(self._read)

    def __call__(self, node: Hashable, forward: bool, asset: int) -> list[Step]:
        return self._cached(cast("int", node), forward, asset)

    def receipts(self, node: int) -> list[int]:
        """The positions of its traced ones, in the order of `Provenance.receipts`."""
        return self._receipts.get(node, [])[:MOST_OF_ONE_ADDRESS]

    def _read(self, node: int, forward: bool, asset: int) -> list[Step]:
        table, starts = self._sides[forward]
        rows = table[starts[node] : starts[node + 1]].tolist()
        return in_search_order(map(self._step, rows), asset)

    def _step(self, row: tuple[Any, ...]) -> Step:
        far = self._nodes[row[-1]]
        return Step._make((*row[1:], far.hop, far.stop))
