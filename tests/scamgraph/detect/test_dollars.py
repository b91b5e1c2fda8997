"""The default model in dollars, on made-up accounts."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from benchmarks.detection_data import USDT, in_usdt
from ingest.errors import InputError, ProviderError
from scamgraph.detect.accounts import Accounts
from scamgraph.detect.detector import Detector
from scamgraph.detect.dollars import NOMINAL_COIN_USD
from scamgraph.detect.ledger import DAY
from scamgraph.detect.modelfile import load_model
from scamgraph.detect.variants import stretch
from tests.scamgraph.detect.made_up import START, address, population, transfers, write_files

UNPRICED = address(9)


def priced(histories, ether_usd=2_000.0):
    price = pl.when(asset="ETH").then(ether_usd).when(asset=USDT).then(1.0)
    return histories.with_columns(usd=pl.col("amount") * price, coin_usd=ether_usd)


def token(asset):
    return {"kind": "token", "asset": asset}


def features_of(*rows):
    return Accounts.of(priced(transfers(*rows)), ["me"]).features.row(0, named=True)


@pytest.fixture(scope="module")
def detector():
    histories, labels = population(24)
    return Detector.train(Accounts.of(priced(histories), labels), np.array([*labels.values()]))


HISTORIES, LABELS = population(10, seed=4)


def test_assets_add_up_in_dollars_and_a_tokens_call_is_no_second_act():
    found = features_of(
        ("ann", "me", 0.5, 0),
        ("bob", "me", 300.0, 9, token(USDT)),
        ("me", USDT, 0.0, 50),
        ("me", "cat", 300.0, 50, token(USDT)),
    )
    expected = {"received_total": 1_300, "sent_total": 300, "transactions": 3, "calls": 0}
    assert {name: found[name] for name in expected} == expected


def test_a_token_with_no_price_counts_only_if_the_account_chose_it():
    moves = [("ann", "me", 70.0, 5, token(UNPRICED)), ("me", "cat", 70.0, 9, token(UNPRICED))]
    spam = [("x", "me", 0.1, 6, token(UNPRICED)), ("y", "me", 900.0, 10, token(UNPRICED))]
    forged, chosen = features_of(*moves), features_of(*moves, *spam, ("me", UNPRICED, 0.0, 9))
    assert (forged["in_degree"], forged["out_degree"]) == (0, 0)
    assert (chosen["in_degree"], chosen["out_degree"], chosen["received_total"]) == (1, 1, 0)


def test_the_gas_that_let_an_account_act_counts_however_little_it_was():
    rows = [("boss", "me", 0.0008, 0), ("x", "me", 0.0002, 1), ("me", "shop", 0.0, 9)]
    assert features_of(*rows)["received_total"] == pytest.approx(1.6)
    assert features_of(*rows[:2])["in_degree"] == 0


def test_scams_get_the_same_verdicts_in_usdt(detector):
    histories = priced(HISTORIES)
    for rows in (histories, in_usdt(histories)):
        scores = detector.score(Accounts.of(rows, LABELS))
        assert [each.verdict == "suspicious" for each in scores] == [*map(bool, LABELS.values())]


def test_no_feature_tells_the_price_of_ether():
    """The same dollars, in amounts of the same digits, when ether costs a hundred times as much."""
    rows = [("a", "me", 12.0, 0), ("b", "me", 3.5, 70), ("me", "c", 9.25, DAY)]
    cheap = priced(transfers(*rows), 20.0)
    dear = priced(transfers(*rows).with_columns(pl.col("amount") / 100), 2_000.0)
    assert_frame_equal(*(Accounts.of(each, ["me"]).features for each in (cheap, dear)))


def test_in_coins_the_same_ether_looks_the_same_at_any_price_and_in_any_asset():
    rows = transfers(("a", "me", 12.0, 0), ("b", "me", 3.5, 70), ("me", "c", 9.25, DAY))
    for histories in (priced(rows, 20.0), priced(rows), in_usdt(priced(rows, 300.0))):
        ledger = Accounts.of(histories, ["me"]).ledger.in_coins()
        for values in (ledger.value, ledger.steady):
            assert values / NOMINAL_COIN_USD == pytest.approx([12, 3.5, 9.25])


@pytest.mark.parametrize("seed", range(5))
def test_a_stretch_runs_from_just_after_a_send_through_a_later_one(seed):
    rows = [(f"payer {n}", "me", 1.0, 10 * n) for n in range(9)]
    rows += [("me", "shop", 1.0, 10 * n + 5) for n in range(9)]
    rows += [("a", "short", 1.0, 0), ("short", "b", 1.0, 5), ("a", "idle", 1.0, 0)]
    part = stretch(Accounts.of(priced(transfers(*rows)), ["me", "short", "idle"]).ledger, seed)
    own = part.where(part.owner == 0)
    assert own["outgoing"].tolist() in ([False, True] * sends for sends in (1, 2, 3))
    assert own["time"][0] > 5 and {*np.diff(own["time"])} == {5}
    assert part.count[1:].tolist() == [2, 1]


def test_a_model_of_format_4_gives_the_scores_that_it_did_and_reads_no_coins():
    stored = load_model(Path(__file__).with_name("format-4.model"))
    scores = stored.score(Accounts.of(priced(HISTORIES).drop("coin_usd"), LABELS))
    assert [each.score for each in scores[:2]] == pytest.approx([0.068367, 0.928740], abs=1e-6)
    with pytest.raises(InputError, match="not priced as"):
        stored.score(Accounts.of(priced(HISTORIES), LABELS))


def test_a_model_of_format_5_gives_the_scores_and_reasons_that_it_did():
    stored = load_model(Path(__file__).with_name("format-5.model"))
    ordinary, scam, *_ = stored.score(Accounts.of(priced(HISTORIES), LABELS))
    assert (ordinary.score, scam.score) == pytest.approx((0.037507879, 0.961647647), abs=1e-8)
    assert scam.reasons[1].startswith("number of payers: 11 ")


def test_habits_of_amounts_are_told_by_party_and_in_the_ledgers_own_unit():
    found = features_of(
        ("ann", "me", 0.01, 0),
        ("bob", "me", 0.995, 50),
        ("ann", "me", 2.0, 100),
        ("me", "cat", 2.9, 200),
    )
    expected = {
        "payer_step": 200,
        "received_after_trial_share": 1 / 3,
        "received_less_fee_share": 1 / 3,
        "received_five_share": 1 / 3,
        "received_leading_first": 2,  # of $20
        "received_largest_share": 2 / 3.005,
        "sends_per_receipt": 1 / 3,
    }
    assert {name: found[name] for name in expected} == pytest.approx(expected)


def test_a_falling_price_does_not_look_like_money_that_was_kept():
    rows = transfers(("a", "me", 4.0, 0), ("me", "b", 4.0, 90 * DAY))
    found = Accounts.of(rows.with_columns(usd=pl.Series([4_000.0, 1_000.0])), ["me"]).features
    assert found.select("kept_share", "spent_part_last", "sent_total").row(0) == (0, 1, 1_000)


CHEAP = st.sampled_from(
    [(0.001, {}), (0.11, token(USDT)), (2.0, token(USDT)), (1e6, token(UNPRICED)), (0.0, {})]
)


@settings(max_examples=8)
@given(st.lists(st.tuples(CHEAP, st.integers(-900, 3_000)), min_size=1, max_size=30))
def test_receipts_of_two_dollars_change_no_score_verdict_or_reason(detector, spam):
    added = transfers(
        *(
            (address(100 + n), account, amount, START + day * DAY, fields)
            for n, ((amount, fields), day) in enumerate(spam)
            for account in LABELS
        )
    )
    clean, dusted = (priced(pl.concat(rows)) for rows in ([HISTORIES], [HISTORIES, added]))
    assert detector.score(Accounts.of(dusted, LABELS)) == detector.score(Accounts.of(clean, LABELS))


def test_a_model_takes_no_other_unit_than_its_own(detector):
    with pytest.raises(InputError, match="reads dollars"):
        detector.score(Accounts.of(HISTORIES, LABELS))


def test_prices_are_fetched_and_each_lack_of_them_is_named(world, tmp_path, caplog):
    files = write_files(tmp_path, *population(12))
    (offline := world.workspace(offline=True)).import_files(files[0], complete_for=files[1])
    assert not offline.detection.train(files[1]).card.in_dollars
    assert "Prices are missing for 24 of 24 accounts" in caplog.text

    world.meddle = lambda query: "coins" in query and {"coins": {}}
    assert not world.priced().detection.train(files[1]).card.in_dollars  # it needs no network

    world.meddle = lambda query: None
    world.sql("DELETE FROM prices")
    world.priced().detection.train(files[1], out=tmp_path / "model")
    model, scam = load_model(tmp_path / "model"), pl.read_csv(files[1])["address"][1]
    assert model.card.in_dollars and model.card.in_coins_too
    assert offline.detection.score(model, scam).scores[0].verdict == "suspicious"
    released = Path(__file__).with_name("format-4.model")
    assert offline.detection.score(released, scam).scores[0].score > 0.5

    world.sql("DELETE FROM prices")
    scoring = offline.detection.score(model, scam)
    assert (scoring.scores[0].verdict, scoring.unfetched) == ("unknown", 1)
    assert "No price is stored for 202" in scoring.scores[0].reasons[0]


def test_a_price_service_that_fails_stops_the_training_of_a_graphs_model(crawled, world):
    world.add_controls(crawled.graph(), *(f"peer{n}" for n in range(12)))
    world.meddle = lambda query: "coins" in query and {"coins": {}}
    with pytest.raises(ProviderError, match=r"no usable price of ETH.*SCAMGRAPH_PRICE_URL=none"):
        world.priced().detection.train()
