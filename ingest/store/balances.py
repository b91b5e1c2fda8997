"""Tells whose ETH balance has changed since their history was read."""

from collections.abc import Mapping

from sqlalchemy import Connection

from ingest.store.database import driver

# The stored transfers explain most balances. The last one seen covers those that they cannot:
# a miner's, a validator's, or that of an address whose history was read only in part.
_CHANGED = """
SELECT address FROM unnest(%(addresses)b::bytea[], %(weis)b::numeric[]) AS now (address, wei)
WHERE wei IS DISTINCT FROM (SELECT wei FROM balances WHERE balances.address = now.address)
  AND wei <> (SELECT coalesce(sum(value), 0) FROM transfers
              WHERE receiver = address AND asset = '' AND NOT failed)
           - (SELECT coalesce(sum(CASE WHEN failed THEN 0 ELSE value END
                                  + coalesce(gas_used * gas_price, 0)), 0)
              FROM transfers WHERE sender = address AND asset = '')
"""
_SAVE = """
INSERT INTO balances SELECT * FROM unnest(%(addresses)b::bytea[], %(weis)b::numeric[]) ORDER BY 1
ON CONFLICT (address) DO UPDATE SET wei = excluded.wei
"""


def changed_balances(db: Connection, balances: Mapping[bytes, int]) -> set[bytes]:
    return {address for (address,) in driver(db).execute(_CHANGED, _arrays(balances))}


def save_balances(db: Connection, balances: Mapping[bytes, int]) -> None:
    driver(db).execute(_SAVE, _arrays(balances))


def _arrays(balances: Mapping[bytes, int]) -> dict[str, object]:
    return {"addresses": list(balances), "weis": list(balances.values())}
