"""Reads accounts with each transfer in dollars of its day, fetching the prices that are lacking."""

import time
from collections.abc import Collection
from contextlib import AsyncExitStack
from dataclasses import dataclass

import polars as pl

from ingest.address import parse_address, to_hex
from ingest.chains import Chain
from ingest.prices.book import PriceBook
from ingest.prices.stored import AssetDay, date_of, day_of, load_quotes
from ingest.store.database import stored_chain
from ingest.transfer import DAY, ETH, Kind
from scamgraph.detect.accounts import Accounts
from scamgraph.detect.ledger import DOLLAR_COINS, ETHER
from scamgraph.detect.stored import Ends, read_histories
from scamgraph.jobs.announcing import announce
from scamgraph.jobs.context import JobContext
from scamgraph.jobs.running import run_to_end

_PRICES = {"asset": pl.String, "day": pl.Int64, "price": pl.Float64, "lacking": pl.Boolean}


@dataclass(frozen=True)
class PricedAccounts:
    accounts: Accounts  # in the order of their addresses
    unpriced: list[str]  # left out, since a price that they need is missing
    why: str  # which price, and the cure


def read_priced(
    context: JobContext,
    ends: Ends,
    kinds: Collection[Kind],
    services: Collection[str],
    in_coins_too: bool = True,
) -> PricedAccounts:
    with context.store.transaction(snapshot=True) as db:
        chain, histories = stored_chain(db), read_histories(db, ends, kinds)
    day = (pl.col("timestamp") // DAY).clip(day_of(chain.first_price_day), int(time.time()) // DAY)
    moved = pl.when((pl.col("amount") > 0) & ~pl.col("failed"))
    histories = histories.with_columns(day=moved.then(day))
    days = histories.select("asset", "day").drop_nulls().unique()
    if in_coins_too:
        days = pl.concat([days, days.with_columns(asset=pl.lit(ETHER))]).unique()
    prices, problem = _prices(context, chain, days)
    rows = histories.join(prices, on=["asset", "day"], how="left", maintain_order="left")
    if in_coins_too:
        coin = prices.filter(asset=ETHER).select("day", coin_usd="price")
        rows = rows.join(coin, on="day", how="left", maintain_order="left")
        lacks_coin = pl.col("price").is_not_null() & pl.col("coin_usd").is_null()
        rows = rows.with_columns(pl.col("lacking") | lacks_coin)
    addresses = [*map(to_hex, sorted(ends))]
    gaps = rows.filter("lacking")
    unpriced = {*gaps["source"], *gaps["target"]}.intersection(addresses)
    priced = rows.with_columns(usd=pl.col("amount") * pl.col("price"))
    accounts = Accounts.of(
        priced.drop("day", "price", "lacking"),
        [a for a in addresses if a not in unpriced],
        services,
    )
    why = ""
    if unpriced:
        why = problem or (
            f"No price is stored for {date_of(gaps['day'].sort()[0])}, and none is fetched when "
            "offline, with no_sync, or with SCAMGRAPH_PRICE_URL=none."
        )
    return PricedAccounts(accounts, sorted(unpriced), why)


def _prices(
    context: JobContext, chain: Chain, days: pl.DataFrame
) -> tuple[pl.DataFrame, str | None]:
    """A price is `lacking` if it may well exist. Most tokens have none, which is no fault."""
    names = {name: ETH if name == ETHER else parse_address(name) for name in days["asset"].unique()}
    wanted = {(names[name], day): name for name, day in days.rows()}
    found, problem = run_to_end(_ask(context, chain, wanted))
    expected = wanted if problem else [key for key in wanted if key[0] in chain.tokens]
    with context.store.transaction() as db:
        unasked = {*expected} - load_quotes(db, expected).keys()
    rows = []
    for (asset, day), name in wanted.items():
        price = found.get((asset, day), 1.0 if name in DOLLAR_COINS else None)
        should_have = asset in (ETH, chain.wrapped_coin) or (asset, day) in unasked
        rows.append((name, day, price, price is None and should_have))
    return pl.DataFrame(rows, _PRICES, orient="row"), problem


async def _ask(
    context: JobContext, chain: Chain, wanted: Collection[AssetDay]
) -> tuple[dict[AssetDay, float], str | None]:
    async with AsyncExitStack() as stack:
        service = None
        if url := context.settings.price_service:
            from ingest.prices.service import PriceService  # httpx is slow to load

            announce(context.settings, context.store, distributed=False)
            service = PriceService(context.store, url, chain)
            stack.push_async_callback(service.aclose)
        book = PriceBook(context.store, chain, service)
        found = await book.prices(wanted)
    return {key: price.usd for key, price in found.items()}, book.problem
