import numpy as np
import polars as pl
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression
from sklearn.mixture import GaussianMixture
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

from ingest.errors import InputError
from scamgraph.detect.accounts import Accounts
from scamgraph.detect.calibration import Calibration
from scamgraph.detect.embedding.embed import PaymentGraph
from scamgraph.detect.embedding.settings import EmbedSettings
from scamgraph.detect.evaluation import evaluate, measure, run_trial
from scamgraph.detect.ledger import DAY
from scamgraph.detect.models import new_model
from scamgraph.detect.models.aparecium import tables
from scamgraph.detect.shortcuts import separating_shortcuts
from scamgraph.detect.splits import Partition, Split, random_folds
from tests.scamgraph.detect.made_up import START, labelled, transfers
from tests.scamgraph.detect.marks import each_family


def test_the_default_model_learns_behaviour_where_the_shortcuts_cannot():
    result = evaluate(*labelled(each=30), folds=3)
    assert result.figures.mean["f1"] > 0.95
    assert max(each.mean["roc_auc"] for each in result.baselines.values()) < 0.7
    assert result.shortcuts == {}


@each_family
def test_changing_test_labels_changes_no_score(kind):
    accounts, labels = labelled(each=15)
    fold = random_folds(labels, 3, 0)[0]
    flipped = labels.copy()
    flipped[fold[1]] ^= 1
    found, again = (
        run_trial(new_model(kind, 0), accounts, y, Partition(*fold)) for y in (labels, flipped)
    )
    np.testing.assert_equal(found, again)


@each_family
def test_shuffled_labels_give_chance(kind):
    accounts, labels = labelled(each=100)
    result = evaluate(accounts, np.random.default_rng(0).permutation(labels), kind, folds=2)
    assert result.figures.mean["roc_auc"] == pytest.approx(0.5, abs=0.12)  # three deviations


def test_no_account_that_the_forest_learns_from_gave_its_label_to_the_walk(monkeypatch):
    accounts, labels = labelled(each=15)
    train, test = random_folds(labels, 3, 0)[0]

    def mark_the_labels_read(graph, settings, scams):
        assert scams
        return graph.addresses.is_in(scams).to_numpy()[:, None].astype(np.float32)

    monkeypatch.setattr(PaymentGraph, "embed", mark_the_labels_read)
    found = tables(accounts.take(train), labels[train], accounts.take(test), EmbedSettings())
    for learned, learned_labels, tested in found:
        assert learned_labels.any()
        assert not learned[:, -1].any()
        assert not tested[:, -1].any()


def test_metrics_have_their_worked_values():
    labels = np.array([1] * 4 + [0] * 199)
    scores = np.array([0.9, 0.7, 0.55, 0.1, 0.8, 0.6, *[0.2] * 197])
    found = measure(labels, scores, threshold=0.5, scam_share=0.1)
    assert found["f1"] == pytest.approx(2 * 3 / (5 + 4))
    assert (found["precision"], found["recall"]) == (3 / 5, 3 / 4)
    assert found["recall_at_1pct_fpr"] == 2 / 4  # one false alarm is within 1%, and two are not
    assert found["precision_at_share"] == pytest.approx(0.075 / (0.075 + 0.9 * 2.5 / 200))


def test_calibration_undoes_overconfidence():
    random = np.random.default_rng(0)
    truth = random.uniform(0.02, 0.98, 5_000)
    labels, boastful = (
        (random.random(5_000) < truth).astype(int),
        truth**3 / (truth**3 + (1 - truth) ** 3),
    )
    assert Calibration.fit(boastful, labels).probabilities(boastful) == pytest.approx(
        truth, abs=0.03
    )


def test_any_estimator_with_scores_is_evaluated_on_every_account_once():
    accounts, labels = labelled(each=20)
    for estimator in (RandomForestClassifier(10), make_pipeline(StandardScaler(), LinearSVC())):
        result = evaluate(accounts, labels, estimator, folds=4)
        assert result.figures.mean["roc_auc"] > 0.95
        assert result.scores.select("address", "label").rows() == [
            *zip(accounts.addresses, labels, strict=True)
        ]
        assert result.scores["fold"].value_counts()["count"].to_list() == [10] * 4


@pytest.mark.parametrize("model", ["default", RandomForestClassifier(10, max_features=None)])
def test_an_extra_column_reaches_the_model(model):
    accounts, labels = labelled(each=20)
    shuffled = np.random.default_rng(0).permutation(labels)
    told = accounts.with_extra(pl.DataFrame({"tip": shuffled.astype(np.float32)}))
    assert evaluate(told, shuffled, model, folds=2).figures.mean["roc_auc"] > 0.95


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"scam_delay": 300 * DAY}, "start date"), ({"scam_scale": 0.01}, "volume")],
)
def test_labels_that_a_shortcut_separates_are_found(options, cause):
    assert list(separating_shortcuts(*labelled(**options))) == [cause]


def test_a_class_in_a_narrow_band_of_dates_is_found():
    accounts, labels = labelled(each=100)
    accounts.started[labels == 0] = np.median(accounts.started) + np.arange(100)
    assert list(separating_shortcuts(accounts, labels)) == ["start date"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"folds": 1}, "--folds"),
        ({"folds": 6, "split": Split("time")}, "between 2 and 5"),
        ({"false_alarms": 0.01}, "takes 99 held-out ordinary accounts"),
        ({"model": LinearRegression()}, "LinearRegression cannot give scores"),
        ({"model": GaussianMixture(covariance_type="spherical")}, "Mixture cannot give scores"),
        ({"model": LinearSVC(C=-1)}, "LinearSVC cannot learn from these features: The 'C'"),
        ({"model": LinearSVC}, "scikit-learn estimator such as"),
        ({"scam_share": 1.5}, "--scam-share"),
        ({"model": "oracle"}, "choose from default, aparecium"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(InputError, match=message):
        evaluate(*labelled(each=10), **options)


def test_a_split_by_time_counts_whom_it_leaves_out_and_gives_no_rate_that_it_cannot_show():
    accounts, labels = labelled(each=30)
    accounts.started[np.flatnonzero(labels == 0)[accounts.started[labels == 0].argmax()]] *= 2
    result = evaluate(accounts, labels, RandomForestClassifier(10), split=Split("time"), folds=2)
    assert (result.left_out, result.unused) == (60 - len(result.scores), 1)
    shown = result.as_dict()
    assert shown["recall_at_1pct_fpr"] is shown["precision_at_share"] is None
    assert shown["recall"] > 0.5


def test_early_recall_rests_on_nothing_after_those_receipts():
    accounts, labels = labelled(each=20)
    trial = Partition(*random_folds(labels, 2, 0)[0])
    tested = accounts.take(trial.test)
    late = transfers(*(("whale", each, 900.0, 2 * START) for each in tested.addresses * 200))
    changed = Accounts.of(pl.concat([accounts.histories, late]), accounts.addresses)
    found, again = (
        run_trial(new_model("default", 0), a, labels, trial) for a in (accounts, changed)
    )
    np.testing.assert_equal(found.early[3], again.early[3])
    assert found.flagged.any() and not again.flagged.any()
    assert (np.isnan(found.early[10]) == (tested.features["in_degree"] < 10).to_numpy()).all()
    assert found.early[3][labels[trial.test] == 1].mean() > 0.7
