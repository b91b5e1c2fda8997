"""Accounts that were seen to be active at some time, from which controls are drawn."""

from collections.abc import Iterable

import numpy as np

from scamgraph.detect.arrays import Array

Sighting = tuple[bytes, float, int]  # who, when, and how many payments it has at least


class Sightings:
    """Gives each account out once, and none that is `passed`, a set that others may add to."""

    def __init__(self, passed: set[bytes], random: np.random.Generator) -> None:
        self._passed, self._random = passed, random
        self._seen: list[Sighting] = []
        self._times: Array = np.empty(0)
        self._sizes: Array = np.empty(0)
        self.given: set[bytes] = set()
        self.useful = 0  # of those given

    def promise(self) -> float:
        """A guess at the share of its accounts that are useful, by Thompson's sampling."""
        return self._random.beta(1 + self.useful, 1 + len(self.given) - self.useful)

    def add(self, sightings: Iterable[Sighting]) -> None:
        fresh = (each for each in (*self._seen, *sightings) if each[0] not in self._passed)
        self._seen = sorted(fresh, key=lambda each: (each[1], each[0]))
        self._times = np.array([each[1] for each in self._seen], np.float64)
        self._sizes = np.array([each[2] for each in self._seen], np.float64)

    def take(self, first: float, last: float, most_payments: float) -> bytes | None:
        """A random account that was seen between two times, and is not known to be busier."""
        start, end = np.searchsorted(self._times, [first, last])
        for row in self._random.permutation(
            start + np.flatnonzero(self._sizes[start:end] <= most_payments)
        ):
            if (address := self._seen[row][0]) not in self._passed:
                self._passed.add(address)
                self.given.add(address)
                return address
        return None
