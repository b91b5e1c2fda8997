"""Finds out which providers serve another chain, before a database is made for it."""

from dataclasses import replace

from ingest.chains import Chain
from ingest.errors import (
    BudgetSpentError,
    ChainRefusedError,
    ProviderDownError,
    ProviderError,
    QuotaSpentError,
)
from ingest.http.limits import CallBudget
from ingest.http.secrets import parse_url
from ingest.providers.config import BLOCKSCOUT_URL, ETHERSCAN_URL, ProviderConfig
from ingest.providers.connect import connect
from ingest.providers.explorer.api import stated_chain
from ingest.providers.provider import Header
from ingest.store.database import Store

_NO_CHAIN = 987_654_321


class Router:
    """For one run, which asks a provider each thing once."""

    def __init__(self, store: Store, budget: CallBudget) -> None:
        self._store, self._budget = store, budget
        self._only: dict[str, int | None] = {}  # by URL, of those that serve a single chain

    async def serving(self, config: ProviderConfig, chain: Chain) -> ProviderConfig | None:
        """None where all have answered, and none serves it. Raises if one that failed might."""
        found: list[str] = []
        failure = None
        for url in (*config.explorers, *config.nodes):
            is_node = url in config.nodes
            alone = replace(config, explorers=[url] * (not is_node), nodes=[url] * is_node)
            try:
                if await (self._node_serves if is_node else self._explorer_serves)(alone, chain):
                    found.append(url)
            except BudgetSpentError:
                raise
            except ProviderError as error:
                failure = failure if isinstance(error, ChainRefusedError) else error
        if failure and not found:
            raise failure
        explorers, nodes = (
            [u for u in own if u in found] for own in (config.explorers, config.nodes)
        )
        return replace(config, explorers=explorers, nodes=nodes) if found else None

    async def _node_serves(self, alone: ProviderConfig, chain: Chain) -> bool:
        (url,) = alone.nodes
        if url not in self._only:
            (node,) = connect(self._store, alone, self._budget)
            try:
                self._only[url] = await node.chain_id()
            finally:
                await node.endpoint.close()
        return self._only[url] == chain.id

    async def _explorer_serves(self, alone: ProviderConfig, chain: Chain) -> bool:
        """One that answers alike for a chain that does not exist has only the first chain."""
        (url,) = alone.explorers
        stated = stated_chain(parse_url(url))
        if stated not in (None, chain.id) or url in self._only:
            return False
        head = await self._header(alone, chain.id, None)
        if head and not stated and not url.startswith((ETHERSCAN_URL, BLOCKSCOUT_URL)):
            try:
                if await self._header(alone, _NO_CHAIN, head.number) == head:
                    self._only[url] = None
                    return False
            except (BudgetSpentError, QuotaSpentError):
                raise
            except ProviderError:
                pass  # so it does read the chain's ID
        if head is None:
            raise ProviderDownError(f"{parse_url(url).host} does not give its newest block.")
        return True

    async def _header(
        self, alone: ProviderConfig, chain_id: int, block: int | None
    ) -> Header | None:
        (explorer,) = connect(self._store, alone, self._budget, chain_id)
        try:
            return await explorer.header("latest" if block is None else block)
        finally:
            await explorer.endpoint.close()
