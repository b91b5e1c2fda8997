"""Stored prices. A day's price is stored once, and never changes."""

from collections.abc import Collection, Mapping

from sqlalchemy import Column, Connection, Date, Double, LargeBinary, Table

from ingest.store.database import driver
from ingest.store.schema import Moment, metadata

AssetDay = tuple[bytes, int]  # the day counts from 1970

prices = Table(
    "prices",
    metadata,
    Column("asset", LargeBinary, primary_key=True),  # empty: the chain's coin
    Column("day", Date, primary_key=True),
    Column("usd", Double),  # for one whole unit at 00:00 UTC; null if the service knew none
    Column("asked_at", Moment, nullable=False),
)

_WANTED = "unnest(%(assets)b::bytea[], %(days)b::int[]) AS wanted (asset, number)"
_LOAD = f"""
SELECT asset, number, usd FROM {_WANTED} JOIN prices USING (asset)
WHERE day = date '1970-01-01' + number AND (usd IS NOT NULL OR asked_at > now() - interval '7 days')
"""
_SAVE = """
INSERT INTO prices SELECT asset, date '1970-01-01' + number, usd, now()
FROM unnest(%(assets)b::bytea[], %(days)b::int[], %(usd)s::float8[]) AS given (asset, number, usd)
ORDER BY 1, 2
ON CONFLICT (asset, day) DO UPDATE SET usd = excluded.usd, asked_at = now() WHERE prices.usd IS NULL
"""


def load_prices(db: Connection, wanted: Collection[AssetDay]) -> dict[AssetDay, float | None]:
    """None where the service lately knew no price. What was never asked for is left out."""
    rows = driver(db).execute(_LOAD, _arrays(wanted), binary=True)
    return {(asset, day): usd for asset, day, usd in rows}


def save_prices(db: Connection, found: Mapping[AssetDay, float | None]) -> None:
    driver(db).execute(_SAVE, _arrays(found) | {"usd": list(found.values())})


def _arrays(keys: Collection[AssetDay]) -> dict[str, object]:
    return {"assets": [asset for asset, _ in keys], "days": [day for _, day in keys]}
