"""Transfers seen from each account's side, in time order: what every feature is computed from."""

from collections.abc import Iterable
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from ingest.address import to_hex
from ingest.chains import NAMED_CHAINS
from scamgraph.detect.arrays import Array, Groups

HOUR, DAY = 3_600, 86_400
ETHER = "ETH"
_TOKENS = [token for chain in NAMED_CHAINS for token in chain.main_tokens]
LISTED = [to_hex(token.address) for token in _TOKENS]

# Poisoners send less than this to any active account, from ever new addresses.
DUST, DOLLAR_DUST = 2e-5, 0.1
# Models also pass over ether that costs a stranger little: any receipt up to the first amount,
# and one up to the second that is under this share of the account's largest payment.
TRIFLE, SMALL_RECEIPT, SMALL_SHARE = 1e-4, 1e-3, 0.1
DOLLAR_COINS = [to_hex(t.address) for t in _TOKENS if t.symbol in ("USDT", "USDC", "DAI")]
# What detection reads of a transfer.
COLUMNS = pl.Schema(
    {
        "source": pl.String(),
        "target": pl.String(),
        "asset": pl.String(),
        "amount": pl.Float64(),
        "timestamp": pl.Int64(),
        "kind": pl.String(),
        "gas_used": pl.Int64(),
        "gas_price": pl.Int64(),
        "failed": pl.Boolean(),
    }
)


def is_payment(transfers: pl.DataFrame) -> pl.Expr:
    """Rows that moved real value. Anyone can forge the others into an account's history."""
    if "failed" not in transfers.columns:  # a graph's edges, which all count
        return pl.lit(True)
    return (
        ~pl.col("failed")
        & (pl.col("amount").fill_null(0) > 0)
        & (pl.col("source") != pl.col("target"))
        & pl.col("asset").is_in([ETHER, *LISTED])
    )


def touches(addresses: list[str]) -> pl.Expr:
    """Rows that one of the addresses sent or received."""
    return pl.any_horizontal(pl.col("source", "target").is_in(addresses))


def number_parties(transfers: pl.DataFrame) -> tuple[pl.Series, pl.DataFrame]:
    """The addresses in order, and the transfers with each end replaced by its place among them.

    A missing end becomes -1. Each end is hashed once: a cast to an Enum takes twice as long.
    """
    ends = pl.concat([transfers["source"], transfers["target"]]).to_frame("name").with_row_index()
    ends = ends.with_columns(first=pl.col("index").first().over("name"))
    named = ends.filter(pl.col("index") == pl.col("first")).drop_nulls().sort("name")
    places = np.full(len(ends), -1, np.int32)
    places[named["index"]] = np.arange(len(named))
    source, target = np.split(places[ends["first"]], 2)
    return named["name"], transfers.with_columns(source=source, target=target)


def by_account(facts: pl.DataFrame, numbers: pl.Series, size: str) -> pl.DataFrame:
    """A row for each end of a transfer that is one of the numbered accounts, in time order."""
    accounts = numbers.cast(pl.Int32).to_frame("own").with_row_index("account")
    sent = facts.rename({"source": "own", "target": "party"}).with_columns(outgoing=True)
    received = facts.filter(pl.col("source") != pl.col("target"))
    received = received.rename({"target": "own", "source": "party"})
    ends = [sent, received.with_columns(outgoing=False).select(sent.columns)]
    rows = pl.concat(end.join(accounts, on="own").drop("own") for end in ends)
    # Within a block the order is not stored: money is taken to arrive before it leaves.
    order = ["account", "time", "outgoing", size, "party"]
    return rows.cast({"account": pl.Int32}).sort(*order, pl.exclude(order)).rechunk()


