import pytest

from ingest.chains import ARBITRUM, BASE, BSC, MAINNET, POLYGON
from ingest.errors import InputError
from ingest.files.block_times import Clock
from ingest.files.lists.addresses import read_addresses, read_seeds
from tests.ingest.files.rows import A, B, C, edge, raw, table
from tests.ingest.files.writers import BLOCK, TIME, WRITERS, paid


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (edge(block=265_000_000, date=TIME), "265,000,000 on 2024-10-19 cannot be"),
        (edge(block=6_900_000, date=TIME), "near block 2[01],"),
        (edge(block=BLOCK, date="2024-10-13"), "cannot be"),  # when Base had that block
        (edge(block=217_000_000, date=""), "217,000,000 cannot be"),
        (edge(block="", date="2090-01-01"), "future"),
        (edge(block=BLOCK, date=TIME, blockchain="Polygon"), "'blockchain' says polygon"),
        (edge(block=BLOCK, date=TIME, chain_id="0xa4b1"), "says arbitrum"),
    ],
)
def test_rows_of_another_chain_are_refused(store, load, stored, row, message):
    with pytest.raises(InputError, match=message):
        load(table(row), complete_for=[A], approximate=True)
    assert (stored(), store.chain_id()) == ([], None)


def test_a_dataset_that_guessed_the_pace_of_mining_is_read(load):
    assert load(table(edge(block=7_729_527, date="2019-04-22"))).added == 1


def test_a_test_chain_s_rows_are_pointed_out_and_never_join_real_ones(load):
    assert "test chain" in load(table(edge())).files[0].notes[0]
    load(WRITERS["api"].write([paid()]))
    with pytest.raises(InputError, match="block 100 on"):
        load(table(edge()))


def test_each_chain_has_its_own_clock(store, load):
    store.claim_chain(BASE.id, "The test")
    assert load(table(edge(block=BLOCK, date="2024-10-13", chain="base"))).added == 1
    with pytest.raises(InputError, match="chain, base"):
        load(WRITERS["api"].write([paid()]))


@pytest.mark.parametrize("chain", [ARBITRUM, MAINNET])
def test_without_a_chart_rows_must_agree_with_what_a_provider_gave(chain):
    clock = Clock(chain, fetched=(5_000, TIME))
    assert clock.check(4_000, TIME - 500) is clock.check(9_000, TIME + 500) is None
    for block, time in [(217_000_000, TIME + 500), (4_000, TIME + 10**6)]:
        with pytest.raises(ValueError, match="cannot be"):
            clock.check(block, time)


def test_addresses_may_carry_their_chain(tmp_path):
    (tmp_path / "list").write_text(f"name,who\nx,eth:{A}\ny,eip155:1:{B}\nz,{C}")
    assert read_seeds([tmp_path / "list"]).addresses == [raw(A), raw(B), raw(C)]
    assert read_addresses([f"arb1:{A}"], ARBITRUM.id) == [raw(A)]
    for item in (f"arb1:{A}", f"eip155:42161:{A}"):
        with pytest.raises(InputError, match="on arbitrum"):
            read_addresses([item])


def test_a_list_of_several_chains_needs_a_choice_of_rows(tmp_path):
    (path := tmp_path / "list").write_text(f"address,network\n{A},BSC\n{B},Ethereum")
    with pytest.raises(InputError, match="list:network=Ethereum"):
        read_addresses([path])
    assert read_addresses([f"{path}:network=Ethereum"]) == [raw(B)]


def test_a_development_chain_takes_its_own_addresses_and_mainnet_s(tmp_path):
    (path := tmp_path / "list").write_text(f"address,chain\n{A},31337\n{B},ethereum")
    assert read_addresses([path, f"eip155:31337:{C}"], 31337) == [raw(A), raw(B), raw(C)]


def test_a_stray_comma_does_not_put_an_address_on_every_chain(tmp_path):
    (path := tmp_path / "list").write_text(f'address,chain\n{A},"Tron, EVM"\n{B},"BSC,"')
    with pytest.raises(InputError, match="line 3"):
        read_addresses([path])


def test_the_token_option_takes_the_chain_s_own_coin(store, load):
    store.claim_chain(BSC.id, "The test")
    content = table(edge(block=43_000_000, date=TIME, log_index=1))
    with pytest.raises(InputError, match="'ETH' is not an address"):
        load(content, token="ETH")  # a token there
    assert [(t.asset, t.amount) for t in load(content, token="BNB").totals] == [("BNB", "1")]


@pytest.mark.parametrize("row", [edge("2 MATIC"), edge("2", symbol="MATIC"), edge("2 POL")])
def test_polygon_s_coin_is_known_by_its_old_name_too(store, load, row):
    store.claim_chain(POLYGON.id, "The test")
    result = load(table(row | {"block": 63_000_000, "date": TIME}))
    assert [(t.asset, t.amount) for t in result.totals] == [("POL", "2")]


def test_mainnet_s_rows_are_not_taken_for_arbitrum_s():
    assert Clock(ARBITRUM).check(265_000_000, TIME) is None
    with pytest.raises(ValueError, match="chain, arbitrum"):
        Clock(ARBITRUM).check(BLOCK, TIME)
