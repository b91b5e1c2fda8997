"""The page keeps the reader's place, and says what its figures are."""

import csv
import re

from msgspec.structs import replace
from playwright.sync_api import expect

from ingest.tokens import Token
from tests.scamgraph.web.browsing import on_every_screen_and_page, opened, saved, search, settled
from tests.scamgraph.web.cases import ETHER, USDT, crawl_star, crawl_theft, set_prices
from tests.support.world import address, hexed, pay

# In points, as the letters are scaled by a zoom or by a chart's frame.
_SMALLEST_PRINT = """() => Math.min(...[...document.querySelectorAll("main *")]
  .filter((node) => node.checkVisibility() && node.firstChild?.nodeType === Node.TEXT_NODE)
  .filter((node) => node.tagName !== "title")
  .map((node) => parseFloat(getComputedStyle(node).fontSize) * 0.75
    * (node.getScreenCTM?.().a ?? node.currentCSSZoom)))"""


@on_every_screen_and_page
def test_typing_and_going_back_keep_the_place(world, open_graph):
    page = open_graph(crawl_star(world))
    page.locator("#held").get_by_role("button", name="Show more").click()
    link = page.locator("#held").get_by_role("link", name=hexed("m100"))
    link.wait_for()
    page.locator(".charts").wait_for()
    page.locator("#totals").get_by_role("link", name="traced").click()
    link.scroll_into_view_if_needed()
    place = page.evaluate("scrollY")
    page.evaluate("document.getElementById('search').focus({ preventScroll: true })")
    page.keyboard.type("0x5f5f")
    expect(page.get_by_role("option").first).to_be_visible()
    assert page.evaluate("scrollY") == place
    page.keyboard.press("Escape")

    link.click()
    settled(page, hexed("m100"))
    page.evaluate("history.back()")
    expect(page.locator("#panel")).to_be_hidden()
    expect(link).to_be_in_viewport()
    page.evaluate("history.back()")
    expect(page.locator("#totals")).to_be_in_viewport()


@on_every_screen_and_page
def test_panels_and_lists_account_for_the_money_once(world, open_graph):
    set_prices(world)
    world.label("exchange", hot="Acorn 1")
    start = replace(pay(2, "one", "a", 4 * ETHER), tx_hash=bytes.fromhex("c6bdf5" + "0" * 58))
    passed_on = [pay(3 + n, *ends, 4 * ETHER) for n, ends in enumerate(["ab", "bc"])]
    to_deposit = [pay(6, "c", "deposit", 4 * ETHER), pay(6, "two", "deposit", ETHER)]
    crumbs = [pay(2, "one", name, 1_000) for name in "bc"]  # so that all three are of one hop
    rest = [pay(7, "deposit", "hot", 5 * ETHER), pay(1, "victim", "idle", 3 * ETHER)]
    world.set_chain([start, *crumbs, *passed_on, *to_deposit, *rest])
    page = open_graph(world.crawl("one", "two", "idle"))

    assert "Transaction" in search(page, "0xc6bdf5").inner_text()
    assert re.search(r"\d\d:\d\d UTC", page.inner_text("#panel"))
    said = opened(page, "idle").inner_text()
    assert re.search(r"in no outcome\s+\$6,000.*No traced value has left it", said, re.S)
    assert "Path of its largest traced ETH receipt" in opened(page, "c").inner_text()
    page.keyboard.press("Escape")
    shared = page.locator("#shared-deposits tbody tr")
    expect(shared).to_have_text([re.compile(rf"{hexed('deposit')}.*2\$10,000")])
    page.locator(".flow").get_by_role("link", name="3 addresses").click()
    listed = settled(page, "3 addresses").locator("td data").all_inner_texts()
    assert listed[0] == "4.00"
    assert set(listed[1:]) <= {"0", "<0.0001"}


@on_every_screen_and_page
def test_no_path_is_called_that_of_a_traced_receipt_where_nothing_was_traced(world, open_graph):
    world.set_chain([pay(5, "seed", "mule", ETHER), pay(1, "mule", "earlier", ETHER)])
    said = opened(open_graph(world.crawl(strategy="bfs")), "earlier").inner_text()
    assert "though it got no traced value" in said
    assert "receipt" not in said


@on_every_screen_and_page
def test_a_saved_exit_has_symbols_and_days_and_no_chart_is_empty(world, open_graph):
    set_prices(world)
    world.label("exchange", hot="Acorn 1")
    world.label("dex", swap="Swift")
    coin = Token(address("coin"), '=A,"B";=C', "Coin", 0)
    world.set_chain(
        [
            pay(1, "seed", "hot", 5, asset=coin.address),
            pay(2, "seed", "swap", ETHER, tx=1),
            pay(2, "swap", "hot", 2_000 * 10**6, asset=USDT, tx=1),
        ],
        tokens={coin.address: coin},
    )
    page = open_graph(world.crawl(tokens=[hexed("coin"), "0x" + USDT.hex()]))
    rows = list(csv.DictReader(saved(page, "as CSV").read_text().splitlines()))
    assert [(row["symbol"].split()[0], row["usd_as_of"]) for row in rows] == [
        ("USDT", rows[0]["time"][:10]),
        ("'=A,\"B\";'=C", ""),
    ]
    tabs = page.locator("#tabs button")
    expect(tabs.filter(has_text="USDT")).to_be_visible()
    for tab in tabs.all():
        tab.click()
        assert page.locator(".flow .box").count() >= 2
        assert page.locator(".timeline").count() <= page.locator(".timeline .line").count()


def test_print_is_large_enough_to_read(world, open_graph):
    page = open_graph(crawl_theft(world), viewport={"width": 1_600, "height": 900})
    page.locator(".charts").wait_for()
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 965, "height": 700})  # letter paper, on its side
    assert page.evaluate(f"() => (onbeforeprint(), ({_SMALLEST_PRINT})())") >= 7.5
