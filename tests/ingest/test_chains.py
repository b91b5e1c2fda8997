import json

import psycopg
import pytest
from sqlalchemy import make_url, text

from ingest.address import parse_address
from ingest.chains import ARBITRUM, MAINNET, MAINNET_GENESIS, NAMED_CHAINS, parse_chain
from ingest.errors import InputError, ScamgraphError, StoreError
from ingest.http.limits import CallBudget
from ingest.labels.stops import load_stops
from ingest.providers.config import BLOCKSCOUT_URL, ETHERSCAN_URL
from ingest.providers.connect import connect
from ingest.providers.serving import who_serves
from ingest.tokens import WETH
from scamgraph.demo.explorer import refusal
from scamgraph.demo.server import RawReply
from scamgraph.settings import ROUTESCAN_URL, Settings
from tests.ingest.labels.services import dune_wallets, write_mirror
from tests.support.shared_data import SHARED, needs_shared
from tests.support.world import address, hexed, pay


@pytest.mark.parametrize("given", ["Arbitrum ", "arb", "42161", 42161])
def test_a_chain_goes_by_its_name_or_its_id(given):
    assert parse_chain(given) == ARBITRUM


@pytest.mark.parametrize("given", ["solana", "0", "-1", "9" * 30, ""])
def test_what_is_no_chain_is_refused(given):
    with pytest.raises(InputError, match="give one of mainnet, arbitrum"):
        parse_chain(given)


def test_each_chain_has_its_own_database(world, tmp_path):
    world.set_chain([pay(1, "seed", "mule", 10**18)])
    world.crawl(strategy="flow")
    polygon = world.workspace(chain="polygon")
    assert (polygon.graphs(), polygon.status().chain_id) == ([], 137)
    graph = polygon.crawl([hexed("seed")], graph="there", strategy="flow")
    assert world.queries[-1]["chainid"] == "137"
    assert [total.symbol for total in graph.summary.sent_by_seeds] == ["POL"]
    assert graph.edges().select("asset", "symbol").rows() == [("POL", "POL")]
    page = graph.report(tmp_path / "there.html").read_text()
    assert "1,000 of polygon" in page and "ETH" not in page.partition("<script")[0]
    with polygon.store.transaction() as db:
        for view in ("readable_edges", "readable_transfers", "readable_assets"):
            coins = text(f"SELECT asset, symbol FROM {view} WHERE asset !~ '^0x'")
            assert db.execute(coins).all() == [("POL", "POL")]
    for words in (["status", "--chain", "137"], ["--chain=polygon", "status"]):
        (listed,) = json.loads(world.run(*words, "--json").stdout)["graphs"]
        assert listed["name"] == "there"
    assert world.workspace(chain="mainnet").store.url == world.workspace().store.url


def test_a_command_that_is_suggested_works_on_the_same_chain(world, tmp_path):
    (file := tmp_path / "edges.csv").write_text(
        f"from,to,value_wei,block,time\n{hexed('seed')},{hexed('mule')},5,1,1700000000\n"
    )
    first, other = world.workspace(), world.workspace(chain="polygon")
    first.import_files(file)
    undo = world.run("import", file, "--chain", "polygon").stdout.rpartition("scamgraph ")[2]
    assert world.run(*undo.split()).returncode == 0
    assert (first.status().transfers, other.status().transfers) == (1, 0)
    refused = world.run("victims", "--chain", "polygon").stderr
    assert "`scamgraph crawl --seeds --chain polygon`" in refused


def test_a_database_that_holds_the_chain_is_used_as_it_is(world):
    first = world.workspace().store
    first.claim_chain(ARBITRUM.id, "an earlier release")
    assert world.workspace(chain="arbitrum").store.url == first.url
    assert world.workspace(chain="mainnet").store.url != first.url


def test_a_role_that_may_not_create_a_database_is_told_which_it_needs(world):
    with psycopg.connect(world.database_url, autocommit=True) as db:
        db.execute("CREATE ROLE analyst LOGIN IN ROLE pg_read_all_data, pg_write_all_data")
    url = make_url(world.database_url).set(username="analyst").render_as_string()
    with pytest.raises(StoreError, match=r"needs a database 'test_\w+_8453'"):
        world.workspace(database_url=url, chain="base").status()


