"""The evidence for one service: its totals, its paths, and what it leaves out."""

import hashlib
import json
import re
from decimal import Decimal

import polars as pl
import pytest

from ingest.errors import InputError
from ingest.version import VERSION
from scamgraph.demo.explorer import refusal
from tests.graphgen.value_rules import DOLLAR, ETHER, USDT
from tests.scamgraph.casework.cases import crawl, stage
from tests.support.world import hexed, named


@pytest.fixture
def case(world, chain):
    chain.pay("victim", "a", 50 * ETHER)
    chain.pay("a", "left", 6 * ETHER)
    chain.pay("a", "right", 4 * ETHER + 1)
    chain.pay("stranger", "collector", 10 * ETHER)
    chain.pay("left", "collector", 6 * ETHER)
    chain.pay("right", "collector", 4 * ETHER + 1)
    chain.cash_out("collector", 20 * ETHER + 1)
    chain.pay("b", "swapper", 3 * ETHER)
    chain.tx("swapper", "dex", 3 * ETHER, ("dex", "swapper", 5_900 * DOLLAR, USDT))
    chain.cash_out("swapper", 5_900 * DOLLAR, USDT)
    chain.pay("b", "hot", ETHER)
    chain.pay("secret", "collector", 7 * ETHER)  # after its cash-out at Acorn
    chain.pay("collector", "account", 7 * ETHER)
    chain.pay("account", "birch", 7 * ETHER)
    chain.pay("a", "holder", 30 * ETHER)
    stage(world, chain)
    return chain


def read(folder, name):
    return pl.read_csv(folder / f"{name}.csv", infer_schema=False)


def total(column):
    return sum(map(Decimal, column))


@pytest.mark.parametrize("options", [{}, {"strategy": "flow"}, {"rule": "lifo"}])
def test_each_total_equals_the_exports(world, case, tmp_path, options):
    graph = crawl(world, "a", "b", "secret", **options)
    graph.export(export := tmp_path / "export", features=False)
    edges = read(export, "edges")
    summary = json.loads((export / "manifest.json").read_text())["summary"]
    for exit_ in (one for one in summary["exits"] if one["stop"] == "exchange"):
        graph.evidence(exit_["owner"].upper(), folder := tmp_path / exit_["owner"])
        transfers, letter = read(folder, "transfers"), (folder / "letter.html").read_text()
        manifest = json.loads((folder / "manifest.json").read_text())
        shared = [name for name in transfers.columns if name in edges.columns]
        assert len(shared) == 12
        for name in ("transfers", "paths"):
            assert set(read(folder, name).select(shared).rows()) <= set(edges.select(shared).rows())
        assert manifest["ended_usd"] == exit_["usd"]
        assert manifest["version"] == VERSION and f"scamgraph {VERSION}," in letter
        assert f"${exit_['usd']:,.2f}" in letter
        own = {each["asset"]: each for each in manifest["totals"]}
        for expected in exit_["totals"]:
            rows = transfers.filter(asset=expected["asset"])
            assert len(rows) == own[expected["asset"]]["transfers"] == expected["transfers"]
            for column in ("amount", "traced"):
                assert own[expected["asset"]][column] == expected[column]
                assert total(rows[column]) == Decimal(expected[column])
                assert f">{Decimal(expected[column]):,f}<" in letter
        for name, digest in manifest["files"].items():
            assert digest == "sha256:" + hashlib.sha256((folder / name).read_bytes()).hexdigest()
            assert name == "letter.html" or digest in letter


