"""Fetches traces in whichever style the node offers."""

from collections.abc import Mapping, Sequence

from ingest.errors import ProviderError, TransientError
from ingest.providers.node.chain import NodeChain
from ingest.providers.node.replies import Block
from ingest.providers.node.rpc import Call
from ingest.providers.node.traces import (
    FlatFrame,
    Frame,
    Trace,
    TracedTransaction,
    flat_traces,
    nested_trace,
)
from ingest.transfer import Transfer


class TraceReader:
    """Results are by transaction hash."""

    def __init__(self, chain: NodeChain) -> None:
        self._chain = chain

    async def of_blocks(self, blocks: Sequence[Block]) -> dict[str, Trace]:
        if not blocks:
            return {}
        tracer = await self._tracer("internal transfers")
        calls = [self._nested_block(b, tracer) if tracer else self._flat_block(b) for b in blocks]
        found = await self._chain.rpc.many(calls)
        return {tx_hash: trace for traces in found for tx_hash, trace in traces.items()}

    async def of_transactions(self, blocks: Mapping[str, int]) -> dict[str, Trace]:
        """`blocks` gives the block of each transaction."""
        if not blocks:
            return {}
        tracer = await self._tracer("internal transfers, or which failed before Byzantium")
        calls = [
            self._nested_transaction(*tx, tracer) if tracer else self._flat_transaction(*tx)
            for tx in blocks.items()
        ]
        traces = await self._chain.rpc.many(calls)
        return dict(zip(blocks, traces, strict=True))

    async def transfers(self, places: Mapping[str, tuple[int, int]]) -> list[Transfer]:
        """The internal transfers of transactions, given each one's block and timestamp."""
        traces = await self.of_transactions({tx: block for tx, (block, _) in places.items()})
        return [row for tx, place in places.items() for row in traces[tx].transfers(*place, tx)]

    async def _tracer(self, need: str) -> Mapping[str, object] | None:
        """The options for nested traces. None where the node gives flat ones."""
        if method := await self._chain.trace_method():
            return None if method == "trace_block" else await self._chain.call_tracer()
        raise ProviderError(
            f"{self._chain.rpc.name} offers neither trace_block nor debug_traceBlockByNumber, so "
            f"it cannot tell {need}; use a node with traces, or an explorer."
        )

    def _flat_block(self, block: Block) -> Call[dict[str, Trace]]:
        def read(frames: list[FlatFrame] | None) -> dict[str, Trace]:
            traces = flat_traces(frame for frame in frames or () if frame.block_hash == block.hash)
            if not traces.keys() >= set(block.tx_hashes):
                raise self._chain.lacks("the traces", block.height)
            return traces

        return Call("trace_block", [block.number], list[FlatFrame] | None, read)

    def _nested_block(self, block: Block, tracer: object) -> Call[dict[str, Trace]]:
        def read(traced: list[TracedTransaction] | None) -> dict[str, Trace]:
            if traced is None or len(traced) != len(block.transactions):
                raise self._chain.lacks("the traces", block.height)
            traces = {}
            for tx_hash, each in zip(block.tx_hashes, traced, strict=True):
                if each.result is None or each.tx_hash not in (None, tx_hash):
                    reason = each.error or "it traced another transaction"
                    raise TransientError(f"block {block.height:,} cannot be traced ({reason})")
                traces[tx_hash] = nested_trace(each.result)
            return traces

        params = [block.number, tracer]
        return Call("debug_traceBlockByNumber", params, list[TracedTransaction] | None, read)

    def _flat_transaction(self, tx_hash: str, block: int) -> Call[Trace]:
        def read(frames: list[FlatFrame] | None) -> Trace:
            if trace := flat_traces(frames or ()).get(tx_hash):
                return trace
            raise self._chain.lacks("a trace", block)

        return Call("trace_transaction", [tx_hash], list[FlatFrame] | None, read)

    def _nested_transaction(self, tx_hash: str, block: int, tracer: object) -> Call[Trace]:
        def read(root: Frame | None) -> Trace:
            if root is None:
                raise self._chain.lacks("a trace", block)
            return nested_trace(root)

        return Call("debug_traceTransaction", [tx_hash, tracer], Frame | None, read)
