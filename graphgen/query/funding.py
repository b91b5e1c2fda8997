"""Says which earlier transfers paid for a traced one, and so by which path its money came."""

import math
from collections import defaultdict
from collections.abc import Collection, Container, Hashable, Iterable, Iterator
from functools import lru_cache
from itertools import takewhile
from typing import NamedTuple

from graphgen.query.steps import Lookup, Route, Step

_EMPTY = 1e-9  # of a balance: what is left by rounding


class Move(NamedTuple):
    """A transfer with both its ends."""

    step: Step
    sender: Hashable
    receiver: Hashable
    from_seed: bool
    to_seed: bool
    from_holder: bool  # the sender passes on what it holds, which a service does not

    @classmethod
    def into(cls, node: Hashable, step: Step, *, is_seed: bool = False) -> "Move":
        return cls(step, step.node, node, step.hop == 0, is_seed, _is_holder(step))


class Funding:
    def __init__(self, lookup: Lookup) -> None:
        self._lookup = lookup
        self._account = lru_cache(100_000)(self._read_account)

    def path(self, move: Move, known: Container[int] = ()) -> Route | None:
        """Back from a transfer to a seed, each time by the transfer that paid for most of it.

        It ends early at a position in `known`.
        """
        route: dict[int, Step] = {}
        at = move if move.step.traced else None
        while at and at.step.position not in route:
            route[at.step.position] = at.step
            if at.from_seed or at.step.position in known:
                return list(route.values())
            at = next(self._funders(at), None)
        return None

    def paths_from(
        self, seeds: Collection[Hashable], node: Hashable, effort: int
    ) -> dict[Hashable, Route]:
        """Back from the node to each seed that is found within `effort` transfers."""
        found: dict[Hashable, Route] = {}
        route: Route = []
        seen = set()
        last = takewhile(lambda step: step.traced, self._lookup(node, False, 0))
        choices: list[Iterator[Move]] = [(Move.into(node, step) for step in last)]
        while choices and effort and len(found) < len(seeds):
            effort -= 1
            del route[len(choices) - 1 :]
            if (move := next(choices[-1], None)) is None:
                choices.pop()
            elif move.step.position not in seen:
                seen.add(move.step.position)
                route.append(move.step)
                if not move.from_seed:
                    choices.append(self._funders(move))
                elif move.sender in seeds:
                    found.setdefault(move.sender, route.copy())
        return found

    def _funders(self, move: Move) -> Iterator[Move]:
        """The one that gave most comes first."""
        if move.from_holder and move.step.position in (account := self._account(move.sender)).paid:
            return (Move.into(move.sender, step) for step in account.funders(move.step))
        return self._converted(move)

    def _converted(self, move: Move) -> Iterator[Move]:
        """For value that changed its form: in a swap, in a protocol, or by being wrapped."""
        own, owner = move.step, move.sender if move.from_holder else move.receiver
        is_seed = move.to_seed and not move.from_holder

        def sent(steps: Iterable[Step]) -> list[Move]:
            return [Move(step, owner, step.node, is_seed, step.hop == 0, True) for step in steps]

        account = self._account(owner)
        if at_once := sent(s for s in account.sent if _is_beside(s, own)):
            return iter(at_once)
        if paid_in := [s for s in self._account(move.sender).received if _is_beside(s, own)]:
            return (Move.into(move.sender, step) for step in paid_in)
        given = [s for s in account.sent if s.position < own.position and not _is_holder(s)]
        given.sort(key=lambda step: (step.node != move.sender, -step.position))
        held = [s for s in account.received if s.position < own.position and s.asset != own.asset]
        return iter(sent(given) or [Move.into(owner, step) for step in reversed(held)])

    def _read_account(self, node: Hashable) -> "_Account":
        received, sent = (
            sorted(takewhile(lambda step: step.traced, self._lookup(node, forward, 0)))
            for forward in (False, True)
        )
        return _Account(received, sent)


class _Lots:
    """The traced value that an address received in one asset, since it last held none.

    A payment takes the same share of each lot, so their order by size never changes. A lot's
    weight is the logarithm of what is left of it, less that of the share left of them all.
    """

    def __init__(self) -> None:
        self.weighed: list[tuple[float, Step]] = []
        self.largest = self.balance = self.shrunk = 0.0
        self.first: Step | None = None

    def add(self, step: Step) -> None:
        weight = math.log(step.traced) - self.shrunk
        if self.first is None or weight > self.largest:
            self.largest, self.first = weight, step
        self.weighed.append((weight, step))
        self.balance += step.traced


class _Account:
    """An address's traced transfers, in the order in which they happened."""

    def __init__(self, received: list[Step], sent: list[Step]) -> None:
        self.received, self.sent = received, sent
        self.paid: dict[int, tuple[Step, _Lots, int]] = {}  # by the position of a payment
        held: defaultdict[int, _Lots] = defaultdict(_Lots)
        for step, is_received in sorted(
            [*((s, True) for s in received), *((s, False) for s in sent)],
            key=lambda pair: (pair[0].position, pair[1]),
        ):
            lots = held[step.asset]
            if is_received:
                lots.add(step)
            elif lots.first:
                self.paid[step.position] = lots.first, lots, len(lots.weighed)
                if (left := 1 - step.traced / lots.balance) < _EMPTY:
                    del held[step.asset]
                else:
                    lots.balance *= left
                    lots.shrunk += math.log(left)

    def funders(self, payment: Step) -> Iterator[Step]:
        first, lots, count = self.paid[payment.position]
        yield first
        yield from (step for _, step in sorted(lots.weighed[:count], key=lambda lot: -lot[0]))


def _is_holder(step: Step) -> bool:
    return step.expanded and step.stop in (None, "deposit")


def _is_beside(step: Step, other: Step) -> bool:
    return step.transaction == other.transaction and step.position != other.position
