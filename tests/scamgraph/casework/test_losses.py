"""`losses`, on made-up wallets: each kind of theft, and what only looks like one."""

import json
import shlex

import httpx
import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from graphgen.rules.losses.look_alikes import LookAlikes
from graphgen.rules.losses.wallet import Reputations, WalletHistory
from graphgen.rules.market import Market
from ingest.address import to_hex
from ingest.asset import nft_key
from ingest.fetch.contract_calls import encode_call
from ingest.tokens import WETH
from ingest.transfer import ETH, Kind
from scamgraph.demo.explorer import refusal
from scamgraph.demo.node_calls import ExplorerWithNode
from tests.graphgen.test_patterns import Chain
from tests.graphgen.value_rules import DOLLAR, ETHER, FORGED, USDC, USDT
from tests.scamgraph.casework import cases
from tests.support.world import address, hexed, pay

FRIEND = bytes.fromhex("a1b2" + "11" * 16 + "c3d4")
DOUBLE = bytes.fromhex("a1b2" + "77" * 16 + "c3d4")
HOUR = 300


@pytest.fixture
def chain(chain):
    chain.pay("hot", "me", 10 * ETHER)
    chain.pay("hot", "me", 9_000 * DOLLAR, USDT)
    chain.pay("hot", "me", 4_000 * DOLLAR, USDC)
    chain.pay("me", FRIEND, 1_000 * DOLLAR, USDT, after=HOUR)
    chain.pay("me", "shop", ETHER, after=HOUR)
    chain.block += 10 * HOUR
    return chain


def read(world, chain, *contracts, **limits):
    cases.stage(world, chain)
    world.explorer.chain.contracts = set(map(address, contracts))
    world.explorer = ExplorerWithNode(world.explorer.chain)
    return world.workspace().losses(hexed("me"), **limits)


def gist(found):
    assert found.complete, found.problems
    return [(loss.kind, loss.certainty, loss.thief, loss.usd) for loss in found.losses]


def sweep(chain, to, pause):
    chain.pay("me", to, 8_000 * DOLLAR, USDT)
    chain.pay("me", to, 4_000 * DOLLAR, USDC, after=pause)
    chain.pay("me", to, 9 * ETHER, after=pause)


def test_several_losses_make_one_trace(world, chain):
    chain.tx("forger", USDT, 0, ("me", DOUBLE, 0, USDT))
    chain.pay("me", DOUBLE, 2_000 * DOLLAR, USDT)
    chain.pay("me", FRIEND, 2_000 * DOLLAR, USDT)
    split = ("me", "author", 800 * DOLLAR, USDT), ("me", "user", 3_200 * DOLLAR, USDT)
    chain.tx("runner", "drainer", 0, *split)
    chain.pay("me", "giveaway", ETHER)
    chain.cash_out("user", 3_200 * DOLLAR, USDT)
    world.label("scam", giveaway="Giveaway")
    found = read(world, chain, "drainer")
    assert gist(found) == [
        ("look_alike", "likely", to_hex(DOUBLE), 2_000),
        ("approval", "likely", hexed("user"), 4_000),
        ("listed_scam", "could_be", hexed("giveaway"), 2_000),
    ]
    assert [w.address for w in found.warnings if w.kind == "look_alike"] == [to_hex(DOUBLE)]

    listed = json.loads(world.run("losses", hexed("me"), "--json").stdout)
    assert [{"tx_hash", "kind", "thief", "usd", "grounds", "command"} <= {*x} for x in listed] == [
        True
    ] * 3
    traced = json.loads(world.run(*shlex.split(found.command)[1:], "--json").stdout)
    assert (traced["left_usd"], traced["outcomes"]["exchange"]) == (8_000, 3_200)


def test_an_open_approval_is_named_and_an_unknown_one_is_not_called_closed(world, chain):
    chain.tx("me", USDC)
    chain.tx("taker", USDT, 0, ("me", "taker", 8_000 * DOLLAR, USDT))
    assert read(world, chain).warnings == []
    world.meddle = lambda query: "data" in query and refusal("Error! Invalid Action name")
    assert [w.kind for w in read(world, chain).warnings] == ["unknown_approval"]
    question = to_hex(encode_call("allowance(address,address)", address("me"), address("taker")))

    def answer(query):
        is_open = (query.get("to"), query.get("data")) == (to_hex(USDC), question)
        return {"result": f"0x{is_open:064x}"} if "data" in query else None

    world.meddle = answer
    (warning,) = world.workspace().losses(hexed("me")).warnings
    assert warning.message.startswith(f"{hexed('taker')} can still take USDC")


