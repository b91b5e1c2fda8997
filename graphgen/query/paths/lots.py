"""Which of an address's traced receipts each of its payments spent, by the graph's rule."""

import math
from collections import deque
from collections.abc import Callable, Iterator
from operator import itemgetter

from graphgen.query.paths.steps import Step

Spent = Callable[[], Iterator[Step]]  # gives the receipts, first the one that paid for most
_ROUNDING = 1e-9


class SharedLots:
    """A payment takes the same share of each lot, so their order by size never changes.

    A lot's weight is the logarithm of what is left of it, less that of the share left of them all.
    """

    def __init__(self) -> None:
        self._lots: list[tuple[float, Step]] = []
        self._largest: tuple[float, Step] | None = None
        self._balance = self._shrunk = 0.0

    def add(self, receipt: Step) -> None:
        lot = math.log(receipt.traced) - self._shrunk, receipt
        self._largest = max(self._largest or lot, lot, key=itemgetter(0))
        self._lots.append(lot)
        self._balance += receipt.traced

    def spend(self, payment: Step) -> Spent | None:
        if not (largest := self._largest):
            return None
        lots, count, left = self._lots, len(self._lots), 1 - payment.traced / self._balance
        if left < _ROUNDING:
            self._lots, self._largest, self._balance, self._shrunk = [], None, 0, 0
        else:
            self._balance *= left
            self._shrunk += math.log(left)

        def spent() -> Iterator[Step]:
            yield largest[1]  # which is all that most callers want
            yield from _largest_first(lots[:count])

        return spent


class QueuedLots:
    """A payment uses up the oldest lots, or the newest."""

    def __init__(self, *, newest_first: bool) -> None:
        self._lots: deque[tuple[float, Step]] = deque()
        self._put = self._lots.appendleft if newest_first else self._lots.append

    def add(self, receipt: Step) -> None:
        self._put((receipt.traced, receipt))

    def spend(self, payment: Step) -> Spent | None:
        due, parts = payment.traced, []
        while self._lots and due > payment.traced * _ROUNDING:
            left, receipt = self._lots.popleft()
            parts.append((min(left, due), receipt))
            if left - due > left * _ROUNDING:
                self._lots.appendleft((left - due, receipt))
            due -= left
        return (lambda: _largest_first(parts)) if parts else None


Lots = SharedLots | QueuedLots


def new_lots(rule: str) -> Lots:
    return SharedLots() if rule == "haircut" else QueuedLots(newest_first=rule == "lifo")


def _largest_first(lots: list[tuple[float, Step]]) -> Iterator[Step]:
    return (receipt for _, receipt in sorted(lots, key=itemgetter(0), reverse=True))
