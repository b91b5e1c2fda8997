"""NFTs that are bought, sold, handed on and forged, on made-up chains."""

import random

import pytest

from graphgen.rules.marks import Mark
from graphgen.rules.value.history import Need
from ingest.address import ZERO_ADDRESS
from ingest.asset import nft_key
from ingest.tokens import WETH
from tests.graphgen.test_patterns import Chain
from tests.graphgen.value_rules import DOLLAR, ETHER, MEME, USDC, follow, name
from tests.support.world import address, hexed

APES = address("apes")
APE, OTHER_APE = nft_key(APES, 1), nft_key(APES, 2)


class Market(Chain):
    def buy(self, buyer, seller, price, nft=APE):
        fee = price // 40
        paid = ("market", seller, price - fee), ("market", "fees", fee)
        return self.tx(buyer, "market", price, *paid, (seller, buyer, 1, nft))

    def accept_offer(self, buyer, seller, price, nft=APE):
        """The seller signs, and the market draws the buyer's wrapped coin."""
        fee = price // 40
        paid = (buyer, seller, price - fee, WETH), (buyer, "fees", fee, WETH)
        return self.tx(seller, "market", 0, *paid, (seller, buyer, 1, nft))

    def hand_on(self, sender, receiver, nft=APE):
        return self.tx(sender, APES, 0, (sender, receiver, 1, nft))


@pytest.fixture
def chain():
    """A mule has been sent 100 ETH, which are worth $200,000."""
    chain = Market()
    chain.pay("seed", "mule", 100 * ETHER)
    return chain


def held(found):
    endings = found.subgraph.endings.items()
    return {
        (name(at), asset): round(own.weight) for (at, end, asset), own in endings if end == "held"
    }


def asked_for_nfts(found):
    return {name(need.address) for need in found.needs if isinstance(need, Need) and need.nfts}


@pytest.mark.parametrize("payer", ["mule", "seed"])
def test_a_buyer_holds_the_nft_at_its_cost_and_the_seller_is_left_alone(payer):
    chain = Market()
    chain.pay("seed" if payer == "mule" else "victim", payer, 100 * ETHER)
    chain.buy(payer, "seller", 100 * ETHER)
    chain.cash_out("seller", 97 * ETHER)
    found = follow(chain)
    assert (found.outcomes, held(found)) == ({"held": 200_000}, {(payer, APE): 200_000})
    assert (found.read, found.leads, found.subgraph.unsold) == ({"seed", payer}, [], {})


def test_so_does_one_whose_offer_is_accepted():
    chain = Market()
    chain.pay("seed", "mule", 100 * ETHER, WETH)
    chain.accept_offer("mule", "seller", 100 * ETHER)
    chain.cash_out("seller", 97 * ETHER, WETH)
    found = follow(chain)
    assert (held(found), found.read) == ({("mule", APE): 200_000}, {"seed", "mule"})
    assert found.subgraph.cleared[address("seller")] == "counterparty"


def test_without_the_kinds_no_nft_is_asked_for(chain):
    chain.buy("mule", "seller", 100 * ETHER)
    found = follow(chain, kinds="normal,internal,token")
    assert (asked_for_nfts(found), "seller" in found.read) == (set(), True)


@pytest.mark.parametrize("sell", [Market.buy, Market.accept_offer])
def test_it_is_followed_from_hand_to_hand_and_on_in_its_proceeds(chain, sell):
    chain.buy("mule", "seller", 100 * ETHER)
    chain.hand_on("mule", "heir")
    chain.pay("bank", "collector", 500 * ETHER)
    sell(chain, "collector", "heir", 80 * ETHER)
    chain.cash_out("heir", 78 * ETHER, WETH if sell is Market.accept_offer else b"")
    chain.hand_on("collector", "museum")
    found = follow(chain)
    assert (found.outcomes, found.traced_into("heir")) == ({"exchange": 200_000}, {APE: 1})
    assert [name(sale.owner) for sale in found.subgraph.sold_nfts] == ["collector"]
    assert found.subgraph.cleared[address("collector")] == "nft_buyer"
    assert found.read.isdisjoint({"collector", "museum", "seller"})