def test_what_a_wallet_does_itself_is_no_loss(world, chain):
    chain.tx("me", "pool", ETHER, ("pool", "me", 1_990 * DOLLAR, USDC))
    order = ("me", "solver", 500 * DOLLAR, USDT), ("solver", "me", ETHER // 4)
    chain.tx("solver", "book", 0, *order)
    chain.tx("me", "vault", 0, ("me", "vault", 500 * DOLLAR, USDT))
    chain.tx("relayer", USDT, 0, ("me", FRIEND, 500 * DOLLAR, USDT))
    chain.tx("forger", FORGED, 0, ("me", DOUBLE, 1_000 * DOLLAR, FORGED))
    chain.tx("spammer", FORGED, 0, ("me", "nobody", 5 * DOLLAR, FORGED))
    chain.tx("me", "portal", 8 * ETHER, ("portal", "escrow", 7 * ETHER), ("portal", "fees", ETHER))
    assert gist(read(world, chain, "vault", "portal", "escrow", "pool")) == []


def test_a_forged_transfer_vouches_for_nobody(world, chain):
    first, second = (b"\xab\xcd" + bytes([filler]) * 16 + b"\x12\x34" for filler in (1, 2))
    chain.tx("forger", FORGED, 0, ("me", first, DOLLAR, FORGED))
    chain.pay("me", second, ETHER)
    assert gist(read(world, chain)) == []


def test_a_drainers_contract_splits_the_coin(world, chain):
    chain.tx("me", "claim", 9 * ETHER, ("claim", "author", 2 * ETHER), ("claim", "user", 7 * ETHER))
    found = read(world, chain, "claim")
    assert gist(found) == [("drainer_call", "could_be", hexed("user"), 18_000)]
    assert [seed[-42:] for seed in found.seeds] == [hexed("user"), hexed("author")]


def test_an_nft_is_taken_and_another_is_sold(world, chain):
    def hand(sender, receiver, number):
        asset = nft_key(address("apes"), number)
        row = pay(chain.block, sender, receiver, 1, asset=asset, tx=chain.block, tx_index=0)
        chain.append(replace(row, kind=Kind.ERC721))

    for number in (1, 2):
        chain.tx("artist", "apes")
        hand("artist", "me", number)
    chain.tx("buyer", "market", ETHER, ("market", "me", ETHER))
    hand("me", "buyer", 1)
    chain.tx("taker", "market", 1, ("market", "me", 1))
    hand("me", "taker", 2)
    (loss,) = read(world, chain, "market").losses
    assert (loss.kind, loss.thief) == ("approval", hexed("taker"))
    assert loss.amounts[0].asset == f"{hexed('apes')}:2"


@pytest.mark.parametrize(
    "story", ["program", "haste", "flight", "kept", "same friends", "deposit", "trial"]
)
def test_a_sweep_is_told_from_a_move(world, chain, story):
    if story == "trial":
        chain.pay("me", "new", ETHER // 100)
    sweep(
        chain,
        "new",
        pause=1 if story in ("program", "deposit", "trial") else 20 if story == "haste" else 60,
    )
    onward = {"flight": "mule", "same friends": FRIEND, "deposit": "hot"}.get(story)
    for value, asset in ((8_000 * DOLLAR, USDT), (9 * ETHER, ETH)) if onward else ():
        chain.pay("new", onward, value, asset)
    found = read(world, chain)
    is_loss = story in ("program", "haste", "flight")
    assert [each[:3] for each in gist(found)] == [("swept", "could_be", hexed("new"))] * 3 * is_loss
    assert [w.kind for w in found.warnings] == ["emptied"] * (story == "kept")


def test_a_program_that_takes_each_new_receipt_is_a_thief(world, chain):
    chain.pay("me", "robot", 9 * ETHER)
    for _ in range(2):
        chain.pay("hot", "me", ETHER, after=2 * HOUR)
        chain.pay("me", "robot", ETHER)
    assert [each[:2] for each in gist(read(world, chain))] == [("swept", "likely")] * 3


def test_what_could_not_be_read_is_said(world, chain):
    chain.tx("taker", USDT, 0, ("me", "taker", 8_000 * DOLLAR, USDT))
    assert "5 calls" in read(world, chain, max_calls=5).problems[0]
    world.meddle = lambda query: query["action"] == "tokentx" and refusal("Error! No index")
    assert "No index" in world.workspace().losses(hexed("shop")).problems[0]
    world.meddle = lambda query: "txhash" in query and refusal("Error! Busy")
    done = world.run("losses", hexed("me"))
    assert (done.returncode, "could be" in done.stdout) == (3, True)


@given(
    st.binary(min_size=20, max_size=20).filter(any),
    st.integers(0, 8),
    st.integers(3, 8),
    st.booleans(),
)
def test_only_the_later_of_two_like_addresses_is_accused(meant, first, last, is_planted):
    digits = meant.hex()
    others = "".join(f"{int(digit, 16) ^ 5:x}" for digit in digits[first:-last])
    double, chain = bytes.fromhex(digits[:first] + others + digits[-last:]), Chain()
    chain.pay("me", meant, ETHER)
    if is_planted:
        chain.pay(double, "me", 1)
    chain.pay("me", double, ETHER)
    chain.pay("me", meant, ETHER)
    wallet = WalletHistory(address("me"), chain, Market({ETH}, WETH))
    accused = [one.thief for one in LookAlikes(wallet, Reputations({}, {}, ())).payments]
    assert accused == [double] * (first + last + is_planted >= 7)


def test_the_server_gives_the_same_and_traces_its_seeds(world, chain):
    chain.tx("taker", USDT, 0, ("me", "taker", 8_000 * DOLLAR, USDT))
    found = read(world, chain)
    with world.workspace().serve() as server:
        url, key = f"http://127.0.0.1:{server.port}/api", {"token": server.token}
        answer = httpx.post(f"{url}/losses", params=key, json={"address": hexed("me")}).json()
        assert answer["losses"] == json.loads(msgspec.json.encode(found.losses)) != []
        assert httpx.post(f"{url}/traces", params=key, json={"seeds": answer["seeds"]}).is_success
