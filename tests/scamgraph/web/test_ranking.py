"""The scores of `classify` in the file and on the live page."""

from playwright.sync_api import expect

from tests.scamgraph.classify.gangs import crawl_theft, members
from tests.scamgraph.web.browsing import NARROW, cut_figures, serious_faults


def test_the_ranking_is_shown_as_an_inference(world, open_graph):
    graph = crawl_theft(world)
    first = graph.classify(members("red")[:6]).rows[0]
    page = open_graph(graph, **NARROW)
    expect(page.locator("#ranking")).to_contain_text("An inference, not evidence")
    expect(page.locator("#ranking tbody tr").first).to_contain_text(first.reasons[1])
    assert not serious_faults(page) + cut_figures(page)
    page.locator("#ranking").get_by_role("link", name=first.address).click()
    expect(page.locator("#panel")).to_contain_text(
        f"Number 1 in this graph, score {first.score:.2f}"
    )


def test_the_live_page_ranks_and_reads_no_file(world, serve, open_page, tmp_path):
    graph, reds = crawl_theft(world), members("red")
    (tmp_path / "known.txt").write_text(reds[0])
    page = open_page(serve().url)
    page.get_by_role("link", name="Rank the addresses").click()
    page.get_by_label("Addresses that you know").fill(str(tmp_path / "known.txt"))
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("is not an address")
    page.get_by_label("Addresses that you know").fill(" ".join(reds[:6]))
    page.keyboard.press("Enter")
    expect(page.locator("#ranking")).to_contain_text("learned from 6 known scams")
    expect(page.locator("#ranking tbody tr").first).to_contain_text(graph.ranking().rows[0].address)
    expect(page.locator("#panel")).to_be_hidden()
