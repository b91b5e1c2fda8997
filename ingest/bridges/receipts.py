"""Reads each receipt once, and keeps the departures and payouts in it."""

import asyncio
from collections.abc import Awaitable, Callable, Collection, Mapping
from typing import Any

from sqlalchemy import ARRAY, Connection, LargeBinary, Table, any_, delete, literal, select
from sqlalchemy.dialects.postgresql import insert

from ingest.bridges import schema
from ingest.bridges.departure import Departure
from ingest.bridges.payout import Payout
from ingest.errors import ProviderError
from ingest.receipt import ReceiptLogs
from ingest.store.database import Store, stored_chain

_DECODER = 1  # raise it when a receipt that was read could now tell more
_AT_ONCE, _MISSES_IN_A_ROW = 8, 3


def load_departures(db: Connection, tx_hashes: Collection[bytes]) -> dict[bytes, list[Departure]]:
    """Has an entry for each of the transactions whose receipt was read."""
    found = _load(db, schema.departures, Departure._fields, tx_hashes, 0)
    return {tx_hash: [_exact(Departure(*row)) for row in rows] for tx_hash, rows in found.items()}


def load_payouts(db: Connection, tx_hashes: Collection[bytes]) -> dict[bytes, list[Payout]]:
    """Has an entry for each of the transactions whose receipt was read."""
    found = _load(db, schema.payouts, Payout._fields, tx_hashes, _DECODER)
    return {tx_hash: [Payout(*row) for row in rows] for tx_hash, rows in found.items()}


def _exact(departure: Departure) -> Departure:
    return departure._replace(amount=None if departure.amount is None else int(departure.amount))


def _load(
    db: Connection,
    table: Table,
    columns: tuple[str, ...],
    tx_hashes: Collection[bytes],
    least_decoder: int,
) -> dict[bytes, list[Any]]:
    read, wanted = schema.bridge_receipts.c, any_(literal(list(tx_hashes), ARRAY(LargeBinary)))
    known = select(read.tx_hash).where(read.tx_hash == wanted, read.decoder >= least_decoder)
    found: dict[bytes, list[Any]] = {tx_hash: [] for tx_hash in db.scalars(known)}
    rows = select(table.c.tx_hash, *table.c[columns]).where(table.c.tx_hash.in_(known))
    for tx_hash, *fields in db.execute(rows.order_by(table.c.position)):
        found[tx_hash].append(fields)
    return found


async def read_receipts(
    store: Store,
    ask: Callable[[bytes, int], Awaitable[ReceiptLogs]],
    blocks: Mapping[bytes, int],
) -> ProviderError | None:
    """`blocks` are by transaction. Reads in order; gives up on providers that give none.

    Gives the last failure, if there was one.
    """
    with store.transaction() as db:
        stored = load_payouts(db, blocks)
    unread = [tx_hash for tx_hash in blocks if tx_hash not in stored]
    failure = None

    async def read(tx_hash: bytes) -> bool:
        nonlocal failure
        try:
            receipt = await ask(tx_hash, blocks[tx_hash])
        except ProviderError as error:
            failure = error
            return False
        await asyncio.to_thread(_save, store, tx_hash, receipt)
        return True

    start = misses = 0
    while start < len(unread) and misses < _MISSES_IN_A_ROW:
        # One at a time at first and after a miss, so that few calls are wasted.
        batch = unread[start : start + (_AT_ONCE if start and not misses else 1)]
        misses = 0 if any(await asyncio.gather(*map(read, batch))) else misses + 1
        start += len(batch)
    return failure


def _save(store: Store, tx_hash: bytes, receipt: ReceiptLogs) -> None:
    from ingest.bridges.decode import decode_departures, decode_payouts  # slow to import

    read = schema.bridge_receipts
    with store.transaction() as db:
        chain = stored_chain(db)
        db.execute(delete(read).where(read.c.tx_hash == tx_hash, read.c.decoder < _DECODER))
        db.execute(insert(read).values(tx_hash=tx_hash, decoder=_DECODER).on_conflict_do_nothing())
        for table, found in (
            (schema.departures, [one._asdict() for one in decode_departures(chain, receipt.logs)]),
            (schema.payouts, [one._asdict() for one in decode_payouts(chain, receipt.logs)]),
        ):
            for position, fields in enumerate(found):
                row = {"tx_hash": tx_hash, "position": position, **fields}
                db.execute(insert(table).values(row).on_conflict_do_nothing())
