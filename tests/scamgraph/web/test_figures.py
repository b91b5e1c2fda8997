"""The report's totals against the summary's and the export's, and its paths against `show`."""

import csv
import decimal
import itertools
import re
from collections import Counter
from decimal import Decimal
from itertools import pairwise

import pytest

from graphgen.query.cases import place
from graphgen.query.nodes import find_node
from graphgen.query.outcomes.summary import service_of
from graphgen.query.paths import stored_steps
from graphgen.query.trail import LoadedTrail
from ingest.address import to_hex
from ingest.tokens import Token
from scamgraph.web.report import paths, selection
from tests.scamgraph.web.cases import (
    ETHER,
    USDT,
    crawl_theft,
    figures_in,
    layered_graphs,
    page_data,
    page_path,
    page_totals,
    random_graphs,
    set_prices,
)
from tests.support.world import address, hexed, named, pay


def exported(graph, folder, name):
    graph.export(folder / graph.name)
    return list(csv.DictReader((folder / graph.name / name).read_text().splitlines()))


def agrees(shown, rows):
    """Whether dollars and amounts in the page are the sums of these rows of outcomes.csv."""
    usd, amounts = shown
    with decimal.localcontext(prec=200):
        sums = {a: sum(Decimal(r["amount"]) for r in rows if r["asset"] == a) for a in amounts}
    priced = [float(row["usd"]) for row in rows if row["usd"]]
    expected = pytest.approx(sum(priced), abs=0.011) if priced else None
    return (usd, amounts) == (expected, sums)


def check_totals(graph, folder):
    path, summary = graph.report(folder / "report.html"), graph.summary
    shown, rows = page_totals(path), exported(graph, folder, "outcomes.csv")
    left = shown.pop("left", (summary.left_usd,))[0]
    assert (left or 0) == (summary.left_usd or 0)
    assert shown.keys() == {row["outcome"] for row in rows}
    for outcome, figures in shown.items():
        assert figures[0] == summary.dollars(outcome)
        assert agrees(figures, [row for row in rows if row["outcome"] == outcome])

    with graph.reading() as db:
        nodes = LoadedTrail.read(db, graph.stored).nodes
    services = {to_hex(node.address): service_of(node) for node in nodes if node.role == "exit"}
    listed = re.findall(r'data-service="(\d+)"(.*?)</summary>', path.read_text("utf-8"), re.S)
    assert len(listed) == len(summary.exits)
    for index, markup in listed:
        one, figures = summary.exits[int(index)], figures_in(markup)
        assert (figures[0] or 0) == (one.usd or 0)
        assert agrees(
            figures, [r for r in rows if services.get(r["address"]) == (one.stop, one.owner)]
        )

    for chart in page_data(path)["charts"]:
        for box in chart["flow"]["boxes"]:
            own = [r for r in rows if (r["outcome"], r["asset"]) == (box["kind"], chart["asset"])]
            if own and box["kind"] not in ("exchange", "mixer", "bridge", "service"):
                assert box["value"] == pytest.approx(sum(float(row["amount"]) for row in own))
    return shown


def check_path(legs, options):
    """A step leaves from where the last arrived or, after a swap, from where that began."""
    for first, second in pairwise(legs):
        assert options.strategy == "bfs" or first.block <= second.block
        assert second.source in (first.target, first.source) or second.target == first.source


def test_every_dollar_of_a_theft_is_accounted_for(world, tmp_path):
    assert check_totals(crawl_theft(world), tmp_path) == {
        "exchange": (90_000, {"ETH": 35}),
        "mixer": (40_000, {"ETH": 20}),
        "held": (69_998, {"ETH": Decimal("34.999")}),
        "small": (2, {"ETH": Decimal("0.001")}),
    }
    assert "was sent again" not in (tmp_path / "report.html").read_text("utf-8")


