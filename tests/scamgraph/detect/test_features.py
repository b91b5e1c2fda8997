import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from scamgraph.detect.features import BEHAVIOUR, EGAT, FEATURE_NAMES, account_features
from scamgraph.detect.features.amounts import decimal_places
from scamgraph.detect.ledger import DAY, HOUR, LISTED
from scamgraph.detect.risk import risk_profile
from tests.scamgraph.detect.made_up import population, transfers

FEATURES = [*BEHAVIOUR]
STORY = [
    ("ann", "me", 2.0, 0),
    ("bob", "me", 6.0, 100),
    ("ann", "me", 1.0, 2 * DAY),
    ("me", "cat", 5.0, 2 * DAY + 400, {"gas_used": 20_000, "gas_price": 10**12}),
    ("me", "ann", 3.0, 4 * DAY),
]


def features_of(*rows):
    return account_features(transfers(*rows), ["me"]).row(0, named=True)


def test_egat_features_and_risk_points_have_their_worked_values():
    found = features_of(*STORY)
    assert {name: found[name] for name in EGAT} == {
        "balance": 1,
        "in_degree": 3,
        "out_degree": 2,
        "lifetime": 4 * DAY,
        "mean_gap": DAY,
        "received_total": 9,
        "received_mean": 3,
        "received_min": 1,
        "received_max": 6,
        "sent_total": 8,
        "sent_mean": 4,
        "sent_min": 3,
        "sent_max": 5,
    }
    profile = risk_profile(transfers(*STORY), "me")
    assert profile.points == pytest.approx(
        {
            "active_span": 4 * DAY,
            "peak_balance": 9,
            "daily_transfers": 2,
            "final_balance": 0.98,
            "balance_swing": 9 / 5,
        }
    )
    assert profile.described["active span"] == "4 days"


def test_behaviour_has_its_worked_values():
    expected = {
        "payers": 2,
        "one_time_payer_share": 1 / 2,
        "payer_concentration": 5 / 9,
        "payer_return_time": 2 * DAY,
        "new_payers_daily": 2,
        "returned_share": 3 / 8,
        "wait_min": 400,
        "wait_first": 2 * DAY + 400,
        "since_last": 2 * DAY,
        "holding_time": (2 * 100 + 8 * (2 * DAY - 100) + 9 * 400 + 4 * (2 * DAY - 400)) / 9,
        "spent_part_first": 5 / 9,
        "received_median": 2,
        "receipt_run_max": 3,
    }
    found = features_of(*STORY)
    assert {name: found[name] for name in expected} == pytest.approx(expected)


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ([("a", "me", 0.2, 0), ("me", "b", 0.1, HOUR)], "short-term holder"),
        ([("a", "me", 5, 0), ("me", "b", 1, 90 * DAY)], "tryer"),
        ([("a", "me", 5, 0), ("me", "b", 1, 400 * DAY)], "speculator"),
        ([("a", "me", 5, 0), ("me", "b", 5, 9 * DAY)], "thief"),
        ([("a", "me", 900, 0), *[("me", "b", 100, 1 + t) for t in range(9)]], "bandit"),
        ([*[("a", "me", 9, t) for t in range(1_000)], ("me", "b", 1, 99 * DAY)], "institution"),
    ],
)
def test_address_types(rows, expected):
    assert risk_profile(transfers(*rows), "me").address_type == expected


def test_an_emptied_account_is_shown_with_no_balance():
    rows = ("ann", "me", 0.1, 0), ("bob", "me", 0.2, 9), ("me", "cat", 0.3, 99)
    assert risk_profile(transfers(*rows), "me").described["final balance"] == "0 ETH"


def test_an_account_without_payments_has_no_profile_and_null_features():
    assert risk_profile(transfers(*STORY), "nobody") is None
    found = account_features(transfers(), ["nobody"])
    assert found.columns == ["address", *FEATURE_NAMES]
    assert (found["in_degree"][0], found["lifetime"][0]) == (0, None)


def test_forged_token_rows_change_nothing():
    forged = [
        ("me", "x", 1e60, 50, {"asset": "0xf00", "kind": "token"}),
        ("me", "y", 0.0, 9 * DAY, {"asset": LISTED[0], "kind": "token"}),
        ("z", "me", None, 60, {"asset": "0xbad", "kind": "token"}),
    ]
    assert features_of(*STORY, *forged) == features_of(*STORY)


def test_dust_from_strangers_does_not_move_the_default_model():
    dust = [(f"poisoner {n}", "me", 1e-9, 70 * n) for n in range(30)]
    dust += [("poisoner", "me", 0.002, 9 * DAY, {"asset": LISTED[1], "kind": "token"})]
    clean, dusted = features_of(*STORY), features_of(*STORY, *dust)
    assert [dusted[name] for name in FEATURES] == [clean[name] for name in FEATURES]
    assert dusted["in_degree"] == 34


def test_tokens_and_failed_payments_are_never_added_to_ether():
    token = ("z", "me", 500.0, 7, {"asset": LISTED[0], "kind": "token"})
    found = features_of(*STORY, token, ("z", "me", 70.0, 8, {"failed": True}))
    assert (found["received_total"], found["in_degree"]) == (9, 4)


def test_the_default_model_sees_no_date_hour_gas_or_address():
    histories, labels = population(10)
    renamed = pl.col("source", "target").str.reverse()
    disguised = histories.with_columns(
        renamed, pl.col("timestamp") + 777 * DAY + 5 * HOUR, gas_used=90_000, gas_price=10**11
    )
    assert_frame_equal(
        account_features(histories, labels).select(FEATURES),
        account_features(disguised, [each[::-1] for each in labels]).select(FEATURES),
    )


NAMES = st.sampled_from("abcde")
ROWS = st.tuples(
    NAMES,
    NAMES,
    st.sampled_from([0.0, 1e-18, 0.1, 0.3, 1 / 3, 7.0, 1e8]),
    st.sampled_from([0, 1, 13, DAY, 40 * DAY]),
    st.sampled_from([{}, {}, {"failed": True}, {"kind": "token", "asset": LISTED[0]}]),
)


@settings(max_examples=25)
@given(st.lists(ROWS, max_size=25), st.randoms())
def test_a_row_depends_on_its_own_transfers_alone_to_the_bit(rows, random):
    together = account_features(transfers(*rows), "abcde")
    own = [row for row in rows if "c" in row[:2]]
    alone = account_features(transfers(*random.sample(own, len(own))), "c")
    assert together.row(2) == alone.row(0)
    assert not np.isinf(together.drop("address").to_numpy()).any()


def test_decimal_places():
    amounts = np.array([300, 1, 0.07, 1.005, 12.34567891, 1 / 3, 1e-18])
    assert decimal_places(amounts).tolist() == [-2, 0, 2, 3, 8, 18, 18]


def test_features_and_the_default_model_import_only_what_they_need():
    code = """
import sys, scamgraph.detect.features, scamgraph.detect.risk
assert not {"sklearn", "scipy", "numba", "lightgbm", "torch"} & sys.modules.keys()
import scamgraph.detect.modelfile, scamgraph.detect.models.boosted
assert not {"numba", "torch"} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", code], check=True)
