"""Which day's price counts for a day: its own, unless that is missing or cannot be true."""

from collections.abc import Mapping
from typing import NamedTuple

_WITNESSES = 3  # the days on each side by which a price is judged


class Tolerance(NamedTuple):
    days: int  # how far from a day its neighbours are sought
    factor: float  # how far from them its price may be

    def around(self, day: int) -> range:
        return range(day - self.days, day + self.days + 1)


OF_COIN, OF_TOKEN = Tolerance(14, 5), Tolerance(3, 30)


def day_to_believe(quotes: Mapping[int, float], day: int, tolerance: Tolerance) -> int | None:
    """`quotes` are those around the day. Of two that are equally near, the earlier is taken."""
    nearest_first = sorted(quotes, key=lambda other: (abs(other - day), other))
    return next((one for one in nearest_first if not _is_spike(quotes, one, tolerance)), None)


def _is_spike(quotes: Mapping[int, float], day: int, tolerance: Tolerance) -> bool:
    """A real crash agrees with the days after it. A wrong price agrees with neither side."""
    days = sorted(quotes)
    place = days.index(day)
    sides = days[:place][-_WITNESSES:], days[place + 1 :][:_WITNESSES]
    levels = [sorted(quotes[other] for other in side) for side in sides if side]
    if sum(map(len, levels)) < 2:
        return False
    # With one side alone, such as today, a crash has yet to be borne out.
    factor = tolerance.factor if len(levels) == 2 else tolerance.factor**2
    low = min(side[(len(side) - 1) // 2] for side in levels)
    high = max(side[len(side) // 2] for side in levels)
    return not low / factor <= quotes[day] <= high * factor
