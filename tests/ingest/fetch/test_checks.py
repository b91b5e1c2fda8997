"""Histories that lack rows are caught, and those that do not are never doubted."""

from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace
from sqlalchemy import text

from ingest.fetch.checks import check_histories
from ingest.store.tallies import FIRST_AUTHORISATION_TIME
from ingest.tokens import WETH
from ingest.transfer import Kind
from scamgraph.demo import explorer as demo_explorer
from scamgraph.demo.explorer import refusal, success
from scamgraph.demo.server import RawReply
from tests.ingest.node.driver import stored
from tests.support.checking import FEE, read_and_check, signed, sound_explorer, with_source, without
from tests.support.world import address, hexed, pay

COIN = 10**18
ROWS = signed(
    pay(1, "bank", "mule", 9 * COIN),
    pay(2, "mule", "a", COIN),
    pay(3, "mule", "b", 2 * COIN),
    pay(4, "mule", "c", 3 * COIN),
)
EMPTY = refusal([], "No transactions found")
MULE = address("mule")


def rpc(result):
    return {"jsonrpc": "2.0", "id": 1, "result": result}


@pytest.fixture
def check(world, store):
    world.set_chain(ROWS)

    def run(*names, also=(), **options):
        addresses = [address(name) for name in names or ["mule"]]
        return read_and_check(store, addresses, world.url, *also, **options)

    return run


def state(checked, name="mule"):
    return checked.verdicts[address(name)].state


def actions(world):
    return Counter(query["action"] for query in world.queries)


def test_sound_histories_cost_one_call_for_twenty_and_none_the_second_time(world, check):
    names = [f"m{n}" for n in range(40)]
    world.set_chain(signed(*(pay(1, "bank", name, COIN) for name in names)))
    checked = check(*names, kinds=[Kind.NORMAL], meanwhile=world.queries.clear)
    assert {verdict.state for verdict in checked.verdicts.values()} == {"checked"}
    assert actions(world) == {"balancemulti": 2}
    assert check(*names, kinds=[Kind.NORMAL], meanwhile=world.queries.clear) == checked
    assert not world.queries


@pytest.mark.parametrize("hole", [1, 2, 3])
def test_a_missing_payment_is_doubted_until_another_provider_gives_it(world, store, check, hole):
    world.meddle = without(world, ROWS[hole])
    assert check().doubted == {MULE: "Its nonces show 3 sent transactions, but 2 are listed."}
    assert [q["action"] for q in world.queries if q.get("startblock") == "0"].count("txlist") == 2
    with sound_explorer(world) as second:
        healed = check(also=[second])
    assert (state(healed), healed.changed) == ("checked", {MULE})
    assert stored(store) == Counter(ROWS)


def test_two_providers_with_other_holes_add_up_to_the_whole(world, store, check):
    world.meddle = without(world, ROWS[1])
    check()
    world.meddle = without(world, ROWS[2])
    assert state(check()) == "checked"
    assert stored(store) == Counter(ROWS)


@pytest.mark.parametrize("can_count", [True, False])
def test_a_spurious_empty_list_is_caught_even_for_an_emptied_account(world, check, can_count):
    world.set_chain(signed(pay(1, "bank", "mule", COIN + FEE), pay(2, "mule", "a", COIN)))
    lies = iter([EMPTY])

    def meddle(query):
        if query["action"] == "eth_getTransactionCount" and not can_count:
            return refusal("Error! Missing Or invalid Action name")
        return query["action"] == "txlist" and next(lies, None)

    world.meddle = meddle
    checked = check()
    assert (state(checked), checked.changed) == ("checked", {MULE})


def test_a_spurious_empty_list_of_new_blocks_is_caught(world, store, check):
    check()
    world.set_chain(rows := [*ROWS, *signed(pay(1_050, "other", "mule", 5))], head=1_200)
    lies = iter([EMPTY])
    world.meddle = lambda query: query["action"] == "txlist" and next(lies, None)
    assert state(check()) == "checked"
    assert stored(store) == Counter(rows)


def test_a_spurious_empty_token_list_of_a_caller_of_contracts_is_caught(world, store, check):
    call = pay(2, "mule", WETH, 0, has_calldata=True, tx=1)
    world.set_chain(rows := signed(ROWS[0], call, pay(2, "mule", "a", asset=WETH, tx=1)))
    lies = iter([EMPTY])
    world.meddle = lambda query: query["action"] == "tokentx" and next(lies, None)
    assert check().changed == {MULE}
    assert stored(store) == Counter(rows)


@pytest.mark.parametrize("order", [("mule", "a"), ("a", "mule")])
def test_a_row_that_one_party_lacks_is_kept_and_doubted(world, store, check, order):
    row = pay(5, "mule", "a", asset=WETH)
    world.set_chain([*ROWS, row])
    world.meddle = without(world, row, of="a")
    checked = check(*order)
    assert list(checked.doubted) == [address("a")]
    assert (
        f"{row.tx_hash.hex()}, which that of {hexed('mule')} has" in checked.doubted[address("a")]
    )
    assert row in stored(store)
    world.meddle = lambda query: None
    assert not check(*order).doubted


