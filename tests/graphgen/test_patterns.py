"""Ways of laundering, each on a made-up chain, with the right answer."""

import random
from itertools import count

import pytest

from graphgen.rules.marks import Mark
from ingest.address import ZERO_ADDRESS
from ingest.tokens import WETH
from ingest.transfer import ETH, Kind
from tests.graphgen.value_rules import (
    DOLLAR,
    ETHER,
    FORGED,
    MEME,
    STETH,
    UNIT_PRICES,
    USDC,
    USDT,
    follow,
    name,
)
from tests.support.world import address, hexed, pay


class Chain(list):
    """Each transaction has a block of its own."""

    def __init__(self):
        self.block, self._names = 0, count()

    def tx(self, signer, callee, value=0, *effects, gas_used=150_000, after=1):
        """An effect is a sender, a receiver, a value and, for a token, its asset."""
        self.block += after
        where = {"tx": self.block, "tx_index": 0}
        gas = {"gas_used": gas_used, "gas_price": 0, "has_calldata": gas_used != 21_000}
        self.append(pay(self.block, signer, callee, value, **where, **gas))
        for repeat, (sender, receiver, amount, *token) in enumerate(effects):
            own = {"asset": token[0], **where} if token else {"tx": self.block}
            self.append(
                pay(self.block, sender, receiver, amount, kind=Kind.INTERNAL, repeat=repeat, **own)
            )
        return self[-1].tx_hash

    def pay(self, sender, receiver, value, asset=ETH, after=1):
        if asset:
            return self.tx(sender, asset, 0, (sender, receiver, value, asset), after=after)
        return self.tx(sender, receiver, value, gas_used=21_000, after=after)

    def cash_out(self, sender, value, asset=ETH):
        deposit = self.new("deposit")
        self.pay(sender, deposit, value, asset)
        self.pay(deposit, "hot", value, asset)
        return deposit

    def keep_busy(self, who, times=1_000):
        for _ in range(times):
            self.tx(customer := self.new("user"), who, ETHER, (who, f"{customer}+", ETHER))

    def new(self, kind):
        return f"{kind}{next(self._names)}"


@pytest.fixture
def chain():
    return Chain()


def test_a_little_traced_money_in_a_large_swap_stays_little(chain):
    chain.pay("seed", "mule", 20 * DOLLAR, USDC)
    chain.pay("stranger", "mule", 500 * ETHER, STETH)
    sold = ("mule", "dex", 20 * DOLLAR, USDC), ("mule", "dex", 500 * ETHER, STETH)
    chain.tx("mule", "dex", 0, *sold, ("dex", "mule", 500 * ETHER))
    deposit = chain.cash_out("mule", 500 * ETHER)
    for prices in (UNIT_PRICES, {a: usd for a, usd in UNIT_PRICES.items() if a != STETH}):
        found = follow(chain, prices=prices)
        assert found.outcomes == {"mingled": 20}
        assert found.traced_into(deposit)[ETH] == pytest.approx(ETHER / 100, rel=1e-4)


def test_a_transaction_as_a_seed_traces_only_what_it_stole(chain):
    chain.pay("stranger", "thief", 900 * ETHER)
    theft = chain.pay("victim", "thief", 10 * ETHER)
    deposit = chain.cash_out("thief", 910 * ETHER)
    found = follow(chain, {"thief": [theft]})
    assert (found.traced_into(deposit), found.outcomes) == ({ETH: 10 * ETHER}, {"exchange": 20_000})


def test_a_thiefs_own_money_is_not_listed_as_loot_yet_to_be_sent(chain):
    theft = chain.pay("victim", "thief", 10 * ETHER)
    chain.pay("stranger", "thief", 5 * ETHER)
    found = follow(chain, {"thief": [theft]})
    assert (found.outcomes, found.subgraph.at_seeds) == ({"held": 20_000}, [])


