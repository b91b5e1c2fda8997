"""Marks, leads, crews, paths, events and bridges in the page."""

import re
from zipfile import ZipFile

import msgspec
from playwright.sync_api import expect

from ingest.address import parse_address
from ingest.receipt import ReceiptLogs
from tests.ingest.bridges.logs import ACROSS, across
from tests.scamgraph.web.browsing import NARROW, cut_figures, opened, serious_faults, settled
from tests.scamgraph.web.cases import ETHER, THEFT, crawl_theft, set_prices
from tests.support.world import address, hexed, pay

NOTE = "<img src=x onerror=alert(1)> Cleared by phone"


def crawl_lead(world):
    set_prices(world)
    world.label("exchange", hot="Acorn 1")
    world.set_chain(
        [
            pay(1, "stranger", "rich", 50_000 * ETHER),
            pay(2, "seed", "rich", 100 * ETHER),
            pay(3, "rich", "heir", 100 * ETHER),
            pay(4, "heir", "hot", 100 * ETHER),
        ]
    )
    return world.workspace().crawl([hexed("seed")])


def test_a_mark_is_made_with_the_keyboard_and_the_graph_follows(world, serve, open_page):
    crawl_theft(world)
    page = open_page(serve().url)
    panel = opened(page, "mule")
    panel.get_by_text("Mark this address").press("Enter")
    for key in ("Tab", *["ArrowDown"] * 3, "Tab", *"Desk", "Tab", *"Rang", "Enter"):
        page.keyboard.press(key)
    expect(panel.locator(".mark")).to_contain_text("Marked “service”. Rang")
    expect(page.locator("#exits")).to_contain_text("Desk")
    expect(page.locator("#calls")).not_to_contain_text("Acorn")
    expect(panel).to_be_focused()
    assert not serious_faults(page)
    panel.get_by_role("button", name="Remove the mark").click()
    expect(page.locator("#calls")).to_contain_text("Acorn")
    assert not world.workspace().graph().marks()


def test_an_innocent_mark_is_shown_and_takes_away_what_accuses(world, open_graph):
    world.label("scam", source="gossip", mule="Fake_Phishing1")
    page = open_graph(crawl_theft(world).mark(hexed("mule"), "innocent", note=NOTE), **NARROW)
    expect(page.locator("#marks")).to_contain_text(NOTE)
    assert not cut_figures(page)
    said = opened(page, "mule").inner_text()
    assert NOTE in said
    assert not re.search("gossip|Phishing|Possible mule|No list names it", said)


def test_a_lead_stands_apart_from_the_totals(world, open_graph):
    page = open_graph(crawl_lead(world))
    expect(page.locator("#leads")).to_contain_text("could be a stranger's withdrawal")
    assert re.search(r"mingled with other money\s+100.0%\s+\$200,000", page.inner_text("#totals"))
    assert hexed("heir") in opened(page, "rich").inner_text()


def test_a_lead_is_followed_from_the_page(world, serve, open_page):
    crawl_lead(world)
    page = open_page(serve().url)
    page.get_by_role("button", name="Follow this lead").click()
    expect(page.locator("#calls")).to_contain_text("$200,000")
    path = opened(page, "hot").locator(".path").first.locator(".stop a")
    expect(path).to_have_text([hexed(name) for name in ("seed", "rich", "heir", "hot")])


def test_crews_are_shown_with_their_grounds(world, open_graph):
    set_prices(world)
    world.label("exchange", hot="Acorn 1")
    paid = [pay(1, seed, "deposit", ETHER) for seed in ("one", "two")]
    world.set_chain([*paid, pay(2, "deposit", "hot", 2 * ETHER), pay(3, "lone", "hot", ETHER)])
    page = open_graph(world.workspace().crawl([hexed(seed) for seed in ("one", "two", "lone")]))
    crews = page.locator("#crews")
    crews.get_by_text("The grounds").click()
    expect(crews.locator("a")).to_have_text([hexed(name) for name in ("deposit", "one", "two")])


def test_a_crew_s_sums_with_no_price_say_so(world, open_graph):
    world.label("exchange", hot="Acorn 1")
    paid = [pay(1, seed, "deposit", ETHER) for seed in ("one", "two")]
    world.set_chain([*paid, pay(2, "deposit", "hot", 2 * ETHER)])
    crews = open_graph(world.crawl("one", "two")).locator("#crews")
    crews.get_by_text("The grounds").click()
    expect(crews.locator(".ends td.number")).to_have_text(["no price"] * 2)


def test_a_bridge_says_where_the_money_went_on(world, open_graph):
    world.set_chain([pay(10, "seed", parse_address(ACROSS), 2 * ETHER)])
    logs = [across(address("seed"), address("there"), 2 * ETHER)]
    world.meddle = lambda query: (
        "txhash" in query
        and {
            "id": 1,
            "result": msgspec.to_builtins(ReceiptLogs(query["txhash"], logs)),
        }
    )
    page = open_graph(world.workspace().crawl([hexed("seed")]), **NARROW)
    said = page.locator("details.service", has_text="Across").inner_text()
    assert f"2.00 ETH went by Across to arbitrum, for {hexed('there')}" in said
    assert "waits on arbitrum" in page.inner_text("#case")  # which no provider serves here
    assert not cut_figures(page)


def test_a_path_is_asked_for_and_events_are_read(world, serve, open_page):
    crawl_theft(world)
    world.set_chain([*THEFT, pay(1_500, "holder", "fog", 30 * ETHER)], head=2_000)
    world.workspace().refresh()
    page = open_page(serve().url)
    opened(page, "seed").get_by_role("link", name="Find a path from it").click()
    settled(page, "Find a path").get_by_label("To", exact=True).fill(hexed("deposit"))
    page.keyboard.press("Enter")
    stops = page.locator("#panel .stop a")
    expect(stops).to_have_text([hexed(name) for name in ("seed", "mule", "deposit")])
    assert "Traced value went the whole way" in page.inner_text("#panel")
    page.get_by_label("To", exact=True).fill("0x12")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("is not an address")
    page.get_by_role("link", name="Events").click()
    assert "New money reached Fog" in settled(page, "Events").inner_text()
    assert not serious_faults(page)


def test_the_saved_evidence_is_that_of_the_command(world, serve, open_page, tmp_path):
    written = crawl_theft(world).evidence("Acorn", tmp_path / "evidence")
    page = open_page(serve().url)
    acorn = page.locator("details.service", has_text="Acorn")
    with page.expect_download() as download:
        acorn.get_by_role("button", name="Save the evidence").click()
    with ZipFile(download.value.path()) as saved:
        assert saved.namelist() == [file.name for file in written]
        tables = [file for file in written if file.suffix == ".csv"]
        assert tables
        assert all(saved.read(file.name) == file.read_bytes() for file in tables)
