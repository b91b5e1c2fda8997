"""Generated stories whose true funders are known, against the grounds that are stored."""

from collections import Counter, defaultdict
from types import SimpleNamespace

import pytest

from graphgen.query.outcomes.rows import outcome_rows
from graphgen.query.paths.provenance import GroundedEdge, Provenance
from graphgen.rules.grounds import ELSEWHERE, Rule
from graphgen.store.funding import FundingWriter
from tests.graphgen.stories import HUB_SENDS, Story
from tests.graphgen.test_patterns import Chain
from tests.graphgen.value_rules import ETHER, follow, name
from tests.support.world import address


def stored(subgraph, thefts=()):
    """Its grounds, written and read as they are for the database."""
    positions = {row: position for position, row in enumerate(subgraph.edges)}
    writer = FundingWriter(subgraph.grounds, positions)
    provenance = Provenance(None, SimpleNamespace(id=0, spec=SimpleNamespace(thefts=thefts)))
    for row, position in positions.items():
        traced, fresh = subgraph.traced.get(row, 0), subgraph.fresh.get(row, 0)
        columns = writer.columns(row) if traced else (None, None, None)
        first_traced = row.tx_hash if fresh else None, 0 < traced <= fresh
        provenance._edges[position] = GroundedEdge(
            position, row.sender, row.receiver, *columns, *first_traced
        )
    return provenance


@pytest.mark.parametrize("rule", ["haircut", "fifo", "lifo"])
def test_every_path_starts_at_the_seed_whose_money_it_was(rule):
    met = Counter()
    for number in range(150):
        story, case = Story(f"{rule}{number}"), (rule, number)
        options = {"max_hops": 60, "hub_sends": HUB_SENDS, "rule": rule, "marks": story.marks}
        found = follow(story.chain, story.seeds, order=number, **options)
        thefts = [(tx, address(seed)) for seed, own in story.seeds.items() for tx in own]
        provenance = stored(found.subgraph, thefts)

        def seed_of(position, provenance=provenance):
            return name(provenance.seed_of(provenance.edge(position)) or b"")

        for position, (row, traced) in enumerate(found.edges):
            if not traced:
                continue
            assert not name(row.receiver).startswith(("by", "user", "birch")), case
            owners, path = story.owners[row.tx_hash], provenance.main_path(position)
            funders = set(filter(None, map(seed_of, provenance.ancestry([position]))))
            # By the other rules, half of a joined purse may be one seed's alone.
            assert funders == set(owners) if rule == "haircut" else funders <= set(owners), case
            assert seed_of(path[0][0]) in funders, case
            ((largest, usd),) = owners.most_common(1)
            if usd > 0.9 * owners.total():
                assert seed_of(path[0][0]) == largest, case
                assert path[0][1] == ("theft" if story.seeds[largest] else "seed"), case
            victims = {address(story.victims[seed]) for seed in funders}
            for victim in victims if path[-1][1] == "sweep" else ():
                is_theirs = lambda edge, victim=victim: edge.sender == victim  # noqa: E731
                chain = next(provenance.search([position], is_theirs, with_takings=True))
                met.update(step for _, step in chain)
            met[path[-1][1]] += 1

        by_seed = defaultdict(Counter)
        for row in outcome_rows(found.subgraph.endings, ())[1]:
            by_seed[name(row.seed)][row.outcome] += row.usd
        for seed, expected in story.outcomes.items():
            assert by_seed[seed].total() == pytest.approx(expected.total()), case
        outcomes = sum(story.outcomes.values(), Counter())
        assert found.outcomes == pytest.approx(outcomes, abs=0.02), case
    # A payment to a seed is no traced edge, and only a migration leaves an edge unrecorded.
    # Under `lifo` a rich account passes the money on with no lead.
    unmet = {Rule.PAID_TO_SEED, Rule.UNRECORDED, *[Rule.LEAD] * (rule == "lifo")}
    assert set(Rule) - met.keys() == unmet | {*ELSEWHERE}  # those are tested in across/


def test_the_grounds_of_a_collector_grow_with_its_edges_and_not_with_their_pairs():
    def stored_bytes(size):
        chain = Chain()
        for n in range(size):
            chain.pay("seed", "collector", 2 * ETHER)
            chain.pay("collector", f"mule{n}", ETHER)
        provenance = stored(follow(chain).subgraph)
        assert len(provenance.ancestry([2 * size - 1])) == size + 1
        return sum(len(provenance.edge(n).funding or b"") for n in range(2 * size))

    assert stored_bytes(2_000) < 12 * stored_bytes(200)
