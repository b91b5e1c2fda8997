"""The tracing rules on real DeFi transactions, and on made-up thefts whose rows mislead."""

from benchmarks import scenes
from tests.support.shared_data import needs_shared

pytestmark = needs_shared


def test_real_trades_deposits_and_crossings_have_their_outcomes(database_url):
    found = scenes.defi(database_url)
    for outcome, least in (("exchange", 0.95), ("deposited", 0.8), ("bridge", 0.9)):
        wrong = [tx_hash for tx_hash, is_right in found[outcome].items() if not is_right]
        assert len(wrong) <= (1 - least) * len(found[outcome]), wrong


def test_no_trick_leads_to_an_innocents_exchange(database_url):
    found = scenes.tricks(database_url)
    assert (len(found), [name for name, is_right in found.items() if not is_right]) == (17, [])


def test_a_mule_holds_the_nft_that_it_bought_and_no_seller_is_accused(database_url):
    found = scenes.nft_sales(database_url)
    wrong = {name: [tx for tx, is_so in own.items() if not is_so] for name, own in found.items()}
    assert wrong["clear"] == []
    assert len(wrong["held"]) <= 0.03 * len(found["held"]), wrong
