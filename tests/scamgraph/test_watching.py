"""`refresh --every`."""

import json
import signal
from datetime import timedelta

import pytest

from graphgen.crawl import saving
from graphgen.crawl.pacing import Pacing
from ingest.fetch.source import Capabilities
from ingest.transfer import DAY
from scamgraph import InputError
from scamgraph.demo.explorer import refusal
from scamgraph.jobs import watching
from tests.scamgraph.test_alerts import ETHER, THEFT, cash_out, webhook
from tests.support.world import named, pay, start

SOON = timedelta(milliseconds=10)
DISCONNECT = """
SELECT pg_terminate_backend(pid) FROM pg_stat_activity
WHERE datname = current_database() AND pid <> pg_backend_pid()
"""


@pytest.fixture
def case(world, monkeypatch):
    monkeypatch.setattr(watching, "_LONGEST_RETRY_SECONDS", 0.01)
    world.label("exchange", acorn="Acorn")
    world.set_chain(THEFT)
    world.crawl()
    return world


@pytest.mark.parametrize("failure", ["key", "database", "fault", "webhook"])
def test_it_survives_a_failed_round_and_then_tells_and_alerts_once(
    case, monkeypatch, caplog, failure
):
    told, record_events = [], saving.record_events
    mishaps = iter(range(3))

    def fail_at_first(*given):
        if next(mishaps, None) is not None:
            raise ZeroDivisionError
        record_events(*given)

    def on_round(result):
        told.extend(result.events)
        if case.explorer.chain.head == 1_000:
            case.set_chain([*THEFT, pay(1_500, "mule", "acorn", ETHER)], head=2_000)
            if failure == "key":
                case.meddle = lambda _: next((refusal("Invalid API Key") for _ in mishaps), None)
            elif failure == "database":
                case.meddle = lambda _: next(mishaps, None) == 0 and not case.sql(DISCONNECT)
            elif failure == "fault":
                monkeypatch.setattr(saving, "record_events", fail_at_first)
        hook.is_dead = failure == "webhook" and not result.alert_problems
        return not hook.lines

    with webhook() as hook:
        case.workspace(alert=hook.url).keep_refreshing(SOON, on_round)
    assert ([event.kind for event in told], len(hook.lines)) == (["cash_out"], 1)
    assert ("A round failed" in caplog.text) == (failure != "webhook")


def test_it_takes_in_a_label_that_is_added_between_two_blocks(case):
    told = []

    def on_round(result):
        told.extend(named(event.address) for event in result.events if event.kind == "cash_out")
        case.label("exchange", "theirs", mule="Birch")
        return not told

    case.workspace().keep_refreshing(SOON, on_round)
    assert told == ["mule"]


def test_each_round_has_its_own_calls(case):
    rounds = []

    def on_round(result):
        rounds.append(result)
        case.set_chain(THEFT, head=1_000 + len(rounds))
        return len(rounds) < 8

    case.workspace().keep_refreshing(SOON, on_round, max_calls=25)
    assert sum(one.calls for one in rounds) > 25 >= max(one.calls for one in rounds)
    assert rounds[-1].graphs[0].graph.end_block == 1_007


def test_events_stay_untold_if_the_listener_fails(case):
    case.set_chain([*THEFT, pay(1_500, "mule", "acorn", ETHER)], head=2_000)
    with pytest.raises(ZeroDivisionError):
        case.workspace().keep_refreshing(SOON, lambda _: 1 / 0)
    assert len(case.workspace().refresh().events) == 1


@pytest.mark.parametrize(("every", "graph"), [(timedelta(), None), (SOON, "unknown")])
def test_what_can_never_work_is_refused_at_once(case, every, graph):
    with pytest.raises(InputError):
        case.workspace().keep_refreshing(every, print, graph)


@pytest.mark.parametrize(("usual", "spike"), [(7, 7), (260, 260), (260, 3_000)])
def test_a_day_s_rounds_last_the_whole_day_within_the_quota(usual, spike):
    pacing, now, left, gaps = Pacing(30), 0.0, 10_000, []
    while now < DAY - 1:
        cost = spike if len(gaps) == 10 else usual
        assert cost <= left or now > 0.95 * DAY
        left = max(left - cost, 0)
        pacing.note(cost)
        able = Capabilities(frozenset(), frozenset(), 2, 10_000, left, resets_in=DAY - now)
        gaps.append(pacing.seconds(able))
        now += gaps[-1]
    assert left < 2_000 and min(gaps) >= 30
    assert gaps[10] < 3 * gaps[9]  # the costly round is followed by no long silence


def test_the_command_prints_a_line_for_each_round_until_it_is_stopped(world):
    cash_out(world, 5)
    given = {"DATABASE_URL": world.database_url, "EXPLORER": world.url, "NO_SYNC": "1"}
    environment = {f"SCAMGRAPH_{name}": value for name, value in given.items()}
    with start("refresh", "--every", "0.1s", "--json", **environment) as process:
        try:
            first = json.loads(process.stdout.readline())["graphs"][0]
            world.explorer.chain.head = 2_001
            while (later := json.loads(process.stdout.readline())["graphs"][0])[
                "end_block"
            ] < 2_001:
                pass
        finally:
            process.send_signal(signal.SIGTERM)
        assert "Traceback" not in process.communicate(timeout=60)[1]
    assert (len(first["news"]["cash_outs"]), later["news"]["events"]) == (1, [])
