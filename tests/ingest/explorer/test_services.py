"""What Routescan, Blockscout and Etherscan really do."""

import json
import re
from datetime import UTC, datetime, timedelta
from functools import partial

import httpx
import pytest

from ingest.errors import ProviderDownError, QuotaSpentError
from ingest.fetch.source import Reading
from ingest.http.quota import stated_plan
from ingest.http.transport import Reply
from ingest.providers.explorer.replies import UnprocessedError, read_result
from ingest.providers.explorer.rows import ExplorerRow, number, to_token, to_transfer
from ingest.store.coverage import Span, find_gaps
from ingest.transfer import Kind
from scamgraph.demo.server import RawReply
from tests.support.checking import sound_explorer, with_source
from tests.support.shared_data import SHARED, needs_shared
from tests.support.world import address, hexed, pay

UNPROCESSED = {
    "status": "2",
    "message": "Some internal transactions within this block range have not yet been processed",
    "result": [],
}


def recorded(name):
    saved = json.loads((SHARED / f"data/formats/explorer-replies/{name}.json").read_text())
    return Reply(saved["status"], httpx.Headers(saved["headers"]), saved["body"].encode())


def result(name, shape=list[ExplorerRow]):
    return read_result(recorded(name), shape, "explorer")


@needs_shared
def test_recorded_lists_give_their_transfers():
    (normal,) = (to_transfer(row, Kind.NORMAL) for row in result("routescan-txlist"))
    assert (normal.block, normal.value, normal.nonce) == (20_542_478, 9_636 * 10**12, 2)
    assert (normal.gas_used, normal.gas_price, normal.has_calldata) == (
        21_000,
        4_294_527_457,
        False,
    )
    (call,) = (to_transfer(row, Kind.INTERNAL) for row in result("routescan-txlistinternal"))
    assert (call.receiver, call.value, call.failed) == (normal.sender, 77_008_458_570_671, False)
    (row,) = result("routescan-tokentx")
    event = to_transfer(row, Kind.TOKEN)
    assert (event.value, event.nonce, to_token(row, event.asset).decimals) == (953_948, None, 6)
    assert result("routescan-txlist-empty") == []
    assert number(result("routescan-head", str)) == 24_069_561
    assert number(result("routescan-getblocknobytime", str)) == 20_225_179


@needs_shared
@pytest.mark.parametrize(
    ("name", "error"),
    [
        ("blockscout-mainnet-status2", UnprocessedError),
        ("etherscan-paid-chain", ProviderDownError),
        ("routescan-chain-not-supported", ProviderDownError),
    ],
)
def test_recorded_refusals_are_never_taken_for_histories(name, error):
    with pytest.raises(error):
        result(name)


@needs_shared
def test_a_recorded_reply_states_its_plan():
    plan = stated_plan(recorded("routescan-txlist").headers)
    assert plan[:3] == (300, 100_000, 99_816)
    assert round((plan.resets_at - datetime.now(UTC)) / timedelta(hours=1)) == 5


def with_plan(world, daily, used=0):
    def answer(query):
        figures = {"limit": daily, "remaining": daily - used - len(world.queries), "reset": 7_200}
        headers = {f"x-ratelimit-rpd-{name}": str(value) for name, value in figures.items()}
        body = json.dumps(world.explorer.answer(query)).encode()
        return RawReply(200, [body], headers | {"x-ratelimit-rpm-limit": "60000"})

    return answer


def test_a_quota_and_its_reset_are_those_that_the_provider_states(world):
    world.set_chain([pay(1, "seed", f"m{n}") for n in range(40)])
    world.meddle = with_plan(world, daily=100, used=80)
    reason = world.crawl(strategy="flow").summary.problems[0].reason
    assert len(world.queries) == 20
    reset = datetime.fromisoformat(re.search(r"after (.+) UTC", reason)[1]).replace(tzinfo=UTC)
    assert round((reset - datetime.now(UTC)) / timedelta(hours=1)) == 2

    workspace = world.workspace(daily_limit=100)
    world.sql("UPDATE allowances SET day = day - 1")  # midnight is not the end of its day
    with pytest.raises(QuotaSpentError):
        workspace.crawl(hexed("seed"), strategy="flow")
    world.sql("UPDATE allowances SET resets_at = now()")
    workspace.crawl(hexed("seed"), strategy="flow")
    assert len(world.queries) == 120


