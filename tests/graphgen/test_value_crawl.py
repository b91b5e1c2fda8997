"""`value` through HTTP and Postgres: what it fetches, and that nothing else decides its graph."""

import random
from dataclasses import replace as with_fields

import pytest
from msgspec.structs import replace

from ingest.address import to_hex
from ingest.tokens import WETH
from scamgraph.demo.heist import make_demo_chain
from scamgraph.demo.server import RawReply
from tests.graphgen.test_patterns import Chain
from tests.graphgen.value_rules import DOLLAR, ETHER, MEME, SERVICES, USDC, USDT, follow
from tests.ingest.workers.test_workers import workers
from tests.support.world import edges_of, hexed, nodes_of

MAY_2025 = 46_700_000  # seconds after the made-up chains begin


def label_services(world):
    for kind in {kind for kind, _ in SERVICES.values()}:
        world.label(kind, **{a: owner for a, (own, owner) in SERVICES.items() if own == kind})


def has_ended(graph):
    """A limit of the user's that hides much of the money leaves it incomplete for good."""
    return all("--max-addresses" in problem.reason for problem in graph.summary.problems)


def exported(graph, folder):
    assert has_ended(graph), graph.summary.problems
    files = graph.export(folder, features=False)
    return {file.name: file.read_bytes() for file in files if file.name != "manifest.json"}


def test_a_plain_mule_costs_one_call(world):
    chain = Chain()
    chain.pay("victim", "seed", 60 * ETHER)
    for n in range(60):
        chain.pay("seed", f"m{n}", ETHER)
        chain.pay(f"m{n}", f"e{n}", ETHER)
    world.set_chain(chain)
    graph = world.priced().crawl(hexed("seed"))
    assert (graph.complete, graph.summary.edges) == (True, 121)
    assert set(world.asked_about("txlistinternal") + world.asked_about("tokentx")) == {"seed"}
    assert graph.calls <= 1.2 * 121

    world.explorer.chain.head += 7_200
    world.queries.clear()
    result = world.priced().refresh()
    assert (result.graphs[0].graph.complete, result.calls <= 20 + 60) == (True, True)
    assert {name[0] for name in world.asked_about("txlist")} == {"e"}  # the holders alone


def hidden_ways(chain):
    """Each moves traced money in a way that its normal transactions do not show."""
    chain.tx("seed", "contract", 5 * ETHER, ("contract", "via contract", 5 * ETHER))
    chain.pay("seed", "delegated", 5 * ETHER)
    chain.tx("bundler", "entrypoint", 0, ("delegated", "via delegate", 4 * ETHER))
    chain.pay("seed", "sponsored", 5 * ETHER)
    hidden = ("sponsored", "via sponsor", 5 * ETHER), ("stranger", "sponsored", 5 * ETHER)
    chain.tx("sponsor", "sponsored", 0, hidden[0])
    chain.tx("bundler", "entrypoint", 0, hidden[1])
    chain.pay("seed", "permit", 500 * DOLLAR, USDT)
    chain.tx("relayer", USDT, 0, ("permit", "via permit", 500 * DOLLAR, USDT))
    chain.pay("seed", "diluted", ETHER)
    chain.tx("stranger", "wallet", 0, ("wallet", "diluted", 99 * ETHER))
    chain.pay("diluted", "not followed", ETHER)
    chain.pay("not followed", "beyond", ETHER)
    chain.pay("seed", "trader", 5 * ETHER)
    chain.tx("trader", "pool", 5 * ETHER, ("pool", "trader", 99, MEME))
    chain.pay("trader", "via swap", 99, MEME)
    chain.pay("seed", "orderer", 5 * ETHER)
    chain.tx("orderer", "ethflow", 5 * ETHER)
    chain.tx("solver", "settlement", 0, ("settlement", "orderer", 10_000 * DOLLAR, USDT))
    chain.tx("relayer", USDT, 0, ("orderer", "via order", 10_000 * DOLLAR, USDT))
    chain.pay("seed", "cancelling", 5 * ETHER)
    chain.tx("bundler", "entrypoint", 0, ("cancelling", "via equal sums", 5 * ETHER))
    chain.tx("bundler", "entrypoint", 0, ("stranger", "cancelling", 5 * ETHER))
    return [replace(row, timestamp=row.timestamp + MAY_2025) for row in chain]


def test_skipping_changes_no_graph_at_first_or_on_any_refresh(world):
    rows = hidden_ways(Chain())
    rows = [replace(row, block=100 * row.block) for row in rows]
    label_services(world)
    for head in (150, 250, 450, 750, 1_250, 1_550, 1_750, 1_950, 2_050, 3_000):
        world.set_chain(rows, head=head)
        graph = world.priced().crawl(hexed("seed"))
        expected = follow([row for row in rows if row.block <= head])
        assert graph.complete
        found = graph.edges(exact=True).select("tx_hash", "source", "target").rows()
        assert found == [
            tuple(map(to_hex, (e.tx_hash, e.sender, e.receiver))) for e, _ in expected.edges
        ]
        assert {k: usd for k, usd in graph.summary.outcomes.items() if usd} == expected.outcomes
    reached = {target for _, target in edges_of(graph) if target.startswith("via")}
    assert (len(reached), "beyond" in nodes_of(graph, "hop")) == (7, False)


