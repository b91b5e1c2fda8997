"""What the page says, in a browser."""

import csv
import re

import pytest
from playwright.sync_api import expect

from ingest.errors import InputError
from ingest.tokens import Token
from scamgraph.demo.chain import make_chain
from scamgraph.demo.pipeline import demo_workspace
from scamgraph.web.report import selection
from tests.scamgraph.web.browsing import opened, search, serious_faults, settled
from tests.scamgraph.web.cases import (
    ETHER,
    THEFT,
    crawl_star,
    crawl_theft,
    random_graphs,
    set_prices,
)
from tests.support.world import address, hexed, pay

HOSTILE = [
    "</script><script>alert(1)</script>",
    "<img src=x onerror=alert(2)>",
    "<!--<script>",
    "\"'><svg onload=alert(3)>{{ 7*7 }}",
    "=HYPERLINK(1)[red]x[/red]",
]


def map_hexed(*names):
    return [hexed(name) for name in names]


def test_the_first_screen_says_where_the_money_went_and_whom_to_call(world, open_graph):
    graph = crawl_theft(world)
    for has_scripts in (False, True):
        size = {"width": 1280, "height": 720}
        page = open_graph(graph, java_script_enabled=has_scripts, viewport=size)
        calls = page.locator("#calls")
        assert re.search(r"Left the seeds\s+\$200,000", page.inner_text("#totals"))
        assert re.search(r"Acorn\s+1\s+\$70,000\s+35.00 ETH", calls.inner_text())
        assert re.search(r"Birch\s+0\s+\$20,000\s+20,000.00 USDT", calls.inner_text())
        assert "Fog: $40,000 20.00 ETH" in calls.inner_text()
        assert sum(calls.bounding_box()[key] for key in ("y", "height")) < size["height"]
    assert page.locator("#incomplete, #left-out").count() == 0

    boxes = page.locator(".charts .box")
    boxes.first.wait_for()
    left = {box.locator("title").text_content(): box.bounding_box()["x"] for box in boxes.all()}
    assert left["The thief: 100.00 ETH"] < left["Acorn: 35.00 ETH"] == left["Fog: 20.00 ETH"]
    assert "Swapped, or handed on by a contract: 10.00 ETH" in left
    assert "Went into mixers20.00" in page.locator(".legend").text_content()
    page.get_by_role("button", name="USDT", exact=True).click()
    assert "Birch: 20,000.00 USDT" in boxes.locator("title").all_text_contents()


def test_an_exit_lists_its_deposits_once_and_saves_them(world, open_graph):
    page = open_graph(crawl_theft(world))
    acorn = page.locator("details.service", has_text="Acorn")
    paid_in = ["0x" + t.tx_hash.hex() for t in THEFT if t.receiver == address("deposit")]
    acorn.locator(".transfers tbody tr").first.wait_for()
    rows = acorn.locator(".transfers tbody tr").all_inner_texts()
    assert all(hexed("deposit") in row and "(inferred)" in row for row in rows)
    assert [re.search("0x[0-9a-f]{64}", row)[0] for row in rows] == paid_in
    with page.expect_download() as download:
        acorn.get_by_role("button", name="CSV").click()
    saved = list(csv.DictReader(download.value.path().read_text().splitlines()))
    assert [(row["tx_hash"], row["traced"], row["traced_usd"]) for row in saved] == [
        (paid_in[0], "30", "60000"),
        (paid_in[1], "5", "10000"),
    ]


def test_search_opens_labels_transfers_and_the_path(world, open_graph):
    page = open_graph(crawl_theft(world))
    stops = opened(page, "hot").locator(".path .stop a").all_inner_texts()
    assert stops == [hexed(name) for name in ("seed", "mule", "deposit", "hot")]
    page.locator("#panel .path a").first.click()
    panel = settled(page, hexed("seed"))
    assert re.search(r"watchers\s+scam", panel.inner_text())
    rows = panel.locator(".bare tbody tr").all_inner_texts()
    assert len(rows) == 6
    assert re.match(rf"To\s+{hexed('mule')}\s+Possible mule \(inferred\)\s+66.00 ETH", rows[0])
    page.keyboard.press("Escape")
    assert panel.is_hidden()


