"""What `suspicious` promises, on made-up accounts."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ingest.errors import InputError
from ingest.tokens import KNOWN_TOKENS
from scamgraph.detect.accounts import Accounts
from scamgraph.detect.detector import Detector
from scamgraph.detect.eras import era_ends
from scamgraph.detect.ledger import DAY
from scamgraph.detect.yardstick import CONFIDENCE, THIN_FACTOR, Yardstick
from tests.scamgraph.detect.made_up import START, address, population, transfers

EXCHANGE, LATER = address(5), START + 2_000 * DAY
USDT = next(f"0x{a.hex()}" for a, token in KNOWN_TOKENS.items() if token.symbol == "USDT")


def judge(yardstick, scores, active_at=START, payments=8, rate=0.01):
    size = len(scores)
    accounts = SimpleNamespace(
        addresses=["0xabc"] * size,
        active_at=np.broadcast_to(active_at, size),
        payments=np.broadcast_to(payments, size),
    )
    return yardstick.judge(accounts, np.array(scores), np.ones(size, bool), rate)


def yardstick_of(scores, active_at=START, payments=8, scam_odds=0.001):
    columns = (np.broadcast_to(each, len(scores)) for each in (active_at, payments))
    return Yardstick(np.array(scores), *columns, np.array(START + 200 * DAY), np.array(scam_odds))


def test_of_199_controls_the_second_highest_is_the_limit():
    flagged, doubts = judge(yardstick_of(np.arange(199) / 200), [0.985, 0.9851])
    assert (flagged.tolist(), doubts) == ([False, True], {})


@pytest.mark.parametrize(
    ("scam_odds", "rate", "least"), [(1, 0.01, 0.889), (0.125, 0.01, 0.5), (1, 0.05, 0.711)]
)
def test_outscoring_easy_controls_is_not_enough(scam_odds, rate, least):
    easy = yardstick_of(np.full(199, 0.1), scam_odds=scam_odds)
    flagged, doubts = judge(easy, [least - 0.002, least + 0.002], rate=rate)
    assert (flagged.tolist(), doubts) == ([False, True], {})


@pytest.mark.parametrize("rate", [0.01, 0.05])
def test_the_rate_holds_in_the_era_and_the_size_that_score_highest(rate):
    random, found = np.random.default_rng(0), []

    def ordinary(size):
        later, small = random.random((2, size)) < [[0.3], [0.33]]
        scores = random.random(size) * (0.3 + 0.3 * later + 0.3 * small)
        sizes = np.where(small, random.integers(2, 5, size), random.integers(9, 90, size))
        return scores, np.where(later, LATER, START), sizes

    for _ in range(150):
        scores, active_at, sizes = new = ordinary(600)
        flagged, doubts = judge(yardstick_of(*ordinary(2_400)), *new, rate=rate)
        assert not doubts and len(scores) == 600
        found.append([flagged[active_at == LATER].mean(), flagged[sizes < 5].mean()])
    assert rate / 3 < np.mean(found, axis=0).max() < rate * 1.15


@pytest.mark.parametrize(
    ("account", "reason"),
    [
        ({"active_at": START + 900 * DAY}, "too few controls were active around 2023-03"),
        ({"payments": 33}, "too few controls have about its 33 payments"),
        ({"active_at": LATER}, "its era has 20 controls, and a false-alarm rate of 1% takes 99"),
    ],
)
def test_outside_the_controls_nobody_is_accused_and_the_cure_is_named(account, reason):
    yardstick = yardstick_of(np.full(140, 0.1), np.repeat([START, LATER], [120, 20]))
    flagged, doubts = judge(yardstick, [0.99], **account)
    assert not flagged[0]
    assert reason in doubts[0] and "scamgraph controls --like 0xabc" in doubts[0]


def test_few_controls_state_the_rate_that_they_can_show():
    few = yardstick_of(np.full(19, 0.1))
    assert (few.rate(None), few.rate(0.05), yardstick_of(np.zeros(99)).rate(None)) == (
        0.05,
        0.05,
        0.01,
    )
    for rate, message in ((0.049, "takes 20 held-out"), (5, "as in 0.01"), (np.nan, "as in 0.01")):
        with pytest.raises(InputError, match=message):
            few.rate(rate)


def paid_first_by(payer, histories, accounts):
    """With each account's first payer replaced."""
    first = pl.col("source").sort_by("timestamp").first().over("target")
    is_swapped = pl.col("target").is_in(accounts) & (pl.col("source") == first)
    return histories.with_columns(
        source=pl.when(is_swapped).then(pl.lit(payer)).otherwise("source")
    )


