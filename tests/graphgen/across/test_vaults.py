import pytest
from hypothesis import given
from hypothesis import strategies as st

from ingest.memo import memo_in
from tests.support.chains import MAINNET, ended
from tests.support.world import hexed

BITCOIN = "bc1" + "q" * 39
ORDER = {"memo": f"=:BTC.BTC:{BITCOIN}:0/1/0", "has_calldata": True}


def pay_in(chains):
    chains.label(MAINNET, "exchange", acorn="Acorn")
    chains.pay(MAINNET, 1, "victim", "seed", 50)
    chains.pay(MAINNET, 10, "seed", "vault", 50, **ORDER)


@pytest.mark.parametrize("has_payers", [True, False])
def test_coin_sent_straight_to_a_vault_crosses_by_its_memo(chains, world, has_payers):
    pay_in(chains)
    for payer in ("one", "two")[: 2 * has_payers]:
        chains.pay(MAINNET, 5, payer, "vault", 5)
    chains.pay(MAINNET, 20, "vault", "customer", 40, memo="OUT:" + "AB" * 32, has_calldata=True)
    graph = chains.crawl()
    (crossing,) = graph.crossings()
    assert ended(graph) == {"bridge": 50} and "customer" not in world.asked_about()
    assert (crossing.bridge, crossing.chain, crossing.recipient) == (
        "THORChain",
        "Bitcoin",
        BITCOIN,
    )
    assert not any(query.get("txhash") for query in world.queries)
    assert ended(graph.mark(hexed("vault"), "follow")).keys() == {"held"}


def test_a_memo_on_a_payment_to_a_mule_hides_nothing(chains):
    pay_in(chains)
    chains.pay(MAINNET, 20, "vault", "acorn", 30)
    assert ended(chains.crawl()) == {"exchange": 30, "held": 20}


@given(st.sampled_from(["=:", "s:", "SWAP:", "OUT:"]), st.binary(max_size=300), st.text(max_size=1))
def test_only_printable_text_is_a_memo(start, rest, tail):
    memo = memo_in("0x" + (start.encode() + rest).hex() + tail)
    assert memo is None or (memo.isprintable() and memo.encode() == start.encode() + rest)
