"""Receipts, by block where the node can, and the normal transfers that they complete."""

import asyncio
from collections.abc import Sequence

from ingest.providers.node.chain import Chain
from ingest.providers.node.replies import (
    Block,
    LoglessReceipt,
    Receipt,
    Transaction,
    has_failed,
    normal_transfer,
    quantity,
)
from ingest.providers.node.rpc import Call
from ingest.providers.node.tracer import TraceReader
from ingest.transfer import Transfer

Mined = tuple[Transaction, Receipt, int]  # the last is the block's timestamp


class Receipts:
    """Keeps what it has fetched, so it lives only as long as one reading."""

    def __init__(self, chain: Chain, with_logs: bool) -> None:
        self._chain = chain
        self._shape = list[Receipt] if with_logs else list[LoglessReceipt]
        self._held: dict[str, Receipt] = {}
        self._turn = asyncio.Lock()

    async def of(self, wanted: Sequence[tuple[Block, Sequence[str]]]) -> dict[str, Receipt]:
        """At least those of the given transactions of each block, by transaction hash."""
        async with self._turn:
            by_block, singly = [], []
            for block, tx_hashes in wanted:
                missing = [tx_hash for tx_hash in tx_hashes if tx_hash not in self._held]
                if len(missing) > 1 and await self._chain.offers("eth_getBlockReceipts"):
                    by_block.append(self._block_call(block))
                else:
                    singly += [
                        receipt_call(self._chain, tx, block.height, block.hash) for tx in missing
                    ]
            rpc = self._chain.rpc
            fetched = await rpc.many(singly)
            fetched += [receipt for receipts in await rpc.many(by_block) for receipt in receipts]
            self._held.update((receipt.transaction_hash, receipt) for receipt in fetched)
        return self._held

    def _block_call(self, block: Block) -> Call[list[Receipt]]:
        place = block.height, block.hash

        def check(receipts: list[Receipt] | None) -> list[Receipt]:
            own = [receipt for receipt in receipts or () if _is_in(receipt, *place)]
            if not {receipt.transaction_hash for receipt in own}.issuperset(block.tx_hashes):
                raise self._chain.lacks("the receipts", block.height)
            return own

        return Call("eth_getBlockReceipts", [block.hash], self._shape | None, check)


def receipt_call(chain: Chain, tx_hash: str, block: int, block_hash: str) -> Call[Receipt]:
    def check(receipt: Receipt | None) -> Receipt:
        if (
            not receipt
            or receipt.transaction_hash != tx_hash
            or not _is_in(receipt, block, block_hash)
        ):
            raise chain.lacks("a receipt", block)
        return receipt

    return Call("eth_getTransactionReceipt", [tx_hash], Receipt | None, check)


def _is_in(receipt: Receipt, block: int, block_hash: str) -> bool:
    return receipt.block_hash == block_hash and quantity(receipt.block_number) == block


async def normal_transfers(mined: Sequence[Mined], tracer: TraceReader) -> list[Transfer]:
    outcomes = [has_failed(tx, receipt) for tx, receipt, _ in mined]
    unknown = [m[1] for m, failed in zip(mined, outcomes, strict=True) if failed is None]
    traces = await tracer.of_transactions(
        {receipt.transaction_hash: quantity(receipt.block_number) for receipt in unknown}
    )
    return [
        normal_transfer(tx, receipt, time, traces[tx.hash].failed if failed is None else failed)
        for (tx, receipt, time), failed in zip(mined, outcomes, strict=True)
    ]
