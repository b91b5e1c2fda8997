"""Swaps, loans and smart accounts in the shapes that mainnet gives them, on made-up chains."""

import pytest
from msgspec.structs import replace

from graphgen.query.outcomes.leads import describe_lead
from graphgen.rules.marks import Mark
from graphgen.rules.taint.plan import Plan
from graphgen.rules.value import trail
from graphgen.rules.value.history import Window
from graphgen.rules.value.tracing import ValueTracing
from graphgen.store.assets import Asset
from ingest.address import ZERO_ADDRESS
from ingest.tokens import WETH
from ingest.transfer import ETH
from tests.graphgen.test_patterns import Chain
from tests.graphgen.value_rules import DOLLAR, ETHER, MEME, RECEIPT, USDC, USDT, follow
from tests.support.world import address, hexed


@pytest.fixture
def chain():
    """A mule has been sent 100 ETH, which are worth $200,000."""
    chain = Chain()
    chain.pay("seed", "mule", 100 * ETHER)
    return chain


@pytest.mark.parametrize("dollars", [10_000, 70_000, 900_000])
@pytest.mark.parametrize("receiver", ["mule", "heir"])
def test_a_dex_swap_far_from_the_days_price_is_still_a_swap(chain, dollars, receiver):
    chain.tx("mule", "dex", 100 * ETHER, ("dex", receiver, dollars * DOLLAR, USDC))
    chain.cash_out(receiver, dollars * DOLLAR, USDC)
    found = follow(chain)
    backed = {"exchange": dollars, "swap_loss": 200_000 - dollars}
    assert (found.outcomes, found.leads) == (
        backed if dollars < 100_000 else {"exchange": 200_000},
        [],
    )
    assert found.traced_into("hot") == {USDC: dollars * DOLLAR}


def test_a_poor_price_from_a_stranger_is_a_swap_and_a_lead(chain):
    chain.tx("mule", "resolver", 100 * ETHER, ("resolver", "mule", 30_000 * DOLLAR, USDT))
    chain.cash_out("mule", 30_000 * DOLLAR, USDT)
    chain.tx("owner", "resolver", 0, ("resolver", "owner", 100 * ETHER))
    found = follow(chain)
    assert (found.outcomes, found.traced_into("owner")) == (
        {"exchange": 30_000, "swap_loss": 170_000},
        {},
    )
    assert found.leads == [("doubtful_swap", "resolver")]


@pytest.mark.parametrize("payer", ["mule", "seed"])
def test_a_worthless_token_from_an_accomplice_is_a_lead_that_a_mark_follows(chain, payer):
    chain.tx(payer, "front", 100 * ETHER, (ZERO_ADDRESS, payer, 1, MEME))
    chain.tx("boss", "front", 0, ("front", "boss", 100 * ETHER))
    chain.cash_out("boss", 100 * ETHER)
    found = follow(chain)
    assert (found.leads, found.traced_into("boss")) == ([("doubtful_swap", "front")], {})
    assets = {ETH: Asset("ETH", "ETH", 18), MEME: Asset(hexed("meme"), "MEME", 0)}
    lead = describe_lead(found.subgraph.leads[0], assets, ())
    assert (lead.via, lead.target) == (hexed(payer), hexed("front"))
    assert (lead.amount, lead.symbol, lead.usd) == ("100", "ETH", 200_000)
    assert follow(chain, marks=[Mark(hexed("front"), "follow")]).outcomes["exchange"] == 200_000


def test_a_token_that_was_sold_again_is_no_lead(chain):
    chain.tx("mule", "pool", 100 * ETHER, ("pool", "mule", 5, MEME))
    chain.tx("mule", "pool", 0, ("mule", "pool", 5, MEME), ("pool", "mule", 90 * ETHER))
    assert follow(chain).leads == []


@pytest.mark.parametrize("bought", [(100_000 * DOLLAR, USDC), (7, MEME)])
def test_a_payment_beside_a_swap_is_no_part_of_it(chain, bought):
    swap = ("mule", "dex", 50 * ETHER), ("pool", "mule", *bought)
    chain.tx("mule", "mule", 0, ("mule", "heir", 50 * ETHER), *swap)
    chain.cash_out("heir", 50 * ETHER)
    assert follow(chain).outcomes == {"exchange": 100_000, "held": 100_000}


def test_a_swaps_fee_accuses_nobody_and_nor_does_its_pool(chain):
    route = [("dex", "executor", 100 * ETHER), ("executor", "collector", ETHER)]
    route += [("executor", "pool", 99 * ETHER), ("pool", "heir", 198_000 * DOLLAR, USDC)]
    chain.tx("mule", "dex", 100 * ETHER, *route)
    chain.cash_out("heir", 198_000 * DOLLAR, USDC)
    found = follow(chain)
    assert found.outcomes == {"exchange": 198_000, "fees": 2_000}
    assert "collector" not in found.read
    assert found.subgraph.cleared[address("pool")] == "counterparty"


