"""A theft of NFTs, from its hash to the letter, and which histories that takes."""

import json

import pytest

from ingest.address import to_hex
from ingest.asset import nft_key
from ingest.errors import InputError
from ingest.kinds import FUNGIBLE_KINDS, Kind
from ingest.tokens import Token
from scamgraph import Workspace
from scamgraph.demo.explorer import refusal
from tests.graphgen.test_nfts import APE, APES, Market
from tests.graphgen.value_rules import ETHER, USDT
from tests.scamgraph.casework.cases import crawl, exported, stage
from tests.support.transactions import know_by_hash
from tests.support.world import hexed, named, nodes_of

KEPT = nft_key(APES, 2**200)
APE_ID, KEPT_ID = f"{hexed('apes')}:1", f"{hexed('apes')}:{2**200}"


@pytest.fixture
def chain():
    return Market()


@pytest.fixture
def theft(world, chain):
    """The victim signs, so nothing but the NFTs shows the theft in the thief's history."""
    tx_hash = chain.tx("victim", "app", 0, *(("victim", "thief", 1, one) for one in (APE, KEPT)))
    chain.hand_on("thief", "fence")
    chain.pay("bank", "collector", 90 * ETHER)
    chain.buy("collector", "fence", 40 * ETHER)
    chain.cash_out("fence", 39 * ETHER)
    chain.pay("collector", "birch", 50 * ETHER)
    stage(world, chain)
    world.explorer.chain.tokens[APES] = Token(APES, "<b>APE", "Apes")
    know_by_hash(world)
    return to_hex(tx_hash)


def test_a_hash_leads_to_the_exchange_and_names_the_owner(world, theft, tmp_path):
    printed = world.run("crawl", "--seeds", theft, "--graph", "apes").stdout
    assert f"1 b APE #1 (0x5f5f5f5f) went to its new owner {hexed('collector')}" in printed
    assert set(world.asked_about("tokennfttx")) == {"thief", "fence", "collector"}
    assert "collector" not in world.asked_about("txlist")
    graph = world.workspace().graph("apes")
    summary = graph.summary
    assert [(one.owner, one.usd) for one in summary.exits] == [("Acorn", 78_000)]
    assert [(each.asset, each.usd) for each in summary.held[0].amounts] == [(KEPT_ID, None)]
    assert nodes_of(graph, "history")["collector"] is False
    edges = graph.edges(exact=True).filter(kind="erc721").select("asset", "amount", "traced")
    assert sorted(edges.rows()) == [*[(APE_ID, "1", "1")] * 3, (KEPT_ID, "1", "1")]
    assert sorted(world.sql("SELECT asset FROM readable_edges WHERE kind = 'erc721'")) == sorted(
        edges.select("asset").rows()
    )
    assert (KEPT_ID, 1) in world.sql("SELECT asset, amount FROM readable_outcomes")

    legs = world.workspace().path(hexed("thief"), hexed("hot"), "apes").legs
    assert (legs[0].asset, legs[-2].asset, legs[-2].rule) == (APE_ID, "ETH", "nft_sale")
    graph.evidence("Acorn", tmp_path / "letter")
    letter = " ".join((tmp_path / "letter/letter.html").read_text().split())
    assert f"<span>NFT</span> <code>1</code> <span>of</span> <code>{hexed('apes')}</code>" in letter
    assert "<b>APE" not in letter + graph.report(tmp_path / "report.html").read_text()


def test_a_bundle_and_a_refresh_keep_them(world, chain, theft, tmp_path, new_database):
    graph = world.workspace().crawl(theft)
    graph.save_bundle(tmp_path / "bundle")
    with Workspace(database_url=new_database(), offline=True) as empty:
        empty.load_bundle(tmp_path / "bundle")
        again = empty.crawl(theft)
        assert (again.complete, again.summary.sold_nfts) == (True, graph.summary.sold_nfts)
        files = [exported(g, tmp_path / n, features=False) for n, g in (("a", graph), ("b", again))]
        assert files[0]["edges.csv"] == files[1]["edges.csv"]
    chain.block += 300
    chain.buy("collector", "thief", 10 * ETHER, KEPT)  # by an approval, so it signs nothing
    stage(world, chain)
    (refreshed,) = world.workspace().refresh().graphs
    assert [one.asset for one in refreshed.graph.summary.sold_nfts] == [APE_ID, KEPT_ID]


def test_kinds_take_nfts_and_a_stored_graph_keeps_its_own(world, chain):
    chain.pay("seed", "mule", 10 * ETHER)
    chain.buy("mule", "seller", 10 * ETHER)
    stage(world, chain)
    without = crawl(world, kinds="normal,internal,token")
    assert "keeps its kinds" in world.run("crawl", "--seeds", hexed("seed")).stderr
    assert (world.workspace().graph().options, world.asked_about("tokennfttx")) == (
        without.options,
        [],
    )
    done = world.run("crawl", "--seeds", hexed("seed"), "--kinds", "normal,token,NFT", "--json")
    assert json.loads(done.stdout)["held"][0]["amounts"][0]["asset"] == APE_ID
    assert crawl(world, strategy="flow", kinds="all").options.kinds == without.options.kinds
    with pytest.raises(InputError, match="Only --strategy value follows NFTs"):
        crawl(world, strategy="flow", kinds="erc721")


def test_a_purchase_is_asked_about_once_and_an_unanswered_one_leaves_it_incomplete(world, chain):
    chain.pay("seed", "mule", 10 * ETHER)
    chain.tx("mule", "vault", 10 * ETHER)
    stage(world, chain)
    world.meddle = lambda query: query.get("action") == "token1155tx" and refusal("Unknown action")
    assert "lists no erc1155 transfers" in crawl(world).summary.problems[0].reason
    world.meddle = lambda query: None
    assert crawl(world).complete
    world.queries.clear()
    world.set_chain(chain, head=chain.block + 900)
    assert world.workspace().refresh().graphs[0].graph.complete
    assert world.asked_about("tokennfttx") == []


def test_a_false_empty_list_does_not_hide_a_sale(world, chain, theft):
    world.workspace().crawl(theft)
    chain.block += 300
    chain.buy("collector", "thief", 10 * ETHER, KEPT)
    stage(world, chain)
    empty = refusal([], "No transactions found")
    world.meddle = lambda query: query.get("action") == "tokennfttx" and empty
    assert world.workspace().refresh().graphs[0].failed
    world.meddle = lambda query: None
    assert len(world.workspace().refresh().graphs[0].graph.summary.sold_nfts) == 2


def test_imported_files_that_have_no_nfts_are_crawled_without_them(world, chain, tmp_path):
    chain.pay("seed", "mule", 10 * ETHER)
    chain.buy("mule", "seller", 10 * ETHER)
    chain.pay("stranger", "mule", 1, USDT)
    world.set_chain(chain)

    def crawl_files(name, *kinds):
        for kind in kinds:
            own = [world.explorer._row(row) for row in chain if row.kind == kind]
            (tmp_path / f"{kind}.json").write_text(json.dumps(own))
        workspace = world.workspace(offline=True)
        parties = [hexed(one) for one in ("seed", "mule", "market", "seller", "fees")]
        workspace.import_files([tmp_path / f"{kind}.json" for kind in kinds], parties)
        graph = workspace.crawl(hexed("seed"), graph=name)
        assert graph.complete, graph.summary.problems
        return graph.options.kinds[3:], named(graph.summary.held[0].address)

    assert crawl_files("without", *FUNGIBLE_KINDS) == ((), "seller")
    assert crawl_files("with", *FUNGIBLE_KINDS, Kind.ERC721) == (("erc721",), "mule")
