import io
import pickle
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest

from ingest.errors import InputError
from scamgraph.detect import modelfile
from scamgraph.detect.accounts import Accounts
from scamgraph.detect.detector import Detector
from scamgraph.detect.ledger import DAY
from scamgraph.detect.modelfile import load_model, model_bytes
from scamgraph.detect.models import new_model
from tests.scamgraph.detect.made_up import CASH_OUT, START, labelled, transfers
from tests.scamgraph.detect.marks import each_model, needs_gnn


@pytest.fixture(scope="module")
def detector():
    return Detector.train(*labelled())


@each_model
def test_a_saved_model_scores_accounts_that_it_never_saw(kind, tmp_path):
    trained = Detector.train(*labelled(each=24), kind)
    (tmp_path / "model").write_bytes(model_bytes(trained))
    later, labels = labelled(each=15, seed=1)
    scores = load_model(tmp_path / "model").score(later)
    assert scores == trained.score(later)
    right = [
        s.verdict == ("ordinary", "suspicious")[y] for s, y in zip(scores, labels, strict=True)
    ]
    assert np.mean(right) >= 0.9
    assert all(0 < each.score < 1 and each.reasons for each in scores)


def test_the_same_seed_gives_the_same_file(detector):
    assert model_bytes(Detector.train(*labelled())) == model_bytes(detector)


def test_reasons_give_the_value_and_what_is_typical(detector):
    accounts, labels = labelled(each=3, seed=2)
    for score in detector.score(accounts.take(labels == 1)):
        assert all("for scams" in reason and "_" not in reason for reason in score.reasons)


def test_thin_and_strange_histories_are_unknown(detector):
    whale = [("a", "whale", 90_000.0, day * DAY) for day in range(900)]
    accounts = Accounts.of(transfers(("a", "thin", 1.0, 0), *whale), ["empty", "thin", "whale"])
    empty, thin, strange = scores = detector.score(accounts)
    assert {each.verdict for each in scores} == {"unknown"}
    assert (empty.score, empty.reasons) == (None, ["too thin a history to judge: no payment"])
    assert thin.reasons == ["too thin a history to judge: one payment"]
    assert strange.reasons[0].startswith("unlike any account in training")


def test_training_refuses_labels_that_the_date_gives_away_unless_forced():
    dated = labelled(each=12, scam_delay=300 * DAY)
    with pytest.raises(InputError, match=r"start date alone \(AUC 1.00\).*controls.*--force"):
        Detector.train(*dated)
    assert list(Detector.train(*dated, force=True).card.shortcuts) == ["start date"]


def with_part(data, name, content):
    buffer = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(buffer, "w") as new:
        for each in old.namelist():
            new.writestr(each, content if each == name else old.read(each))
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: b"", "damaged"),
        (lambda data: data[: len(data) // 2], "damaged"),
        (lambda data: data[:9_000] + bytes(50) + data[9_050:], "damaged"),
        (lambda data: with_part(data, "card.json", b"{}"), "damaged"),
        (lambda data: with_part(data, "trees-2.txt", b"tree"), "damaged"),
        (lambda data: with_part(data, "format", b"scamgraph model 0"), "another version"),
    ],
)
def test_a_damaged_file_gets_a_message(detector, tmp_path, damage, message):
    (tmp_path / "model").write_bytes(damage(model_bytes(detector)))
    with pytest.raises(InputError, match=message):
        load_model(tmp_path / "model")


def test_a_missing_or_oversized_file_gets_a_message(detector, tmp_path, monkeypatch):
    with pytest.raises(InputError, match="no model file"):
        load_model(tmp_path)
    monkeypatch.setattr(modelfile, "MOST_BYTES", 1_000)
    (tmp_path / "model").write_bytes(model_bytes(detector))
    with pytest.raises(InputError, match="unpacks to over"):
        load_model(tmp_path / "model")


def test_loading_unpickles_nothing(detector, tmp_path):
    class Marker:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    arrays = io.BytesIO()
    np.savez(arrays, references=np.array([Marker()]))
    inside = with_part(model_bytes(detector), "novelty.npz", arrays.getvalue())
    for data in (pickle.dumps(Marker()), inside):
        (tmp_path / "model").write_bytes(data)
        with pytest.raises(InputError, match="damaged"):
            load_model(tmp_path / "model")
    assert not (tmp_path / "ran").exists()


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch_geometric", None)
    with pytest.raises(InputError, match="needs the gnn extra: pip install torch"):
        new_model("egat", 0)


@pytest.mark.parametrize(
    ("name", "expected"),
    [("format-1.model", [0.94865, 0.03711]), ("format-2.model", [0.95837, 0.02590])],
)
def test_a_model_of_a_released_format_scores_as_it_did(name, expected):
    """They learned made-up accounts. Users' files must go on working: keep them."""
    rows = [(f"victim {n}", "scam", 0.5 + n / 10, n * 3600) for n in range(8)]
    rows += [(f"friend {n % 2}", "user", 0.5 + n / 10, n * 4 * DAY) for n in range(8)]
    rows += [("scam", CASH_OUT, 6.79, DAY), ("user", "friend 0", 2.0, 29 * DAY)]
    stored = load_model(Path(__file__).with_name(name))
    scores = stored.score(Accounts.of(transfers(*rows), ["scam", "user"]))
    assert [each.score for each in scores] == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("format-3.model", [0.948143, 0.036813]),
        pytest.param("format-3-egat.model", [0.799995, 0.199929], marks=needs_gnn),
    ],
)
def test_a_model_of_format_3_gives_the_verdicts_that_it_did(name, expected):
    rows = [(f"victim {n}", "scam", 0.5 + n / 10, n * 3600) for n in range(8)]
    rows += [(f"friend {n % 2}", "user", 0.5 + n / 10, n * 4 * DAY) for n in range(8)]
    rows += [("scam", CASH_OUT, 6.79, DAY), ("user", "friend 0", 2.0, 29 * DAY)]
    histories = transfers(*((*row[:3], START + row[3]) for row in rows))
    stored = load_model(Path(__file__).with_name(name))
    scores = stored.score(Accounts.of(histories, ["scam", "user"]))
    assert [each.score for each in scores] == pytest.approx(expected, abs=1e-6)
    assert [each.verdict for each in scores] == ["suspicious", "ordinary"]
