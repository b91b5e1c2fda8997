"""Finds paths through a stored graph, by the rules that built it, largest transfers first."""

from collections.abc import Callable, Hashable, Iterator

from graphgen.query.paths.provenance import FundingPath, Provenance
from graphgen.query.paths.steps import Lookup, Route, Step
from graphgen.rules.options import GraphOptions


class Routes:
    def __init__(self, options: GraphOptions, lookup: Lookup, provenance: Provenance) -> None:
        self._options, self._lookup, self._provenance = options, lookup, provenance
        self._timed = options.strategy != "bfs"

    def from_seed(self, node: Hashable, role: str | None, asset: int) -> FundingPath | None:
        """From a seed to the largest transfer of that asset that the node received.

        That is the path of its traced value or, if it has none, one that put the node in the graph.
        """
        if role not in ("relay", "exit"):
            return None
        largest = next((s for s in self._lookup(node, False, asset) if s.asset == asset), None)
        if largest and largest.traced:
            return self._provenance.main_path(largest.position)
        most = 1 if self._options.direction == "in" else self._options.max_hops
        return self._to_any_seed(node, False, asset, most)

    def to_seed(self, node: Hashable, role: str | None, asset: int) -> FundingPath | None:
        """On from the largest transfer of that asset that the node sent, to a seed."""
        goes_back = self._options.direction != "out"
        if role != "payer" and not (goes_back and role == "exit"):
            return None
        return self._to_any_seed(node, True, asset, self._options.max_hops if goes_back else 1)

    def to_exits(
        self, node: Hashable, hop: int, asset: int, effort: int
    ) -> tuple[list[Route], bool]:
        """Traced transfers that lead to stops, and whether `effort` lookups were enough for all."""
        most = 1 if self._options.direction == "in" else self._options.max_hops
        found, lookups, seen = [], 0, 0
        for route, goes_on in self._walk(
            node, True, asset, most - hop, lambda step, _: step.traced > 0 and not step.stop
        ):
            if route[-1].stop and route[-1].traced:
                found.append(route.copy())
            lookups, seen = lookups + goes_on, seen + 1
            if lookups > effort or seen > 8 * effort:
                return found, False
        return found, True

    def _to_any_seed(
        self, node: Hashable, forward: bool, asset: int, most: int
    ) -> FundingPath | None:
        def passes(step: Step, taken: int) -> bool:
            is_sweep = step.stop == "deposit" and taken == 1 and not forward
            return 0 < step.hop <= most - taken and (is_sweep or not step.stop)

        routes = self._walk(node, forward, asset, most, passes)
        found = next((route for route, _ in routes if route[-1].hop == 0), None)
        return [(step.position, None) for step in found[:: 1 if forward else -1]] if found else None

    def _walk(
        self,
        start: Hashable,
        forward: bool,
        asset: int,
        most: int,
        passes: Callable[[Step, int], bool],
    ) -> Iterator[tuple[Route, bool]]:
        """Depth first: each route of at most `most` steps, and whether it will be extended.

        A node is entered again only in fewer steps, or at a moment that opens more of its edges.
        """
        sign = (1 if forward else -1) * self._timed
        entered: dict[Hashable, list[tuple[int, float]]] = {start: [(0, -float("inf"))]}
        route: Route = []
        first_steps = (step for step in self._lookup(start, forward, asset) if step.asset == asset)
        choices: list[Iterator[Step]] = [first_steps] if most > 0 else []
        while choices:
            del route[len(choices) - 1 :]
            if (step := next(choices[-1], None)) is None:
                choices.pop()
                continue
            moment, taken = sign * step.block, len(choices)
            if route and moment < sign * route[-1].block:
                continue
            route.append(step)
            goes_on = taken < most and passes(step, taken)
            if goes_on:
                entries = entered.setdefault(step.node, [])
                goes_on = not any(n <= taken and m <= moment for n, m in entries)
            yield route, goes_on
            if goes_on:
                entries.append((taken, moment))
                choices.append(self._steps(step, forward))

    def _steps(self, arrival: Step, forward: bool) -> Iterator[Step]:
        yield from self._lookup(arrival.node, forward, arrival.asset)
        if self._options.expand_payers and arrival.hop == 1 and not forward:
            # Such a graph's paths also start with a payment into a seed.
            yield from (s for s in self._lookup(arrival.node, True, arrival.asset) if s.hop == 0)
