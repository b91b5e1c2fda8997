import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ingest.transfer import Kind
from scamgraph.demo.explorer import refusal
from tests.support.world import address, hexed, nodes_of, pay

COIN = address("coin")


def read_seed(world, **options):
    return world.crawl(max_hops=1, **{"kinds": "normal"} | options)


def stored_blocks(world):
    return [block for (block,) in world.sql("SELECT block FROM transfers ORDER BY 1")]


def test_cases_1_5_every_row_is_stored_once_whatever_the_page_size(world):
    @settings(max_examples=40)
    @given(st.lists(st.integers(1, 6), max_size=14), st.integers(1, 5))
    def check(blocks, page_cap):
        world.sql("TRUNCATE transfers, coverage")
        world.set_chain(pay(block, "seed", "x", asset=COIN) for block in blocks)
        world.explorer.page_cap = page_cap
        assert read_seed(world, kinds="token").complete
        assert stored_blocks(world) == sorted(blocks)

    check()


@pytest.mark.parametrize("page_cap", [1, 2, 1_000])
def test_case_9_equal_rows_of_one_transaction_stay_apart_across_pages(world, page_cap):
    world.set_chain([pay(3, "seed", "x", asset=COIN, tx=1)] * 5)
    world.explorer.page_cap = page_cap
    assert read_seed(world, kinds="token").complete
    assert read_seed(world, kinds="token", refetch=True).complete
    assert stored_blocks(world) == [3] * 5


@pytest.mark.parametrize("rows_given", [700, 1_000, 1_300])
def test_cases_2_33_a_server_may_give_fewer_or_more_rows_than_asked(world, rows_given):
    world.set_chain([pay(n // 3, "seed", "x") for n in range(2_500)])
    world.explorer.page_cap = rows_given
    world.meddle = lambda q: "offset" in q and world.explorer.answer(q | {"offset": "5000"})
    assert read_seed(world).summary.edges == 2_500
    assert len(world.asked_about()) <= 4


def test_case_6_one_transaction_larger_than_a_page_is_stepped_through(world):
    calls = [pay(5, "seed", f"x{n}", kind=Kind.INTERNAL, tx=1) for n in range(250)]
    world.set_chain([*calls, pay(6, "seed", "y", kind=Kind.INTERNAL)])
    world.explorer.page_cap = 100
    assert read_seed(world, kinds="internal").summary.edges == 251


def test_cases_1_6_a_block_that_cannot_be_paged_is_a_marked_gap(world):
    world.set_chain(
        [pay(1, "seed", "a"), *(pay(2, "seed", "b") for _ in range(9)), pay(3, "seed", "c")]
    )
    world.explorer.page_cap = 3
    world.meddle = lambda q: "page" in q and world.explorer.answer(q | {"page": "1"})
    graph = read_seed(world)
    assert not graph.complete
    assert "block 2 has more rows" in graph.summary.problems[0].reason
    assert stored_blocks(world) == [1, 3]
    assert len(world.asked_about()) < 12


def test_a_row_with_no_block_number_on_a_later_page_is_the_provider_s_fault(world):
    world.set_chain([pay(2, "seed", "b") for _ in range(9)])
    world.explorer.page_cap = 3
    garbled = {"status": "1", "message": "OK", "result": [{"blockNumber": "pending"}] * 3}
    world.meddle = lambda query: query.get("page") == "2" and garbled
    assert "a row has no block number" in read_seed(world).summary.problems[0].reason


def test_a_server_that_ignores_the_range_is_not_believed(world):
    world.set_chain([pay(1, "seed", "a"), pay(9, "seed", "b")])
    world.meddle = lambda q: "page" in q and world.explorer.answer(q | {"startblock": "0"})
    assert "ignores the order or range" in read_seed(world).summary.problems[0].reason


def test_case_3_a_lagging_explorer_leaves_no_hole(world):
    chain = [pay(50, "seed", "a"), pay(95, "seed", "b")]
    world.set_chain(chain, head=100)
    assert not read_seed(world, max_calls=3).complete  # pins block 100
    world.set_chain(chain, head=90)
    graph = read_seed(world)
    assert "has only reached block 90" in graph.summary.problems[0].reason
    assert world.sql("SELECT max(upper(final + provisional)) - 1 FROM coverage") == [(90,)]
    world.set_chain(chain, head=120)
    graph = read_seed(world)
    assert (graph.complete, graph.end_block, stored_blocks(world)) == (True, 100, [50, 95])


def test_case_4_a_range_that_times_out_is_halved_oldest_first(world):
    world.set_chain(pay(block, "seed", "x") for block in (1, 400, 999))

    def time_out(query):
        if int(query.get("endblock", 0)) - int(query.get("startblock", 0)) > 150:
            return refusal(None, "Query Timeout occured. Please select a smaller result dataset")
        return None

    world.meddle = time_out
    assert read_seed(world).summary.edges == 3
    starts = [int(query["startblock"]) for query in world.queries if "startblock" in query]
    assert starts == sorted(starts)


def test_case_4_halving_has_a_floor(world):
    world.meddle = lambda q: "page" in q and refusal(None, "Query Timeout occurred.")
    assert nodes_of(read_seed(world), "complete") == {"seed": False}
    assert len(world.asked_about()) < 15


def test_case_8_coverage_names_its_provider_and_another_can_read_again(world):
    hidden = pay(1, "seed", "x", kind=Kind.INTERNAL)
    assert world.crawl().summary.edges == 0
    world.set_chain([hidden])
    other = world.workspace(explorer=world.url.replace("127.0.0.1", "localhost"))
    assert other.crawl(hexed("seed")).summary.edges == 0
    assert other.crawl(hexed("seed"), refetch=True).summary.edges == 1
    origins = world.sql("SELECT DISTINCT split_part(origin, ':', 1) FROM coverage ORDER BY 1")
    assert origins == [("127.0.0.1",), ("localhost",)]


def one_row_each(world):
    """A seed's long list is stored. Gives the short ones, which are not."""
    names = [f"m{n}" for n in range(20)]
    world.set_chain(pay(n, "seed", name, asset=COIN) for n, name in enumerate(names))
    read_seed(world, kinds="token")
    world.queries.clear()
    return names


def test_a_later_run_learns_the_page_size_by_one_call(world):
    names = one_row_each(world)
    assert world.crawl(*names, max_hops=1, kinds="token", graph="short").complete
    assert (world.asked_about().count("seed"), len(world.asked_about())) == (1, len(names) + 1)


def test_a_page_size_that_has_shrunk_since_the_last_run_loses_no_row(world):
    one_row_each(world)
    more = [pay(100 + n, "other", "x", asset=COIN) for n in range(7)]
    world.set_chain([*world.explorer.chain.transfers, *more])
    world.explorer.page_cap = 2
    assert world.crawl("other", max_hops=1, kinds="token", graph="other").complete
    assert stored_blocks(world)[20:] == list(range(100, 107))
