"""What a holder has of a token by the chain's word, beside what its stored rows leave it."""

from collections.abc import Collection
from typing import NamedTuple

from sqlalchemy import Connection

from ingest.address import ZERO_ADDRESS
from ingest.store.coverage import Tip
from ingest.store.database import driver, stored_chain
from ingest.transfer import Kind

_ROUNDING_UNITS, _ROUNDING_SHARE = 10, 10**6  # a token that counts in shares loses a little


class Stake(NamedTuple):
    """One holder's part of one token, as blocks `first` to `last` of its history give it."""

    holder: bytes
    token: bytes
    first: int
    last: int


class ListedUnits(NamedTuple):
    """The least that the rows leave the holder. It may have had more before the first block."""

    logged: int  # by the token's own log, less what was unwrapped
    wrapped: int  # what it has wrapped, which most wrapped coins do not log


class TokenBalance(NamedTuple):
    units: int  # at the end of `block`, or more
    listed: int  # what the log left it then. The balance says nothing of any other history.
    block: int
    tip: bytes
    doubt: str | None  # why a row is believed to be missing


_OWN = "block BETWEEN first AND last AND NOT failed AND asset IN (token, '')"
_IS_WRAP = "asset = '' AND party = token AND token = %(wrapped)s"
_LISTED = f"""
SELECT sums.* FROM unnest(
    %(holders)b::bytea[], %(tokens)b::bytea[], %(firsts)b::int[], %(lasts)b::int[]
) WITH ORDINALITY AS stake (holder, token, first, last, number), LATERAL (
    SELECT coalesce(sum(gain) FILTER (WHERE asset = token), 0),
           coalesce(sum(-gain) FILTER (WHERE {_IS_WRAP} AND gain < 0), 0),
           coalesce(sum(gain) FILTER (WHERE {_IS_WRAP} AND gain > 0), 0),
           bool_or(asset = token AND party = %(zero)s)
    FROM (
        SELECT asset, sender AS party, value AS gain FROM transfers
        WHERE receiver = holder AND {_OWN}
        UNION ALL
        SELECT asset, receiver, -value FROM transfers WHERE sender = holder AND {_OWN}
    ) AS own
) AS sums ORDER BY number
"""
_SILENT_CALLS = f"""
SELECT tx_hash, receiver FROM transfers AS call
WHERE sender = %(holder)s AND block BETWEEN %(first)s AND %(last)s AND kind = {Kind.NORMAL.value}
  AND NOT failed AND (has_calldata OR receiver = %(token)s)
  AND block >= (SELECT min(block) FROM transfers WHERE receiver = %(holder)s AND asset = %(token)s)
  AND NOT EXISTS (SELECT FROM transfers
                  WHERE (sender, block, tx_hash) = (call.sender, call.block, call.tx_hash)
                    AND kind = {Kind.TOKEN.value})
ORDER BY receiver = %(token)s DESC, block DESC, tx_hash LIMIT %(most)s
"""
_FIELDS = ", ".join(TokenBalance._fields)
_LOAD = f"""
SELECT address, token, {_FIELDS} FROM token_balances
JOIN unnest(%b::bytea[], %b::bytea[]) AS wanted (address, token) USING (address, token)
"""
_SAVE = f"""
INSERT INTO token_balances (address, token, {_FIELDS}) VALUES (%s, %s, %s, %s, %s, %s, %s)
ON CONFLICT (address, token) DO UPDATE
SET ({_FIELDS}) = ({", ".join(f"excluded.{name}" for name in TokenBalance._fields)})
"""


def falls_short(units: int, of: int) -> bool:
    return of - units > _ROUNDING_UNITS + of // _ROUNDING_SHARE


def listed_units(db: Connection, stakes: Collection[Stake]) -> dict[Stake, ListedUnits]:
    if not stakes:
        return {}
    columns = map(list, zip(*stakes, strict=True))
    wanted = dict(zip(("holders", "tokens", "firsts", "lasts"), columns, strict=True))
    known = {"wrapped": stored_chain(db).wrapped_coin, "zero": ZERO_ADDRESS}
    sums = driver(db).execute(_LISTED, {**wanted, **known}, prepare=False)
    return {
        stake: ListedUnits(int(net), 0)
        if logs_wrapping
        else ListedUnits(int(net) - int(unwrapped), int(wrapped))
        for stake, (net, wrapped, unwrapped, logs_wrapping) in zip(stakes, sums, strict=True)
    }


def silent_calls(db: Connection, stake: Stake, most: int) -> list[tuple[bytes, bytes]]:
    """Its own calls that sent no token, as far as is listed: each one's hash and contract."""
    return driver(db).execute(_SILENT_CALLS, stake._asdict() | {"most": most}).fetchall()


def load_token_balances(db: Connection, stakes: Collection[Stake]) -> dict[Stake, TokenBalance]:
    by_key = {stake[:2]: stake for stake in stakes}
    wanted = [[stake.holder for stake in stakes], [stake.token for stake in stakes]]
    return {
        by_key[holder, token]: TokenBalance(int(units), int(listed), *more)
        for holder, token, units, listed, *more in driver(db).execute(_LOAD, wanted, prepare=False)
    }


def save_token_balance(
    db: Connection, stake: Stake, tip: Tip, units: int, listed: int, doubt: str | None
) -> None:
    driver(db).execute(_SAVE, [*stake[:2], units, listed, stake.last, tip.hash, doubt])
