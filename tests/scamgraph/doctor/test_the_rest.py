"""`doctor` on prices, lists, the database and alerts, and as a command."""

import json
import shutil
from types import SimpleNamespace
from urllib.parse import urlsplit

import psycopg
import pytest
from sqlalchemy import make_url

from ingest.chains import MAINNET
from ingest.labels.catalog import lists_of
from scamgraph import Workspace
from scamgraph.demo.explorer import refusal
from scamgraph.demo.server import RawReply, serve
from scamgraph.jobs.doctor.trial import MOST_CALLS
from tests.ingest.labels.services import list_path, write_mirror
from tests.ingest.labels.services import serve as serve_paths
from tests.scamgraph.doctor.servers import Mainnet
from tests.scamgraph.doctor.test_providers import faults_of
from tests.support.shared_data import SHARED, needs_shared
from tests.support.world import edges_of, hexed, pay

KEY = "SECRETKEY1234567890"
ETHER, USDC = "coingecko:ethereum", "ethereum:0xa0b86991c6218b36c1d19d4a2e9eb0ce3606eb48"
TRUE_PRICES = {ETHER: 3_350, USDC: 1}
LISTS = lists_of(MAINNET)


def checkup_of(world, kind, **settings):
    """The faults of one service, and its calls."""
    world.explorer = Mainnet()
    usual = {"no_sync": False, "label_mirror": write_mirror(world.folder / "empty")}
    checkups = world.workspace(**usual | settings).doctor().checkups
    (checkup,) = (one for one in checkups if one.kind == kind)
    assert checkup.calls <= MOST_CALLS
    return {f.check: f.state for f in checkup.findings if f.state not in ("holds", "skipped")}


def price_service(prices=TRUE_PRICES, kept=lambda times: times, otherwise=None):
    def answer(query):
        series = {
            coin: {"prices": [{"timestamp": time, "price": usd} for time in kept(times)]}
            for coin, times in json.loads(query["coins"]).items()
            if (usd := prices.get(coin, otherwise))
        }
        return {"coins": series}

    return answer


@pytest.mark.parametrize(
    ("check", "answer"),
    [
        (None, price_service()),
        ("access", lambda query: RawReply(404, [])),
        ("coin", price_service({USDC: 1})),
        ("coin", price_service(TRUE_PRICES | {ETHER: 0.0335})),
        ("recent", price_service(kept=lambda times: [t for t in times if t < 1_720_000_000])),
        ("many_days", price_service(kept=lambda times: times[:100])),
        ("tokens", price_service({ETHER: 3_350})),
        ("unknown_tokens", price_service(otherwise=1)),
    ],
)
def test_a_price_services_one_fault_is_named(world, check, answer):
    with serve(answer) as url:
        assert checkup_of(world, "prices", price_url=url).keys() == {check} - {None}
    assert world.sql("SELECT FROM prices") == []


@needs_shared
def test_a_lists_one_fault_is_named(world):
    exchanges, darklist = list_path("exchange/all"), list_path("darklist")
    absent = {path for path in LISTS if not (SHARED / "data/labels" / path).exists()}

    def mirror(path, _):
        path = urlsplit(path).path.lstrip("/")
        if path in absent | {exchanges}:
            return 404, b""
        return 200, b"<html>" if path == darklist else (SHARED / "data/labels" / path).read_bytes()

    with serve_paths(mirror) as url:
        found = checkup_of(world, "lists", label_mirror=url)
    assert found == dict.fromkeys([darklist, *absent], "limited") | {exchanges: "broken"}
    assert world.sql("SELECT FROM labels") == []


def test_a_mirror_that_is_shut_is_one_fault_and_an_empty_list_is_a_limit(world):
    with serve(lambda query: RawReply(403, [])) as url:
        assert checkup_of(world, "lists", label_mirror=url) == {"access": "broken"}
    mirror = write_mirror(world.folder / "mirror", {"darklist": [{"address": hexed("scam")}]})
    found = checkup_of(world, "lists", label_mirror=mirror)
    assert found == dict.fromkeys(LISTS.keys() - {list_path("darklist")}, "limited")


