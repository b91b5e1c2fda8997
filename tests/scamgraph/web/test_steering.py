"""The live page's jobs, when they are limited, stopped or lost sight of; its forms and files."""

import re
import threading
from zipfile import ZipFile

import pytest
from playwright.sync_api import expect

from ingest.errors import QuotaSpentError
from scamgraph.jobs import growing
from scamgraph.server.wording import for_the_page
from tests.scamgraph.web.browsing import cut_figures, on_every_screen, opened, saved, settled
from tests.scamgraph.web.cases import ETHER, THEFT, crawl_theft, set_prices
from tests.scamgraph.web.test_casework import crawl_lead
from tests.support.world import hexed, pay

RELAYS = ["seed", *(f"m{n}" for n in range(9))]


@pytest.fixture
def hang(world, serve):
    """Makes a long trail, and an explorer that never answers about one of its addresses."""
    ended = threading.Event()

    def hang_at(name):
        world.set_chain([pay(n + 1, RELAYS[n], RELAYS[n + 1], ETHER) for n in range(9)])
        world.meddle = lambda query: query.get("address") == hexed(name) and not ended.wait(200)

    yield hang_at
    ended.set()


def trace(page, seeds, calls=""):
    page.get_by_label("Addresses or").fill(seeds)
    page.get_by_label("Stop after this many calls").fill(calls)
    page.get_by_role("button", name="Start the trace").click()


@on_every_screen
def test_a_mark_is_changed_from_what_it_was(world, serve, open_page):
    crawl_theft(world).mark(hexed("mule"), "service", name="Desk", note="Rang")
    page = open_page(serve().url)
    panel = opened(page, "mule")
    panel.get_by_text("Change the mark").click()
    expect(panel.get_by_label("The service's name")).to_have_value("Desk")
    panel.get_by_role("combobox").select_option("stop")
    panel.get_by_role("button", name="Mark it").click()
    expect(panel.locator(".mark")).to_contain_text("Marked “stop”. Rang")


@on_every_screen
def test_a_trace_with_no_limit_speaks_of_none_and_stops_while_the_explorer_hangs(
    world, serve, hang, open_page, monkeypatch
):
    monkeypatch.setattr(growing, "FIRST_ROUND_CALLS", 8)
    hang("m6")
    page = open_page(serve().url)
    trace(page, hexed("seed"))
    expect(page.locator("#incomplete")).to_contain_text("has not come to them yet")
    while "m6" not in world.asked_about():
        page.wait_for_timeout(50)
    page.get_by_role("button", name="Stop").click()
    expect(page.locator("#job")).to_contain_text("Stopped")
    assert "budget" not in page.inner_text("main")
    expect(page.get_by_label("more calls")).to_have_value("")


@on_every_screen
def test_a_reload_and_an_early_stop_still_lead_to_the_new_graph(world, serve, hang, open_page):
    world.crawl("stranger", graph="older")
    hang("m1")
    page = open_page(serve().url + "#trace")
    trace(page, hexed("seed"))
    while "m1" not in world.asked_about():
        page.wait_for_timeout(50)
    page.reload()
    page.get_by_role("button", name="Stop").click()
    expect(page.locator(".title")).to_contain_text(hexed("seed"))
    expect(page.locator("h1")).to_contain_text("Incomplete")


@on_every_screen
def test_going_on_keeps_the_limit(world, serve, hang, open_page):
    hang("nobody")
    page = open_page(serve().url)
    trace(page, hexed("seed"), "7")
    expect(page.locator("#incomplete")).to_contain_text("The budget of 7 calls is spent")
    expect(page.get_by_label("more calls")).to_have_value("7")
    page.get_by_role("button", name="Go on tracing").click()
    while len(world.queries) == 7:
        page.wait_for_timeout(50)
    expect(page.locator("#job")).to_contain_text("Done, in 7 calls. The graph is incomplete")
    assert len(world.queries) == 14
    assert not cut_figures(page)


@on_every_screen
def test_a_form_outlasts_a_redraw_that_follows_a_failed_request(world, serve, open_page):
    graph = crawl_theft(world)
    page = open_page(serve().url + "#path")
    expect(settled(page, "Find a path")).to_contain_text("It goes by the open graph, theft")
    page.get_by_label("From", exact=True).fill("0xabc")
    page.get_by_label("From", exact=True).blur()
    page.evaluate(
        """() => {
        const real = fetch;
        fetch = async (url, options) => {
            if (!url.includes("/api/status")) return real(url, options);  // a chart may still load
            fetch = real;
            throw new TypeError();
        };
        document.querySelector("#panel form").id = "old";
    }"""
    )
    expect(page.locator("#job")).to_contain_text("does not answer")
    graph.mark(hexed("mule"), "stop")
    expect(page.locator("#marks")).to_be_attached()
    expect(page.locator("#old, #job:not([hidden])")).to_have_count(0)
    expect(page.get_by_label("From", exact=True)).to_have_value("0xabc")


