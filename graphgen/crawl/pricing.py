"""Fills a market with the prices of the transfers that a crawl reads."""

import asyncio
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from functools import cache
from typing import TYPE_CHECKING

from graphgen.rules.market import Market
from graphgen.store.scope import Scope
from ingest.errors import ProviderError
from ingest.prices.stored import AssetDay, load_prices
from ingest.store.database import Store
from ingest.store.tokens import listed_tokens, load_tokens
from ingest.transfer import DAY, ETH, Transfer

if TYPE_CHECKING:
    from ingest.prices.service import PriceService


class Pricing:
    def __init__(self, store: Store, market: Market, service: "PriceService | None") -> None:
        self.market = market
        self.problem: str | None = None  # why prices that exist could not be had
        self._store, self._service = store, service
        self._seen: set[AssetDay] = set()
        self._turn = asyncio.Lock()

    async def cover(self, transfers: Iterable[Transfer]) -> None:
        days = {(row.asset, row.timestamp // DAY) for row in transfers if row.value}
        async with self._turn:
            wanted = days - self._seen
            self._seen |= wanted
            unknown = wanted and self._load(wanted)
            if unknown and self._service and not self.problem:
                try:
                    await self._service.fetch(unknown)
                except ProviderError as error:
                    self.problem = (
                        f"Prices cannot be had. {error} To go on without them, set "
                        "SCAMGRAPH_PRICE_URL=none."
                    )
                self._load(unknown)

    def _load(self, wanted: set[AssetDay]) -> set[AssetDay]:
        """Gives those that the store knows nothing of."""
        with self._store.transaction() as db:
            found = load_prices(db, wanted)
            tokens = load_tokens(db, {asset for (asset, _), usd in found.items() if asset and usd})
        for (asset, day), usd in found.items():
            decimals = usd and (18 if asset == ETH else tokens[asset].decimals)
            if usd and decimals is not None:
                self.market.prices[asset, day] = usd / 10**decimals
        return wanted - found.keys()


@asynccontextmanager
async def open_pricing(store: Store, scope: Scope, url: str | None) -> AsyncIterator[Pricing]:
    """With no URL, only stored prices are used."""
    options = scope.options

    @cache
    def floor(asset: bytes) -> int:
        with store.transaction() as db:
            return options.floor(18 if asset == ETH else load_tokens(db, [asset])[asset].decimals)

    with store.transaction() as db:
        chain, listed = scope.chain, {*scope.assets, *listed_tokens(db)}
    market = Market(listed, chain.wrapped_coin, None if options.min_value == "0" else floor)
    service = None
    if url:
        from ingest.prices.service import PriceService  # httpx is slow to load

        service = PriceService(store, url, chain)
    try:
        yield Pricing(store, market, service)
    finally:
        if service:
            await service.aclose()
