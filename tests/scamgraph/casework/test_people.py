"""The victims of a case, who paid its first gas, and the user's own notes."""

import json
import re
from datetime import UTC, datetime

import httpx
import polars as pl
import pytest

from graphgen.query.cases.victims import Victim
from graphgen.store.summary_records import Amount
from ingest.address import to_hex
from ingest.errors import InputError
from scamgraph.jobs.victims import victims_csv
from tests.graphgen.value_rules import DOLLAR, ETHER, ETHER_USD, FORGED, USDT
from tests.scamgraph.casework.cases import crawl, exported, stage
from tests.support.transactions import know_by_hash
from tests.support.world import hexed, named, pay


@pytest.fixture
def case(world, chain):
    chain.pay("duster", "seed", 1)
    chain.pay("birch", "seed", ETHER // 50)
    chain.pay("anna", "seed", 5_000 * DOLLAR, USDT)
    chain.pay("anna", "seed", ETHER, after=7_200)
    chain.pay("bert", "seed", 2 * ETHER)
    chain.pay("forger", "seed", 9_000 * DOLLAR, FORGED)
    chain.pay("partner", "seed", ETHER)
    chain.pay("friend", "mule", ETHER // 100)
    chain.block += 1
    gas = {"gas_used": 21_000, "gas_price": 10**9, "tx_index": 0}
    chain.append(pay(chain.block, "seed", "bert", ETHER // 2, **gas))
    chain.pay("seed", "mule", 5_000 * DOLLAR, USDT)
    chain.cash_out("mule", 5_000 * DOLLAR, USDT)
    chain.pay("seed", "runner", 3 * ETHER)
    chain.cash_out("runner", 3 * ETHER)
    stage(world, chain)
    world.label("scam", partner="Another scam")
    return chain


def test_victims_are_the_payers_whom_nothing_else_explains(world, case, tmp_path):
    graph = crawl(world, "seed")
    anna, bert = graph.victims()
    assert (named(anna.address), anna.usd) == ("anna", 5_000 + ETHER_USD)
    assert [(each.amount, each.symbol) for each in anna.amounts] == [("5000", "USDT"), ("1", "ETH")]
    assert (anna.last - anna.first).days == 1
    assert (bert.usd, bert.refunded_usd) == (2 * ETHER_USD, ETHER_USD / 2)

    world.workspace().note(hexed("anna"), name="=Anna")
    done = world.run("victims", "--out", out := tmp_path / "victims.csv")
    assert f"{hexed('anna')} “=Anna”" in done.stdout
    rows = pl.read_csv(out).select("name", "basis", "amounts").rows()
    assert rows == [("'=Anna", "paid_a_seed", "5000 USDT; 1 ETH"), (None, "paid_a_seed", "2 ETH")]


def test_a_symbol_starts_no_formula_in_the_list_of_victims():
    now, lost = datetime.now(UTC), [Amount(to_hex(USDT), "A;=1+1", "5", None)]
    listed = victims_csv([Victim(hexed("anna"), "theft", None, 0, lost, now, now, [], [])], {})
    assert pl.read_csv(listed.encode())["amounts"].to_list() == ["5 A;'=1+1"]


def test_a_theft_has_its_own_victims_and_its_thiefs_first_gas_is_fetched(world, chain, tmp_path):
    chain.pay("birch", "thief", ETHER // 50)
    chain.pay("client", "thief", ETHER)
    theft = chain.tx("thief", USDT, 0, ("victim", "thief", 9_000 * DOLLAR, USDT), after=50)
    chain.pay("client", "thief", ETHER)
    stage(world, chain)
    know_by_hash(world)
    graph = world.workspace().crawl(["0x" + theft.hex()])
    (victim,) = graph.victims()
    assert (named(victim.address), victim.basis, victim.usd) == ("victim", "theft", 9_000)
    assert world.run("funders", "--offline").returncode == 3
    (gas,) = graph.funders()
    assert (gas.answer, gas.payment.owner) == ("lead", "Birch")
    assert graph.evidence("Tether", tmp_path / "out")


def test_first_gas_is_a_lead_that_an_exchange_can_be_asked_about(world, case, tmp_path):
    graph = crawl(world, "seed")
    found = {named(g.address): (g.answer, named(g.payment.payer)) for g in graph.funders()}
    assert found == {
        "seed": ("lead", "birch"),
        "mule": ("lead", "friend"),
        "runner": ("traced", "seed"),
    }
    assert "scamgraph evidence Birch" in world.run("funders").stdout
    files = graph.evidence("Birch", tmp_path / "birch")
    text = "".join(file.read_text() for file in files)
    assert [file.name for file in files] == ["first_gas.csv", "letter.html", "manifest.json"]
    assert set(map(named, re.findall(r"0x5f[0-9a-f]{38}\b", text))) == {"birch", "seed"}
    assert "accounts that ordered these withdrawals" in text
    assert "first_gas.csv" not in [file.name for file in graph.evidence("Acorn", tmp_path / "a")]


def test_a_note_is_shown_and_steers_nothing(world, case, tmp_path):
    graph, workspace = crawl(world, "seed"), world.workspace()
    before = exported(graph, tmp_path / "before", features=False)
    assert world.run("note", hexed("mule"), "Seen in\x1b a chat", "--name", "Bob").returncode == 0
    workspace.note(hexed("mule"), name="Robert")
    assert exported(crawl(world, "seed"), tmp_path / "after", features=False) == before
    shown = world.run("show", hexed("mule")).stdout
    assert f"{hexed('mule')} “Robert”" in shown
    assert "Your note: Seen in  a chat" in shown
    assert not any("Robert" in f.read_text() for f in graph.evidence("Acorn", tmp_path / "out"))
    with pytest.raises(InputError, match="the most is 2,000"):
        workspace.note(hexed("mule"), "x" * 2_001)
    assert json.loads(world.run("note", hexed("mule"), "--remove", "--json").stdout)["name"] == ""
    assert workspace.notes() == {}


def test_the_server_gives_the_same(world, case):
    graph, workspace = crawl(world, "seed"), world.workspace()
    with workspace.serve() as server:
        url = httpx.URL(server.url)
        headers = {"Authorization": f"Bearer {url.params['token']}"}
        with httpx.Client(base_url=url.join("/api/"), headers=headers) as api:
            own = f"graphs/{graph.name}"
            assert api.put(f"notes/{hexed('anna')}", json={"name": "Anna"}).status_code == 200
            assert [each["name"] for each in api.get("notes").json()] == ["Anna"]
            assert f"{hexed('anna')},Anna," in api.get(f"{own}/victims.csv").text
            assert api.get(f"{own}/victims?limit=1").json()["total"] == 2
            assert api.get(f"{own}/freezes").json() == {"items": [], "total": 0}
            assert api.post(f"{own}/funders", json={}).json() == api.get(f"{own}/funders").json()
            assert api.get(f"{own}/funders").json()[0]["payment"]["owner"] == "Birch"
            api.delete(f"notes/{hexed('anna')}")
            assert api.get("notes").json() == []
            assert "is an ENS name, but no provider" in api.post("names/anna.eth").json()["detail"]