@pytest.fixture(scope="module")
def detector():
    """In its training, half of the scams and no ordinary account were funded from the exchange."""
    histories, labels = population(30)
    funded = [account for account, is_scam in labels.items() if is_scam][::2]
    accounts = Accounts.of(paid_first_by(EXCHANGE, histories, funded), labels, [EXCHANGE])
    return Detector.train(accounts, np.array([*labels.values()]))


HISTORIES, LABELS = population(10, seed=4)


def test_an_exchange_as_payer_flips_no_verdict(detector):
    before, after = (
        detector.score(Accounts.of(histories, LABELS, [EXCHANGE]))
        for histories in (HISTORIES, paid_first_by(EXCHANGE, HISTORIES, [*LABELS]))
    )
    assert [each.verdict for each in before] == [each.verdict for each in after]
    assert {each.verdict for each in before} == {"suspicious", "ordinary"}
    assert EXCHANGE not in str(after)


SPAM = st.sampled_from(
    [
        (1e-18, {}),
        (1e-4, {}),
        (1e-3, {}),
        (0.0, {}),
        (5.0, {"failed": True}),
        (1e-5, {"kind": "internal"}),
        (0.01, {"kind": "token", "asset": USDT}),
        (1e6, {"kind": "token", "asset": address(9)}),
    ]
)


@settings(max_examples=8)
@given(st.lists(st.tuples(SPAM, st.integers(-900, 3_000)), min_size=1, max_size=30))
def test_dust_changes_no_score_verdict_or_reason(detector, spam):
    accounts = [*LABELS, "thin"]
    clean = pl.concat([HISTORIES, transfers(("friend", "thin", 1.0, START))])
    added = transfers(
        *(
            (address(100 + n), account, amount, START + day * DAY, fields)
            for n, ((amount, fields), day) in enumerate(spam)
            for account in accounts
        ),
        *((own, address(8), 0.0, START, {"kind": "token", "asset": USDT}) for own in accounts),
    )
    dusted = Accounts.of(pl.concat([clean, added]), accounts)
    assert detector.score(dusted) == detector.score(Accounts.of(clean, accounts))


def test_controls_of_one_payment_each_can_bound_nothing():
    histories, labels = population(20)
    ordinary = [account for account, is_scam in labels.items() if not is_scam]
    is_later = pl.col("target").is_in(ordinary) & ~pl.col("target").is_first_distinct()
    thin = histories.filter(~is_later, ~pl.col("source").is_in(ordinary))
    with pytest.raises(InputError, match="No held-out ordinary account has 2 payments or more"):
        Detector.train(Accounts.of(thin, labels), np.array([*labels.values()]), force=True)


def test_the_rate_holds_in_four_draws_of_five_and_not_just_on_average():
    random, steps = np.random.default_rng(0), np.linspace(0, 1, 4_001)
    rates = []
    for _ in range(300):
        drawn = replace(yardstick_of(random.random(1_200)), confidence=np.array(CONFIDENCE))
        rates.append(judge(drawn, steps)[0].mean())
    assert 0.8 < np.mean(np.array(rates) <= 0.01) < 0.93


@pytest.mark.parametrize("lead", [0.02, 0.3])
def test_an_era_that_scores_high_leaves_the_others_their_share_of_the_rate(lead):
    random, steps = np.random.default_rng(0), np.linspace(0, 0.7, 4_001)
    later = np.arange(1_200) < 300
    rates = []
    for _ in range(300):
        drawn = replace(
            yardstick_of(0.7 * random.random(1_200) + lead * later, np.where(later, LATER, START)),
            confidence=np.array(CONFIDENCE),
            thin_factor=np.array(THIN_FACTOR),
        )
        rates.append([judge(drawn, steps)[0].mean(), judge(drawn, steps + lead, LATER)[0].mean()])
    assert 0.8 < np.mean(np.average(rates, axis=1, weights=[3, 1]) <= 0.01) < 0.93
    assert all(0.005 < rate < 0.011 for rate in np.mean(rates, axis=0))


def test_before_format_5_every_control_counts_towards_the_overall_limit():
    scores, active_at = np.arange(1_200) / 1_200, np.repeat([START, LATER], [900, 300])
    old = replace(yardstick_of(scores, active_at), confidence=np.array(CONFIDENCE))
    new = replace(old, thin_factor=np.array(THIN_FACTOR))
    assert [judge(each, [0.8])[0][0] for each in (old, new)] == [False, True]


def test_a_year_with_controls_enough_is_an_era_of_its_own():
    years = np.array(["2017-06", "2018-06", "2019-06", "2025-06"], "datetime64[s]").astype(float)
    ends = era_ends(years[:3], years.repeat([50, 30, 20, 5]), least=50)
    assert np.searchsorted(ends, years).tolist() == [0, 1, 1, 2]
