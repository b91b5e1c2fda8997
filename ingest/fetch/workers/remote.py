"""A `Source` that has the workers do the fetching."""

import asyncio
import math
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace
from typing import Any, Literal

from ingest.block_entries import BlockEntry
from ingest.errors import BudgetSpentError, ProviderError
from ingest.fetch.source import Capabilities, Examined, Reading, Scan, Suspect
from ingest.fetch.workers.dispatcher import Dispatcher
from ingest.fetch.workers.queue import open_queue
from ingest.http.limits import CallBudget
from ingest.mined import MinedTransaction
from ingest.receipt import ReceiptLogs
from ingest.store.coverage import Span, Tip
from ingest.store.database import Store
from ingest.store.token_balances import Stake

_READS_PER_WORKER = 96  # enough that none waits while the coordinator reads the store
_BLOCKS_PER_JOB, _WATCHED_BLOCKS_PER_JOB = 200, 5_000
_BALANCES_PER_JOB = 400


@asynccontextmanager
async def open_remote(store: Store, max_calls: int | None, wait: bool) -> AsyncIterator["Remote"]:
    async with open_queue(store) as queue:
        dispatcher = Dispatcher(queue, CallBudget(max_calls, wait))
        try:
            yield Remote(dispatcher)
        finally:
            await dispatcher.close()


class Remote:
    def __init__(self, dispatcher: Dispatcher) -> None:
        self._dispatcher, self._budget = dispatcher, dispatcher.budget

    @property
    def capacity(self) -> int:
        return self._budget.reads_at_once(self._dispatcher.workers * _READS_PER_WORKER)

    @property
    def calls(self) -> int:
        return self._budget.spent

    @property
    def halted(self) -> str | None:
        return self._dispatcher.halted

    def limit_calls(self, total: int | None) -> None:
        self._budget.share = total

    async def capabilities(self) -> Capabilities:
        """One worker's. Workers should all have providers of the same sort."""
        capabilities: Capabilities = await self._ask("capabilities")
        return replace(capabilities, rate=None)

    async def pin(self, tip: Tip | None) -> Tip:
        pinned: Tip = await self._ask("pin", tip)
        return pinned

    async def block_near(self, timestamp: int, side: Literal["before", "after"]) -> int:
        return int(await self._ask("block_near", timestamp, side))

    async def read(self, span: Span, rows: int, tip: Tip) -> Reading:
        try:
            reading: Reading = await self._ask("read", span, rows, tip)
        except BudgetSpentError:
            return Reading(span)
        except ProviderError as error:
            return Reading(problem=str(error))
        return reading

    async def scan(self, scan: Scan, tip: Tip, progress: Callable[[int], None]) -> list[str]:
        size = _BLOCKS_PER_JOB if scan.addresses is None else _WATCHED_BLOCKS_PER_JOB
        starts = iter(range(scan.first, scan.last + 1, size))
        problems: dict[str, None] = {}

        async def scan_on() -> None:
            for first in starts:
                part = replace(scan, first=first, last=min(first + size - 1, scan.last))
                try:
                    problems.update(dict.fromkeys(await self._ask("scan", part, tip)))
                except ProviderError as error:
                    problems[str(error)] = None
                    return
                progress(part.last - first + 1)

        # Under a budget, one part at a time, so that each can have all that is left.
        at_once = 2 * self._dispatcher.workers if math.isinf(self._budget.left) else 1
        await asyncio.gather(*(scan_on() for _ in range(max(at_once, 1))))
        return list(problems)

    async def block_entries(self, number: int) -> list[BlockEntry]:
        return list(await self._ask("block_entries", number))

    async def balances(self, addresses: Sequence[bytes]) -> list[int | None]:
        starts = range(0, len(addresses), _BALANCES_PER_JOB)
        parts = [addresses[start : start + _BALANCES_PER_JOB] for start in starts]
        found = await asyncio.gather(*(self._ask("balances", part) for part in parts))
        return [wei for part in found for wei in part]

    async def examine(self, suspect: Suspect, tip: Tip) -> Examined:
        return await self._examined("examine", suspect, tip)

    async def check_stake(self, stake: Stake, tip: Tip) -> Examined:
        return await self._examined("check_stake", stake, tip)

    async def _examined(self, method: str, *arguments: object) -> Examined:
        try:
            examined: Examined = await self._ask(method, *arguments)
        except ProviderError as error:
            return Examined(None, False, str(error))
        return examined

    async def learn_tokens(self, addresses: Sequence[bytes]) -> None:
        if addresses:
            await self._ask("learn_tokens", addresses)

    async def receipt(self, tx_hash: bytes, block: int | None = None) -> ReceiptLogs:
        receipt: ReceiptLogs = await self._ask("receipt", tx_hash, block)
        return receipt

    async def transaction(self, tx_hash: bytes) -> MinedTransaction | None:
        mined: MinedTransaction | None = await self._ask("transaction", tx_hash)
        return mined

    async def has_code(self, address: bytes, block: int) -> bool | None:
        found: bool | None = await self._ask("has_code", address, block)
        return found

    async def call_contract(self, contract: bytes, data: bytes) -> bytes | None:
        answer: bytes | None = await self._ask("call_contract", contract, data)
        return answer

    async def _ask(self, method: str, *arguments: object) -> Any:
        return await self._dispatcher.ask(method, arguments)