@pytest.mark.parametrize(
    ("ending", "limits"), [("", (1_000, 100)), ("#rate=50&daily=70", (50, 70))]
)
def test_limits_that_the_user_gives_beat_the_stated_ones(world, store, ending, limits):
    async def job(source):
        await source.pin(None)
        return await source.capabilities()

    world.meddle = with_plan(world, daily=100)
    found = with_source(store, job, world.url + ending)
    assert (found.rate, found.daily) == limits


def test_a_page_that_is_too_long_for_the_gateway_is_asked_for_in_shorter_ones(world, store):
    async def job(source):
        span = Span(address("seed"), Kind.NORMAL, 0, 1_000)
        return await source.read(span, 10_000, await source.pin(None))

    world.set_chain([pay(1, "seed", "a")])
    world.meddle = lambda query: int(query.get("offset", 0)) > 5_000 and RawReply(502, [b"<html>"])
    assert with_source(store, job, world.url) == Reading()
    assert world.sql("SELECT count(*) FROM transfers") == [(1,)]


def leave_unprocessed(world, blocks):
    def lagging(query):
        if query["action"] == "txlistinternal":
            asked = range(int(query["startblock"]), int(query["endblock"]) + 1)
            return any(block in asked for block in blocks) and UNPROCESSED
        return None

    world.meddle = lagging


@pytest.mark.parametrize("strategy", ["flow", "value"])
def test_an_unprocessed_block_is_sought_once_and_all_around_it_is_read(world, strategy):
    paid = partial(pay, value=10**18, kind=Kind.INTERNAL)
    fan = [paid(1, "seed", f"m{n}") for n in range(30)]
    world.set_chain([*fan, paid(600, "m2", "hidden"), paid(601, "m3", "late")])
    leave_unprocessed(world, [600])
    graph = world.crawl(strategy=strategy)
    assert (graph.complete, graph.summary.edges) == (False, 31)
    assert "internal transfers of block 600 yet" in graph.summary.problems[0].reason
    assert len(world.asked_about("txlistinternal")) < 2 * 32 + 25
    with sound_explorer(world) as second:
        graph = world.workspace(explorer=[world.url, second]).crawl(
            hexed("seed"), strategy=strategy
        )
    assert (graph.complete, graph.summary.edges) == (True, 32)


@pytest.mark.parametrize(
    "unprocessed", [range(1_000, 50_000, 70), range(1_000, 50_000), [9, *range(99_000, 100_001)]]
)
def test_many_unprocessed_blocks_cost_few_calls_and_none_counts_as_read(world, store, unprocessed):
    rows = [pay(block, "seed", "a", kind=Kind.INTERNAL) for block in (5, 70_000)]
    world.set_chain(rows, head=100_000)
    leave_unprocessed(world, unprocessed)
    assert world.crawl(strategy="flow", kinds="internal", max_hops=1).summary.edges == 2
    assert len(world.queries) < 400
    with store.transaction() as db:
        (gaps,) = find_gaps(db, [address("seed")], [Kind.INTERNAL], 0, 100_000, None).values()
    assert all(any(gap.first <= block <= gap.last for gap in gaps) for block in unprocessed)


def test_blockscouts_spelling_of_the_chain_is_understood(world, store):
    with_source(store, lambda source: source.pin(None), f"{world.url}?chain_id=100")
    assert store.chain_id() == 100
    assert {(query["chainid"], query["chain_id"]) for query in world.queries} == {("100", "100")}
