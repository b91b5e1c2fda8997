"""Moving about the page: search, links and Back, the keyboard, small screens and paper."""

import pytest
from playwright.sync_api import expect

from tests.scamgraph.web.browsing import (
    NARROW,
    cut_figures,
    focused,
    opened,
    search,
    serious_faults,
    settled,
)
from tests.scamgraph.web.cases import ETHER, THEFT, crawl_star, crawl_theft
from tests.support.world import hexed, pay


def crawl_phishers(world):
    numbers = [*range(430, 445), 43, 3]
    world.label("scam", source="tags", **{f"p{n}": f"Fake_Phishing{n}" for n in numbers})
    world.label("scam", source="web", p3="gifto.example")
    world.set_chain([pay(1, "seed", f"p{n}", ETHER) for n in numbers])
    return world.workspace().crawl([hexed("seed")], kinds="normal")


def test_search_finds_what_people_type(world, open_graph):
    page, three = open_graph(crawl_phishers(world)), hexed("p3")
    for typed, name in {
        "Fake_Phishing43": "p43",
        " fake_phishing3": "p3",
        "gifto.example": "p3",
        f"https://explorer.example/token/0x{'1' * 40}?a={three.upper()}": "p3",
        f"{three[:6]}…{three[-4:]}": "p3",
        f"{three[:7]}...{three[-5:]}": "p3",
    }.items():
        assert search(page, typed).locator(".subject").inner_text() == hexed(name), typed
    found = search(page, "hishing43").locator("tbody tr")
    assert (found.count(), found.first.locator("a").inner_text()) == (11, hexed("p43"))
    assert "Nothing on the trail" in search(page, "100%_\\(").inner_text()

    page.fill("#search", "Fake_Ph")
    page.get_by_role("option", name="All 17 matches").click()
    assert settled(page, "Fake_Ph").locator("tbody tr").count() == 17


def test_the_keyboard_walks_the_matches(world, open_graph):
    page = open_graph(crawl_phishers(world))
    page.keyboard.press("Tab")
    page.keyboard.type("Fake_Phishing44")
    expect(page.get_by_role("option")).to_have_count(5)
    assert not serious_faults(page)
    for key in ("ArrowUp", "ArrowDown", "ArrowDown", "ArrowDown", "ArrowUp", "Enter"):
        page.keyboard.press(key)
    settled(page, "Fake_Phishing441")
    page.keyboard.press("Escape")
    assert focused(page) == "search"


def test_every_view_has_a_link_and_back_keeps_the_place(world, open_graph):
    page = open_graph(crawl_star(world))
    box = page.get_by_role("link", name="250 addresses")
    box.focus()
    page.keyboard.press("Space")
    panel = settled(page, "250 addresses")
    assert "100 of 250 shown" in panel.inner_text()
    panel.get_by_role("button", name="Show more").press("Enter")
    expect(panel.locator("tbody tr")).to_have_count(250)
    page.keyboard.press("Tab")
    assert focused(page) == hexed("m149")

    far = panel.get_by_role("link", name=hexed("m20"))
    far.click()
    settled(page, hexed("m20")).locator(".hash a").first.click()
    settled(page, "Transaction")
    page.reload()
    assert hexed("m20") in settled(page, "Transaction").inner_text()
    page.go_back()
    settled(page, hexed("m20"))
    page.go_back()
    settled(page, "250 addresses")
    expect(far).to_be_in_viewport()
    assert focused(page) == hexed("m20")


def test_a_link_to_what_is_not_there_says_so(world, open_graph):
    page = open_graph(crawl_theft(world), f"#{hexed('earlier')}")
    assert "address is not on the trail" in settled(page).inner_text()
    start = page.url.partition("#")[0]
    for fragment, said in {
        "0x" + THEFT[-1].tx_hash.hex(): "transaction is not on the trail",
        "0x1234": "Nothing on the trail",
        "box/ETH/none": "no such box",
        "search/%E0": "Cannot show this",
    }.items():
        page.goto(f"{start}#{fragment}")
        expect(page.locator("#panel")).to_contain_text(said)


@pytest.mark.parametrize("size", [{}, NARROW], ids=["wide", "narrow"])
def test_the_panel_hides_nothing_that_can_be_reached_and_gives_the_focus_back(
    world, open_graph, size
):
    page = open_graph(crawl_theft(world), **size)
    link = page.locator(".flow").get_by_role("link", name="The thief")
    link.focus()
    assert not serious_faults(page)
    page.keyboard.press("Enter")
    settled(page, "The thief")
    assert not serious_faults(page)
    is_covered = """() => {
        const { left, top } = document.activeElement.getClientRects()[0];
        return !!document.activeElement.closest("header, main")
            && !!document.elementFromPoint(left + 2, top + 2)?.closest("#panel");
    }"""
    for _ in range(12):
        page.keyboard.press("Shift+Tab")
        assert not page.evaluate(is_covered)
    page.click("#search")
    page.get_by_role("button", name="Close").click()
    expect(link).to_be_focused()


def test_no_figure_is_cut_on_a_phone(world, open_graph):
    world.label("exchange", hot="An exchange with quite a long name")
    sums = (342_000 * ETHER, 2**200)
    world.set_chain([pay(1, *ends, n) for n in sums for ends in (("seed", "m"), ("m", "hot"))])
    page = open_graph(world.workspace().crawl([hexed("seed")]), **NARROW)
    expect(page.locator(".transfers")).to_contain_text("342,000.00")
    expect(page.locator(".legend")).to_be_visible()
    assert not cut_figures(page)
    assert "342,000.00" in opened(page, "m").inner_text()
    assert not cut_figures(page)
    assert page.evaluate("panel.scrollWidth <= panel.clientWidth")


def test_an_open_address_prints_with_its_path_and_otherwise_the_page_does(world, open_graph):
    page = open_graph(crawl_theft(world), **NARROW)
    opened(page, "hot")
    page.emulate_media(media="print")
    for shown in (page.locator("h1"), page.locator("#panel .path").first):
        expect(shown).to_be_visible()
    expect(page.locator("#totals")).to_be_hidden()
    assert page.evaluate("panel.scrollHeight <= panel.clientHeight")
    page.keyboard.press("Escape")
    expect(page.locator(".flow")).to_be_visible()
    assert page.pdf().startswith(b"%PDF")


def test_a_row_far_down_the_page_stays_in_its_place_beside_the_panel(world, open_graph):
    page = open_graph(crawl_star(world), viewport={"width": 1_120, "height": 700})
    page.locator("#held").get_by_role("button", name="Show more").click()
    link = page.locator("#held").get_by_role("link", name=hexed("m100"))
    link.scroll_into_view_if_needed()
    top = pytest.approx(link.bounding_box()["y"], abs=2)
    link.click()
    settled(page, hexed("m100"))
    assert link.bounding_box()["y"] == top
    page.keyboard.press("Escape")
    assert link.bounding_box()["y"] == top

    link.click()
    settled(page, hexed("m100"))
    page.go_back()
    expect(page.locator("#panel")).to_be_hidden()
    assert link.bounding_box()["y"] == top

    link.click()
    settled(page, hexed("m100"))
    page.reload()
    settled(page, hexed("m100"))
    link.wait_for()
    page.keyboard.press("Escape")
    expect(link).to_be_focused()
