"""What every matcher is given, and what it gives."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from graphgen.rules.market import Market
from graphgen.rules.taint.counterparties import Counterparties
from graphgen.rules.taint.match import Match, Part, left_over
from graphgen.rules.taint.moves import Move


@dataclass(slots=True)
class Unmatched:
    """The parts of one transaction that no earlier matcher has explained."""

    move: Move
    sent: Sequence[Part]
    received: Sequence[Part]
    matches: list[Match] = field(default_factory=list)  # that explain the rest

    def take(self, match: Match) -> None:
        used = [*match.given, *match.got]
        self.sent, self.received = left_over(self.sent, used), left_over(self.received, used)
        self.matches.append(match)


class Matcher:
    """It is shown one address's transactions, in order."""

    looks_back = False  # at earlier transactions, which is done for a history's beginning only

    def __init__(self, beginning: Sequence[Move], market: Market, who: Counterparties) -> None:
        self._market, self._who = market, who

    def match(self, left: Unmatched) -> Iterable[Match]:
        """Each match is taken out of `left` before the next is asked for."""
        return ()

    def note(self, left: Unmatched) -> None:
        """Once every matcher has had its turn."""

    def finish(self) -> Iterable[Match]:
        """Those that only the whole history shows. They take their part ahead of the others."""
        return ()
