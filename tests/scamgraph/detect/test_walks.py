from itertools import pairwise

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit
from scipy.stats import chisquare
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import normalize

from ingest.errors import InputError
from scamgraph.detect.embedding.descent import NEW_NEGATIVES, SHARED_NEGATIVES, STRETCH, kernel
from scamgraph.detect.embedding.embed import PaymentGraph
from scamgraph.detect.embedding.sampling import END, Walker, alias_tables
from scamgraph.detect.embedding.settings import EmbedSettings
from scamgraph.detect.embedding.skipgram import in_proportion
from tests.scamgraph.detect.made_up import transfers
from tests.scamgraph.detect.test_transitions import ROWS, SCAMS
from tests.support.shared_data import SHARED, needs_shared

DRAWS = 60_000


def graph_of(*pairs):
    return PaymentGraph(transfers(*((str(a), str(b), 1.0, 0) for a, b in pairs)))


def walker(graph, length, p=1, q=1, **options):
    return Walker(
        graph.transitions(EmbedSettings(**{"method": "deepwalk"} | options)), length, p, q
    )


def assert_drawn_as(drawn, outcomes, probabilities):
    counts = np.array([(drawn == outcome).sum() for outcome in outcomes])
    assert counts.sum() == len(drawn)
    assert chisquare(counts, probabilities / probabilities.sum() * len(drawn)).pvalue > 0.001


def test_sampled_steps_follow_the_probabilities():
    graph = PaymentGraph(transfers(*ROWS))
    steps = graph.transitions(EmbedSettings(), SCAMS)
    walks = Walker(steps, 4).walk(np.arange(DRAWS) % len(graph.addresses), key=1)
    sources, targets = walks[:, :-1].ravel(), walks[:, 1:].ravel()
    for name in "vbc":
        node = graph.addresses.index_of(name)
        edges = slice(*steps.offsets[node : node + 2])
        assert_drawn_as(targets[sources == node], steps.targets[edges], steps.probabilities[edges])


def test_node2vec_weighs_return_near_and_far_steps():
    graph = graph_of((0, 1), (0, 2), (1, 2), (1, 3), (1, 4))
    walks = walker(graph, 3, p=0.75, q=2).walk(np.zeros(DRAWS), key=2)
    assert_drawn_as(walks[walks[:, 1] == 1, 2], [0, 2, 3, 4], np.array([1 / 0.75, 1, 0.5, 0.5]))


@given(st.lists(st.sampled_from([0, 1e-9, 0.1, 1, 3, 1e4]), min_size=1, max_size=30).filter(any))
def test_an_alias_table_holds_exactly_its_probabilities(weights):
    wanted, count = np.array(weights) / sum(weights), len(weights)
    table = alias_tables(np.array([0, count]), np.arange(count, dtype=np.int32), wanted)
    own = table[:, 0] / 2**31
    held = np.bincount(table[:, 1], own, count) + np.bincount(table[:, 2], 1 - own, count)
    assert held / count == pytest.approx(wanted, abs=1e-8)


@given(st.lists(st.floats(0.01, 1e4), min_size=1, max_size=30), st.integers(1, 5_000))
def test_the_noise_table_holds_each_node_by_its_weight(weights, size):
    counts = np.bincount(in_proportion(np.array(weights), size), minlength=len(weights))
    assert counts.sum() == size
    assert counts == pytest.approx(np.array(weights) / sum(weights) * size, abs=1 + 1e-9)


def test_case_30_a_dead_end_ends_the_walk():
    """PecanPy#17 padded such walks with node 0."""
    graph = graph_of(("a", "b"))
    walks = walker(graph, 5, directed=True).walk(np.array([0, 1]), key=0)
    assert walks.tolist() == [[0, 1, END, END, END], [1, END, END, END, END]]
    assert np.isfinite(graph.embed(EmbedSettings(directed=True))).all()


@settings(max_examples=30)
@given(st.sets(st.tuples(*[st.integers(0, 9)] * 2).filter(lambda e: e[0] != e[1]), min_size=1))
def test_case_31_every_step_follows_an_edge_and_a_seed_repeats_the_walks(pairs):
    """PecanPy#367 lost neighbours at p=1, q=0.7 on graphs with leaves."""
    graph = graph_of(*pairs)
    names, starts = graph.addresses.cast(int).to_numpy(), np.arange(len(graph.addresses))
    walks = walker(graph, 12, q=0.7).walk(starts, key=5)
    assert (walks != END).all()
    assert all((a, b) in pairs or (b, a) in pairs for w in names[walks] for a, b in pairwise(w))
    assert (walks == walker(graph, 12, q=0.7).walk(starts, key=5)).all()


def test_case_32_a_huge_hub_needs_one_table_row_for_each_edge():
    """eliorc/node2vec#41 built a table for each pair of edges: here, 400 million entries."""
    leaves = 20_000
    graph = graph_of(*(("hub", leaf) for leaf in range(leaves)))
    assert len(walker(graph, 7, p=0.75, q=2).table) == 2 * leaves
    vectors = graph.embed(EmbedSettings(method="node2vec", walks=3))
    assert np.linalg.norm(vectors, axis=1).max() < 30


