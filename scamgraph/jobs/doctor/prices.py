"""What a crawl assumes of the price service."""

from collections.abc import Sequence
from datetime import date
from functools import partial

from ingest.chains import MAINNET, Chain
from ingest.prices.judgement import OF_COIN
from ingest.prices.service import COIN_DAYS, PriceService
from ingest.prices.stored import date_of, day_of
from ingest.transfer import ETH
from scamgraph.jobs.doctor.trial import UNUSED_ADDRESS, Assumption, NothingToTryError, Trial, expect

_DAY, _ETHER_USD = day_of(date(2024, 3, 1)), 3_400
_TOLERANCE = 0.1

_vital = partial(
    Assumption, otherwise="broken", cure="Set price_url to another service, or to `none`."
)


class PriceTrial(Trial):
    def __init__(self, service: PriceService, chain: Chain) -> None:
        self._service, self._chain = service, chain

    def revive(self) -> None:
        self._service.endpoint.down = None

    @_vital("It answers.", cost="Every crawl is incomplete.")
    async def access(self) -> None:
        await self._prices(ETH, [_DAY])

    @_vital("It has the coin's past prices.", cost="Crawls are incomplete, or their dollars wrong.")
    async def coin(self) -> None:
        prices = await self._prices(ETH, range(_DAY - 1, _DAY + 2))
        expect(prices, f"It has no price of {self._chain.coin} near {date_of(_DAY)}.")
        if self._chain.coin_price_id == MAINNET.coin_price_id:
            _expect_near(prices, _ETHER_USD, "ETH")

    @_vital("It has the coin's recent prices.", cost="New thefts are incomplete.", needs=("coin",))
    async def recent(self) -> None:
        prices = await self._prices(ETH, self._service.days[-OF_COIN.days :])
        expect(prices, f"It has none of the last {OF_COIN.days} days.")

    @_vital("It gives many days at once.", cost="Crawls are incomplete.", needs=("coin",))
    async def many_days(self) -> None:
        days = range(_DAY - COIN_DAYS - OF_COIN.days, _DAY)
        given = len(await self._prices(ETH, days))
        expect(given > len(days) * 0.9, f"It gave {given} of {len(days)} days.")

    @Assumption(
        "It has tokens' prices.",
        "limited",
        cost="Tokens are in no dollar figure, and are followed by their shares.",
        cure="Set price_url to another service.",
    )
    async def tokens(self) -> None:
        dollar = next((t for t in self._chain.main_tokens if t.symbol == "USDC"), None)
        if dollar is None:
            raise NothingToTryError("No token of this chain is built in.")
        prices = await self._prices(dollar.address, range(_DAY - 1, _DAY + 2))
        expect(prices, f"It has no price of USDC near {date_of(_DAY)}.")
        _expect_near(prices, 1, "USDC")

    @_vital("It leaves out a token that it does not know.", cost="Spam stops or inflates a crawl.")
    async def unknown_tokens(self) -> None:
        expect(
            not await self._prices(UNUSED_ADDRESS, [_DAY]), "It has a price for what is no token."
        )

    async def _prices(self, asset: bytes, days: Sequence[int]) -> list[float]:
        return list(filter(None, (await self._service.ask({asset: days})).values()))


def _expect_near(prices: Sequence[float], usd: float, symbol: str) -> None:
    expect(
        any(abs(price / usd - 1) < _TOLERANCE for price in prices),
        f"It has ${prices[0]:,.6g} for {symbol} on {date_of(_DAY)}, when that was about ${usd:,}.",
    )