def test_the_owner_is_whoever_a_router_bought_it_for(chain):
    chain.buy("mule", "seller", 100 * ETHER)
    moved = ("mule", "router", 1, APE), ("router", "collector", 1, APE)
    chain.tx("collector", "router", 90 * ETHER, ("market", "mule", 90 * ETHER), *moved)
    found = follow(chain)
    assert [name(sale.owner) for sale in found.subgraph.sold_nfts] == ["collector"]
    assert found.subgraph.cleared == {
        address("market"): "counterparty",
        address("router"): "counterparty",
    }


def test_a_sale_for_far_less_backs_only_what_it_fetched(chain):
    chain.buy("mule", "seller", 100 * ETHER)
    chain.tx("friend", "market", ETHER, ("market", "mule", ETHER), ("mule", "friend", 1, APE))
    chain.cash_out("mule", ETHER)
    assert follow(chain).outcomes == {"exchange": 2_000, "swap_loss": 198_000}


def test_a_sale_for_a_wei_only_hands_it_on(chain):
    chain.buy("mule", "seller", 100 * ETHER)
    chain.tx("heir", "market", 1, ("market", "mule", 1), ("mule", "heir", 1, APE))
    found = follow(chain)
    assert (held(found), found.subgraph.sold_nfts) == ({("heir", APE): 200_000}, [])


def test_one_nft_of_a_collection_says_nothing_of_another(chain):
    chain.buy("mule", "seller", 100 * ETHER)
    chain.tx("aunt", APES, 0, ("aunt", "mule", 1, OTHER_APE))
    chain.buy("collector", "mule", 40 * ETHER, OTHER_APE)
    chain.cash_out("mule", 39 * ETHER)
    found = follow(chain)
    assert (found.outcomes, found.subgraph.sold_nfts) == ({"held": 200_000}, [])


def test_a_bundle_fetches_equal_shares(chain):
    chain.buy("mule", "seller", 100 * ETHER)
    both = [("mule", "collector", 1, nft) for nft in (APE, OTHER_APE)]
    chain.tx("collector", "market", 200 * ETHER, ("market", "mule", 200 * ETHER), *both)
    chain.cash_out("mule", 200 * ETHER)
    found = follow(chain)
    assert (found.outcomes, found.traced_into("hot")) == ({"exchange": 200_000}, {b"": 100 * ETHER})


def test_a_little_traced_money_does_not_make_an_nft_traced(chain):
    chain.buy("mule", "seller", 50 * ETHER)
    chain.pay("bank", "mule", 9_950 * ETHER)
    chain.buy("mule", "seller", 10_000 * ETHER, OTHER_APE)
    assert follow(chain).outcomes == {"held": 100_000, "mingled": 100_000}


def test_airdropped_and_forged_nfts_change_nothing(chain):
    chain.tx("mule", "app", 40 * ETHER, ("app", "heir", 40 * ETHER))
    chain.tx("spammer", APES, 0, (ZERO_ADDRESS, "mule", 1, APE), ("seed", "victim", 1, OTHER_APE))
    chain.tx("seed", "app", 0)
    chain.cash_out("mule", 60 * ETHER)
    found = follow(chain)
    assert asked_for_nfts(found) == {"seed", "mule"}
    assert held(found) == {("heir", b""): 80_000}
    assert not any(edge.asset for edge, _ in found.edges)


def test_an_nft_beside_a_swap_a_deposit_at_a_mixer_or_a_plain_payment_is_a_gift(chain):
    bought = ("dex", "mule", 100_000 * DOLLAR, USDC)
    chain.tx("mule", "dex", 50 * ETHER, bought, ("dex", "mule", 1, APE))
    chain.tx("mule", "mixer", 50 * ETHER, ("mixer", "mule", 1, OTHER_APE))
    paid = ("mule", "hot", 100_000 * DOLLAR, USDC)
    chain.tx("mule", USDC, 0, paid, ("hot", "mule", 1, nft_key(APES, 3)))
    chain.tx("mule", "app", 0)
    assert follow(chain, ["mule"]).outcomes == {"exchange": 100_000, "mixer": 100_000}


