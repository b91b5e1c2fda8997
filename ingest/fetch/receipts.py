"""Asks for a receipt, and remembers for a day which explorers have no such call."""

from collections.abc import Sequence
from datetime import timedelta

from sqlalchemy import func, select
from sqlalchemy.dialects.postgresql import insert

from ingest.address import to_hex
from ingest.errors import ProviderError
from ingest.providers.explorer.replies import UnknownActionError
from ingest.providers.pool import Pool
from ingest.providers.provider import Provider
from ingest.receipt import ReceiptLogs
from ingest.store.database import Store
from ingest.store.schema import providers_without_receipts as refusals

_REMEMBERED = timedelta(days=1)


async def fetch_receipt(
    store: Store, pool: Pool, providers: Sequence[Provider], tx_hash: bytes, block: int | None
) -> ReceiptLogs:
    """A provider that does not know the transaction passes the question on to the next."""

    async def ask(provider: Provider) -> ReceiptLogs:
        try:
            receipt = await provider.receipt(tx_hash)
        except UnknownActionError:
            with store.transaction() as db:
                row = insert(refusals).values(provider=provider.name, refused_at=func.now())
                db.execute(
                    row.on_conflict_do_update(index_elements=["provider"], set_=row.excluded)
                )
            raise
        if receipt is None and block is not None:  # geth finds only recent ones by hash
            receipt = await provider.receipt_in_block(tx_hash, block)
        if receipt is None or receipt.transaction_hash.lower() != to_hex(tx_hash):
            raise ProviderError(f"{provider.name} does not know the transaction.")
        return receipt

    with store.transaction() as db:
        lately = refusals.c.refused_at > func.now() - _REMEMBERED
        unable = set(db.scalars(select(refusals.c.provider).where(lately)))
    if able := [provider for provider in providers if provider.name not in unable]:
        return await pool.ask(able, ask)
    raise ProviderError("No provider gives receipts.")
