import asyncio
import logging
import time
from collections import Counter
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from itertools import chain, cycle, repeat

import httpx
import pytest

from ingest.http.limits import Pace
from ingest.http.quota import stated_pause
from ingest.providers.explorer import replies
from scamgraph import InputError, ProviderError
from scamgraph.demo.explorer import refusal
from scamgraph.demo.server import RawReply, serve
from tests.support.world import edges_of, hexed, nodes_of, pay

KEY = "SECRETKEY1234567890"
FAN = [pay(1, "seed", f"m{n}") for n in range(20)] + [pay(2, f"m{n}", "end") for n in range(20)]
PASSING_FAULTS = [
    refusal("Max calls per sec rate limit reached (3/sec)"),
    refusal("Max rate limit reached, please use API Key for higher rate limit"),
    refusal("Free API access is temporarily unavailable due to unusually high network activity."),
    refusal(None, "Unexpected error, timeout or server too busy. Please try again later"),
    refusal([], "Something went wrong."),
    {
        "status": "2",
        "message": "Some internal transactions have not yet been processed",
        "result": [],
    },
    {"status": "1", "message": "OK", "result": None},
    RawReply(429, [b"<html>"]),
    RawReply(502, [b'{"error":"bad gateway","source":"upstream"}']),
    RawReply(403, [b"<html>Just a moment"]),
    RawReply(200, [b'{"status":"1","result":[{"blockNum']),
]


@pytest.mark.parametrize("fault", PASSING_FAULTS)
def test_case_7_a_refusal_is_tried_again_and_never_taken_for_an_empty_history(world, fault):
    world.set_chain([pay(1, "seed", "a")])
    faults = iter([fault] * 7)
    world.meddle = lambda query: "page" in query and next(faults, None)
    graph = world.crawl(kinds="normal")
    assert (graph.complete, edges_of(graph)) == (True, [("seed", "a")])


@pytest.mark.parametrize("status", [429, 503])
def test_a_pause_that_is_asked_for_holds_back_every_call(world, status):
    world.set_chain(FAN)
    refused = []

    def closed_for_a_second(query):
        if "page" in query and (not refused or time.monotonic() < refused[0] + 1):
            refused.append(time.monotonic())
            return RawReply(status, [], {"retry-after": "1"})
        return None

    world.meddle = closed_for_a_second
    assert world.crawl().complete
    assert len(refused) <= 3  # those that were in flight


def test_a_pause_of_hours_is_a_spent_quota(world):
    moment = datetime.now(UTC).replace(second=30) + timedelta(hours=2)
    reply = RawReply(429, [], {"retry-after": format_datetime(moment, usegmt=True)})
    world.meddle = lambda query: "page" in query and reply
    assert f"come back after {moment:%F %R}" in world.crawl().summary.problems[0].reason


@pytest.mark.parametrize("value", ["soon", "-5", "nan", "Mon, 99 Jan 2020", "1 Jan 2020 00:00"])
def test_a_pause_that_makes_no_sense_is_none(value):
    assert stated_pause(httpx.Headers({"retry-after": value})) == 0


def test_case_34_a_dead_address_is_set_aside_and_its_error_holds_no_key(world, caplog):
    caplog.set_level(logging.INFO)
    world.set_chain(FAN)
    world.meddle = lambda q: q.get("address") == hexed("m3") and refusal(f"Broken: {q['apikey']}")
    workspace = world.workspace(explorer=f"{world.url}?apikey={KEY}", daily_limit=9_999)
    graph = workspace.crawl(hexed("seed"))
    assert [name for name, whole in nodes_of(graph, "complete").items() if not whole] == ["m3"]
    assert graph.summary.problems[0].addresses == [hexed("m3")]
    assert world.asked_about("txlist").count("m3") == 8
    tables = world.sql("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")
    dump = [world.sql(f"SELECT t::text FROM {name} AS t") for (name,) in tables]
    assert "Broken: ***" in str(dump)
    assert KEY not in f"{dump} {caplog.text} {workspace.settings!r} {workspace.settings.providers}"

    world.meddle = lambda query: None
    world.queries.clear()
    assert workspace.crawl(hexed("seed")).complete
    # One call for the longest known list proves that the pages of m3 are whole.
    assert [name for name in world.asked_about() if name != "m3"] == ["end"]


@pytest.mark.parametrize(
    "fault", [refusal("Missing/Invalid API Key"), RawReply(401, [b'{"error":"Unauthorized"}'])]
)
def test_a_wrong_key_is_not_tried_again(world, fault):
    world.meddle = lambda query: fault
    with pytest.raises(ProviderError, match=r"API Key|Unauthorized"):
        world.crawl()
    assert len(world.queries) == 1


