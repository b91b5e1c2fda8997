"""Whether what is held is frozen, and the request to freeze it."""

import json
import re

import polars as pl
import pytest

from ingest.errors import InputError
from scamgraph.demo.explorer import refusal
from tests.graphgen.value_rules import DOLLAR, ETHER, FORGED, USDC, USDT
from tests.scamgraph.casework.cases import crawl, exported, stage
from tests.support.world import hexed, named

QUESTIONS = {"0x" + USDT.hex(): "0xe47d6060", "0x" + USDC.hex(): "0xfe575a87"}


@pytest.fixture
def case(world, chain):
    chain.pay("victim", "seed", 30_000 * DOLLAR, USDT)
    chain.pay("victim", "seed", 7_000 * DOLLAR, USDC)
    chain.pay("victim", "seed", 9 * ETHER)
    chain.pay("seed", "mule", 20_000 * DOLLAR, USDT)
    chain.pay("mule", "parked", 19_000 * DOLLAR, USDT)
    chain.pay("mule", "small", 50 * DOLLAR, USDT)
    chain.cash_out("mule", 950 * DOLLAR, USDT)
    chain.pay("seed", "other", 7_000 * DOLLAR, USDC)
    chain.pay("seed", "other", 4 * ETHER)
    chain.pay("seed", "plain", 5 * ETHER)
    chain.pay("seed", "forger", 8_000 * DOLLAR, FORGED)
    stage(world, chain)
    return chain


def freeze(world, *holders):
    def answer(query):
        if query.get("action") == "eth_call":
            assert query["data"].startswith(QUESTIONS[query["to"]])
            return {"result": f"0x{named('0x' + query['data'][-40:]) in holders:064x}"}
        return None

    world.meddle = answer


def statuses(graph):
    return {named(one.address): one.status for one in graph.freezes()}


def questions(world):
    return sum(query.get("action") == "eth_call" for query in world.queries)


def words_of(folder):
    page = (folder / "letter.html").read_text().partition("<body>")[2]
    return " ".join(re.sub("<[^>]+>", " ", page).split())


def test_it_asks_once_for_each_holder_that_matters_and_changes_no_graph(world, case, tmp_path):
    graph = crawl(world, "seed")
    assert graph.complete
    assert statuses(graph) == {"parked": "unknown", "seed": "unknown", "other": "unknown"}
    assert questions(world) == 2  # and then the explorer is taken to lack the action
    unasked = exported(graph, tmp_path / "unasked", features=False)

    freeze(world, "parked")
    world.queries.clear()
    for _ in range(2):
        graph = crawl(world, "seed")
        assert statuses(graph) == {"parked": "frozen", "seed": "not_frozen", "other": "not_frozen"}
    assert questions(world) == 3
    assert exported(graph, tmp_path / "asked", features=False) == unasked

    printed = world.run("crawl", "--graph", graph.name).stdout
    assert re.search(f"{hexed('parked')} +19,000.00 USDT +Tether +yes", printed)
    assert f"scamgraph evidence Circle --graph {graph.name} --out circle" in printed


@pytest.mark.parametrize(
    "reply",
    [
        refusal("Error! Missing Or invalid Action name"),
        {"result": "0x"},
        {"result": f"0x{2:064x}"},
        {"result": "0x" + "00" * 64},
        {"error": {"code": 3, "message": "execution reverted"}},
    ],
)
def test_an_old_answer_does_not_stand_in_for_one_that_cannot_be_had(world, case, reply):
    freeze(world, "parked")
    crawl(world, "seed")
    world.set_chain(case, head=case.block + 300)
    world.meddle = lambda query: reply if query.get("action") == "eth_call" else None
    world.queries.clear()
    graph = crawl(world, "seed")
    assert graph.complete
    assert set(statuses(graph).values()) == {"unknown"}
    assert questions(world) == 2


def test_no_seed_is_left_out_of_a_request(world, chain):
    seeds = [f"seed{n}" for n in range(120)]
    for seed in seeds:
        chain.pay("victim", seed, 500 * DOLLAR, USDT)
    chain.pay(seeds[0], "mule", 200 * DOLLAR, USDT)
    stage(world, chain)
    assert statuses(crawl(world, *seeds)).keys() == {*seeds, "mule"}


@pytest.mark.parametrize("name", ["a\0b", "a\udcffb"])
def test_a_graphs_name_that_is_no_text_is_an_unknown_one(world, case, name):
    crawl(world, "seed")
    with pytest.raises(InputError, match="There is no graph"):
        world.workspace().graph(name)


def test_the_issuer_is_asked_for_its_own_token_alone(world, case, tmp_path):
    freeze(world, "parked")
    graph = crawl(world, "seed")
    text = "".join(file.read_text() for file in graph.evidence("tether", tmp_path))
    assert set(map(named, re.findall(r"0x5f[0-9a-f]{38}\b", text))) == {
        *("victim", "seed", "mule", "parked")
    }
    held = pl.read_csv(tmp_path / "held.csv").select("address", "amount", "status").rows()
    assert held == [(hexed("parked"), 19_000, "frozen"), (hexed("seed"), 10_000, "not_frozen")]
    assert len(json.loads((tmp_path / "manifest.json").read_text())["held"]) == 2
    letter = words_of(tmp_path)
    assert "To Tether , compliance desk" in letter
    assert f"{hexed('parked')} 19,000 USDT Already frozen" in letter
    assert "We ask you to freeze the USDT at these addresses" in letter
    assert "30,000 USDT paid in, not traced" in letter
    assert re.findall(r"<h2>(\d)", text) == list("1234567")


@pytest.mark.parametrize(
    ("holder", "said"),
    [
        ("parked", ["To Tether", "We ask you to keep these funds frozen"]),
        ("other", ["To Circle", "freeze the USDC at this address", "4 ETH No issuer can freeze"]),
        ("plain", ["To From", "hold these funds should they reach you"]),
        ("seed", ["10,000 USDT Not frozen", "its whole balance"]),
    ],
)
def test_a_holders_letter_asks_what_can_be_done(world, case, tmp_path, holder, said):
    freeze(world, "parked")
    crawl(world, "seed").evidence(hexed(holder), tmp_path)
    assert [part for part in said if part not in words_of(tmp_path)] == []


def test_no_freeze_is_asked_of_an_innocent_or_of_nothing(world, case, tmp_path):
    graph = crawl(world, "seed").mark(hexed("other"), "innocent")
    for subject, message in [
        ("Circle", r"no holder has \$100 or more that Circle can freeze"),
        (hexed("other"), "holds none of its money"),
        (hexed("mule"), "holds none of its money"),
    ]:
        with pytest.raises(InputError, match=message):
            graph.evidence(subject, tmp_path / "out")


def test_blockscout_is_asked_on_its_json_rpc_path(world, case):
    def answer(query):
        if query.get("module") == "proxy":
            return refusal(None, "Unknown module")
        if query.get("action") == "eth_block_number":
            return world.explorer.answer({"action": "eth_blockNumber"})
        call = json.loads(query.get("body", "{}"))
        if call.get("method") == "eth_call":
            assert (query["path"], call["params"][1]) == ("/api/eth-rpc", "latest")
            return {"result": f"0x{call['params'][0]['data'].endswith(hexed('parked')[2:]):064x}"}
        first = call.get("params", [None])[0]
        return call and world.explorer.answer(
            {"action": call["method"], "tag": first, "address": first}
        )

    world.meddle = answer
    assert statuses(crawl(world, "seed")) == {
        "parked": "frozen",
        "seed": "not_frozen",
        "other": "not_frozen",
    }
