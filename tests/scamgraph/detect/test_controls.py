from collections import Counter

import numpy as np
import pytest

from ingest.errors import InputError
from scamgraph.detect.ledger import DAY
from scamgraph.detect.matching import UNMATCHED, match, profile
from tests.scamgraph.detect.story import CENT, SCAMS, controls_of, tell
from tests.support.world import hexed, named, pay

PEERS = {f"peer{n}" for n in range(SCAMS)}


def test_controls_are_the_seeds_unlisted_peers(crawled, world):
    with pytest.raises(InputError, match=r"12 scams and 0 ordinary.*scamgraph controls"):
        crawled.detection.train()
    drawn = crawled.detection.controls()
    assert (drawn.complete, drawn.controls, drawn.close) == (True, SCAMS, SCAMS)
    assert controls_of(crawled) == PEERS
    assert "old" not in world.asked_about()  # its nonce gave it away

    world.queries.clear()
    crawled.detection.controls()
    assert controls_of(crawled) == PEERS
    assert not world.asked_about()


def test_a_draw_that_runs_out_of_calls_is_incomplete_and_resumes(crawled):
    drawn = crawled.detection.controls(max_calls=20)
    assert (drawn.complete, drawn.controls) == (False, 0)
    assert crawled.detection.controls().controls == SCAMS


def test_a_budget_that_runs_out_after_the_draw_is_named_whole(crawled, world):
    crawled.detection.controls()
    in_all = crawled.detection.controls().calls  # with nothing to draw, the calls do not vary
    crawling, drawing, *_ = crawled.status().runs
    assert crawling.calls + drawing.calls == in_all

    for budget in range(drawing.calls, drawing.calls + 3):
        world.queries.clear()
        drawn = crawled.detection.controls(max_calls=budget)
        assert drawn.problem == f"The budget of {budget} calls is spent."
        assert drawn.calls == len(world.queries) == budget


def test_controls_need_a_provider(crawled, world):
    with pytest.raises(InputError, match="--offline"):
        world.workspace(offline=True).detection.controls()


def test_controls_survive_a_change_of_depth(crawled, world):
    crawled.detection.controls(per_seed=1)
    world.queries.clear()
    crawled.crawl(min_sources=2, max_hops=1)
    assert controls_of(crawled) == PEERS
    assert crawled.detection.controls().kept == SCAMS
    assert not [query for query in world.queries if query.get("boolean") == "true"]


def beside_scam(n, name):
    return [pay(600_000 * (n + 1) + 50 * k, "hot", name, CENT) for k in range(5)]


def test_one_control_that_gets_listed_is_replaced_alone(world):
    sends = [pay(8_000_000, name, "hot", CENT) for name in (*PEERS, "twin")]
    tell(world, beside_scam(2, "twin") + sends)
    workspace = world.workspace()
    workspace.crawl(min_sources=2)
    workspace.detection.controls(per_seed=1)
    before = controls_of(workspace)
    (lost,) = before & {"peer2", "twin"}
    world.label("scam", "three", **{lost: ""})
    assert workspace.detection.controls().kept == SCAMS - 1
    assert controls_of(workspace) == before ^ {"peer2", "twin"}


def test_controls_from_before_there_were_slots_are_kept(crawled, world):
    world.add_controls(crawled.graph(), *PEERS)
    world.queries.clear()
    assert crawled.detection.controls(per_seed=1, recent=0).kept == SCAMS
    assert not [query for query in world.queries if query.get("boolean") == "true"]


def test_an_account_that_a_listed_scam_paid_is_no_control(world):
    tell(world, [pay(1_800_400, "listed2", "peer2", CENT)])
    workspace = world.workspace()
    workspace.crawl(min_sources=2)
    workspace.detection.controls()
    assert controls_of(workspace) == PEERS - {"peer2"}


def test_named_seeds_are_the_scams(world):
    tell(world)
    workspace = world.workspace()
    workspace.crawl([hexed(f"scam{n}") for n in range(SCAMS)], max_hops=1)
    assert 1 not in workspace.graph().nodes()["label"]
    workspace.detection.controls()
    card = workspace.detection.train().card
    assert (card.scams, card.ordinary) == (SCAMS, SCAMS)


def test_recent_controls_come_from_the_end_of_the_chain(world):
    head = 9_300_000
    late = [pay(head - n, "hot", f"late{n // 4 % 30}", CENT) for n in range(3_000)]
    tell(world, late, head=head)
    workspace = world.workspace()
    workspace.crawl(min_sources=2)
    drawn = workspace.detection.controls(per_seed=1, recent=10)
    assert drawn.recent == sum(name.startswith("late") for name in controls_of(workspace)) > 0
    world.queries.clear()
    assert workspace.detection.controls().kept == drawn.controls
    assert not world.asked_about()


def test_like_draws_peers_of_an_account_but_never_that_account(world):
    early = [pay(900 + n, "hot", name, CENT) for n in range(4) for name in ("asked", "alike")]
    tell(world, early)
    workspace = world.workspace()
    workspace.crawl(min_sources=2)
    workspace.detection.controls(per_seed=1, like=hexed("asked"))
    workspace.detection.controls()
    assert controls_of(workspace) == PEERS | {"alike"}
    with pytest.raises(InputError, match=r"--like.*no whole history with a payment"):
        workspace.detection.controls(like=hexed("nobody"))


def test_scams_that_one_list_names_are_drawn_from_every_year_kept_and_learned(world):
    tell(world)
    world.label("sanctioned", "three", peer0="")
    workspace = world.workspace()
    workspace.crawl(min_sources=2)
    assert not workspace.detection.controls().listed_scams  # the user chose the rule for seeds
    drawn = workspace.detection.controls(scams=8, like=hexed("listed0")).listed_scams
    numbers = [int(named(each).removeprefix("listed")) for each in drawn]
    times = [pay(600_000 * (n + 1), "a", "b").timestamp for n in range(1, SCAMS)]
    years = np.array(times, "datetime64[s]").astype("datetime64[Y]")
    a_year = Counter(years[n - 1] for n in numbers)
    assert 0 not in numbers and a_year.keys() == {*years} and max(a_year.values()) == 2

    world.queries.clear()
    assert workspace.detection.controls().listed_scams == drawn
    assert not world.asked_about()
    card = world.workspace(offline=True).detection.train().card
    assert (card.scams, card.unfetched) == (SCAMS + len(drawn), 0)
    assert not workspace.detection.controls(scams=0).listed_scams


def test_an_account_of_the_same_size_and_sort_is_preferred_to_one_of_the_same_time():
    scam = profile(np.array([0]), np.array([3]), np.array([0]), np.array([1]))
    others = profile(
        np.array([0, 0, 900 * DAY]), np.array([3, 20, 3]), np.zeros(3), np.array([0, 1, 1])
    )
    assert match(scam, others).tolist() == [2]


def test_a_scam_without_a_close_match_does_not_take_anothers():
    scams = profile(np.array([130, 0, 900]) * DAY, np.array([8, 8, 8]), *np.zeros((2, 3)))
    assert match(
        scams, profile(np.array([10]) * DAY, np.array([9]), *np.zeros((2, 1)))
    ).tolist() == [
        UNMATCHED,
        0,
        UNMATCHED,
    ]


def test_an_account_that_can_be_judged_is_preferred_to_one_with_a_single_payment():
    def paid(*counts, days):
        never = np.zeros(len(counts))
        return profile(np.array(days) * DAY, np.array(counts), never, never)

    assert match(paid(2, days=[0]), paid(1, 3, days=[0, 900])).tolist() == [1]
