"""Pins the block at which a run ends, and tells how much below it is final."""

import asyncio
import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from ingest.chains import Chain
from ingest.errors import ProviderError
from ingest.providers.pool import Pool
from ingest.providers.provider import Header, Provider
from ingest.store.coverage import Tip
from ingest.tasks import both

log = logging.getLogger(__name__)

# In blocks of mainnet; a quicker chain gets as many as take that long.
FINALITY_BLOCKS = 96  # where no provider names a finalized block
_IN_STEP_BLOCKS = 32
# An explorer's index can trail the head that it reports, so these are always read again.
_UNSETTLED_BLOCKS = 32


class Heads(NamedTuple):
    newest: list[Header]  # of each provider that answered
    finalized: int | None

    def tip(self, chain: Chain) -> Tip:
        """The newest block that all have, leaving out those that lag far behind."""
        in_step = max(self.newest).number - chain.blocks_as_long_as(_IN_STEP_BLOCKS)
        head, final = min(head for head in self.newest if head.number >= in_step), self.finalized
        final = head.number - chain.blocks_as_long_as(FINALITY_BLOCKS) if final is None else final
        final = min(final, head.number - chain.blocks_as_long_as(_UNSETTLED_BLOCKS))
        return Tip(head.number, head.hash, final, timestamp=head.timestamp)


async def ask_heads(pool: Pool, providers: Sequence[Provider]) -> Heads:
    return Heads(*await both(_heads(pool, providers), _finalized(pool, providers)))


async def confirm_tip(pool: Pool, providers: Sequence[Provider], tip: Tip) -> Tip | None:
    """The same height, with another hash after a reorg. None if the block is not there."""
    header = await pool.ask(providers, lambda provider: provider.header(tip.number))
    return replace(tip, hash=header.hash, timestamp=header.timestamp) if header else None


async def _heads(pool: Pool, providers: Sequence[Provider]) -> list[Header]:
    asked = await asyncio.gather(*map(_head_or_error, providers))
    heads = [head for head in asked if isinstance(head, Header)]
    if not heads:  # the pool raises the cause, or waits for a quota
        if not any(provider.endpoint.down for provider in providers):
            raise next(error for error in asked if isinstance(error, ProviderError))
        heads = [await pool.ask(providers, _head)]
    elif len(heads) < len(asked):
        for error in asked:
            if isinstance(error, ProviderError):
                log.warning("%s Going on with the others.", error)
    return heads


async def _head(provider: Provider) -> Header:
    if head := await provider.header("latest"):
        return head
    raise ProviderError(f"{provider.name} does not give its newest block.")


async def _head_or_error(provider: Provider) -> Header | ProviderError:
    try:
        return await _head(provider)
    except ProviderError as error:
        return error


async def _finalized(pool: Pool, providers: Sequence[Provider]) -> int | None:
    header = await pool.ask(providers, lambda provider: provider.header("finalized"))
    return header.number if header else None
