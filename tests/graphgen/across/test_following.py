import json

import pytest

from ingest.address import parse_address, to_hex
from ingest.errors import InputError
from ingest.transfer import Kind
from tests.ingest.bridges.logs import THORCHAIN, across, portal_deposit, thorchain
from tests.support.chains import (
    ARBITRUM,
    COIN,
    MAINNET,
    OPTIMISM,
    USD,
    contract,
    ended,
    exits,
    theft_over_three_chains,
)
from tests.support.world import address, hexed


def node(graph, name):
    return graph.nodes().filter(address=hexed(name)).row(0, named=True)


def begin(chains, coins=50):
    chains.label(ARBITRUM, "exchange", birch="Birch")
    chains.pay(MAINNET, 1, "victim", "seed", coins)


def test_one_command_follows_a_theft_over_three_chains_and_back(chains, world):
    theft_over_three_chains(chains)
    result = chains.run("crawl", "--seeds", hexed("seed"), "--graph", "case", "--json")
    assert result.returncode == 0, result.stderr
    graph = chains.workspace().graph()
    assert not graph.stored.problems and ended(graph) == {"exchange": 90, "held": 10}
    assert exits(graph) == {
        ("mainnet", "Acorn"): 40,
        ("optimism", "Cedar"): 30,
        ("arbitrum", "Birch"): 20,
    }
    told = json.loads(result.stdout)
    assert sum(told["all_chains"]["outcomes"].values()) == told["left_usd"] == 100 * USD
    assert (told["outcomes"]["bridge"], told["arrived_usd"]) == (90 * USD, 40 * USD)
    parts = graph.parts()
    assert node(parts["arbitrum"], "second")["hop"] == 2
    assert node(parts["optimism"], "third")["hop"] == 3
    assert {one.rule for part in graph.parts().values() for one in part.crossings()} == {"crossing"}
    text = chains.run("crawl", "--graph", "case").stdout
    assert "on 3 chains" in text and "Cedar on optimism" in text and "scamgraph crawl" not in text


def test_a_rich_recipient_s_own_money_is_not_traced(chains):
    begin(chains)
    chains.pay(ARBITRUM, 2, "employer", "rich", 150)
    chains.cross(MAINNET, ARBITRUM, 10, "seed", "rich", 50, fee=0.1)
    chains.pay(ARBITRUM, 20, "rich", "birch", 199.9)
    graph = chains.crawl()
    (exit_,) = graph.all_chains.exits
    assert (exit_.owner, exit_.usd, exit_.totals[0].traced) == ("Birch", 50 * USD, "49.9")
    assert node(graph.parts()["arbitrum"], "rich")["role"] != "seed"


def test_only_the_traced_share_of_a_deposit_crosses(chains):
    begin(chains, 30)
    chains.pay(MAINNET, 2, "seed", "mule", 30)
    chains.pay(MAINNET, 3, "friend", "mule", 10)
    chains.cross(MAINNET, ARBITRUM, 10, "mule", "birch", 40)
    (exit_,) = chains.crawl().all_chains.exits
    assert (exit_.chain, exit_.usd, exit_.totals[0].traced) == ("arbitrum", 30 * USD, "30")


def test_money_that_comes_back_to_the_seed_leaves_it_once(chains):
    begin(chains)
    chains.label(MAINNET, "exchange", acorn="Acorn")
    chains.cross(MAINNET, ARBITRUM, 10, "seed", "seed", 50)
    chains.cross(ARBITRUM, MAINNET, 20, "seed", "seed", 50)
    chains.pay(MAINNET, 30, "seed", "acorn", 50)
    graph = chains.crawl()
    assert graph.complete and ended(graph) == {"exchange": 50}
    assert graph.summary.left_usd == 50 * USD


def test_hops_count_on_and_an_option_ends_the_trail_at_the_bridge(chains):
    theft_over_three_chains(chains)
    assert ended(chains.crawl(max_hops=3)) == {"exchange": 20, "held": 10, "hop_limit": 70}
    graph = chains.crawl(one_chain=True)
    assert ended(graph) == {"bridge": 90, "held": 10} and graph.complete
    assert not graph.parts() and not chains.workspace(chain=ARBITRUM).graphs()


def test_another_deposit_s_payout_is_no_arrival_and_a_late_one_is_found(chains):
    begin(chains)
    deposit = chains.depart(MAINNET, ARBITRUM, 10, "seed", "there", 50)
    chains.arrive(MAINNET, ARBITRUM, 11, deposit + 99, "there", 50)
    graph = chains.crawl()
    assert graph.complete and ended(graph) == {"bridge": 50}
    assert "No arrival" in graph.crossings()[0].note
    assert not graph.all_chains.leads
    chains.pay(ARBITRUM, 1_050, "stranger", "there", 50)
    late = chains.arrive(MAINNET, ARBITRUM, 1_100, deposit, "there", 49.9)
    chains.grow(1_200)
    (refreshed,) = chains.workspace().refresh().graphs
    assert refreshed.graph.crossings()[0].arrival_tx_hash == to_hex(late.tx_hash)
    assert ended(refreshed.graph) == {"held": 50}


