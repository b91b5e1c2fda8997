"""Keeps an explorer's false "nothing found" out of the store.

The coin's balance gives away an empty list of its transfers. Most token lists have no such check.
"""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import replace

from ingest.errors import ProviderError
from ingest.kinds import TOKEN_EVENTS, Kind
from ingest.providers.explorer.client import Explorer
from ingest.providers.provider import Provider
from ingest.store.coverage import Span, Tip
from ingest.store.database import Store
from ingest.store.known_lists import last_listed
from ingest.store.writer import FetchedPage


class FalseEmptyListError(ProviderError):
    def __init__(self, provider: str) -> None:
        super().__init__(
            f"{provider} finds no token transfers where it has listed some before. Try again "
            "later, add another provider, or refetch if those were false."
        )


class EmptyListGuard:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._lists_at: dict[tuple[Explorer, Kind], Tip] = {}  # under which each has shown rows
        self._turn = asyncio.Lock()

    async def pages(
        self, provider: Provider, span: Span, rows: int, tip: Tip
    ) -> AsyncGenerator[FetchedPage, None]:
        """As `Provider.history`, but the first page may begin before the span."""
        for is_last_try in (False, True):
            if span.kind in TOKEN_EVENTS and isinstance(provider, Explorer):
                pages = self._guarded(provider, span, rows, tip)
            else:
                pages = provider.history(span, rows)
            try:
                async with aclosing(pages):
                    async for page in pages:
                        yield page
                        span = span._replace(first=page.last + 1)
                return
            except FalseEmptyListError:
                if is_last_try:
                    raise

    async def _guarded(
        self, explorer: Explorer, span: Span, rows: int, tip: Tip
    ) -> AsyncGenerator[FetchedPage, None]:
        """Begins at the last known row, which costs no call and also mends an older false list."""
        known = await asyncio.to_thread(self._last_listed, explorer, span) if span.first else None
        asked = span if known is None else span._replace(first=known)
        async with aclosing(explorer.history(asked, rows)) as pages:
            async for page in pages:
                if page.transfers:
                    self._lists_at[explorer, span.kind] = tip
                elif page.first == known or not await self._still_lists(explorer, span.kind, tip):
                    raise FalseEmptyListError(explorer.name)
                if page.first != known:
                    yield page
                elif page.last > known:
                    new = [row for row in page.transfers if row.block > known]
                    yield replace(page, first=known + 1, transfers=new)

    async def _still_lists(self, explorer: Explorer, kind: Kind, tip: Tip) -> bool:
        """For a history with no known row, another one has to tell."""
        async with self._turn:
            if self._lists_at.get((explorer, kind)) != tip:
                if await explorer.pagers[kind].count_known_list() == 0:
                    return False
                self._lists_at[explorer, kind] = tip
        return True

    def _last_listed(self, explorer: Explorer, span: Span) -> int | None:
        with self._store.transaction() as db:
            return last_listed(db, explorer.name, span)