def test_another_chain_gets_its_own_lists(world, tmp_path):
    lists = {
        "exchange/all": [{"address": hexed("on mainnet"), "nameTag": "Kraken 1"}],
        "cex_evms": dune_wallets((hexed("anywhere"), "Kraken", "Kraken 2")),
    }
    workspace = world.workspace()
    workspace.labels.sync(write_mirror(tmp_path, lists))
    workspace.store.claim_chain(ARBITRUM.id, "an earlier release")
    workspace.labels.sync(tmp_path)
    with workspace.store.transaction() as db:
        stops = load_stops(db).keys()
    assert {address("anywhere"), ARBITRUM.wrapped_coin} <= stops
    assert not {address("on mainnet"), WETH} & stops


def test_only_the_providers_of_the_chain_are_asked(world):
    world.set_chain([pay(1, "seed", "mule", 10**18)])
    both = [f"{world.url}?chainid=42161", f"{world.url}?chainid=1"]
    for chain, chain_id in ((None, "1"), ("arbitrum", "42161")):
        world.queries.clear()
        assert world.workspace(explorer=both, chain=chain).crawl([hexed("seed")]).complete
        assert {query["chainid"] for query in world.queries if "address" in query} == {chain_id}
    with pytest.raises(InputError, match=r"No configured provider serves base. .*Blockscout"):
        world.workspace(explorer=both, chain="base").crawl([hexed("seed")])


def test_an_explorer_of_mainnet_alone_does_not_pass_for_another_chain_s(world):
    world.explorer.block_hashes[0] = bytes.fromhex(MAINNET_GENESIS[2:])
    with pytest.raises(InputError, match=r"serves chain 1, but .*Etherscan, with a free key"):
        world.workspace(chain="arbitrum").crawl([hexed("seed")])


@pytest.mark.parametrize(
    ("chain", "refusal", "advice"),
    [
        ("optimism", refusal("Free API access is not supported for this chain."), "with a free"),
        ("optimism", refusal(None, "chain not supported"), "with a free"),
        ("base", RawReply(402, [b'{"error":"Featured chain 8453 requires"}']), "only with a paid"),
        ("polygon", RawReply(402, [b"Payment Required"]), "only with a paid"),
    ],
)
def test_a_plan_that_lacks_the_chain_says_who_has_it(world, chain, refusal, advice):
    world.meddle = lambda query: refusal
    with pytest.raises(ScamgraphError, match=f"Blockscout, {advice}") as raised:
        world.workspace(chain=chain).crawl([hexed("seed")])
    assert "Routescan" not in str(raised.value)


def test_a_host_that_has_just_refused_is_not_recommended():
    assert "Blockscout" in who_serves(ARBITRUM)
    assert "Blockscout" not in who_serves(ARBITRUM, ["api.blockscout.com"])


def test_the_default_explorer_is_asked_only_for_chains_that_it_has_whole(store):
    def default(chain, **keys):
        return Settings.load(chain=chain, default_explorer=ROUTESCAN_URL, **keys).providers

    assert "/evm/43114/" in default(43114).explorers[0]
    assert default("optimism").explorers == default("base", blockscout_api_key="k").explorers == []
    assert default("optimism", blockscout_api_key="k").explorers == [BLOCKSCOUT_URL]
    both = {"blockscout_api_key": "k", "etherscan_api_key": "k"}
    assert default("optimism", **both).explorers == [ETHERSCAN_URL, BLOCKSCOUT_URL]
    assert default(None, **both).explorers == [ETHERSCAN_URL]
    store.claim_chain(10, "a test")
    with pytest.raises(InputError, match=r"serves optimism\. These would: Blockscout"):
        connect(store, default("optimism"), CallBudget())


def test_a_quick_chain_stays_unsettled_for_as_long(world):
    world.set_chain([], head=10_000)
    tips = [world.workspace(chain=c).crawl([hexed("seed")]).stored.tip for c in (1, "arbitrum")]
    assert [tip.number - tip.final for tip in tips] == [64, 32 * 48]


@needs_shared
@pytest.mark.parametrize("chain", [one for one in NAMED_CHAINS if one.name != "optimism"])
def test_built_in_tokens_agree_with_the_real_list(chain):
    file = SHARED / f"data/labels/cowprotocol/token-lists/main/src/public/CoinGecko.{chain.id}.json"
    tokens = json.loads(file.read_text())["tokens"]
    listed = {parse_address(token["address"]): token["decimals"] for token in tokens}
    assert {a: token.decimals for a, token in chain.tokens.items()}.items() <= listed.items()
    assert chain.wrapped_coin in chain.tokens and (chain is MAINNET) == (WETH in listed)