def test_two_equal_deposits_in_one_transaction_each_find_their_payout(chains):
    begin(chains)
    pool = contract(MAINNET, "Across")
    logs = [across(address("seed"), address("there"), 25 * COIN, deposit=n) for n in (1, 2)]
    chains.pay(MAINNET, 10, "seed", "helper", 50, *logs, tx=1)
    for n in (1, 2):
        chains.pay(MAINNET, 10, "helper", pool, 25, *logs, tx=1, kind=Kind.INTERNAL, repeat=n - 1)
        chains.arrive(MAINNET, ARBITRUM, 10 + n, n, "there", 25)
    graph = chains.crawl()
    assert ended(graph) == {"held": 50} and [c.rule for c in graph.crossings()] == ["crossing"] * 2


def by_thorchain(chains, block, amount, memo):
    logged = thorchain(memo.encode(), amount * COIN)
    return chains.pay(MAINNET, block, "seed", parse_address(THORCHAIN), amount, logged)


@pytest.mark.parametrize(("payouts", "outcome"), [(2, {"held": 50}), (3, {"bridge": 50})])
def test_equal_sums_are_paired_unless_one_is_other_money(chains, payouts, outcome):
    begin(chains)
    for block in (10, 11):
        by_thorchain(chains, block, 25, f"=:ARB.ETH:{hexed('there')}")
    for n in range(payouts):
        chains.pay(ARBITRUM, 20 + n, "vault", "there", 24.9)
    graph = chains.crawl()
    assert ended(graph) == outcome and bool(graph.all_chains.leads) == (payouts == 3)
    assert {one.rule for one in graph.crossings()} == {"matched_crossing" if payouts == 2 else None}


@pytest.mark.parametrize("is_refunded", [False, True])
def test_a_stranger_s_like_payment_without_the_bridge_s_log_is_only_a_lead(chains, is_refunded):
    begin(chains)
    chains.pay(MAINNET, 2, "seed", "mule", 50)
    chains.depart(MAINNET, ARBITRUM, 10, "mule", "there", 50)
    chains.pay(ARBITRUM, 30, "stranger", "there", 49.9)
    chains.pay(ARBITRUM, 40, "there", "birch", 49.9)
    if is_refunded:
        chains.pay(MAINNET, 500, contract(MAINNET, "Across"), "mule", 50, kind=Kind.INTERNAL)
    graph = chains.crawl()
    assert ended(graph) == {"held" if is_refunded else "bridge": 50}
    assert len(graph.all_chains.leads) == (not is_refunded)
    if not is_refunded:
        assert not graph.mark(hexed("there"), "innocent").all_chains.leads
        assert graph.unmark(hexed("there")).all_chains.leads


@pytest.mark.parametrize("head", [1_000, 10_000])  # before the bridge's time is up, and after
@pytest.mark.parametrize("is_paid", [False, True])
def test_a_mule_s_payment_is_not_also_a_bridge_s_payout(chains, head, is_paid):
    begin(chains, 100)
    chains.cross(MAINNET, ARBITRUM, 10, "seed", "first", 50)
    by_thorchain(chains, 11, 50, f"=:ARB.ETH:{hexed('there')}")
    chains.pay(ARBITRUM, 30, "first", "there", 50)
    payout = to_hex(chains.pay(ARBITRUM, 50, "vault", "there", 49.9).tx_hash) if is_paid else None
    chains.grow(head)
    graph = chains.crawl()
    assert ended(graph) == ({"held": 100} if is_paid else {"held": 50, "bridge": 50})
    assert graph.crossings()[1].arrival_tx_hash == payout
    assert graph.complete and not graph.all_chains.leads


def test_a_deposit_to_oneself_at_a_portal_gives_a_command_and_takes_no_other_payment(chains):
    begin(chains)
    portal, seed = contract(MAINNET, "Optimism: Portal"), address("seed")
    chains.pay(MAINNET, 10, "seed", portal, 50, portal_deposit(to_hex(portal), seed, 50 * COIN))
    chains.pay(OPTIMISM, 11, "seed", "seed", 50)
    chains.pay(OPTIMISM, 12, "stranger", "seed", 50)
    graph = chains.crawl()
    (crossing,) = graph.crossings()
    assert graph.complete and ended(graph) == {"bridge": 50} and "no transfer" in crossing.note
    assert crossing.command.startswith(f"scamgraph crawl --chain optimism --seeds {hexed('seed')}")