def test_a_row_goes_only_once_neither_party_nor_its_transaction_has_it(world, store, check):
    world.set_chain([*ROWS, row := pay(5, "mule", "a", asset=WETH)])
    check("mule")
    world.set_chain(ROWS)
    assert (state(check("a"), "a"), row in stored(store)) == ("doubted", True)
    world.meddle = lambda query: "txhash" in query and rpc(None)
    checked = check("a")
    assert (state(checked, "a"), checked.changed) == ("checked", {address("a")})
    assert stored(store) == Counter(ROWS)


def test_a_missing_receipt_of_money_is_no_proof_but_another_provider_is_asked(world, store, check):
    world.meddle = without(world, ROWS[0])
    assert state(check()) == "partly_checked"
    with sound_explorer(world) as second:
        assert state(check(also=[second])) == "checked"
    assert stored(store) == Counter(ROWS)


def test_a_contract_that_holds_less_than_its_rows_leave_is_doubted(world, check):
    payout = pay(2, "mule", "a", COIN, kind=Kind.INTERNAL)
    world.set_chain([ROWS[0], payout])
    holey = without(world, payout)
    world.meddle = lambda q: rpc("0x60") if q["action"] == "eth_getCode" else holey(q)
    assert check().doubted == {MULE: "Its balance is 1 below what its rows explain."}


@pytest.mark.parametrize("unlisted", [32 * COIN, -COIN // 100])
def test_rewards_and_unlisted_fees_raise_no_doubt_and_are_asked_about_once(world, check, unlisted):
    wei = 3 * COIN - 3 * FEE + unlisted
    held = success([{"account": hexed("mule"), "balance": str(wei)}])
    world.meddle = lambda query: query["action"] == "balancemulti" and held
    assert state(check()) == "partly_checked"
    world.set_chain(ROWS, head=1_200)
    assert state(check(meanwhile=world.queries.clear)) == "partly_checked"
    assert actions(world) == {"balancemulti": 1}


def test_what_an_account_did_after_the_end_block_raises_no_doubt(world, check):
    later = signed(*ROWS, pay(1_010, "mule", "d", COIN))
    assert state(check(meanwhile=lambda: world.set_chain(later, head=1_020))) == "checked"


@pytest.mark.parametrize(("code", "reward"), [("0xef0100" + "11" * 20, COIN), ("0x", 0)])
def test_authorisations_use_up_nonces(world, check, monkeypatch, code, reward):
    monkeypatch.setattr(demo_explorer, "GENESIS_TIME", FIRST_AUTHORISATION_TIME)
    world.set_chain(replace(r, nonce=r.nonce * 3, timestamp=FIRST_AUTHORISATION_TIME) for r in ROWS)
    wei = 3 * COIN - 3 * FEE + reward
    world.meddle = lambda query: {
        "eth_getCode": rpc(code),
        "eth_getTransactionCount": rpc("0x7"),
        "balancemulti": success([{"account": hexed("mule"), "balance": str(wei)}]),
    }.get(query["action"])
    assert state(check()) == ("unchecked" if reward else "checked")


@pytest.mark.parametrize("answer", [refusal("Error! Unknown action"), EMPTY, RawReply(404, [])])
@pytest.mark.parametrize("has_hole", [False, True])
def test_an_explorer_that_only_lists_is_not_doubted_without_evidence(
    world, check, answer, has_hole
):
    lists = without(world, *[ROWS[2]] * has_hole)
    lacking = ("balancemulti", "eth_getTransactionCount", "eth_getCode")
    world.meddle = lambda query: answer if query["action"] in lacking else lists(query)
    assert state(check()) == ("doubted" if has_hole else "unchecked")


def test_a_history_that_turns_out_to_be_long_is_left_to_the_crawl(world, store, check):
    world.set_chain(signed(*(pay(n // 10, "mule", "a") for n in range(7_000))))
    lies = iter([EMPTY])
    world.meddle = lambda query: query["action"] == "txlist" and next(lies, None)
    checked = check()
    assert (checked.changed, checked.verdicts, checked.unfinished) == ({MULE}, {}, {})
    with store.transaction() as db:
        assert db.scalar(text("SELECT upper(final) FROM coverage WHERE kind = 0")) < 700


def test_a_spent_budget_leaves_the_check_unfinished(world, store, check):
    world.meddle = without(world, ROWS[3])
    check()

    async def job(source):
        tip = await source.pin(None)
        source.limit_calls(source.calls + 1)
        return await check_histories(store, source, tip, [MULE])

    assert "is spent" in with_source(store, job, world.url).unfinished[MULE]


def test_just_the_senders_of_missing_payments_are_doubted(world, store, check):
    names = st.sampled_from("abcd")

    @settings(max_examples=12)
    @given(st.lists(st.tuples(names, names, st.integers(0, 9), st.booleans()), max_size=8))
    def holds(payments):
        with store.transaction() as db:
            db.execute(text("DELETE FROM transfers; DELETE FROM coverage; DELETE FROM checks"))
        rows = signed(*(pay(n + 1, *payment[:3]) for n, payment in enumerate(payments)))
        holes = [row for row, payment in zip(rows, payments, strict=True) if payment[3]]
        world.set_chain(rows)
        world.meddle = without(world, *holes)
        assert check(*"abcd").doubted.keys() == {row.sender for row in holes}

    holds()
