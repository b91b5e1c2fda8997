"""The report's totals against the export's, and its paths against the definition and `show`."""

import csv
import decimal
import json
from collections import Counter
from decimal import Decimal
from itertools import pairwise

from graphgen.query import place, stored_steps
from ingest.address import to_hex
from ingest.tokens import Token
from scamgraph.web.report import paths, selection
from scamgraph.web.report.ledger import FATES, SOURCES
from tests.scamgraph.web.cases import (
    ETHER,
    USDT,
    crawl_theft,
    page_data,
    page_path,
    page_totals,
    random_graphs,
)
from tests.support.world import address, hexed, named, pay


def exported_totals(graph, folder):
    """From edges.csv and nodes.csv alone; the manifest must say the same."""
    graph.export(folder)
    nodes, edges = (
        list(csv.DictReader((folder / name).read_text().splitlines()))
        for name in ("nodes.csv", "edges.csv")
    )
    nodes = {node["address"]: node for node in nodes}
    totals = Counter()
    for edge in edges:
        source, target = nodes[edge["source"]], nodes[edge["target"]]
        if not (source["hop"] and target["hop"]):
            continue
        if (source["role"] == "seed") != (target["role"] == "seed"):
            way = "left" if source["role"] == "seed" else "paid"
            totals[way, edge["asset"]] += Decimal(edge["amount"])
        if target["stop"] not in ("", "deposit"):
            kind = target["stop"] if target["stop"] in ("exchange", "mixer") else "other"
            totals[kind, edge["asset"]] += Decimal(edge["traced"])
    stated = Counter()
    for service in json.loads((folder / "manifest.json").read_text())["summary"]["exits"]:
        for total in service["totals"] if service["stop"] == "exchange" else ():
            stated["exchange", total["asset"]] += Decimal(total["traced"])
    assert +stated == {key: value for key, value in (+totals).items() if key[0] == "exchange"}
    return +totals


def check_totals(graph, folder):
    with decimal.localcontext(prec=200):
        shown = page_totals(graph.report(folder / "report.html"))
        compared = ("paid", "left", "exchange", "mixer", "other")
        exported = exported_totals(graph, folder / graph.name)
        assert {key: value for key, value in shown.items() if key[0] in compared} == exported
        for asset in {asset for _, asset in shown}:
            came, went = (sum(shown.get((n, asset), 0) for n in side) for side in (SOURCES, FATES))
            assert came == went
    return shown


def check_path(legs, nodes, options):
    assert 0 < len(legs) <= options.max_hops
    for first, second in pairwise(legs):
        assert options.strategy == "bfs" or first.block <= second.block
        from_payer = options.expand_payers and first is legs[0] and first.source == second.source
        assert from_payer or first.target == second.source
        is_sweep = nodes[second.source]["stop"] == "deposit" and second is legs[-1]
        assert is_sweep or nodes[second.source]["stop"] is None


def test_every_traced_coin_of_a_theft_is_accounted_for(world, tmp_path):
    usdt = to_hex(USDT)
    assert check_totals(crawl_theft(world), tmp_path) == {
        ("paid", "ETH"): Decimal("101.000000000000001"),
        ("left", "ETH"): 100,
        ("exchange", "ETH"): 30,
        ("unswept", "ETH"): 5,
        ("mixer", "ETH"): 20,
        ("other", "ETH"): 10,
        ("held", "ETH"): 34,
        ("returned", "ETH"): 1,
        ("swapped", usdt): 20_000,
        ("exchange", usdt): 20_000,
    }


def test_value_at_the_hop_limit_is_not_said_to_rest(world, tmp_path):
    shown = check_totals(crawl_theft(world, max_hops=1), tmp_path)
    assert shown["unread", "ETH"] == 100
    assert ("held", "ETH") not in shown


def test_the_largest_amounts_are_exact(world, tmp_path):
    token = Token(address("coin"), "COIN", "Coin", 18)
    chain = [pay(n, "seed", "mule", 2**256 - n, asset=token.address) for n in (1, 2)]
    world.set_chain(chain, tokens={token.address: token})
    graph = world.workspace().crawl([hexed("seed")], tokens=[hexed("coin")])
    assert check_totals(graph, tmp_path)["held", hexed("coin")] == Decimal(f"{2**257 - 3}e-18")


def test_controls_are_no_part_of_the_trail(world, tmp_path):
    graph = crawl_theft(world)
    before = page_totals(graph.report(tmp_path / "report.html"))
    world.set_chain([*world.explorer.chain.transfers, pay(30, "plain", "hot", 9 * ETHER)])
    graph = world.add_controls(graph, "plain")
    assert check_totals(graph, tmp_path) == before
    assert hexed("plain") not in (tmp_path / "report.html").read_text()
    assert world.workspace().show(hexed("plain")).place.standing == "Control"
    assert world.workspace().show(hexed("hot")).place.flows[0].received == "30"


def test_totals_and_paths_hold_under_any_options(world, tmp_path, monkeypatch):
    monkeypatch.setattr(stored_steps, "_FIRST_PAGE", 2)
    lengths = Counter()
    for graph in random_graphs(world, range(40)):
        check_totals(graph, tmp_path)
        data, options = page_data(tmp_path / "report.html"), graph.options
        nodes = {row["address"]: row for row in graph.nodes().rows(named=True)}
        with graph.reading() as db:
            places = [
                place.read_place(db, graph.stored, place.find_node(db, graph.stored, raw))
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
            assert data["standings"][node["standing"]]["title"] == shown.standing
            for legs in (*back, *onward, *(path.legs for path in shown.paths_to_exits)):
                check_path(legs, nodes, options)
                lengths[len(legs)] += 1
            for legs in back:
                assert "seed" in (nodes[legs[0].source]["role"], nodes[legs[0].target]["role"])
                assert legs[-1].target == node["address"]
            assert all(nodes[legs[-1].target]["role"] == "seed" for legs in onward)
            assert all(nodes[path.legs[-1].target]["stop"] for path in shown.paths_to_exits)
    assert lengths[3] > 10  # or the cases would be too easy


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
