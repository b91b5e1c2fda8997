"""Folds one asset's trail into a few boxes and bands, from payers on the left to exits."""

from collections import Counter, defaultdict
from collections.abc import Hashable
from itertools import product
from operator import itemgetter
from typing import NamedTuple

import numpy as np
import polars as pl
from msgspec import Struct

from graphgen.query.outcomes.summary import service_of
from graphgen.query.outcomes.totals import Service
from graphgen.query.trail import LoadedTrail
from graphgen.rules.grounds import Rule
from graphgen.rules.outcomes import OUTCOMES
from ingest.address import to_hex

HOP_COLUMNS = 5
_OWN_BOXES, _OWN_BOX_SHARE = 3, 0.04  # in a column; of all that is drawn
_NAMED_EXITS = {"exchange": 4, "mixer": 2, "bridge": 2, "service": 2}
_PLURALS = {"exchange": "exchanges", "mixer": "mixers", "bridge": "bridges", "service": "stops"}
_LEAST_SHARE = 1e-4  # an ending below this is folded or, failing that, left to the tables
_ENDINGS = OUTCOMES | {"converted": "Swapped, or handed on by a contract"}
_ORDER = list(_ENDINGS)
_LAST = HOP_COLUMNS + 1


class Ended(NamedTuple):
    node: int
    outcome: str
    amount: float


class Box(Struct):
    id: str
    column: int
    kind: str  # payer, seed, relay, swapped, converted, or an outcome
    value: float
    count: int
    address: str | None  # if it holds just one
    name: str | None  # of a service, or a fold of them
    is_incomplete: bool


Members = list[tuple[int, float]]  # a box's nodes, the largest first


class Sankey(Struct):
    columns: list[str]
    boxes: list[Box]
    bands: list[tuple[int, int, float]]
    undrawn: float  # went sideways or back


class _Key(NamedTuple):
    column: int
    kind: str
    only: Hashable = None  # the node or service, if the box has just one


def fold_flow(trail: LoadedTrail, asset: int, ended: list[Ended]) -> tuple[Sankey, list[Members]]:
    return _Folder(trail, asset, ended).fold()


