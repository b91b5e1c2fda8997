"""Folds one asset's trail into a few boxes and bands, from payers on the left to exits."""

from collections import Counter, defaultdict
from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from msgspec import Struct
from numpy.typing import ArrayLike, NDArray

from graphgen.query.outline import Outline
from graphgen.rules.outcomes import OUTCOMES

HOP_COLUMNS = 5
_OWN_BOXES, _OWN_BOX_SHARE = 3, 0.04  # in a column; of all that is drawn
_NAMED_EXITS = {"exchange": 4, "mixer": 2, "bridge": 2, "service": 2}
_PLURALS = {"exchange": "exchanges", "mixer": "mixers", "bridge": "bridges", "service": "stops"}
_LEAST_SHARE = 1e-4  # an ending below this is folded or, failing that, left to the tables
_ENDINGS = OUTCOMES | {"converted": "Swapped, or handed on by a contract"}
_ORDER = list(_ENDINGS)
_LAST = HOP_COLUMNS + 1
_MOST_BOXES = 128  # the limits above allow fewer
_NO_BOX = -1

Column = NDArray[Any]


class Box(Struct):
    id: str
    column: int
    kind: str  # payer, seed, relay, swapped, converted, or an outcome
    value: float
    count: int
    address: str | None  # if it holds just one
    name: str | None  # of a service, or a fold of them
    is_incomplete: bool


class Sankey(Struct):
    columns: list[str]
    boxes: list[Box]
    bands: list[tuple[int, int, float]]
    undrawn: float  # went sideways or back


class _Key(NamedTuple):
    column: int
    kind: str
    only: Hashable = None  # the node or service, if the box has just one


def fold_flow(trail: Outline, asset: int) -> tuple[Sankey, list[pl.DataFrame]]:
    """Also gives the addresses in each box with their amounts, the largest first."""
    return _Folder(trail, asset).fold()