def test_the_gas_that_a_smart_account_repays_does_not_lead_to_its_bundler(chain):
    chain.pay("mule", "account", 100 * ETHER)
    gas = ("account", "entrypoint", ETHER // 100), ("entrypoint", "bundler", ETHER // 100)
    chain.tx("bundler", "entrypoint", 0, *gas)
    chain.tx("bundler", "entrypoint", 0, *gas, ("account", "heir", 99 * ETHER))
    found = follow(chain)
    assert found.outcomes == {"held": 199_960, "fees": 40}
    assert found.read == {"seed", "mule", "account", "heir"}


def supply(chain):
    chain.tx("mule", "lender", 100 * ETHER, (ZERO_ADDRESS, "mule", 100 * ETHER, RECEIPT))


@pytest.mark.parametrize("is_repaid", [False, True])
def test_a_loan_against_the_loot_is_the_loot_unless_it_is_repaid(chain, is_repaid):
    supply(chain)
    loan = 120_000 * DOLLAR
    debt = ZERO_ADDRESS, "mule", loan, MEME
    chain.tx("mule", "lender", 0, debt, ("lender", "mule", loan, USDC))
    if is_repaid:
        chain.tx("mule", "lender", 0, ("mule", "lender", loan, USDC))
        burnt = "mule", ZERO_ADDRESS, 100 * ETHER, RECEIPT
        chain.tx("mule", "lender", 0, burnt, ("lender", "mule", 100 * ETHER))
        chain.cash_out("mule", 100 * ETHER)
        assert follow(chain).outcomes == {"exchange": 200_000}
    else:
        chain.cash_out("mule", loan, USDC)
        assert follow(chain).outcomes == {"exchange": 120_000, "held": 80_000}


def test_many_loans_against_many_deposits_make_no_match_for_each_pair(chain, monkeypatch):
    matches, add = [], Plan.add
    monkeypatch.setattr(Plan, "add", lambda *given, **how: matches.append(add(*given, **how)))
    for _ in range(200):
        chain.tx("mule", "lender", ETHER // 2, (ZERO_ADDRESS, "mule", ETHER // 2, RECEIPT))
        chain.tx("mule", "lender", 0, ("lender", "mule", 600 * DOLLAR, USDC))
    chain.cash_out("mule", 120_000 * DOLLAR, USDC)
    assert follow(chain).outcomes == pytest.approx({"exchange": 120_000, "held": 80_000}, abs=0.05)
    assert len(matches) < 2 * 200 * 15  # it is planned twice, the second time with its tokens


def test_a_withdrawal_through_a_gateway_to_another_receiver(chain):
    supply(chain)
    burnt = ("mule", "lender", 100 * ETHER, RECEIPT), ("lender", ZERO_ADDRESS, 100 * ETHER, RECEIPT)
    unwrapped = (RECEIPT, "lender", 100 * ETHER, WETH), (WETH, "lender", 100 * ETHER)
    chain.tx("mule", "lender", 0, *burnt, *unwrapped, ("lender", "heir", 100 * ETHER))
    chain.cash_out("heir", 100 * ETHER)
    assert follow(chain).outcomes == {"exchange": 200_000}


def test_a_withdrawal_that_waits_in_a_queue_is_deposited(chain):
    supply(chain)
    chain.tx("mule", "lender", 0, ("mule", "lender", 100 * ETHER, RECEIPT))
    assert follow(chain).outcomes == {"deposited": 200_000}


@pytest.mark.parametrize("drawn", [0, 40])
def test_what_is_not_drawn_of_a_deposit_with_no_receipt_token_is_deposited(chain, drawn):
    chain.tx("mule", "lender", 100 * ETHER)
    chain.tx("mule", "lender", 0, ("lender", "mule", drawn * ETHER), after=9_000)
    chain.cash_out("mule", drawn * ETHER)
    assert follow(chain).outcomes["deposited"] == (100 - drawn) * 2_000


def test_a_strangers_payment_by_the_same_multisend_is_no_withdrawal(chain):
    chain.tx("mule", "multisend", 100 * ETHER, ("multisend", "heir", 100 * ETHER))
    chain.tx("employer", "multisend", 30 * ETHER, ("multisend", "mule", 30 * ETHER))
    found = follow(chain)
    assert (found.traced_into("heir"), found.traced_into("mule")) == ({ETH: 100 * ETHER},) * 2


def test_a_strangers_payment_by_the_same_dex_is_no_withdrawal(chain):
    chain.tx("mule", "dex", 100 * ETHER, ("dex", "heir", 200_000 * DOLLAR, USDC))
    chain.tx("employer", "dex", 0, ("dex", "mule", 95 * ETHER))
    chain.tx("employer", "dex", 0, ("dex", "mule", 50_000 * DOLLAR, USDT), after=10_000)
    found = follow(chain)
    assert found.traced_into("mule") == {ETH: 100 * ETHER}
    assert found.traced_into("heir") == {USDC: 200_000 * DOLLAR}


@pytest.mark.parametrize("fills", [[140_000, 60_000], [60_000, 140_000]])
def test_an_order_that_is_filled_in_parts(chain, fills):
    chain.tx("mule", "ethflow", 100 * ETHER)
    for dollars in fills:
        chain.tx("solver", "settlement", 0, ("settlement", "mule", dollars * DOLLAR, USDC))
    chain.cash_out("mule", 200_000 * DOLLAR, USDC)
    assert follow(chain).outcomes == {"exchange": 200_000}


def test_a_receipt_token_that_is_burnt_before_the_withdrawal_is_paid(chain):
    supply(chain)
    chain.tx("mule", "lender", 0, ("mule", ZERO_ADDRESS, 100 * ETHER, RECEIPT))
    chain.tx("mule", "lender", 0, ("lender", "mule", 100 * ETHER), after=9_000)
    chain.cash_out("mule", 100 * ETHER)
    assert follow(chain).outcomes == {"exchange": 200_000}


def test_a_safe_that_sells_to_a_pool_and_sends_on_what_the_router_pays():
    chain = Chain()
    chain.pay("seed", "safe", 2_000 * DOLLAR, USDC)
    sold = ("safe", "pool", 2_000 * DOLLAR, USDC), ("pool", "dex", ETHER, WETH)
    paid = (WETH, "dex", ETHER), ("dex", "safe", ETHER), ("safe", "heir", ETHER)
    chain.tx("owner", "safe", 0, *sold, *paid)
    chain.cash_out("heir", ETHER)
    assert follow(chain).outcomes == {"exchange": 2_000}


@pytest.mark.parametrize("is_named_by_theft", [False, True])
def test_an_exploited_contract_that_is_refunded_is_not_followed(is_named_by_theft):
    chain = Chain()
    theft = chain.tx("seed", "victim", 0, ("victim", "seed", 100 * ETHER))
    chain.tx("seed", "victim", 90 * ETHER)
    chain.tx("council", "victim", 0, ("victim", "treasury", 90 * ETHER))
    found = follow(chain, {"seed": [theft] * is_named_by_theft})
    assert (found.outcomes["returned"], found.read) == (180_000, {"seed"})


def test_a_multisend_is_followed_again_after_it_has_grown_busy(chain):
    for heir in ("first", "second"):
        chain.tx("mule", "multisend", 50 * ETHER, ("multisend", heir, 50 * ETHER))
        chain.cash_out(heir, 50 * ETHER)
        chain.keep_busy("multisend", 30)
    assert follow(chain, hub_sends=20).outcomes == {"exchange": 200_000}


def test_loot_that_lies_in_a_contract_does_not_keep_it_from_being_a_hub(chain):
    chain.pay("seed", "service", 500 * DOLLAR, USDT)
    chain.keep_busy("service", 30)
    assert follow(chain, hub_sends=20).stop("service") == "hub"


def test_a_swap_for_another_who_spends_it_in_the_same_block(chain):
    chain.tx("mule", "dex", 100 * ETHER, ("dex", "a", 200_000 * DOLLAR, USDC))
    chain.cash_out("a", 200_000 * DOLLAR, USDC)
    rows = [replace(row, block=1, tx_index=row.block) for row in chain]
    assert follow(rows).outcomes == {"exchange": 200_000}


def swaps_for_another(sums):
    chain = Chain()
    for ether in sums:
        chain.tx("seed", "dex", ether * ETHER, ("dex", "heir", ether * 2_000 * DOLLAR, USDC))
    return chain


def test_the_blocks_of_a_dex_that_are_read_are_bounded_too(monkeypatch):
    monkeypatch.setattr(trail, "_SPARE_WINDOWS", 0)
    found = follow(swaps_for_another([1] * 20 + [50] * 3), max_addresses=5)
    assert (found.subgraph.min_traced_usd, found.outcomes) == (
        2_560,
        {"held": 300_000, "service": 40_000},
    )
    assert sum(isinstance(wish, Window) for wish in found.needs) == 3


def test_a_payer_is_not_traced_again_for_each_block_of_a_dex(monkeypatch):
    runs, run_from = [], ValueTracing.run_from
    monkeypatch.setattr(ValueTracing, "run_from", lambda *given: runs.append(run_from(*given)))
    assert follow(swaps_for_another([1] * 100)).outcomes == {"held": 200_000}
    assert len(runs) < 10


@pytest.mark.parametrize(("callee", "outcome"), [("bridge", "bridge"), (USDC, "service")])
def test_a_token_that_a_bridge_burns_has_left_by_it(chain, callee, outcome):
    chain.pay("seed", "other", 500 * DOLLAR, USDC)
    chain.tx("other", callee, 0, ("other", ZERO_ADDRESS, 500 * DOLLAR, USDC))
    assert follow(chain).outcomes[outcome] == 500
