"""What a graph says is held, against the chain's balances."""

import json

import pytest
from msgspec.structs import replace

from ingest.address import to_hex
from ingest.tokens import WETH
from ingest.transfer import Kind
from scamgraph.demo.explorer import refusal, success
from tests.graphgen.test_patterns import Chain
from tests.graphgen.value_rules import DOLLAR, ETHER, USDT
from tests.ingest.workers.test_workers import workers
from tests.support.checking import sound_explorer, without
from tests.support.world import address, edges_of, hexed, named, pay

LOOT = 400_000 * DOLLAR
TRANSFER = "0xddf252ad1be2c89b69c2b068fc378daa952ba7f163c4a11628f55a4df523b3ef"


@pytest.fixture
def chain(world):
    world.label("exchange", hot="Acorn")
    chain = Chain()
    chain.pay("victim", "seed", LOOT, USDT)
    chain.pay("seed", "mule", LOOT, USDT)
    world.set_chain(chain)
    return chain


def crawl(world, **settings):
    return world.priced(**settings).crawl(hexed("seed"))


def outcomes(graph):
    return {name: usd for name, usd in graph.summary.outcomes.items() if usd}


def holders(graph):
    return {named(one.address): one.checked for one in graph.summary.held}


def with_balance(answer):
    return lambda query: query.get("action") == "tokenbalance" and answer


def lacking_tokens_of(world, row):
    holey = without(world, row)
    return lambda query: query.get("action") == "tokentx" and holey(query)


def asked_balances(world):
    return [named(q["address"]) for q in world.queries if q.get("action") == "tokenbalance"]


def test_a_holding_costs_one_call_and_none_the_second_time(world, chain):
    assert holders(crawl(world)) == holders(crawl(world)) == {"mule": True}
    assert asked_balances(world) == ["mule"]


def test_only_the_largest_holdings_are_asked_about(world, chain):
    for n in range(30):
        chain.pay("mule", f"m{n}", (100 + n) * DOLLAR, USDT)
    world.set_chain(chain)
    found = holders(crawl(world))
    assert {name for name in found if not found[name]} == {f"m{n}" for n in range(11)}
    assert len(asked_balances(world)) == 20


