"""Group commit: the pages that arrive during one write share the next."""

import asyncio

from ingest.store.coverage import Tip
from ingest.store.database import Store
from ingest.store.writer import FetchedPage, write_pages


class PageQueue:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._waiting: dict[Tip, tuple[list[FetchedPage], asyncio.Task[None]]] = {}
        self._turn = asyncio.Lock()

    async def write(self, page: FetchedPage, tip: Tip) -> None:
        """Returns once the page is committed."""
        if tip not in self._waiting:
            commit = asyncio.create_task(self._commit(tip))
            # If its readers were all cancelled, asyncio would print a failure as a traceback.
            commit.add_done_callback(lambda done: done.cancelled() or done.exception())
            self._waiting[tip] = ([], commit)
        pages, commit = self._waiting[tip]
        pages.append(page)
        await asyncio.shield(commit)

    async def close(self) -> None:
        """Pages that were paid for are kept, even if their readers were cancelled."""
        commits = [commit for _, commit in self._waiting.values()]
        await asyncio.gather(*commits, return_exceptions=True)
        async with self._turn:
            pass

    async def _commit(self, tip: Tip) -> None:
        async with self._turn:
            pages, _ = self._waiting.pop(tip)
            await asyncio.to_thread(write_pages, self._store, pages, tip)
