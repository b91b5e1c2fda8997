"""A payment that the chain logs twice is traced once."""

import pytest

from benchmarks.replay import LABELS, SHARED, replay
from ingest.address import to_hex
from ingest.chains import POLYGON
from ingest.store.tokens import add_listed_tokens
from ingest.tokens import Token
from scamgraph import Workspace
from tests.graphgen.test_patterns import Chain
from tests.graphgen.value_rules import ETHER
from tests.support.shared_data import needs_shared
from tests.support.world import address, edges_of, hexed, nodes_of

OLD, NEW = address("old"), address("new")
SUM = 50_000 * ETHER


def both(sender, receiver):
    return (sender, receiver, SUM, OLD), (sender, receiver, SUM, NEW)


def traced(world, chain, symbols=("EUR", "EUR"), listed=(OLD, NEW), shares_balance=True):
    """The units that had each outcome, online and offline alike."""
    tokens = {
        a: Token(a, symbol, symbol, 18) for a, symbol in zip((OLD, NEW), symbols, strict=True)
    }
    world.label("exchange", hot="Acorn")
    world.set_chain(chain, tokens=tokens)
    with world.workspace().store.transaction() as db:
        add_listed_tokens(db, "mine", [tokens[token] for token in listed])
    if shares_balance:
        of_new = {"contractaddress": to_hex(NEW)}
        world.meddle = lambda q: "contractaddress" in q and world.explorer.answer(q | of_new)
    graph = world.crawl()
    offline = world.workspace(offline=True).crawl(hexed("seed"))
    assert graph.complete and graph.summary.outcome_amounts == offline.summary.outcome_amounts
    return {
        (outcome, bytes.fromhex(each.asset[2:])): int(each.amount)
        for outcome, amounts in graph.summary.outcome_amounts.items()
        for each in amounts
    }


@pytest.mark.parametrize(
    ("callee", "symbols"), [(OLD, ("EUR.old", "EUR")), ("wallet", ("EUR", "EUR"))]
)
def test_two_contracts_over_one_balance_are_one_token(world, callee, symbols):
    chain = Chain()
    chain.tx("seed", callee, 0, *both("seed", "mule"))
    chain.cash_out("mule", SUM, NEW)
    assert traced(world, chain, symbols) == {("exchange", NEW): 50_000}


def test_a_trail_from_before_the_second_contract_goes_on_in_it(world):
    chain = Chain()
    chain.pay("seed", "early", SUM, OLD)
    chain.tx("early", OLD, 0, *both("early", "mule"))
    chain.cash_out("mule", SUM, NEW)
    assert traced(world, chain) == {("exchange", NEW): 50_000}


def test_twins_that_always_log_together_reach_an_exchange_once(world):
    chain = Chain()
    chain.tx("seed", OLD, 0, *both("seed", "mule"))
    chain.tx("mule", OLD, 0, *both("mule", "hot"))
    assert traced(world, chain) == {("exchange", NEW): 50_000}


@pytest.mark.parametrize("symbols", [("EUR", "EUR"), ("EUR", "USD")])
def test_equal_sums_of_two_tokens_with_a_balance_each_stay_two(world, symbols):
    chain = Chain()
    chain.tx("seed", "multisend", 0, *both("seed", "mule"))
    chain.cash_out("mule", SUM, NEW)
    found = traced(world, chain, symbols, shares_balance=False)
    assert found == {("exchange", NEW): 50_000, ("held", OLD): 50_000}


def test_a_forged_twin_does_not_take_a_listed_token_away(world):
    chain = Chain()
    chain.tx("seed", NEW, 0, *both("seed", "mule"))
    chain.cash_out("mule", SUM, NEW)
    assert traced(world, chain, listed=[OLD], shares_balance=False)["held", OLD] == 50_000


def test_the_coins_own_contract_passes_payments_on_and_only_a_withdrawal_crosses(world):
    coin, chain = POLYGON.coin_contract, Chain()
    chain.pay("seed", "mule", 9 * ETHER)
    chain.tx("mule", coin, 6 * ETHER, (coin, "heir", 6 * ETHER), ("mule", "heir", 6 * ETHER, coin))
    chain.tx("mule", coin, 3 * ETHER)
    chain.pay("heir", "last", 6 * ETHER)
    world.set_chain(chain)
    graph = world.workspace(chain="polygon").crawl(hexed("seed"))
    amounts = {name: one.amount for name, (one,) in graph.summary.outcome_amounts.items()}
    assert (graph.complete, amounts) == (True, {"bridge": "3", "held": "6"})
    assert {("mule", "heir"), ("heir", "last")} < set(edges_of(graph))
    assert nodes_of(graph, "hop")["last"] == 3


@needs_shared
@pytest.mark.parametrize(
    ("case", "usd"), [("twin-token-contracts", 55_000), ("polygon-coin-contract", 45_000)]
)
def test_the_reported_cases_reach_their_exchange_once(database_url, case, usd):
    with replay(SHARED / "data/formats/reported" / case, tool="scene") as scene:
        urls = {"explorer": scene.url, "price_url": scene.prices, "label_mirror": LABELS}
        with Workspace(database_url=database_url, chain="polygon", **urls) as workspace:
            graph = workspace.crawl("0x8dd29add9992f7006f4d0f57bd9e468d6cd32012")
    summary = graph.summary
    assert (graph.complete, summary.left_usd, summary.held, summary.at_seeds) == (True, usd, [], [])
    assert [(one.owner, one.usd) for one in summary.exits] == [("Binance", usd)]
