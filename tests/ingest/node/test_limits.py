"""Hosted nodes limit ranges and batches, each in words of its own."""

import asyncio
import random
import threading
from collections import Counter

import pytest

from ingest.errors import (
    BlockSetAsideError,
    ProviderDownError,
    ProviderError,
    QuotaSpentError,
    ThrottledError,
    TooLargeError,
    TransientError,
)
from ingest.kinds import TOKEN_EVENTS
from ingest.providers.node import refusals
from ingest.providers.node.refusals import classify
from ingest.transfer import Kind
from tests.ingest.node.driver import by_address, histories, scan, stored, with_node
from tests.ingest.node.gateway import ROUTES, blocks_asked, refusal
from tests.ingest.node.story import raw

RANGE_LIMITS = {
    "range 1000000 exceeds limit of 10000": 10_000,
    "Under the Free tier plan, you can make eth_getLogs requests with up to a 10 block range. "
    "Based on your parameters, this block range should work: [0x1, 0xa]": 10,
    "eth_getLogs is limited to a 5 range": 5,
    "eth_getLogs is limited to a 10,000 range": 10_000,
    "exceed maximum block range 5000": 5_000,
    "query block range exceeds server limit, narrow your filter: 1000": 1_000,
    "query exceeds max block range 100000": 100_000,
    "Block range too large; currently limited to 100 blocks": 100,
    "block range is too wide": None,
}
MEANINGS = {
    "query returned more than 10000 results. Try with this block range [0x1, 0x2]": TooLargeError,
    "Log response size exceeded. You can make requests with up to a 2K block range": TooLargeError,
    "query returns too many logs, narrow your filter: 20000": TooLargeError,
    "query exceeds max results 20000, retry with the range 5-9": TooLargeError,
    "response too large": TooLargeError,
    "block range extends beyond current head block": TransientError,
    "header not found": TransientError,
    "request timed out": refusals.TooSlowError,
    "project ID request rate exceeded": ThrottledError,
    "daily request count exceeded, request rate limited": QuotaSpentError,
    "batch limit 100 exceeded (can increase by --rpc.batch.limit)": refusals.BatchLimitError,
    "Number of requests exceeds max batch size": refusals.BatchLimitError,
    "Archive requests require a personal token.": refusals.MissingHistoryError,
    "pruned history unavailable: requested 1, earliest available 9": refusals.MissingHistoryError,
    "missing trie node 1a2b": refusals.MissingHistoryError,
    "required historical state unavailable": refusals.MissingHistoryError,
    "No state available for block 5": refusals.MissingHistoryError,
    "finalized block not found": refusals.RefusedError,
    "unimplemented": refusals.RefusedError,
    "invalid project id": ProviderDownError,
    "execution reverted: daily request count exceeded": refusals.RevertedError,
}


@pytest.mark.parametrize(("message", "limit"), RANGE_LIMITS.items())
def test_a_range_limit_is_read_from_the_message(message, limit):
    assert classify("node", -32602, message).stated_limit == limit


@pytest.mark.parametrize(("message", "meaning"), MEANINGS.items())
def test_an_error_is_told_by_its_text(message, meaning):
    assert type(classify("node", -32005, message)) is meaning


def assert_whole(store, story, url):
    """By a scan, by a watched scan and by address."""
    addresses = [raw(story.thief), raw(story.mule)]
    assert scan(store, url, addresses=story.addresses).problems == []
    assert stored(store) == Counter(story.transfers)
    assert scan(store, url).problems == []
    assert stored(store) == Counter(story.transfers)
    assert histories(url, addresses) == by_address(story.transfers, addresses)


@pytest.mark.parametrize("message", ["range {} exceeds limit of 10", "block range is too wide"])
@pytest.mark.parametrize("status", [200, 400])
def test_case_20_a_refused_range_shrinks_and_is_remembered(store, story, gateway, message, status):
    refused = []

    def limit(request, _):
        is_ranged = "method" in request and request["method"] in ("eth_getLogs", "trace_filter")
        if is_ranged and (width := len(blocks_asked(request["params"]))) > 10:
            refused.append(request)
            return status, refusal(message.format(width), -32602) | {"id": request["id"]}
        return None

    url = gateway(hide=ROUTES["trace_filter"], on_request=limit).url
    assert_whole(store, story, url)

    async def job(node):
        await node.blocks.read(1, 25, [Kind.INTERNAL], set())
        refused.clear()
        await node.blocks.read(1, 25, [Kind.INTERNAL], set())

    with_node(url, job)
    assert refused == []


def test_a_block_with_too_many_logs_is_read_from_its_receipts(store, story, gateway):
    def cap(method, _, ask):
        if method == "eth_getLogs" and len(ask()["result"]) > 1:
            return refusal("query returned more than 1 results", -32005)
        return None

    assert_whole(store, story, gateway(on_call=cap).url)