class _Folder:
    def __init__(self, trail: LoadedTrail, asset: int, ended: list[Ended]) -> None:
        self._trail, self._ended = trail, ended
        self._members: defaultdict[_Key, dict[int, float]] = defaultdict(dict)
        self._bands: defaultdict[tuple[_Key, _Key], float] = defaultdict(float)
        self._names: dict[_Key, str] = {}
        self._sideways: list[tuple[int, int, float, float]] = []  # pairs that go to no later column
        is_theft = pl.col("rule") == Rule.THEFT.value  # a payment to a seed, like any victim's
        self._pairs = (
            trail.edges.filter(asset=asset)
            .with_columns(traced=pl.when(is_theft).then(0.0).otherwise("traced"))
            .group_by("source", "target", maintain_order=True)
            .agg(pl.col("amount", "traced").sum())
        )
        (self._sent, self._traced_out), (self._received, self._traced_in) = (
            [
                np.bincount(self._pairs[end], self._pairs[column], len(trail.nodes)).tolist()
                for column in ("amount", "traced")
            ]
            for end in ("source", "target")
        )
        self._scale = max(sum(each.amount for each in ended), *self._traced_in, *self._traced_out)

    def fold(self) -> tuple[Sankey, list[Members]]:
        holders = self._box_holders()
        self._link(holders, *self._box_endings(holders))
        self._link_payers(holders)
        self._count_once(holders)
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
        sankey = Sankey(
            [self._heading(column) for column in columns],
            [self._box(key, columns.index(key.column), forward) for key in keys],
            sorted((number[a], number[b], net) for (a, b), net in drawn.items()),
            undrawn,
        )
        members = (self._members[key].items() for key in keys)
        return sankey, [sorted(own, key=itemgetter(1), reverse=True) for own in members]

    def _box_holders(self) -> dict[int, _Key]:
        """Seeds and relays: the largest in each column stand alone."""
        by_column: defaultdict[int, dict[int, float]] = defaultdict(dict)
        with_outcome = {each.node for each in self._ended}
        for index in np.union1d(self._pairs["source"], self._pairs["target"]).tolist():
            node, traced_out = self._trail.nodes[index], self._traced_out[index]
            if node.role == "seed":
                by_column[0][index] = max(self._sent[index], self._received[index])
            elif not node.stop and (traced_out or index in with_outcome):
                column = min(node.hop or 1, HOP_COLUMNS)
                by_column[column][index] = max(self._traced_in[index], traced_out)
        columns = {index: column for column, values in by_column.items() for index in values}
        sideways: defaultdict[int, float] = defaultdict(float)
        placed = [columns.get(index, _LAST) for index in range(len(self._trail.nodes))]
        before, after = (pl.Series(placed).gather(self._pairs[end]) for end in ("source", "target"))
        self._sideways = self._pairs.filter(before >= after, before < _LAST).rows()
        for source, target, _, traced in self._sideways:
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

    def _box_endings(
        self, holders: dict[int, _Key]
    ) -> tuple[dict[int, list[tuple[_Key, float]]], defaultdict[int, float]]:
        """Gives what ended at each stop, and each holder's balance: minus what ended there."""
        services = self._box_services()
        at_stops, balances = defaultdict(list), defaultdict[int, float](float)
        for index, outcome, amount in self._ended:
            key = _Key(_LAST, outcome)
            if outcome in _NAMED_EXITS:
                key = services[outcome, service_of(self._trail.nodes[index])]
            self._members[key][index] = amount
            if index in holders:
                self._bands[holders[index], key] += amount
                balances[index] -= amount
            else:
                at_stops[index].append((key, amount))
        return at_stops, balances

    def _box_services(self) -> dict[tuple[str, Service], _Key]:
        """The largest of each kind stand alone. A deposit address is part of its exchange."""
        reached: defaultdict[tuple[str, Service], float] = defaultdict(float)
        for index, outcome, amount in self._ended:
            if outcome in _NAMED_EXITS:
                reached[outcome, service_of(self._trail.nodes[index])] += amount
        named: Counter[str] = Counter()
        services, owners = {}, defaultdict(list)
        for (outcome, service), value in sorted(reached.items(), key=lambda item: -item[1]):
            named[outcome] += 1
            is_large = value >= self._scale * _LEAST_SHARE
            is_alone = named[outcome] <= _NAMED_EXITS[outcome] and is_large
            key = services[outcome, service] = _Key(_LAST, outcome, service if is_alone else None)
            owners[key].append(service[1])
        for key, names in owners.items():
            self._names[key] = f"{len(names):,} {_PLURALS[key.kind]}" if names[1:] else names[0]
        return services

    def _link(
        self,
        holders: dict[int, _Key],
        at_stops: dict[int, list[tuple[_Key, float]]],
        balances: defaultdict[int, float],
    ) -> None:
        """What ended at a stop is drawn from those who paid it, each by their share."""
        payers = defaultdict(list)
        for source, target, _, traced in self._pairs.filter(pl.col("traced") > 0).iter_rows():
            if source in holders and target in holders:
                self._bands[holders[source], holders[target]] += traced
                balances[source] -= traced
                balances[target] += traced
            elif source in holders:
                payers[target].append((source, traced))
        for stop, endings in at_stops.items():
            paid = sum(traced for _, traced in payers[stop])
            for key, amount in () if paid else endings:  # as when a DEX pays an exchange
                origin = _Key(HOP_COLUMNS, "swapped")
                self._members[origin][stop] = self._members[origin].get(stop, 0) + amount
                self._bands[origin, key] += amount
            for (key, amount), (source, traced) in product(endings, payers[stop]):
                self._bands[holders[source], key] += amount * traced / paid
                balances[source] -= amount * traced / paid
        for index, rest in balances.items():
            box = holders[index]
            if box.column and abs(rest) > self._scale * _LEAST_SHARE * 10:
                key = _Key(_LAST, "converted") if rest > 0 else _Key(box.column - 1, "swapped")
                self._members[key][index] = abs(rest)
                self._bands[(box, key) if rest > 0 else (key, box)] += abs(rest)

    def _link_payers(self, holders: dict[int, _Key]) -> None:
        seeds = [index for index, box in holders.items() if box.kind == "seed"]
        to_seeds = self._pairs.filter(pl.col("target").is_in(seeds))
        paid: dict[int, float] = defaultdict(float)
        payments = []
        for source, target, amount, traced in to_seeds.iter_rows():
            # The seeds' own money, coming back, is no payment.
            if fresh := amount - traced * (source in holders):
                paid[source] += fresh
                payments.append((source, target, fresh))
        payers = self._box_column(-1, "payer", paid, {})
        for source, target, amount in payments:
            self._bands[payers[source], holders[target]] += amount

    def _count_once(self, holders: dict[int, _Key]) -> None:
        """A box lists each sum where it entered, and not again at each member that passed it on."""
        for source, target, amount, traced in self._sideways:
            paying, paid = holders[source], holders[target]
            moved = amount if paying.kind == "seed" else traced
            again = {paid: target} | ({paying: source} if paying.column > paid.column else {})
            for box, index in again.items():
                self._members[box][index] = max(self._members[box][index] - moved, 0)

    def _top_down(self, key: _Key) -> tuple[int, int, bool, float, str]:
        rank = _ORDER.index(key.kind) if key.kind in _ENDINGS else key.kind == "swapped"
        return key.column, rank, key.only is None, -sum(self._members[key].values()), str(key.only)

    def _box(self, key: _Key, column: int, bands: dict[tuple[_Key, _Key], float]) -> Box:
        members = self._members[key]
        value = sum(members.values())
        if key.kind in ("seed", "relay"):  # what its members pass to each other counts once
            sides = [sum(net for ends, net in bands.items() if ends[n] == key) for n in (0, 1)]
            value = max(sides)
        nodes = [self._trail.nodes[index] for index in members]
        address = to_hex(nodes[0].address) if len(nodes) == 1 else None
        name = self._names.get(key) or _ENDINGS.get(key.kind)
        is_incomplete = not all(node.complete for node in nodes)
        id_ = f"{key.column + 1}-{key.kind}-{(address or name) if key.only is not None else 'rest'}"
        return Box(id_, column, key.kind, value, len(nodes), address, name, is_incomplete)

    def _is_many_hops(self, column: int) -> bool:
        return column == HOP_COLUMNS < (self._trail.nodes[-1].hop or 0)

    def _heading(self, column: int) -> str:
        if self._is_many_hops(column):
            return f"Hops {column} to {self._trail.nodes[-1].hop}"
        named = {-1: "Payers", 0: "Seeds", _LAST: "Where it ended"}
        return named.get(column, f"Hop {column}")
