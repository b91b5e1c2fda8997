"""Runs every `sh` and `python` example of the manual, against made-up chains on loopback.

The pages about the real theft also run on its recorded rows, and must show what is printed there.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

from benchmarks.mock_node import Settings, mock_node
from benchmarks.replay import CHAIN as RECORDINGS
from benchmarks.replay import CRYPTOPIA, EVERYTHING, LABELS, replay
from ingest.address import to_hex
from ingest.transfer import Kind
from scamgraph.demo.chain import make_chain
from tests.ingest.labels.services import LabelServices, serve, service_settings, write_mirror
from tests.support.by_hash import finding_by_hash
from tests.support.shared_data import needs_shared

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLE = re.compile(r"^```(sh|python)\n(.*?)^```", re.DOTALL | re.MULTILINE)
OUTPUT = re.compile(r"^```text\n(.*?)^```", re.DOTALL | re.MULTILINE)
THEFT_PAGES = [ROOT / "README.md", ROOT / "docs/tutorial-theft.md"]
NODE_PAGE = ROOT / "docs/nodes.md"
TESTED_APART = [*THEFT_PAGES, NODE_PAGE, ROOT / "docs/tutorial-victim.md"]
PATH = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
CHAIN = make_chain()
SCAMS = [to_hex(scam) for scam in CHAIN.listed_scams]
WALLETS = SCAMS + [to_hex(t.receiver) for t in CHAIN.transfers if t.kind is Kind.INTERNAL][:1]
USERS = [to_hex(user) for user in CHAIN.users[:40]]

# What a page takes for granted.
CRAWLED = "scamgraph crawl --seeds --graph ronin"
BEFORE = {
    "casework.md": CRAWLED,
    "classify.md": CRAWLED,
    "exports.md": CRAWLED,
    "operations.md": CRAWLED,
    "report.md": f"{CRAWLED}; scamgraph controls; scamgraph train --out scams.model",
}


@pytest.fixture
def folder(world, tmp_path):
    """The files that the examples name."""
    world.explorer.load(CHAIN)
    labels = pl.DataFrame({"address": SCAMS + USERS, "label": [1] * len(SCAMS) + [0] * len(USERS)})
    for name in ("labels.csv", "training.csv"):
        labels.write_csv(tmp_path / name)
    for name in ("ours.csv", "suspects.csv"):
        (tmp_path / name).write_text(to_hex(CHAIN.unlisted_scams[0]))
    (tmp_path / "wallets.txt").write_text("\n".join(WALLETS))
    rows = pl.DataFrame(
        {"blockNumber": t.block, "timeStamp": t.timestamp, "hash": to_hex(t.tx_hash), "isError": 0}
        | {"from": to_hex(t.sender), "to": to_hex(t.receiver), "value": str(t.value)}
        for t in CHAIN.transfers
        if t.kind is Kind.NORMAL and not t.failed
    )
    rows.write_parquet(tmp_path / "transactions.parquet")
    for action in ("txlist", "txlistinternal", "tokentx"):
        write_export(world, action, tmp_path / f"export-{action}.csv")
    return tmp_path


def write_export(world, action, path):
    query = {"module": "account", "action": action, "startblock": "0", "endblock": "99999999"}
    query |= {"page": "1", "offset": "1000"}
    replies = (world.explorer.answer(query | {"address": own}) for own in WALLETS)
    pl.DataFrame([row for reply in replies for row in reply["result"]]).write_csv(path)


@pytest.fixture
def settings(world, folder):
    listed = [{"address": scam} for scam in SCAMS]
    exchanges = [
        {"address": to_hex(address), "nameTag": f"{name} 1"}
        for address, (kind, name) in CHAIN.services.items()
        if kind == "exchange"
    ]
    lists = {"phish-hack": listed, "darklist": listed, "blacklist/address": SCAMS}
    mirror = write_mirror(folder / "mirror", lists | {"exchange/all": exchanges})
    with serve(LabelServices()) as services:
        own = {"database_url": world.database_url, "default_explorer": world.url}
        own |= {"label_mirror": str(mirror), "rate": "2000"} | service_settings(services)
        yield own


def run_examples(page, folder, settings, stand_ins):
    """Gives what they printed."""
    variables = {f"SCAMGRAPH_{name.upper()}": value for name, value in settings.items()}
    printed = ""
    examples = [("sh", BEFORE.get(page.name, "")), *EXAMPLE.findall(page.read_text())]
    for language, code in examples:
        for real, made_up in stand_ins.items():
            code = re.sub(real, made_up, code)
        shell = [shutil.which("bash"), "-ex"] if language == "sh" else [sys.executable]
        done = subprocess.run(
            [*shell, "-c", code],
            cwd=folder,
            env=os.environ | variables | {"PATH": PATH},
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-2000:]
        printed += done.stdout
    return printed


def assert_shows_what_is_printed(page, printed):
    """Line for line and in order, where `…` stands for anything."""
    rest = "\n".join(line.rstrip() for line in printed.splitlines())
    for shown in OUTPUT.findall(page.read_text()):
        for part in filter(None, map(str.strip, shown.split("…"))):
            _, found, rest = rest.partition(part)
            assert found, f"{page.name} shows:\n{part}\nThe commands printed:\n{printed}"


@pytest.mark.parametrize(
    "page",
    [p for p in PAGES if EXAMPLE.search(p.read_text()) and p not in TESTED_APART],
    ids=lambda page: page.name,
)
def test_examples_run(page, folder, settings):
    run_examples(page, folder, settings, {"0x[0-9a-f]{40}": SCAMS[0]})


@pytest.mark.parametrize("page", THEFT_PAGES, ids=lambda page: page.name)
def test_theft_examples_run(page, world, folder, settings):
    thief = CHAIN.listed_scams[3]  # its mules pay into both exchanges
    theft = next(t for t in CHAIN.transfers if t.receiver == thief)
    exchange = next(to_hex(a) for a, (kind, _) in CHAIN.services.items() if kind == "exchange")
    stand_ins = {
        "0x[0-9a-f]{64}": to_hex(theft.tx_hash),
        rf"(?!{CRYPTOPIA})0x[0-9a-f]{{40}}\b|Yobit\.net": exchange,
        CRYPTOPIA: to_hex(thief),
    }
    with finding_by_hash(world.url, to_hex(thief)) as url:
        run_examples(page, folder, settings | {"default_explorer": url}, stand_ins)


@pytest.fixture(scope="module")
def recorded():
    """The settings for the recorded rows."""
    files = [*EVERYTHING[:-2], RECORDINGS / "recent.parquet", *EVERYTHING[-2:]]
    with replay(*files) as running, finding_by_hash(running.url, CRYPTOPIA) as url:
        yield {"default_explorer": url, "label_mirror": str(LABELS), "price_url": running.prices}


@needs_shared
@pytest.mark.parametrize("page", THEFT_PAGES, ids=lambda page: page.name)
def test_the_theft_is_shown_as_it_is_printed(page, recorded, database_url, tmp_path):
    printed = run_examples(page, tmp_path, recorded | {"database_url": database_url}, {})
    assert_shows_what_is_printed(page, printed)
    letter = re.sub("<[^>]+>", "", (tmp_path / "yobit/letter.html").read_text())
    for quoted in re.findall("^> (.*)", page.read_text(), re.MULTILINE):
        assert quoted in " ".join(letter.split())


def test_node_examples_run(folder, settings):
    with mock_node(Settings(blocks=20, trace_style="trace")) as node:
        stand_ins = {"http://localhost:8545": node.url, "19000000": "1", "19100000": "10"}
        run_examples(NODE_PAGE, folder, settings, stand_ins)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.is_file(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_the_readme_links_to_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []
