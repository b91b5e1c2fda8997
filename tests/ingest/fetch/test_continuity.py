"""Heads that fall back, other chains, and coverage that cannot be true."""

import pytest

from ingest.fetch.continuity import reconcile
from ingest.store.coverage import FILE_ORIGIN, Span, Tip, record_coverage
from ingest.transfer import Kind
from scamgraph import InputError
from tests.support.world import address, edges_of, pay

CHAIN = [pay(1, "seed", "a"), pay(900, "a", "b")]


def refreshed(world):
    workspace = world.workspace()
    workspace.refresh()
    return workspace.graph()


@pytest.mark.parametrize(("was", "now"), [(1_000, 990), (1_000, 500), (90_000, 500)])
def test_a_head_that_falls_back_shortens_nothing(world, caplog, was, now):
    world.set_chain(CHAIN, head=was)
    world.crawl()
    world.set_chain(CHAIN, head=now)
    for graph in (refreshed(world), world.crawl()):
        assert (graph.stored.tip.number, edges_of(graph)) == (was, [("a", "b"), ("seed", "a")])
    assert f"at block {now}, but" in caplog.text


def test_coverage_from_a_longer_chain_is_read_again(world):
    world.set_chain(CHAIN)
    world.crawl()
    world.set_chain(CHAIN, head=5_000_000)
    refreshed(world)
    world.set_chain([*CHAIN, pay(1_050, "a", "c", kind=Kind.INTERNAL)], head=1_200)
    graph = refreshed(world)
    assert (graph.complete, graph.stored.tip.number) == (True, 1_200)
    assert ("a", "c") in edges_of(graph)


def test_an_import_cannot_cover_blocks_that_do_not_exist(world, store):
    with store.transaction() as db:
        spans = [Span(address("seed"), kind, 0, 217_000_000) for kind in Kind]
        record_coverage(db, spans, FILE_ORIGIN, Tip(217_000_000, b"", 217_000_000))
    world.set_chain(CHAIN)
    assert edges_of(world.crawl()) == [("a", "b"), ("seed", "a")]


def test_an_end_block_that_the_clock_rules_out_is_forgotten(world, store):
    world.set_chain([pay(3_000_000, "seed", "a")], head=5_000_000)
    seen = world.crawl().stored.tip
    now = Tip(1_000, b"true", 900, timestamp=int(seen.seen_at.timestamp()))
    assert reconcile(store, now) == now
    assert world.sql("SELECT address FROM coverage WHERE final + provisional @> 1001") == []


def test_another_chain_is_refused_but_a_reorg_or_other_block_hashes_are_not(world):
    world.set_chain(CHAIN)
    world.crawl()
    world.explorer.block_hashes[1_000] = bytes(32)
    assert refreshed(world).complete
    world.explorer.block_hashes[1_000] = b"x" * 32
    world.set_chain([pay(5, "seed", "z")], head=9_000)
    with pytest.raises(InputError, match="serves another chain"):
        refreshed(world)
    assert edges_of(world.workspace().graph()) == [("a", "b"), ("seed", "a")]
