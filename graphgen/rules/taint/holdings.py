"""What an address holds of one asset, and which of it each payment spends."""

from collections import deque
from collections.abc import Callable
from functools import partial, reduce
from typing import Protocol

from graphgen.rules.taint.amounts import Taint, merge, split


class Holding(Protocol):
    total: int
    traced: int

    def add(self, value: int, taint: Taint | None) -> None:
        """With a value of 0, the taint belongs to what was added last."""

    def spend(self, value: int) -> Taint | None:
        """Whatever is spent beyond what was seen to come in is not traced."""

    def remaining(self) -> Taint | None: ...


class Haircut:
    """Every payment carries the traced share of all that is held."""

    __slots__ = ("_taint", "total", "traced")

    def __init__(self) -> None:
        self.total = self.traced = 0
        self._taint: Taint | None = None

    def add(self, value: int, taint: Taint | None) -> None:
        self.total += value
        if taint:
            self.traced += taint.amount
            self._taint = merge(self._taint, taint)

    def spend(self, value: int) -> Taint | None:
        total, self.total = self.total, max(self.total - value, 0)
        if not self.traced:
            return None
        spent, self._taint = split(self._taint, _part(self.traced, value, total))
        self.traced = self._taint.amount if self._taint else 0
        return spent

    def remaining(self) -> Taint | None:
        return self._taint


class Lots:
    """Every payment spends whole receipts, the oldest or the newest first."""

    __slots__ = ("_lots", "_newest_first", "total", "traced")

    def __init__(self, newest_first: bool) -> None:
        self.total = self.traced = 0
        self._newest_first = newest_first
        self._lots: deque[tuple[int, Taint | None]] = deque()

    def add(self, value: int, taint: Taint | None) -> None:
        self.total += value
        self.traced += taint.amount if taint else 0
        if not value and self._lots:
            value, earlier = self._lots.pop()
            taint = merge(earlier, taint)
        self._lots.append((value, taint))

    def spend(self, value: int) -> Taint | None:
        lots, spent = self._lots, None
        take, put_back = (
            (lots.pop, lots.append) if self._newest_first else (lots.popleft, lots.appendleft)
        )
        self.total = max(self.total - value, 0)
        unspendable = None
        while value and lots:
            size, taint = take()
            part, rest = split(taint, _part(taint.amount, min(value, size), size) if taint else 0)
            spent = merge(spent, part)
            if size > value:
                put_back((size - value, rest))
            else:
                unspendable = merge(unspendable, rest)
            value -= min(value, size)
        self.traced -= spent.amount if spent else 0
        if unspendable:
            self.traced -= unspendable.amount
            self.add(0, unspendable)
        return spent

    def remaining(self) -> Taint | None:
        return reduce(merge, (taint for _, taint in self._lots), None)


def _part(traced: int, value: int, total: int) -> int:
    return min(traced * value // total if value < total else traced, value)


HOLDINGS: dict[str, Callable[[], Holding]] = {
    "haircut": Haircut,
    "fifo": partial(Lots, False),
    "lifo": partial(Lots, True),
}
