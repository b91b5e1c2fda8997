"""A case across chains has one path, letter, export, bundle and backup."""

import json
import math
from contextlib import suppress
from itertools import count

import polars as pl
import pytest
from sqlalchemy import make_url, text

from ingest.address import to_hex
from ingest.chains import chain_with_id
from ingest.errors import InputError
from ingest.issuers import freezable_tokens
from ingest.store.database import Store
from tests.ingest.bridges.logs import across, fill
from tests.support.chains import (
    ARBITRUM,
    IDS,
    MAINNET,
    OPTIMISM,
    USD,
    contract,
    ended,
    theft_over_three_chains,
)
from tests.support.world import address, hexed, pay

WHOLE = {"exchange": 90, "held": 10}


def exported(graph, folder):
    files = graph.export(folder, features=False)
    return {file.name: file.read_bytes() for file in files if file.suffix == ".csv"}


@pytest.fixture
def elsewhere(chains, postgres, new_database):
    """Opens a workspace on new databases of all three chains."""
    names = []

    def workspace(**settings):
        url = new_database()
        names.extend(f"{make_url(url).database}_{chain}" for chain in IDS[1:])
        for name in names[-2:]:
            postgres[1].execute(f"CREATE DATABASE {name} TEMPLATE template")
        return chains.workspace(database_url=url, **settings)

    yield workspace
    chains.world.close()
    for name in names:
        postgres[1].execute(f"DROP DATABASE {name} WITH (FORCE)")


def test_a_path_a_letter_and_an_export_run_over_the_bridges(chains, tmp_path):
    theft_over_three_chains(chains)
    graph = chains.crawl()
    legs = chains.workspace().path(hexed("victim"), hexed("acorn")).legs
    steps = ["mainnet"] * 3 + ["arbitrum"] * 2 + ["optimism"] * 2 + ["mainnet"] * 2
    assert [leg.chain for leg in legs] == steps
    assert [leg.rule for leg in legs].count("crossing") == 3
    assert chains.workspace(chain=ARBITRUM).path(hexed("seed"), hexed("cedar")).answer == "traced"
    assert chains.workspace(chain=ARBITRUM).show(hexed("second"), "case").place.hop == 2

    graph.evidence("Cedar", tmp_path / "letter")
    paths = pl.read_csv(tmp_path / "letter/paths.csv")
    assert paths["chain"].to_list() == steps[1:7] and paths["source"][0] == hexed("seed")
    assert paths["mostly_paid_by"].to_list() == [None, 1, 2, 3, 4, 5]
    letter = (tmp_path / "letter/letter.html").read_text()
    assert "(chain ID 42161)" in letter and f"${30 * USD:,}.00 when it left" in letter

    files = exported(graph, tmp_path / "export")
    assert to_hex(chains.rows[10][1].tx_hash).encode() in files["optimism.edges.csv"]
    manifest = json.loads((tmp_path / "export/manifest.json").read_text())
    assert sum(manifest["all_chains"]["outcomes"].values()) == 100 * USD
    for part in (graph, graph.parts()["optimism"]):
        report = part.report(tmp_path / f"{part.chain}.html").read_text()
        assert to_hex(chains.rows[10][1].tx_hash) in report


def test_one_letter_tells_an_exchange_of_every_chain(chains, tmp_path):
    theft_over_three_chains(chains)
    chains.label(ARBITRUM, "exchange", birch="Acorn")
    chains.crawl().evidence("acorn", tmp_path / "letter")
    transfers = pl.read_csv(tmp_path / "letter/transfers.csv")
    assert transfers.select("chain", "traced").rows() == [("arbitrum", 20), ("mainnet", 40)]


def test_a_bundle_and_a_backup_hold_the_whole_case(chains, elsewhere, tmp_path):
    theft_over_three_chains(chains)
    graph = chains.crawl()
    before = exported(graph, tmp_path / "before")
    graph.save_bundle(tmp_path / "case.bundle")
    chains.workspace().db.backup(tmp_path / "all.backup")

    loaded, restored = elsewhere(offline=True), elsewhere(offline=True)
    loaded.load_bundle(tmp_path / "case.bundle")
    restored.db.restore(tmp_path / "all.backup")
    assert loaded.refresh().ok
    for name, workspace in (("loaded", loaded), ("restored", restored)):
        assert ended(workspace.graph()) == WHOLE and workspace.graph().complete
        assert exported(workspace.graph(), tmp_path / name) == before


class KilledError(Exception):
    pass


def test_a_case_that_is_killed_at_any_step_resumes_to_the_same_bytes(chains, tmp_path, monkeypatch):
    """Each run is killed as it begins a later transaction, so nothing after that is stored."""
    theft_over_three_chains(chains)
    workspace, begin, left = chains.workspace(), Store.transaction, [math.inf]

    def transaction(store, **how):
        left[0] -= 1
        if left[0] < 0:
            raise KilledError
        return begin(store, **how)

    monkeypatch.setattr(Store, "transaction", transaction)
    for runs, steps in enumerate(count(10, 23)):  # noqa: B007
        left[0] = steps
        with suppress(KilledError):
            graph = workspace.crawl([hexed("seed")], graph="case")
            break
        left[0] = math.inf
        assert all(ended(one) == WHOLE for one in workspace.graphs() if one.complete)
    left[0] = math.inf
    assert runs > 5 and graph.complete and not workspace.events()
    resumed = exported(graph, tmp_path / "resumed")
    graph.remove()
    assert resumed == exported(chains.crawl(refetch=True), tmp_path / "whole")


