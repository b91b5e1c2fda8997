"""The EGAT layer, and the two-layer star classifier that it shares with the baselines."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn.functional import dropout, elu, leaky_relu
from torch_geometric.data import Batch
from torch_geometric.nn import GATConv, GCNConv, SAGEConv, global_mean_pool
from torch_geometric.utils import scatter, softmax

NODE_FEATURES, EDGE_FEATURES = 13, 3
WIDTH, HEADS, EDGE_WIDTH = 32, 4, 16
DROPOUT = 0.5

BASELINES: dict[str, Callable[[int], nn.Module]] = {
    "gcn": lambda inputs: GCNConv(inputs, WIDTH),
    "gat": lambda inputs: GATConv(inputs, WIDTH // HEADS, HEADS),
    "sage": lambda inputs: SAGEConv(inputs, WIDTH),
}


class EGATLayer(nn.Module):
    """Equations 5-7: `f' = LeakyReLU(A[h_i | f_ij | h_j])`, attention `F f'`, then GAT's update.

    `A` is kept as three blocks, so that a node's part is computed once, not once for each edge.
    """

    def __init__(self, node_inputs: int, edge_inputs: int) -> None:
        super().__init__()
        self.a_target = nn.Linear(node_inputs, EDGE_WIDTH, bias=False)
        self.a_edge = nn.Linear(edge_inputs, EDGE_WIDTH)
        self.a_source = nn.Linear(node_inputs, EDGE_WIDTH, bias=False)
        self.f = nn.Parameter(nn.init.xavier_uniform_(torch.empty(HEADS, EDGE_WIDTH // HEADS)))
        self.w = nn.Linear(node_inputs, WIDTH)

    def forward(self, nodes: Tensor, edge_index: Tensor, edges: Tensor) -> tuple[Tensor, Tensor]:
        source, target = edge_index
        edges = leaky_relu(
            self.a_target(nodes).index_select(0, target)
            + self.a_edge(edges)
            + self.a_source(nodes).index_select(0, source)
        )
        scores = edges @ torch.block_diag(*self.f).T  # type: ignore[no-untyped-call]
        attention = softmax(scores, target, num_nodes=len(nodes))
        messages = self.w(nodes).index_select(0, source).unflatten(1, (HEADS, -1))
        messages = (messages * attention.unsqueeze(2)).flatten(1)
        return scatter(messages, target, dim_size=len(nodes)), edges


class StarClassifier(nn.Module):
    """Gives one logit for each star, from its centre and the mean of its nodes."""

    def __init__(self, kind: str) -> None:
        super().__init__()
        self.uses_edges = kind == "egat"
        if self.uses_edges:
            self.node_weights = nn.Parameter(torch.ones(NODE_FEATURES))
            self.edge_weights = nn.Parameter(torch.ones(EDGE_FEATURES))
            self.layers = nn.ModuleList(
                [EGATLayer(NODE_FEATURES, EDGE_FEATURES), EGATLayer(WIDTH, EDGE_WIDTH)]
            )
        else:
            self.layers = nn.ModuleList(BASELINES[kind](size) for size in (NODE_FEATURES, WIDTH))
        # Without these, the centre's own features drown among those of its many neighbours.
        self.skips = nn.ModuleList(nn.Linear(size, WIDTH) for size in (NODE_FEATURES, WIDTH))
        self.output = nn.Linear(2 * WIDTH, 1)

    def forward(self, batch: Batch) -> Tensor:
        nodes, edges = batch.x, batch.edge_attr
        if self.uses_edges:
            nodes, edges = nodes * self.node_weights, edges * self.edge_weights
        for layer, skip in zip(self.layers, self.skips, strict=True):
            if self.uses_edges:
                gathered, edges = layer(nodes, batch.edge_index, edges)
            else:
                gathered = layer(nodes, batch.edge_index)
            nodes = elu(gathered + skip(nodes))
        pooled = global_mean_pool(nodes, batch.batch, batch.num_graphs)
        summary = torch.cat([nodes[batch.ptr[:-1]], pooled], dim=1)
        logits: Tensor = self.output(dropout(summary, DROPOUT, self.training))
        return logits.squeeze(1)
