import csv
import re

import pytest

from ingest.address import parse_address
from ingest.chains import CHAINS
from ingest.contracts import known_contracts
from ingest.errors import InputError
from ingest.labels.consensus import load_names
from ingest.labels.label import STOP_KINDS
from ingest.labels.owners import owner_of
from ingest.labels.stops import load_stops
from ingest.tokens import WETH
from scamgraph import Workspace
from scamgraph.api.labels import Seed
from tests.ingest.labels.services import address, dune_wallets, list_path, raw, write_mirror
from tests.support.shared_data import SHARED, needs_shared

A, B, C, D, E = map(address, range(1, 6))
WALLETS = dune_wallets(
    (A, "Stake.com", "Stake.com 5"),
    (B, "ChangeNOW", "changenow1 kaia"),
    (C, "O''Hare (EU)", "O''Hare (EU) Gas Supplier -- 2"),
    (D, "LCX", "LCX LCX Token"),
    (E, "Kraken", "Kraken Deployer 1"),
)


def described(stops, number):
    return [(stop.kind, stop.owner, stop.business) for stop in stops.get(raw(number), ())]


def test_dune_s_wallets_get_their_owner_and_business(workspace, tmp_path, read):
    assert not workspace.labels.sync(write_mirror(tmp_path, {"cex_evms": WALLETS})).failures
    assert [described(read(load_stops), number) for number in range(1, 6)] == [
        [("exchange", "Stake.com", "casino")],
        [("exchange", "ChangeNOW", "instant swapper")],
        [("exchange", "O'Hare", "exchange")],
        [("token", "LCX", "")],
        [],
    ]
    assert read(load_names)[raw(5)] == "Kraken: Deployer 1"


@pytest.mark.parametrize(
    "changed",
    [
        WALLETS[:-90],
        WALLETS.replace("cex_name", "exchange"),
        WALLETS.replace("'someone', ", ""),
        "SELECT * FROM {{ ref('cex_seed') }}",
        "VALUES " + "('" * 200_000 + ") AS x (address, cex_name, distinct_name, added_date)",
    ],
    ids=["cut short", "renamed column", "short rows", "no values", "open quotes"],
)
def test_a_table_in_another_shape_keeps_its_last_good_copy(workspace, tmp_path, read, changed):
    workspace.labels.sync(write_mirror(tmp_path, {"cex_evms": WALLETS}))
    before = read(load_stops)
    (failure,) = workspace.labels.sync(write_mirror(tmp_path, {"cex_evms": changed})).failures
    assert "is kept" in failure and read(load_stops) == before


def test_one_owner_has_one_name_and_business_whichever_list_names_it(workspace, tmp_path, read):
    lists = {
        "exchange/all": [{"address": A, "nameTag": "Kuna.io 1"}],
        "cex_evms": dune_wallets((B, "KUNA", "KUNA 2"), (C, "Lucky", "Lucky 1")),
    }
    workspace.labels.sync(write_mirror(tmp_path, lists))
    (tmp_path / "own.csv").write_text(f"address,name,label\n{D},Lucky 2,Casino\n")
    workspace.labels.import_file(tmp_path / "own.csv", "mine")
    (tmp_path / "more.csv").write_text(f"address,name\n{E},Quick\n")
    workspace.labels.import_file(tmp_path / "more.csv", "mine", "instant-swapper")
    assert [described(read(load_stops), number)[0][1:] for number in range(1, 6)] == [
        *[("Kuna.io", "exchange")] * 2,
        *[("Lucky", "casino")] * 2,
        ("Quick", "instant swapper"),
    ]


def test_the_kept_up_etherscan_table(workspace, tmp_path, read):
    table = f"""address,chainId,label,nameTag
"{A}",1,"bitget",""
"{A}",1,"bitget","Bitget 4"
"{B}",1,"bybit-exploit","Bybit Exploiter 2"
"{C}",1,"cpimp-attack",null
"{C}",56,"binance","Binance 7"
"{D}",1,"bilaxy","Binance Dep: {D}"
"{E}",1,"aave","Aave: Ethereum DAI V3"
"""
    workspace.labels.sync(write_mirror(tmp_path, {"accounts.csv": table}))
    assert [described(read(load_stops), number) for number in range(1, 6)] == [
        [("exchange", "Bitget", "exchange")],
        [],
        [],
        [],  # one customer's: whoever pays it is no deposit address for that
        [("protocol", "Aave", "")],
    ]
    assert workspace.labels.seeds(1) == [Seed(B, ["eth-labels"])]


