"""Asks the price service for many assets and days at once, and stores what it gives."""

import asyncio
import logging
import math
import time
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import date, timedelta

import msgspec

from ingest.chains import Chain
from ingest.errors import ProviderError
from ingest.http.endpoint import Endpoint, raise_for_status
from ingest.http.limits import CallBudget
from ingest.http.secrets import parse_url
from ingest.http.transport import Reply, decode_json
from ingest.prices.stored import AssetDay, save_prices
from ingest.store.database import Store
from ingest.transfer import DAY, ETH

log = logging.getLogger(__name__)

LEAST_CONFIDENCE = 0.9
_EPOCH = date(1970, 1, 1)
_COIN_DAYS = 256  # nearly every day of the coin is wanted sooner or later, so it comes in runs
_LONGEST_QUERY = 5_000  # characters, once escaped
_ID_CHARACTERS, _DAY_CHARACTERS = 80, 13
_CALLS_PER_SECOND = 8
_DEAREST = 1e9  # dollars for one unit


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
        self._endpoint = Endpoint(store, base.copy_with(path=path), CallBudget(), rate=rate)
        self._store, self._chain = store, chain
        self._first_day = (chain.first_price_day - _EPOCH).days
        self._has_warned = False

    async def aclose(self) -> None:
        await self._endpoint.close()

    async def fetch(self, wanted: Collection[AssetDay]) -> None:
        """A token may have no price. The coin has one every day, so its lack is an error."""
        possible = range(self._first_day, int(time.time()) // DAY + 1)
        days: defaultdict[bytes, set[int]] = defaultdict(set)
        for asset, day in wanted:
            if day in possible:
                days[ETH if asset == self._chain.wrapped_coin else asset].add(day)
        coin_days = days.pop(ETH, set())
        runs = sorted({day - day % _COIN_DAYS for day in coin_days})
        batches = [{ETH: [d for d in range(r, r + _COIN_DAYS) if d in possible]} for r in runs]
        for batch in _batches(days):
            # A day of the coin in each batch tells an empty reply from tokens that are unknown.
            coin_days.add(day := next(iter(batch.values()))[0])
            batches.append(batch | {ETH: [day]})
        answers = await asyncio.gather(*map(self._ask, batches), return_exceptions=True)
        priced: set[int] = set()
        for answer in answers:
            if isinstance(answer, BaseException):
                raise answer
            priced |= answer
        if lacking := sorted(coin_days - priced):
            others = f", nor for {len(lacking) - 1:,} other days" if lacking[1:] else ""
            raise ProviderError(
                f"{self._endpoint.name} gave no usable price of {self._chain.coin} for "
                f"{_EPOCH + timedelta(lacking[0])}{others}: it was missing, not above zero, or of "
                "low confidence."
            )

    async def _ask(self, batch: Mapping[bytes, Sequence[int]]) -> set[int]:
        """Gives the days on which the coin got a price."""
        ids = {asset: self._chain.price_id(asset) for asset in batch}
        query = {ids[asset]: [day * DAY for day in days] for asset, days in batch.items()}
        reply = await self._endpoint.call(
            _parse, params={"coins": msgspec.json.encode(query).decode()}
        )
        series = {name.lower(): each.prices for name, each in reply.coins.items()}
        found: dict[AssetDay, float | None] = {}
        for asset, days in batch.items():
            points = _by_day(series.get(ids[asset], []), days)
            found |= {(asset, d): p.price for d, p in points.items() if self._is_sound(p, asset)}
            if asset != ETH and ids[asset] not in series:
                found |= {(asset, day): None for day in days}
        priced = {day for asset, day in found if asset == ETH}
        if priced:
            found |= {(self._chain.wrapped_coin, day): found[ETH, day] for day in priced}
            with self._store.transaction() as db:
                save_prices(db, found)
        return priced

    def _is_sound(self, point: _Point, asset: bytes) -> bool:
        is_sure = point.confidence is None or point.confidence >= LEAST_CONFIDENCE
        is_sound = is_sure and point.price is not None and 0 < point.price < _DEAREST
        if not is_sound and asset != ETH and not self._has_warned:
            self._has_warned = True
            log.warning(
                "%s gave prices that are not above zero, or of low confidence, as for %s. "
                "They count as missing.",
                self._endpoint.name,
                self._chain.price_id(asset),
            )
        return is_sound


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
