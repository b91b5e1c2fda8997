import json

import polars as pl
import pytest
from matplotlib.image import imread
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from ingest.errors import InputError
from tests.scamgraph.detect.made_up import address, population, write_files
from tests.support.world import run


def relabel(path, change):
    change(pl.read_csv(path)).write_csv(path)
    return path


def test_the_commands_work_straight_after_an_import(imported, database_url, tmp_path):
    _, labels = imported
    model, stranger = tmp_path / "scams.model", address(7)
    scam = pl.read_csv(labels).filter(label=1)["address"][0]

    def result(*words):
        done = run(*map(str, words), "--json", SCAMGRAPH_DATABASE_URL=database_url)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    figures = result("evaluate", "--labels", labels, "--folds", 2, "--out", tmp_path / "out")
    for name in ("f1", "precision", "recall", "pr_auc"):
        assert figures[name] > 0.9
        assert name in figures["spread"]
    assert figures["recall_at_1pct_fpr"] is None  # a fold has 20 ordinary accounts
    assert pl.read_csv(tmp_path / "out/scores.csv").to_dicts() == figures["scores"]
    assert len(figures["scores"]) == 80
    for plot in ("precision-recall", "calibration"):
        assert imread(tmp_path / "out" / f"{plot}.png").std() > 0
    assert list(figures["baselines"]) == ["start date", "volume", "transfer count"]
    assert result("train", "--labels", labels, "--out", model)["kinds"] == ["normal"]
    known, unknown = result("score", model, scam.upper(), stranger, "--offline")
    assert " ".join(known) == "address score verdict reasons listings traced_usd graph"
    assert (known["address"], known["verdict"]) == (scam, "suspicious")
    assert unknown == {
        "listings": [],
        "traced_usd": 0,
        "graph": None,
        "address": stranger,
        "score": None,
        "verdict": "unknown",
        "reasons": ["its history (normal transfers) is not stored whole"],
    }


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda rows: rows.filter(label=1), "40 scams and 0 ordinary.*both classes"),
        (lambda rows: rows.head(12), "6 scams and 6 ordinary.*at least 10"),
        (
            lambda rows: pl.concat([rows, rows.head(1).with_columns(pl.col("label") + 1)]),
            "disagree",
        ),
        (
            lambda rows: rows.with_columns(pl.col("address").str.replace("0x0", "0xf")),
            "no whole history for 80 of the 80.*--complete-for",
        ),
    ],
)
def test_bad_labels_get_a_message_and_leave_no_file(imported, tmp_path, change, message):
    workspace, labels = imported
    with pytest.raises(InputError, match=message):
        workspace.detection.train(relabel(labels, change), out=tmp_path / "out" / "model")
    assert not list((tmp_path / "out").iterdir())


def test_labels_may_be_a_file_a_frame_or_a_dict(imported):
    workspace, path = imported
    frame = pl.read_csv(path)
    as_typed = {f" {a.upper()}": ("normal", True)[label] for a, label in frame.rows()}
    first, *others = (
        workspace.detection.evaluate(labels, model=GaussianNB(), folds=2).scores
        for labels in (path, frame, as_typed | {address(7): None})
    )
    assert all(first.equals(other) for other in others)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda rows: rows.head(70), "lack 10 of the labelled"),
        (lambda rows: rows.with_columns(hop=1), "hop tells how an account was collected"),
        (lambda rows: rows.with_columns(tip=pl.lit("much")), "tip holds 'much'"),
        (lambda rows: rows.with_columns(tip=1e60), "too large"),
        (lambda rows: rows.drop("tip"), "no column beside"),
        (lambda rows: rows.drop("address"), "column called address"),
    ],
)
def test_bad_extra_features_get_a_message_and_leave_no_file(imported, tmp_path, change, message):
    workspace, labels = imported
    extra = change(pl.read_csv(labels).with_columns(tip=1.5))
    with pytest.raises(InputError, match=message):
        workspace.detection.evaluate(labels, features=extra, out=tmp_path / "out")
    assert not list((tmp_path / "out").iterdir())


