import json

import numpy as np
import polars as pl
import pytest

from scamgraph import InputError
from scamgraph.detect.ranking.bagging import bagged_votes
from scamgraph.detect.ranking.walks import closeness
from tests.scamgraph.classify.gangs import ETHER, crawl_theft, members, theft
from tests.support.world import address, hexed, named, pay

REDS, BLUES = members("red"), members("blue")


def scores_of(ranking):
    return {row.address: row.score for row in ranking.rows}


def assert_above(ranking, higher, lower):
    scores = scores_of(ranking)
    assert min(scores[each] for each in higher) > max(scores[each] for each in lower)


def test_with_only_the_seed_it_goes_by_traced_money_and_says_so(world):
    graph = crawl_theft(world)
    ranking = graph.classify()
    rows = {named(row.address): row for row in ranking.rows}
    assert list(rows)[:2] == ["whale", "blue"]
    assert "traced money alone" in ranking.basis.rests_on
    assert set(rows) == {*map(named, graph.nodes()["address"])} - {"seed"}
    assert rows["exchange"].score == rows["victim"].score == 0
    assert rows["exchange"].reasons[0] == "not judged: exchange"
    assert rows["whale"].traced_usd == graph.edges().filter(target=hexed("whale"))["traced_usd"][0]


@pytest.mark.parametrize("alike", [False, True], ids=["by conduct", "by place alone"])
def test_it_learns_whichever_gang_it_is_told_of(world, alike):
    graph, calls = crawl_theft(world, alike=alike), len(world.queries)
    for told, others in ((REDS, BLUES), (BLUES, REDS)):
        ranking = graph.classify(told[:6])
        assert_above(ranking, told[6:], [*others, hexed("dusted")])
        assert not set(told[:6]) & scores_of(ranking).keys()
        assert any("raises its score" in reason for reason in ranking.rows[0].reasons)
    assert graph.classify(BLUES[:6]) == ranking == graph.ranking()
    assert len(world.queries) == calls


def test_lists_marks_and_labels_are_known_too(world, tmp_path):
    graph = crawl_theft(world)
    for source in "abc":
        world.label("scam", source, red0="", red1="")
    world.label("scam", "d", red2="")
    graph.mark(REDS[3], "follow").mark(BLUES[0], "innocent")
    labels = tmp_path / "labels.csv"
    labels.write_text(f"address,label\n{REDS[4]},1\n{BLUES[1]},0\n{BLUES[0]},1\n")
    ranking = graph.classify(labels)
    assert (ranking.basis.known_scams, ranking.basis.known_innocent) == (4, 2)
    assert_above(ranking, REDS[5:], BLUES[2:])
    (claimed,) = (row for row in ranking.rows if row.address == REDS[2])
    assert claimed.reasons[-1] == "listed by 1 source, which is not in the score"


def test_no_tree_votes_on_an_address_that_it_took_for_innocent():
    """On noise a fair vote is a half. Twins show what the trees that drew a row would add."""
    rows = np.random.default_rng(0).normal(size=(60, 5))
    scams, unknown, nobody = np.arange(20), np.arange(20, 60), np.arange(0)
    twins = np.vstack([rows, rows[unknown]])  # which are never drawn
    votes, pushes = bagged_votes({"noise": twins}, scams, nobody, unknown, 200, 0)
    assert votes[60:].mean() < 0.48 < votes[unknown].mean() < 0.52
    assert np.allclose(votes, 0.5 + pushes["noise"])


def test_a_known_scam_is_not_its_own_neighbour():
    vectors = np.random.default_rng(0).normal(size=(30, 8))
    known, _ = closeness(vectors, np.arange(12))
    unknown, _ = closeness(vectors, np.arange(1, 12))
    assert np.allclose(known[0], unknown[0])


def test_without_prices_it_still_ranks_and_gives_no_dollars(world):
    ranking = crawl_theft(world, priced=False).classify(REDS[:6])
    assert_above(ranking, REDS[6:], BLUES)
    assert ranking.rows[0].traced_usd is None
    assert "no prices" in ranking.basis.rests_on


def test_a_token_with_no_price_does_not_pass_for_the_largest_sum(world):
    crawl_theft(world)
    world.set_chain([*theft(), pay(960, "seed", "fan", 10**30, asset=address("coin"))])
    graph = world.priced().crawl(hexed("seed"), tokens=[hexed("coin")], refetch=True)
    assert_above(graph.classify(), [hexed("red")], [hexed("fan")])


