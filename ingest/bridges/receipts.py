"""Reads each receipt once, and keeps the departures in it."""

import asyncio
from collections.abc import Awaitable, Callable, Collection, Sequence

from sqlalchemy import ARRAY, Connection, LargeBinary, any_, literal, select
from sqlalchemy.dialects.postgresql import insert

from ingest.address import to_hex
from ingest.bridges import schema
from ingest.bridges.departure import Departure
from ingest.errors import ProviderDownError, ProviderError
from ingest.providers.explorer.replies import UnknownActionError
from ingest.receipt import ReceiptLogs
from ingest.store.database import Store, stored_chain

_SINGLY, _AT_ONCE = 2, 8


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
    ask: Callable[[bytes], Awaitable[ReceiptLogs | None]],
    tx_hashes: Sequence[bytes],
) -> None:
    """Reads those not yet read, in order. A provider that gives none costs a call or two."""
    with store.transaction() as db:
        stored = load_departures(db, tx_hashes)
    unread = [tx_hash for tx_hash in dict.fromkeys(tx_hashes) if tx_hash not in stored]

    async def read(tx_hash: bytes) -> bool:
        """Says whether it is worth asking on."""
        try:
            receipt = await ask(tx_hash)
        except (UnknownActionError, ProviderDownError):
            return False
        except ProviderError:
            receipt = None
        if receipt is None or receipt.transaction_hash.lower() != to_hex(tx_hash):
            return tx_hash == unread[0]
        await asyncio.to_thread(_save, store, tx_hash, receipt)
        return True

    rest = (unread[n : n + _AT_ONCE] for n in range(_SINGLY, len(unread), _AT_ONCE))
    for batch in (*([tx_hash] for tx_hash in unread[:_SINGLY]), *rest):
        if not any(await asyncio.gather(*map(read, batch))):
            return


def _save(store: Store, tx_hash: bytes, receipt: ReceiptLogs) -> None:
    from ingest.bridges.decode import decode_departures

    with store.transaction() as db:
        found = decode_departures(stored_chain(db), receipt.logs)
        db.execute(insert(schema.bridge_receipts).values(tx_hash=tx_hash).on_conflict_do_nothing())
        for position, departure in enumerate(found):
            row = {"tx_hash": tx_hash, "position": position, **departure._asdict()}
            db.execute(insert(schema.departures).values(row).on_conflict_do_nothing())