@pytest.mark.parametrize(
    ("balance", "expected"),
    [
        (0, {"gone": 400_000}),
        (LOOT // 4 * 3, {"held": 300_000, "gone": 100_000}),
        (LOOT - 2, {"held": 400_000}),
        (2 * LOOT, {"held": 400_000}),
    ],
    ids=["destroyed", "fee", "rounding", "rebase"],
)
def test_what_the_balance_lacks_is_gone_offline_too(world, chain, balance, expected):
    world.meddle = with_balance(success(str(balance)))
    graph = crawl(world)
    assert (graph.complete, outcomes(graph)) == (True, expected)
    assert len(graph.summary.checks.shortfalls) == ("gone" in expected)
    assert [named(one.address) for one in graph.summary.dead_ends] == ["mule"] * (
        "gone" in expected
    )
    offline = world.workspace(offline=True).crawl(hexed("seed"))
    assert replace(offline.summary, label_sources=[]) == replace(graph.summary, label_sources=[])


def test_what_a_seed_no_longer_has_is_not_listed_as_unsent(world, chain):
    world.set_chain(chain[:2])
    assert crawl(world).summary.at_seeds_usd == 400_000
    world.set_chain(chain[:2], head=2_000)
    world.meddle = with_balance(success("0"))
    summary = world.priced().refresh().graphs[0].graph.summary
    assert (summary.at_seeds, summary.checks.shortfalls[0].listed) == ([], "400000")


def test_what_left_after_the_end_block_was_held_at_it(world, chain):
    chain.pay("mule", "hot", LOOT, USDT, after=1_010)
    world.set_chain(chain)

    def move_on(query):
        if query.get("action") == "tokenbalance":
            world.explorer.chain.head = 1_020

    world.meddle = move_on
    graph = crawl(world)
    assert (graph.end_block, outcomes(graph)) == (1_000, {"held": 400_000})
    assert holders(graph) == {"mule": True}


def test_wrapping_and_unwrapping_lose_nothing(world):
    chain = Chain()
    chain.pay("seed", "wrapper", 5 * ETHER)
    chain.tx("wrapper", WETH, 5 * ETHER)
    chain.pay("seed", "unwrapper", 5 * ETHER, WETH)
    chain.tx("unwrapper", WETH, 0, (WETH, "unwrapper", 2 * ETHER))
    world.set_chain(chain)
    graph = crawl(world)
    assert outcomes(graph) == {"held": 20_000}
    assert holders(graph) == {"wrapper": True, "unwrapper": True}


def test_the_commands_mark_a_balance_that_cannot_be_had_and_name_what_is_gone(world, chain):
    world.meddle = with_balance(refusal("Error! Missing Or invalid Action name"))
    graph, page = crawl(world), world.folder / "page.html"
    assert (graph.complete, outcomes(graph)) == (True, {"held": 400_000})
    words = "crawl", "--seeds", hexed("seed"), "--offline"
    assert "unchecked" in world.run(*words, COLUMNS="200").stdout
    assert json.loads(world.run(*words, "--json").stdout)["held"][0]["checked"] is False
    graph.report(page)
    assert "Unchecked, since no balance" in page.read_text()

    world.meddle = with_balance(success("0"))
    crawl(world).report(page)
    said = f"{hexed('mule')} has 0 USDT, though its transfers leave it 400,000"
    assert said in " ".join(world.run(*words).stdout.split())
    assert "The rest is gone" in page.read_text()


def test_a_row_that_both_parties_lack_is_found_at_another_explorer(world, chain):
    chain.tx("relayer", USDT, 0, ("mule", "hot", LOOT, USDT))
    world.set_chain(chain)
    world.meddle = lacking_tokens_of(world, chain[-1])
    assert outcomes(crawl(world)) == {"gone": 400_000}
    with sound_explorer(world) as second:
        graph = crawl(world, explorer=[world.url, second])
    assert (graph.complete, outcomes(graph)) == (True, {"exchange": 400_000})


def test_a_call_of_the_token_with_no_row_is_doubted_until_its_receipt_gives_it(world, chain):
    tx_hash = to_hex(chain.pay("mule", "hot", LOOT, USDT))
    world.set_chain(chain)
    world.meddle = holey = lacking_tokens_of(world, chain[-1])
    for graph in crawl(world), world.workspace(offline=True).crawl(hexed("seed")):
        assert (graph.complete, outcomes(graph)) == (False, {"unread": 400_000})
        assert tx_hash in graph.summary.problems[0].reason

    place = {"blockNumber": "0x3", "blockHash": tx_hash, "transactionIndex": "0x0"}
    place |= {"hash": tx_hash, "transactionHash": tx_hash, "from": hexed("mule")}
    ends = [to_hex(address(name).rjust(32, b"\0")) for name in ("mule", "hot")]
    log = {"address": to_hex(USDT), "topics": [TRANSFER, *ends], "data": to_hex(LOOT.to_bytes(32))}
    facts = place | {"to": to_hex(USDT), "value": "0x0", "gasPrice": "0x0", "gasUsed": "0x249f0"}
    facts |= {"gas": "0x249f0", "status": "0x1"}
    facts |= {"input": "0xa9059cbb", "logs": [log | place | {"logIndex": "0x0"}]}

    def with_receipts(query):
        if query.get("action") == "txlistinternal" and "txhash" in query:
            return refusal([], "No transactions found")
        return {"jsonrpc": "2.0", "id": 1, "result": facts} if "txhash" in query else holey(query)

    world.meddle = with_receipts
    graph = crawl(world)
    assert (graph.complete, outcomes(graph)) == (True, {"exchange": 400_000})


def test_a_crawl_whose_calls_run_out_before_a_balance_is_incomplete(world, chain, new_database):
    crawl(world, database_url=new_database())
    actions = [query["action"] for query in world.queries if "action" in query]
    graph = world.priced().crawl(hexed("seed"), max_calls=actions.index("tokenbalance"))
    assert "A check is unfinished" in graph.summary.problems[0].reason
    assert holders(crawl(world)) == {"mule": True}


def test_workers_ask_for_balances(world, chain):
    world.meddle = with_balance(success(str(LOOT // 2)))
    coordinator = world.priced(explorer="http://127.0.0.1:9/api")
    with workers(world, ""):
        graph = coordinator.crawl(hexed("seed"), distributed=True)
    assert outcomes(graph) == {"held": 200_000, "gone": 200_000}


@pytest.mark.parametrize("strategy", ["value", "flow"])
def test_an_imported_row_that_its_payee_lacks_is_dropped(world, strategy):
    rows = [pay(1, "victim", "seed", 9 * ETHER), pay(2, "seed", "mule", ETHER)]
    world.set_chain(rows)
    lines = [
        f"{to_hex(r.tx_hash)},{r.block},{r.timestamp},{to_hex(r.sender)},{to_hex(r.receiver)},"
        f"{r.value}\n"
        for r in [*rows, pay(3, "seed", "nobody", 8 * ETHER), pay(1_000, "x", "seed", 1)]
    ]
    path = world.folder / "seed.csv"
    path.write_text("hash,blockNumber,timeStamp,from,to,value\n" + "".join(lines))
    workspace = world.priced()
    workspace.import_files(path, unit="wei", complete_for=[hexed("seed")])
    graph = workspace.crawl(hexed("seed"), kinds=str(Kind.NORMAL), strategy=strategy)
    assert (graph.complete, outcomes(graph)) == (True, {"held": 2_000})
    assert ("seed", "nobody") not in edges_of(graph)