@pytest.mark.parametrize(
    ("subject", "expected"),
    [
        ("Acorn", "a left right collector deposit0 b swapper dex deposit1 hot"),
        (hexed("hot"), "a left right collector deposit0 b swapper dex deposit1 hot"),
        (hexed("deposit0"), "a left right collector deposit0 hot"),
        ("Birch", "secret collector account birch"),
    ],
)
def test_it_holds_every_path_and_nothing_else_of_the_case(world, case, tmp_path, subject, expected):
    graph = crawl(world, "a", "b", "secret", graph="Operation Heron")
    graph.mark(hexed("holder"), "stop", note="an informant")
    text = "".join(file.read_text() for file in graph.evidence(subject, tmp_path / "out"))
    addresses = set(re.findall(r"0x5f[0-9a-f]{38}\b", text))
    assert set(map(named, addresses)) == set(expected.split())
    assert not re.search("Heron|informant|Fog", text)


def test_a_path_starts_at_the_theft_and_owns_up_to_a_lead(world, chain, tmp_path):
    chain.pay("stranger", "account", 50_000 * ETHER)
    theft = chain.pay("victim", "thief", 130 * ETHER)
    chain.pay("thief", "account", 100 * ETHER)
    other = chain.pay("thief", "account", 30 * ETHER)
    chain.pay("account", "heir", 100 * ETHER)
    chain.cash_out("heir", 100 * ETHER)
    stage(world, chain)
    world.crawl("victim", max_hops=1)
    workspace = world.workspace(offline=False)
    graph = workspace.crawl(["0x" + theft.hex()], since=0).mark(hexed("heir"), "follow")
    graph.evidence("Acorn", tmp_path / "out")
    paths, letter = read(tmp_path / "out", "paths"), (tmp_path / "out/letter.html").read_text()
    assert [*map(named, paths["source"])] == ["victim", "thief", "account", "heir"]
    assert paths["mostly_paid_by"].to_list() == [None, "1", "2", "3"]
    assert paths["is_lead"].to_list() == ["false", "false", "true", "false"]
    assert "Some paths rest on a lead" in letter
    assert other.hex() not in letter


def test_text_stays_text_and_bad_input_writes_nothing(world, case, tmp_path):
    hostile, out = "=1+1<script>alert(1)</script>{{7*7}}", tmp_path / "out"
    graph = crawl(world, "a", "b").mark(hexed("holder"), "service", name=hostile)
    graph.mark(hexed("left"), "innocent")
    for subject, message in [
        ("Acron", "no service 'Acron'. Try Acorn"),
        (hexed("right"), "is no service or deposit address"),
        (hexed("left"), "is no service or deposit address"),
        (hexed("nobody"), "is not in the graph"),
        ("0x12", "is not an address"),
    ]:
        with pytest.raises(InputError, match=message):
            graph.evidence(subject, out)
    assert not out.exists()
    letter = graph.evidence(hostile, out)[0].read_text()
    assert "<script" not in letter
    assert "&lt;script&gt;alert(1)&lt;/script&gt;{{7*7}}" in letter

    graph.export(tmp_path / "export", features=False)
    for write in (lambda: graph.evidence("Acorn", tmp_path / "export"), lambda: graph.export(out)):
        with pytest.raises(InputError, match="Choose another --out"):
            write()


def test_the_command_says_when_the_trace_is_incomplete(world, case, tmp_path):
    world.meddle = lambda query: query.get("address") == hexed("swapper") and refusal("Error!")
    assert not world.crawl("b").complete
    done = world.run("evidence", "Acorn", "--out", tmp_path / "out")
    assert done.returncode == 3, done.stderr
    assert "This trace is incomplete" in (tmp_path / "out/letter.html").read_text()


def test_an_address_that_is_marked_with_an_exchanges_name_is_in_its_evidence(world, case, tmp_path):
    graph = crawl(world, "a", "b", "secret").mark(hexed("holder"), "service", name="acorn")
    graph.evidence("Acorn", tmp_path)
    ether = read(tmp_path, "transfers").filter(asset="ETH")
    assert total(ether.filter(target=hexed("holder"))["traced"]) == 30
    assert total(ether["traced"]) == pytest.approx(41)
    assert "Acorn</bdi>, compliance desk" in (tmp_path / "letter.html").read_text()
