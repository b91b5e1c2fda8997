"""Says which earlier transfers paid for a traced one, and so by which path its money came."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Container, Hashable, Iterable, Iterator
from functools import lru_cache
from itertools import takewhile
from typing import NamedTuple

from graphgen.query.paths.lots import Lots, Spent, new_lots
from graphgen.query.paths.steps import Lookup, Route, Step

TRANSFERS_TO_TRY = 20_000
_POOLS = ("hub", "mixer", "exchange", "bridge")  # traced value leaves them only by a followed lead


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
    def __init__(self, lookup: Lookup, rule: str) -> None:
        self._lookup, self._rule = lookup, rule
        self._account = lru_cache(100_000)(self._read_account)
        self._traced = lru_cache(100_000)(self._read_traced)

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
            at = next(self.funders(at), None)
        return None

    def paths_from(self, seeds: Collection[Hashable], node: Hashable) -> dict[Hashable, Route]:
        """Back from the node to each of the seeds that a search of bounded length finds."""
        found: dict[Hashable, Route] = {}
        route: Route = []
        seen, effort = set(), TRANSFERS_TO_TRY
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
                    choices.append(self.funders(move))
                    continue
                if move.sender in seeds:
                    found.setdefault(move.sender, route.copy())
                choices.append(self._paid_to_seed(move))
        return found

    def _paid_to_seed(self, payment: Move) -> Iterator[Move]:
        """Money that passes through a second seed stays the first one's."""
        own = payment.step
        earlier = _before(self._traced(payment.sender, False), own)
        yield from _into(payment.sender, (step for step in earlier if step.asset == own.asset))

    def funders(self, move: Move) -> Iterator[Move]:
        """The transfers that paid for this one, first the one that gave most."""
        own = move.step
        if move.from_holder:
            account = self._account(move.sender)
            beside = account.beside(own, sent=False)
            if passed := [s for s in beside if s.asset == own.asset and s.node != move.receiver]:
                return _into(move.sender, passed)
            if spent := account.paid.get(own.position):
                return _into(move.sender, spent())
        return self._converted(move)

    def _converted(self, move: Move) -> Iterator[Move]:
        """For value that changed its form: in a swap, in a protocol, or by being wrapped."""
        own, owner = move.step, move.sender if move.from_holder else move.receiver
        account, is_seed = self._account(owner), move.to_seed and not move.from_holder

        def sent(steps: Iterable[Step]) -> Iterator[Move]:
            return (Move(step, owner, step.node, is_seed, step.hop == 0, True) for step in steps)

        def readings() -> Iterator[Iterator[Move]]:
            """The likeliest first."""
            yield sent(account.beside(own, sent=True))
            sender = self._account(move.sender)
            yield _into(move.sender, sender.beside(own, sent=False))
            yield sent(step for step in _before(account.sent, own) if step.node == move.sender)
            if own.stop in _POOLS:
                yield _into(move.sender, _before(sender.received, own))
            yield sent(step for step in _before(account.sent, own) if not _is_holder(step))
            yield _into(owner, (s for s in _before(account.received, own) if s.asset != own.asset))

        for reading in readings():
            if first := next(reading, None):
                yield first
                yield from reading
                return

    def _read_account(self, node: Hashable) -> "_Account":
        return _Account(self._traced(node, False), self._traced(node, True), self._rule)

    def _read_traced(self, node: Hashable, forward: bool) -> list[Step]:
        return sorted(takewhile(lambda step: step.traced, self._lookup(node, forward, 0)))


class _Account:
    """An address's traced transfers, in the order in which they happened."""

    def __init__(self, received: list[Step], sent: list[Step], rule: str) -> None:
        self.received, self.sent = received, sent
        self.paid: dict[int, Spent | None] = {}  # by the position of a payment
        self._by_transaction: dict[tuple[Hashable, bool], list[Step]] = {}
        held = defaultdict[int, Lots](lambda: new_lots(rule))
        for step, is_sent in sorted([*((s, False) for s in received), *((s, True) for s in sent)]):
            self._by_transaction.setdefault((step.transaction, is_sent), []).append(step)
            if is_sent:
                self.paid[step.position] = held[step.asset].spend(step)
            else:
                held[step.asset].add(step)

    def beside(self, step: Step, *, sent: bool) -> list[Step]:
        """The others in the same transaction."""
        own = self._by_transaction.get((step.transaction, sent), ())
        return [other for other in own if other.position != step.position]


def _into(node: Hashable, steps: Iterable[Step]) -> Iterator[Move]:
    return (Move.into(node, step) for step in steps)


def _before(steps: list[Step], later: Step) -> Iterator[Step]:
    """The steps that came before `later`, the latest first."""
    return map(steps.__getitem__, reversed(range(bisect_left(steps, later[:1]))))


def _is_holder(step: Step) -> bool:
    return step.expanded and step.stop in (None, "deposit")