def test_each_transfer_has_the_path_of_its_own_money(world, open_graph):
    """The larger sum came too late for the first payment, and had gone before the last."""
    chain = [
        pay(1, "early", "mule", ETHER),
        pay(2, "mule", "shop", ETHER),
        pay(3, "rich", "mule", 90 * ETHER),
        pay(4, "mule", "shop", 90 * ETHER),
        pay(5, "late", "mule", 2 * ETHER),
        pay(6, "mule", "shop", 2 * ETHER),
    ]
    world.set_chain(chain)
    page = open_graph(world.workspace().graph(world.crawl("early", "rich", "late").name))
    folds = opened(page, "shop").locator(".bare .fold").all()
    for fold, seed in zip(folds, ("rich", "late", "early"), strict=True):
        fold.locator("summary").click()
        expect(fold.locator(".stop a")).to_have_text(map_hexed(seed, "mule", "shop"))
    panel = search(page, "0x" + chain[1].tx_hash.hex())
    expect(panel.locator(".fold .stop a").first).to_have_text(hexed("early"))


def test_a_seed_says_where_its_money_went_and_a_deposit_address_whose_it_got(world, open_graph):
    set_prices(world)
    world.label("exchange", hot="Acorn 1")
    world.set_chain(
        [
            pay(1, "big", "mule", 9 * ETHER),
            pay(2, "small", "mule", ETHER),
            pay(3, "mule", "deposit", 10 * ETHER),
            pay(4, "deposit", "hot", 10 * ETHER),
            pay(5, "small", "holder", 2 * ETHER),
            pay(6, "late", "mule", 50 * ETHER),
        ]
    )
    page = open_graph(world.workspace().crawl(map_hexed("big", "small", "late")))
    panel = opened(page, "small")
    assert re.search(r"an exchange\s+\$2,000\s+Is still held\s+\$4,000", panel.inner_text())
    held, deposited = panel.locator(".ends tbody tr").all()
    assert re.search(r"\$4,000\s+2.00 ETH", held.inner_text())
    assert re.search(r"at Acorn.*\$2,000\s+Reached", deposited.inner_text(), re.S)
    deposited.locator("summary").click()
    expect(deposited.locator(".stop a")).to_have_text(map_hexed("small", "mule", "deposit"))
    seeds = opened(page, "deposit").locator(".ends tbody tr > :first-child > a")
    expect(seeds).to_have_text(map_hexed("big", "small"))
    page.get_by_role("link", name="Is still held").first.click()
    expect(settled(page, "Is still held").locator("tbody a")).to_have_text(
        map_hexed("mule", "holder")
    )


def test_inferences_read_as_inferences(world, open_graph):
    page = open_graph(crawl_theft(world))
    for name, title in {
        "victim": "Possible victim (inferred)",
        "duster": "Sender of dust",
        "mule": "Possible mule (inferred)",
        "holder": "Recipient",
        "shop": "Barely touched",
        "deposit": "Deposit address (inferred)",
    }.items():
        assert opened(page, name).locator(".kicker").text_content().startswith(title)


def test_an_incomplete_graph_and_its_nodes_are_marked(world, open_graph):
    graph = crawl_theft(world, max_calls=12)
    assert not graph.complete
    page = open_graph(graph)
    assert page.inner_text("h1").endswith("Incomplete")
    assert page.locator("#incomplete").is_visible()
    page.locator(".box.incomplete").first.wait_for()
    lacking = graph.nodes().filter(complete=False)["address"][0]
    search(page, lacking).get_by_text("Incomplete: its history").wait_for()
    assert not serious_faults(page)


def test_hostile_names_and_symbols_stay_text(world, open_graph):
    text = "".join(HOSTILE)
    quoted = '"' + text.replace('"', '""') + '"'
    world.label("exchange", hot=quoted)
    world.label("scam", seed=quoted, mule=quoted)
    coins = {address(name): Token(address(name), text, text, 0) for name in ("coin", "forged")}
    route = [("seed", "mule"), ("mule", "hot")]
    world.set_chain(
        [pay(1, *ends, ETHER, asset=asset) for ends in route for asset in (b"", *coins)],
        tokens=coins,
    )
    graph = world.workspace().crawl([hexed("seed")], tokens=[hexed("coin")])
    page = open_graph(graph)
    assert opened(page, "hot").locator("h2").text_content() == text
    assert text in page.inner_text(".title")
    assert text[:20] in page.inner_text("#totals")
    assert text[:20] in page.inner_text("#method")
    assert page.locator("script").count() == 2
    assert page.locator("img, [onload], [onerror]").count() == 0