@pytest.mark.parametrize("method", ["deepwalk", "node2vec", "trans2vec", "aparecium"])
def test_a_hub_among_small_stars_gives_vectors_that_tell_them_apart(method):
    sizes = [10_000] + [2] * 3_000
    graph = graph_of(*((s, f"{s}-{n}") for s, size in enumerate(sizes) for n in range(size)))
    vectors = graph.embed(EmbedSettings(method=method))
    star = graph.addresses.str.split("-").list.first().to_numpy()
    nearest = NearestNeighbors(n_neighbors=2).fit(vectors).kneighbors(vectors[::20])[1][:, 1]
    assert (star[::20] == star[nearest]).mean() > 0.9


@needs_shared
@pytest.mark.parametrize("options", [{}, {"walk_length": 60, "window": 30, "walks": 2}])
def test_neighbours_lie_closer_than_strangers_among_real_hubs(options):
    pairs = pl.read_parquet(SHARED / "data/chain/xblock.parquet").select("from", "to").unique()
    pairs = pairs.filter(pl.col("from") != pl.col("to")).sort("from", "to").to_numpy()
    graph, random = graph_of(*pairs), np.random.default_rng(0)
    vectors = normalize(graph.embed(EmbedSettings(method="deepwalk", **options)))
    row = dict(zip(graph.addresses, range(len(vectors)), strict=True))
    payers, payees = (vectors[[row[node] for node in side]] for side in pairs.T)
    own, other = ((payers * ends).sum(axis=1) for ends in (payees, random.permutation(payees)))
    assert (own > other).mean() > 0.97


@pytest.fixture(scope="module")
def communities():
    pairs = np.random.default_rng(0).integers(100, size=(4, 500, 2))
    pairs = (pairs * 4 + np.arange(4)[:, None, None]).reshape(-1, 2)
    return graph_of(*pairs, *np.random.default_rng(1).integers(400, size=(200, 2)))


@pytest.mark.parametrize(
    "options",
    [{}, {"method": "trans2vec", "threads": 2}, {"method": "node2vec", "walk_length": 30}],
)
def test_vectors_recover_planted_communities(communities, options):
    vectors = communities.embed(EmbedSettings(**options))
    community = communities.addresses.cast(int).to_numpy() % 4
    nearest = NearestNeighbors(n_neighbors=1).fit(vectors).kneighbors()[1][:, 0]
    assert (community == community[nearest]).mean() > 0.93


@pytest.mark.parametrize(("width", "length", "window"), [(32, 7, 9), (5, 19, 3), (8, 24, 12)])
def test_a_stretch_steps_as_plain_matrices_do(width, length, window):
    random, rate, every = np.random.default_rng(0), 0.02, np.arange(length)
    rows = random.normal(0, 0.2, (120, width)).astype(np.float32)
    walk, negatives = random.integers(60, size=(2, 100), dtype=np.int32)
    expected = rows.astype(float)
    vectors, contexts = expected[::2], expected[1::2]
    for stretch, first in enumerate(range(0, length, STRETCH)):
        centres = every[first : first + STRETCH]
        distance = np.abs(centres[:, None] - every)
        near = (distance > 0) * np.maximum(window - distance + 1, 0) / window
        near /= np.maximum(near.sum(axis=1, keepdims=True) / 6, 1)
        far = near.sum(axis=1, keepdims=True) * np.full(SHARED_NEGATIVES, 5 / SHARED_NEGATIVES)
        others = np.append(walk[every], negatives[stretch * NEW_NEGATIVES :][:SHARED_NEGATIVES])
        own, theirs = vectors[walk[centres]], contexts[others]
        wanted = np.arange(len(others)) < length
        steps = rate * np.hstack([near, far]) * (wanted - expit(own @ theirs.T))
        np.add.at(vectors, walk[centres], steps @ theirs)
        np.add.at(contexts, others, steps.T @ own)
    before = rows.copy()
    kernel(width)(rows, walk, np.array([0, length]), negatives, window, np.float32(rate))
    assert np.abs(expected - before).max() > 0.01
    assert rows == pytest.approx(expected, abs=1e-4)


def test_a_seed_repeats_the_vectors(communities):
    first, again, other = (
        communities.embed(EmbedSettings(seed=s, dimensions=5)) for s in (1, 1, 2)
    )
    assert first.shape == (400, 5)
    assert first.tobytes() == again.tobytes() != other.tobytes()


@pytest.mark.parametrize(
    "bad",
    [
        {"alpha": 2},
        {"q": 0},
        {"p": float("nan")},
        {"method": "x"},
        {"dimensions": 10**6},
        {"method": "deepwalk", "bias": "amount"},
    ],
)
def test_bad_settings_are_named(bad):
    with pytest.raises(InputError, match=[*bad][-1]):
        EmbedSettings.checked(**bad)
