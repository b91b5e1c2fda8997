"""The report in a browser."""

import csv
import re

import pytest

from ingest.errors import InputError
from ingest.tokens import Token
from scamgraph.demo.chain import make_chain
from scamgraph.demo.pipeline import demo_workspace
from tests.scamgraph.web.cases import ETHER, THEFT, crawl_theft, random_graphs
from tests.support.world import address, hexed, pay

HOSTILE = [
    "</script><script>alert(1)</script>",
    "<img src=x onerror=alert(2)>",
    "<!--<script>",
    "\"'><svg onload=alert(3)>{{ 7*7 }}",
    "=HYPERLINK(1)[red]x[/red]",
]


def search(page, text):
    page.fill("#search", text)
    page.press("#search", "Enter")
    return page.locator("#panel")


def opened(page, name):
    panel = search(page, hexed(name))
    panel.locator(".subject", has_text=hexed(name)).wait_for()
    return panel


def test_the_first_screen_says_where_the_money_went_and_whom_to_call(world, tmp_path, open_page):
    path = crawl_theft(world).report(tmp_path / "report.html")
    for has_scripts in (False, True):
        size = {"width": 1280, "height": 720}
        page = open_page(path, java_script_enabled=has_scripts, viewport=size)
        calls = page.locator("#calls")
        assert re.search(r"Acorn\s+30.00 ETH\s+5.00 ETH\s+1", calls.inner_text())
        assert re.search(r"Birch\s+20,000.00 USDT", calls.inner_text())
        assert "Fog: 20.00 ETH" in calls.inner_text()
        assert sum(calls.bounding_box()[key] for key in ("y", "height")) < size["height"]
    assert page.locator("#incomplete, #left-out").count() == 0

    boxes = page.locator(".charts:visible .box")
    left = {box.locator("title").text_content(): box.bounding_box()["x"] for box in boxes.all()}
    assert left["The thief: 100.00 ETH"] < left["Acorn: 30.00 ETH"] == left["Fog: 20.00 ETH"]
    assert "Left in deposit addresses: 5.00 ETH" in left
    assert "Went into mixers20.00" in page.locator(".timeline:visible").text_content()
    page.get_by_role("button", name="USDT", exact=True).click()
    assert "Birch: 20,000.00 USDT" in boxes.locator("title").all_text_contents()


def test_an_exit_lists_its_deposits_once_and_saves_them(world, tmp_path, open_page):
    page = open_page(crawl_theft(world).report(tmp_path / "report.html"))
    acorn = page.locator(".service", has_text="Acorn")
    paid_in = ["0x" + t.tx_hash.hex() for t in THEFT if t.receiver == address("deposit")]
    rows = acorn.locator(".transfers tbody tr").all_inner_texts()
    assert all(hexed("deposit") in row and "(inferred)" in row for row in rows)
    assert [re.search("0x[0-9a-f]{64}", row)[0] for row in rows] == paid_in
    with page.expect_download() as download:
        acorn.get_by_role("button", name="CSV").click()
    saved = list(csv.DictReader(download.value.path().read_text().splitlines()))
    assert [(row["tx_hash"], row["traced"]) for row in saved] == [
        (paid_in[0], "30"),
        (paid_in[1], "5"),
    ]


def test_search_opens_labels_transfers_and_the_path(world, tmp_path, open_page):
    page = open_page(crawl_theft(world).report(tmp_path / "report.html"))
    stops = opened(page, "hot").locator(".path .stop a").all_inner_texts()
    assert stops == [hexed(name) for name in ("seed", "mule", "deposit", "hot")]
    page.locator("#panel .path a").first.click()
    page.locator("#panel h2", has_text="The thief").wait_for()
    assert re.search(r"watchers\s+scam", page.inner_text("#panel"))
    assert page.locator("#panel .bare tbody tr").count() == 6
    page.keyboard.press("Escape")
    assert page.locator("#panel").is_hidden()

    search(page, " the THIEF").locator("h2", has_text="The thief").wait_for()
    link = "https://explorer.example/tx/0x" + THEFT[0].tx_hash.hex().upper()
    assert hexed("victim") in search(page, link).inner_text()
    search(page, hexed("earlier"))
    assert "Nothing on the trail" in page.inner_text("#found")


def test_inferences_read_as_inferences(world, tmp_path, open_page):
    page = open_page(crawl_theft(world).report(tmp_path / "report.html"))
    for name, title in {
        "victim": "Possible victim (inferred)",
        "duster": "Sender of dust",
        "mule": "Possible mule (inferred)",
        "holder": "Recipient",
        "shop": "Barely touched",
        "deposit": "Deposit address (inferred)",
    }.items():
        assert opened(page, name).locator(".kicker").text_content().startswith(title)


def test_an_incomplete_graph_and_its_nodes_are_marked(world, tmp_path, open_page):
    graph = crawl_theft(world, max_calls=12)
    assert not graph.complete
    page = open_page(graph.report(tmp_path / "report.html"))
    assert page.inner_text("h1").endswith("Incomplete")
    assert page.locator("#incomplete").is_visible()
    assert page.locator(".box.incomplete").count()
    lacking = graph.nodes().filter(complete=False)["address"][0]
    search(page, lacking).get_by_text("Incomplete: its history").wait_for()


@pytest.mark.parametrize("text", HOSTILE)
def test_hostile_names_and_symbols_stay_text(world, tmp_path, open_page, text):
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
    page = open_page(graph.report(tmp_path / "report.html"))
    assert opened(page, "hot").locator("h2").text_content() == text
    assert text in page.inner_text("header")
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
    page = open_page(world.workspace().graph().report(tmp_path / "empty.html"))
    assert "No transfer" in page.inner_text("#totals")
    for graph in random_graphs(world, range(100, 112)):
        page.goto(graph.report(tmp_path / f"{graph.name}.html").as_uri())
        assert "NaN" not in page.inner_html("main")


def test_scores_are_shown_and_the_page_prints(tmp_path, open_page):
    chain = make_chain()
    with demo_workspace(chain, lambda _: None) as workspace:
        classes = [(a, 1) for a in chain.listed_scams] + [(a, 0) for a in chain.users[:40]]
        labels, model = tmp_path / "labels.csv", tmp_path / "model"
        labels.write_text("address,label\n" + "".join(f"0x{a.hex()},{n}\n" for a, n in classes))
        workspace.detection.train(labels, out=model, fetch=True, force=True)
        graph = workspace.crawl(["0x" + scam.hex() for scam in chain.unlisted_scams])
        best = workspace.detection.score(model).scores[0]
        page = open_page(graph.report(tmp_path / "report.html", model=model))
    assert best.verdict == "suspicious"
    first = page.locator("#scores tbody tr").first
    assert f"{best.score:.2f}" in first.inner_text()
    first.get_by_text(best.address).click()
    page.locator("#panel").get_by_text(best.reasons[0]).wait_for()
    assert page.pdf().startswith(b"%PDF")
    page.emulate_media(media="print")
    assert page.locator("#panel").is_hidden()
    assert page.locator(".flow").first.is_visible()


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
