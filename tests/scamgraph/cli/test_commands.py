import asyncio
import csv
import json
import signal
import subprocess
import sys
import threading

import networkx as nx
import polars as pl
import pytest

import scamgraph
from scamgraph.demo.explorer import refusal, success
from scamgraph.demo.server import serve
from scamgraph.settings import ETHERSCAN_URL, Settings
from tests.support.world import hexed, pay, run, start

SEED = hexed("seed")
CHAIN = [
    pay(1, "victim", "seed", 2**100),
    pay(2, "seed", "mule", 10**18 + 1),
    pay(3, "mule", "hot", 10**18),
]
NOWHERE = "http://127.0.0.1:9"


@pytest.mark.parametrize(
    ("words", "environment", "code", "cause"),
    [
        (["crawl"], {}, 2, "Say what to crawl"),
        (["crawl", "--seeds", "0x123"], {}, 2, "0x123"),
        (["crawl", "--seeds", "/dev/null"], {}, 2, "/dev/null"),
        (["crawl", "--seeds"], {}, 2, "No source lists any scam"),
        (["crawl", "--seeds", SEED, "--explorer", "example"], {}, 2, "must look like https://"),
        (
            ["crawl", "--seeds", SEED, "--explorer", f"{NOWHERE}/api?apikey=hush-hush"],
            {},
            1,
            "Check the URL",
        ),
        (["crawl", "--seeds", SEED], {"SCAMGRAPH_NO_SYNC": "0"}, 1, "--no-sync"),
        (["crawl", "--seeds", SEED, "--rate", "0"], {}, 2, "rate"),
        (
            ["status"],
            {"SCAMGRAPH_DATABASE_URL": "postgresql://me:hush-hush@127.0.0.1:9/x"},
            1,
            "Cannot use the database",
        ),
        (["export", "--out", "unused"], {}, 2, "no graph yet"),
        (["backfill", "--from-block", "1"], {}, 2, "--rpc"),
    ],
)
def test_bad_input_gives_one_clear_line(world, words, environment, code, cause):
    world.label("exchange", hot="Acorn")
    done = world.run(*words, **environment)
    assert (done.returncode, done.stdout) == (code, "")
    (line,) = (line for line in done.stderr.splitlines() if not line.startswith("Whom this may"))
    assert cause in line
    assert "hush" not in done.stderr


def test_crawl_export_refresh_and_status(world, tmp_path):
    world.set_chain(CHAIN)
    world.label("exchange", hot="=Acorn [bold]x[/]")
    cut_short = world.run("crawl", f"--seeds={SEED}", "--graph", "case", "--max-calls", "7")
    assert (cut_short.returncode, "INCOMPLETE" in cut_short.stdout) == (3, True)
    partial = world.run("export", "--out", tmp_path / "out")
    assert (partial.returncode, "incomplete" in partial.stderr) == (0, True)
    assert json.loads((tmp_path / "out/manifest.json").read_text())["complete"] is False

    done = world.run("crawl", "--graph", "case")
    assert (done.returncode, "=Acorn [bold]x[/]" in done.stdout) == (0, True)
    assert "\x1b" not in done.stdout + done.stderr
    assert world.run("export", "--out", tmp_path / "out").returncode == 0
    lines = (tmp_path / "out/edges.csv").read_text().splitlines()
    assert lines[0] == (
        "source,target,value,asset,amount,traced,block,timestamp,tx_hash,kind,gas_used,gas_price,"
        "symbol,usd,traced_usd,rule"
    )
    assert [line.split(",")[2:6] for line in lines[1:]] == [
        [str(2**100), "ETH", f"{str(2**100)[:-18]}.{str(2**100)[-18:]}", "0"],
        ["1000000000000000001", "ETH", "1.000000000000000001", "1.000000000000000001"],
        ["1000000000000000000", "ETH", "1", "1"],
    ]
    nodes = list(csv.reader((tmp_path / "out/nodes.csv").read_text().splitlines()))
    assert ",".join(nodes[0]).startswith("address,hop,role,stop,name,label,votes,complete,")
    assert nodes[-1][:5] == [hexed("hot"), "2", "exit", "exchange", "'=Acorn [bold]x[/]"]

    world.set_chain([*CHAIN, pay(1_200, "seed", "hot", 5 * 10**18)], head=2_000)
    assert "New money reached =Acorn" in world.run("refresh").stdout
    status = json.loads(world.run("status", "--json").stdout)
    assert [(g["name"], g["end_block"], g["complete"]) for g in status["graphs"]] == [
        ("case", 2_000, True)
    ]
    assert status["graphs"][0]["staleness_seconds"] >= 0
    assert [run["outcome"] for run in status["runs"]] == ["complete", "complete", "incomplete"]
    assert world.run("graphs", "remove", "case").returncode == 0
    assert json.loads(world.run("graphs", "--json").stdout) == []