def test_labels_and_features_may_be_parquet_such_as_embed_writes(imported, tmp_path):
    workspace, labels = imported
    files = {"labels": tmp_path / "labels.parquet", "features": tmp_path / "vectors.parquet"}
    pl.read_csv(labels).write_parquet(files["labels"])
    vectors = workspace.detection.embed(files["features"])

    def scores(**given):
        model = make_pipeline(StandardScaler(), LogisticRegression())
        return workspace.detection.evaluate(model=model, folds=2, **given).scores

    assert scores(**files).equals(scores(labels=labels, features=vectors.lazy()))
    assert not scores(**files).equals(scores(labels=labels))
    files["features"].write_text("address,v0")
    with pytest.raises(InputError, match="not a Parquet file"):
        scores(**files)


def test_labels_are_taken_as_of_a_date(imported):
    workspace, path = imported
    days = pl.Series(["2021-03-01", "2021-03-01", "2021-03-02", ""]).gather(
        [n // 2 % 4 for n in range(80)]
    )
    relabel(path, lambda rows: rows.with_columns(label_date=days))
    options = {"model": GaussianNB(), "folds": 2}
    result = workspace.detection.evaluate(path, labels_as_of="2021-03-01", **options)
    assert (result.scams, result.ordinary) == (20, 40)
    with pytest.raises(InputError, match="As of 2021-02-28 there are 0 scams"):
        workspace.detection.evaluate(path, labels_as_of="2021-02-28", **options)
    with pytest.raises(InputError, match="ambiguous"):
        workspace.detection.evaluate(path, labels_as_of="03/04/2021", **options)


def test_a_few_unknown_addresses_are_left_out_and_counted(imported, caplog):
    workspace, labels = imported
    # A payer has rows in the store, but not its own history.
    payer = pl.read_csv(labels.with_name("txs.csv"))["from"][0]
    labels.write_text(f"{labels.read_text()}{payer},1\n")
    result = workspace.detection.evaluate(labels, folds=2)
    assert (result.scams, result.ordinary, result.left_out) == (40, 40, 1)
    assert f"1 of the 81 labelled addresses, such as {payer}" in caplog.text


def test_a_kind_that_only_one_class_has_is_not_read(imported, tmp_path):
    workspace, labels = imported
    scams = pl.read_csv(labels).filter(label=1)["address"].to_list()
    tokens = pl.read_csv(tmp_path / "txs.csv", infer_schema=False).drop("isError")
    tokens.with_columns(
        contractAddress=pl.lit(address(5)), tokenSymbol=pl.lit("T"), tokenDecimal=18
    ).write_csv(tmp_path / "tokens.csv")
    assert workspace.import_files(tmp_path / "tokens.csv", complete_for=scams).added
    assert workspace.detection.train(labels).card.kinds == ["normal"]


def test_a_result_never_replaces_another_sort_of_file(imported):
    workspace, labels = imported
    before = labels.read_text()
    with pytest.raises(InputError, match="not an earlier result"):
        workspace.detection.train(labels, out=labels)
    with pytest.raises(InputError, match="Cannot write"):
        workspace.detection.embed(labels / "vectors.parquet")
    assert labels.read_text() == before


def test_embed_writes_parquet_and_reads_labels_only_when_given(imported, tmp_path):
    workspace, labels = imported
    plain = workspace.detection.embed(tmp_path / "vectors.parquet")
    assert pl.read_parquet(tmp_path / "vectors.parquet").equals(plain)
    transfers = pl.read_csv(tmp_path / "txs.csv")
    assert plain["address"].to_list() == sorted({*transfers["from"], *transfers["to"]})
    assert plain.equals(workspace.detection.embed())
    assert plain.width == 33
    hinted = workspace.detection.embed(labels=labels)
    assert not plain.equals(hinted)


def test_scoring_keeps_the_order_asked_for(imported, tmp_path):
    workspace, labels = imported
    detector = workspace.detection.train(labels)
    (tmp_path / "later").mkdir()
    histories, later = population(5, seed=3)
    transfers, listed = write_files(tmp_path / "later", histories, later)
    pl.read_csv(transfers, infer_schema=False).with_columns(
        pl.col("hash").str.replace("0x0", "0xa")
    ).write_csv(transfers)
    workspace.import_files(transfers, complete_for=listed)
    scores = workspace.detection.score(detector, reversed(later)).scores
    assert {s.address: int(s.verdict == "suspicious") for s in scores} == later
    assert [s.address for s in scores] == list(reversed(later))
