"""Fetches into the store with this process's own providers."""

import asyncio
import logging
import math
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import aclosing, asynccontextmanager, suppress
from typing import Literal, TypeVar

from ingest.block_entries import BlockEntry
from ingest.errors import (
    BlockSetAsideError,
    BudgetSpentError,
    ProviderDownError,
    ProviderError,
    QuotaSpentError,
)
from ingest.fetch.continuity import reconcile, require_same_chain
from ingest.fetch.empty_lists import EmptyListGuard
from ingest.fetch.examination import Examination
from ingest.fetch.receipts import fetch_receipt
from ingest.fetch.scan import scan_blocks
from ingest.fetch.source import BALANCES_PER_CALL, Capabilities, Examined, Reading, Scan, Suspect
from ingest.fetch.stakes import StakeCheck
from ingest.fetch.token_details import describe_tokens
from ingest.http.limits import CallBudget
from ingest.mined import MinedTransaction
from ingest.providers.config import ProviderConfig
from ingest.providers.connect import connect
from ingest.providers.explorer.client import Explorer
from ingest.providers.node import RpcNode
from ingest.providers.pool import Pool
from ingest.providers.provider import Provider
from ingest.providers.serving import keep_to_one_chain, with_other_providers
from ingest.providers.tip import ask_heads, confirm_tip
from ingest.receipt import ReceiptLogs
from ingest.store.coverage import Span, Tip
from ingest.store.database import Store
from ingest.store.page_queue import PageQueue
from ingest.store.token_balances import Stake
from ingest.store.tokens import save_tokens
from ingest.tasks import both
from ingest.transfer import Kind

log = logging.getLogger(__name__)

T = TypeVar("T")


class _CannotCallError(ProviderError):
    """This provider cannot call a contract, but another may."""


@asynccontextmanager
async def open_fetcher(
    store: Store, config: ProviderConfig, budget: CallBudget
) -> AsyncIterator["Fetcher"]:
    providers = connect(store, config, budget)
    pages = PageQueue(store)
    try:
        yield Fetcher(store, providers, budget, pages)
    finally:
        await pages.close()
        for provider in providers:
            await provider.endpoint.close()