def test_charts_that_failed_to_load_are_asked_for_again(world, serve, open_page):
    crawl_theft(world)
    page = open_page(serve().url)
    page.add_init_script(
        """const real = fetch;
        fetch = (url, options) => {
            if (!url.includes("/charts")) return real(url, options);
            fetch = real;
            return Promise.reject(new TypeError());
        };"""
    )
    page.reload()
    expect(page.locator("#charts")).to_contain_text("does not answer")
    page.evaluate("location.hash = '#box/ETH/none'")
    expect(page.locator("#panel")).to_contain_text("The chart has no such box")


@on_every_screen
def test_a_followed_lead_is_no_longer_said_to_be_in_no_total(world, serve, open_page):
    crawl_lead(world)
    page = open_page(serve().url)
    expect(page.locator("#calls")).to_contain_text("in no total")
    page.get_by_role("button", name="Follow this lead").click()
    expect(page.locator("#leads")).to_contain_text("now in the totals")
    expect(page.locator("#calls")).not_to_contain_text("in no total")


@on_every_screen
def test_dead_ends_are_followed(world, serve, open_page):
    set_prices(world)
    world.label("exchange", hot="Acorn 1")
    route = ["seed", "back", "far", "hot"]
    world.set_chain(
        [pay(1, "back", "seed", ETHER), *(pay(n + 2, *route[n : n + 2], ETHER) for n in range(3))]
    )
    world.crawl(max_hops=1)
    page = open_page(serve().url)
    for said, job in (("Went back to a payer", "Marking"), ("Went on past the last", "Tracing")):
        row = page.locator("#dead-ends tr", has_text=said)
        row.get_by_role("button", name="Follow this dead end").click()
        expect(page.locator("#job")).to_contain_text(re.compile(f"{job}.*Done"))
    assert world.workspace().graph().options.max_hops == 2
    assert [mark.kind for mark in world.workspace().graph().marks()] == ["follow"]


@on_every_screen
def test_an_unknown_graph_lists_the_others_and_no_error_names_a_flag(world, serve, open_page):
    read_at = crawl_theft(world).stored.tip.seen_at
    page = open_page(serve().url + "&graph=<mistyped>")
    expect(page.locator("h1")).to_have_text("There is no graph “<mistyped>”")
    expect(page.locator("tbody tr")).to_contain_text("$200,000")
    expect(page.locator("tbody tr")).to_contain_text(f"{read_at:%Y-%m-%d %H:%M} UTC")
    trace(page, f"{hexed('seed')} 0x{THEFT[0].tx_hash.hex()}")
    expect(page.get_by_role("alert")).to_contain_text("Crawl them apart.")
    assert not cut_figures(page)
    page.get_by_role("link", name="theft").click()
    expect(page.locator("h1")).to_contain_text("theft")


def test_messages_lose_the_flags_that_the_page_cannot_pass(world):
    quota = QuotaSpentError("it", world.crawl().stored.tip.seen_at)
    assert for_the_page(quota).endswith(" UTC.")
    for message, plain in {
        "Too long; raise --max-history, or label it.": (
            "Too long; the command line has an option for this."
        ),
        "The limit (--max-addresses) hides 5%.": "The limit hides 5%.",
        "No index. Pass --since to scan.": "No index. The command line has an option for this.",
        "  scamgraph crawl --chain base --seeds 0x1:0x2": "  0x1:0x2",
        "There is no graph 'a'; there are my--case.": "There is no graph 'a'; there are my--case.",
        "None serves it. Pass --rpc URL.": "None serves it. Pass --rpc URL.",
    }.items():
        assert for_the_page(message) == plain


@on_every_screen
def test_the_graph_and_the_report_are_those_of_the_commands(world, serve, open_page, tmp_path):
    graph = crawl_theft(world)
    page = open_page(serve().url)
    world.queries.clear()
    page.get_by_role("link", name="Export").click()
    report = graph.report(tmp_path / "report.html")
    assert saved(page, "Save the report").read_bytes() == report.read_bytes()
    for format in ("csv", "graphml"):
        page.get_by_label("Format").select_option(format)
        written = graph.export(tmp_path / format, format=format, features=False)
        with ZipFile(saved(page, "Save the graph")) as archive:
            assert {n: archive.read(n) for n in archive.namelist()} == {
                file.name: file.read_bytes() for file in written
            }
    assert not world.queries
