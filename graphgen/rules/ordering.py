"""Puts transfers in the order in which they happened, as far as every provider can tell it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import attrgetter

from ingest.transfer import Kind, Transfer

Group = list[Transfer]
_block, _tx_hash, _tx_index = attrgetter("block"), attrgetter("tx_hash"), attrgetter("tx_index")
identity = attrgetter("tx_hash", "kind", "sender", "receiver", "asset", "value", "repeat")


def _transactions(transfers: Iterable[Transfer]) -> Iterator[Group]:
    """Transactions by their index. Those without one come just before what they could fund."""
    for _, in_block in groupby(sorted(transfers, key=_block), _block):
        if len(rows := list(in_block)) == 1:
            yield rows
            continue
        indexes = set(map(_tx_index, rows))
        if len(indexes) == len(rows) == len(set(map(_tx_hash, rows))) and None not in indexes:
            yield from ([row] for row in sorted(rows, key=_tx_index))  # the usual case, made fast
            continue
        rows.sort(key=identity)
        groups = [list(group) for _, group in groupby(rows, _tx_hash)]
        indexed = sorted((group for group in groups if _index(group) >= 0), key=_index)
        yield from _funded_first(indexed, [group for group in groups if _index(group) < 0])


def transactions(transfers: Iterable[Transfer]) -> Iterator[Group]:
    """In the order of a graph's edges: each transfer comes after those that could fund it."""
    for rows in _transactions(transfers):
        if len(rows) > 1:
            others = _funded_first([], [[row] for row in rows if row.kind != Kind.NORMAL])
            rows = [row for row in rows if row.kind == Kind.NORMAL] + [row for (row,) in others]
        yield rows


def in_order(transfers: Iterable[Transfer]) -> list[Transfer]:
    return [row for rows in transactions(transfers) for row in rows]


def _index(transaction: Group) -> int:
    for row in transaction:
        if row.tx_index is not None:
            return row.tx_index
    return -1


def _funded_first(fixed: list[Group], movable: list[Group]) -> list[Group]:
    """Keeps the order, but pulls each movable group ahead of the first that spends what it pays."""
    if not movable:
        return fixed
    funding = defaultdict(list)
    for group in movable:
        for row in group:
            funding[row.receiver, row.asset].append(group)
    ordered, seen = [], set()
    stack = [(group, False) for group in reversed(fixed + movable)]
    while stack:
        group, is_funded = stack.pop()
        if is_funded:
            ordered.append(group)
        elif id(group) not in seen:
            seen.add(id(group))
            stack.append((group, True))
            for row in group:
                stack += [
                    (payer, False) for payer in funding.pop((row.sender, row.asset), [])[::-1]
                ]
    return ordered
