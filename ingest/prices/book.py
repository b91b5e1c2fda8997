"""The prices that one run goes by: from the store, from the service, and judged."""

from collections import defaultdict
from collections.abc import Collection
from typing import TYPE_CHECKING, NamedTuple

from ingest.asset import is_nft
from ingest.chains import Chain
from ingest.errors import ProviderError
from ingest.prices.judgement import OF_COIN, OF_TOKEN, Tolerance, day_to_believe
from ingest.prices.stored import AssetDay, Quote, date_of, load_quotes
from ingest.store.database import Store
from ingest.transfer import ETH

if TYPE_CHECKING:
    from ingest.prices.service import PriceService


class Price(NamedTuple):
    usd: float  # for one whole unit
    day: int  # whose price it is
    refused_usd: float | None = None  # the wanted day's own, where that was not believed


class PriceBook:
    def __init__(
        self, store: Store, chain: Chain, service: "PriceService | None", *, refetch: bool = False
    ) -> None:
        self.problem: str | None = None  # why prices that exist could not be had
        self._store, self._service, self._refetch = store, service, refetch
        self._coins, self._symbol = (ETH, chain.wrapped_coin), chain.coin
        self._quotes: defaultdict[bytes, dict[int, Quote]] = defaultdict(dict)
        self._asked: set[AssetDay] = set()
        self._failure: str | None = None

    async def prices(self, wanted: Collection[AssetDay]) -> dict[AssetDay, Price]:
        """Leaves out what has no price."""
        wanted = [key for key in wanted if not is_nft(key[0])]  # no service prices one
        around = {(a, near) for a, day in wanted for near in self._tolerance(a).around(day)}
        self._load({(asset, day) for asset, day in around if day not in self._quotes[asset]})
        if (service := self._service) and not self.problem:
            possible = service.days
            await self._fetch(service, wanted, {key for key in around if key[1] in possible})
            if lacking := [key for key in wanted if key[1] in possible and self._is_lacking(*key)]:
                self.problem = self._failure or (
                    f"{service.name} gave no usable price of {self._symbol} for "
                    f"{date_of(min(day for _, day in lacking))}, nor for a day near it."
                )
        return {key: price for key in wanted if (price := self._price(*key))}

    async def _fetch(
        self, service: "PriceService", wanted: Collection[AssetDay], around: set[AssetDay]
    ) -> None:
        """Each day is asked for once in a run. A stored price is replaced only with cause."""
        doubted = around if self._refetch else around & {k for k in wanted if self._is_doubted(*k)}
        due = {key for key in around - self._asked if key in doubted or self._is_due(*key)}
        if due and not self._failure:
            self._asked |= due
            try:
                await service.fetch(due, replacing=due & doubted)
            except ProviderError as error:
                self._failure = str(error)
            self._load(due)
        if self._refetch:
            self.problem = self._failure

    def _load(self, keys: Collection[AssetDay]) -> None:
        if keys:
            with self._store.transaction() as db:
                for (asset, day), quote in load_quotes(db, keys).items():
                    self._quotes[asset][day] = quote

    def _price(self, asset: bytes, day: int) -> Price | None:
        """Another day stands in only for one that the service was asked about."""
        known, tolerance = self._quotes[asset], self._tolerance(asset)
        if day not in known:
            return None
        near = {d: usd for d in tolerance.around(day) if d in known and (usd := known[d].usd)}
        believed = day_to_believe(near, day, tolerance)
        if believed is None:
            return None
        return Price(near[believed], believed, None if believed == day else known[day].usd)

    def _is_due(self, asset: bytes, day: int) -> bool:
        quote = self._quotes[asset].get(day)
        return quote is None or quote.is_due

    def _is_doubted(self, asset: bytes, day: int) -> bool:
        """A token may have no price. The coin has one every day."""
        quote = self._quotes[asset].get(day)
        if quote is None or (quote.usd is None and asset not in self._coins):
            return False
        price = self._price(asset, day)
        return price is None or price.day != day

    def _is_lacking(self, asset: bytes, day: int) -> bool:
        if asset in self._coins:
            return self._price(asset, day) is None
        return day not in self._quotes[asset]

    def _tolerance(self, asset: bytes) -> Tolerance:
        return OF_COIN if asset in self._coins else OF_TOKEN