def test_the_policy_stops_any_other_script_or_request(world, tmp_path, browser):
    path = crawl_theft(world).report(tmp_path / "report.html")
    planted = f'<script>document.title = "ran"</script><img src="{world.url}?planted=1">'
    path.write_text(path.read_text("utf-8").replace("<main>", planted + "<main>"), "utf-8")
    with browser.new_page() as page:
        page.goto(path.as_uri())
        assert page.title() == "Trace report: theft"
    assert not any("planted" in query for query in world.queries)


def test_any_graph_draws(world, tmp_path, open_page):
    world.crawl("silent", graph="empty")
    page = open_page(world.workspace().graph().report(tmp_path / "empty.html").as_uri())
    assert "No transfer" in page.inner_text("#totals")
    for graph in random_graphs(world, range(100, 108)):
        page.goto(graph.report(tmp_path / f"{graph.name}.html").as_uri())
        assert "NaN" not in page.inner_html("main")


def test_a_file_that_holds_part_of_a_graph_says_what_it_lacks(
    world, tmp_path, open_page, monkeypatch
):
    monkeypatch.setattr(selection, "MAX_ADDRESSES", 10)
    monkeypatch.setattr(selection, "MAX_TRANSFERS", 10)
    page = open_page(crawl_star(world).report(tmp_path / "report.html").as_uri())
    expect(page.locator("#left-out")).to_be_visible()
    page.get_by_role("link", name="250 addresses").click()
    page.locator("#panel").get_by_role("button", name="Show more").click()
    expect(page.locator("#panel")).to_contain_text("100 of 250 shown. This file lacks the rest")
    assert "It holds part of the graph" in search(page, hexed("m1")).inner_text()
    assert not serious_faults(page)


def test_scores_are_shown(tmp_path, open_page):
    chain = make_chain()
    with demo_workspace(chain, lambda _: None) as workspace:
        classes = [(a, 1) for a in chain.listed_scams] + [(a, 0) for a in chain.users[:40]]
        labels, model = tmp_path / "labels.csv", tmp_path / "model"
        labels.write_text("address,label\n" + "".join(f"0x{a.hex()},{n}\n" for a, n in classes))
        workspace.detection.train(labels, out=model, fetch=True, force=True)
        graph = workspace.crawl(["0x" + scam.hex() for scam in chain.unlisted_scams])
        best = workspace.detection.score(model).scores[0]
        page = open_page(graph.report(tmp_path / "report.html", model=model).as_uri())
    assert best.verdict == "suspicious"
    first = page.locator("#scores tbody tr").first
    assert f"{best.score:.2f}" in first.inner_text()
    first.get_by_text(best.address).click()
    page.locator("#panel").get_by_text(best.reasons[0]).wait_for()
    assert not serious_faults(page)


def test_only_an_earlier_report_is_replaced_and_only_by_a_whole_one(world, tmp_path):
    graph, folder = crawl_theft(world), tmp_path / "new" / "folder"
    first = graph.report(path := folder / "report.html").read_bytes()
    assert graph.report(path).read_bytes() == first
    (notes := folder / "notes.html").write_text("<!doctype html>\nMy notes")
    for taken in (notes, folder):
        with pytest.raises(InputError, match="Choose another --out"):
            graph.report(taken)
    with pytest.raises(InputError):
        graph.report(path, model=notes)
    assert (path.read_bytes(), notes.read_text()) == (first, "<!doctype html>\nMy notes")
    assert sorted(folder.iterdir()) == [notes, path]


def test_a_timeline_with_less_than_a_pixel_for_each_bar_still_shows_them(world, open_graph):
    page = open_graph(crawl_theft(world), viewport={"width": 240, "height": 700})
    assert float(page.locator("rect.bar.relay").first.get_attribute("width")) > 0
