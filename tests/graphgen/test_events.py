import json
import os
import subprocess
import sys
from datetime import UTC, datetime, timedelta

import pytest

from graphgen.crawl import saving
from scamgraph import InputError
from scamgraph.demo.explorer import refusal
from tests.support.world import hexed, named, pay

ETHER = 10**18
THEFT = [pay(1, "victim", "seed", 50 * ETHER), pay(2, "seed", "mule", 40 * ETHER)]
OLD = pay(3, "mule", "acorn", ETHER)
NEW = pay(1_500, "mule", "acorn", 5 * ETHER)


@pytest.fixture
def case(world):
    world.label("exchange", acorn="Acorn")
    world.sql(
        "INSERT INTO prices SELECT '', day, 2000, now() "
        "FROM generate_series(date '2022-12-01', '2024-01-01', '1 day') AS day"
    )
    world.set_chain([*THEFT, OLD])
    return world


def brief(events):
    return [(e.kind, *(named(a) for a in (e.source, e.address) if a)) for e in events]


def refreshed(world, *more, head=2_000, **limits):
    if more:
        world.set_chain([*THEFT, OLD, *more], head=head)
    with world.workspace() as workspace:
        return workspace.refresh(**limits).events


@pytest.mark.parametrize("strategy", ["value", "flow"])
def test_a_cash_out_is_told_once_in_dollars_and_a_first_build_is_no_news(case, strategy):
    case.crawl(strategy=strategy)
    assert refreshed(case) == []
    (event,) = refreshed(case, NEW)
    assert (event.kind, event.owner, event.traced, event.usd) == ("cash_out", "Acorn", "5", 10_000)
    assert refreshed(case, NEW, head=3_000) == []
    assert [(one.id, one.told) for one in case.workspace().events()] == [(event.id, True)]


def test_a_first_build_in_pieces_is_no_news(case):
    case.set_chain([*THEFT, OLD, *(pay(4, "mule", f"m{n}", ETHER) for n in range(9))])
    assert not case.crawl(max_calls=8).complete
    assert refreshed(case) == []
    assert case.workspace().graph().complete


def test_what_a_crawl_saw_first_is_told_by_the_next_refresh_however_much_it_is(case):
    case.crawl()
    case.set_chain([*THEFT, OLD, *(pay(1_500, "mule", "acorn", ETHER) for _ in range(25))], 2_000)
    case.crawl()
    assert case.run("refresh").stdout.count("New money reached Acorn") == 25
    assert refreshed(case) == []


def test_events_outlast_a_failed_stdout_under_the_same_ids(case):
    case.crawl()
    case.set_chain([*THEFT, OLD, NEW], head=2_000)
    given = {"DATABASE_URL": case.database_url, "EXPLORER": case.url, "NO_SYNC": "1"}
    environment = os.environ | {f"SCAMGRAPH_{name}": value for name, value in given.items()}
    reading, writing = os.pipe()
    os.close(reading)
    command = [sys.executable, "-m", "scamgraph", "refresh", "--json"]
    assert subprocess.call(command, env=environment, stdout=writing) != 0
    os.close(writing)
    (stored,) = json.loads(case.run("events", "--json", "--since", "1h").stdout)
    assert not stored["told"]
    (news,) = [one["news"] for one in json.loads(case.run("refresh", "--json").stdout)["graphs"]]
    assert news["events"] == [stored]
    assert [(p["target"], p["traced"]) for p in news["cash_outs"]] == [(hexed("acorn"), "5")]


def test_a_graph_is_not_stored_without_its_events(case, monkeypatch):
    case.crawl()
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(saving, "record_events", lambda *_: 1 / 0)
        refreshed(case, NEW)
    assert brief(refreshed(case)) == [("cash_out", "mule", "acorn")]


@pytest.mark.parametrize("strategy", ["value", "flow"])
@pytest.mark.parametrize("apart", [False, True])
def test_a_deposit_and_its_sweep_are_one_cash_out(case, strategy, apart):
    case.crawl(strategy=strategy)
    deposit, sweep = pay(1_500, "mule", "box", ETHER), pay(2_500, "box", "acorn", ETHER)
    if apart:
        assert brief(refreshed(case, deposit)) == [("held_moved", "mule", "box")]
    assert brief(refreshed(case, deposit, sweep, head=3_000)) == [("cash_out", "mule", "box")]


def test_a_deposit_is_told_if_only_a_little_of_it_was_told_as_it_left(case):
    rows = [pay(500, "mule", "box", 30 * ETHER), pay(501, "box", "acorn", ETHER)]
    case.set_chain([*THEFT, OLD, *rows])
    case.crawl(strategy="flow")
    rows += [pay(1_500, "fan", "box", 9 * ETHER), pay(1_501, "box", "acorn", 38 * ETHER)]
    told = [float(event.traced) for event in refreshed(case, *rows) if event.kind == "cash_out"]
    assert sum(told) >= 29


