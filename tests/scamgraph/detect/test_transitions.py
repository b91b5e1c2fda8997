"""Holds the walk's probabilities to Aparecium's equations, worked out by hand."""

from collections import defaultdict

import numpy as np
import pytest

from scamgraph.detect.embedding.embed import PaymentGraph
from scamgraph.detect.embedding.settings import EmbedSettings
from scamgraph.detect.ledger import DAY
from tests.scamgraph.detect.made_up import transfers

ROWS = [
    ("a", "v", 1.0, 10),
    ("a", "v", 3.0, 20),
    ("v", "b", 2.0, 40),
    ("c", "v", 4.0, 90),
    ("b", "s", 1.0, 100),
    ("d", "c", 6.0, 5),
    ("e", "c", 6.0, 6),
    ("f", "c", 6.0, 7),
]
SCAMS = ["a", "s"]

# From v to a, b and c.
WORKED = {
    # a: 0 in, 2 out. b: 1 and 1. c: 3 in, 1 out.
    "in-out": np.array([2, 1, 3]) / 6,
    # a is a scam, b is beside one, c neither.
    "maliciousness": np.array([2, 1, 0]) / 3,
    "amount": np.array([4, 2, 4]) / 10,
    "count": np.array([2, 1, 1]) / 4,
    # v's median time is 30; its last payments with them lie 10, 10 and 60 from that.
    "timestamp": 1 - np.array([10, 10, 60]) / 80,
    # Balance range over payments: a 4/2, b 2/2, c 18/4.
    "naughty": np.array([2, 1, 4.5]) / 7.5,
}


def steps(rows=ROWS, scams=SCAMS, **settings):
    graph = PaymentGraph(transfers(*rows))
    found, names = graph.transitions(EmbedSettings(**settings), scams), graph.addresses
    table = defaultdict(dict)
    for node, name in enumerate(names):
        for edge in range(found.offsets[node], found.offsets[node + 1]):
            table[name][names[int(found.targets[edge])]] = found.probabilities[edge]
    return table


def from_v(weights):
    return pytest.approx(dict(zip("abc", weights / weights.sum(), strict=True)))


@pytest.mark.parametrize("bias", WORKED)
def test_each_bias_alone(bias):
    assert steps(bias=bias)["v"] == from_v(WORKED[bias])


@pytest.mark.parametrize("given", [{}, {"alpha": 0.3, "beta": 1.0, "gamma": 0.0}])
def test_equation_14(given):
    alpha, beta, gamma = ({"alpha": 0.9, "beta": 0.5, "gamma": 0.2} | given).values()
    d, e, a, r, t, n = WORKED.values()
    total = d**alpha * e ** (1 - alpha) + a**beta * r ** (1 - beta) + t**gamma * n ** (1 - gamma)
    assert steps(**given)["v"] == from_v(total)


def test_without_labels_the_structure_term_is_zero():
    _, _, a, r, t, n = WORKED.values()
    assert steps(scams=[])["v"] == from_v(np.sqrt(a * r) + t**0.2 * n**0.8)


def test_where_every_term_is_zero_the_step_is_uniform():
    assert steps(scams=[], bias="maliciousness")["v"] == from_v(np.ones(3))
    at_once = [("v", other, 1.0, 5) for other in "abc"]
    assert steps(at_once, bias="timestamp")["v"] == from_v(np.ones(3))


def test_a_node_is_described_by_its_first_year():
    late = [*ROWS, ("v", "z", 99.0, 400 * DAY)]
    assert steps(late)["v"] == steps()["v"]
    assert steps(late)["z"] == {"v": 1}
    assert "z" in steps(late, days=500)["v"]


def test_the_baselines():
    assert steps(method="deepwalk")["v"] == from_v(np.ones(3))
    # The pairs' last payments are the 4th, 5th and 6th time steps of the graph.
    expected = np.sqrt(WORKED["amount"] * np.array([4, 5, 6]) / 15)
    assert steps(method="trans2vec")["v"] == from_v(expected)
