"""Asks the price service for many assets and days at once, and stores what it gives."""

import asyncio
import math
import time
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence, Set

import msgspec

from ingest.chains import Chain
from ingest.http.endpoint import Endpoint, raise_for_status
from ingest.http.limits import CallBudget
from ingest.http.secrets import parse_url
from ingest.http.transport import Reply, decode_json
from ingest.prices.judgement import OF_COIN
from ingest.prices.stored import AssetDay, date_of, day_of, save_prices
from ingest.store.database import Store
from ingest.transfer import DAY, ETH

LEAST_CONFIDENCE = 0.9
_CONFIDENCE_DAYS = 7  # whatever the day, the service gives the confidence of the present price
COIN_DAYS = 256  # nearly every day of the coin is wanted sooner or later, so it comes in runs
_LONGEST_QUERY = 5_000  # characters, once escaped
_ID_CHARACTERS, _DAY_CHARACTERS = 80, 13
_CALLS_PER_SECOND = 5
_DEAREST = 1e9  # dollars for one unit

Batch = Mapping[bytes, Sequence[int]]


class _Point(msgspec.Struct):
    timestamp: float
    price: float | None = None
    confidence: float | None = None


class _Series(msgspec.Struct):
    prices: list[_Point] = []


class _Reply(msgspec.Struct):
    coins: dict[str, _Series]


class PriceService:
    def __init__(self, store: Store, url: str, chain: Chain) -> None:
        base = parse_url(url)
        path = f"{base.path.rstrip('/')}/batchHistorical"
        rate = math.inf if base.host in ("127.0.0.1", "localhost") else _CALLS_PER_SECOND
        self.endpoint = Endpoint(store, base.copy_with(path=path), CallBudget(), rate=rate)
        self.name = self.endpoint.name
        self._store, self._chain = store, chain

    async def aclose(self) -> None:
        await self.endpoint.close()

    @property
    def days(self) -> range:
        """Those that can have a price."""
        return range(day_of(self._chain.first_price_day), int(time.time()) // DAY + 1)

    async def fetch(
        self, wanted: Collection[AssetDay], replacing: Set[AssetDay] = frozenset()
    ) -> None:
        """Stores prices, and that a day has none. Of stored prices, only `replacing` change."""
        possible, wrapped = self.days, self._chain.wrapped_coin

        def coin(first: int, last: int) -> Batch:
            """With the days before, lest all that is asked for lie in a gap."""
            return {ETH: [d for d in range(first - OF_COIN.days, last + 1) if d in possible]}

        days: defaultdict[bytes, set[int]] = defaultdict(set)
        for asset, day in wanted:
            if day in possible:
                days[ETH if asset == wrapped else asset].add(day)
        runs = sorted({day - day % COIN_DAYS for day in days.pop(ETH, ())})
        batches = [coin(run, run + COIN_DAYS - 1) for run in runs]
        for batch in _batches(days):
            # The coin in each batch tells an empty reply from tokens that are unknown.
            day = next(iter(batch.values()))[-1]
            batches.append({**batch, **coin(day, day)})
        replaced = {(ETH if asset == wrapped else asset, day) for asset, day in replacing}
        storing = (self._store_batch(batch, replaced) for batch in batches)
        for outcome in await asyncio.gather(*storing, return_exceptions=True):
            if outcome:
                raise outcome

    async def ask(self, batch: Batch) -> dict[AssetDay, float | None]:
        """One call. None where the service has no usable price."""
        asked: defaultdict[tuple[bytes, str], list[int]] = defaultdict(list)
        for asset, days in batch.items():
            for day in days:
                asked[asset, self._chain.price_id(asset, date_of(day))].append(day)
        query = {name: [day * DAY for day in days] for (_, name), days in asked.items()}
        reply = await self.endpoint.call(
            _parse, params={"coins": msgspec.json.encode(query).decode()}
        )
        series = {name.lower(): each.prices for name, each in reply.coins.items()}
        recent = self.days[-_CONFIDENCE_DAYS:]
        found: dict[AssetDay, float | None] = {}
        for (asset, name), days in asked.items():
            points = _by_day(series.get(name, []), days)
            found |= {(asset, day): _usable(points.get(day), day in recent) for day in days}
        return found

    async def _store_batch(self, batch: Batch, replaced: Set[AssetDay]) -> None:
        found = await self.ask(batch)
        if not any(found.values()):
            return
        with self._store.transaction() as db:
            for replace in (False, True):
                part = {key: usd for key, usd in found.items() if (key in replaced) == replace}
                wrapped = {(self._chain.wrapped_coin, d): part[a, d] for a, d in part if a == ETH}
                if part:
                    save_prices(db, part | wrapped, replace=replace)


def _usable(point: _Point | None, is_recent: bool) -> float | None:
    if point is None or point.price is None or not 0 < point.price < _DEAREST:
        return None
    is_doubtful = point.confidence is not None and point.confidence < LEAST_CONFIDENCE
    return None if is_recent and is_doubtful else point.price


def _parse(reply: Reply) -> _Reply:
    raise_for_status(reply)
    return decode_json(reply.body, _Reply)


def _by_day(points: Sequence[_Point], days: Sequence[int]) -> dict[int, _Point]:
    """The service answers each moment with the nearest price that it has, or leaves it out."""
    points = sorted(points, key=lambda point: point.timestamp)
    if len(points) == len(days):
        return dict(zip(days, points, strict=True))
    nearest = {round(point.timestamp / DAY): point for point in points}
    return {day: nearest[day] for day in days if day in nearest}


def _batches(days: Mapping[bytes, set[int]]) -> Iterator[dict[bytes, list[int]]]:
    batch: dict[bytes, list[int]] = {}
    size = 0
    for asset in sorted(days):
        for day in sorted(days[asset]):
            if size > _LONGEST_QUERY:
                yield batch
                batch, size = {}, 0
            size += _DAY_CHARACTERS + (0 if asset in batch else _ID_CHARACTERS)
            batch.setdefault(asset, []).append(day)
    if batch:
        yield batch
