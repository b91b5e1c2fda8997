"""A score for each address: what the known ones teach and, while they are few, the traced money."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from graphgen.query.ranking import JUDGED_STOPS
from graphgen.query.roles import ACCOUNTED_FOR
from scamgraph.detect.arrays import Array
from scamgraph.detect.embedding.settings import EmbedSettings
from scamgraph.detect.ranking.bagging import bagged_votes
from scamgraph.detect.ranking.facts import Topics, TrailFacts
from scamgraph.detect.ranking.walks import closeness, embed_trail

LEAST_TO_LEARN = 20  # unknown addresses
TREES_ON_FACTS, TREES_ON_WALKS = 320, 80
PRIOR_SCAMS = 2  # the traced money counts for as much as this many known scams
_FIRMNESS_POWER, _DOUBTED = 0.25, 0.1


@dataclass(frozen=True)
class KnownMasks:
    """Masks over a graph's addresses. None is in two."""

    seeds: Array
    scams: Array
    innocent: Array

    @property
    def unknown(self) -> Array:
        result: Array = ~(self.seeds | self.scams | self.innocent)
        return result


@dataclass(frozen=True)
class TrailScores:
    scores: Array  # those of known addresses mean nothing
    pushes: Topics  # how far each topic moved each score; empty where nothing was learned
    nearest: Array | None = None  # the known scam that the walks put nearest to each address


def is_judged(facts: TrailFacts) -> Array:
    """Loot that reaches a known service, or pays for a sale or a refund, accuses nobody."""
    stops = (None, *JUDGED_STOPS)
    return np.array([n.cleared not in ACCOUNTED_FOR and n.stop in stops for n in facts.nodes])


def score_trail(facts: TrailFacts, known: KnownMasks, walk: EmbedSettings | None) -> TrailScores:
    """With no `walk`, from the facts alone.

    The seeds only guide the walks. A graph holds all of a seed's transfers and calls them all
    traced, so a model that learned from seeds would learn how they were collected.
    """
    judged, prior = is_judged(facts), by_traced_money(facts, known.unknown)
    scams, innocent, unknown = map(np.flatnonzero, (known.scams, known.innocent, known.unknown))
    if not len(scams) or len(unknown) < LEAST_TO_LEARN:
        return TrailScores(prior * judged, {})
    committees, nearest = [(facts.topics, TREES_ON_FACTS)], None
    if walk:
        vectors = embed_trail(facts, walk, np.flatnonzero(known.seeds).tolist())
        near, nearest = closeness(vectors, scams)
        committees = [
            (facts.topics | {"walks": near}, TREES_ON_FACTS),
            ({"walks": np.hstack([near, vectors])}, TREES_ON_WALKS),
        ]
    trust = len(scams) / (len(scams) + PRIOR_SCAMS)
    scores, pushes = (1 - trust) * prior, {"money": (1 - trust) * (prior - prior[unknown].mean())}
    all_trees = sum(trees for _, trees in committees)
    for topics, trees in committees:
        votes, moved = bagged_votes(
            topics, scams, innocent, unknown, trees, walk.seed if walk else 0
        )
        weight = trust * trees / all_trees
        scores = scores + weight * votes
        pushes |= {topic: pushes.get(topic, 0) + weight * by for topic, by in moved.items()}
    # Few known scams are among the largest mules, which no tree would then think of.
    lift = (1 - scores) * facts.share_of_loot**0.5 * _firmness(facts)
    pushes["loot"] = lift
    return TrailScores((scores + lift).clip(0, 1) * judged, pushes, nearest)


def by_traced_money(facts: TrailFacts, unknown: Array) -> Array:
    """The logarithm of the traced dollars, less where they say little."""
    size = np.log1p(facts.worth)
    result: Array = size * _firmness(facts) ** _FIRMNESS_POWER / max(size[unknown].max(), 1)
    return result


def _firmness(facts: TrailFacts) -> Array:
    """The traced share of an address's money, and far less if the trace doubts its part."""
    sent_share = pl.when(pl.col("out_traced") > 0).then("out_share")
    share = facts.table.select(pl.coalesce(sent_share, "in_share", 0)).to_series().to_numpy()
    result: Array = share.clip(0, 1) * [_DOUBTED if node.cleared else 1 for node in facts.nodes]
    return result