def test_the_largest_mule_stays_high_though_no_known_scam_is_like_it(world):
    assert_above(crawl_theft(world).classify(REDS[:6]), [hexed("whale")], BLUES)


def test_a_reason_tells_of_an_inferred_step(world):
    rows = [pay(1, "other", "shared", ETHER), pay(2, "seed", "shared", ETHER)]
    world.set_chain([*rows, pay(3, "shared", "next", ETHER)])
    shared, following = world.crawl().classify().rows
    assert "the trace to it is inferred: the sender also held" in following.reasons[-1]
    assert not any("inferred" in reason for reason in shared.reasons)


def test_bad_input(world):
    graph = crawl_theft(world)
    with pytest.raises(InputError, match=r"None of the known addresses \(1\) is on the trail"):
        graph.classify(hexed("stranger"))
    with pytest.raises(InputError, match="is not a file, an address"):
        graph.classify("mules.txt")
    with pytest.raises(InputError, match="disagree"):
        graph.classify([REDS[0], {REDS[0]: 0}])
    with pytest.raises(InputError, match="too small to learn from: 4 of its addresses"):
        graph.evaluate(REDS[:3])

    world.set_chain([pay(5, "lone", "a", ETHER), *(pay(5, "few", to, ETHER) for to in "bcde")])
    assert "too small to learn" in world.crawl("few").classify(hexed("b")).basis.rests_on
    for seed in ("lone", "idle"):
        with pytest.raises(InputError, match="too small to learn from"):
            world.crawl(seed).classify()


def test_the_command_and_where_its_scores_appear(world, tmp_path):
    graph = crawl_theft(world)
    (tmp_path / "known.txt").write_text("\n".join([*REDS[:6], hexed("stranger")]))
    done = world.run("classify", "--known", tmp_path / "known.txt", "--offline", "--json")
    first = json.loads(done.stdout)[0]
    assert done.returncode == 0
    assert first.keys() == {"address", "rank", "score", "traced_usd", "reasons"}
    assert "Left out 1 known address" in done.stderr

    shown = world.run("show", first["address"]).stdout
    assert "Its rank, which is an inference: number 1 of" in shown
    assert first["reasons"][1] in shown

    exported = graph.export(tmp_path / "out", features=False)
    nodes, ranking = (pl.read_csv(tmp_path / f"out/{name}.csv") for name in ("nodes", "ranking"))
    assert nodes.filter(address=first["address"])["inferred_score"][0] == first["score"]
    assert nodes.filter(address=REDS[0])["inferred_score"][0] is None
    assert ranking["reasons"][0] == "; ".join(first["reasons"])
    assert exported.manifest["ranking"]["is_inference"]


def test_a_ranking_is_outdated_by_new_transfers_and_void_after_a_mark(world):
    graph = crawl_theft(world)
    graph.classify(REDS[:6])
    assert not graph.crawl().ranking().basis.is_outdated
    world.set_chain([*theft(), pay(1_100, "whale", "newcomer", ETHER)], head=1_200)
    assert graph.crawl().ranking().basis.is_outdated
    assert graph.mark(REDS[0], "innocent").ranking() is None
    assert world.workspace().show(REDS[7]).ranked is None
    graph.remove()
    assert world.sql("SELECT count(*) FROM graph_scores") == [(0,)]


def test_the_papers_experiment_stands_beside_traced_dollars(world, tmp_path):
    crawl_theft(world)
    (tmp_path / "known.txt").write_text("\n".join(REDS))
    words = "evaluate", "--deep", "--known", tmp_path / "known.txt", "--folds", 2, "--json"
    methods = json.loads(world.run(*words).stdout)["methods"]
    assert methods["traced dollars alone"]["pr_auc"] < 0.5
    assert min(methods[name]["pr_auc"] for name in ("aparecium", "classify", "node2vec")) > 0.9
    assert world.run(*words, "--split", "time").returncode == 2


def test_the_experiment_finds_nothing_in_labels_drawn_by_lot(world):
    told = np.random.default_rng(0).permutation(REDS + BLUES)[:24].tolist()
    methods = crawl_theft(world, alike=True).evaluate(told, folds=2).methods
    assert max(figures.mean["pr_auc"] for figures in methods.values()) < 0.75