class Fetcher:
    """A `Source`."""

    def __init__(
        self, store: Store, providers: list[Provider], budget: CallBudget, pages: PageQueue
    ) -> None:
        self._store, self.budget, self._pages = store, budget, pages
        self.providers = providers
        self._pool = Pool(budget.wait)
        self._guard = EmptyListGuard(store)
        self._met: list[Provider] = []  # known to serve this chain
        self._searchable: dict[Provider, frozenset[Kind]] = {}
        self._scannable: frozenset[Kind] = frozenset()
        self._meeting = asyncio.Lock()

    @property
    def capacity(self) -> int:
        endpoints = [provider.endpoint for provider in self.providers]
        return self.budget.reads_at_once(sum(one.capacity for one in endpoints if not one.down))

    @property
    def calls(self) -> int:
        return self.budget.spent

    @property
    def halted(self) -> str | None:
        if self.budget.left <= 0:
            return self.budget.spent_message
        reasons = [provider.endpoint.down for provider in self.providers]
        will_wake = self.budget.wait and any(isinstance(r, QuotaSpentError) for r in reasons)
        return " ".join(map(str, reasons)) if all(reasons) and not will_wake else None

    def limit_calls(self, total: int | None) -> None:
        self.budget.share = total

    async def capabilities(self) -> Capabilities:
        await self._learn_offers()
        endpoints = [provider.endpoint for provider in self.providers]
        rate = sum(endpoint.pace.rate for endpoint in endpoints)
        daily = sum(endpoint.quota.daily or math.inf for endpoint in endpoints)
        left = sum(endpoint.quota.left_today() for endpoint in endpoints)
        return Capabilities(
            frozenset().union(*self._searchable.values()),
            self._scannable,
            rate if math.isfinite(rate) else None,
            int(daily) if math.isfinite(daily) else None,
            int(left) if math.isfinite(left) else None,
            frozenset(one.name for one, kinds in self._searchable.items() if kinds == set(Kind)),
            frozenset(node.name for node in self._nodes),
            max((one.quota.resets_in() for one in endpoints if one.quota.daily), default=None),
        )

    async def pin(self, tip: Tip | None) -> Tip:
        if tip is None and len(self.providers) == 1:  # there is no choice of providers to wait for
            _, heads = await both(self._meet_providers(), ask_heads(self._pool, self.providers))
        else:
            await self._meet_providers()
            if tip and (confirmed := await confirm_tip(self._pool, self.providers, tip)):
                return confirmed
            heads = await ask_heads(self._pool, self.providers)
        head = reconcile(self._store, heads.tip(self._store.chain()))
        return tip if tip and tip.number <= head.number else head

    async def block_near(self, timestamp: int, side: Literal["before", "after"]) -> int:
        return await self._pool.ask(self.providers, lambda one: one.block_near(timestamp, side))

    async def read(self, span: Span, rows: int, tip: Tip) -> Reading:
        await self._learn_offers()
        able = [provider for provider, kinds in self._searchable.items() if span.kind in kinds]
        if not able:
            return Reading(problem=f"No provider can give an address's {span.kind} transfers.")
        first, stored = span.first, 0

        async def read_from(provider: Provider) -> None:
            nonlocal first, stored  # another provider takes up where this one failed
            rest = span._replace(first=first)
            async with aclosing(self._guard.pages(provider, rest, rows, tip)) as pages:
                async for page in pages:
                    await self._pages.write(page, tip)
                    first, stored = page.last + 1, stored + len(page.transfers)
                    if stored >= rows * 0.9:  # a full page, less its last block
                        return

        problem = None
        try:
            await self._pool.ask(able, read_from)
        except BlockSetAsideError as error:
            first, problem = max(first, error.block + 1), str(error)
        except BudgetSpentError:
            pass
        except ProviderError as error:
            return Reading(problem=str(error))
        return Reading(span._replace(first=first) if first <= span.last else None, problem)

    async def scan(self, scan: Scan, tip: Tip, progress: Callable[[int], None]) -> list[str]:
        await self._meet_providers()
        problems: list[str] = []

        async def scan_with(node: RpcNode) -> None:
            result = await scan_blocks(
                self._store,
                node,
                scan.first,
                scan.last,
                scan.kinds,
                tip,
                addresses=scan.addresses,
                refetch=scan.refetch,
                progress=progress,
            )
            problems[:] = map(str, result.problems)
            if result.problems:
                raise result.problems[-1]

        with suppress(ProviderError):
            await self._pool.ask(self._nodes, scan_with)
        return problems

    async def balances(self, addresses: Sequence[bytes]) -> list[int | None]:
        explorers = [provider for provider in self.providers if isinstance(provider, Explorer)]
        found: dict[bytes, int] = {}
        starts = iter(range(0, len(addresses), BALANCES_PER_CALL))

        async def ask_on() -> None:
            for start in starts:
                batch = addresses[start : start + BALANCES_PER_CALL]
                with suppress(ProviderError):  # the caller does without
                    found.update(await self._pool.ask(explorers, lambda e: e.balances(batch)))  # noqa: B023

        if explorers:
            await asyncio.gather(*(ask_on() for _ in range(self.capacity)))
        return [found.get(address) for address in addresses]

    async def examine(self, suspect: Suspect, tip: Tip) -> Examined:
        await self._learn_offers()
        return await Examination(self._store, self._pool, self._searchable, suspect, tip).run()

    async def check_stake(self, stake: Stake, tip: Tip) -> Examined:
        await self._learn_offers()
        return await StakeCheck(self._store, self._pool, self._searchable, stake, tip).run()

    async def learn_tokens(self, addresses: Sequence[bytes]) -> None:
        nodes = self._nodes  # an explorer's rows bring their tokens' metadata along
        for address in addresses if nodes else ():
            with suppress(ProviderError):
                token = await self._pool.ask(nodes, lambda node: node.token(address))  # noqa: B023
                with self._store.transaction() as db:
                    save_tokens(db, [token])

    async def block_entries(self, block: int) -> list[BlockEntry]:
        return await self._pool.ask(self.providers, lambda one: one.block_entries(block))

    async def receipt(self, tx_hash: bytes, block: int | None = None) -> ReceiptLogs:
        return await fetch_receipt(self._store, self._pool, self.providers, tx_hash, block)

    async def transaction(self, tx_hash: bytes) -> MinedTransaction | None:
        mined = await self._pool.ask(self.providers, lambda one: one.mined(tx_hash))
        if mined and (explorers := [one for one in self.providers if isinstance(one, Explorer)]):
            await describe_tokens(self._store, self._pool, explorers, mined.transfers)
        return mined

    async def has_code(self, address: bytes, block: int) -> bool | None:
        return await self._pool.ask(self.providers, lambda one: one.has_code(address, block))

    async def call_contract(self, contract: bytes, data: bytes) -> bytes | None:
        async def ask(provider: Provider) -> bytes:
            if (answer := await provider.call_contract(contract, data)) is None:
                raise _CannotCallError
            return answer

        await self._meet_providers()
        try:
            return await self._pool.ask(self._met, ask)
        except _CannotCallError:
            return None

    async def _meet_providers(self) -> None:
        """Checks each provider's chain, once. Goes on without those that fail."""
        async with self._meeting:
            if self._met:
                return
            served = await self._ask_each(self.providers, self._chain_of)
            foreign = keep_to_one_chain(self._store, served)
            self.providers = [one for one in self.providers if one not in foreign]
            self._met = [one for one in served if one not in foreign]

    async def _learn_offers(self) -> None:
        """Finds out what each can give, once. A backfill does without these calls."""
        await self._meet_providers()
        async with self._meeting:
            if not self._searchable:
                offers = await self._ask_each(self._met, _offer_of)
                self._searchable = {one: searchable for one, (searchable, _) in offers.items()}
                self._scannable = frozenset().union(*(kinds for _, kinds in offers.values()))

    async def _ask_each(
        self, providers: list[Provider], question: Callable[[Provider], Awaitable[T]]
    ) -> dict[Provider, T]:
        """Those that fail are taken to be down. Raises if that is all of them."""
        errors, answers = [], {}
        for provider in providers:
            try:
                answers[provider] = await self._pool.ask([provider], question)
            except BudgetSpentError:
                raise
            except ProviderError as error:
                provider.endpoint.down = provider.endpoint.down or ProviderDownError(str(error))
                errors.append(error)
        if not answers:
            refused = [provider.name for provider in providers]
            raise with_other_providers(errors[0], self._store.chain(), refused)
        for failure in errors:
            log.warning("%s Going on without it.", failure)
        return answers

    async def _chain_of(self, provider: Provider) -> int:
        served = await provider.chain_id()
        if self._store.chain_id() in (None, served):
            await require_same_chain(self._store, provider)
        return served

    @property
    def _nodes(self) -> list[RpcNode]:
        return [provider for provider in self._met if isinstance(provider, RpcNode)]


async def _offer_of(provider: Provider) -> tuple[frozenset[Kind], frozenset[Kind]]:
    """The kinds that it finds by address, and those that it reads by whole blocks."""
    searchable = await provider.searchable_kinds()
    if isinstance(provider, RpcNode):
        return searchable, await provider.scannable_kinds()
    return searchable, frozenset()
