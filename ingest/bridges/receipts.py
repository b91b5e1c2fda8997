"""Reads each receipt once, and keeps the departures in it."""

import asyncio
from collections.abc import Awaitable, Callable, Collection, Mapping

from sqlalchemy import ARRAY, Connection, LargeBinary, any_, literal, select
from sqlalchemy.dialects.postgresql import insert

from ingest.bridges import schema
from ingest.bridges.departure import Departure
from ingest.errors import ProviderError
from ingest.receipt import ReceiptLogs
from ingest.store.database import Store, stored_chain

_AT_ONCE, _MISSES_IN_A_ROW = 8, 3


def load_departures(db: Connection, tx_hashes: Collection[bytes]) -> dict[bytes, list[Departure]]:
    """Has an entry for each of the transactions whose receipt was read."""
    read, table = schema.bridge_receipts.c.tx_hash, schema.departures
    wanted = any_(literal(list(tx_hashes), ARRAY(LargeBinary)))
    found: dict[bytes, list[Departure]] = {
        tx_hash: [] for tx_hash in db.scalars(select(read).where(read == wanted))
    }
    rows = select(table.c.tx_hash, *table.c[Departure._fields]).where(table.c.tx_hash == wanted)
    for tx_hash, *fields in db.execute(rows.order_by(table.c.position)):
        departure = Departure(*fields)
        amount = None if departure.amount is None else int(departure.amount)
        found[tx_hash].append(departure._replace(amount=amount))
    return found


async def read_receipts(
    store: Store,
    ask: Callable[[bytes, int], Awaitable[ReceiptLogs]],
    blocks: Mapping[bytes, int],
) -> None:
    """`blocks` are by transaction. Reads in order; gives up on providers that give none."""
    with store.transaction() as db:
        stored = load_departures(db, blocks)
    unread = [tx_hash for tx_hash in blocks if tx_hash not in stored]

    async def read(tx_hash: bytes) -> bool:
        try:
            receipt = await ask(tx_hash, blocks[tx_hash])
        except ProviderError:
            return False
        await asyncio.to_thread(_save, store, tx_hash, receipt)
        return True

    start = misses = 0
    while start < len(unread) and misses < _MISSES_IN_A_ROW:
        # One at a time at first and after a miss, so that few calls are wasted.
        batch = unread[start : start + (_AT_ONCE if start and not misses else 1)]
        misses = 0 if any(await asyncio.gather(*map(read, batch))) else misses + 1
        start += len(batch)


def _save(store: Store, tx_hash: bytes, receipt: ReceiptLogs) -> None:
    from ingest.bridges.decode import decode_departures  # slow to import

    with store.transaction() as db:
        found = decode_departures(stored_chain(db), receipt.logs)
        db.execute(insert(schema.bridge_receipts).values(tx_hash=tx_hash).on_conflict_do_nothing())
        for position, departure in enumerate(found):
            row = {"tx_hash": tx_hash, "position": position, **departure._asdict()}
            db.execute(insert(schema.departures).values(row).on_conflict_do_nothing())
