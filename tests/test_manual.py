"""Runs every `sh` and `python` example of the manual, against made-up chains on loopback."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

from benchmarks.mock_node import Settings, mock_node
from ingest.address import to_hex
from ingest.transfer import Kind
from scamgraph.demo.chain import make_chain
from tests.ingest.labels.services import LabelServices, serve, service_settings, write_mirror

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLE = re.compile(r"^```(sh|python)\n(.*?)^```", re.DOTALL | re.MULTILINE)
CHAIN = make_chain()
SCAMS = [to_hex(scam) for scam in CHAIN.listed_scams]
WALLETS = SCAMS + [to_hex(t.receiver) for t in CHAIN.transfers if t.kind is Kind.INTERNAL][:1]
USERS = [to_hex(user) for user in CHAIN.users[:40]]

# What a page takes for granted.
CRAWLED = "scamgraph crawl --seeds --graph ronin"
BEFORE = {
    "bundles.md": CRAWLED,
    "casework.md": CRAWLED,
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
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        yield {f"SCAMGRAPH_{name.upper()}": value for name, value in own.items()} | {"PATH": path}


def run_examples(page, folder, settings, stand_ins):
    examples = [("sh", BEFORE.get(page.name, "")), *EXAMPLE.findall(page.read_text())]
    for language, code in examples:
        for real, made_up in stand_ins.items():
            code = re.sub(real, made_up, code)
        shell = [shutil.which("bash"), "-ex"] if language == "sh" else [sys.executable]
        done = subprocess.run(
            [*shell, "-c", code],
            cwd=folder,
            env=os.environ | settings,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-2000:]


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if EXAMPLE.search(page.read_text()) and page.name != "nodes.md"],
    ids=lambda page: page.name,
)
def test_examples_run(page, folder, settings):
    run_examples(page, folder, settings, {"0x[0-9a-f]{40}": SCAMS[0]})


def test_node_examples_run(folder, settings):
    with mock_node(Settings(blocks=20, trace_style="trace")) as node:
        stand_ins = {"http://localhost:8545": node.url, "19000000": "1", "19100000": "10"}
        run_examples(ROOT / "docs/nodes.md", folder, settings, stand_ins)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.is_file(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings]
