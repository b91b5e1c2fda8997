import numpy as np
import polars as pl
import pytest

from ingest.errors import InputError
from scamgraph.detect.accounts import Accounts
from scamgraph.detect.crews import join_crews
from scamgraph.detect.evaluation import run_trial
from scamgraph.detect.ledger import DAY
from scamgraph.detect.models import new_model
from scamgraph.detect.splits import Split
from scamgraph.detect.training_set import build_training_set
from tests.scamgraph.detect.made_up import START, address, labelled, population, transfers

CUTOFF = START + 130 * DAY


def two_futures():
    """Sets of accounts that are the same up to the cutoff, each with its split."""
    histories, labels = population(30)
    first, *_ = scams = [account for account, is_scam in labels.items() if is_scam]
    # Its first receipt would count as spam beside what it gets in one of the futures.
    histories = pl.concat([histories, transfers((address(1), address(2), 1e-3, START))])
    labels[address(2)] = 0
    listed_late = dict.fromkeys(scams[:8], CUTOFF + 1)
    past = histories.filter(pl.col("timestamp") < CUTOFF)
    others, newcomers = population(10, seed=5)
    others = others.with_columns(pl.col("timestamp") + 131 * DAY)
    begun = [each for each in labels if each in {*past["target"]}]
    later = transfers(
        *((address(3), account, 50.0, CUTOFF) for account in begun),
        *((account, first, 9.0, CUTOFF + DAY) for account in begun),
        *(
            (payer, account, 2.0, CUTOFF + 300 * DAY)
            for payer, account in zip(past["source"][:9], newcomers, strict=False)
        ),
    )
    unlisted = {account: labels[account] for account in begun if account not in listed_late}
    for rows, classes in (
        (histories, labels),
        (pl.concat([past, others, later]), unlisted | newcomers),
    ):
        classes = dict(sorted(classes.items()))
        yield (
            Accounts.of(rows, classes),
            np.array([*classes.values()]),
            Split("time", CUTOFF, listed_late),
        )


@pytest.mark.parametrize("kind", ["default", "aparecium"])
def test_nothing_after_the_cutoff_changes_the_trained_model(kind):
    trained = []
    for accounts, labels, split in two_futures():
        (trial,), model = split.trials(accounts, labels, 2, 0), new_model(kind, 0)
        threshold = run_trial(model, accounts, labels, trial).threshold
        trained.append((model.dump(), threshold))
    assert trained[0] == trained[1]


def test_nothing_after_the_cutoff_changes_what_an_export_trains_on():
    seen = []
    for accounts, labels, split in two_futures():
        made = build_training_set(accounts, labels, accounts.histories, split, 0)
        tested = made.nodes.filter(split="test")["address"].to_list()
        edges = made.edges.filter(~pl.any_horizontal(pl.col("source", "target").is_in(tested)))
        nodes = made.nodes.filter(pl.col("address").is_in({*edges["source"], *edges["target"]}))
        assert edges["timestamp"].max() < CUTOFF and len(tested) > 10
        seen.append((nodes.rows(), edges.rows()))
    assert seen[0] == seen[1]


def test_each_fold_by_time_has_one_cutoff_for_both_classes():
    accounts, labels = labelled()
    trials = Split("time").trials(accounts, labels, 3, 0)
    assert len(trials) == 3
    for trial in trials:
        past = trial.learners(accounts)
        assert (
            past.histories["timestamp"].max() < trial.cutoff <= accounts.started[trial.test].min()
        )
    tested = np.concatenate([trial.test for trial in trials])
    assert sorted(tested) == np.flatnonzero(accounts.started >= trials[0].cutoff).tolist()


def test_accounts_from_long_after_the_scams_are_not_tested():
    accounts, labels = labelled()
    recent = np.flatnonzero((labels == 0) & (accounts.started > CUTOFF))[:3]
    accounts.started[recent] += 1_000 * DAY
    trial = Split("time").at(accounts, labels, CUTOFF)
    assert {*np.flatnonzero(accounts.started >= CUTOFF)} - {*trial.test} == {*recent}


def test_no_crew_is_on_both_sides():
    accounts, labels = labelled()
    crews = {each: n % 7 for n, each in enumerate(accounts.take(labels == 1).addresses[:30])}
    split = Split("crew", crews=crews)
    trials = split.trials(accounts, labels, 4, 0)
    for trial in trials:
        train, test = (
            {crews.get(a, a) for a in accounts.take(rows).addresses} for rows in trial[:2]
        )
        assert not train & test
    assert sorted(np.concatenate([trial.test for trial in trials])) == [*range(len(labels))]
    nodes = build_training_set(accounts, labels, accounts.histories, split, 0).nodes
    parts = {(crews[a], part) for a, part in nodes.select("address", "split").rows() if a in crews}
    assert len(parts) == 7


def test_scams_are_joined_by_a_crawl_a_payment_or_a_payee_that_is_no_service():
    pairs = ["ax", "bx", "cd", "es", "fs", "yg", "yh"]
    scams = Accounts.of(transfers(*((*pair, 1.0, 0) for pair in pairs)), "abcdefghi", services="s")
    assert join_crews(scams, [["i", "b", "left out"]]) == dict(zip("abicd", "aaacc", strict=True))


def test_a_split_that_cannot_be_made_says_why():
    accounts, labels = labelled(each=12)
    scams = accounts.take(labels == 1).addresses
    for split, message in (
        (Split("time", listed_at=dict.fromkeys(scams, START * 2)), "there are 0 known scams"),
        (Split("time", START * 2), "0 and 0 to test on"),
        (Split("crew", crews=dict.fromkeys(scams, "one")), "cannot be split by crew"),
    ):
        with pytest.raises(InputError, match=message):
            split.trials(accounts, labels, 3, 0)
    with pytest.raises(InputError, match="random, time, crew"):
        Split("magic")
    with pytest.raises(InputError, match="--cutoff goes with"):
        Split("crew", CUTOFF)
