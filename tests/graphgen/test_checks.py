"""A crawl is complete only if its histories pass their checks."""

import json

import pytest

from ingest.address import to_hex
from scamgraph import ProviderError
from scamgraph.demo.explorer import refusal
from tests.ingest.workers.test_workers import crawl_by_workers, workers
from tests.support.by_hash import finding_by_hash
from tests.support.checking import signed, sound_explorer, without
from tests.support.world import edges_of, hexed, nodes_of, pay

COIN = 10**18
ROWS = signed(
    pay(1, "victim", "seed", 10 * COIN),
    pay(2, "seed", "a", 9 * COIN),
    pay(3, "a", "b", 8 * COIN),
    pay(4, "b", "c", 7 * COIN),
    pay(5, "c", "d", 6 * COIN),
)
WHOLE = [("a", "b"), ("b", "c"), ("c", "d"), ("seed", "a"), ("victim", "seed")]
EVIDENCE = "Its nonces show 1 sent transactions, but 0 are listed."

each_strategy = pytest.mark.parametrize("strategy", ["value", "flow"])


def exported(graph, folder):
    return {file.name: file.read_bytes() for file in graph.export(folder, features=False)}


@each_strategy
def test_holes_leave_a_graph_incomplete_until_a_second_explorer_heals_them(
    world, new_database, tmp_path, strategy
):
    world.set_chain(ROWS)
    sound = world.workspace(database_url=new_database()).crawl(hexed("seed"), strategy=strategy)
    world.meddle = without(world, ROWS[2], ROWS[4])
    graph = world.crawl(strategy=strategy)
    assert [name for name, whole in nodes_of(graph, "complete").items() if not whole] == ["a"]
    assert graph.summary.checks.doubted_addresses == [hexed("a")]
    assert not world.workspace(offline=True).crawl(hexed("seed"), strategy=strategy).complete
    with sound_explorer(world) as second:
        graph = world.workspace(explorer=[world.url, second]).crawl(
            hexed("seed"), strategy=strategy
        )
    assert (graph.complete, edges_of(graph), graph.summary.checks.checked) == (True, WHOLE, 5)
    assert exported(graph, tmp_path / "healed") == exported(sound, tmp_path / "sound")


def test_the_commands_name_the_address_and_the_evidence(world, tmp_path):
    world.set_chain(ROWS, head=1_000)
    world.meddle = without(world, ROWS[2])
    crawl = world.run("crawl", "--seeds", hexed("seed"))
    assert (crawl.returncode, "Histories checked: 1 of 2" in crawl.stdout) == (3, True)
    assert f"{EVIDENCE} Not fully read: 1 address ({hexed('a')})" in " ".join(crawl.stderr.split())
    assert f"Doubted: {EVIDENCE}" in world.run("show", hexed("a")).stdout
    (status,) = json.loads(world.run("status", "--json").stdout)["graphs"]
    manifest = world.workspace().graph().export(tmp_path, features=False).manifest
    assert status["checks"] == manifest["summary"]["checks"]
    assert status["checks"]["doubted_addresses"] == [hexed("a")]


@each_strategy
def test_a_hole_in_new_blocks_makes_a_refresh_fail_until_it_is_filled(world, strategy):
    world.set_chain(ROWS)
    world.crawl(strategy=strategy)
    world.set_chain(rows := signed(*ROWS, pay(1_100, "d", "e", 5 * COIN)), head=1_300)
    world.meddle = without(world, rows[-1])
    assert world.run("refresh").returncode == 3
    world.meddle = lambda query: None
    (refreshed,) = world.workspace().refresh().graphs
    assert refreshed.graph.complete and ("d", "e") in edges_of(refreshed.graph)


@each_strategy
@pytest.mark.parametrize("name", ["seed", "b"])
def test_a_spurious_empty_list_does_not_end_the_trail(world, strategy, name):
    world.set_chain(ROWS)
    lies = iter([refusal([], "No transactions found")])
    asked = {"action": "txlist", "address": hexed(name)}
    world.meddle = lambda query: asked.items() <= query.items() and next(lies, None)
    graph = world.crawl(strategy=strategy)
    assert (graph.complete, edges_of(graph)) == (True, WHOLE)


def test_a_crawl_whose_calls_run_out_before_its_checks_is_incomplete(world, new_database):
    world.set_chain(ROWS)
    calls = world.workspace(database_url=new_database()).crawl(hexed("seed"), strategy="flow").calls
    graph = world.crawl(strategy="flow", max_calls=calls - 2)
    assert "A check is unfinished" in graph.summary.problems[0].reason
    assert world.crawl(strategy="flow").summary.checks.checked == 5


def test_a_refetch_takes_out_a_row_that_neither_party_has_any_more(world):
    world.set_chain(ROWS)
    world.crawl()
    world.set_chain(ROWS[:-1])
    graph = world.crawl(refetch=True)
    assert graph.complete and ("c", "d") not in edges_of(graph)


def test_workers_check_and_heal_too(world):
    world.set_chain(ROWS)
    world.meddle = without(world, ROWS[2])
    with workers(world, ""):
        assert crawl_by_workers(world).summary.checks.doubted_addresses == [hexed("a")]
        world.meddle = lambda query: None
        graph = crawl_by_workers(world)
    assert (graph.complete, edges_of(graph)) == (True, WHOLE)


@each_strategy
def test_a_hole_in_the_newest_blocks_that_the_payees_history_fills_is_no_lost_edge(world, strategy):
    early = pay(1, "x", "seed", 9 * COIN), pay(2, "seed", "a", 4 * COIN), pay(3, "a", "b", COIN)
    world.set_chain(rows := signed(*early, pay(990, "a", "b", COIN)))
    world.meddle = without(world, rows[-1], of="a")
    graph = world.crawl(strategy=strategy)
    assert graph.complete and edges_of(graph).count(("a", "b")) == 2


def test_the_mules_of_a_theft_named_by_its_hash_are_checked(world):
    world.set_chain(ROWS)
    theft = to_hex(ROWS[0].tx_hash)
    with finding_by_hash(world.url, hexed("seed")) as url:
        workspace = world.workspace(explorer=url)
        world.meddle = without(world, ROWS[3])
        assert workspace.crawl(theft).summary.checks.doubted_addresses == [hexed("b")]
        world.meddle = lambda query: None
        checks = workspace.crawl(theft).summary.checks
    assert (checks.checked, checks.unchecked_addresses) == (4, [hexed("seed")])


def test_a_provider_that_fails_on_a_hash_is_not_the_users_mistake(world):
    world.set_chain(ROWS)
    world.meddle = lambda query: refusal("Error! Unknown") if "txhash" in query else None
    with pytest.raises(ProviderError, match="could not be fetched"):
        world.workspace().crawl(to_hex(ROWS[0].tx_hash))
