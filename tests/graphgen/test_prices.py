import asyncio
import csv
import json
import re
from contextlib import aclosing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ingest.chains import MAINNET
from ingest.prices.judgement import OF_COIN, OF_TOKEN, day_to_believe
from ingest.prices.service import LEAST_CONFIDENCE, PriceService
from scamgraph import InputError
from scamgraph.demo.prices import historical_prices
from scamgraph.demo.server import RawReply
from tests.graphgen.value_rules import DOLLAR, ETHER, MEME, USDT
from tests.support.shared_data import SHARED, needs_shared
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
MIDNIGHT = CHAIN[0].timestamp // 86_400 * 86_400  # of the day of the theft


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
        (each_point(lambda p: p["timestamp"] < MIDNIGHT - 13 * 86_400 and p), "nor for a day near"),
        (each_point(lambda p: p | {"price": -5}), "no usable price"),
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


def serve_prices(world, change):
    """`change(point, days since the theft)` gives what the service says."""
    answer = each_point(lambda p: change(p, (p["timestamp"] - MIDNIGHT) // 86_400))
    world.meddle = lambda query: "coins" in query and answer(query)


def scaled(factor, days):
    return lambda point, day: point | {"price": point["price"] * (factor if day in days else 1)}


def test_the_present_confidence_speaks_only_of_recent_prices(world, store):
    serve_prices(world, lambda point, _: point | {"confidence": LEAST_CONFIDENCE / 2})
    assert world.priced().crawl(hexed("seed")).summary.left_usd == 6_052

    async def ask(days):
        async with aclosing(PriceService(store, world.url, MAINNET)) as service:
            return await service.ask({USDT: [service.days[day] for day in days]})

    assert list(asyncio.run(ask([-30, -1])).values()) == [1, None]


@pytest.mark.parametrize("missing", [{0}, {-2, -1, 0, 1}])
def test_a_missing_day_takes_the_nearest_and_the_summary_says_so(world, missing):
    serve_prices(world, lambda p, day: day not in missing and scaled(1.5, range(1, 9))(p, day))
    graph = world.priced().crawl(hexed("seed"))
    nearest, usd = ("2023-11-13", 6_052) if missing == {0} else ("2023-11-16", 9_078)
    assert (graph.complete, graph.summary.left_usd) == (True, usd)
    world.sql("UPDATE prices SET asked_at = asked_at - interval '1 year'")
    offline = world.run("crawl", "--seeds", hexed("seed"), "--offline").stdout
    for symbol in ("ETH", "USDT"):
        assert f"{symbol} on 2023-11-14 (missing; taken from {nearest})" in offline
    world.meddle = lambda query: None
    summary = world.priced().crawl(hexed("seed")).summary
    assert (summary.left_usd, summary.borrowed_prices) == (6_052, [])


@pytest.mark.parametrize(("factor", "days"), [(1e-5, {0}), (1e5, {0}), (1e-3, {0, 1})])
def test_a_wrong_price_is_not_believed_and_is_asked_for_again(world, factor, days):
    serve_prices(world, scaled(factor, days))
    graph = world.priced().crawl(hexed("seed"))
    assert (edges_of(graph), graph.summary.left_usd) == (EDGES, 6_052)
    refused = {price.symbol: price.refused_usd for price in graph.summary.borrowed_prices}
    assert refused == {"ETH": 2_000 * factor, "USDT": factor}
    assert "is not believed" in world.run("crawl", "--seeds", hexed("seed")).stdout
    world.meddle = lambda query: "coins" in query and RawReply(503, [])
    assert world.priced().crawl(hexed("seed")).complete
    world.meddle = lambda query: None
    summary = world.priced().crawl(hexed("seed")).summary
    assert (summary.left_usd, summary.borrowed_prices) == (6_052, [])


def test_a_letter_and_a_report_say_which_days_price_they_used(world, tmp_path):
    serve_prices(world, lambda point, day: day != 0 and point)
    graph = world.priced().crawl(hexed("seed")).mark(hexed("mule"), "service", name="Acorn")
    letter = graph.evidence("Acorn", tmp_path / "out")[0].read_text()
    assert "for 2023-11-14, so we used that of 2023-11-13" in letter
    assert "goes by the price of 2023-11-13" in graph.report(tmp_path / "report.html").read_text()


def test_a_token_that_crashes_on_the_day_of_the_theft_is_believed(world):
    serve_prices(world, lambda p, day: scaled(1e-5, range(9))(p, day) if p["price"] == 1 else p)
    summary = world.priced().crawl(hexed("seed")).summary
    assert (summary.left_usd, summary.borrowed_prices) == (pytest.approx(6_002.0005), [])


def test_a_refetch_replaces_prices_that_were_wrong_on_every_day(world):
    serve_prices(world, scaled(1e-5, range(-999, 999)))
    assert world.priced().crawl(hexed("seed")).summary.left_usd < 1
    world.meddle = lambda query: "coins" in query and RawReply(503, [])
    assert not world.priced().crawl(hexed("seed"), refetch=True).complete
    world.meddle = lambda query: None
    assert world.priced().crawl(hexed("seed"), refetch=True).summary.left_usd == 6_052


@given(
    st.lists(st.floats(0.8, 1.25), min_size=7, max_size=7),
    st.integers(0, 6),
    st.sampled_from([1e-5, 1e5]),
)
def test_one_wrong_day_is_passed_over_wherever_it_lies(prices, wrong, factor):
    quotes = {day: usd * (factor if day == wrong else 1) for day, usd in enumerate(prices)}
    for day in quotes:
        believed = day_to_believe(quotes, day, OF_TOKEN)
        assert abs(believed - day) == (day == wrong)


@needs_shared
def test_every_real_price_of_ether_is_believed():
    with (SHARED / "data/prices/export-EtherPrice.csv").open() as file:
        rows = list(csv.DictReader(file))
    real = {int(r["UnixTimeStamp"]) // 86_400: usd for r in rows if (usd := float(r["Value"]))}
    for day in real:
        near = {other: real[other] for other in OF_COIN.around(day) if other in real}
        assert day_to_believe(near, day, OF_COIN) == day


def test_polygons_coin_is_asked_for_by_the_name_that_it_had_on_the_day(world):
    change = 1_725_408_000  # 2024-09-04
    known = {"coingecko:matic-network": (0, change, 0.8)}
    known["coingecko:polygon-ecosystem-token"] = (change, 2**40, 0.4)

    def answer(query):
        asked = json.loads(query["coins"]).items()
        series = {
            coin: [{"timestamp": t, "price": usd} for t in times if first <= t < end]
            for coin, times in asked
            for first, end, usd in [known[coin]]
        }
        return {"coins": {coin: {"prices": points} for coin, points in series.items()}}

    world.set_chain([pay(n, "seed", "a", 100 * ETHER) for n in (1, 400 * DAY)], head=401 * DAY)
    world.meddle = lambda query: "coins" in query and answer(query)
    graph = world.priced(chain="polygon", leave_out=["eth-labels", "dune"]).crawl(hexed("seed"))
    assert (graph.complete, graph.edges()["usd"].to_list()) == (True, [80, 40])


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
