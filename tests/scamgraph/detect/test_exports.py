"""Training sets, and the histories that features lack."""

import json
import random

import networkx as nx
import numpy as np
import polars as pl
import pytest
from sklearn.model_selection import cross_val_score
from sklearn.tree import DecisionTreeClassifier

from ingest.errors import InputError
from ingest.transfer import Kind
from scamgraph.detect.audit import audit_layout
from scamgraph.detect.features import FEATURE_NAMES
from tests.scamgraph.detect.story import CENT, SCAMS, tell
from tests.support.world import hexed, named, pay

EACH = 60


def lay_twins(world):
    """Scams and controls that behave alike, and whose money goes on for ten hops."""
    dice, chain = random.Random(0), []
    for name in (f"{kind}{n}" for kind in "sc" for n in range(EACH)):
        block = dice.randrange(1, 800)
        chain += [
            pay(block + n, f"{name} v{n}", name, 50 * CENT) for n in range(dice.randint(1, 4))
        ]
        path = [name, *(f"{name} m{hop}" for hop in range(10 if name.endswith("0") else 2))]
        chain += [pay(block + 9 + n, *path[n : n + 2], 50 * CENT) for n in range(len(path) - 1)]
    world.set_chain(chain)
    world.label("scam", **{f"s{n}": "" for n in range(EACH)}, idle="")


def auc_of_layout(folder):
    """The best that a tree does on row order, missing values, or the neighbours' missing values."""
    nodes, edges = (
        pl.read_csv(folder / f"{name}.csv", infer_schema_length=None) for name in ("nodes", "edges")
    )
    missing = nodes.select(pl.col(FEATURE_NAMES).is_null()).to_numpy()
    row, network = (
        {a: n for n, a in enumerate(nodes["address"])},
        nx.Graph(edges.select("source", "target").rows()),
    )
    labelled = nodes.drop_nulls("label").filter(pl.col("address").is_in([*network]))
    own = np.array([row[each] for each in labelled["address"]])
    around = [missing[[row[b] for b in network[a]]].mean(axis=0) for a in labelled["address"]]
    order = np.random.default_rng(0).permutation(len(own))
    tree, labels = DecisionTreeClassifier(max_depth=3, random_state=0), labelled["label"].to_numpy()
    return [
        cross_val_score(tree, np.array(seen)[order], labels[order], scoring="roc_auc").mean()
        for seen in (own[:, None], missing[own], around)
    ]


def test_the_layout_of_a_training_set_says_nothing_at_any_depth(world, tmp_path):
    lay_twins(world)
    files = []
    for hops in (1, 2, 10):
        graph = world.workspace().crawl(min_sources=1, max_hops=hops, kinds="normal")
        graph = world.add_controls(graph, *(f"c{n}" for n in range(EACH)))
        folder = tmp_path / str(hops)
        audit = graph.export(folder, training=True).manifest["training"]["shortcut_audit"]
        assert max(*auc_of_layout(folder), *audit.values()) < 0.65  # chance is 0.5 ±0.05
        files.append([(folder / name).read_bytes() for name in ("nodes.csv", "edges.csv")])
    assert files[0] == files[1] == files[2]

    nodes = pl.read_csv(folder / "nodes.csv")
    assert nodes.columns == ["address", "label", "split", *FEATURE_NAMES]
    assert hexed("idle") not in nodes["address"]
    assert "traced" not in pl.read_csv(folder / "edges.csv").columns
    assert {"hop", "role", "votes", "history", "label_date"} < {
        *pl.read_csv(folder / "collection.csv").columns
    }

    # Both checks do find what the whole graph gives away.
    graph.export(tmp_path / "whole")
    order, _, around = auc_of_layout(tmp_path / "whole")
    audit = audit_layout(graph.nodes(features=True), graph.edges())
    assert min(order, around, audit["row order"], audit["neighbours' missing values"]) > 0.9


def test_every_format_has_the_same_split(crawled, tmp_path):
    crawled.detection.controls(per_seed=1)
    for format in ("csv", "parquet", "edgelist", "graphml"):
        crawled.graph().export(tmp_path / "out", format, split="random")
    out = tmp_path / "out"
    parts = dict(pl.read_csv(out / "nodes.csv").select("address", "split").drop_nulls().rows())
    assert len(parts) == 2 * SCAMS and set(parts.values()) == {"train", "val", "test"}
    assert parts == dict(
        pl.read_parquet(out / "nodes.parquet").select("address", "split").drop_nulls().rows()
    )
    assert parts == dict(line.split() for line in (out / "splits.txt").read_text().splitlines())
    assert parts == nx.get_node_attributes(nx.read_graphml(out / "graph.graphml"), "split")
    counts = json.loads((out / "manifest.json").read_text())["training"]["accounts"]
    assert sum(counts["test"].values()) == [*parts.values()].count("test")
    with pytest.raises(InputError, match="do not go with --whole"):
        crawled.graph().export(out, training=False, split="time")


