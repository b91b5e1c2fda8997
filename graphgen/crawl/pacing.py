"""Spreads the rounds of a running refresh over what is left of the day's quota."""

from collections import deque
from statistics import median_low

from ingest.fetch.source import Capabilities

_SHARE_OF_QUOTA = 0.8  # the rest is for the user's own commands
_ROUNDS_REMEMBERED = 5


class Pacing:
    def __init__(self, every: float) -> None:
        self._every = every
        self._costs = deque([0], _ROUNDS_REMEMBERED)

    def note(self, calls: int) -> None:
        self._costs.append(calls)

    def seconds(self, able: Capabilities | None) -> float:
        """From the start of one round to the start of the next.

        It goes by the usual cost, so that the round which finds news is not followed by hours of
        silence. What such a round took is spread over the rest of the day.
        """
        if not able or able.left_today is None or able.resets_in is None:
            return self._every
        usual = median_low(self._costs)
        rounds_left = _SHARE_OF_QUOTA * able.left_today / max(usual, 1)
        return max(self._every, able.resets_in / max(rounds_left, 1))
