import pytest

from ingest.labels.nametags import categories_of
from ingest.labels.owners import owner_of


@pytest.mark.parametrize(
    ("name", "slugs", "categories"),
    [
        ("Binance 14", ["binance"], ["exchange"]),
        ("Upbit: Cold Wallet", ["upbit"], ["exchange"]),
        ("LAToken 2", ["latoken"], ["exchange"]),
        ("", ["exchange"], ["exchange"]),
        ("Binance: BNB Token", ["binance"], ["token"]),
        ("OKB (OKB)", ["exchange"], ["token"]),
        ("Binance Charity", ["binance"], []),
        ("Huobi Mining Pool", ["huobi"], []),
        ("Kraken: Deployer 2", ["kraken"], []),
        ("Wintermute: Binance Deposit", ["binance"], []),
        ("Tornado.Cash: 1,000 DAI", ["tornado-cash"], ["mixer"]),
        ("Tornado.Cash: Donate", ["tornado-cash"], []),
        ("THORSwap: RouterV2", ["dex", "bridge"], ["bridge", "dex"]),
        ("Fake_Phishing1", ["phish--hack", "binance"], ["scam"]),
        ("Hack Alert", ["take-action", "blocked"], []),
    ],
)
def test_the_name_decides_what_an_address_under_a_slug_is(name, slugs, categories):
    assert categories_of(name, slugs) == categories


@pytest.mark.parametrize(
    ("owner", "names"),
    [
        ("FTX", ["FTX Exchange 2", "FTX: Deposit"]),
        ("KuCoin", ["Kucoin 7", "KuCoin Contract", "kucoin reserve wallet"]),
        ("OKX", ["OKEx 3", "OKX: Deposit Funder"]),
        ("Tornado Cash", ["Tornado.Cash: 100 ETH", "Tornado Cash"]),
        ("Binance US", ["Binance US"]),
    ],
)
def test_one_service_has_one_owner(owner, names):
    assert set(map(owner_of, names)) == {owner}
