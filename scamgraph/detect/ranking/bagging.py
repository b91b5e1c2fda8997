"""Learning from positive and unlabelled examples, by bagging (Mordelet and Vert, 2014).

Each tree tells the known scams from a small random sample of the unknown addresses, and votes only
on those that it did not draw. So no address is judged by a tree that took it for innocent.
"""

import numpy as np
from sklearn.tree import ExtraTreeClassifier

from scamgraph.detect.arrays import Array
from scamgraph.detect.ranking.facts import Topics

DRAWN_FOR_EACH_SCAM, LEAST_DRAWN, LEAF = 2, 20, 3


def bagged_votes(
    topics: Topics, scams: Array, innocent: Array, unknown: Array, trees: int, seed: int
) -> tuple[Array, Topics]:
    """Takes positions. Gives each row's mean vote, and how far each topic moved that."""
    rows = np.hstack(list(topics.values()), dtype=np.float32)
    topic_of = np.repeat(np.arange(len(topics)), [each.shape[1] for each in topics.values()])
    random = np.random.default_rng(seed)
    size = min(max(DRAWN_FOR_EACH_SCAM * len(scams), LEAST_DRAWN), len(unknown) // 2)
    sums, voters = np.zeros((len(rows), len(topics) + 1)), np.zeros(len(rows))
    for _ in range(trees):
        drawn = random.choice(unknown, size, replace=False)
        cleared = random.permutation(innocent)[:size]
        learned = np.concatenate([scams, drawn, cleared])
        tree = ExtraTreeClassifier(
            min_samples_leaf=min(LEAF, len(scams)),
            class_weight="balanced",
            random_state=random.integers(2**32),
        ).fit(rows[learned], np.arange(len(learned)) < len(scams))
        votes = _votes_at_nodes(tree, topic_of, len(topics))[tree.apply(rows, check_input=False)]
        votes[drawn] = 0
        sums += votes
        voters += 1
        voters[drawn] -= 1
    means = sums / np.maximum(voters, 1)[:, None]
    return means.sum(axis=1), dict(zip(topics, means.T, strict=False))


def _votes_at_nodes(tree: ExtraTreeClassifier, topic_of: Array, topics: int) -> Array:
    """Each node's vote, as what the splits on each topic added to it, and lastly the root's."""
    nodes = tree.tree_
    vote = nodes.value[:, 0, 1]
    parts = np.zeros((nodes.node_count, topics + 1))
    parts[0, -1] = vote[0]
    for parent in np.flatnonzero(nodes.children_left > 0):  # a parent comes before its children
        for child in (nodes.children_left[parent], nodes.children_right[parent]):
            parts[child] = parts[parent]
            parts[child, topic_of[nodes.feature[parent]]] += vote[child] - vote[parent]
    return parts
