"""`show`, and the two commands."""

import json

import pytest

from graphgen.query.cases import place
from graphgen.query.paths import stored_steps
from ingest.errors import InputError
from tests.scamgraph.web.cases import crawl_theft
from tests.support.world import hexed, named


def test_it_says_who_lists_an_address_how_it_behaves_and_where_its_money_went(world):
    crawl_theft(world)
    profile = world.workspace().show(hexed("seed").upper())
    assert [(each.source, each.category) for each in profile.listings] == [("watchers", "scam")]
    assert (profile.history.transfers, profile.history.whole) == (6, True)
    assert len(profile.risk.points) == 5
    assert profile.risk.points["peak_balance"] == pytest.approx(100)
    assert (profile.name, profile.place.role) == ("The thief", "seed")


@pytest.mark.parametrize("edges_at_once", [0, 1_000])
def test_paths_to_exits_are_the_same_whether_or_not_the_graph_is_read_at_once(
    world, monkeypatch, edges_at_once
):
    monkeypatch.setattr(stored_steps, "MOST_EDGES_SEARCHED", edges_at_once)
    crawl_theft(world)
    workspace = world.workspace()
    found = workspace.show(hexed("seed")).place
    assert {p.owner: [named(leg.target) for leg in p.legs] for p in found.paths_to_exits} == {
        "Acorn": ["mule", "deposit"],
        "Fog": ["mule", "fog"],
        "Swift": ["mule", "swap"],
        "Birch": ["mule", "swap", "cold"],
    }
    assert not found.more_exits
    monkeypatch.setattr(place, "_QUERIES_FOR_EXITS", 0)
    assert workspace.show(hexed("seed")).place.more_exits == (not edges_at_once)


def test_it_needs_no_graph(world):
    world.label("scam", loner="Phisher")
    profile = world.workspace().show(hexed("loner"))
    assert (profile.listings[0].name, profile.place, profile.risk) == ("Phisher", None, None)
    assert not profile.history.whole
    with pytest.raises(InputError, match="no graph"):
        world.workspace().show(hexed("loner"), "mistyped")
    with pytest.raises(InputError, match="not an address"):
        world.workspace().show("0x12")


def test_it_takes_the_latest_graph_that_holds_the_address(world):
    crawl_theft(world)
    workspace = world.workspace()
    world.crawl("holder", graph="later")
    assert workspace.show(hexed("holder")).graphs == ["later", "theft"]
    assert workspace.show(hexed("holder")).place.role == "seed"
    assert workspace.show(hexed("holder"), "theft").place.role == "relay"
    assert workspace.show(hexed("fog")).place.graph == "theft"
    assert workspace.show(hexed("fog"), "later").place is None


def test_the_commands_print_text_as_text_and_mark_what_is_not_whole(world, tmp_path):
    crawl_theft(world)
    world.label("scam", source="odd", hot="[red]loud[/red]\x1b]0;title\x07 :smile:")
    done = world.run("show", hexed("hot"), FORCE_COLOR="1", TERM="xterm", COLUMNS="200")
    assert "[red]loud[/red] ]0;title  :smile:" in done.stdout
    assert "\x07" not in done.stdout
    assert "NOT whole" in done.stdout
    assert done.stdout.index(hexed("mule")) < done.stdout.index(hexed("deposit"))
    shown = json.loads(world.run("show", hexed("mule"), "--json").stdout)
    assert shown["place"]["paths_from_seeds"][0][0]["amount"] == "66"

    world.crawl("unread", graph="partial", max_calls=6)
    done = world.run("report", "--out", path := tmp_path / "report.html", "--json")
    assert json.loads(done.stdout) == {"graph": "partial", "complete": False, "file": str(path)}
    assert (done.returncode, "incomplete" in done.stderr) == (0, True)
