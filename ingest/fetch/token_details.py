"""Learns the names and units of a transaction's tokens from an explorer: a receipt has none."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import aclosing
from functools import partial

from ingest.address import ZERO_ADDRESS
from ingest.asset import contract_of
from ingest.errors import ProviderDownError, ProviderError
from ingest.kinds import NFT_KINDS
from ingest.providers.pool import Pool
from ingest.providers.provider import Provider
from ingest.store.coverage import Span
from ingest.store.database import Store
from ingest.store.tokens import load_tokens, save_tokens
from ingest.transfer import Transfer

_MOST_CALLS = 3


async def describe_tokens(
    store: Store, pool: Pool, explorers: Sequence[Provider], transfers: Sequence[Transfer]
) -> None:
    """Reads the one block of those who handled the most unknown tokens. It stores no transfer."""

    async def read(span: Span, explorer: Provider) -> None:
        async with aclosing(explorer.history(span, len(transfers))) as pages:
            async for page in pages:
                with store.transaction() as db:
                    save_tokens(db, page.tokens)

    rows = [row for row in transfers if row.asset and row.value]
    kinds = {contract_of(row.asset): row.kind for row in sorted(rows, key=lambda row: -row.kind)}
    with store.transaction() as db:
        tokens = load_tokens(db, kinds)
    unknown = {
        address
        for address, token in tokens.items()
        if (token.name or token.symbol if kinds[address] in NFT_KINDS else token.decimals) is None
    }
    handled = defaultdict(set)
    for row in rows:
        for party in {row.sender, row.receiver} - {ZERO_ADDRESS}:
            handled[party, row.kind].add(contract_of(row.asset))
    for _ in range(_MOST_CALLS if handled else 0):
        history = max(sorted(handled), key=lambda one: len(handled[one] & unknown))
        if unknown.isdisjoint(handled[history]):
            return
        unknown -= handled[history]
        span = Span(*history, rows[0].block, rows[0].block)
        try:
            await pool.ask(explorers, partial(read, span))
        except ProviderDownError:
            raise
        except ProviderError:
            return  # such a token is shown in its smallest units, and has no price
