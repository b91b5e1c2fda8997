import json

import pytest

from graphgen.crawl.seeds import graph_lock
from ingest.transfer import Kind
from scamgraph.demo.chain import make_chain
from scamgraph.demo.server import serve
from scamgraph.jobs.running import run_to_end
from tests.support.world import edges_of, hexed, named, nodes_of, pay

FAN = [pay(1, "seed", f"m{n}") for n in range(100)]


def contents(graph):
    assert graph.complete
    return graph.edges(exact=True).rows(), graph.nodes(features=True).rows()


@pytest.fixture
def fresh(world, new_database):
    """The graph that an empty database gives."""
    return lambda *seeds, **options: world.workspace(database_url=new_database()).crawl(
        seeds, **options
    )


def test_a_refresh_equals_a_fresh_crawl_and_reads_only_new_blocks(world, fresh):
    chain = make_chain()
    seeds, head = ["0x" + scam.hex() for scam in chain.listed_scams[:8]], chain.head
    world.explorer.load(chain)
    chain.head = head // 3
    before = world.workspace().crawl(seeds, max_hops=4, hub_sends=5)
    read = {query.get("address") for query in world.queries}
    chain.head = head
    world.queries.clear()
    (result,) = world.workspace().refresh().graphs
    again = [q for q in world.queries if "page" in q and q["address"] in read]
    new = [q for q in again if int(q["endblock"]) > head // 3]
    assert len(again) - len(new) <= 4  # for lists that are known, which test the explorer
    # A list of token transfers begins at the last one that is known.
    assert min(int(q["startblock"]) for q in new if q["action"] != "tokentx") == head // 3 - 63
    assert result.news.edge_change == result.graph.summary.edges - before.summary.edges > 0
    assert contents(result.graph) == contents(fresh(*seeds, max_hops=4, hub_sends=5))


def test_a_crawl_in_pieces_keeps_its_end_block_while_the_head_moves(world, fresh):
    world.set_chain([*FAN[:30], pay(1_005, "m0", "later")])
    whole = fresh(hexed("seed"))
    world.queries.clear()
    pieces = 1
    while not (graph := world.crawl(max_calls=25)).complete:
        world.explorer.chain.head += 10
        pieces += 1
    assert pieces > 3
    assert contents(graph) == contents(whole)
    first_pages = [q for q in world.queries if (q.get("startblock"), q.get("page")) == ("0", "1")]
    assert len(first_pages) < 31 * 3 + pieces  # a piece may end between a page and its proof
    assert ("m0", "later") in edges_of(world.crawl())


def test_case_17_a_reorg_leaves_no_ghost_rows(world):
    settled = pay(1, "seed", "a")
    moved = {"kind": Kind.INTERNAL, "tx": 1}
    world.set_chain([settled, pay(990, "a", "b", **moved), pay(995, "b", "ghost")])
    world.crawl()
    world.set_chain([settled, pay(991, "a", "b", **moved)])
    world.explorer.block_hashes[1_000] = bytes(32)
    (result,) = world.workspace().refresh().graphs
    assert edges_of(result.graph) == [("a", "b"), ("seed", "a")]
    assert world.sql("SELECT block FROM transfers ORDER BY 1") == [(1,), (991,)]


def test_a_reorg_in_mid_crawl_is_noticed(world):
    world.set_chain([pay(999, "seed", "ghost")])

    def reorganize(query):
        if query.get("address") == hexed("ghost") and not world.explorer.block_hashes:
            world.set_chain([pay(999, "seed", "real")])
            world.explorer.block_hashes[1_000] = bytes(32)

    world.meddle = reorganize
    assert edges_of(world.crawl()) == [("seed", "real")]


def test_labels_add_and_drop_seeds_and_decide_stops_again(world):
    world.set_chain([pay(1, "one", "x"), pay(2, "x", "y"), pay(3, "two", "z")])
    for source in "abc":
        world.label("scam", source, one="")
    workspace = world.workspace()
    assert edges_of(workspace.crawl()) == [("one", "x"), ("x", "y")]

    world.label("exchange", x="Acorn")
    (result,) = workspace.refresh().graphs
    assert edges_of(result.graph) == [("one", "x")]
    assert [(paid.owner, named(paid.source)) for paid in result.news.cash_outs] == [
        ("Acorn", "one")
    ]

    for source in "abc":
        world.label("scam", source, two="")
    (result,) = workspace.refresh().graphs
    assert (result.news.seeds_added, result.news.seeds_dropped) == ([hexed("two")], [hexed("one")])
    assert (edges_of(result.graph), result.news.cash_outs) == ([("two", "z")], [])


def test_a_vote_from_labels_check_brings_a_seed_into_the_next_refresh(world):
    world.set_chain([pay(1, "one", "suspect"), pay(0, "suspect", "own")])
    for source in "abc":
        world.label("scam", source, one="", **({"suspect": ""} if source != "c" else {}))
    assert edges_of(world.workspace().crawl()) == [("one", "suspect")]
    tag = {"address": hexed("suspect"), "nametag": "Fake_Phishing1", "labels_slug": ["phish-hack"]}
    with serve(lambda query: {"status": "1", "message": "OK", "result": [tag]}) as url:
        world.workspace(nametag_url=url).labels.check()
    (result,) = world.workspace().refresh().graphs
    assert ("suspect", "own") in edges_of(result.graph)


def test_an_overlapping_refresh_leaves_the_graph_to_the_run_that_has_it(world):
    world.set_chain(FAN[:2])
    name, workspace = world.crawl().name, world.workspace()

    async def refresh_meanwhile():
        async with workspace.store.lock(graph_lock(name)):
            return world.run("refresh", "--json")

    world.queries.clear()
    done = run_to_end(refresh_meanwhile())
    assert (done.returncode, json.loads(done.stdout)["graphs"][0]["news"]) == (0, None)
    assert world.queries == []


def test_offline_uses_the_store_and_marks_what_it_lacks(world):
    world.set_chain([pay(1, "seed", "a"), pay(2, "a", "b")])
    world.crawl(max_hops=1)
    world.queries.clear()
    offline = world.workspace(offline=True)
    assert offline.crawl(hexed("seed"), graph="one", max_hops=1).complete
    assert nodes_of(offline.crawl(hexed("seed"), graph="all"), "complete") == {
        "seed": True,
        "a": False,
    }
    assert world.queries == []
