"""Cash-outs that a balance or an empty list would hide, and what a rollup's fees cost."""

from collections import Counter

import pytest
from msgspec.structs import replace

from ingest.address import to_hex
from ingest.store.tallies import FIRST_AUTHORISATION_TIME
from scamgraph.demo import explorer as demo_explorer
from scamgraph.demo.explorer import refusal, success
from tests.graphgen.test_patterns import Chain
from tests.graphgen.value_rules import DOLLAR, ETHER, USDT
from tests.support.checking import signed, without
from tests.support.world import edges_of, hexed, named, pay

EMPTY = refusal([], "No transactions found")
L1_FEE = 3 * 10**14


def refresh(world, chain, head, **options):
    world.set_chain(chain, head=head)
    return world.priced().refresh(**options)


def cash_outs(*results):
    return [named(e.source) for result in results for e in result.events if e.kind == "cash_out"]


@pytest.fixture
def chain(world):
    """A main holder, a lesser one that has been seen to spend, and a seed that is spent."""
    world.label("exchange", hot="Acorn")
    chain = Chain()
    chain.pay("victim", "seed", 1_001 * ETHER)
    chain.pay("seed", "main", 1_000 * ETHER)
    chain.pay("seed", "lesser", ETHER)
    for holder in ("main", "lesser"):  # so that neither looks like a deposit address
        chain.pay(holder, "shop", 1)
    return chain


@pytest.mark.parametrize("lied_about", [None, "mule"], ids=["everyone", "one"])
@pytest.mark.parametrize("has_balances", [True, False])
def test_an_empty_token_list_fails_its_refresh_and_the_next_tells_the_cash_out(
    world, chain, lied_about, has_balances
):
    chain.pay("seed", "mule", 400_001 * DOLLAR, USDT)
    chain.pay("mule", "shop", DOLLAR, USDT)
    world.set_chain(chain)
    world.priced().crawl(hexed("seed"))
    chain.tx("relayer", USDT, 0, ("mule", "hot", 400_000 * DOLLAR, USDT), after=1_100)
    is_lying = True

    def meddle(query):
        if query.get("action") == "tokenbalance" and not has_balances:
            return refusal("Error! Missing Or invalid Action name")
        is_meant = query.get("action") == "tokentx" and lied_about in (
            None,
            named(query["address"]),
        )
        return is_lying and is_meant and EMPTY

    world.meddle = meddle
    first = refresh(world, chain, 2_000)
    assert "finds no token transfers" in first.graphs[0].problems[0].reason
    is_lying = False
    second = refresh(world, chain, 3_000)
    assert (first.ok, second.ok, cash_outs(first, second)) == (False, True, ["mule"])


