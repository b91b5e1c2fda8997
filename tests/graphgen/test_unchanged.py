"""A refresh traces a graph again only if something that it rests on has changed."""

import pytest
from sqlalchemy import text

from tests.support.world import edges_of, hexed, nodes_of, pay

ETHER = 10**18
ROWS = [pay(1, "victim", "seed", 9 * ETHER), pay(2, "seed", "a", ETHER), pay(3, "a", "b", ETHER)]
CHANGES = {
    "a row": "UPDATE transfers SET value = value - 1 WHERE block = 3",
    "a row less": "DELETE FROM transfers WHERE block = 3",
    "a price": "INSERT INTO prices SELECT '', to_timestamp(min(timestamp)), 9, now()"
    " FROM transfers",
    "coverage": "DELETE FROM coverage WHERE address = '___________________a'",
    "a week": "UPDATE seals SET made_at = made_at - interval '8 days'",
}


def is_traced_again(world):
    stages = set()
    world.workspace(offline=True, progress=lambda step: stages.add(step.stage)).refresh()
    return "Tracing" in stages


@pytest.fixture(params=["value", "flow"])
def case(world, request):
    world.set_chain(ROWS)
    world.crawl(strategy=request.param)
    assert is_traced_again(world)
    return world


def test_labels_count_only_where_they_touch_the_graph(case):
    case.label("scam", stranger="Far away")
    assert not is_traced_again(case)
    case.label("scam", b="Known")
    assert is_traced_again(case) and nodes_of(case.workspace().graph(), "votes")["b"] == 1
    assert not is_traced_again(case)
    case.label("exchange", a="Acorn")
    assert is_traced_again(case)
    assert ("a", "b") not in edges_of(case.workspace().graph())


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("case", ["flow"], indirect=True)
def test_any_other_change_is_noticed(case, change):
    assert not is_traced_again(case)
    case.sql(CHANGES[change])
    assert is_traced_again(case)


def test_a_row_that_is_written_during_a_build_is_not_sealed_in(world):
    world.set_chain(ROWS)
    world.crawl(strategy="flow")

    def meddle(step):
        if step.stage == "Tracing":
            world.sql(CHANGES["a row"])

    world.workspace(offline=True, progress=meddle).crawl(hexed("seed"), strategy="flow")
    assert is_traced_again(world)


@pytest.mark.parametrize("case", ["flow"], indirect=True)
def test_a_write_that_is_not_committed_yet_keeps_a_seal_from_being_trusted(case):
    assert not is_traced_again(case)
    with case.workspace().store.transaction() as db:
        db.execute(text("DELETE FROM transfers WHERE block > 2000"))
        assert is_traced_again(case)
