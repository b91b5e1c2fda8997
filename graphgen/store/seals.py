"""Seals, by which a refresh sees that nothing of a whole graph is new without reading it all.

A trigger on `transfers` deletes a seal when a row is written in any block up to `through`. All
else that the graph was made from is in the seal's digest.
"""

from collections.abc import Collection
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Connection, delete, insert, select

from graphgen.store.records import StoredGraph
from graphgen.store.schema import seals
from ingest.store.database import driver
from ingest.store.verdicts import State

_NO_WRITE_UNDER_WAY = "SELECT pg_try_advisory_xact_lock(hashtext('scamgraph seals'))"
_DIGEST = "SELECT concat(count(*), ' ', sum(hash_record_extended(own, 0))) FROM"
# Of a stop, a build reads a few blocks at most, and no later row can make a hub less of one.
_BEYOND_SEAL = f"""
WITH known_prices AS (
    SELECT asset, day, usd FROM prices
    WHERE usd IS NOT NULL AND (asked_at <= %(sealed_at)s OR NOT %(asked_prices)s))
SELECT ({_DIGEST} transfers AS own, unnest(ARRAY[sender, receiver]) AS party
        JOIN graph_nodes ON (graph_id, address) = (%(graph)s, party)
        WHERE block > %(through)s AND block <= %(last)s
          AND (expanded OR (stop IS NOT NULL AND block <= %(last_block)s))),
       ({_DIGEST} tokens AS own WHERE %(tokens)b::bytea[] IS NULL
           OR address = ANY(%(tokens)b::bytea[]) OR address IN (SELECT asset FROM known_prices)),
       ({_DIGEST} known_prices AS own)
"""
_OF_BLOCKS = f"{_DIGEST} transfers AS own WHERE block BETWEEN %s AND %s"
_TOUCHED = """
SELECT address FROM graph_nodes WHERE graph_id = %s AND expanded AND address IN (
    SELECT unnest(ARRAY[sender, receiver]) FROM transfers WHERE block BETWEEN %s AND %s)
"""
_AMONG_NODES = """
SELECT address FROM graph_nodes WHERE graph_id = %s AND address = ANY(%b::bytea[]) ORDER BY address
"""
_ANY_DOUBTED = f"""
SELECT EXISTS (SELECT FROM checks JOIN graph_nodes USING (address)
               WHERE graph_id = %s AND expanded AND state = '{State.DOUBTED}')
"""


class Seal(NamedTuple):
    through: int
    made_at: datetime
    last_block: int  # of the graph when it was built
    asked_prices: bool
    digest: bytes | None = None  # this and the next are None while the graph is being built
    sealed_at: datetime | None = None


def hold_writes(db: Connection) -> bool:
    """Keeps transfers as they are until the transaction ends. False if a write is under way."""
    return bool(driver(db).execute(_NO_WRITE_UNDER_WAY).fetchall()[0][0])


def load_seal(db: Connection, graph: str) -> Seal | None:
    row = db.execute(select(*seals.c[Seal._fields]).where(seals.c.graph == graph)).first()
    return Seal(*row) if row else None


def set_seal(db: Connection, graph: str, seal: Seal | None) -> None:
    db.execute(delete(seals).where(seals.c.graph == graph))
    if seal:
        db.execute(insert(seals).values(graph=graph, **seal._asdict()))


def digests_beyond(
    db: Connection, graph: StoredGraph, seal: Seal, tokens: Collection[bytes] | None
) -> tuple[str, ...]:
    """Of the graph's transfers in the blocks above the seal, of these tokens, and of the prices.

    A build that asked for its prices has all that it needs, so those that come later do not count.
    """
    details = {"graph": graph.id, "last": graph.last_block, "tokens": tokens and list(tokens)}
    found = driver(db).execute(_BEYOND_SEAL, seal._asdict() | details, prepare=False)
    return tuple(found.fetchall()[0])


def digest_of_blocks(db: Connection, first: int, last: int) -> str:
    return str(driver(db).execute(_OF_BLOCKS, [first, last], prepare=False).fetchall()[0][0])


def touched_after(db: Connection, graph: StoredGraph, last: int) -> list[bytes]:
    """The histories that the graph rests on, and that have a row after its end."""
    found = driver(db).execute(_TOUCHED, [graph.id, graph.last_block + 1, last], prepare=False)
    return [address for (address,) in found]


def among_nodes(db: Connection, graph_id: int, addresses: Collection[bytes]) -> list[bytes]:
    found = driver(db).execute(_AMONG_NODES, [graph_id, list(addresses)], prepare=False)
    return [address for (address,) in found]


def rests_on_doubt(db: Connection, graph_id: int) -> bool:
    return bool(driver(db).execute(_ANY_DOUBTED, [graph_id]).fetchall()[0][0])
