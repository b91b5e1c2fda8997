"""What only the live page does, in a browser."""

import threading

from playwright.sync_api import expect

from scamgraph.jobs import growing
from tests.scamgraph.web.browsing import NARROW, cut_figures, serious_faults
from tests.scamgraph.web.cases import ETHER, crawl_theft
from tests.support.world import hexed, pay


def test_a_trace_starts_from_a_hash_and_is_seen_to_grow(world, serve, open_page, monkeypatch):
    monkeypatch.setattr(growing, "FIRST_ROUND_CALLS", 8)
    names = ["victim", "seed", *(f"m{n}" for n in range(9))]
    chain = [pay(n + 1, names[n], names[n + 1], ETHER) for n in range(10)]
    world.set_chain(chain)
    world.workspace().crawl([hexed("victim")], max_hops=1).remove()  # the store knows the hash
    going_on = threading.Event()
    world.meddle = lambda query: query.get("address") == hexed("m7") and not going_on.wait(60)

    page = open_page(serve().url, **NARROW)
    page.get_by_label("Addresses or").fill("/etc/hosts")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("neither an address nor")
    assert not serious_faults(page)
    page.get_by_label("Addresses or").fill(
        "https://explorer.example/tx/0x" + chain[0].tx_hash.hex()
    )
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_contain_text("Incomplete")
    expect(page.locator("#job")).to_contain_text("addresses read")
    going_on.set()
    expect(page.locator("#job")).to_contain_text("Done")
    expect(page.locator("h1")).to_contain_text("Complete")
    assert "11 addresses" in page.inner_text(".title")
    assert not serious_faults(page) + cut_figures(page)


def test_an_incomplete_graph_is_finished_under_an_open_panel(world, serve, open_page):
    crawl_theft(world, max_calls=6)
    page = open_page(f"{serve().url}#{hexed('cold')}")
    expect(page.locator("#panel")).to_contain_text("not on the trail")
    page.get_by_label("more calls").clear()
    page.get_by_role("button", name="Go on tracing").click()
    expect(page.locator("#panel h2")).to_have_text("Birch 1")
    expect(page.locator("#calls")).to_contain_text("Birch")


def test_it_goes_to_another_graph(world, serve, open_page):
    crawl_theft(world)
    world.crawl("holder", graph="a later one")
    page = open_page(serve("theft").url)
    page.get_by_role("link", name="Graphs").click()
    page.get_by_role("link", name="a later one").click()
    expect(page.locator("h1")).to_contain_text("a later one")


def test_the_openapi_page_needs_no_internet(serve, open_page):
    page = open_page(serve().url.replace("/?", "/docs?"))
    page.get_by_text("/api/status", exact=True).click()
    expect(page.get_by_text('"is_running"').first).to_be_visible()