def test_a_flash_loan_is_no_part_of_the_loot(chain):
    loan = ("lender", "thief", 1_000 * ETHER), ("thief", "lender", 1_000 * ETHER)
    theft = chain.tx("thief", "exploit", 0, *loan, ("victim", "thief", 10 * ETHER))
    chain.cash_out("thief", 10 * ETHER)
    assert follow(chain, {"thief": [theft]}).outcomes == {"exchange": 20_000}


@pytest.mark.parametrize("refund", [(90 * ETHER, ETH), (180_000 * DOLLAR, USDT)])
def test_a_refunded_victim_is_not_followed(chain, refund):
    chain.pay("victim", "seed", 100 * ETHER)
    chain.pay("seed", "victim", *refund)
    chain.pay("victim", "treasury", *refund)
    chain.cash_out("treasury", *refund)
    found = follow(chain)
    assert (found.outcomes, found.read) == ({"returned": 180_000}, {"seed"})
    assert found.subgraph.cleared == {address("victim"): "refunded"}
    assert follow(chain, scams=["victim"]).outcomes == {"exchange": 180_000}


def test_an_accomplice_who_paid_for_gas_is_refunded_no_more_than_that(chain):
    chain.pay("funder", "seed", ETHER)
    chain.pay("seed", "funder", 100 * ETHER)
    chain.cash_out("funder", 100 * ETHER)
    assert follow(chain).outcomes == {"returned": 2_000, "exchange": 198_000}


@pytest.mark.parametrize("signer", ["mule", "resolver"])
def test_a_resolver_sold_for_value(chain, signer):
    chain.pay("seed", "mule", 300_000 * DOLLAR, USDT)
    trade = ("mule", "resolver", 300_000 * DOLLAR, USDT), ("resolver", "mule", 100 * ETHER)
    chain.tx(signer, "protocol", 0, *trade)
    own, other = chain.cash_out("mule", 100 * ETHER), chain.cash_out("resolver", 3 * 10**11, USDT)
    found = follow(chain)
    assert (found.outcomes, found.read) == ({"exchange": 300_000}, {"seed", "mule", own})
    assert (found.traced_into(own), found.traced_into(other)) == ({ETH: 100 * ETHER}, {})
    assert found.subgraph.cleared[address("resolver")] == "counterparty"


def test_a_token_thrown_in_does_not_make_a_payment_a_swap(chain):
    chain.pay("seed", "mule", 100 * ETHER)
    chain.tx("mule", "front", 100 * ETHER, ("front", "mule", 20 * DOLLAR, USDC))
    chain.tx("boss", "front", 0, ("front", "boss", 100 * ETHER))
    chain.cash_out("boss", 100 * ETHER)
    assert follow(chain).outcomes == {"exchange": 199_980, "held": 20}


def test_every_token_of_the_loot_is_followed(chain):
    loot = {STETH: 50 * ETHER, MEME: 10**24, USDC: 30 * DOLLAR}
    for asset, value in loot.items():
        chain.pay("seed", "mule", value, asset)
        chain.cash_out("mule", value, asset)
    found = follow(chain)
    assert (found.traced_into("hot"), found.outcomes) == (loot, {"exchange": 100_030})


@pytest.mark.parametrize("pool", ["dex", "unlisted"])
def test_through_an_unlisted_token_and_back(chain, pool):
    chain.pay("seed", "mule", 10 * ETHER)
    chain.tx("mule", pool, 10 * ETHER, (pool, "mule", 777, MEME))
    assert follow(chain).outcomes == {"held": 20_000}
    chain.tx("mule", pool, 0, ("mule", pool, 777, MEME), (pool, "mule", 9 * ETHER))
    chain.cash_out("mule", 9 * ETHER)
    found = follow(chain)
    assert (found.outcomes, found.traced_into("hot")) == ({"exchange": 20_000}, {ETH: 9 * ETHER})