def test_a_seed_that_moves_is_an_event(case):
    case.crawl()
    events = refreshed(case, pay(1_500, "seed", "other", ETHER), pay(1_501, "fan", "seed", 1))
    assert brief(events) == [("seed_moved", "seed", "other")]


def test_the_users_new_options_are_no_news_but_hide_no_new_cash_out(case):
    case.crawl(max_hops=1)
    case.set_chain([*THEFT, OLD, NEW], head=2_000)
    case.crawl()
    assert [event.block for event in refreshed(case)] == [1_500]
    case.crawl(max_hops=1)
    assert refreshed(case) == []


DEPOSIT, SWEEP = pay(500, "mule", "box", ETHER), pay(1_500, "box", "acorn", ETHER)
EDITS = {
    "a seed": lambda world: world.crawl("seed", "other", graph="case"),
    "an option": lambda world: world.crawl(graph="case", max_hops=7),
    "a mark": lambda world: world.workspace().graph("case").mark(hexed("victim"), "innocent"),
}


def cash_outs(events):
    return [named(event.address) for event in events if event.kind == "cash_out"]


@pytest.mark.parametrize("is_cut_short", [False, True])
@pytest.mark.parametrize("edit", EDITS)
def test_an_edit_hides_no_old_deposit_that_is_swept_later(case, edit, is_cut_short):
    case.set_chain([*THEFT, OLD, DEPOSIT])
    case.crawl(graph="case")
    case.set_chain([*THEFT, OLD, DEPOSIT, SWEEP], head=2_000)
    if is_cut_short:
        case.meddle = lambda query: refusal("Error!") if "page" in query else None
        case.workspace().graph("case").mark(hexed("mule"), "follow")
        case.meddle = lambda query: None
    EDITS[edit](case)
    assert cash_outs(refreshed(case)) == ["box"]


@pytest.mark.parametrize("edit", EDITS)
@pytest.mark.parametrize("labelled", ["box", "wallet"])
def test_an_edit_hides_no_cash_out_that_a_new_label_reveals(case, edit, labelled):
    case.set_chain([*THEFT, OLD, DEPOSIT, pay(501, "box", "wallet", ETHER)])
    case.crawl(graph="case")
    case.label("exchange", "theirs", **{labelled: "Birch"})
    EDITS[edit](case)
    assert cash_outs(refreshed(case)) == ["box"]


def test_what_a_mark_itself_brings_to_light_is_no_news(case):
    case.set_chain([*THEFT, OLD, DEPOSIT])
    graph = case.workspace().graph(case.crawl().name)
    graph.mark(hexed("box"), "service").mark(hexed("mule"), "stop").unmark(hexed("mule"))
    assert refreshed(case) == []


def test_a_graph_of_the_first_release_does_not_tell_its_old_cash_outs(case):
    case.crawl(strategy="flow")
    case.sql("UPDATE graphs SET summary = summary - 'outcomes'")
    case.sql("UPDATE graph_edges SET traced = 0, usd = NULL, traced_usd = NULL")
    case.sql("DELETE FROM graph_outcomes")
    assert [(event.kind, event.block) for event in refreshed(case, NEW)] == [("cash_out", 1_500)]


def test_a_cash_out_that_dust_hides_under_flow_is_taken_back_with_the_reason(case):
    case.crawl(strategy="flow", hub_sends=20)
    paid, edges = refreshed(case, *(pay(1_500, "mule", f"d{n}", 1) for n in range(20)))
    assert (paid.kind, paid.traced, edges.transfers) == ("cash_out_taken_back", "1", 1)
    assert paid.reason == edges.reason
    assert f"{hexed('mule')}, which is a hub" in paid.reason


def test_a_reorg_is_named_as_the_cause_all_down_the_trail(case):
    ghosts = [pay(990, "mule", "ghost", ETHER), pay(991, "ghost", "beyond", ETHER)]
    case.set_chain([*THEFT, OLD, *ghosts])
    case.crawl(strategy="flow")
    case.set_chain([*THEFT, OLD])
    case.explorer.block_hashes[1_000] = bytes(32)
    (event,) = refreshed(case)
    assert (event.kind, event.transfers) == ("edges_taken_back", 2)
    assert "reorg" in event.reason


def test_events_are_chosen_by_graph_and_by_time(case):
    case.crawl(graph="one"), case.crawl(graph="two")
    refreshed(case, NEW)
    events = case.workspace().events
    assert [event.graph for event in events("two")] == ["two"]
    assert len(events(since="2020-01-01")) == len(events(since=timedelta(hours=1))) == 2
    assert events(since=datetime.now(UTC)) == []
    for wrong in ({"graph": "three"}, {"since": "03/04/2024"}, {"since": "soon"}):
        with pytest.raises(InputError):
            events(**wrong)
    case.workspace().graph("one").remove()
    assert [event.graph for event in events()] == ["two"]