def test_one_budget_of_calls_holds_for_all_chains(chains, world):
    theft_over_three_chains(chains)
    graph = chains.crawl(max_calls=30)
    assert not graph.complete and "budget of 30" in graph.stored.problems[0].reason
    assert graph.calls == sum("action" in query for query in world.queries) <= 30
    assert ended(chains.crawl()) == WHOLE


def test_an_export_keeps_to_one_budget_and_counts_what_any_chain_lacks(chains, world, tmp_path):
    theft_over_three_chains(chains)
    graph = chains.crawl()
    first_chain_alone = chains.workspace(explorer=f"{world.url}?chainid=1").graph()
    for part in graph.parts().values():
        with part.reading() as db:
            db.execute(text("DELETE FROM coverage"))
    assert first_chain_alone.export(tmp_path / "out").manifest["lacking_histories"] == 2
    assert chains.run("export", "--offline", "--out", tmp_path / "out").returncode == 3

    world.queries.clear()
    assert graph.export(tmp_path / "out", max_calls=4).manifest["lacking_histories"] == 2
    assert len(world.queries) <= 4
    assert "lacking_histories" not in graph.export(tmp_path / "out").manifest


def test_an_address_that_is_only_on_another_chain_is_known_to_the_first(chains):
    theft_over_three_chains(chains)
    chains.cross(MAINNET, OPTIMISM, 70, "mule", "mule", 10)
    chains.crawl()
    workspace = chains.workspace()
    workspace.note(hexed("second"), "Gave this address in the chat")
    text = chains.run("show", hexed("second")).stdout
    assert "on arbitrum" in text and "relay at hop 2" in text and "in the chat" in text
    assert "Path from another chain" in text and "Path to Birch" in text
    mule = workspace.show(hexed("mule"), "case")
    assert (mule.chain, mule.place.hop, mule.other_chains) == ("mainnet", 1, ["optimism"])
    assert chains.workspace(chain=ARBITRUM).show(hexed("third")).chain == "optimism"

    (stake,) = workspace.screen([hexed("second")])[0].traced
    assert (stake.chain, stake.received_usd) == ("arbitrum", 90 * USD)
    with pytest.raises(InputError, match="known only on arbitrum"):
        workspace.path(hexed("birch"), hexed("cedar"))


def test_what_can_be_frozen_is_told_of_every_chain(chains, tmp_path):
    here, there = (next(iter(freezable_tokens(chain_with_id(c)))) for c in (MAINNET, ARBITRUM))
    pools = contract(MAINNET, "Across"), contract(ARBITRUM, "Across")
    left = pay(4, "seed", pools[0], 2_000 * 10**6, asset=here)
    paid = pay(5, "relayer", "holder", 1_990 * 10**6, asset=there)
    chains.logs[to_hex(left.tx_hash)] = [across(address("seed"), address("holder"), left.value)]
    chains.logs[to_hex(paid.tx_hash)] = [fill(to_hex(pools[1]), MAINNET, 7, address("holder"))]
    chains.rows[ARBITRUM] = [paid]
    chains.rows[MAINNET] = [
        pay(2, "victim", "seed", 2_500 * 10**6, asset=here),
        pay(3, "seed", "mule", 500 * 10**6, asset=here),
        left,
    ]
    chains.grow(1_000)
    told = json.loads(chains.run("crawl", "--seeds", hexed("seed"), "--json").stdout)
    held = [(one["chain"], one["amount"]) for one in told["freezes"]]
    assert held == [("mainnet", "500"), ("arbitrum", "1990")]
    assert "--out tether-arbitrum" in chains.run("crawl", "--graph", told["graph"]).stdout

    first = chains.run("evidence", "Tether", "--out", tmp_path / "first")
    assert first.returncode == 0 and "--chain arbitrum" in first.stderr
    chains.run("evidence", "Tether", "--out", tmp_path / "second", "--chain", "arbitrum")
    for folder, wanted in zip(("first", "second"), held, strict=True):
        table = pl.read_csv(tmp_path / folder / "held.csv", infer_schema=False)
        assert table.select("chain", "amount").rows() == [wanted]


def test_the_summary_names_the_leads_and_deposits_of_every_chain(chains):
    chains.label(ARBITRUM, "protocol", lender="Lender")
    chains.pay(MAINNET, 1, "victim", "seed", 20)
    chains.cross(MAINNET, ARBITRUM, 10, "seed", "there", 20)
    chains.pay(ARBITRUM, 2, "employer", "rich", 5_000)
    chains.pay(ARBITRUM, 20, "there", "rich", 12.345)
    chains.pay(ARBITRUM, 21, "rich", "out", 12.345)
    chains.pay(ARBITRUM, 22, "rich", "shop", 4_000)
    chains.pay(ARBITRUM, 23, "there", "lender", 7, gas_used=90_000, has_calldata=True)
    text = chains.run("crawl", "--seeds", hexed("seed")).stdout
    assert "1 lead on arbitrum" in text and "Deposited, on arbitrum, in" in text
