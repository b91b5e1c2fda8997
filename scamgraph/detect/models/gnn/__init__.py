"""EGAT and its baselines, trained by one loop. Importing this needs the `gnn` extra."""

import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy_with_logits
from torch_geometric.data import Batch, Data

from scamgraph.detect.accounts import Accounts
from scamgraph.detect.arrays import Array, squash
from scamgraph.detect.features import EGAT
from scamgraph.detect.features.base import Unit
from scamgraph.detect.models.base import Model, Parts, pack, unpack
from scamgraph.detect.models.gnn.network import StarClassifier
from scamgraph.detect.splits import random_folds
from scamgraph.detect.stars import Star, build_stars

EPOCHS, BATCH_SIZE = 100, 64
LEARNING_RATE, STEP_EPOCHS, STEP_FACTOR = 0.01, 20, 0.1
ETHER_SCALE = 1e4  # a logarithm of 1 + x would flatten fees and small amounts
_NODE_SCALES = [ETHER_SCALE if unit is Unit.ETHER else 1 for _, unit in EGAT.values()]
CALIBRATION_PARTS = 8


class StarNetwork(Model):
    def __init__(self, kind: str, seed: int) -> None:
        super().__init__(kind, seed)
        self.device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        self.scales: dict[str, Array] = {}
        self.network = StarClassifier(kind)
        self.reads_dates = False  # as the networks of files before format 4 do

    def fit(self, accounts: Accounts, labels: Array) -> Array:
        stars = build_stars(accounts)
        for name, values in zip(
            ("node", "edge"), zip(*map(self._inputs, stars), strict=True), strict=True
        ):
            stacked = np.vstack(values)
            spread = stacked.std(axis=0)
            self.scales[f"{name}_mean"] = stacked.mean(axis=0)
            self.scales[f"{name}_spread"] = np.where(spread > 0, spread, np.inf)
        train, held = random_folds(labels, CALIBRATION_PARTS, self.seed)[0]
        train = np.random.default_rng(self.seed).permutation(train)
        with torch.random.fork_rng():
            torch.manual_seed(self.seed)
            self._train([stars[row] for row in train], labels[train])
        scores = np.full(len(labels), np.nan)
        scores[held] = self._score([stars[row] for row in held])
        return scores

    def predict(self, accounts: Accounts) -> Array:
        return self._score(build_stars(accounts))

    def dump(self) -> Parts:
        weights = {name: value.cpu().numpy() for name, value in self.network.state_dict().items()}
        return {"weights.npz": pack(weights), "scales.npz": pack(self.scales)} | (
            {} if self.reads_dates else {"undated": b""}
        )

    def load(self, parts: Parts) -> None:
        weights = unpack(parts["weights.npz"])
        self.network.load_state_dict({name: torch.tensor(value) for name, value in weights.items()})
        self.network.to(self.device)
        self.scales, self.reads_dates = unpack(parts["scales.npz"]), "undated" not in parts

    def _train(self, stars: list[Star], labels: Array) -> None:
        self.network = StarClassifier(self.kind).to(self.device)
        batches = self._batches(stars)
        targets = torch.split(torch.tensor(labels, dtype=torch.float32).to(self.device), BATCH_SIZE)
        optimizer = torch.optim.Adam(self.network.parameters(), LEARNING_RATE, fused=True)
        schedule = torch.optim.lr_scheduler.StepLR(optimizer, STEP_EPOCHS, STEP_FACTOR)
        for _ in range(EPOCHS):
            for index in torch.randperm(len(batches)).tolist():
                optimizer.zero_grad()
                logits = self.network(batches[index])
                torch.autograd.backward(binary_cross_entropy_with_logits(logits, targets[index]))
                optimizer.step()
            schedule.step()

    def _score(self, stars: list[Star]) -> Array:
        self.network.eval()
        with torch.no_grad():
            logits = torch.cat([self.network(batch) for batch in self._batches(stars)])
        return logits.double().sigmoid().cpu().numpy()

    def _batches(self, stars: list[Star]) -> list[Batch]:
        graphs = [self._graph(star) for star in stars]
        return [
            Batch.from_data_list(graphs[start : start + BATCH_SIZE]).to(self.device)
            for start in range(0, len(graphs), BATCH_SIZE)
        ]

    def _graph(self, star: Star) -> Data:
        nodes, edges = self._inputs(star)
        nodes = (nodes - self.scales["node_mean"]) / self.scales["node_spread"]
        edges = (edges - self.scales["edge_mean"]) / self.scales["edge_spread"]
        inward = np.stack([star.leaves, np.zeros_like(star.leaves)])
        return Data(
            x=torch.tensor(nodes, dtype=torch.float32),
            edge_index=torch.tensor(np.hstack([inward, inward[::-1]])),
            edge_attr=torch.tensor(edges, dtype=torch.float32),
        )

    def _inputs(self, star: Star) -> tuple[Array, Array]:
        """Node and edge features. Messages pass both ways; value is negative against the money.

        The paper's timestamp and fee would tell the year. In their place are the account's age,
        and the time since the edge before.
        """
        ether, time, fee = star.edges.T
        value = squash(np.where(star.outgoing, -ether, ether))
        if self.reads_dates:
            others = time, squash(fee * ETHER_SCALE)
        else:
            others = squash(time - time[:1]), squash(np.diff(time, prepend=time[:1]))
        inward = np.column_stack([value, *others])
        return squash(star.nodes * _NODE_SCALES), np.vstack([inward, inward * [-1, 1, 1]])
