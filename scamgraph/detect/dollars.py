"""The ledger in dollars of the day, in which a payment looks the same in any asset."""

from collections.abc import Iterable
from typing import Self

import polars as pl

from scamgraph.detect.arrays import Array
from scamgraph.detect.ledger import COLUMNS, ETHER, TRIFLE, Ledger, by_account, number_parties

CHEAP_USD = 2.1  # anyone can afford to send this much, and a day's price is not exact
NOMINAL_COIN_USD = 1_000.0
LEAST_RECEIPT_SHARE = 0.01  # in a token with no price: of the most that the account sent of it

_IS_OUT, _IS_PRICED = pl.col("outgoing"), pl.col("usd").is_not_null()
_HOLDING = "account", "contract"


class DollarLedger(Ledger):
    """Made from transfers with a column `usd`. It holds no row that a stranger can add cheaply.

    A token with no price counts, without a value, if the account chose it by calling its contract.
    A column `coin_usd`, with the coin's price on each transfer's day, allows `in_coins`.
    """

    in_dollars = True

    @classmethod
    def of(cls, transfers: pl.DataFrame, addresses: Iterable[str]) -> Self:
        is_token, amount = pl.col("kind") == "token", pl.col("amount").fill_null(0)
        is_call = (pl.col("kind") == "normal") & (amount == 0) & ~pl.col("failed")
        moved = ~pl.col("failed") & (amount > 0) & (pl.col("source") != pl.col("target"))
        has_coin = "coin_usd" in transfers.columns
        names, facts = number_parties(
            transfers.select(
                "source",
                "target",
                "usd",
                "failed",
                amount,
                time="timestamp",
                coin_scale=NOMINAL_COIN_USD / pl.col("coin_usd") if has_coin else 1.0,
                contract=pl.when(is_call).then("target").otherwise("asset"),
                call=is_call,
                moved=moved.fill_null(False),
                token=is_token,
                internal=pl.col("kind") == "internal",
            )
        )
        wanted = pl.Series(list(addresses), dtype=pl.String)
        numbers = wanted.cast(pl.Enum(names), strict=False).to_physical()
        return cls(_valued(_without_spam(by_account(facts, numbers, "usd"))), len(wanted))

    @classmethod
    def empty(cls) -> Self:
        return cls.of(pl.DataFrame(schema=COLUMNS | {"usd": pl.Float64()}), [])

    @property
    def value(self) -> Array:
        return self["usd"]

    @property
    def steady(self) -> Array:
        """Each asset keeps the price at which the account first met it. With each day's price,
        what a sweep seems to leave behind would tell a rising market from a falling one."""
        return self["steady"]

    def in_coins(self) -> Self:
        usd, steady = pl.col("usd") * pl.col("coin_scale"), pl.col("steady") * pl.col("first_scale")
        return type(self)(self.rows.with_columns(usd, steady), self.size)


def _without_spam(rows: pl.DataFrame) -> pl.DataFrame:
    is_send = _IS_OUT & pl.col("moved")
    is_chosen = (_IS_OUT & pl.col("call")).any().over(_HOLDING)
    last_sent, most_sent = (
        pl.when(is_send).then(name).max().over(_HOLDING) for name in ("time", "amount")
    )
    is_passed_on = (pl.col("time") <= last_sent) & (
        pl.col("amount") >= LEAST_RECEIPT_SHARE * most_sent
    )
    # An account cannot act until it has gas, so what first gave it some was no stranger's whim.
    is_act = _IS_OUT & ~pl.col("token") & ~pl.col("internal")
    is_early = (is_act.cum_sum() == 0) & is_act.any()
    gas = pl.when(is_early & pl.col("moved") & (pl.col("contract") == ETHER)).then("amount")
    is_first_gas = (pl.int_range(pl.len()) == gas.arg_max()).over("account")
    counts = (
        pl.when(_IS_PRICED)
        .then(_IS_OUT | (pl.col("usd") > CHEAP_USD) | (is_first_gas & (pl.col("amount") > TRIFLE)))
        .otherwise(is_chosen & (_IS_OUT | is_passed_on))
    )
    rows = rows.with_columns(paid=pl.col("moved") & counts.fill_null(False))
    # Sending a token takes a call to its contract, which is no second act.
    carries = pl.col("call") & (_IS_OUT & pl.col("paid")).any().over(*_HOLDING, "time")
    return rows.filter(pl.col("paid") | (is_act & ~carries))


def _valued(rows: pl.DataFrame) -> pl.DataFrame:
    is_valued = pl.col("paid") & _IS_PRICED
    price = pl.when(is_valued).then(pl.col("usd") / pl.col("amount"))
    first_price = price.drop_nulls().first().over(_HOLDING)
    first_scale = pl.when(is_valued).then("coin_scale").drop_nulls().first().over("account")

    def if_valued(value: pl.Expr) -> pl.Expr:
        return pl.when(is_valued).then(value).otherwise(0.0)

    return rows.select(
        *("account", "party", "time", "outgoing", "paid", "token", "internal", "failed"),
        usd=if_valued(pl.col("usd")),
        steady=if_valued(pl.col("amount") * first_price),
        ether=if_valued(pl.col("amount") * (pl.col("contract") == ETHER)),
        coin_scale=if_valued(pl.col("coin_scale")),
        first_scale=if_valued(first_scale),
        dust=False,
        fee=0.0,
    )