@pytest.mark.parametrize("protocol", ["lender", "unlisted", "busy"])
@pytest.mark.parametrize("has_receipt", [True, False])
def test_what_a_protocol_gives_back_is_the_deposit_and_no_more(chain, protocol, has_receipt):
    chain.keep_busy("busy")
    chain.tx("saver", protocol, 50 * ETHER)
    chain.pay("seed", "mule", 100 * ETHER)
    minted = [(ZERO_ADDRESS, "mule", 100 * ETHER, MEME)] * has_receipt
    chain.tx("mule", protocol, 100 * ETHER, *minted)
    chain.tx("saver", protocol, 0, (protocol, "saver", 50 * ETHER))
    burnt = [("mule", ZERO_ADDRESS, 104 * ETHER, MEME)] * has_receipt
    chain.tx("mule", protocol, 0, *burnt, (protocol, "mule", 104 * ETHER), after=9_000)
    chain.cash_out("mule", 104 * ETHER)
    found = follow(chain)
    assert (found.outcomes, found.traced_into("saver")) == ({"exchange": 200_000}, {})
    assert found.traced_into("hot") == {ETH: 100 * ETHER}


def test_staking_and_a_withdrawal_queue(chain):
    chain.pay("seed", "mule", 100 * ETHER)
    chain.tx("mule", STETH, 100 * ETHER, (ZERO_ADDRESS, "mule", 100 * ETHER - 1, STETH))
    chain.tx("mule", "queue", 0, ("mule", "queue", 100 * ETHER - 1, STETH))
    chain.tx("mule", "queue", 0, ("queue", "mule", 100 * ETHER - 1), after=20_000)
    chain.cash_out("mule", 100 * ETHER - 1)
    assert follow(chain).outcomes == {"exchange": 200_000}


def test_an_order_that_another_contract_of_the_protocol_fills_later(chain):
    chain.pay("seed", "mule", 10 * ETHER)
    chain.tx("mule", "ethflow", 10 * ETHER)
    chain.tx("solver", "settlement", 0, ("settlement", "mule", 19_900 * DOLLAR, USDC))
    chain.cash_out("mule", 19_900 * DOLLAR, USDC)
    assert follow(chain).outcomes == {"exchange": 20_000}


def test_a_swap_for_another_receiver_through_a_router_and_two_pools(chain):
    chain.pay("seed", "mule", 10 * ETHER)
    route = [("dex", WETH, 10 * ETHER), ("dex", "pool", 10 * ETHER, WETH)]
    route += [("pool", "pool2", 555, MEME), ("pool2", "heir", 19_900 * DOLLAR, USDC)]
    chain.tx("mule", "dex", 10 * ETHER, *route)
    chain.tx("trader", "pool", 0, ("trader", "pool", 5, MEME), ("pool", "trader", ETHER, WETH))
    chain.cash_out("heir", 19_900 * DOLLAR, USDC)
    found = follow(chain)
    assert (found.outcomes, found.traced_into("trader")) == ({"exchange": 20_000}, {})


