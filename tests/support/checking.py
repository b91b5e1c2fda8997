"""Made-up chains that add up, explorers with holes, and the checks as a crawl runs them."""

import asyncio
from collections import Counter
from contextlib import contextmanager

from msgspec.structs import replace

from ingest.address import to_hex
from ingest.fetch.checks import check_histories
from ingest.fetch.fetcher import open_fetcher
from ingest.fetch.histories import fetch_histories
from ingest.http.limits import CallBudget
from ingest.providers.config import ProviderConfig
from ingest.transfer import Kind
from scamgraph.demo.server import serve
from tests.support.world import address

FEE = 21_000


def signed(*transfers):
    """Gives each transaction its nonce and a fee."""
    nonces, rows = Counter(), []
    for row in sorted(transfers, key=lambda row: row.block):
        if row.kind is Kind.NORMAL:
            row = replace(row, nonce=nonces[row.sender], gas_used=FEE, gas_price=1)
            nonces[row.sender] += 1
        rows.append(row)
    return rows


def without(world, *missing, of=None):
    """An answer whose lists lack these transactions: everyone's lists, or those `of` one name."""
    hashes = {to_hex(row.tx_hash) for row in missing}

    def answer(query):
        reply = world.explorer.answer(query)
        if "startblock" in query and (of is None or query["address"] == to_hex(address(of))):
            return reply | {"result": [r for r in reply["result"] if r["hash"] not in hashes]}
        return reply

    return answer


@contextmanager
def sound_explorer(world):
    with serve(world.explorer.answer) as url:
        yield url


def with_source(store, job, *explorers, nodes=(), max_calls=None):
    async def run():
        config = ProviderConfig(explorers, nodes)
        async with open_fetcher(store, config, CallBudget(max_calls)) as source:
            return await job(source)

    return asyncio.run(run())


def read_and_check(store, addresses, *explorers, nodes=(), kinds=Kind, meanwhile=lambda: None):
    """Reads them one after the other."""

    async def job(source):
        tip = await source.pin(None)
        for one in addresses:
            await fetch_histories(store, source, [one], kinds, tip, 10_000)
        meanwhile()
        return await check_histories(store, source, tip, addresses)

    return with_source(store, job, *explorers, nodes=nodes)
