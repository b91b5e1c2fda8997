import pytest
from sqlalchemy import text

from graphgen.store.assets import load_assets
from ingest.address import parse_address
from ingest.chains import MAINNET, POLYGON
from ingest.store.tokens import listed_tokens, save_tokens
from ingest.tokens import KNOWN_TOKENS, Token
from tests.ingest.labels.services import address, raw, write_mirror

STETH = "0xae7ab96520de3a18e5e111b5eaab095312d7fe84"


@pytest.fixture
def sync(workspace, tmp_path):
    def sync(*tokens):
        fields = ("address", "symbol", "decimals")
        rows = [dict(zip(fields, token, strict=True), chainId=1, name="A") for token in tokens]
        return workspace.labels.sync(write_mirror(tmp_path, {"CoinGecko": {"tokens": rows}}))

    return sync


def shown(db, *addresses):
    """What Python shows of each asset; the view must agree, though it gives the whole address."""
    assets = load_assets(db, addresses)
    view = db.execute(text("SELECT asset_key, symbol, decimals FROM readable_assets"))
    for key, symbol, decimals in view:
        if key in addresses:
            assert symbol.startswith(assets[key].symbol.rstrip(")"))
            assert ("(" in symbol, decimals) == ("(" in assets[key].symbol, assets[key].decimals)
    return [(assets[key].symbol, assets[key].decimals) for key in addresses]


def test_a_token_that_was_once_listed_stays_so(sync, read):
    assert read(listed_tokens) == MAINNET.tokens.keys() > KNOWN_TOKENS.keys()
    sync((address(1), "ONE", 9))
    assert not sync((address(2), "TWO", 6)).failures
    assert read(listed_tokens) == {*MAINNET.tokens, raw(1), raw(2)}
    (failure,) = sync((address(3), "BAD", 400)).failures
    assert "is kept" in failure and raw(3) not in read(listed_tokens)


def test_only_a_listed_token_with_a_symbol_of_its_own_is_shown_plain(sync, read):
    read(save_tokens, [Token(raw(1), "LIE", "", 0), Token(raw(2), "ONE", "", 9)])
    twins = [(address(3), "usdt", 6), (address(4), "ETH", 18), (address(5), "UP", 1)]
    sync((address(1), "ONE", 9), (STETH, "STETH", 18), *twins, (address(6), "Up", 2))
    assert read(shown, b"", parse_address(STETH), *map(raw, range(1, 7))) == [
        ("ETH", 18),
        ("stETH", 18),
        ("ONE", 9),
        ("ONE (0x00000000)", 9),
        ("usdt (0x00000000)", 6),
        ("ETH (0x00000000)", 18),
        ("UP (0x00000000)", 1),
        ("Up (0x00000000)", 2),
    ]


def test_another_chain_has_its_own_coin_and_tokens(workspace, read):
    workspace.store.claim_chain(POLYGON.id, "a test")
    assert read(listed_tokens) == POLYGON.tokens.keys()
    assert read(shown, b"", POLYGON.wrapped_coin) == [("POL", 18), ("WPOL", 18)]
