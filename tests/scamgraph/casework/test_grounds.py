"""What paths, letters, charts and summaries say of why money moved, and of where trails end."""

import json
import re
import shlex

import polars as pl
import pytest

from ingest.tokens import WETH
from scamgraph.web.report.charts import make_charts
from tests.graphgen.value_rules import DOLLAR, ETHER, MEME, USDT
from tests.scamgraph.casework.cases import crawl, stage
from tests.support.transactions import know_by_hash
from tests.support.world import hexed, named


def letter_of(graph, folder):
    page = graph.evidence("Acorn", folder)[0].read_text()
    return " ".join(re.sub("<[^>]+>", "", page).split())


def steps(path):
    return [(named(leg.source), leg.rule) for leg in path.legs]


@pytest.mark.parametrize("strategy", ["value", "flow"])
def test_a_path_starts_at_the_seed_whose_money_was_wrapped(world, chain, tmp_path, strategy):
    chain.pay("a", "mule", 100 * ETHER)
    chain.tx("mule", WETH, 100 * ETHER)
    chain.pay("b", "mule", ETHER // 10, WETH)
    chain.cash_out("mule", 100 * ETHER + ETHER // 10, WETH)
    stage(world, chain)
    graph = crawl(world, "a", "b", strategy=strategy)
    workspace = world.workspace()
    found = workspace.path(hexed("a"), hexed("hot"))
    assert found.answer == "traced"
    assert [leg.rule for leg in found.legs] == ["seed", "payment", "wrap", "sweep"]
    assert steps(workspace.path(hexed("b"), hexed("hot")))[:2] == [
        ("b", "seed"),
        ("mule", "payment"),
    ]
    graph.evidence("Acorn", tmp_path)
    paths = pl.read_csv(tmp_path / "paths.csv", infer_schema=False)
    assert paths["mostly_paid_by"].to_list() == [None, "1", None, "2"]


def test_a_victims_payment_is_followed_through_an_address_seed(world, chain):
    chain.pay("early", "seed", 3 * ETHER)
    chain.pay("seed", "birch", 3 * ETHER)
    chain.pay("victim", "seed", 5 * ETHER)
    chain.tx("seed", "dex", 5 * ETHER, ("dex", "seed", 10_000 * DOLLAR, USDT))
    chain.cash_out("seed", 10_000 * DOLLAR, USDT)
    stage(world, chain)
    crawl(world)
    workspace = world.workspace()
    found = workspace.path(hexed("victim"), hexed("hot"))
    assert (found.answer, found.has_dust) == ("traced", False)
    assert [source for source, _ in steps(found)] == ["victim", "seed", "dex", "seed", "deposit0"]
    assert workspace.path(hexed("early"), hexed("hot")).answer == "untraced"


def test_a_letter_says_that_a_desks_client_is_reached_by_a_weak_step(world, chain, tmp_path):
    for _ in range(60):
        chain.pay("customer", "desk", ETHER)
        chain.pay("desk", "customer", ETHER)
    chain.pay("seed", "desk", 100 * ETHER)
    chain.pay("desk", "client", 100 * ETHER)
    chain.cash_out("client", 100 * ETHER)
    chain.cash_out("seed", ETHER)
    stage(world, chain)
    letter = letter_of(crawl(world), tmp_path)
    said = "1 transfer, worth $200,000.00, rests on a weak step. The weakest step of its path is "
    assert said + "transfer 2. The money passed through a busy account" in letter
    transfers = pl.read_csv(tmp_path / "transfers.csv", infer_schema=False)
    assert transfers["weakest_rule"].to_list() == ["busy_account", "seed"]
    for who in ("desk", "client"):
        assert "mule" not in world.workspace().show(hexed(who)).place.standing


def test_a_theft_is_the_first_step_and_its_day_is_that_of_the_dollars(world, chain, tmp_path):
    sale = ("vault", "app", 200_000 * DOLLAR, USDT), ("app", "pool", 200_000 * DOLLAR, USDT)
    theft = chain.tx("thief", "app", 0, *sale, ("pool", "thief", 100 * ETHER))
    chain.pay("thief", "hot", 100 * ETHER, after=8 * 7_200)
    stage(world, chain)
    know_by_hash(world)
    workspace = world.workspace()
    graph = workspace.crawl("0x" + theft.hex())
    letter = letter_of(graph, tmp_path)
    assert "were worth $200,000.00 when they were stolen" in letter
    assert f"The theft is the transaction 0x{theft.hex()}" in letter
    assert f"{hexed('vault')} lost 200,000 USDT" in letter
    for source in ("vault", "thief"):
        found = workspace.path(hexed(source), hexed("hot"))
        assert (found.answer, found.theft.tx_hash) == ("traced", "0x" + theft.hex())
    with graph.reading() as db:
        (chart,) = make_charts(db, graph.stored).drawn
    assert [box.kind for box in chart.flow.boxes] == ["payer", "seed", "exchange"]


def test_coin_that_comes_back_and_leaves_again_has_left_once(world, chain):
    chain.pay("seed", "mule", 10 * ETHER)
    chain.pay("mule", "seed", 2 * ETHER)
    chain.pay("seed", "hot", 2 * ETHER)
    stage(world, chain)
    summary = crawl(world).summary
    assert [(one.amount, one.traced, one.traced_usd) for one in summary.sent_by_seeds] == [
        ("12", "10", summary.left_usd)
    ]


def test_each_dead_end_is_listed_with_a_command_that_goes_on(world, chain, tmp_path):
    chain.pay("seed", "near", 10 * ETHER)
    chain.pay("near", "further", 10 * ETHER)
    chain.pay("further", "far", 10 * ETHER)
    chain.pay("far", "hot", 10 * ETHER)
    chain.pay("stranger", "rich", 1_000 * ETHER)
    chain.pay("seed", "rich", 9 * ETHER)
    chain.pay("rich", "hot", 1_009 * ETHER - 1)
    chain.pay("stranger", "richer", 2_000 * ETHER)
    chain.pay("seed", "richer", 11 * ETHER)
    chain.pay("friend", "seed", 8 * ETHER)
    chain.pay("seed", "friend", 8 * ETHER)
    chain.tx("seed", "pool", 7 * ETHER, ("pool", "seed", 5, MEME))
    for n in range(12):
        chain.pay("seed", f"crumb{n}", ETHER // 20)
    chain.pay("stranger", "shop", 10 * ETHER)
    chain.pay("seed", "shop", ETHER // 5)  # too little of the whole to be listed
    stage(world, chain)
    options = "--graph", "the case", "--max-hops", "3", "--min-traced", "200"
    done = world.run("crawl", "--seeds", hexed("seed"), *options)
    graph = world.workspace().graph("the case")
    dead_ends = graph.summary.dead_ends
    assert [(named(one.address), one.outcome, one.usd) for one in dead_ends] == [
        ("richer", "mingled", 22_000),
        ("far", "hop_limit", 20_000),
        ("friend", "returned", 16_000),
        ("pool", "swap_loss", 14_000),
        ("seed", "small", 1_200),
    ]
    graph.export(tmp_path / "out", features=False)
    texts = done.stdout, (tmp_path / "out/dead_ends.csv").read_text()
    for text in (*texts, graph.report(tmp_path / "report.html").read_text()):
        assert all(one.address in text and one.reason[:20] in text for one in dead_ends)
    assert graph.dead_ends()["command"].to_list() == [one.command for one in dead_ends]

    for one in (dead_ends[1], dead_ends[2], dead_ends[4]):
        after = json.loads(world.run(*shlex.split(one.command)[1:], "--json").stdout)
        assert after["outcomes"][one.outcome] == 0
    assert after["outcomes"]["exchange"] == pytest.approx(38_000)