def test_a_training_set_can_be_imported(world, new_database, tmp_path):
    lay_twins(world)
    graph = world.workspace().crawl(min_sources=1, max_hops=1, kinds="normal")
    graph = world.add_controls(graph, *(f"c{n}" for n in range(EACH)))
    counts = graph.export(tmp_path / "set", training=True).manifest["counts"]
    result = world.workspace(database_url=new_database()).import_files(tmp_path / "set")
    assert result.added == counts["edges"] > 0


def test_seeds_whose_money_meets_two_hops_on_are_on_one_side(world, tmp_path):
    tell(
        world, [pay(600_000 * (n + 1) + 500, f"scam{n} mule", "boss", CENT * 5) for n in (0, 5, 9)]
    )
    workspace = world.workspace()
    workspace.crawl(min_sources=2)
    workspace.detection.controls(per_seed=1, recent=0)
    workspace.graph().export(tmp_path / "out", split="crew")
    nodes, collection = (
        pl.read_csv(tmp_path / "out" / f"{name}.csv") for name in ("nodes", "collection")
    )
    crew = nodes.filter(collection["crew"].is_not_null())
    assert sorted(map(named, crew["address"])) == ["scam0", "scam5", "scam9"]
    assert crew["split"].n_unique() == 1


def test_a_scam_is_dated_by_its_earliest_listing(crawled, world):
    for source, day in (("one", "2024-05-01"), ("two", "2024-02-01")):
        world.sql(
            f"UPDATE labels SET listed_on = '{day}' WHERE address = '\\{hexed('scam1')[1:]}' "
            f"AND list IN (SELECT list FROM label_lists WHERE source = '{source}')"
        )
    dated = crawled.graph().nodes().select("address", "label_date").drop_nulls()
    assert dated.rows() == [(hexed("scam1"), "2024-02-01")]


def forget_tokens(world, *names):
    addresses = ", ".join(f"'\\{hexed(name)[1:]}'" for name in names)
    world.sql(f"DELETE FROM coverage WHERE kind = {Kind.TOKEN.value} AND address IN ({addresses})")
    world.queries.clear()


def test_features_fetch_what_they_lack_up_to_the_graphs_end(crawled, world, tmp_path):
    graph = crawled.graph()
    whole = graph.nodes(features=True)
    world.explorer.chain.head += 500
    forget_tokens(world, "scam1 mule", "scam2 mule")

    graph.export(tmp_path / "plain", features=False)
    assert not world.queries
    assert "balance" not in pl.read_csv(tmp_path / "plain/nodes.csv").columns
    for limit in (("--offline",), ("--max-calls", 1)):
        done = world.run("export", "--out", tmp_path / "short", *limit)
        assert (done.returncode, "2 nodes have no features" in done.stderr) == (3, True)
    assert len(world.queries) == 1
    short = pl.read_csv(tmp_path / "short/nodes.csv")
    lacking = short.filter(whole["history"], pl.col("balance").is_null(), ~pl.col("history"))
    assert sorted(map(named, lacking["address"])) == ["scam1 mule", "scam2 mule"]

    assert graph.nodes(features=True).equals(whole)
    asked = [(q["action"], int(q["endblock"])) for q in world.queries if "endblock" in q]
    assert asked == [("tokentx", graph.end_block)] * 2


def test_training_and_ranking_fetch_what_they_lack(crawled, world):
    crawled.detection.controls(per_seed=1)
    forget_tokens(world, "peer1")
    card = world.workspace(offline=True).detection.train().card
    assert (card.ordinary, card.unfetched) == (SCAMS - 1, 1)
    detector = crawled.detection.train()
    assert (detector.card.ordinary, world.asked_about()) == (SCAMS, ["peer1"])
    ranked = crawled.detection.score(detector).scores
    forget_tokens(world, "scam3 mule")
    assert crawled.detection.score(detector).scores == ranked
    assert world.asked_about() == ["scam3 mule"]
