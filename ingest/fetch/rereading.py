"""Reads a stored history again, for a check that it has failed."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import replace

from ingest.providers.provider import Provider
from ingest.store.coverage import Span, Tip, find_gaps, forget_coverage
from ingest.store.database import Store
from ingest.store.writer import FetchedPage, write_pages

PAGE_ROWS = 5_000


async def read_again(store: Store, provider: Provider, span: Span, tip: Tip, stored: int) -> bool:
    """Adds to the `stored` rows, and says whether it came to the end.

    What turns out far longer than it was is left unread, since it may be a hub's.
    """
    room = 2 * stored + PAGE_ROWS
    async with aclosing(pages_of(provider, span)) as pages:
        async for page in pages:
            await asyncio.to_thread(add_page, store, page, tip)
            room -= len(page.transfers)
            if room < 0 and page.last < span.last:
                with store.transaction() as db:
                    forget_coverage(db, span._replace(first=page.last + 1))
                return False
    return True


async def pages_of(provider: Provider, span: Span) -> AsyncGenerator[FetchedPage, None]:
    while span.first <= span.last:
        async with aclosing(provider.history(span, PAGE_ROWS)) as pages:
            async for page in pages:
                yield page
                span = span._replace(first=page.last + 1)


def add_page(store: Store, page: FetchedPage, tip: Tip) -> None:
    """What counts as read is only added to. The rest may hold rows of orphaned blocks."""
    with store.transaction() as db:
        gaps = find_gaps(db, [page.address], [page.kind], page.first, page.last, tip.hash)
    for gap in gaps.get(page.address, ()):
        rows = [row for row in page.transfers if gap.first <= row.block <= gap.last]
        write_pages(store, [replace(page, first=gap.first, last=gap.last, transfers=rows)], tip)
    write_pages(store, [page], tip, add_only=True)