class Ledger(Groups):
    """One row for each end of a transfer that is one of the accounts, grouped by account."""

    in_dollars = False

    def __init__(self, rows: pl.DataFrame, size: int) -> None:
        super().__init__(rows["account"].to_numpy(), size)
        self.rows = rows

    @classmethod
    def of(cls, transfers: pl.DataFrame, addresses: Iterable[str]) -> Self:
        names, numbered = number_parties(transfers)
        wanted = pl.Series(list(addresses), dtype=pl.String)
        return cls.of_numbered(numbered, wanted.cast(pl.Enum(names), strict=False).to_physical())

    @classmethod
    def of_numbered(cls, transfers: pl.DataFrame, numbers: pl.Series) -> Self:
        """As `of`, where the transfers' ends and the accounts are given by number."""
        paid = is_payment(transfers)
        least = pl.when(pl.col("asset").is_in(DOLLAR_COINS)).then(DOLLAR_DUST).otherwise(DUST)
        facts = transfers.select(
            "source",
            "target",
            time=pl.col("timestamp"),
            paid=paid,
            ether=pl.when(paid & (pl.col("asset") == ETHER)).then("amount").otherwise(0.0),
            dust=paid & (pl.col("amount") < least),
            token=pl.col("kind") == "token",
            internal=pl.col("kind") == "internal",
            failed=pl.col("failed") if "failed" in transfers.columns else False,
            fee=(pl.col("gas_used").cast(pl.Float64) * pl.col("gas_price") / 1e18).fill_null(0),
        )
        return cls(by_account(facts, numbers, "ether"), len(numbers))

    @classmethod
    def empty(cls) -> Self:
        return cls.of(pl.DataFrame(schema=COLUMNS), [])

    def where(self, mask: Array) -> Self:
        return type(self)(self.rows.filter(pl.Series(mask)), self.size)

    def __getitem__(self, column: str) -> Array:
        return self.rows[column].to_numpy()

    @property
    def value(self) -> Array:
        """What each row paid. Here that is ether, and a token has no value."""
        return self["ether"]

    @property
    def steady(self) -> Array:
        """The same at prices that never move, for balances and for comparing amounts."""
        return self["ether"]

    def in_coins(self) -> Self:
        """With each payment worth what it bought of the chain's coin on its day."""
        return self

    @cached_property
    def payments(self) -> Self:
        return self.where(self["paid"])

    @cached_property
    def undusted(self) -> Self:
        """Without the dust that it received, with which anyone could make it look popular."""
        return self.where(self["outgoing"] | ~self["dust"])

    @cached_property
    def genuine(self) -> Self:
        """Without token and internal rows that pay nothing, which strangers forge in bulk."""
        return self.where(self["paid"] | ~(self["token"] | self["internal"]))

    @cached_property
    def without_spam(self) -> Self:
        """Without any row that a stranger can add to a history at next to no cost."""
        real = self.genuine.undusted
        ether = real["ether"]
        is_small = (ether <= SMALL_RECEIPT) & (ether < SMALL_SHARE * real.max(ether)[real.owner])
        is_cheap = (ether > 0) & ((ether <= TRIFLE) | is_small)
        return real.where(real["outgoing"] | (real["paid"] & ~is_cheap))

    @cached_property
    def in_ether(self) -> Self:
        return self.where(self["ether"] > 0)

    @cached_property
    def valued(self) -> Self:
        return self.where(self.value > 0)

    @cached_property
    def received(self) -> Self:
        return self.where(~self["outgoing"])

    @cached_property
    def sent(self) -> Self:
        return self.where(self["outgoing"])

    @cached_property
    def flow(self) -> Array:
        """Each row's change to what the account holds, fees aside."""
        return np.where(self["outgoing"], -self.steady, self.steady)

    @cached_property
    def gaps(self) -> Array:
        """Seconds since the account's previous row."""
        result: Array = self["time"] - self.previous(self["time"])
        return result

    @cached_property
    def span(self) -> Array:
        """Seconds from each account's first row to its last."""
        result: Array = self.last(self["time"]) - self.first(self["time"])
        return result

    @cached_property
    def age(self) -> Array:
        """Seconds since the account's first row. Its days count from there, not from midnight."""
        result: Array = self["time"] - self.first(self["time"])[self.owner]
        return result

    def balances(self, fees: bool) -> Array:
        """What the account holds after each row."""
        return self.running_sum(self.flow - self["fee"] * self["outgoing"] if fees else self.flow)

    def previous_with_party(self, values: Array) -> Array:
        """For each row, the value of the account's previous row with the same party, or NaN."""
        order = self.order(self["party"])
        parties, before = self["party"][order], np.empty(len(order))
        is_same = parties == self.previous(parties)
        before[order] = np.where(is_same, self.previous(values[order]), np.nan)
        return before

    def tally(self, key: Array) -> tuple[Groups, Array]:
        """Each account's distinct keys, and the number of its rows under each."""
        distinct, place = self.split(key)
        return distinct, np.bincount(place, minlength=len(distinct.owner))
