"""Detection on a crawled graph, against an explorer on loopback."""

import re

from scamgraph.demo.explorer import refusal
from tests.scamgraph.detect.marks import needs_gnn
from tests.support.world import hexed, named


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
    others = [name for name in world.asked_about() if name != "listed1"]
    assert "listed1" in world.asked_about() and len(others) <= 1  # that proves the pages whole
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
    stars = [
        pair
        for pair in graph.edges().select("source", "target").rows()
        if any(re.fullmatch(r"(scam|peer)\d+", named(end)) for end in pair)
    ]
    assert sorted(pairs) == sorted(stars)
    assert graph.to_pyg(training=False).num_edges == len(graph.edges())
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


def test_an_address_that_is_marked_innocent_is_not_scored(crawled):
    crawled.detection.controls()
    detector, cleared = crawled.detection.train(), hexed("scam3 mule")
    crawled.graph().mark(cleared, "innocent")
    assert cleared not in {each.address for each in crawled.detection.score(detector).scores}
    (asked,) = crawled.detection.score(detector, cleared).scores
    assert (asked.score, asked.verdict) == (None, "unknown")
    assert "marked innocent" in asked.reasons[0]
