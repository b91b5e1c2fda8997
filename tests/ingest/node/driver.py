"""Uses a node as a crawl would, from tests that are not async."""

import asyncio
import math
from collections import Counter

from msgspec.structs import replace

from ingest.fetch.scan import scan_blocks
from ingest.http.endpoint import Endpoint
from ingest.http.limits import CallBudget
from ingest.http.secrets import parse_url
from ingest.providers.node import RpcNode
from ingest.store.coverage import EVERYONE, Span, Tip, find_gaps
from ingest.store.database import driver
from ingest.store.writer import COLUMNS
from ingest.transfer import Kind, Transfer

PROVISIONAL_BLOCKS = 32


def with_node(url, job, *, max_calls=None, rate=math.inf):
    """With no daily quota to count, the endpoint needs no store."""

    async def run():
        node = RpcNode(Endpoint(None, parse_url(url), CallBudget(max_calls), rate=rate))
        try:
            return await job(node)
        finally:
            await node.endpoint.close()

    return asyncio.run(run())


async def tip_of(node):
    head = await node.header("latest")
    return Tip(head.number, head.hash, head.number - PROVISIONAL_BLOCKS)


def scan(store, url, first=0, last=None, kinds=Kind, *, tip=None, max_calls=None, **options):
    async def job(node):
        end = tip or await tip_of(node)
        return await scan_blocks(store, node, first, last or end.number, kinds, end, **options)

    return with_node(url, job, max_calls=max_calls)


async def whole_history(node, span, rows=1000):
    transfers = []
    while span.first <= span.last:
        async for page in node.history(span, rows):
            assert page.first == span.first <= page.last <= span.last
            assert all(page.first <= row.block <= page.last for row in page.transfers)
            transfers += page.transfers
            span = span._replace(first=page.last + 1)
    return transfers


def histories(url, addresses, kinds=Kind, first=0, last=None, rows=1000):
    """Each address's rows, counted."""

    async def job(node):
        end = last or (await node.header("latest")).number
        spans = [Span(address, kind, first, end) for address in addresses for kind in kinds]
        found = {address: Counter() for address in addresses}
        reads = [whole_history(node, span, rows) for span in spans]
        for span, read in zip(
            spans, await asyncio.gather(*reads, return_exceptions=True), strict=True
        ):
            if isinstance(read, Exception):
                raise read
            found[span.address].update(read)
        return found

    return with_node(url, job)


def by_address(transfers, addresses, kinds=Kind):
    return {
        address: Counter(
            t for t in transfers if address in (t.sender, t.receiver) and t.kind in set(kinds)
        )
        for address in addresses
    }


def stored(store):
    with store.transaction() as db:
        rows = driver(db).execute(f"SELECT {COLUMNS} FROM transfers").fetchall()
    return Counter(replace(Transfer(*row), repeat=0) for row in rows)


def gaps(store, last, address=EVERYONE):
    with store.transaction() as db:
        spans = find_gaps(db, [address], Kind, 0, last, None).get(address, [])
    return sorted((span.kind, span.first, span.last) for span in spans)
