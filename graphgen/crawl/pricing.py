"""Fills a market with the prices of the transfers that a crawl reads."""

import asyncio
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from functools import cache

from sqlalchemy import Connection

from graphgen.rules.market import Market
from graphgen.store.assets import load_assets
from graphgen.store.scope import Scope
from graphgen.store.summary_records import BorrowedPrice
from ingest.asset import is_nft
from ingest.prices.book import Price, PriceBook
from ingest.prices.stored import AssetDay, date_of
from ingest.store.database import Store
from ingest.store.tokens import listed_tokens, load_tokens
from ingest.transfer import DAY, ETH, Transfer


class Pricing:
    def __init__(self, store: Store, market: Market, book: PriceBook) -> None:
        self.market = market
        self._store, self._book = store, book
        self._seen: set[AssetDay] = set()
        self._borrowed: dict[AssetDay, Price] = {}
        self._turn = asyncio.Lock()

    @property
    def problem(self) -> str | None:
        """Why prices that exist could not be had."""
        return self._book.problem and (
            f"Prices cannot be had. {self._book.problem} To go on without them, set "
            "SCAMGRAPH_PRICE_URL=none."
        )

    async def cover(self, transfers: Iterable[Transfer]) -> None:
        days = _days_of(transfers)
        async with self._turn:
            wanted = days - self._seen
            self._seen |= wanted
            if found := await self._book.prices(wanted):
                self._take_in(found)

    def borrowed(self, db: Connection, transfers: Iterable[Transfer]) -> list[BorrowedPrice]:
        """The days of these transfers that go by another day's price."""
        used = self._borrowed.keys() & _days_of(transfers) if self._borrowed else set()
        assets = load_assets(db, {asset for asset, _ in used}) if used else {}
        return [
            BorrowedPrice(
                date_of(day),
                assets[asset].id,
                assets[asset].symbol,
                date_of(price.day),
                price.refused_usd,
            )
            for asset, day in used
            for price in [self._borrowed[asset, day]]
        ]

    def _take_in(self, found: dict[AssetDay, Price]) -> None:
        with self._store.transaction() as db:
            tokens = load_tokens(db, {asset for asset, _ in found if asset})
        for (asset, day), price in found.items():
            decimals = 18 if asset == ETH else tokens[asset].decimals
            if decimals is not None:
                self.market.prices[asset, day] = price.usd / 10**decimals
                if price.day != day:
                    self._borrowed[asset, day] = price


def _days_of(transfers: Iterable[Transfer]) -> set[AssetDay]:
    return {(row.asset, row.timestamp // DAY) for row in transfers if row.value}


@asynccontextmanager
async def open_pricing(
    store: Store, scope: Scope, url: str | None, *, refetch: bool = False
) -> AsyncIterator[Pricing]:
    """With no URL, only stored prices are used."""
    options = scope.options

    @cache
    def floor(asset: bytes) -> int:
        if is_nft(asset):
            return 0
        with store.transaction() as db:
            return options.floor(18 if asset == ETH else load_tokens(db, [asset])[asset].decimals)

    with store.transaction() as db:
        chain, listed = scope.chain, {*scope.assets, *listed_tokens(db)}
    market = Market(
        listed, chain.wrapped_coin, None if options.min_value == "0" else floor, coin=chain.coin
    )
    service = None
    if url:
        from ingest.prices.service import PriceService  # httpx is slow to load

        service = PriceService(store, url, chain)
    try:
        yield Pricing(store, market, PriceBook(store, chain, service, refetch=refetch))
    finally:
        if service:
            await service.aclose()
