import json

from benchmarks.thefts import SCENES, look_up, measure
from tests.support.shared_data import needs_shared

pytestmark = needs_shared


def test_recorded_thefts_give_their_thieves_and_trades_give_no_bystander(new_database):
    figures = measure(new_database)
    assert figures["victims_or_builders_as_seeds"] == 0
    assert figures["exploits_right"] >= 0.8 * figures["exploits"]
    assert figures["exploits_right"] + figures["exploits_asked"] >= 0.9 * figures["exploits"]
    assert figures["share_of_gain_at_seeds"] >= 0.9
    assert figures["drains_and_poisonings_right"] == figures["drains_and_poisonings"]
    assert figures["nft_thefts_right"] == figures["nft_thefts"] == 4
    assert figures["trades_that_accuse_no_bystander"] >= 0.95 * figures["trades"]


def test_an_exploit_and_a_bundle_whose_rows_mislead(database_url):
    cases = {case["name"]: case for case in json.loads((SCENES / "tricks/key.json").read_text())}
    exploit, bundle, chosen = (cases[name] for name in ("exploit", "bundle", "bundle-chosen"))
    answers = look_up("tricks", [one["seed"] for one in (exploit, bundle, chosen)], database_url)
    for case in (exploit, chosen):
        assert set() < answers[case["seed"]].seeds <= set(case["seeds"])
    assert chosen["seed"] in answers[bundle["seed"]].question