def test_a_refund_undoes_the_crossing(chains):
    begin(chains)
    chains.label(MAINNET, "exchange", acorn="Acorn")
    chains.pay(MAINNET, 2, "seed", "mule", 50)
    chains.depart(MAINNET, ARBITRUM, 10, "mule", "there", 50)
    chains.pay(MAINNET, 500, contract(MAINNET, "Across"), "mule", 50, kind=Kind.INTERNAL)
    chains.pay(MAINNET, 600, "mule", "acorn", 50)
    graph = chains.crawl()
    assert ended(graph) == {"exchange": 50} and graph.summary.outcomes["bridge"] == 0
    assert graph.crossings()[0].rule == "bridge_refund"
    assert ended(chains.crawl()) == {"exchange": 50}


def test_a_chain_that_nobody_serves_is_a_named_exit(chains, world):
    begin(chains)
    chains.depart(MAINNET, 137, 10, "seed", "there", 30)
    by_thorchain(chains, 11, 20, "=:b:bc1" + "q" * 39)
    graph = chains.crawl()
    polygon, bitcoin = graph.all_chains.closed
    assert graph.complete and (polygon.chain, polygon.usd) == ("polygon", 30 * USD)
    assert "ETHERSCAN_API_KEY" in polygon.opens and (bitcoin.usd, bitcoin.opens) == (20 * USD, None)
    text = chains.run("crawl", "--graph", "case").stdout
    assert "$60,000 waits on polygon" in text and "https://mempool.space/address/bc1q" in text
    assert not world.sql(
        "SELECT datname FROM pg_database WHERE datname = current_database() || '_137'"
    )


def test_an_undecoded_bridge_gives_a_lead_whose_command_follows_it(chains, world):
    begin(chains)
    chains.pay(MAINNET, 10, "seed", contract(MAINNET, "Relay"), 50)
    chains.pay(ARBITRUM, 11, "solver", "seed", 49.9)
    chains.pay(ARBITRUM, 12, "seed", "birch", 49.9)
    chains.pay(OPTIMISM, 11, "solver", "seed", 3)
    graph = chains.crawl()
    (lead,) = graph.all_chains.leads
    assert ended(graph) == {"bridge": 50} and (lead.target_chain, lead.amount) == (
        "arbitrum",
        "49.9",
    )
    refused = len(chains.asked(137))
    chains.workspace().refresh()
    assert len(chains.asked(137)) == refused == 1
    chains.workspace(explorer=f"{world.url}?apikey=new").refresh()
    assert len(chains.asked(137)) == 2
    result = chains.run(*lead.command.split()[1:])
    assert result.returncode == 0, result.stderr
    assert exits(chains.workspace().graph("case")) == {("arbitrum", "Birch"): 50}


def test_a_chain_that_is_down_leaves_a_case_that_resumes(chains, world):
    theft_over_three_chains(chains)
    chains.down.add(OPTIMISM)
    graph = chains.crawl()
    assert not graph.complete and "On optimism" in graph.all_chains.problems[0].reason
    assert ended(graph) == {"exchange": 20, "held": 10, "bridge": 70}
    chains.down.clear()
    graph = chains.crawl()
    assert ended(graph) == {"exchange": 90, "held": 10} and graph.complete
    chains.down.add(ARBITRUM)
    result = chains.workspace().refresh()
    assert not result.ok and ended(result.graphs[0].graph) == {"exchange": 90, "held": 10}


def test_a_cash_out_on_another_chain_is_told_once_and_a_first_crawl_is_no_news(chains):
    theft_over_three_chains(chains)
    chains.crawl()
    assert not chains.workspace().refresh().events
    chains.cross(MAINNET, ARBITRUM, 1_100, "mule", "late", 10)
    paid = chains.pay(ARBITRUM, 1_110, "late", "birch", 6)
    chains.grow(1_200)
    told = [(e.chain, e.owner, e.tx_hash) for e in chains.workspace().refresh().events]
    assert told[1:] == [("arbitrum", "Birch", to_hex(paid.tx_hash))] and told[0][:2] == (
        None,
        "Across",
    )
    assert not chains.workspace().refresh().events and len(chains.workspace().events()) == 2


def test_a_mark_and_a_removal_take_in_the_whole_case(chains):
    theft_over_three_chains(chains)
    graph = chains.crawl().mark(hexed("third"), "stop")
    assert ended(graph) == {"exchange": 20, "held": 10, "service": 70}
    assert not chains.workspace().events()
    part = chains.workspace(chain=ARBITRUM).graph("case")
    with pytest.raises(InputError, match="part of the case"):
        part.remove()
    graph = part.unmark(hexed("third"))
    assert ended(graph) == {"exchange": 90, "held": 10}
    graph.remove()
    assert not any(
        chains.workspace(chain=chain).graphs() for chain in (MAINNET, ARBITRUM, OPTIMISM)
    )


def test_an_explorer_that_ignores_the_chain_is_not_taken_for_another(chains, world):
    begin(chains)
    chains.depart(MAINNET, ARBITRUM, 10, "seed", "seed", 50)
    by_chain, world.meddle = world.meddle, lambda query: by_chain(query | {"chainid": "1"})
    assert [one.chain for one in chains.crawl().all_chains.closed] == ["arbitrum"]