def test_of_aave_s_book_only_what_takes_deposits_on_the_chain_is_a_stop(workspace, tmp_path, read):
    book = f"""address,name,chainId
{A},AaveV3EthereumMadeUp POOL,1
{B},AaveV2Ethereum ASSETS XYZ A_TOKEN,1
{C},AaveV2Ethereum ASSETS XYZ UNDERLYING,1
{D},AaveV3Ethereum POOL_CONFIGURATOR,1
{E},AaveV3Base WETH_GATEWAY,8453
"""
    assert not workspace.labels.sync(write_mirror(tmp_path, {"safe.csv": book})).failures
    stops = read(load_stops)
    assert [[stop[:3] for stop in stops.get(raw(number), ())] for number in range(1, 6)] == [
        [("protocol", "Aave: Pool V3", "Aave")],
        [("protocol", "Aave: aXYZ V2", "Aave")],
        *[[]] * 3,
    ]


def test_a_copy_is_no_second_vote_and_can_be_named_alone(workspace, tmp_path):
    lists = {
        "phish-hack": [A],
        "accounts.csv": f'address,chainId,label,nameTag\n"{A}",1,"phish-hack",""\n',
        "Poison-Hunter": f"{A}\r\n{B}\r\n",
        "operator_accounts": f"{A}\n{C}\n",
    }
    workspace.labels.sync(write_mirror(tmp_path, lists))
    both = Seed(A, ["blocksec", "etherscan"])
    assert workspace.labels.seeds(2) == [both]
    assert workspace.labels.seeds(source="Poison-Hunter") == [both, Seed(B, ["poison-hunter"])]
    assert workspace.labels.seeds(2, "blocksec") == [both]
    with pytest.raises(InputError, match="2 gives 1"):
        workspace.labels.seeds()
    with pytest.raises(InputError, match="These do: blocksec, eth-labels, etherscan, poison-h"):
        workspace.labels.seeds(source="drainers")


def test_a_source_that_is_left_out_is_not_fetched_and_not_used(database_url, tmp_path, read):
    mirror = write_mirror(tmp_path, {"cex_evms": WALLETS})

    def sources(**settings):
        with Workspace(database_url=database_url, **settings) as workspace:
            failures = workspace.labels.sync(mirror).failures
            return len(failures), {source.source for source in workspace.labels.sources()}

    everything = sources()[1]
    (mirror / list_path("cex_evms")).write_text("broken")
    assert sources(leave_out="Dune, built-in") == (0, everything - {"dune", "built-in"})
    assert read(load_stops) == {}
    assert sources() == (1, everything)
    assert {raw(1), WETH} <= read(load_stops).keys()
    with pytest.raises(InputError, match="'dunes' is none of"):
        sources(leave_out=["dunes"])


@pytest.mark.parametrize("chain", CHAINS.values(), ids=lambda chain: chain.name)
def test_built_in_contracts_keep_their_owner(chain):
    for contract in known_contracts(chain.listed_as).values():
        assert contract.kind in STOP_KINDS and owner_of(contract.name) == contract.owner


@needs_shared
def test_most_services_of_the_real_cases_are_named(workspace, read):
    workspace.labels.sync(SHARED / "data/labels")
    stops = read(load_stops)
    # The keys' other labels: thieves, their stages and their own names, and customers' deposits.
    no_service = re.compile(r"Hacker|HBH|transit_|Terminus|Fake_|\.eth|heavy node|Safe|_Deposit_")
    services = {
        parse_address(row["address"])
        for key in (SHARED / "data/cases").glob("*-key.csv")
        for row in csv.DictReader(key.read_text().splitlines())
        if row["label"] and not no_service.search(row["label"])
    }
    named = [address for address in services if address in stops and stops[address][0].name]
    assert (len(named), len(services)) == (51, 54)
    owners = {stops[parse_address(text)][0].owner for text in LIDO}
    assert owners == {"Lido"}


LIDO = (
    "0xae7ab96520de3a18e5e111b5eaab095312d7fe84",
    "0x7f39c581f595b53c5cb19bd0b3f8da6c935e2ca0",
    "0x889edc2edab5f40e902b864ad4d7ade8e412f9b1",
)
