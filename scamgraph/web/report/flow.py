"""Folds one asset's trail into a few boxes and bands, from payers on the left to exits."""

from collections import Counter, defaultdict
from collections.abc import Hashable
from heapq import nlargest
from operator import itemgetter
from typing import NamedTuple

import polars as pl
from msgspec import Struct

from graphgen.query.trail import Trail, is_service
from scamgraph.web.report.ledger import FATES, Ledger, fate_of, service_of

HOP_COLUMNS = 5
MEMBERS_LISTED = 100
_OWN_BOXES, _OWN_BOX_SHARE = 3, 0.04  # in a column; of all that is drawn
_NAMED_EXITS = {"exchange": 4, "mixer": 2, "other": 2}
_LEAST_SHARE = 1e-4  # an ending below this is folded or, failing that, left to the tables
_ORDER = list(FATES)


class Box(Struct):
    column: int
    kind: str  # payer, seed, relay, swapped, or a fate
    value: float
    count: int
    members: list[tuple[int, float]]  # its largest nodes
    name: str | None = None  # of a service, or a fold of them


class Sankey(Struct):
    columns: list[str]
    boxes: list[Box]
    bands: list[tuple[int, int, float]]
    undrawn: float  # went sideways or back


class _Key(NamedTuple):
    column: int
    kind: str
    only: Hashable = None  # the node or service, if the box has just one


def fold_flow(trail: Trail, asset: int, ledger: Ledger) -> Sankey:
    return _Folder(trail, asset, ledger).fold()


