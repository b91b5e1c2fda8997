"""Balances of the coin, as a provider gave them. They show whose history has changed."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from sqlalchemy import Connection

from ingest.store.coverage import Tip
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
INSERT INTO balances AS held (address, wei, block, tip)
SELECT *, %(block)s, %(tip)s FROM unnest(%(addresses)b::bytea[], %(weis)b::numeric[]) ORDER BY 1
ON CONFLICT (address) DO UPDATE
SET wei = excluded.wei, block = excluded.block, tip = excluded.tip,
    since = CASE WHEN held.wei = excluded.wei THEN held.since END
"""
_LOAD = """
SELECT address, wei, since, coalesce((
    SELECT max(nonce) >= count(*) FROM transfers WHERE sender = address AND kind = 0), false)
FROM balances WHERE address = ANY(%(addresses)b::bytea[])
  AND (block > %(block)s OR (block = %(block)s AND %(tip)s IN (tip, '')))
"""
_UNDATED = "balances WHERE address = ANY(%(addresses)b::bytea[]) AND since IS NULL"


class Balance(NamedTuple):
    wei: int
    since: int | None  # a block by which it was this already
    has_skipped_nonce: bool  # its stored transactions are fewer than their nonces count


def load_balances(
    db: Connection, addresses: Collection[bytes], block: int, tip: Tip
) -> dict[bytes, Balance]:
    """Those that were asked for once the chain had reached `block`."""
    wanted = {"addresses": list(addresses), "block": block, "tip": tip.hash}
    rows = driver(db).execute(_LOAD, wanted, prepare=False)
    return {address: Balance(int(wei), since, skips) for address, wei, since, skips in rows}


def has_undated_balances(db: Connection, addresses: Collection[bytes]) -> bool:
    found = driver(db).execute(f"SELECT FROM {_UNDATED} LIMIT 1", {"addresses": list(addresses)})
    return found.fetchone() is not None


def date_balances(db: Connection, addresses: Collection[bytes], head: int) -> None:
    """`head` was asked for after the balances were. A provider gives them for no stated block."""
    query = (
        f"UPDATE balances SET since = %(head)s WHERE address IN (SELECT address FROM {_UNDATED})"
    )
    driver(db).execute(query, {"addresses": list(addresses), "head": head})


def changed_balances(db: Connection, balances: Mapping[bytes, int]) -> set[bytes]:
    return {address for (address,) in driver(db).execute(_CHANGED, _arrays(balances))}


def save_balances(db: Connection, balances: Mapping[bytes, int], tip: Tip) -> None:
    driver(db).execute(_SAVE, _arrays(balances) | {"block": tip.number, "tip": tip.hash})


def _arrays(balances: Mapping[bytes, int]) -> dict[str, object]:
    return {"addresses": list(balances), "weis": list(balances.values())}
