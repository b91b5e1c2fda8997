"""What the bridges call the chains, and what a memo may hold."""

import pytest

from ingest.bridges import places
from ingest.bridges.destinations import by_cctp_domain, by_chain_id, by_layerzero_endpoint, by_memo

EVM, FOREIGN = "0x" + "ab" * 20, "bc1q" + "x" * 38
SHIELDED, RADIX = "u1" + "x" * 139, "account_rdx1" + "x" * 54


def test_no_name_or_number_stands_for_two_chains():
    for field in ("name", "id", "cctp", "layerzero", "code"):
        given = [getattr(one, field) for one in places._SERVED]
        given = [value for value in given if value not in (None, "")]
        assert len(given) == len(set(given)), field
    numbers = [number for one in places._SERVED for number in one.numbers]
    assert len(numbers) == len(set(numbers) - places.NAMES.keys())


def test_a_number_gives_its_chain_and_an_unknown_one_says_whose_it_is():
    assert [*map(by_cctp_domain, (0, 17, 32, 20))] == [1, 56, 25, "CCTP domain 20"]
    endpoints = [*map(by_layerzero_endpoint, (30184, 30420, 184))]
    assert endpoints == [8453, "Tron", "LayerZero endpoint 184"]
    assert [*map(by_chain_id, (10, 100000014, 100000026))] == [10, 146, "Tron"]


@pytest.mark.parametrize(
    ("memo", "on_thorchain", "on_maya"),
    [
        ("=:a", "Avalanche", "arbitrum"),
        ("=:d", "Dogecoin", "Dash"),
        ("=:tr", "Tron", "THORChain"),
        ("=:et", "a chain that THORChain serves", "mainnet"),
    ],
)
def test_the_two_bridges_read_one_short_code_differently(memo, on_thorchain, on_maya):
    assert [by_memo(one, memo).chain for one in ("THORChain", "Maya")] == [on_thorchain, on_maya]


@pytest.mark.parametrize(
    ("memo", "chain", "recipient"),
    [
        (f"=:e:{EVM}|a note", "mainnet", EVM),
        (f"=<:BTC.BTC:{FOREIGN}/{EVM}:1e6/0/0|d7", "Bitcoin", FOREIGN),
        (f"=:ETH.ETH|:{EVM}", "mainnet", None),
        (f"=:z:{SHIELDED}", "Zcash", SHIELDED),
        (f"=:x:{RADIX}", "Radix", RADIX),
    ],
)
def test_a_memo_ends_at_a_bar_and_takes_each_chain_s_addresses(memo, chain, recipient):
    found = by_memo("Maya", memo)
    assert (found.chain, found.recipient) == (chain, recipient)
