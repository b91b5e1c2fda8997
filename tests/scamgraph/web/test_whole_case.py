"""Losses, freezes, victims, notes, links, other chains and NFTs in the page."""

import re
from zipfile import ZipFile

from playwright.sync_api import expect

from ingest.address import to_hex
from ingest.tokens import Token
from scamgraph.demo.node_calls import ExplorerWithNode
from tests.graphgen.test_nfts import APE, APES, Market
from tests.graphgen.test_patterns import Chain
from tests.graphgen.value_rules import DOLLAR, ETHER, USDT
from tests.scamgraph.casework.cases import crawl, stage
from tests.scamgraph.casework.test_freezes import freeze
from tests.scamgraph.web.browsing import (
    NARROW,
    cut_figures,
    on_every_screen,
    opened,
    saved,
    serious_faults,
    settled,
)
from tests.scamgraph.web.cases import crawl_theft
from tests.support.chains import ARBITRUM, MAINNET, contract, theft_over_three_chains
from tests.support.transactions import know_by_hash
from tests.support.world import address, hexed


@on_every_screen
def test_from_a_victim_s_own_address_to_a_freeze_request(world, serve, open_page):
    chain = Chain()
    chain.pay("hot", "me", ETHER)
    chain.pay("hot", "me", 9_000 * DOLLAR, USDT)
    chain.block += 3_000
    chain.tx("runner", "drainer", 0, ("me", "thief", 9_000 * DOLLAR, USDT))
    chain.pay("thief", "parked", 9_000 * DOLLAR, USDT)
    stage(world, chain)
    world.explorer.chain.contracts = {address("drainer")}
    world.explorer = ExplorerWithNode(world.explorer.chain)
    know_by_hash(world)
    page = open_page(serve().url)
    page.get_by_label("The wallet that was robbed").fill(hexed("me"))
    page.get_by_role("button", name="Find its losses").click()
    expect(page.locator("main")).to_contain_text("Taken through an approval")
    assert not cut_figures(page)
    page.get_by_role("button", name="Trace it").click()
    expect(page.locator("#freezes")).to_contain_text(hexed("parked"))
    expect(page.locator("h1")).to_contain_text("losses-")
    expect(page.locator("#victims")).to_contain_text(hexed("me"))
    assert not serious_faults(page) + cut_figures(page)
    with ZipFile(saved(page, "Save the freeze request to Tether")) as request:
        assert hexed("parked") in request.read("letter.html").decode()
    assert hexed("me") in saved(page, "Save the victims").read_text()


def test_freezes_victims_first_gas_and_notes_are_shown(world, open_graph):
    chain = Chain()
    chain.pay("hot", "seed", ETHER)
    chain.pay("victim", "seed", 30_000 * DOLLAR, USDT)
    chain.pay("seed", "parked", 19_000 * DOLLAR, USDT)
    stage(world, chain)
    freeze(world, "parked")
    world.workspace().note(hexed("parked"), name="<i>Vault", note="Ask Tether")
    world.workspace().note(hexed("stranger"), note="Of another case")
    page = open_graph(crawl(world, "seed"), **NARROW)
    expect(page.locator("#freezes .badge")).to_have_text(["frozen", "not frozen"])
    expect(page.locator("#victims")).to_contain_text("$30,000")
    expect(page.locator("#funders")).to_contain_text("Acorn (exchange)")
    expect(page.locator(".card", has_text="“<i>Vault”")).to_have_count(1)
    assert not cut_figures(page)
    assert "Ask Tether" in opened(page, "parked").inner_text()
    assert "Of another case" not in page.content()


def test_a_note_is_taken_and_an_ens_name_is_said_to_be_one(world, serve, open_page):
    crawl_theft(world)
    page = open_page(serve().url)
    panel = opened(page, "mule")
    panel.get_by_text("Name it, or add a note").click()
    panel.get_by_label("Your name for it").fill("Runner")
    page.keyboard.press("Enter")
    expect(panel.locator("h2")).to_have_text("“Runner”")
    assert not world.workspace().graph().marks()
    page.get_by_role("link", name="New trace").click()
    settled(page, "New trace").get_by_label("ENS names").fill("thief.eth")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("is an ENS name")


def test_the_other_chains_of_a_case_are_reached_and_steered(chains, open_page, tmp_path):
    theft_over_three_chains(chains)
    graph = chains.crawl()
    assert "Cedar</strong> <small>exchange, on optimism" in graph.report(
        tmp_path / "report.html"
    ).read_text("utf-8")
    with chains.workspace().serve("case") as server:
        page = open_page(server.url)
        expect(page.locator("#case tr.exchange")).to_contain_text("$180,000")
        page.get_by_role("link", name="arbitrum", exact=True).click()
        expect(page.locator("#calls")).to_contain_text("Birch")
        expect(page.locator(".card", has_text="Birch")).to_have_count(1)
        panel = opened(page, "second")
        panel.get_by_text("Mark this address").click()
        panel.get_by_role("combobox").select_option("stop")
        panel.get_by_role("button", name="Mark it").click()
        expect(page.locator("#calls")).not_to_contain_text("Birch")
        expect(page.locator("#job")).to_contain_text("Done")
        page.get_by_role("link", name="case on mainnet").click()
        expect(page.locator("#case tr.service")).to_contain_text("$180,000")
        assert not serious_faults(page)
        assert page.request.get(server.url.replace("/?", "/chains/base/?")).status == 400
        page.close()


def test_a_link_is_made_removed_and_made_from_a_lead(chains, open_page):
    chains.label(ARBITRUM, "exchange", birch="Birch")
    chains.pay(MAINNET, 1, "victim", "seed", 50)
    paid_in = chains.pay(MAINNET, 10, "seed", contract(MAINNET, "Relay"), 50)
    paid_out = chains.pay(ARBITRUM, 11, "solver", "seed", 49.9)
    chains.pay(ARBITRUM, 12, "seed", "birch", 49.9)
    chains.crawl()
    with chains.workspace().serve("case") as server:
        page = open_page(f"{server.url}#link/{to_hex(paid_in.tx_hash)}")
        page.get_by_label("paid it out").fill(f"arbitrum:{to_hex(paid_out.tx_hash)}")
        page.get_by_label("Why").fill("Relay's own site")
        page.keyboard.press("Enter")
        expect(page.locator("#links")).to_contain_text("Relay's own site")
        expect(page.locator("#job")).to_contain_text("Done")
        expect(page.locator("#case")).to_contain_text("Birch")
        page.get_by_role("button", name="Remove the link").click()
        expect(page.locator("#case")).not_to_contain_text("Birch")
        expect(page.locator("#job")).to_contain_text(re.compile("Removing.*Done"))
        page.locator("#case").get_by_role("button", name="Follow this lead").click()
        expect(page.locator("#case")).to_contain_text("Birch")
        page.close()


def test_an_nft_goes_by_its_collection_and_id(world, open_graph):
    chain = Market()
    theft = chain.tx("victim", "app", 0, ("victim", "thief", 1, APE))
    chain.hand_on("thief", "fence")
    stage(world, chain)
    world.explorer.chain.tokens[APES] = Token(APES, "APE", "Apes")
    know_by_hash(world)
    page = open_graph(world.workspace().crawl([to_hex(theft)], graph="apes"))
    expect(page.locator(".sum text")).to_have_text(["APE #1"] * 2)
    expect(page.locator("#held")).to_contain_text("APE #1")
