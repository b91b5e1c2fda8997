"""Made-up thefts whose rows are meant to mislead. Birch's customers are innocent."""

import pytest

from graphgen.rules.marks import Mark
from graphgen.rules.value import trail
from ingest.address import ZERO_ADDRESS
from ingest.tokens import WETH
from tests.graphgen.test_patterns import Chain
from tests.graphgen.test_stories import stored
from tests.graphgen.value_rules import DOLLAR, ETHER, MEME, UNIT_PRICES, USDC, USDT, follow, name
from tests.support.world import address, hexed

DAYS = 7_200  # blocks


@pytest.fixture
def chain():
    return Chain()


def ended(found):
    """Dollars, by address and outcome."""
    sums = {}
    for (at, outcome, _), taint in found.subgraph.endings.items():
        sums[name(at), outcome] = round(sums.get((name(at), outcome), 0) + taint.weight)
    return {key: usd for key, usd in sums.items() if usd}


def sweep(chain, who, value, wallet="birch"):
    chain.pay(chain.new("customer"), who, value)
    chain.pay(who, wallet, value)


def test_a_little_that_was_once_sent_to_an_exchange_makes_no_deposit_address(chain):
    sweep(chain, "mule", ETHER // 1_000)
    chain.pay("seed", "mule", 100 * ETHER)
    chain.pay("mule", "stash", 100 * ETHER)
    deposit = chain.cash_out("stash", 60 * ETHER)
    found = follow(chain)
    assert ended(found) == {(deposit, "exchange"): 120_000, ("stash", "held"): 80_000}
    assert found.stop("mule") is None


def test_a_little_of_the_loot_that_is_swept_does_not_vouch_for_the_rest(chain):
    chain.pay("seed", "mule", ETHER // 10)
    chain.pay("mule", "birch", ETHER // 10)
    chain.pay("seed", "mule", 100 * ETHER)
    found = follow(chain)
    assert ended(found) == {("birch", "exchange"): 200, ("mule", "held"): 200_000}
    assert found.stop("mule") is None


@pytest.mark.parametrize(
    ("earlier", "wait", "outcome"),
    [(5 * ETHER, 0, "exchange"), (5 * ETHER, 4 * DAYS, "held"), (ETHER // 50, 0, "held")],
)
def test_an_unswept_payment_is_a_cash_out_only_while_real_sweeps_vouch(
    chain, earlier, wait, outcome
):
    sweep(chain, "wallet", earlier)
    chain.pay("seed", "wallet", 100 * ETHER)
    found = follow(chain, wait=wait)
    assert ended(found) == {("wallet", outcome): 200_000}
    assert (found.stop("wallet") == "deposit") == (outcome == "exchange")


@pytest.mark.parametrize("customers", [0, 12])
def test_an_unlisted_wallet_is_the_exchanges_only_if_its_own_history_shows_it(chain, customers):
    for _ in range(customers):
        chain.pay(chain.new("customer"), "unlisted", ETHER)
    chain.pay("unlisted", "cold", (customers - 1) * ETHER if customers else 0)
    for wallet in ("hot", "unlisted"):
        chain.pay("seed", "deposit", 5 * ETHER)
        chain.pay("deposit", wallet, 5 * ETHER)
    found = follow(chain)
    if customers:
        assert ended(found) == {("deposit", "exchange"): 20_000}
        assert found.subgraph.cleared[address("unlisted")] == "swept_to"
    else:
        assert ended(found) == {("hot", "exchange"): 10_000, ("unlisted", "held"): 10_000}


@pytest.mark.parametrize("padding", [0, 10**12, ETHER // 100])
def test_empty_or_petty_transactions_make_no_hub_of_a_wallet_that_holds_the_loot(chain, padding):
    for _ in range(600):
        chain.pay("friend", "mule", padding)
        chain.pay("mule", "friend", padding)
        chain.pay("mule", "friend", 0)
    chain.pay("seed", "mule", 100 * ETHER)
    chain.cash_out("mule", 100 * ETHER)
    for order in range(3):
        assert follow(chain, order=order).outcomes == {"exchange": 200_000}


def test_a_wallet_with_endless_empty_transactions_is_not_read_for_ever(chain):
    for _ in range(200):
        chain.pay("bot", "friend", 0)
    chain.pay("seed", "bot", ETHER)
    assert follow(chain, hub_sends=20).stop("bot") == "hub"


def test_a_desk_and_its_client_are_called_no_mules(chain):
    for _ in range(490):
        chain.pay(client := chain.new("client"), "desk", ETHER)
        chain.pay("desk", client, ETHER)
    chain.pay("seed", "desk", 100 * ETHER)
    chain.pay("desk", "client", 100 * ETHER)
    chain.pay("client", "friend", 100 * ETHER)
    cleared = {name(at): why for at, why in follow(chain).subgraph.cleared.items()}
    assert cleared == {"desk": "busy", "client": "weak_step", "friend": "weak_step"}


def test_a_seller_whom_a_market_pays_is_called_no_mule(chain):
    chain.tx("seed", "lender", 100 * ETHER, ("lender", "seller", 100 * ETHER))
    chain.cash_out("seller", 100 * ETHER)
    assert follow(chain).subgraph.cleared[address("seller")] == "weak_step"


@pytest.mark.parametrize("buyer", ["mule", "seed"])
@pytest.mark.parametrize("receiver", ["customer", "birch", "stranger"])
def test_the_thiefs_own_token_reaches_no_exchange(chain, buyer, receiver):
    if buyer == "mule":
        chain.pay("seed", "mule", 100 * ETHER)
    chain.tx(buyer, "dex", 100 * ETHER, ("dex", "pool", 100 * ETHER), ("pool", buyer, 1_000, MEME))
    kept = follow(chain)
    assert ended(kept) == {(buyer, "held"): 200_000}
    assert [name(purchase.seller) for purchase in kept.subgraph.unsold] == ["pool"]

    sweep(chain, "customer", 2 * ETHER)
    chain.pay(buyer, receiver, 1_000, MEME)
    found = follow(chain)
    assert ended(found) == {("pool", "swap_loss"): 200_000}
    assert found.traced_into("birch") == found.traced_into("customer") == {}

    chain.tx("boss", "pool", 0, ("pool", "boss", 100 * ETHER))
    chain.cash_out("boss", 100 * ETHER)
    assert follow(chain, marks=[Mark(hexed("pool"), "follow")]).outcomes["exchange"] == 200_000


def test_a_token_that_is_sold_for_cents_backs_only_those(chain):
    chain.pay("seed", "mule", 100 * ETHER)
    chain.tx("mule", "pool", 100 * ETHER, ("pool", "mule", 1_000, MEME))
    chain.tx("mule", "pool", 0, ("mule", "pool", 1_000, MEME), ("pool", "mule", ETHER // 100))
    chain.pay("mule", "birch", ETHER // 100)
    assert ended(follow(chain)) == {("pool", "swap_loss"): 199_980, ("birch", "exchange"): 20}


@pytest.mark.parametrize(("router", "payer"), [("dex", "pool"), ("dex", "router"), ("new", "pool")])
def test_a_wash_swap_ends_at_the_pool_and_a_mark_goes_on(chain, router, payer):
    chain.pay("seed", "mule", 100 * ETHER)
    proceeds = [("pool", "mule", 5_000 * DOLLAR, USDC)]
    if payer == "router":
        proceeds = [("pool", router, 5_000 * DOLLAR, USDC), (router, "mule", 5_000 * DOLLAR, USDC)]
    chain.tx("mule", router, 100 * ETHER, (router, "pool", 100 * ETHER), *proceeds)
    chain.tx("boss", "pool", 0, ("pool", "boss", 100 * ETHER))
    chain.cash_out("boss", 100 * ETHER)
    assert ended(follow(chain)) == {("pool", "swap_loss"): 195_000, ("mule", "held"): 5_000}
    marked = follow(chain, marks=[Mark(hexed("pool"), "follow")])
    assert marked.outcomes == {"exchange": 195_000, "held": 5_000}


def test_loot_with_no_price_takes_the_dollars_of_its_first_sale(chain):
    theft = chain.pay("victim", "thief", 1_000, MEME)
    chain.tx("thief", "dex", 0, ("thief", "dex", 400, MEME), ("dex", "thief", 3 * ETHER))
    chain.cash_out("thief", 3 * ETHER)
    assert follow(chain, {"thief": [theft]}).outcomes == {"exchange": 6_000}


@pytest.mark.parametrize("asset", [MEME, WETH])
def test_a_theft_is_an_edge_in_an_unlisted_token_and_where_it_is_wrapped_at_once(chain, asset):
    effects = {MEME: [("victim", "thief", ETHER, MEME)]}
    effects[WETH] = [("victim", "thief", ETHER), ("thief", WETH, ETHER)]
    theft = chain.tx("victim", "app", 0, *effects[asset])
    chain.pay("thief", "hot", ETHER, asset)
    provenance = stored(follow(chain, {"thief": [theft]}).subgraph, [(theft, address("thief"))])
    (first, rule), _ = provenance.main_path(len(effects[asset]))
    assert (rule, provenance.seed_of(provenance.edge(first))) == ("theft", address("thief"))


def test_the_coin_that_a_thief_staked_is_no_part_of_a_gain_in_its_wrapped_form(chain):
    chain.pay("funder", "thief", 10 * ETHER)
    theft = chain.tx("thief", "app", 10 * ETHER, ("victim", "thief", 110 * ETHER, WETH))
    assert follow(chain, {"thief": [theft]}).outcomes == {"held": 200_000}


def test_a_token_with_no_price_that_was_bought_for_another_is_held_by_them(chain):
    chain.tx("seed", "dex", 100 * ETHER, ("dex", "pool", 100 * ETHER), ("pool", "heir", 5, MEME))
    assert ended(follow(chain)) == {("heir", "held"): 200_000}


def test_loot_that_goes_back_to_the_seeds_own_contract_is_no_refund(chain):
    chain.tx("seed", "tool", 0, ("victim", "tool", 100 * ETHER), ("tool", "seed", 100 * ETHER))
    chain.pay("seed", "tool", 100 * ETHER)
    chain.tx("boss", "tool", 0, ("tool", "boss", 100 * ETHER))
    chain.cash_out("boss", 100 * ETHER)
    assert follow(chain).outcomes == {"exchange": 200_000}


def test_a_victims_own_contract_that_passed_the_money_on_is_refunded(chain):
    chain.tx("saver", "front", 5 * ETHER)
    chain.tx("seed", "front", 0, ("vault", "front", 100 * ETHER), ("front", "seed", 100 * ETHER))
    chain.pay("seed", "front", 100 * ETHER)
    assert follow(chain).outcomes == {"returned": 200_000}


def test_an_exploits_lender_pool_and_builder_get_no_traced_value(chain):
    loan = ("lender", "tool", 10**7 * DOLLAR, USDC), ("tool", "lender", 10**7 * DOLLAR, USDC)
    loot = ("victim", "tool", 204_000 * DOLLAR, USDT), ("tool", "pool", 204_000 * DOLLAR, USDT)
    shares = [("pool", "tool", 102 * ETHER), ("tool", "builder", 2 * ETHER)]
    theft = chain.tx("thief", "tool", 0, *loan, *loot, *shares, ("tool", "thief", 60 * ETHER))
    found = follow(chain, {"thief": [theft], "tool": [theft]})
    assert ended(found) == {("thief", "held"): 120_000, ("tool", "held"): 80_000}


@pytest.mark.parametrize("vault", ["lender", "dex", "busy", "quiet"])
def test_a_deposit_with_no_receipt_token(chain, vault):
    chain.keep_busy("busy", 30)
    chain.pay("seed", "mule", 100 * ETHER)
    chain.tx("mule", vault, 100 * ETHER)
    assert ended(follow(chain, hub_sends=20)) == {(vault, "deposited"): 200_000}


def test_a_payment_with_a_memo_to_a_busy_wallet_is_no_deposit(chain):
    for _ in range(30):
        sweep(chain, "service", 50 * ETHER, "someone")
    chain.tx("seed", "service", 100 * ETHER, gas_used=21_500)
    assert follow(chain, hub_sends=20).outcomes == {"mingled": 200_000}


@pytest.mark.parametrize("seller", ["mule", "seed"])
def test_an_unlisted_token_that_is_sold_by_a_signed_order(chain, seller):
    chain.pay("victim", "seed", 10**6, MEME)
    if seller == "mule":
        chain.pay("seed", "mule", 10**6, MEME)
    order = (seller, "settlement", 10**6, MEME), ("settlement", "heir", 50_000 * DOLLAR, USDC)
    chain.tx("solver", "settlement", 0, *order)
    chain.cash_out("heir", 50_000 * DOLLAR, USDC)
    assert follow(chain, prices=UNIT_PRICES | {MEME: 0.05}).outcomes == {"exchange": 50_000}


def test_a_relayed_swap_over_two_routes(chain):
    chain.pay("seed", "mule", 100_000 * DOLLAR, USDT)
    routes = []
    for route, usd in (("a", 88_000), ("b", 12_000)):
        routes += [("mule", f"in-{route}", usd * DOLLAR, USDT)]
        routes += [(f"out-{route}", "mule", usd * DOLLAR, USDC)]
    chain.tx("relayer", "dex", 0, *routes)
    chain.cash_out("mule", 100_000 * DOLLAR, USDC)
    assert follow(chain).outcomes == {"exchange": 100_000}


def test_a_receipt_token_with_no_price_is_backed_by_a_listed_protocol(chain):
    chain.pay("seed", "mule", 100 * ETHER)
    chain.tx("mule", "lender", 100 * ETHER, (ZERO_ADDRESS, "mule", 5, MEME))
    chain.pay("mule", "heir", 5, MEME)
    assert ended(follow(chain)) == {("heir", "held"): 200_000}


def scatter(chain, mules):
    chain.pay("seed", "mule", mules * ETHER)
    for n in range(mules):
        chain.pay("mule", f"m{n}", ETHER)
        chain.pay(f"m{n}", "collector", ETHER)
    chain.cash_out("collector", mules * ETHER)


def test_the_usual_limit_on_addresses_gives_way_where_it_would_hide_the_money(chain):
    scatter(chain, 5_001)
    found = follow(chain)
    assert (found.outcomes, found.subgraph.problems) == ({"exchange": 10_002_000}, {})


def test_the_users_own_limit_holds_and_makes_the_graph_incomplete(chain):
    scatter(chain, 30)
    found = follow(chain, max_addresses=20)
    assert found.outcomes == {"small": 60_000}
    assert all("hides 100% of the money" in why for why in found.subgraph.problems.values())
    assert len(found.subgraph.problems) == 30


def test_the_least_sum_of_a_large_theft_is_found_in_a_few_traces(chain, monkeypatch):
    for n in range(30):
        chain.pay("seed", f"m{n}", 1_000 * (n + 1) * ETHER)
    restarts, restart = [], trail.Trail.restart
    monkeypatch.setattr(trail.Trail, "restart", lambda it: restarts.append(restart(it)))
    assert follow(chain, max_addresses=20).subgraph.min_traced_usd == 10 * 2**21
    assert len(restarts) == 3


def test_a_least_sum_that_was_guessed_too_high_comes_down_again(chain):
    """In some orders, the large sums beyond the last hop are known before the small ones."""
    chain.pay("seed", "large", 100 * ETHER)
    chain.pay("large", "heir", 100 * ETHER)
    chain.pay("seed", "middling", ETHER)
    for n in range(20):
        chain.pay("heir", f"too far{n}", 5 * ETHER)
    for n in range(8):
        chain.pay("middling", f"small{n}", ETHER * 150 // 2_000)
    for order in range(20):
        found = follow(chain, max_addresses=9, max_hops=3, order=order)
        assert found.subgraph.min_traced_usd == 160
        assert found.read == {"seed", "large", "heir", "middling"}


def test_a_trace_that_does_not_settle_is_not_taken_for_whole(chain, monkeypatch):
    chain.pay("victim", "seed", ETHER)
    chain.pay("seed", "victim", 5 * ETHER)
    assert follow(chain).subgraph.problems == {}
    monkeypatch.setattr(trail.Trail, "_standing", lambda it: (dict(it.followed), object()))
    assert "does not settle" in follow(chain).subgraph.problems[address("seed")]
