from sqlalchemy import text

from graphgen.store.assets import load_assets
from ingest.asset import nft_key
from ingest.store.coverage import Tip
from ingest.store.writer import FetchedPage, write_pages
from ingest.tokens import Token
from ingest.transfer import Kind
from tests.support.world import address, hexed, pay

APES, LARGEST = address("apes"), 2**256 - 1


def store_rows(store, rows, *tokens):
    page = FetchedPage(address("a"), rows[0].kind, 0, 9, rows, "test", tokens)
    write_pages(store, [page], Tip(9, b"t", 9))


def test_the_view_gives_each_nfts_collection_id_and_copies(store):
    ids = (0, 7, 7, LARGEST)
    rows = [pay(1, "a", "b", 3, asset=nft_key(APES, n), kind=Kind.ERC1155, tx=1) for n in ids]
    store_rows(store, rows, Token(APES, "APE", decimals=18))
    with store.transaction() as db:
        query = "SELECT asset, symbol, amount, kind FROM readable_transfers ORDER BY asset"
        found = [tuple(row) for row in db.execute(text(query))]
    names = sorted(f"{hexed('apes')}:{n}" for n in ids)
    assert found == [(name, f"APE ({name})", 3, "erc1155") for name in names]


def test_no_name_lets_a_collection_pass_for_another(store):
    real, fake, nameless = (bytes([n]) * 20 for n in (0xAA, 0xBB, 0xCC))
    keys = [nft_key(real, 1), nft_key(fake, 2), nft_key(nameless, LARGEST)]
    tokens = Token(real, "APE"), Token(fake, "APE #1 (0xaaaaaaaa)\u202e")
    store_rows(store, [pay(1, "a", "b", 1, asset=key) for key in keys], *tokens)
    with store.transaction() as db:
        assets = load_assets(db, keys)
    assert [assets[key].symbol for key in keys] == [
        "APE #1 (0xaaaaaaaa)",
        "APE 1 xaaaaaaaa #2 (0xbbbbbbbb)",
        "NFT #115792…639935 (0xcccccccc)",
    ]
