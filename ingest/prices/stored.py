"""Stored prices, as the service gave them."""

from collections.abc import Collection, Mapping
from datetime import date, timedelta
from typing import NamedTuple

from sqlalchemy import Column, Connection, Date, Double, LargeBinary, Table

from ingest.store.database import driver
from ingest.store.schema import Moment, metadata

AssetDay = tuple[bytes, int]  # the day counts from 1970
_EPOCH = date(1970, 1, 1)

prices = Table(
    "prices",
    metadata,
    Column("asset", LargeBinary, primary_key=True),  # empty: the chain's coin
    Column("day", Date, primary_key=True),
    Column("usd", Double),  # for one whole unit at 00:00 UTC; null if the service knew none
    Column("asked_at", Moment, nullable=False),
)

_WANTED = "unnest(%(assets)b::bytea[], %(days)b::int[]) AS wanted (asset, number)"
# A price that was missing on its own day may only have been late.
_LOAD = f"""
SELECT asset, number, usd, usd IS NULL AND asked_at < now()
       - CASE WHEN asked_at < day + 1 THEN interval '1 hour' ELSE interval '7 days' END
FROM {_WANTED} JOIN prices USING (asset) WHERE day = date '1970-01-01' + number
"""
_SAVE = """
INSERT INTO prices SELECT asset, date '1970-01-01' + number, usd, now()
FROM unnest(%(assets)b::bytea[], %(days)b::int[], %(usd)s::float8[]) AS given (asset, number, usd)
ORDER BY 1, 2
ON CONFLICT (asset, day) DO UPDATE SET usd = excluded.usd, asked_at = now()
WHERE prices.usd IS NULL OR (%(replace)s AND prices.usd IS DISTINCT FROM excluded.usd)
"""


class Quote(NamedTuple):
    usd: float | None  # None where the service knew none
    is_due: bool  # to be asked for again


def date_of(day: int) -> date:
    return _EPOCH + timedelta(day)


def day_of(moment: date) -> int:
    return (moment - _EPOCH).days


def load_quotes(db: Connection, wanted: Collection[AssetDay]) -> dict[AssetDay, Quote]:
    """What was never asked for is left out."""
    rows = driver(db).execute(_LOAD, _arrays(wanted), binary=True)
    return {(asset, day): Quote(usd, is_due) for asset, day, usd, is_due in rows}


def save_prices(
    db: Connection, found: Mapping[AssetDay, float | None], *, replace: bool = False
) -> None:
    driver(db).execute(_SAVE, _arrays(found) | {"usd": list(found.values()), "replace": replace})


def _arrays(keys: Collection[AssetDay]) -> dict[str, object]:
    return {"assets": [asset for asset, _ in keys], "days": [day for _, day in keys]}
