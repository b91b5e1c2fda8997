"""Receipts, by block where the node can, and the normal transfers that they complete."""

import asyncio
from collections.abc import Sequence

from ingest.providers.node.chain import NodeChain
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

    def __init__(self, chain: NodeChain, with_logs: bool) -> None:
        self._chain = chain
        self._shape = list[Receipt] if with_logs else list[LoglessReceipt]
        self._held: dict[str, Receipt] = {}
        self._turn = asyncio.Lock()

    async def of(self, wanted: Sequence[tuple[Block, Sequence[str]]]) -> dict[str, Receipt]:
        """At least those of the given transactions of each block, by transaction hash."""
        async with self._turn:
            chain, missing = self._chain, self._missing(wanted)
            if missing and await chain.offers("eth_getBlockReceipts"):
                # geth finds only recent transactions by hash, but any block's receipts.
                lone = [(b, txs[0]) for b, txs in missing if len(txs) == 1]
                lone = [(block, tx) for block, tx in lone if block.height > chain.unindexed]
                found = await chain.rpc.many([_receipt_if_indexed(tx) for _, tx in lone])
                for (block, tx), receipt in zip(lone, found, strict=True):
                    if receipt is None:
                        chain.unindexed = max(chain.unindexed, block.height)
                    elif receipt.transaction_hash == tx and _is_in(
                        receipt, block.height, block.hash
                    ):
                        self._held[tx] = receipt
                calls = [self._block_call(block) for block, _ in self._missing(missing)]
                fetched = [one for receipts in await chain.rpc.many(calls) for one in receipts]
            else:
                fetched = await chain.rpc.many(
                    [receipt_call(chain, tx, b.height, b.hash) for b, txs in missing for tx in txs]
                )
            self._held.update((receipt.transaction_hash, receipt) for receipt in fetched)
        return self._held

    def _missing(
        self, wanted: Sequence[tuple[Block, Sequence[str]]]
    ) -> list[tuple[Block, list[str]]]:
        lacking = ((block, [tx for tx in txs if tx not in self._held]) for block, txs in wanted)
        return [(block, txs) for block, txs in lacking if txs]

    def _block_call(self, block: Block) -> Call[list[Receipt]]:
        place = block.height, block.hash

        def check(receipts: list[Receipt] | None) -> list[Receipt]:
            own = [receipt for receipt in receipts or () if _is_in(receipt, *place)]
            if not {receipt.transaction_hash for receipt in own}.issuperset(block.tx_hashes):
                raise self._chain.lacks("the receipts", block.height)
            return own

        return Call("eth_getBlockReceipts", [block.hash], self._shape | None, check)


def receipt_call(chain: NodeChain, tx_hash: str, block: int, block_hash: str) -> Call[Receipt]:
    def check(receipt: Receipt | None) -> Receipt:
        if (
            not receipt
            or receipt.transaction_hash != tx_hash
            or not _is_in(receipt, block, block_hash)
        ):
            raise chain.lacks("a receipt", block)
        return receipt

    return Call("eth_getTransactionReceipt", [tx_hash], Receipt | None, check)


def _receipt_if_indexed(tx_hash: str) -> Call[Receipt | None]:
    return Call("eth_getTransactionReceipt", [tx_hash], Receipt | None, lambda receipt: receipt)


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
