"""Detection on a crawled graph, against an explorer on loopback."""

import random

import numpy as np
import pytest
from msgspec.structs import replace

from ingest.errors import InputError
from scamgraph.demo.explorer import refusal
from scamgraph.detect.ledger import DAY
from scamgraph.detect.matching import UNMATCHED, match, profile
from tests.scamgraph.detect.marks import needs_gnn
from tests.support.world import hexed, named, pay

SCAMS, HEAD = 12, 9_000_000
CENT = 10**16


def scam_story(name, start, payers, amounts):
    paid = [pay(start + 50 * n, f"{name} v{n}", name, next(amounts)) for n in range(payers)]
    loot = sum(transfer.value for transfer in paid)
    return [*paid, pay(start + 50 * payers, name, f"{name} mule", loot)]


@pytest.fixture
def crawled(world):
    """Each scam shares its blocks with a peer of its age and size, a busy old account, a listed
    one and an exchange. One mule goes on to collect from victims of its own."""
    dice = random.Random(0)
    amounts = iter(lambda: dice.randint(5, 300) * CENT, None)
    chain = [pay(10 + n, "old", "shop", CENT) for n in range(200)]
    for n in range(SCAMS):
        start, payers = 600_000 * (n + 1), 5 + n % 4
        chain += scam_story(f"scam{n}", start, payers, amounts)
        for block in range(start, start + 50 * payers, 50):
            chain += [pay(block, "hot", f"peer{n}", next(amounts)), pay(block, "old", "shop", CENT)]
            chain += [pay(block, "hot", f"listed{n}", CENT)]
    *takings, sweep = scam_story("scam3 mule", 2_400_420, 5, amounts)
    (loot,) = [each.value for each in chain if each.receiver == sweep.sender]
    chain += [*takings, replace(sweep, value=sweep.value + loot)]
    world.set_chain(chain, head=HEAD)
    world.label("exchange", hot="Acorn")
    world.label("scam", "one", **{f"scam{n}": "" for n in range(SCAMS)})
    world.label("scam", "two", **{f"{x}{n}": "" for n in range(SCAMS) for x in ("scam", "listed")})
    workspace = world.workspace()
    workspace.crawl(min_sources=2)
    return workspace


def controls_of(workspace):
    nodes = workspace.graph().nodes().filter(role="control")
    assert (nodes["label"] == 0).all()
    return {named(each) for each in nodes["address"]}


def test_controls_are_the_seeds_unlisted_peers(crawled, world):
    with pytest.raises(InputError, match=r"12 scams and 0 ordinary.*scamgraph controls"):
        crawled.detection.train()
    drawn = crawled.detection.controls()
    assert (drawn.complete, drawn.controls, drawn.close) == (True, SCAMS, SCAMS)
    assert controls_of(crawled) == {f"peer{n}" for n in range(SCAMS)}
    assert "old" not in world.asked_about()  # its nonce gave it away

    world.queries.clear()
    crawled.detection.controls()
    assert controls_of(crawled) == {f"peer{n}" for n in range(SCAMS)}
    assert not world.asked_about()


def test_a_draw_that_runs_out_of_calls_is_incomplete_and_resumes(crawled):
    drawn = crawled.detection.controls(max_calls=20)
    assert (drawn.complete, drawn.controls) == (False, 0)
    assert crawled.detection.controls().controls == SCAMS


def test_controls_need_a_provider(crawled, world):
    with pytest.raises(InputError, match="--offline"):
        world.workspace(offline=True).detection.controls()


def test_a_graph_trains_a_model_that_finds_its_unlisted_scam_and_fetches_others(crawled, world):
    crawled.detection.controls()
    detector = crawled.detection.train()
    assert "listed by 2 or more sources (one: " in detector.card.labels
    first, *_ = ranked = crawled.detection.score(detector).scores
    assert (named(first.address), first.verdict) == ("scam3 mule", "suspicious")
    assert all("mule" in named(each.address) for each in ranked)

    world.queries.clear()
    (fetched,) = crawled.detection.score(detector, hexed("listed1")).scores
    assert fetched.score is not None
    assert set(world.asked_about()) == {"listed1"}
    offline = world.workspace(offline=True)
    assert offline.detection.score(detector, hexed("listed1")).scores == [fetched]

    # A read that broke off is no history, then or later.
    world.explorer.page_cap = 50
    for workspace in (crawled, offline):
        scoring = workspace.detection.score(detector, hexed("old"), max_history=40)
        assert (scoring.scores[0].score, scoring.unfetched) == (None, workspace is crawled)

    world.meddle = lambda query: refusal("Invalid API Key")
    assert crawled.detection.score(detector, hexed("shop")).unfetched == 1


def test_embed_covers_a_graph(crawled):
    vectors = crawled.detection.embed(use_seeds=True, dimensions=5)
    assert vectors["address"].to_list() == sorted(crawled.graph().nodes()["address"])


@needs_gnn
def test_the_pyg_export_trains_in_plain_pyg(crawled, tmp_path):
    import torch
    from torch_geometric.nn import GraphSAGE

    crawled.detection.controls()
    graph = crawled.graph()
    graph.export(tmp_path / "out", "pyg")
    data = torch.load(tmp_path / "out" / "graph.pt", weights_only=False)
    assert data.validate()
    pairs = [(data.address[a], data.address[b]) for a, b in data.edge_index.T.tolist()]
    assert pairs == graph.edges().select("source", "target").rows()
    masks = torch.stack([data.train_mask, data.val_mask, data.test_mask])
    assert masks.sum(dim=0).tolist() == (data.y >= 0).int().tolist()
    assert all(set(data.y[mask].tolist()) == {0, 1} for mask in masks)
    assert not {"hop", "role", "votes", "label", "history"} & set(data.feature_names)

    torch.manual_seed(0)
    model = GraphSAGE(data.num_features, 16, 2, 2)
    optimizer = torch.optim.Adam(model.parameters(), 0.01)
    for _ in range(30):
        optimizer.zero_grad()
        out = model(data.x, data.edge_index[:, data.star_mask])
        torch.nn.functional.cross_entropy(out[data.train_mask], data.y[data.train_mask]).backward()
        optimizer.step()
    assert out.argmax(dim=1)[data.test_mask].tolist() == data.y[data.test_mask].tolist()


def test_a_scam_without_a_close_match_does_not_take_anothers():
    scams = profile(np.array([130, 0, 900]) * DAY, np.array([8, 8, 8]))
    assert match(scams, profile(np.array([10]) * DAY, np.array([9]))).tolist() == [
        UNMATCHED,
        0,
        UNMATCHED,
    ]
