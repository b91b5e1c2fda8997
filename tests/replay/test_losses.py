"""`losses` on recorded rows. benchmarks/losses.py reads all the ordinary accounts."""

import pytest

from benchmarks import losses
from tests.support.shared_data import needs_shared

pytestmark = needs_shared


def test_drains_are_found_with_no_list_of_scams(database_url):
    figures = losses.drains(database_url, lists=False)
    assert figures["found"] >= 0.9 * figures["drains"] > 50


@pytest.mark.parametrize("planted", [True, False])
def test_every_look_alike_is_found(planted):
    assert losses.poisonings(planted=planted) == {"payments": 1_738, "found": 1_738}


def test_no_trade_is_a_loss(database_url):
    assert losses.trades(database_url) == {"trades": 103, "with_a_loss": 0}


def test_few_ordinary_accounts_have_a_loss(database_url):
    figures = losses.ordinary(database_url, "wallets", 300)
    assert (figures["incomplete"], figures["with_a_loss"] <= 0.02 * 300) == (0, True)