def test_a_setting_that_cannot_be_used_is_named_and_the_rest_is_tried(world):
    assert checkup_of(world, "prices", price_url="") == {"settings": "broken"}
    assert checkup_of(world, "explorer", price_url="") == {}
    assert checkup_of(world, "providers", explorer="no-scheme") == {"settings": "broken"}


def test_a_database_that_is_missing_or_read_only_is_named(world):
    missing = make_url(world.database_url).set(database="none").render_as_string()
    assert faults_of(world.workspace(database_url=missing).doctor()) == {"access"}
    with psycopg.connect(world.database_url, autocommit=True) as db:
        db.execute("CREATE ROLE onlooker LOGIN IN ROLE pg_read_all_data")
    reading = make_url(world.database_url).set(username="onlooker").render_as_string()
    assert faults_of(world.workspace(database_url=reading).doctor()) == {"writing"}
    assert world.queries == []


@pytest.mark.parametrize(("free", "faults"), [(1e8, {"disk"}), (2e9, {"room"}), (1e11, set())])
def test_a_disk_that_is_filling_up_is_named(store, tmp_path, monkeypatch, free, faults):
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=free))
    workspace = Workspace(home=tmp_path, offline=True)
    workspace.store = store
    assert faults_of(workspace.doctor()) == faults


def test_alert_urls_get_a_message_only_if_asked(world):
    heard = []
    with (
        serve(lambda query: heard.append(query) or {}) as sound,
        serve(lambda query: RawReply(500, [])) as failing,
    ):
        urls = [url.replace("http", "json") + f"/{KEY}" for url in (sound, failing)]
        workspace = world.workspace(alert=[*urls, "nonsense"])

        def states(**options):
            diagnosis = workspace.doctor(**options)
            assert KEY not in repr(diagnosis)
            return [one.findings[0].state for one in diagnosis.checkups if one.kind == "alert"]

        assert (states(), heard) == (["skipped", "skipped", "broken"], [])
        assert (states(alerts=True), len(heard)) == (["holds", "broken", "broken"], 1)


def test_the_command_tells_cost_and_cure_and_its_report_holds_no_key(world):
    world.explorer = Mainnet()
    keyed = {"SCAMGRAPH_EXPLORER": f"{world.url}?apikey={KEY}"}
    done = world.run("doctor", **keyed)
    assert (done.returncode, done.stdout.splitlines()[-1]) == (0, "All that was tried holds.")
    world.meddle = lambda q: q["action"] == "tokentx" and refusal(f"Invalid {q['apikey']}")
    done = world.run("doctor", **keyed)
    assert "Cost: Tokens are not followed. Cure: Use another" in done.stdout
    report = world.run("doctor", "--json", **keyed)
    assert (done.returncode, report.returncode, json.loads(report.stdout)["ok"]) == (1, 1, False)
    assert "Invalid ***" in report.stdout
    assert KEY not in done.stdout + done.stderr + report.stdout + report.stderr


@pytest.mark.parametrize(("action", "code"), [("eth_blockNumber", 1), ("txlist", 3)])
def test_a_failing_crawl_points_to_it(world, action, code):
    world.meddle = lambda query: query["action"] == action and refusal("Error! No.")
    done = world.run("crawl", "--seeds", hexed("seed"))
    assert (done.returncode, "`scamgraph doctor`" in done.stderr) == (code, True)


def test_dates_are_placed_without_the_explorers_call_for_it(world):
    rows = [pay(block, "seed", f"at {block}") for block in (10, 20_000, 40_000)]
    world.set_chain(rows, head=60_000)
    unknown = refusal("Error! Missing Or invalid Action name")
    world.meddle = lambda query: query["action"] == "getblocknobytime" and unknown
    graph = world.crawl(since="2023-11-16", until="2023-11-18", strategy="flow")
    assert (graph.complete, edges_of(graph)) == (True, [("seed", "at 20000")])


def test_a_list_that_an_explorer_lacks_is_left_to_the_others(world):
    world.set_chain([pay(1, "seed", f"m{n}") for n in range(200)])
    unknown = refusal("Error! Missing Or invalid Action name")
    world.meddle = lambda query: query["action"] == "tokentx" and unknown
    with serve(world.explorer.answer) as second:
        workspace = world.workspace(explorer=[world.url, second])
        assert workspace.crawl(hexed("seed"), strategy="flow").complete
    assert len(world.asked_about("tokentx")) <= 2