class _Folder:
    """Boxes are known by number, so that whole columns of edges become bands at once."""

    def __init__(self, trail: Outline, asset: int) -> None:
        self._nodes, edges = trail.nodes, trail.edges.filter(asset=asset)
        self._ended = trail.endings.filter(asset=asset)
        self._source, self._target, self._amount = (
            edges[name].to_numpy() for name in ("source", "target", "amount")
        )
        # A theft is a payment to a seed, like any victim's.
        self._traced = np.where(edges["is_theft"], 0, edges["traced"])
        self._traced_out = self._by_node(self._source, self._traced)
        self._traced_in = self._by_node(self._target, self._traced)
        largest = self._traced_in.max(initial=0), self._traced_out.max(initial=0)
        self._scale = max(float(self._ended["amount"].sum()), *largest)
        self._numbers: dict[_Key, int] = {}
        self._names: dict[_Key, str] = {}
        self._bands = np.zeros((_MOST_BOXES, _MOST_BOXES))
        self._members: list[pl.DataFrame] = []
        self._holders = np.full(len(self._nodes), _NO_BOX)  # the box of each seed and relay
        self._balances = np.zeros(len(self._nodes))  # of the holders: what no band has taken on

    def fold(self) -> tuple[Sankey, list[pl.DataFrame]]:
        columns = self._box_holders()
        self._link_holders()
        self._link_endings()
        self._link_swaps(columns)
        self._link_payers()
        keys = list(self._numbers)
        bands, placed = self._bands[: len(keys), : len(keys)], np.array([k.column for k in keys])
        net, is_forward = np.maximum(bands - bands.T, 0), np.less.outer(placed, placed)
        forward = net * is_forward
        drawn = np.argwhere((forward > 0) & (forward >= self._scale * 1e-6)).tolist()
        listed = pl.concat(self._members).sort("amount", "node", descending=[True, False])
        members = {box: listed.filter(box=box) for ends in drawn for box in ends}
        order = sorted(members, key=lambda box: _top_down(keys[box], members[box]))
        shown = sorted({keys[box].column for box in order})
        sankey = Sankey(
            [self._heading(column) for column in shown],
            [self._box(keys[n], shown.index(keys[n].column), members[n], forward) for n in order],
            sorted((order.index(a), order.index(b), float(forward[a, b])) for a, b in drawn),
            float(net[~is_forward].sum()),
        )
        address = pl.lit(self._nodes["address"]).gather(pl.col("node"))
        return sankey, [members[box].select(address, "amount") for box in order]

    def _number(self, key: _Key) -> int:
        return self._numbers.setdefault(key, len(self._numbers))

    def _by_node(self, nodes: ArrayLike, amounts: ArrayLike) -> Column:
        return np.bincount(np.asarray(nodes), np.asarray(amounts), len(self._nodes)).astype(float)

    def _list(self, boxes: ArrayLike, nodes: ArrayLike, amounts: ArrayLike) -> None:
        columns = np.broadcast_arrays(boxes, nodes, amounts)
        self._members.append(
            pl.DataFrame(
                columns, {"box": pl.Int64, "node": pl.Int64, "amount": pl.Float64}, orient="col"
            )
        )

    def _add_bands(self, sources: ArrayLike, targets: ArrayLike, amounts: ArrayLike) -> None:
        np.add.at(self._bands, (np.asarray(sources), np.asarray(targets)), np.asarray(amounts))

    def _box_holders(self) -> Column:
        """Seeds and relays: the largest in each column stand alone. Gives each node's column."""
        nodes, source, target = self._nodes, self._source, self._target
        is_seed, has_edges = nodes["is_seed"].to_numpy(), np.zeros(len(nodes), bool)
        has_edges[source] = has_edges[target] = True
        is_relay = self._traced_out > 0
        is_relay[self._ended["node"].to_numpy()] = True
        is_relay &= nodes["service"].is_null().to_numpy()
        columns = np.where(is_seed, 0, nodes["hop"].clip(1, HOP_COLUMNS))
        columns[~(has_edges & (is_seed | is_relay))] = _LAST
        moved = np.maximum(*(self._by_node(end, self._amount) for end in (source, target)))
        values = np.where(is_seed, moved, np.maximum(self._traced_in, self._traced_out))

        is_sideways = (columns[source] >= columns[target]) & (columns[source] < _LAST)
        source, target, traced = (each[is_sideways] for each in (source, target, self._traced))
        sideways = self._by_node(source, traced) + self._by_node(target, traced)
        for column in range(_LAST):
            own = np.flatnonzero(columns == column)
            key = _Key(column, "relay" if column else "seed")
            self._holders[own] = self._box_column(key, own, values[own], sideways[own])

        # A box lists each sum where it entered, and not again at each member that passed it on.
        again = np.where(is_seed[source], self._amount[is_sideways], traced)
        values -= self._by_node(target, again)
        values -= self._by_node(source, again * (columns[source] > columns[target]))
        holders = np.flatnonzero(columns < _LAST)
        self._list(self._holders[holders], holders, np.maximum(values[holders], 0))
        return columns

    def _box_column(self, rest: _Key, nodes: Column, values: Column, sideways: Column) -> Column:
        """One that trades much within its column stays folded, where that needs no band."""
        boxes = np.full(len(nodes), self._number(rest))
        large = np.flatnonzero(values >= np.maximum(self._scale * _OWN_BOX_SHARE, 10 * sideways))
        most = 0 if self._is_many_hops(rest.column) else _OWN_BOXES
        for place in large[np.argsort(-values[large], kind="stable")[:most]]:
            boxes[place] = self._number(rest._replace(only=int(nodes[place])))
        return boxes

    def _link_holders(self) -> None:
        holders = self._holders
        is_between = (holders[self._source] != _NO_BOX) & (holders[self._target] != _NO_BOX)
        source, target, traced = (c[is_between] for c in (self._source, self._target, self._traced))
        self._add_bands(holders[source], holders[target], traced)
        self._balances += self._by_node(target, traced) - self._by_node(source, traced)

    def _link_endings(self) -> None:
        """What ended at a stop is drawn from those who paid it, each by their share."""
        holders, ended = self._holders, self._box_endings()
        self._list(ended["box"], ended["node"], ended["amount"])
        is_held = holders[ended["node"].to_numpy()] != _NO_BOX
        is_payer = (holders[self._source] != _NO_BOX) & (holders[self._target] == _NO_BOX)
        is_payer &= self._traced > 0
        payer, stop, traced = (c[is_payer] for c in (self._source, self._target, self._traced))
        share = traced / self._by_node(stop, traced)[stop]
        payers = pl.DataFrame({"payer": payer, "node": stop, "share": share})
        at_stops = ended.filter(~is_held).join(payers, "node", "left", maintain_order="left_right")
        paid = at_stops.drop_nulls("payer").select(
            "payer", "box", pl.col("amount") * pl.col("share")
        )
        for payer, box, amount in (ended.filter(is_held).select("node", "box", "amount"), paid):
            self._add_bands(holders[payer], box, amount)
            self._balances -= self._by_node(payer, amount)
        unpaid = at_stops.filter(pl.col("payer").is_null())  # as when a DEX pays an exchange
        origin = self._number(_Key(HOP_COLUMNS, "swapped"))
        self._add_bands(origin, unpaid["box"], unpaid["amount"])
        self._list(origin, *unpaid.group_by("node").agg(pl.sum("amount")))

    def _box_endings(self) -> pl.DataFrame:
        """The largest services of a kind stand alone. A deposit address is part of its exchange."""
        is_named, exit_ = pl.col("outcome").is_in(list(_NAMED_EXITS)), ["outcome", "owner"]
        owners = self._nodes.select(pl.coalesce("owner", "address")).to_series()
        ended = self._ended.with_columns(
            owner=pl.when(is_named).then(owners.gather(self._ended["node"])).otherwise(pl.lit(""))
        )
        reached = ended.group_by(exit_).agg(pl.sum("amount")).sort(-pl.col("amount"), *exit_)
        ranks: Counter[str] = Counter()
        boxes, names = [], defaultdict(list)
        for outcome, owner, value in reached.iter_rows():
            ranks[outcome] += 1
            is_large = value >= self._scale * _LEAST_SHARE
            is_alone = ranks[outcome] <= _NAMED_EXITS.get(outcome, 0) and is_large
            boxes.append(self._number(key := _Key(_LAST, outcome, owner if is_alone else None)))
            if owner:
                names[key].append(owner)
        for key, own in names.items():
            self._names[key] = f"{len(own):,} {_PLURALS[key.kind]}" if own[1:] else own[0]
        boxed = reached.select(*exit_, box=pl.Series(boxes, dtype=pl.Int64))
        return ended.join(boxed, exit_, maintain_order="left")

    def _link_swaps(self, columns: Column) -> None:
        """What a relay has left over went into another asset, and what it lacks came from one."""
        is_uneven = abs(self._balances) > self._scale * _LEAST_SHARE * 10
        converted = self._number(_Key(_LAST, "converted"))
        for column in range(1, _LAST):
            nodes = np.flatnonzero(is_uneven & (columns == column))
            rest, own = self._balances[nodes], self._holders[nodes]
            other = np.where(rest > 0, converted, self._number(_Key(column - 1, "swapped")))
            self._list(other, nodes, abs(rest))
            self._add_bands(
                np.where(rest > 0, own, other), np.where(rest > 0, other, own), abs(rest)
            )

    def _link_payers(self) -> None:
        # The seeds' own money, coming back, is no payment.
        fresh = self._amount - self._traced * (self._holders[self._source] != _NO_BOX)
        is_payment = self._nodes["is_seed"].to_numpy()[self._target] & (fresh != 0)
        payers, payer_of = np.unique(self._source[is_payment], return_inverse=True)
        paid = np.bincount(payer_of, fresh[is_payment])
        boxes = self._box_column(_Key(-1, "payer"), payers, paid, np.zeros(len(payers)))
        self._list(boxes, payers, paid)
        self._add_bands(boxes[payer_of], self._holders[self._target[is_payment]], fresh[is_payment])

    def _box(self, key: _Key, column: int, members: pl.DataFrame, bands: Column) -> Box:
        value, number = members["amount"].sum(), self._numbers[key]
        if key.kind in ("seed", "relay"):  # what its members pass to each other counts once
            value = max(bands[number].sum(), bands[:, number].sum())
        nodes = self._nodes.select("address", "complete")[members["node"]]
        address = nodes["address"].item() if len(nodes) == 1 else None
        name = self._names.get(key) or _ENDINGS.get(key.kind)
        is_incomplete = not nodes["complete"].all()
        id_ = f"{key.column + 1}-{key.kind}-{(address or name) if key.only is not None else 'rest'}"
        return Box(id_, column, key.kind, float(value), len(nodes), address, name, is_incomplete)

    def _is_many_hops(self, column: int) -> bool:
        return bool(column == HOP_COLUMNS < self._nodes["hop"][-1])

    def _heading(self, column: int) -> str:
        if self._is_many_hops(column):
            return f"Hops {column} to {self._nodes['hop'][-1]}"
        named = {-1: "Payers", 0: "Seeds", _LAST: "Where it ended"}
        return named.get(column, f"Hop {column}")


def _top_down(key: _Key, members: pl.DataFrame) -> tuple[int, int, bool, float, str]:
    rank = _ORDER.index(key.kind) if key.kind in _ENDINGS else key.kind == "swapped"
    return key.column, rank, key.only is None, -float(members["amount"].sum()), str(key.only)