def test_a_smart_accounts_other_payment_is_no_part_of_the_price(chain):
    paid = ("mule", "seller", ETHER), ("mule", "heir", 99 * ETHER)
    chain.tx("bundler", "entry", 0, *paid, ("seller", "mule", 1, APE))
    assert held(follow(chain)) == {("mule", APE): 2_000, ("heir", b""): 198_000}


def test_a_new_nft_is_held_in_doubt_and_a_mark_follows_the_money(chain):
    chain.tx("mule", "front", 100 * ETHER, (ZERO_ADDRESS, "mule", 1, APE))
    chain.tx("boss", "front", 0, ("front", "boss", 100 * ETHER))
    chain.cash_out("boss", 100 * ETHER)
    found = follow(chain)
    assert (held(found), found.leads) == ({("mule", APE): 200_000}, [("doubtful_swap", "front")])
    assert follow(chain, marks=[Mark(hexed("front"), "follow")]).outcomes == {"exchange": 200_000}


def test_a_mark_on_the_seller_follows_a_sale_between_friends(chain):
    chain.buy("mule", "friend", 100 * ETHER)
    chain.cash_out("friend", 975 * ETHER // 10)
    assert follow(chain, marks=[Mark(hexed("friend"), "follow")]).outcomes["exchange"] == 195_000


@pytest.mark.parametrize("is_burnt", [False, True])
def test_a_position_is_a_receipt_whose_money_comes_back(chain, is_burnt):
    chain.tx("mule", "lender", 100 * ETHER, (ZERO_ADDRESS, "mule", 1, APE))
    burnt = [("mule", ZERO_ADDRESS, 1, APE)] * is_burnt
    chain.tx("mule", "lender", 0, ("lender", "mule", 100 * ETHER), *burnt)
    chain.cash_out("mule", 100 * ETHER)
    found = follow(chain)
    assert (found.outcomes, found.subgraph.sold_nfts) == ({"exchange": 200_000}, [])


def test_a_staked_nft_comes_back_and_was_not_sold(chain):
    chain.buy("mule", "seller", 100 * ETHER)
    chain.tx("mule", "lender", 0, ("mule", "lender", 1, APE))
    chain.tx("mule", "lender", 0, ("lender", "mule", 1, APE))
    found = follow(chain)
    assert (held(found), found.subgraph.sold_nfts) == ({("mule", APE): 200_000}, [])


def test_a_seeds_nfts_are_read_only_if_it_can_have_sent_one(chain):
    chain.pay("seed", "mule", 5, MEME)
    chain.tx("seed", MEME, 0)  # an approval
    chain.tx("mule", "dex", 50 * ETHER, ("dex", "mule", 100_000 * DOLLAR, USDC))
    chain.tx("mule", "mixer", 50 * ETHER)
    chain.cash_out("mule", 100_000 * DOLLAR, USDC)
    assert asked_for_nfts(follow(chain)) == set()
    chain.hand_on("seed", "fence")
    chain.buy("collector", "fence", 40 * ETHER)
    chain.cash_out("fence", 39 * ETHER)
    found = follow(chain)
    assert (asked_for_nfts(found), found.outcomes["exchange"]) == ({"seed", "fence"}, 178_000)


@pytest.mark.parametrize("seed", range(25))
def test_any_run_of_sales_gives_one_trace_that_adds_up_and_reads_no_stranger(chain, seed):
    dice, holder, nft, wei = random.Random(seed), "mule", None, 100 * ETHER
    mules = {"seed", "mule"}
    for step in range(dice.randrange(1, 8)):
        if dice.random() < 0.4:
            mules.add(heir := chain.new("heir"))
            chain.hand_on(holder, heir, nft) if nft else chain.pay(holder, heir, wei)
            holder = heir
        elif nft:
            price = dice.randrange(20, 200) * ETHER
            chain.buy(chain.new("collector"), holder, price, nft)
            nft, wei = None, price - price // 40
        else:
            chain.buy(holder, chain.new("seller"), wei, nft := nft_key(APES, step))
    first, second = (follow(chain, order=order) for order in (0, 1))
    assert (first.edges, first.outcomes) == (second.edges, second.outcomes)
    assert sum(first.outcomes.values()) == pytest.approx(200_000, abs=0.02)
    assert (first.read, list(held(first))) == (mules, [(holder, nft or b"")])