@pytest.mark.parametrize(
    ("chunks", "limit"),
    [
        (lambda: chain([b'{"result":"'], repeat(b"x" * 2**20, 400)), "limit of 64 MB"),
        (lambda: [b'{"status":"1","result":', b"[" * 500_000], "limit of 2,500 levels"),
    ],
)
def test_an_endless_or_deeply_nested_reply_is_refused(world, chunks, limit):
    world.meddle = lambda query: "page" in query and RawReply(200, chunks())
    assert limit in world.crawl(kinds="normal").summary.problems[0].reason
    assert len(world.asked_about()) <= 2


def test_a_redirect_does_not_carry_the_key_off(world):
    heard = []
    with serve(lambda query: heard.append(query) or {}) as elsewhere:
        world.meddle = lambda q: RawReply(302, [], {"location": f"{elsewhere}?apikey={KEY}"})
        with pytest.raises(ProviderError, match="HTTP 302"):
            world.crawl()
    assert heard == []


def test_a_connection_that_times_out_says_so(world, monkeypatch):
    async def time_out(transport, request):
        raise httpx.ConnectTimeout("")  # httpx gives it no text

    monkeypatch.setattr(httpx.AsyncHTTPTransport, "handle_async_request", time_out)
    with pytest.raises(ProviderError, match=r"cannot connect \(timed out\)"):
        world.crawl()


def test_a_refusal_in_the_place_of_a_block_number_is_a_refusal(world):
    world.set_chain([pay(1, "seed", "a")], head=100_000)
    answer = {"status": "1", "message": "OK", "result": "Error! No closest block found"}
    world.meddle = lambda query: query["action"] == "getblocknobytime" and answer
    day = datetime(2015, 1, 1, tzinfo=UTC)
    assert edges_of(world.crawl(since=day)) == [("seed", "a")]
    with pytest.raises(ProviderError, match="No closest block found"):
        world.crawl(until=day)


def test_a_key_goes_only_to_its_own_service(world):
    world.workspace(etherscan_api_key=KEY).crawl(hexed("seed"))
    assert KEY not in str(world.queries)


def test_one_database_refuses_a_provider_of_another_chain(world):
    world.crawl()
    with pytest.raises(InputError, match="serves chain 137, but this database holds chain 1"):
        world.workspace(explorer=f"{world.url}?chainid=137").crawl(hexed("seed"))


def test_a_daily_quota_is_counted_across_runs_and_says_when_to_come_back(world):
    world.set_chain(FAN)
    workspace = world.workspace(daily_limit=40)
    workspace.crawl(hexed("seed"), max_calls=15)
    graph = workspace.crawl(hexed("seed"))
    assert len(world.queries) == 40
    assert "come back after" in graph.summary.problems[0].reason
    world.sql("UPDATE allowances SET day = day - 1")
    workspace.crawl(hexed("seed"))
    assert len(world.queries) > 70


def test_wait_sleeps_through_a_reset_that_the_provider_announces(world, monkeypatch):
    monkeypatch.setattr(replies, "next_reset", lambda: datetime.now(UTC) - timedelta(seconds=1))
    world.set_chain(FAN)
    spent = iter([None] * 5 + [refusal("Max daily rate limit reached. 110000 (100%)")])
    world.meddle = lambda query: "page" in query and next(spent, None)
    assert world.crawl(wait=True).complete


def test_providers_share_the_work_within_their_own_limits_and_fail_over(world):
    world.set_chain(FAN)
    calls = Counter()

    def counted(name, fails_after):
        def answer(query):
            calls[name] += 1
            return world.answer(query) if calls[name] <= fails_after else RawReply(500, [])

        return serve(answer)

    with counted("small", 999) as small, counted("flaky", 12) as flaky, counted("big", 999) as big:
        urls = [f"{small}#daily=10", flaky, big, "http://127.0.0.1:9/api"]
        graph = world.workspace(explorer=urls).crawl(hexed("seed"))
    assert (graph.complete, graph.summary.edges) == (True, 40)
    assert calls["small"] == 10
    assert calls["flaky"] > 12


def test_the_pace_never_allows_more_than_the_limit_in_any_second():
    async def moments():
        pace, times = Pace(40), []
        for _ in range(60):
            await pace.wait()
            times.append(time.monotonic())
        return times

    times = asyncio.run(moments())
    assert min(later - first for first, later in zip(times, times[41:], strict=False)) >= 1


def test_the_pace_drops_only_when_many_calls_are_refused(monkeypatch):
    clock = iter(range(10**6))
    monkeypatch.setattr(time, "monotonic", lambda: next(clock) / 10)
    pace = Pace(100)
    for throttled, _ in zip(cycle([True] + [False] * 15), range(200)):
        pace.report(throttled)
    assert pace.rate == 100
    for throttled, _ in zip(cycle([True, False]), range(20)):
        pace.report(throttled)
    assert pace.rate == pytest.approx(5, rel=0.2)