def test_an_empty_token_list_does_not_hide_a_holders_first_swap(world, chain):
    for _ in range(2):
        chain.pay("x", "seed", 1, USDT)
    world.set_chain(chain)
    world.priced().crawl(hexed("seed"))
    chain.tx("lesser", "pool", ETHER // 2, ("pool", "lesser", 1_000 * DOLLAR, USDT), after=1_100)
    chain.pay("lesser", "hot", 1_000 * DOLLAR, USDT)
    world.meddle = lambda query: query.get("action") == "tokentx" and EMPTY
    first = refresh(world, chain, 2_000)
    world.meddle = lambda query: None
    second = refresh(world, chain, 3_000)
    assert (first.ok, second.ok, cash_outs(first, second)) == (False, True, ["lesser"])


@pytest.mark.parametrize(
    ("strategy", "max_calls"), [("value", None), ("flow", 40)], ids=["value", "rationed flow"]
)
def test_a_main_holder_that_is_topped_up_to_the_same_balance_is_read(
    world, chain, strategy, max_calls
):
    for n in range(30):
        chain.pay("seed", f"m{n}", ETHER // 100)
    world.set_chain(chain)
    world.priced().crawl(hexed("seed"), strategy=strategy)
    chain.pay("main", "hot", 900 * ETHER, after=1_100)
    chain.tx("stranger", "wallet", 0, ("wallet", "main", 900 * ETHER))
    world.queries.clear()
    assert cash_outs(refresh(world, chain, 2_000, max_calls=max_calls)) == ["main"]
    assert next(name for name in world.asked_about() if name != "seed") == "main"
    assert max_calls or set(world.asked_about()) <= {"seed", "main"}
    assert world.sql("SELECT count(*) FROM transfers WHERE kind = 1") == [(1,)]  # the top-up


@pytest.mark.parametrize("times_stale", [1, 99])
def test_a_stale_balance_proves_nothing(world, chain, times_stale):
    world.set_chain(chain)
    world.priced().crawl(hexed("seed"))
    chain.pay("lesser", "hot", ETHER // 2, after=1_100)
    asked = Counter()

    def as_stored(row):
        asked[row["account"]] += 1
        is_stale = row["account"] == hexed("lesser") and asked[row["account"]] <= times_stale
        return row | {"stale": is_stale} | ({"balance": str(ETHER - 1)} if is_stale else {})

    def meddle(query):
        is_meant = query.get("action") == "balancemulti"
        return is_meant and success(list(map(as_stored, world.explorer.answer(query)["result"])))

    world.meddle = meddle
    result = refresh(world, chain, 2_000)
    assert (result.ok, cash_outs(result)) == (True, ["lesser"])


def with_l1_fees(world, minted=(), lists=lambda query: None):
    """Each transaction costs its sender a fee that no row has. `minted` are deposits."""

    def after_fees(row):
        own = [t for t in world.explorer.chain.transfers if to_hex(t.sender) == row["account"]]
        change = sum(t.value if t in minted else -L1_FEE for t in own)
        return row | {"balance": str(int(row["balance"]) + change)}

    def meddle(query):
        if query.get("action") == "balancemulti":
            return success(list(map(after_fees, world.explorer.answer(query)["result"])))
        return lists(query)

    return meddle


def fan_out():
    rows = [pay(1, "victim", "seed", 100 * ETHER)]
    for n in range(30):
        rows += pay(2, "seed", f"m{n}", 3 * ETHER), pay(3, f"m{n}", f"e{n}", 2 * ETHER)
    return signed(*rows)


@pytest.mark.parametrize("strategy", ["value", "flow"])
def test_a_rollups_fees_and_deposits_cost_no_calls(world, new_database, strategy):
    deposit = replace(pay(4, "m0", "m0", ETHER), nonce=1, gas_used=21_000, gas_price=0)
    rows, calls = [*fan_out(), deposit], []
    for meddle in (world.meddle, with_l1_fees(world, [deposit])):
        world.meddle, workspace = meddle, world.workspace(chain="base", database_url=new_database())
        world.set_chain(rows)
        graph = workspace.crawl(hexed("seed"), strategy=strategy)
        assert (graph.complete, graph.summary.checks.checked) == (True, 61)
        world.set_chain(rows, head=2_000)
        calls.append((graph.calls, workspace.refresh().calls))
    without_fees, with_fees = calls
    assert with_fees == without_fees


def test_a_rollups_fees_hide_no_payment(world):
    rows, workspace = fan_out(), world.workspace(chain="base")
    world.set_chain(rows)
    world.meddle = with_l1_fees(world, lists=without(world, rows[-1]))
    assert workspace.crawl(hexed("seed")).summary.checks.doubted_addresses == [hexed("m29")]
    world.meddle = with_l1_fees(world)
    assert workspace.crawl(hexed("seed")).complete

    world.set_chain(rows := signed(*rows, pay(1_500, "m1", "next", 1)), head=2_000)
    world.meddle = with_l1_fees(world, lists=without(world, rows[-1]))
    assert not workspace.refresh().ok and not workspace.refresh().ok
    world.meddle = with_l1_fees(world)
    assert workspace.refresh().ok and ("m1", "next") in edges_of(workspace.graph())


def test_a_cleared_delegation_on_a_rollup_is_not_doubted(world, monkeypatch):
    monkeypatch.setattr(demo_explorer, "GENESIS_TIME", FIRST_AUTHORISATION_TIME)
    rows = signed(pay(1, "victim", "seed", 9 * ETHER), pay(2, "seed", "mule", ETHER))
    world.set_chain(replace(row, nonce=2, timestamp=FIRST_AUTHORISATION_TIME) for row in rows)
    state = {"eth_getTransactionCount": "0x3", "eth_getCode": "0x"}

    def delegated(query):
        is_meant = query.get("address") == hexed("seed") and query["action"] in state
        return is_meant and {"jsonrpc": "2.0", "id": 1, "result": state[query["action"]]}

    world.meddle = with_l1_fees(world, lists=delegated)
    graph = world.workspace(chain="base").crawl(hexed("seed"))
    assert (graph.complete, graph.summary.checks.checked) == (True, 2)