@pytest.mark.parametrize("settlement", ["settlement", "unlisted"])
@pytest.mark.parametrize(("rival", "is_clear"), [(5_000, True), (20_000, False)])
def test_a_settlement_is_followed_only_where_one_order_fits(chain, settlement, rival, is_clear):
    chain.pay("seed", "mule", 20_000 * DOLLAR, USDT)
    orders = [("mule", settlement, 20_000 * DOLLAR, USDT), (settlement, "heir", 10 * ETHER)]
    orders += [("trader", settlement, rival * DOLLAR, USDC)]
    chain.tx("solver", settlement, 0, *orders, (settlement, "friend", rival * ETHER // 2_000))
    chain.cash_out("heir", 10 * ETHER)
    found = follow(chain)
    assert found.traced_into("friend") == {}
    if is_clear:
        assert (found.outcomes, found.leads) == ({"exchange": 20_000}, [])
    else:
        assert "exchange" not in found.outcomes
        assert sorted(found.leads) == [("shared_settlement", to) for to in ("friend", "heir")]
        marked = follow(chain, marks=[Mark(hexed("heir"), "follow")])
        assert marked.outcomes == {"exchange": 20_000}


@pytest.mark.parametrize("earlier", [0, 20, 1_000])
def test_a_multisend_is_followed_and_its_other_users_are_left_out(chain, earlier):
    chain.keep_busy("multisend", earlier)
    chain.pay("seed", "mule", 100 * ETHER)
    chain.tx(
        "mule", "multisend", 100 * ETHER, *(("multisend", f"m{n}", 25 * ETHER) for n in range(4))
    )
    chain.keep_busy("multisend", 20)
    for n in range(4):
        chain.cash_out(f"m{n}", 25 * ETHER)
    found = follow(chain)
    assert found.outcomes == {"exchange": 200_000}
    assert not any(name(place.address).startswith("user") for place in found.subgraph.places)


def test_splitting_among_a_thousand_makes_no_hub(chain):
    chain.pay("seed", "mule", 1_200 * ETHER)
    for n in range(1_200):
        chain.pay("mule", f"m{n}", ETHER)
    chain.cash_out("m1199", ETHER)
    found = follow(chain)
    assert (found.stop("mule"), found.outcomes) == (None, {"exchange": 2_000, "held": 2_398_000})


def test_dust_after_a_cash_out_hides_nothing(chain):
    chain.pay("seed", "mule", 10 * ETHER)
    chain.cash_out("mule", 10 * ETHER)
    chain.pay("stranger", "mule", ETHER)
    for n in range(1_500):
        chain.pay("mule", f"m{n}", 1)
    found = follow(chain)
    assert (found.stop("mule"), found.outcomes) == (None, {"exchange": 20_000})


@pytest.mark.parametrize("sort", ["busy", "rich"])
def test_the_same_sum_out_of_a_busy_or_rich_account_is_a_lead(chain, sort):
    chain.keep_busy("account", 1_000 if sort == "busy" else 0)
    chain.pay("stranger", "account", 50_000 * ETHER)
    chain.pay("seed", "account", 100 * ETHER)
    chain.pay("account", "customer", 3 * ETHER)
    chain.pay("account", "heir", 100 * ETHER, after=30)
    chain.cash_out("heir", 100 * ETHER)
    found = follow(chain)
    assert (found.outcomes, found.leads) == ({"mingled": 200_000}, [("matching_transfer", "heir")])
    assert "heir" not in found.read
    for who in ("account", "heir"):
        assert follow(chain, marks=[Mark(hexed(who), "follow")]).outcomes == {"exchange": 200_000}


def test_a_wallet_that_grows_busy_with_other_money_is_a_hub(chain):
    chain.pay("stranger", "service", 5_000 * ETHER)
    chain.pay("seed", "service", ETHER)
    for n in range(1_100):
        chain.pay("service", f"customer{n}", ETHER)
    found = follow(chain)
    assert (found.stop("service"), len(found.edges)) == ("hub", 1)


def test_a_deposit_address_may_sweep_late(chain):
    chain.pay("seed", "deposit", 5 * ETHER)
    chain.pay("deposit", "hot", 5 * ETHER - 10**15, after=50_000)
    found = follow(chain)
    assert (found.stop("deposit"), found.outcomes) == ("deposit", {"exchange": 10_000})


def test_a_mule_that_pays_an_exchange_a_part_is_no_deposit_address(chain):
    chain.pay("seed", "mule", 10 * ETHER)
    chain.pay("mule", "hot", ETHER)
    chain.pay("mule", "next", 9 * ETHER)
    assert follow(chain).outcomes == {"exchange": 2_000, "held": 18_000}


def test_a_forwarder_that_pays_a_firm_its_fee_is_no_deposit_address(chain):
    chain.pay("seed", "invoice", ETHER // 2)
    chain.tx(
        "firm", "invoice", 0, ("invoice", "boss", 495 * 10**15), ("invoice", "hot", 5 * 10**15)
    )
    assert follow(chain).outcomes == {"exchange": 10, "held": 990}


def test_an_account_that_spends_more_than_its_rows_bring_had_other_money(chain):
    chain.pay("seed", "miner", 10 * ETHER)
    chain.pay("miner", "first", 20 * ETHER)
    chain.pay("miner", "second", 30 * ETHER)
    chain.pay("seed", "mule", 10 * ETHER)
    chain.pay("mule", "heir", 10 * ETHER)
    chain.pay("mule", "later", 500 * ETHER)
    found = follow(chain)
    traced = [found.traced_into(who).get(ETH, 0) for who in ("first", "second", "heir", "later")]
    assert traced == [4 * ETHER, 6 * ETHER, 10 * ETHER, 0]


def test_notes_out_of_a_mixer_are_a_lead_and_never_traced(chain):
    chain.pay("seed", "fresh", ETHER // 10)
    for _ in range(3):
        chain.tx("seed", "mixer", 100 * ETHER)
    for _ in range(3):
        chain.tx("fresh", "mixer", 0, ("mixer", "fresh", 100 * ETHER), after=100)
    deposit = chain.cash_out("fresh", 300 * ETHER)
    found = follow(chain)
    assert (found.outcomes["mixer"], found.leads) == (600_000, [("mixer_withdrawal", "fresh")])
    assert len(found.subgraph.leads[0].pairs) == 3
    assert found.traced_into(deposit)[ETH] <= ETHER // 10


def test_forged_and_empty_events_are_no_edges(chain):
    chain.pay("seed", "mule", ETHER)
    chain.tx("forger", FORGED, 0, ("seed", "lookalike", 10**9, FORGED), ("mule", "x", 5, FORGED))
    chain.tx("forger", USDT, 0, ("seed", "lookalike", 0, USDT))
    chain.tx("forger", "batch", 0, ("forger", "seed", 1, USDT), ("seed", "y", 10**9, FORGED))
    chain.tx("forger", FORGED, 0, ("celebrity", "seed", 10**9, FORGED))
    edges = {(name(edge.sender), name(edge.receiver)) for edge, _ in follow(chain).edges}
    assert edges == {("seed", "mule"), ("forger", "seed")}


def test_fees_on_transfer_and_rebasing_create_no_traced_value(chain):
    chain.pay("seed", "mule", 100 * ETHER, STETH)
    taxed = ("mule", "heir", 95 * ETHER, STETH), ("mule", "taxman", 5 * ETHER, STETH)
    chain.tx("mule", STETH, 0, *taxed)
    chain.cash_out("heir", 120 * ETHER, STETH)
    found = follow(chain)
    assert found.traced_into("hot") == {STETH: 95 * ETHER}
    assert found.outcomes == {"exchange": 190_000, "held": 10_000}


@pytest.mark.parametrize("callee", ["account", "entrypoint"])
def test_a_smart_account_is_followed_like_any_mule(chain, callee):
    chain.tx("seed", "account", 10 * ETHER, gas_used=27_000)
    chain.tx("relayer", callee, 0, ("account", "dex", 10 * ETHER), ("dex", "account", 55, MEME))
    sold = ("account", "dex", 55, MEME), ("dex", "account", 20_000 * DOLLAR, USDC)
    chain.tx("relayer", callee, 0, *sold)
    chain.tx("relayer", callee, 0, ("account", "heir", 20_000 * DOLLAR, USDC))
    chain.cash_out("heir", 20_000 * DOLLAR, USDC)
    assert follow(chain).outcomes == {"exchange": 20_000}


def test_a_smart_account_that_swaps_and_pays_in_one_batch(chain):
    chain.pay("seed", "safe", 10 * ETHER)
    swap = ("safe", "dex", 10 * ETHER), ("dex", "safe", 20_000 * DOLLAR, USDC)
    chain.tx("owner", "safe", 0, *swap, ("safe", "heir", 20_000 * DOLLAR, USDC))
    chain.cash_out("heir", 20_000 * DOLLAR, USDC)
    assert follow(chain).outcomes == {"exchange": 20_000}


def test_money_that_passes_two_seeds_or_is_swapped_by_one_leaves_once(chain):
    chain.pay("seed", "second", 10 * ETHER)
    chain.pay("victim", "second", 5 * ETHER)
    chain.tx("second", "dex", 15 * ETHER, ("dex", "second", 30_000 * DOLLAR, USDT))
    chain.cash_out("second", 30_000 * DOLLAR, USDT)
    assert follow(chain, ["seed", "second"]).outcomes == {"exchange": 30_000}


def test_with_no_prices_shares_of_what_the_seed_sent_decide(chain):
    chain.pay("seed", "large", 10**6)
    chain.pay("seed", "middling", 200)
    chain.pay("seed", "tiny", 50)
    assert follow(chain, prices={}).read == {"seed", "large", "middling"}


def test_going_back_follows_what_the_seed_was_paid(chain):
    chain.pay("funder", "victim", 10 * ETHER)
    chain.pay("origin", "duster", 10 * ETHER)
    chain.pay("victim", "seed", 10 * ETHER)
    chain.pay("duster", "seed", 1)
    chain.pay("late", "victim", ETHER)
    chain.pay("seed", "mule", 10 * ETHER)
    chain.pay("mule", "next", 10 * ETHER)
    own = {("victim", "seed"), ("duster", "seed"), ("seed", "mule"), ("funder", "victim")}
    for direction, more in (("in", set()), ("both", {("mule", "next")})):
        found = follow(chain, direction=direction)
        assert {(name(e.sender), name(e.receiver)) for e, _ in found.edges} == own | more


def _step(chain, dice, holder, asset, usd):
    """One pattern, beside a bystander who uses the same service. Gives the new holder and asset."""
    units = {ETH: ETHER // 2_000, STETH: ETHER // 2_000, USDT: DOLLAR, MEME: 12_345}
    value, heir, other = usd * units[asset], chain.new("mule"), chain.new("bystander")
    bought = dice.choice([each for each in units if each != asset])
    service = dice.choice(["dex", "busy", chain.new("contract")])

    def call(signer, *effects):
        if asset == ETH:
            chain.tx(signer, service, value, *effects)
        else:
            chain.tx(signer, service, 0, (signer, service, value, asset), *effects)

    def payout(receiver, own, part=1):
        return (service, receiver, usd * units[own] // part, *filter(None, [own]))

    match dice.choice(["pay", "swap", "swap for another", "deposit", "multisend", "wrap"]):
        case "pay":
            chain.pay(holder, heir, value, asset)
            return heir, asset
        case "swap":
            call(holder, payout(holder, bought))
            call(other, payout(other, bought))
            return holder, bought
        case "swap for another":
            call(holder, payout(heir, bought))
            call(other, payout(other, bought))
            return heir, bought
        case "deposit":
            for who in (other, holder):
                call(who)
            for who in (other, holder):
                chain.tx(who, service, 0, payout(who, asset))
            return holder, asset
        case "multisend":
            call(holder, payout(heir, asset, 2), payout(second := chain.new("mule"), asset, 2))
            call(other, payout(chain.new("bystander"), asset))
            chain.pay(second, heir, value // 2, asset)
            return heir, asset
    if asset == ETH:
        chain.tx(holder, WETH, value)
        chain.pay(holder, heir, value, WETH)
        chain.tx(heir, WETH, 0, (WETH, heir, value))
        return heir, asset
    return holder, asset


def test_patterns_chained_at_random_lose_nothing_and_trace_no_bystander():
    for case in range(300):
        chain, dice = Chain(), random.Random(case)
        usd, holder, asset = 2 * dice.randint(50, 10**6), "mule", ETH
        chain.keep_busy("busy", 30)
        chain.pay("seed", holder, usd * ETHER // 2_000)
        for _ in range(dice.randint(1, 6)):
            holder, asset = _step(chain, dice, holder, asset, usd)
        chain.cash_out(holder, usd * {USDT: DOLLAR, MEME: 12_345}.get(asset, ETHER // 2_000), asset)
        rule = dice.choice(["haircut", "fifo", "lifo"])
        found = follow(chain, order=case, max_hops=30, hub_sends=30, rule=rule)
        assert found.outcomes == {"swap_loss" if asset == MEME else "exchange": usd}, case
        traced = {name(edge.receiver) for edge, units in found.edges if units}
        assert not any(who.startswith(("bystander", "user")) for who in traced), case
