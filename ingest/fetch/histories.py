"""Fetches the whole histories of given addresses, with no graph around them."""

import asyncio
from collections.abc import Collection

from ingest.fetch.source import Source
from ingest.store.coverage import Span, Tip, find_gaps
from ingest.store.database import Store
from ingest.transfer import Kind

_ROWS_A_ROUND = 10_000


async def fetch_histories(
    store: Store,
    source: Source,
    addresses: Collection[bytes],
    kinds: Collection[Kind],
    tip: Tip,
    max_rows: int,
    blocks: tuple[int, int] | None = None,
    problems: list[str] | None = None,
) -> set[bytes]:
    """Reads about `max_rows` of each address and kind at most. Returns those that are now whole.

    `blocks` are the first and the last to read, where that is not the whole chain.
    What the providers refuse is added to `problems`.
    """

    def gaps() -> dict[bytes, list[Span]]:
        with store.transaction() as db:
            return find_gaps(db, addresses, kinds, *(blocks or (0, tip.number)), tip.hash)

    async def read_on() -> None:
        for span in spans:
            rest: Span | None = span
            for _ in range(0, max_rows, _ROWS_A_ROUND):
                if rest and not source.halted:
                    reading = await source.read(rest, min(max_rows, _ROWS_A_ROUND), tip)
                    rest = reading.rest
                    if reading.problem and problems is not None:
                        problems.append(reading.problem)

    spans = (span for missing in gaps().values() for span in missing)
    await asyncio.gather(*(read_on() for _ in range(source.capacity)))
    return set(addresses) - gaps().keys()
