import numpy as np
import polars as pl
import pytest

from scamgraph.detect import stars
from scamgraph.detect.accounts import Accounts
from scamgraph.detect.features import EGAT
from scamgraph.detect.ledger import DAY
from scamgraph.detect.models import new_model
from tests.scamgraph.detect.made_up import labelled, transfers

torch = pytest.importorskip("torch", reason="the gnn extra is not installed")
network = pytest.importorskip("scamgraph.detect.models.gnn.network")


def dense_egat(layer, nodes, edge_index, edges):
    """Equations 5-7 as written: one matrix A, and a masked softmax for each node and head."""
    a = torch.cat([layer.a_target.weight, layer.a_edge.weight, layer.a_source.weight], dim=1)
    source, target = edge_index
    joined = torch.cat([nodes[target], edges, nodes[source]], dim=1)
    new_edges = torch.nn.functional.leaky_relu(joined @ a.T + layer.a_edge.bias)
    arrives = torch.arange(len(nodes))[:, None] == target
    heads = []
    for f, own_edges, values in zip(
        layer.f,
        new_edges.chunk(network.HEADS, 1),
        layer.w(nodes).chunk(network.HEADS, 1),
        strict=True,
    ):
        scores = torch.where(arrives, own_edges @ f, -torch.inf)
        heads.append(scores.softmax(dim=1).nan_to_num() @ values[source])
    return torch.cat(heads, dim=1), new_edges


def test_the_egat_layer_equals_a_dense_version():
    torch.manual_seed(0)
    layer = network.EGATLayer(13, 3)
    # Parallel edges, and a node that nothing reaches.
    edge_index = torch.tensor([[1, 1, 1, 2, 0, 0, 3, 4], [0, 0, 0, 0, 1, 2, 0, 1]])
    inputs = torch.randn(5, 13), edge_index, torch.randn(8, 3)
    torch.testing.assert_close(layer(*inputs), dense_egat(layer, *inputs))


def test_a_star_keeps_parallel_edges_and_describes_neighbours_from_itself_alone():
    rows = [("a", "me", 1.0, 0), ("a", "me", 2.0, 9), ("me", "b", 3.0, 20), ("a", "you", 50.0, 5)]
    star, _ = stars.build_stars(Accounts.of(transfers(*rows), ["me", "you"]))
    assert (star.leaves.tolist(), star.outgoing.tolist()) == ([1, 1, 2], [False, False, True])
    neighbour = dict(zip(EGAT, star.nodes[1], strict=True))
    assert (neighbour["sent_total"], neighbour["out_degree"], neighbour["lifetime"]) == (3, 2, 9)


def test_a_long_history_is_thinned_but_counted_whole():
    rows = [(f"payer {n}", "me", 1.0, n) for n in range(1_000)]
    (star,) = stars.build_stars(Accounts.of(transfers(*rows), ["me"]))
    assert len(star.edges) == stars.MAX_EDGES
    assert np.ptp(star.edges[:, 1]) == 999
    assert star.nodes[0][list(EGAT).index("in_degree")] == 1_000


def test_a_network_reads_no_date_and_no_gas():
    accounts, labels = labelled(each=12)
    model = new_model("egat", 0)
    model.fit(accounts, labels)
    later = accounts.histories.with_columns(
        pl.col("timestamp") + 7 * 365 * DAY, gas_used=90_000, gas_price=10**11
    )
    moved = Accounts.of(later, accounts.addresses)
    np.testing.assert_equal(model.predict(moved), model.predict(accounts))
