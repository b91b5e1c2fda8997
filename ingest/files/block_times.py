"""Which blocks go with which times on a chain: to refuse another chain's rows, and to estimate."""

import time
from bisect import bisect_right
from collections.abc import Sequence
from datetime import UTC, datetime

from sqlalchemy import Connection

from ingest.chains import Chain
from ingest.store.coverage import FILE_ORIGIN
from ingest.store.database import driver
from ingest.transfer import DAY

Point = tuple[int, int]  # a block and its time
_TEST_BLOCKS = 2_000_000  # a local test chain starts at block 0 today, under any chain's id
_MOST_BLOCKS_A_SECOND = 5
_MERGE = 15_537_394

_MAINNET = (
    (0, 1438269973),
    (1_000_000, 1455404053),
    (2_000_000, 1470173578),
    (3_000_000, 1484475035),
    (4_000_000, 1499633567),
    (4_370_000, 1508131331),
    (5_000_000, 1517319693),
    (6_000_000, 1532118564),
    (7_000_000, 1546466952),
    (8_000_000, 1561100149),
    (9_000_000, 1574706444),
    (10_000_000, 1588598533),
    (11_000_000, 1601957824),
    (12_000_000, 1615234816),
    (13_000_000, 1628632419),
    (14_000_000, 1642114795),
    (15_000_000, 1655778535),
    (15_537_394, 1663224179),
    (17_000_000, 1680911891),
    (18_000_000, 1693066895),
    (22_431_084, 1746612311),
)
# By chain id. Optimism (since Bedrock) and Base make a block every two seconds exactly.
_POINTS: dict[int, Sequence[Point]] = {
    1: _MAINNET,
    10: ((105_235_063, 1686068903), (105_235_064, 1686068905)),
    8453: ((0, 1686789347), (1, 1686789349)),
}
# BNB Chain, Polygon and Arbitrum have been far ahead of mainnet's block numbers since the Merge.
_AHEAD_OF_MAINNET = (56, 137, 42161)
_NEWEST = "SELECT block, timestamp FROM transfers WHERE {} ORDER BY block DESC LIMIT 1"
_FETCHED = f"""origin <> '{FILE_ORIGIN}'
    AND EXISTS (SELECT FROM coverage WHERE origin <> '{FILE_ORIGIN}')"""


class Clock:
    """`fetched` is the newest row from a provider, and `newest` that from anywhere."""

    def __init__(self, chain: Chain, fetched: Point | None = None, newest: Point | None = None):
        self._chain, self._fetched = chain, fetched
        points = _POINTS.get(chain.listed_as, ())
        self._blocks, self._times = [b for b, _ in points], [t for _, t in points]
        self._is_charted = chain.id in _POINTS and (fetched is None or self._fits(*fetched))
        # Rows of the real chain are stored already, so it is no test chain's database.
        self._is_real = newest is not None and newest[0] >= _TEST_BLOCKS and self._fits(*newest)
        self._tomorrow = int(time.time()) + DAY

    @classmethod
    def of(cls, db: Connection, chain: Chain) -> "Clock":
        found = (driver(db).execute(_NEWEST.format(rows)).fetchone() for rows in (_FETCHED, "true"))
        return cls(chain, *found)

    def estimate_time(self, block: int) -> int:
        return _interpolate(block, self._charted(self._blocks), self._times)

    def estimate_block(self, timestamp: int) -> int:
        return max(_interpolate(timestamp, self._charted(self._times), self._blocks), 0)

    def check(self, block: int, timestamp: int | None) -> str | None:
        """Raises ValueError if the chain cannot have this block, or not at this time.

        Returns a remark if the block can only be a test chain's.
        """
        name, hint = self._chain.name, ""
        if (timestamp or 0) > self._tomorrow:
            raise ValueError(f"its time, {_day(timestamp or 0)}, lies in the future")
        if not self._is_charted:
            if self._follows_fetched(block, timestamp) and not self._lags(block, timestamp):
                return None
        elif timestamp is None:
            if self.estimate_time(block) <= self._tomorrow:
                return None
        elif self._fits(block, timestamp):
            return None
        elif block < _TEST_BLOCKS and not self._is_real:
            return f"blocks and times do not fit {name}, and are taken for a test chain's"
        if self._is_charted:
            moment = timestamp or self._tomorrow - DAY
            hint = f", which was near block {self.estimate_block(moment):,} on {_day(moment)}"
        raise ValueError(
            f"block {block:,}{f' on {_day(timestamp)}' if timestamp else ''} cannot be of this "
            f"database's chain, {name}{hint}. If the file is of another, pass --chain"
        )

    def _fits(self, block: int, timestamp: int) -> bool:
        """Whether the time is near the chart's. The chart is the chain's entry in `_POINTS`."""
        if not self._blocks or block < self._blocks[0]:
            return not self._blocks or timestamp <= self._times[0]
        # Mining was irregular, and datasets guess its pace. Since then, only missed slots add up.
        slack = 60 * DAY if self._chain.id == 1 and block < _MERGE else 2 * DAY
        estimate = self.estimate_time(block)
        drift = max(estimate - self._times[-1], 0) // 100 if self._chain.id == 1 else 0
        return -slack - drift <= timestamp - estimate <= slack + 3 * drift

    def _follows_fetched(self, block: int, timestamp: int | None) -> bool:
        if self._fetched is None:
            return True
        blocks, seconds = block - self._fetched[0], (timestamp or self._tomorrow) - self._fetched[1]
        if blocks <= 0:
            return timestamp is None or seconds <= DAY
        return blocks <= (seconds + DAY) * _MOST_BLOCKS_A_SECOND

    def _lags(self, block: int, timestamp: int | None) -> bool:
        """Whether the block is no further than mainnet's, on a chain that is far ahead of it."""
        if self._chain.id not in _AHEAD_OF_MAINNET or block < _MERGE or timestamp is None:
            return False
        return timestamp > _interpolate(block, *zip(*_MAINNET, strict=True)) - 2 * DAY

    def _charted(self, points: list[int]) -> list[int]:
        if not points:
            raise ValueError(f"on {self._chain.name}, a row needs both its block and its time")
        return points


def _day(timestamp: int) -> str:
    return f"{datetime.fromtimestamp(min(timestamp, 2**37), UTC):%Y-%m-%d}"


def _interpolate(x: int, xs: Sequence[int], ys: Sequence[int]) -> int:
    right = min(max(bisect_right(xs, x), 1), len(xs) - 1)
    left = right - 1
    return ys[left] + (x - xs[left]) * (ys[right] - ys[left]) // (xs[right] - xs[left])
