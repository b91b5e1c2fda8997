"""What the stored rows of a history add up to."""

from collections.abc import Collection
from typing import NamedTuple

from sqlalchemy import Connection

from ingest.kinds import FUNGIBLE_KINDS
from ingest.store.coverage import FILE_ORIGIN, find_gaps
from ingest.store.database import driver
from ingest.transfer import Kind

# February 2025. Before it, on any chain, only a transaction could use up an account's nonce.
FIRST_AUTHORISATION_TIME = 1_738_368_000


class Tally(NamedTuple):
    """Of one address, within a range of blocks."""

    kinds: frozenset[Kind]  # those stored whole, or but for their newest blocks
    is_imported: bool  # in part from files, whose amounts and fees may be rounded or missing
    origins: list[str]  # those that have given some of each stored kind
    omissions: int
    rows: int
    internal_rows: int
    token_rows: int
    net: int  # wei received, less wei and fees paid
    sent: int  # transactions
    calls: int  # of those, the ones with calldata
    nonces: int  # how many different ones they have
    lowest_nonce: int | None
    highest_nonce: int | None
    early_nonces: int  # this and the next: before FIRST_AUTHORISATION_TIME
    highest_early_nonce: int | None
    received: int  # wei
    deposited: int  # wei in free payments to itself, as a rollup lists a deposit


_IS_FUNGIBLE = f"kind IN {tuple(map(int, FUNGIBLE_KINDS))}"  # no balance is held against NFTs
_IS_SIGNED = f"is_out AND kind = {Kind.NORMAL.value}"
_IS_RECEIPT = f"NOT (is_out OR failed) AND kind <> {Kind.TOKEN.value}"
_IS_DEPOSIT = f"{_IS_SIGNED} AND receiver = wanted.address AND gas_price = 0"
_IS_EARLY = f"{_IS_SIGNED} AND timestamp < {FIRST_AUTHORISATION_TIME}"
_FIELDS = "receiver, kind, timestamp, failed, value, gas_used, gas_price, nonce, has_calldata"
_TALLIES = f"""
SELECT wanted.address,
    EXISTS (SELECT FROM coverage WHERE address = wanted.address AND origin = '{FILE_ORIGIN}'
            AND NOT final <@ coalesce((
                SELECT range_agg(final + provisional) FROM coverage AS fetched
                WHERE address IN (wanted.address, '') AND kind = coverage.kind
                  AND origin <> '{FILE_ORIGIN}'), '{{}}')),
    ARRAY(SELECT origin FROM coverage WHERE address IN (wanted.address, '') AND {_IS_FUNGIBLE}
          GROUP BY origin HAVING count(DISTINCT kind) = (
              SELECT count(DISTINCT kind) FROM coverage
              WHERE address IN (wanted.address, '') AND {_IS_FUNGIBLE})),
    (SELECT count(*) FROM omissions JOIN transfers USING (sender, block, fingerprint)
     WHERE address = wanted.address AND block BETWEEN %(first)s AND %(last)s),
    sums.*
FROM unnest(%(addresses)b::bytea[]) AS wanted (address), LATERAL (
    SELECT count(*),
        count(*) FILTER (WHERE kind = {Kind.INTERNAL.value}),
        count(*) FILTER (WHERE kind = {Kind.TOKEN.value}),
        coalesce(sum(CASE WHEN failed THEN 0 WHEN is_out THEN -value ELSE value END
                     - CASE WHEN is_out THEN coalesce(gas_used * gas_price, 0) ELSE 0 END)
                 FILTER (WHERE kind <> {Kind.TOKEN.value}), 0),
        count(*) FILTER (WHERE {_IS_SIGNED}),
        count(*) FILTER (WHERE {_IS_SIGNED} AND has_calldata AND NOT failed),
        count(DISTINCT nonce) FILTER (WHERE {_IS_SIGNED}),
        min(nonce) FILTER (WHERE {_IS_SIGNED}),
        max(nonce) FILTER (WHERE {_IS_SIGNED}),
        count(nonce) FILTER (WHERE {_IS_EARLY}),
        max(nonce) FILTER (WHERE {_IS_EARLY}),
        coalesce(sum(value) FILTER (WHERE {_IS_RECEIPT}), 0),
        coalesce(sum(value) FILTER (WHERE {_IS_DEPOSIT}), 0)
    FROM (
        SELECT true AS is_out, {_FIELDS} FROM transfers
        WHERE sender = wanted.address AND block BETWEEN %(first)s AND %(last)s
        UNION ALL
        SELECT false, {_FIELDS} FROM transfers
        WHERE receiver = wanted.address AND block BETWEEN %(first)s AND %(last)s
    ) AS own WHERE {_IS_FUNGIBLE}
) AS sums
"""


def tally_histories(
    db: Connection, addresses: Collection[bytes], first: int, last: int, tip_hash: bytes | None
) -> dict[bytes, Tally]:
    """A refresh leaves the newest blocks unread where the balance shows that they hold nothing."""
    gaps = find_gaps(db, addresses, FUNGIBLE_KINDS, first, last, tip_hash)
    wanted = {"addresses": sorted(addresses), "first": first, "last": last}
    tallies = {}
    for address, *figures in driver(db).execute(_TALLIES, wanted, binary=True, prepare=False):
        broken = {g.kind for g in gaps.get(address, ()) if g.first == first or g.last < last}
        tally = Tally(frozenset(FUNGIBLE_KINDS) - broken, *figures)
        tallies[address] = tally._replace(
            net=int(tally.net), received=int(tally.received), deposited=int(tally.deposited)
        )
    return tallies