def test_with_no_prices_it_gives_amounts_and_never_zero_dollars(world, tmp_path):
    shown = check_totals(crawl_theft(world, priced=False), tmp_path)
    assert shown["exchange"] == (None, {"ETH": 35, to_hex(USDT): 20_000})
    assert "$" not in re.search("<main>.*</main>", (tmp_path / "report.html").read_text(), re.S)[0]


def test_a_graph_from_before_outcomes_says_how_to_add_them(world, tmp_path):
    graph = crawl_theft(world, strategy="flow", priced=False)
    new = "{left_usd,outcomes,outcome_amounts,held,at_seeds,at_seeds_usd,leads}"
    world.sql(f"UPDATE graphs SET summary = summary - '{new}'::text[]")
    world.sql("TRUNCATE graph_outcomes, graph_seed_outcomes")
    path = graph.report(tmp_path / "report.html")
    assert page_totals(path) == {"left": (None, {"ETH": 100})}
    assert "kept no outcomes" in path.read_text()
    assert "Acorn</a>" in path.read_text()


def test_the_largest_amounts_are_exact(world, tmp_path):
    token = Token(address("coin"), "COIN", "Coin", 18)
    chain = [pay(n, "seed", "mule", 2**256 - n, asset=token.address) for n in (1, 2)]
    world.set_chain(chain, tokens={token.address: token})
    graph = world.workspace().crawl([hexed("seed")], tokens=[hexed("coin")])
    _, amounts = check_totals(graph, tmp_path)["held"]
    assert amounts == {hexed("coin"): Decimal(f"{2**257 - 3}e-18")}


def test_controls_are_no_part_of_the_trail(world, tmp_path):
    graph = crawl_theft(world)
    before = check_totals(graph, tmp_path)
    world.set_chain([*world.explorer.chain.transfers, pay(30, "plain", "hot", 9 * ETHER)])
    graph = world.add_controls(graph, "plain")
    assert check_totals(graph, tmp_path) == before
    assert hexed("plain") not in (tmp_path / "report.html").read_text()
    assert world.workspace().show(hexed("plain")).place.standing == "Control"
    assert world.workspace().show(hexed("hot")).place.flows[0].received == "30"


def test_totals_and_paths_hold_under_any_options(world, tmp_path, monkeypatch):
    monkeypatch.setattr(stored_steps, "_FIRST_PAGE", 2)
    lengths = Counter()
    cases = (*range(12), 26, 33, 50, 61, 69, 74, 101)
    for graph in itertools.chain(random_graphs(world, cases), layered_graphs(world)):
        check_totals(graph, tmp_path)
        data = page_data(tmp_path / "report.html")
        roles = {node["address"]: node["role"] for node in data["nodes"]}
        with graph.reading() as db:
            places = [
                place.read_place(db, graph.stored, find_node(db, graph.stored, raw))
                for raw in (bytes.fromhex(node["address"][2:]) for node in data["nodes"])
            ]
        for node, shown in zip(data["nodes"], places, strict=True):
            back, onward = shown.paths_from_seeds, shown.paths_to_seeds
            assert back or onward or node["role"] == "seed", (graph.name, node)
            assert [page_path(data, link)[::-1] for link in node.get("from", [])] == [
                [leg.tx_hash for leg in legs] for legs in back
            ]
            assert [page_path(data, link) for link in node.get("to", [])] == [
                [leg.tx_hash for leg in legs] for legs in onward
            ]
            assert data["standings"][node["standing"]]["standing"] == shown.standing
            for legs in (*back, *onward, *(path.legs for path in shown.paths_to_exits)):
                check_path(legs, graph.options)
                lengths[len(legs)] += 1
            for legs in back:
                assert "seed" in (roles[legs[0].source], roles[legs[0].target])
                assert legs[-1].target == node["address"]
            assert all(roles[legs[-1].target] == "seed" for legs in onward)
        for own, link in zip(data["seed_endings"], data["seed_links"], strict=True):
            assert link is not None or own["seed"] == own["address"], (graph.name, own)
    assert lengths[3] > 10  # or the cases would be too easy


