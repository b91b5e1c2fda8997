"""Made-up transactions of each kind, and whom the rule takes for their thieves and victims."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphgen.rules.market import Market
from graphgen.rules.theft.balance_sheet import BalanceSheet
from graphgen.rules.theft.thieves import Suspects
from graphgen.rules.theft.victims import find_victims
from ingest.address import ZERO_ADDRESS, to_hex
from ingest.asset import nft_key
from ingest.mined import MinedTransaction
from ingest.transfer import DAY, ETH, Kind
from tests.support.world import address, named, pay

PRICES = {"ETH": 2_000, "WETH": 2_000, "USD": 1}
CONTRACTS = {"pool", "vault", "staking", "helper", "lender", "treasury"}


def asset(name):
    if name.startswith("NFT"):
        return nft_key(address("apes"), int(name[3:] or 0))
    return ETH if name == "ETH" else address(name)


def judge(story, builder="builder", operations=()):
    """A story is `SIGNER CALLED [COIN]`, and then transfers: `FROM TO UNITS ASSET`."""
    (signer, called, *coin), *moves = (part.split() for part in story.split(";"))
    rows = [pay(1, signer, called, int(*coin or "0"), tx=1)]
    for sender, receiver, units, name in moves:
        ends = (ZERO_ADDRESS if end == "0" else end for end in (sender, receiver))
        row = pay(1, *ends, int(units), asset=asset(name), kind=Kind.INTERNAL, tx=1)
        rows.append(row)
    prices = {(asset(name), rows[0].timestamp // DAY): usd for name, usd in PRICES.items()}
    acted = [(address(called), address(account)) for account in operations]
    tx = MinedTransaction(rows, builder and address(builder), acted)
    sheet = BalanceSheet(tx, Market(set(), asset("WETH"), None, prices))
    suspects = Suspects(tx, sheet, {address("exchange")})
    finding = suspects.choose({one: named(to_hex(one)) in CONTRACTS for one in suspects.in_doubt})
    victims = find_victims(sheet, set(finding.thieves))
    return finding.doubt or tuple(
        " ".join(sorted(named(to_hex(one)) for one in some)) for some in (finding.thieves, victims)
    )


STORIES = {
    "a payment to a look-alike": ("victim thief 5", ("thief", "victim")),
    "a token sent to a look-alike": ("victim USD; victim thief 900 USD", ("thief", "victim")),
    "an approval is used": ("thief MEME; victim thief 7 MEME", ("thief", "victim")),
    "a drainer keeps the coin": ("victim helper 5", ("helper", "victim")),
    "a drainer splits the coin": (
        "victim app 10; app operator 1 ETH; app phisher 9 ETH",
        ("operator phisher", "victim"),
    ),
    "a drainer's signer gets nothing": (
        "bot app; victim treasury 15 MEME; victim phisher 85 MEME",
        ("phisher treasury", "victim"),
    ),
    "many approvals are used": (
        "thief app; a thief 900 USD; b thief 50 USD; c thief 3 MEME",
        ("thief", "a b c"),
    ),
    "an exploit borrows, sells and tips": (
        "thief app; lender app 900000 USD; vault app 500 MEME; app pool 500 MEME;"
        "pool app 100 ETH; app lender 900900 USD; vault app 900 USD; app builder 90 ETH;"
        "app thief 10 ETH",
        ("thief", "vault"),
    ),
    "the loot goes to a third address": (
        "bot app; lender app 90000 USD; vault app 200000 USD; app lender 90090 USD;"
        "app pool 199910 USD; pool app 99 WETH; WETH app 99 ETH; app thief 99 ETH",
        ("thief", "vault"),
    ),
    "the called wallet is the victim": ("bot vault; vault thief 400 ETH", ("thief", "vault")),
    "the victim is a pool": (
        "thief app; 0 app 9999 FAKE; app pool 9999 FAKE; pool app 50 WETH",
        ("app", "pool"),
    ),
    "the victim loses receipt tokens": (
        "thief app; victim app 60 aWETH; app 0 60 aWETH; aWETH app 60 WETH; app thief 60 WETH",
        ("thief", "victim"),
    ),
    "collateral is left behind": (
        "thief app; lender app 900 WETH; app staking 900 WETH; vault app 1000 WETH;"
        "app lender 900 WETH; app thief 100 WETH",
        ("thief", "vault"),
    ),
    "the thief stakes a little of its own": (
        "thief app 1; app vault 1 ETH; vault app 80000 USD",
        ("app", "vault"),
    ),
    "a fee beside loot with no price": (
        "thief app; vault app 500 MEME; app collector 200 USD; app thief 500 MEME",
        ("thief", "vault"),
    ),
    "a relayer is paid for its gas": (
        "relayer vault; vault thief 50000 USD; vault relayer 20 USD",
        ("thief", "vault"),
    ),
    "the signer shares with a partner": (
        "thief app; vault app 90 ETH; app thief 45 ETH; app partner 45 ETH",
        ("partner thief", "vault"),
    ),
    "a swap with a fee": (
        "user router; user pool 9000 USD; user collector 90 USD; pool user 7 MEME",
        "no_loser",
    ),
    "a swap that a relayer sends": (
        "relayer router; user pool 9000 USD; user collector 90 USD; pool user 7 MEME",
        "no_loser",
    ),
    "a victim is given a worthless token": (
        "victim app 9; app thief 9 ETH; 0 victim 1000 FAKE",
        "no_loser",
    ),
    "an NFT is bought": ("buyer market 9; market seller 9 ETH; seller buyer 1 NFT", "no_loser"),
    "a token is minted": ("user MEME; 0 user 5 MEME", "no_loser"),
    "a deposit": ("user staking; user staking 9000 USD", "unclear"),
    "a bundle with no events": (
        "bundler entry; victim thief 2 ETH; tenant landlord 350 ETH",
        "unrelated",
    ),
    "a payroll": (
        "firm app 50;" + ";".join(f"app worker{n} 10 ETH" for n in range(5)),
        "unrelated",
    ),
    "a payment to an exchange": ("victim exchange 5", "only_services"),
    "NFTs are taken, for a fee": (
        "thief app; app vault 1 USD; victim thief 1 NFT",
        ("thief", "victim"),
    ),
    "a victim sends an NFT": ("victim apes; victim thief 1 NFT", ("thief", "victim")),
    "a drainer shares NFTs out": (
        "operator app; victim thief 1 NFT1; victim partner 1 NFT2",
        ("partner thief", "victim"),
    ),
    "an NFT is sold": ("seller market; buyer seller 9 WETH; seller buyer 1 NFT", "no_loser"),
    "a relayer matches a sale": ("bot market; buyer seller 9 WETH; seller buyer 1 NFT", "no_loser"),
    "an NFT is minted": ("user apes; 0 user 1 NFT", "no_loser"),
}


@pytest.mark.parametrize(("story", "right"), STORIES.values(), ids=STORIES)
def test_a_story(story, right):
    assert judge(story) == right


def test_a_bundle_s_sender_and_entry_point_are_never_thieves():
    story = "bundler entry; victim entry 2 ETH; entry bundler 1 ETH; victim thief 7 MEME"
    assert judge(story, operations=["victim"]) == ("thief", "victim")
    swap = "; user pool 5 USD; pool user 5 FAKE"
    assert judge(story + swap, operations=["victim", "user"]) == "unrelated"


def test_where_the_builder_is_not_known_it_is_not_taken_for_a_partner():
    story = "thief app; vault app 90 ETH; app thief 9 ETH; app builder 81 ETH"
    assert judge(story) == judge(story, builder=None) == ("thief", "vault")


@given(
    loot=st.integers(10, 10**5),
    tip=st.floats(0, 0.9),
    loan_fee=st.floats(0, 0.05),
    keeper=st.sampled_from(["signer", "app"]),
    sells=st.booleans(),
)
def test_no_bystander_of_an_exploit_is_a_thief_whatever_the_sums(
    loot, tip, loan_fee, keeper, sells
):
    fee, tipped = int(loot * loan_fee), int(loot * tip)
    taking = "vault app 7 MEME; app pool 7 MEME; pool" if sells else "vault"
    story = (
        f"signer app; lender app {loot * 9} WETH; {taking} app {loot} WETH;"
        f"app lender {loot * 9 + fee} WETH; WETH app {loot - fee} ETH; app builder {tipped} ETH;"
        f"app {keeper} {loot - fee - tipped} ETH"
    )
    assert judge(story) == (keeper, "vault")
