import csv
import json
import re

import pytest

from ingest.prices.service import LEAST_CONFIDENCE
from scamgraph import InputError
from scamgraph.demo.prices import historical_prices
from scamgraph.demo.server import RawReply
from tests.graphgen.value_rules import DOLLAR, ETHER, MEME, USDT
from tests.support.world import edges_of, hexed, pay

DAY = 7_200  # blocks
CHAIN = [
    pay(1, "seed", "mule", 3 * ETHER),
    pay(2, "seed", "crumb", ETHER // 1_000),
    pay(3, "seed", "mule", 50 * DOLLAR, asset=USDT),
    pay(4, "seed", MEME, 0, tx=1),
    pay(4, "seed", "collector", 7, asset=MEME, tx=1),
    pay(5, "crumb", "shop", ETHER // 1_000),
    pay(3 * DAY, "mule", "next", ETHER),
]
EDGES = [("mule", "next"), ("seed", "collector"), ("seed", "crumb"), *[("seed", "mule")] * 2]


@pytest.fixture(autouse=True)
def chain(world):
    world.set_chain(CHAIN, head=4 * DAY)


def price_calls(world):
    return sum("coins" in query for query in world.queries)


def each_point(change):
    def answer(query):
        reply = historical_prices(query["coins"])
        for series in reply["coins"].values():
            series["prices"] = [point for p in series["prices"] if (point := change(p))]
        return reply

    return answer


def test_dollars_are_of_their_day_and_a_missing_price_is_never_zero(world, tmp_path):
    later = CHAIN[-1].timestamp // 86_400 * 86_400
    dearer = each_point(lambda p: p | {"price": 2 * p["price"]} if p["timestamp"] >= later else p)
    world.meddle = lambda query: "coins" in query and dearer(query)
    graph = world.priced().crawl(hexed("seed"))
    assert edges_of(graph) == EDGES
    assert graph.edges()["usd"].to_list() == [6_000, 2, 50, None, 4_000]
    outcomes = {name: usd for name, usd in graph.summary.outcomes.items() if usd}
    assert (outcomes, graph.summary.left_usd) == ({"held": 6_050, "small": 2}, 6_052)
    assert graph.summary.unpriced_transfers == 1

    graph.export(tmp_path / "out", features=False)
    with (tmp_path / "out/edges.csv").open() as file:
        assert [row["traced_usd"] for row in csv.DictReader(file)][2:4] == ["50.0", ""]
    assert world.sql("SELECT usd FROM readable_transfers WHERE value IN (7, 50000000)") in (
        [(None,), (50,)],
        [(50,), (None,)],
    )
    assert world.sql("SELECT sum(usd) FROM readable_seed_outcomes") == [(6_052,)]
    assert graph.outcomes()["usd"].sum() == graph.seed_outcomes()["usd"].sum() == 6_052


def test_a_price_is_stored_once_and_serves_offline(world):
    first = world.priced().crawl(hexed("seed"))
    assert price_calls(world) <= 3
    world.queries.clear()
    world.meddle = lambda query: "coins" in query and each_point(lambda p: p | {"price": 1})(query)
    for workspace in (world.priced(), world.workspace(), world.workspace(offline=True)):
        again = workspace.crawl(hexed("seed"))
        assert again.complete
        assert again.edges(exact=True).equals(first.edges(exact=True))
    assert price_calls(world) == 0


def test_with_no_prices_a_crawl_says_so_and_goes_by_shares(world):
    done = world.run("crawl", "--seeds", hexed("seed"))
    assert (done.returncode, "No prices are known" in done.stdout) == (0, True)
    assert "$" not in done.stdout
    summary = json.loads(world.run("crawl", "--seeds", hexed("seed"), "--json").stdout)
    assert set(summary["outcomes"].values()) == {None}
    assert ("crumb", "shop") in edges_of(world.workspace().graph())


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        (lambda query: RawReply(503, [b"down"]), "HTTP 503"),
        (lambda query: RawReply(200, [b"<html>"]), "not JSON"),
        (lambda query: RawReply(200, []), "not JSON"),
        (lambda query: {"coins": {}}, "no usable price of ETH for 2023-11-14"),
        (lambda query: {"message": "Bad request"}, "malformed"),
        (each_point(lambda p: p["timestamp"] < CHAIN[0].timestamp and p), "for 2023-11-17"),
        (each_point(lambda p: p | {"price": -5}), "not above zero"),
        (each_point(lambda p: p | {"confidence": LEAST_CONFIDENCE / 2}), "low confidence"),
    ],
)
@pytest.mark.parametrize("strategy", ["value", "flow"])
def test_a_bad_reply_leaves_the_graph_incomplete_and_it_resumes(world, fault, words, strategy):
    world.meddle = lambda query: "coins" in query and fault(query)
    graph = world.priced().crawl(hexed("seed"), strategy=strategy)
    assert not graph.complete
    assert words in graph.summary.problems[0].reason
    world.meddle = lambda query: None
    graph = world.priced().crawl(hexed("seed"), strategy=strategy)
    assert (graph.complete, graph.summary.left_usd) == (True, 6_052)


def test_a_tokens_doubtful_price_is_missing_and_is_asked_for_again(world, caplog):
    doubtful = each_point(lambda p: p | {"confidence": 0.1} if p["price"] == 1 else p)
    world.meddle = lambda query: "coins" in query and doubtful(query)
    assert world.priced().crawl(hexed("seed")).summary.left_usd == 6_002
    assert "count as missing" in caplog.text
    world.meddle = lambda query: None
    assert world.priced().crawl(hexed("seed")).summary.left_usd == 6_052


@pytest.mark.parametrize(
    ("options", "words"),
    [
        *(({"min_traced": bad}, "--min-traced") for bad in ("0", -1, "nan", "inf", "ten", "1,5")),
        *(({"max_addresses": bad}, "--max-addresses") for bad in (0, "1.5", "many", True)),
        ({"rule": "poison"}, "'haircut', 'fifo' or 'lifo'"),
        ({"strategy": "flow", "min_traced": 5}, "value only"),
    ],
)
def test_nonsense_in_the_options_is_named(world, options, words):
    with pytest.raises(InputError, match=words):
        world.crawl(**options)
    assert world.queries == []


def test_sums_may_be_typed_as_people_write_them(world):
    options = world.crawl(min_traced="$1,500.50", max_addresses="10,000", rule="FIFO").options
    assert (options.min_traced, options.max_addresses, options.rule) == (1_500.5, 10_000, "fifo")


def test_show_gives_a_seeds_outcomes_and_what_an_address_holds(world):
    workspace = world.priced()
    workspace.crawl(hexed("seed"))
    assert workspace.show(hexed("seed")).place.outcomes == {"held": 6_050, "small": 2}
    shown = world.run("show", hexed("next")).stdout
    assert re.search(r"Is still held +\$2,000 +1.00 ETH", shown)
    assert "3.00 ETH, $6,000, 2023-11-14" in shown


def test_with_no_prices_the_largest_holder_is_named_first(world):
    world.set_chain([pay(1, "seed", "a", ETHER), pay(2, "seed", "b", 2 * ETHER)])
    assert [one.address for one in world.crawl().summary.held] == [hexed("b"), hexed("a")]
