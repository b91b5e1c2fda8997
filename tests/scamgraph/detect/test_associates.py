import io
import zipfile
from dataclasses import replace
from math import log, sqrt

import numpy as np
import polars as pl
import pytest

from scamgraph.detect.accounts import Accounts
from scamgraph.detect.detector import Detector
from scamgraph.detect.modelfile import load_model, model_bytes
from scamgraph.detect.models.associates import LARGEST_PUSH, MOST_ACCOUNTS, Associates
from tests.scamgraph.detect.made_up import CASH_OUT, crew, transfers

SCAMS, USERS = ([f"{kind} {n}" for n in range(20)] for kind in ("scam", "user"))
KNOWN = [
    *(("funder", scam) for scam in SCAMS[:3]),
    *((scam, "deposit") for scam in SCAMS[:2]),
    *((user, "shop") for user in USERS[:4]),
    *((scam, "luno") for scam in SCAMS[:6]),
    *((account, "exchange") for account in (SCAMS + USERS)[: MOST_ACCOUNTS + 1]),
    (SCAMS[2], "shop"),
    (SCAMS[0], SCAMS[1]),
    (SCAMS[3], "its own"),
    ("victim", SCAMS[4]),
]


def accounts(pairs, addresses, services=("luno",)):
    return Accounts.of(transfers(*((*pair, 1.0, 0) for pair in pairs)), addresses, services)


def fitted(pairs=KNOWN, users=20):
    known, labels = accounts(pairs, SCAMS + USERS[:users]), np.repeat([1, 0], [20, users])
    return replace(Associates.fit(known, labels, np.zeros(len(labels))), weight=1.0)


def push(*pairs, of="me", associates=None):
    return (associates or fitted()).pushes(accounts(pairs, [of]))[0]


def test_evidence_has_its_worked_value():
    pairs = [("funder", "me"), ("funder", "me"), ("me", "deposit"), ("me", "shop"), ("me", "new")]
    expected = (log(2.5 / 0.5) + log(1.5 / 4.5)) / sqrt(3)
    assert push(*pairs) == pytest.approx(expected)


def test_a_party_to_equal_shares_of_unequal_classes_says_nothing():
    associates = fitted([(account, "shop") for account in SCAMS[:4] + USERS[:1]], users=5)
    assert push(("me", "shop"), associates=associates) == pytest.approx(0)


@pytest.mark.parametrize(
    "pair",
    [
        pytest.param(("me", SCAMS[1]), id="a victim of a scam that another scam paid"),
        pytest.param((SCAMS[0], "me"), id="the first hop"),
        pytest.param(("deposit", "me"), id="the second hop"),
        pytest.param(("me", "funder"), id="a payer of a scam's payer"),
        pytest.param(("victim", "me"), id="a victim's other wallet"),
        pytest.param(("funder", "me"), id="whoever a payer of scams chose to pay"),
        pytest.param(("me", "exchange"), id="a customer of an inferred service"),
        pytest.param(("me", "luno"), id="a customer of a listed service"),
    ],
)
def test_paths_of_money_and_services_say_nothing(pair):
    assert push(pair) == 0


def test_a_service_that_was_listed_after_training_says_nothing():
    customer = accounts([("me", "deposit")], ["me"], services=["deposit"])
    assert fitted().pushes(customer)[0] == 0 < push(("me", "deposit"))


def test_an_account_in_training_is_no_evidence_for_itself():
    assert push((SCAMS[3], "its own"), of=SCAMS[3]) == 0 < push(("me", "its own"))


def test_company_moves_a_score_only_so_far():
    heavy = replace(fitted(), weight=100.0)
    assert push(("me", "deposit"), associates=heavy) == LARGEST_PUSH
    assert push(("me", "shop"), associates=heavy) == -LARGEST_PUSH


@pytest.fixture(scope="module")
def model_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("crew") / "model"
    path.write_bytes(model_bytes(Detector.train(*crew())))
    return path


def test_the_default_model_finds_a_crew_that_behaves_like_everyone_else(model_file):
    later, labels = crew(seed=1)
    scores = load_model(model_file).score(later)
    reason = f"pays {CASH_OUT}, like 24 of the scams and 0 of the ordinary accounts in training"
    flagged = np.array([each.verdict == "suspicious" for each in scores])
    assert np.mean([each.score > 0.5 for each in scores] == labels) > 0.8
    assert flagged[labels == 1].mean() > 0.5
    assert [each.reasons[0] == reason for each in scores] == list(flagged & labels)


def test_a_model_file_lists_no_address(model_file):
    with zipfile.ZipFile(model_file) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    links = pl.read_parquet(io.BytesIO(parts.pop("associates.parquet")))
    text = links.write_csv().encode() + b"".join(parts.values())
    assert len(links) == 48
    assert not any(each[2:].encode() in text for each in [CASH_OUT, *crew()[0].addresses])