def test_an_export_is_repeatable_and_overwrites_only_an_earlier_export(world, tmp_path):
    world.set_chain(CHAIN)
    graph, out = world.crawl(), tmp_path / "out"
    first = {path: path.read_bytes() for path in graph.export(out)}
    assert {path: path.read_bytes() for path in graph.export(out)} == first
    (out / "notes.txt").write_text("mine")
    for format in ("parquet", "edgelist", "graphml"):
        graph.export(out, format)
    assert pl.read_parquet(out / "edges.parquet")["value"][0] == str(2**100)
    assert nx.read_edgelist(out / "edges.edgelist").number_of_edges() == 3
    assert nx.read_graphml(out / "graph.graphml").nodes[SEED]["role"] == "seed"
    listed = json.loads((out / "manifest.json").read_text())["files"]
    assert {*listed, "manifest.json", "notes.txt"} == {path.name for path in out.iterdir()}

    world.crawl(max_hops=1).export(out)
    assert {path.name for path in out.iterdir() if path.suffix != ".csv"} == {
        "manifest.json",
        "notes.txt",
    }
    (out / "nodes.csv").write_text("edited")
    before = {path: path.read_bytes() for path in out.iterdir()}
    with pytest.raises(scamgraph.InputError, match="not from an earlier export"):
        world.crawl().export(out)
    assert {path: path.read_bytes() for path in out.iterdir()} == before


def test_ctrl_c_does_not_wait_for_a_hanging_provider_and_the_crawl_resumes(world):
    world.set_chain(CHAIN)
    hanging, released = threading.Event(), threading.Event()

    def hang(query):
        if query.get("address") == hexed("mule") and not released.is_set():
            hanging.set()
            released.wait(100)
            return refusal("Too late")
        return None

    world.meddle = hang
    words = ("crawl", "--seeds", SEED, "--no-sync", "--explorer", world.url)
    process = start(*words, SCAMGRAPH_DATABASE_URL=world.database_url)
    assert hanging.wait(60)
    process.send_signal(signal.SIGINT)
    _, errors = process.communicate(timeout=30)
    released.set()
    assert (process.returncode, "Traceback" in errors) == (130, False)
    world.explorer.chain.head += 50
    world.queries.clear()
    graph = world.crawl()
    assert (graph.complete, graph.end_block, "seed" in world.asked_about()) == (True, 1_000, False)


def test_the_api_works_inside_a_running_loop(world):
    world.set_chain(CHAIN)

    async def notebook_cell():
        return world.crawl().to_networkx()

    network = asyncio.run(notebook_cell())
    assert isinstance(network, nx.MultiDiGraph)
    assert nx.shortest_path(network, SEED, hexed("hot")) == [SEED, hexed("mule"), hexed("hot")]


def test_labels_are_checked_for_one_address_as_for_a_list(world):
    asked = []
    with serve(lambda query: asked.append(query) or success([])) as url:
        world.workspace(nametag_url=url).labels.check(SEED, services="etherscan")
    assert [query["address"] for query in asked] == [SEED]


def test_a_backfill_to_block_zero_is_not_recorded_as_one_to_the_head(world):
    workspace = world.workspace(rpc=NOWHERE, explorer=None)
    with pytest.raises(scamgraph.ProviderError):
        workspace.backfill(0, 0)
    assert workspace.status().runs[0].command == "backfill 0-0"


def test_the_public_surface():
    names = [
        "Graph",
        "InputError",
        "Progress",
        "ProviderError",
        "ScamgraphError",
        "StoreError",
        "Workspace",
    ]
    assert [getattr(scamgraph, name).__name__ for name in scamgraph.__all__] == names


def test_settings_come_from_arguments_then_the_environment_then_the_file(tmp_path, monkeypatch):
    (tmp_path / "config.toml").write_text('rate = 1\ndaily_limit = 5\nrpc = "http://127.0.0.1:1"')
    monkeypatch.setenv("SCAMGRAPH_RATE", "2")
    monkeypatch.setenv("ETH_RPC_URL", "http://127.0.0.1:2")
    monkeypatch.setenv("ETHERSCAN_API_KEY", "made-up")
    usual = Settings.load(home=tmp_path).providers
    assert (usual.rate, usual.daily_limit) == (2, 5)
    assert (usual.explorers, usual.nodes) == ([ETHERSCAN_URL], ["http://127.0.0.1:2"])
    named = Settings.load(home=tmp_path, rate=3, rpc=["http://127.0.0.1:3"]).providers
    assert (named.rate, named.explorers, named.nodes) == (3, [], ["http://127.0.0.1:3"])


def test_help_imports_no_heavy_library():
    code = "import sys, scamgraph.cli.main; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True
    ).stdout.split()
    assert "typer" in loaded
    assert not {"sqlalchemy", "polars", "numpy", "httpx", "pydantic", "web3"} & set(loaded)


def test_the_shell_completes_commands():
    words = {"COMP_WORDS": "scamgraph cra", "COMP_CWORD": "1"}
    assert run(_SCAMGRAPH_COMPLETE="complete_bash", **words).stdout.split() == ["crawl"]