def test_a_contract_that_sells_tokens_and_passes_the_coin_on_is_read_though_empty(world):
    chain = Chain()
    sold = ("seed", "executor", 2_000 * DOLLAR, USDC), ("executor", "pool", 2_000 * DOLLAR, USDC)
    paid = ("pool", "executor", ETHER, WETH), (WETH, "executor", ETHER), ("executor", "heir", ETHER)
    chain.tx("seed", "router", 0, *sold, *paid)
    world.set_chain(chain)
    assert ("executor", "heir") in edges_of(world.priced().crawl(hexed("seed")))


def test_money_that_passes_through_an_emptied_mule_is_seen_on_refresh(world):
    chain = Chain()
    for after in (1, 2_000):
        chain.pay("seed", "mule", ETHER, after=after)
        chain.pay("mule", f"heir{after}", ETHER)
    chain.pay("stranger", "mule", ETHER, after=2_000)
    chain.pay("mule", "unseen", ETHER)
    world.set_chain(chain)
    world.priced().crawl(hexed("seed"))
    world.explorer.chain.head = 3_000
    assert ("mule", "heir2000") in edges_of(world.priced().refresh().graphs[0].graph)
    world.explorer.chain.head = 300_000  # untraced money that leaves no mark shows within a month
    assert ("mule", "unseen") in edges_of(world.priced().refresh().graphs[0].graph)


def test_a_contract_with_countless_payers_is_a_stop_after_a_few_calls(world):
    chain = Chain()
    for n in range(30_000):
        chain.tx(f"staker{n}", "beacon", 32 * ETHER)
        if n == 20_000:
            chain.tx("seed", "beacon", 32 * ETHER)
    world.set_chain(chain, head=31_000)
    graph = world.priced().crawl(hexed("seed"))
    assert (graph.complete, nodes_of(graph, "stop")["beacon"]) == (True, "hub")
    assert world.asked_about().count("beacon") <= 12


def test_a_theft_does_not_make_a_mule_of_a_wallet_that_was_rich_before_it(world):
    chain = Chain()
    chain.pay("saver", "rich", 5_000 * ETHER)
    theft = chain.pay("victim", "thief", 10 * ETHER, after=100)
    chain.pay("thief", "rich", 10 * ETHER)
    chain.pay("rich", "stranger", 7 * ETHER)
    world.set_chain(chain)
    world.crawl("thief")  # the made-up explorer has no receipts, so the store must know the theft
    graph = world.priced().crawl(to_hex(theft))
    assert (graph.options.since, graph.summary.outcomes["mingled"]) == (101, 20_000)
    offline = world.workspace(offline=True).crawl(to_hex(theft))
    assert (offline.complete, offline.summary.outcomes) == (True, graph.summary.outcomes)


def test_flow_says_early_that_it_outgrows_the_quota(world, caplog):
    chain = Chain()
    for n in range(200):
        chain.pay("seed", f"m{n}", ETHER)
    world.set_chain(chain)
    world.workspace(daily_limit=300).crawl(hexed("seed"), strategy="flow")
    (warning,) = [line for line in caplog.messages if "outgrown" in line]
    assert "--strategy value" in warning
    assert int(warning.split(" are left")[0].split()[-1]) > 200


@pytest.fixture(scope="module")
def demo_chain():
    chain = make_demo_chain()
    return with_fields(chain, listed_scams=[to_hex(scam) for scam in chain.listed_scams[-3:]])


@pytest.mark.parametrize("options", [{}, {"max_addresses": 8}], ids=["free", "bound"])
def test_the_same_bytes_however_it_is_crawled(world, new_database, demo_chain, tmp_path, options):
    world.explorer.load(demo_chain)
    seeds, dice = demo_chain.listed_scams, random.Random(1)
    exchanges = [(to_hex(a), name) for a, (kind, name) in demo_chain.services.items()]
    (tmp_path / "services.csv").write_text(
        "\n".join(map(",".join, [("address", "name"), *exchanges]))
    )

    def workspace(**settings):
        opened = world.priced(**{"database_url": new_database()} | settings)
        opened.labels.import_file(tmp_path / "services.csv", source="mine", category="exchange")
        return opened

    clean = workspace().crawl(seeds, **options)
    expected = exported(clean, tmp_path / "clean")
    assert (clean.summary.least_traced_usd > 10) == bool(options) != clean.complete

    filled = workspace()
    assert (
        filled.crawl(seeds, strategy="flow", max_hops=4).summary.addresses > clean.summary.addresses
    )
    assert exported(filled.crawl(seeds, graph="value", **options), tmp_path / "filled") == expected

    rough, pieces = workspace(), 1
    world.meddle = lambda query: dice.random() < 0.1 and RawReply(502, [b"<html>"])
    while not has_ended(graph := rough.crawl(seeds, max_calls=25, **options)):
        pieces += 1
        assert pieces < 60
    assert (exported(graph, tmp_path / "rough"), pieces > 1) == (expected, True)

    world.meddle = lambda query: None
    coordinator = workspace(database_url=world.database_url, explorer="http://127.0.0.1:9/api")
    with workers(world, "", ""):
        graph = coordinator.crawl(seeds, distributed=True, **options)
    assert exported(graph, tmp_path / "workers") == expected