class _Folder:
    def __init__(self, trail: Trail, asset: int, ledger: Ledger) -> None:
        self._trail, self._asset, self._ledger = trail, asset, ledger
        totals = ledger.totals
        self._scale = float(max(totals["left"] + totals["swapped"], totals["paid"]))
        self._members: defaultdict[_Key, dict[int, float]] = defaultdict(dict)
        self._bands: defaultdict[tuple[_Key, _Key], float] = defaultdict(float)
        self._names: dict[_Key, str] = {}
        self._pairs = (
            trail.edges.filter(asset=asset)
            .group_by("source", "target", maintain_order=True)
            .agg(pl.col("amount", "traced").sum())
        )

    def fold(self) -> Sankey:
        holders = self._box_holders()
        self._link(holders, self._box_endings(holders))
        forward = {
            (source, target): net
            for (source, target), value in self._bands.items()
            if source.column < target.column
            and (net := value - self._bands.get((target, source), 0)) > 0
        }
        undrawn = sum(
            max(value - self._bands.get((target, source), 0), 0)
            for (source, target), value in self._bands.items()
            if source.column >= target.column and source != target
        )
        drawn = {ends: net for ends, net in forward.items() if net >= self._scale * 1e-6}
        keys = sorted({key for ends in drawn for key in ends}, key=self._top_down)
        columns = sorted({key.column for key in keys})
        number = {key: index for index, key in enumerate(keys)}
        return Sankey(
            [self._heading(column) for column in columns],
            [self._box(key, columns.index(key.column), forward) for key in keys],
            sorted((number[a], number[b], net) for (a, b), net in drawn.items()),
            undrawn,
        )

    def _box_holders(self) -> dict[int, _Key]:
        """Seeds and relays: the largest in each column stand alone."""
        by_column: defaultdict[int, dict[int, float]] = defaultdict(dict)
        stops_at_exchanges = "exchange" in self._trail.graph.spec.options.stop_at
        passable = (None,) if stops_at_exchanges else (None, "deposit")
        for index, node in enumerate(self._trail.nodes):
            sums = self._trail.moved[index].get(self._asset)
            if sums and node.role == "seed":
                by_column[0][index] = float(max(sums.sent, sums.received))
            elif sums and node.stop in passable and (sums.traced_in or sums.traced_out):
                column = min(node.hop or 1, HOP_COLUMNS)
                by_column[column][index] = float(max(sums.traced_in, sums.traced_out))
        columns = {index: column for column, values in by_column.items() for index in values}
        sideways: defaultdict[int, float] = defaultdict(float)
        for source, target, _, traced in self._pairs.iter_rows():
            if source in columns and columns[source] >= columns.get(target, HOP_COLUMNS + 1):
                sideways[source] += traced
                sideways[target] += traced
        boxes: dict[int, _Key] = {}
        for column, values in by_column.items():
            boxes |= self._box_column(column, "relay" if column else "seed", values, sideways)
        return boxes

    def _box_column(
        self, column: int, kind: str, values: dict[int, float], sideways: dict[int, float]
    ) -> dict[int, _Key]:
        """One that trades much within its column stays folded, where that needs no band."""
        large = {
            index: value
            for index, value in values.items()
            if value >= max(self._scale * _OWN_BOX_SHARE, 10 * sideways.get(index, 0))
        }
        alone = dict(Counter(large).most_common(0 if self._is_many_hops(column) else _OWN_BOXES))
        rest = _Key(column, kind)
        boxes = {index: _Key(column, kind, index) if index in alone else rest for index in values}
        for index, key in boxes.items():
            self._members[key][index] = values[index]
        return boxes

    def _box_endings(self, holders: dict[int, _Key]) -> dict[int, _Key]:
        """Gives the box of each stop. A deposit address is drawn as part of its exchange."""
        nodes, last = self._trail.nodes, HOP_COLUMNS + 1
        named: Counter[str] = Counter()
        services = {}
        for service, value in sorted(self._ledger.reached.items(), key=lambda item: -item[1]):
            fate = service[0] if service[0] in _NAMED_EXITS else "other"
            named[fate] += 1
            is_alone = named[fate] <= _NAMED_EXITS[fate] and value >= self._scale * _LEAST_SHARE
            services[service] = _Key(last, fate, service if is_alone else None)
        self._name_services(services)
        stops = {
            index: services.get(service_of(node), _Key(last, "unswept"))
            for index, node in enumerate(nodes)
            if node.stop and self._asset in self._trail.moved[index]
        }
        for index, exact in self._ledger.resting.items():
            node, rest = nodes[index], float(exact)
            if rest < 0 and index in holders:
                source = _Key(holders[index].column - 1, "swapped")
                self._members[source][index] = -rest
                self._bands[source, holders[index]] -= rest
            elif rest > 0:
                ending = stops[index] if is_service(node) else _Key(last, fate_of(node))
                self._members[ending][index] = rest
                if index in holders:
                    self._bands[holders[index], ending] += rest
        return stops

    def _name_services(self, services: dict[tuple[str, str], _Key]) -> None:
        owners = defaultdict(list)
        for (_, owner), key in services.items():
            owners[key].append(owner)
        nouns = {"exchange": "exchanges", "mixer": "mixers", "other": "other stops"}
        for key, names in owners.items():
            self._names[key] = f"{len(names):,} {nouns[key.kind]}" if names[1:] else names[0]

    def _link(self, holders: dict[int, _Key], stops: dict[int, _Key]) -> None:
        nodes, moved = self._trail.nodes, self._trail.moved
        paid: dict[int, float] = defaultdict(float)
        payments = []
        for source, target, amount, traced in self._pairs.iter_rows():
            # The seeds' own money, coming back, is no payment.
            fresh = amount - (0 if is_service(nodes[source]) else traced)
            if nodes[target].hop == 0 and fresh:
                paid[source] += fresh
                payments.append((source, target, fresh))
            if not traced or source not in holders:
                continue
            if target in holders:
                self._bands[holders[source], holders[target]] += traced
            elif nodes[target].stop == "deposit":
                rest = max(self._ledger.resting.get(target, 0), 0)
                unswept = traced * float(rest / moved[target][self._asset].traced_in)
                self._bands[holders[source], _Key(HOP_COLUMNS + 1, "unswept")] += unswept
                self._bands[holders[source], stops[target]] += traced - unswept
            else:
                self._bands[holders[source], stops[target]] += traced
        payers = self._box_column(-1, "payer", paid, {})
        for source, target, amount in payments:
            self._bands[payers[source], holders[target]] += amount

    def _top_down(self, key: _Key) -> tuple[int, int, bool, float, str]:
        rank = _ORDER.index(key.kind) if key.kind in FATES else key.kind == "swapped"
        return key.column, rank, key.only is None, -sum(self._members[key].values()), str(key.only)

    def _box(self, key: _Key, column: int, bands: dict[tuple[_Key, _Key], float]) -> Box:
        members = self._members[key]
        value = sum(members.values())
        if key.kind in ("seed", "relay"):  # what its members pass to each other counts once
            sides = [sum(net for ends, net in bands.items() if ends[n] == key) for n in (0, 1)]
            value = max(sides)
        largest = nlargest(MEMBERS_LISTED, members.items(), key=itemgetter(1))
        name = self._names.get(key) or FATES.get(key.kind)
        return Box(column, key.kind, value, len(members), largest, name)

    def _is_many_hops(self, column: int) -> bool:
        return column == HOP_COLUMNS < (self._trail.nodes[-1].hop or 0)

    def _heading(self, column: int) -> str:
        if self._is_many_hops(column):
            return f"Hops {column} to {self._trail.nodes[-1].hop}"
        named = {-1: "Payers", 0: "Seeds", HOP_COLUMNS + 1: "Where it ended"}
        return named.get(column, f"Hop {column}")
