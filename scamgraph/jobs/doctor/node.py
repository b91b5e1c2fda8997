"""What a crawl assumes of a node."""

from contextlib import suppress
from dataclasses import replace
from functools import partial

from ingest.address import to_hex
from ingest.chains import chain_with_id
from ingest.providers.node import RpcNode
from ingest.providers.node.receipts import receipt_call
from ingest.providers.node.replies import TRANSFER_TOPIC, Block, Log, token_transfers
from ingest.providers.node.rpc import Call
from ingest.providers.node.tracer import TraceReader
from ingest.providers.provider import Header
from ingest.transfer import Kind
from scamgraph.jobs.doctor.landmarks import Landmarks, expect_fresh, known, landmarks_of
from scamgraph.jobs.doctor.trial import Assumption, NothingToTryError, Trial, UnmetError, expect

_BLOCKS_SEARCHED = 5

_vital = partial(Assumption, otherwise="broken", cure="Use another node, or an explorer.")
_useful = partial(Assumption, otherwise="limited", cure="Add an explorer, if you need that.")
_of_the_past = partial(_useful, cure="Start from a later block, or use an archive node.")


class NodeTrial(Trial):
    _head: Header

    def __init__(self, node: RpcNode, *, is_alone: bool) -> None:
        self._node, self._chain, self._is_alone = node, node.chain, is_alone
        self.chain_id, self._facts = 0, Landmarks()
        self._busy_block: Block | None = None

    def revive(self) -> None:
        self._node.endpoint.down = None

    def weigh(self, check: str, assumption: Assumption) -> Assumption:
        """An explorer makes up for traces."""
        is_vital = check == "traces" and self._is_alone
        return replace(assumption, otherwise="broken") if is_vital else assumption

    @_vital("It answers.", cost="Nothing can be read from it.", cure="Check its URL and its key.")
    async def access(self) -> str:
        self.chain_id = await self._node.chain_id()
        self._facts = landmarks_of(self.chain_id)
        return f"It serves {chain_with_id(self.chain_id).title}."

    @_vital("It gives its newest block.", cost="A crawl cannot fix its end block.")
    async def blocks(self) -> None:
        if not (head := await self._node.header("latest")):
            raise UnmetError("It gives none.")
        self._head = head

    @_useful(
        "It is at the head of the chain.",
        cost="New cash-outs are missed.",
        cure="Let it finish syncing.",
        needs=("blocks",),
    )
    async def head(self) -> None:
        expect_fresh(self._head)

    @_useful(
        "It names the finalized block.",
        cost="A block is taken to be final after some 20 minutes.",
        needs=("blocks",),
    )
    async def finality(self) -> None:
        expect(await self._node.header("finalized"), "It does not know that tag.")

    @_vital("It gives receipts.", cost="No transaction can be read.", needs=("blocks",))
    async def receipts(self) -> None:
        block = await self._recent_block()
        await self._chain.rpc.one(
            receipt_call(self._chain, block.tx_hashes[0], block.height, block.hash)
        )

    @_useful(
        "It gives a block's receipts at once.",
        cost="A block costs a call for each transaction.",
        cure="Update it, or allow eth_getBlockReceipts.",
        needs=("blocks",),
    )
    async def block_receipts(self) -> None:
        expect(await self._chain.offers("eth_getBlockReceipts"), "It refuses the method.")

    @_useful(
        "It traces blocks.",
        cost="What contracts pay is missed, and the crawl is incomplete.",
        cure="Allow its trace or debug methods, or add an explorer.",
        needs=("blocks",),
    )
    async def traces(self) -> None:
        expect(await self._chain.trace_method(), "It offers neither trace_block nor callTracer.")
        with suppress(NothingToTryError):
            await TraceReader(self._chain).of_blocks([await self._recent_block()])

    @_useful(
        "It finds an address's transfers.",
        cost="A crawl must read every block from its start on.",
        cure="Give the crawl a first day, or add an explorer.",
        needs=("traces",),
    )
    async def search(self) -> None:
        lacking = set(Kind) - await self._node.searchable_kinds()
        expect(not lacking, f"Not of these kinds: {', '.join(map(str, sorted(lacking)))}.")

    @_useful(
        "It gives balances, nonces and code.", cost="Histories are not checked.", needs=("blocks",)
    )
    async def state(self) -> None:
        node, block = self._node, self._head.number
        contract = chain_with_id(self.chain_id).wrapped_coin
        expect(await node.balance(contract, block) is not None, "It gives no balance.")
        expect(await node.transaction_count(contract, block) is not None, "It gives no nonce.")
        has_code = await node.has_code(contract, block)
        expect(has_code if self._facts.token else has_code is not None, "It gives no code.")

    @_useful(
        "It gives token balances.",
        cost="Tokens that are still held are not checked.",
        needs=("blocks",),
    )
    async def token_balances(self) -> None:
        mark = known(self._facts.token)
        units = await self._node.token_balance(mark.receiver, mark.asset, self._head.number)
        expect(units is not None, "It gives none.")

    @_of_the_past("It has old blocks.", cost="Old thefts cannot be read.", needs=("blocks",))
    async def old_blocks(self) -> None:
        landmark = known(self._facts.payment)
        landmark.expect_sent(await self._node.block_entries(landmark.block))

    @_of_the_past(
        "It has old receipts.",
        cost="Old transactions and crossings cannot be read.",
        needs=("old_blocks", "receipts"),
    )
    async def old_receipts(self) -> None:
        node, landmark = self._node, known(self._facts.token)
        receipt = await node.receipt(landmark.tx_hash)
        landmark.expect_logged(
            receipt or await node.receipt_in_block(landmark.tx_hash, landmark.block)
        )

    @_useful(
        "It finds an old transaction by its hash.",
        cost="An old hash cannot be a seed.",
        needs=("old_receipts",),
    )
    async def old_hashes(self) -> None:
        landmark = known(self._facts.token)
        expect(await self._node.receipt(landmark.tx_hash), f"Not of block {landmark.block:,}.")

    @_of_the_past(
        "It finds old events.", cost="Tokens must be read from receipts.", needs=("old_blocks",)
    )
    async def old_logs(self) -> None:
        landmark = known(self._facts.token)
        query = {"fromBlock": hex(landmark.block), "toBlock": hex(landmark.block)}
        asked = query | {"address": to_hex(landmark.asset), "topics": [TRANSFER_TOPIC]}
        read = partial(token_transfers, timestamp=0)
        landmark.among(await self._chain.rpc.one(Call("eth_getLogs", [asked], list[Log], read)))

    @_of_the_past(
        "It traces old transactions.",
        cost="What contracts paid long ago cannot be read.",
        needs=("old_hashes", "traces"),
    )
    async def old_traces(self) -> None:
        landmark = known(self._facts.internal)
        place = {to_hex(landmark.tx_hash): (landmark.block, 0)}
        landmark.among(await TraceReader(self._chain).transfers(place))

    async def _recent_block(self) -> Block:
        """One that has a transaction."""
        for number in range(self._head.number, max(self._head.number - _BLOCKS_SEARCHED, 0), -1):
            if self._busy_block is None:
                block = await self._chain.rpc.one(self._chain.block_call(number, lambda b: b))
                self._busy_block = block if block.transactions else None
        if self._busy_block is None:
            raise NothingToTryError("Its newest blocks are empty.")
        return self._busy_block