@pytest.mark.parametrize(("rule", "seed"), [("haircut", "big"), ("fifo", "old"), ("lifo", "new")])
def test_a_path_obeys_the_rule_that_traced_its_money(world, rule, seed):
    paid = [
        pay(n, name, "mule", value)
        for n, name, value in [(1, "old", 9), (2, "big", 90), (3, "new", 9)]
    ]
    world.set_chain([*paid, pay(4, "mule", "end", 9)])
    world.crawl("old", "big", "new", rule=rule)
    (legs,) = world.workspace().show(hexed("end")).place.paths_from_seeds
    assert named(legs[0].source) == seed


def test_a_path_follows_the_money_and_not_the_gas(world):
    world.set_chain(
        [
            pay(1, "seed", "far", 1),
            pay(2, "seed", "near", 100),
            pay(3, "near", "far", 100),
            pay(4, "far", "end", 100),
            pay(5, "seed", "far", 900),  # too late to have paid for that
        ]
    )
    world.crawl()
    (legs,) = world.workspace().show(hexed("end")).place.paths_from_seeds
    assert [named(leg.source) for leg in legs] == ["seed", "near", "far"]


def test_a_path_is_that_of_the_money_in_hand_and_not_of_a_larger_sum_that_has_gone(world):
    world.set_chain(
        [
            pay(1, "rich", "mule", 100),
            pay(2, "mule", "first", 99),
            pay(3, "poor", "mule", 5),
            pay(4, "mule", "second", 5),
        ]
    )
    world.crawl("rich", "poor")
    for end, seed in (("first", "rich"), ("second", "poor")):
        (legs,) = world.workspace().show(hexed(end)).place.paths_from_seeds
        assert [named(leg.source) for leg in legs] == [seed, "mule"]


def test_a_path_goes_through_a_swap(world):
    crawl_theft(world)
    (legs,) = world.workspace().show(hexed("cold")).place.paths_from_seeds
    assert [named(leg.target) for leg in legs] == ["mule", "swap", "cold"]


def test_a_page_that_cannot_hold_everything_keeps_its_totals_and_says_so(
    world, tmp_path, monkeypatch
):
    rays = [pay(1, "seed", f"m{n}", (n + 1) * ETHER) for n in range(150)]
    world.label("exchange", hot="Acorn")
    set_prices(world)
    world.set_chain([*rays, pay(2, "m0", "next", ETHER), pay(3, "next", "hot", ETHER // 2)])
    graph = world.workspace().crawl([hexed("seed")])
    monkeypatch.setattr(selection, "MAX_ADDRESSES", 10)
    monkeypatch.setattr(selection, "MAX_TRANSFERS", 10)
    check_totals(graph, tmp_path)
    data = page_data(path := tmp_path / "report.html")
    kept = {named(node["address"]): node for node in data["nodes"]}
    assert 'id="left-out"' in path.read_text()
    assert "m149" in kept
    assert "m1" not in kept
    assert len(page_path(data, kept["hot"]["from"][0])) == 3

    monkeypatch.setattr(paths, "MAX_STEPS", 5)
    nodes = page_data(graph.report(path))["nodes"]
    assert all("from" in node or node.get("unsearched") for node in nodes[1:])
    assert sum("from" in node for node in nodes) < 10


def test_money_that_leaves_a_seed_twice_counts_once_and_a_part_of_a_cent_is_not_zero(
    world, tmp_path
):
    set_prices(world)
    there_and_back = [pay(1, "seed", "mule", ETHER), pay(2, "mule", "seed", ETHER)]
    onward = [pay(3, "seed", "holder", ETHER), pay(4, "seed", "shop", ETHER // 10**6)]
    world.set_chain(there_and_back + onward)
    path = world.workspace().crawl([hexed("seed")]).report(tmp_path / "report.html")
    assert page_totals(path)["left"] == (2_000, {"ETH": Decimal("1.000001")})
    assert page_totals(path)["small"][0] == 0.002