def test_a_block_too_large_by_any_route_is_set_aside(story, gateway):
    block = story.of_step("twins")[0].block

    def cap(method, _, ask):
        answer = ask()
        if method in ("eth_getLogs", "eth_getBlockReceipts") and story.steps["twins"] in str(
            answer
        ):
            return refusal("response too large", -32003)
        return answer

    with pytest.raises(BlockSetAsideError) as raised:
        histories(gateway(on_call=cap).url, [raw(story.thief)], [Kind.TOKEN], last=block)
    assert raised.value.block == block


@pytest.mark.parametrize(
    ("logs", "traces", "searchable"),
    [
        (10, 100, set()),
        (10_000, 100, set()),
        (100_000, 100, {*TOKEN_EVENTS}),
        (10**9, 10**9, set(Kind)),
    ],
)
def test_an_index_too_narrow_for_a_long_chain_is_not_used(gateway, logs, traces, searchable):
    def mainnet(method, params, _):
        if method == "eth_blockNumber":
            return {"result": hex(26_000_000)}
        limit = {"eth_getLogs": logs, "trace_filter": traces}.get(method)
        if limit and len(blocks_asked(params)) > limit:
            return refusal(f"query exceeds max block range {limit}")
        return {"result": []}

    url = gateway(hide=["ots_"], on_call=mainnet).url
    assert with_node(url, lambda node: node.searchable_kinds()) == searchable


def test_case_21_answers_are_matched_by_id(store, story, gateway):
    shuffle = random.Random(1)

    def jumble(request, answer):
        if isinstance(request, list):  # and one is lost
            return 200, shuffle.sample(answer(), len(request) - 1)
        return None

    assert_whole(store, story, gateway(on_request=jumble).url)


@pytest.mark.parametrize(
    ("limit", "status", "body"),
    [
        (7, 200, [refusal("batch too large", -32600) | {"id": 0}]),
        (7, 503, refusal("Batch size limit exceeded", -32005) | {"id": None}),
        (7, 413, b"<html>Too large</html>"),
        (1, 200, refusal("Invalid request", -32600) | {"id": None}),
        (1, 400, {"error": "arrays are not welcome"}),
    ],
)
def test_case_22_a_refused_batch_shrinks_and_is_never_empty(
    store, story, gateway, limit, status, body
):
    def refuse(request, _):
        return (status, body) if isinstance(request, list) and len(request) > limit else None

    front = gateway(on_request=refuse)
    assert scan(store, front.url).problems == []
    assert stored(store) == Counter(story.transfers)
    assert [] not in front.requests


def test_the_unanswered_end_of_a_batch_is_asked_for_again(store, story, gateway):
    def cut(request, answer):
        if isinstance(request, list):
            answers = answer()
            return 200, answers[:3] + [
                refusal("response too large") | {"id": a["id"]} for a in answers[3:]
            ]
        return None

    assert_whole(store, story, gateway(on_request=cut).url)


def test_passing_faults_lose_nothing(store, story, gateway):
    faults = [
        (502, b"<html>Bad gateway</html>"),
        (429, b""),
        (200, b'{"jsonrpc":"2.0","id":0,"resu'),
        (200, refusal("request timed out", -32002) | {"id": None}),
        (200, refusal("project ID request rate exceeded", -32005) | {"id": None}),
    ]
    seen = Counter()

    def fail_at_first(request, _):
        seen[key := str(request)] += 1
        return faults[len(key) % len(faults)] if seen[key] == 1 and len(seen) % 4 == 0 else None

    assert_whole(store, story, gateway(on_request=fail_at_first).url)


def test_under_a_rate_limit_nothing_is_batched(gateway):
    front = gateway()
    with_node(front.url, lambda node: node.blocks.read(5, 8, list(Kind)), rate=500)
    assert all(isinstance(request, dict) for request in front.requests)


def test_case_23_cancelled_calls_leave_nothing_locked(story, gateway):
    stuck, release = threading.Event(), threading.Event()

    def hang(method, *_):
        if method == "trace_block":
            stuck.set()
            release.wait()

    async def job(node):
        reads = [asyncio.create_task(node.blocks.read(5, 8, list(Kind))) for _ in range(70)]
        await asyncio.to_thread(stuck.wait)
        for read in reads:
            read.cancel()
        await asyncio.gather(*reads, return_exceptions=True)
        assert asyncio.all_tasks() == {asyncio.current_task()}
        release.set()
        return await asyncio.wait_for(node.blocks.read(5, 5, list(Kind)), 60)

    reading = with_node(gateway(on_call=hang).url, job)
    assert reading.of_kind(Kind.INTERNAL) == story.of_step("forward")[1:]


def test_case_24_genesis_is_not_traced_nor_a_hopeless_call_repeated(store, story, gateway):
    traced = Counter()

    def geth(method, params, _):
        if method == "debug_traceBlockByNumber":
            traced[params[0]] += 1
            if params[0] in ("0x0", "0x5"):
                return refusal("genesis is not traceable" if params[0] == "0x0" else "no tracer")
        return None

    url = gateway(hide=ROUTES["callTracer"], on_call=geth).url
    assert scan(store, url, last=4).problems == []
    (problem,) = scan(store, url, first=5, last=5).problems
    assert isinstance(problem, ProviderError)
    assert (traced["0x0"], traced["0x5"]) == (0, 1)
