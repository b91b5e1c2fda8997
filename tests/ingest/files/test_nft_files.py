"""NFTs in each format that has them."""

import pytest

from ingest.asset import nft_key
from ingest.errors import InputError
from ingest.kinds import Kind
from ingest.store.tokens import load_tokens
from ingest.token_events import SINGLE_TOPIC
from tests.ingest.files.rows import TIME, TOKEN, A, B, api_row, raw, reply, table, tx, web_row

ID = 2**255 + 7
ONE, THREE = [(Kind.ERC721, ID, 1)], [(Kind.ERC1155, ID, 3)]
BATCH = [(Kind.ERC1155, 0, 2), *THREE]
API = {name: cell for name, cell in api_row().items() if name != "value"}
API |= {"contractAddress": TOKEN, "tokenID": str(ID), "tokenName": "Apes", "tokenDecimal": "0"}
WEB = web_row(To=B, ContractAddress=TOKEN, TokenName="Apes", TokenSymbol="APE")
PARTIES = {"contract_address": TOKEN, "from": A, "to": B}
EVENT = {"evt_tx_hash": tx(1), "evt_index": 1, "evt_block_number": 100, "evt_block_time": TIME}
EVENT |= PARTIES
DUNE = {"block_time": TIME, "block_number": 100, "tx_hash": tx(1), **PARTIES, "token_id": ID}
ALCHEMY = {"blockNum": "0x64", "uniqueId": "u", "hash": tx(1), "from": A, "to": B, "value": None}
ALCHEMY |= {"erc721TokenId": None, "erc1155Metadata": None, "tokenId": None, "asset": "APE"}
ALCHEMY |= {"rawContract": {"value": None, "address": TOKEN}, "metadata": {"blockTimestamp": TIME}}
PLACE = {"block_number": 100, "block_timestamp": TIME, "transaction_hash": tx(1)}
MORALIS = {"from_address": A, "to_address": B, "token_address": TOKEN, "token_id": str(ID)}
MORALIS |= {"contract_type": "ERC1155", "amount": "3", "value": str(10**18)}
SPIDER = {"address_from": A, "address_to": B, "contract_address": TOKEN, "log_index": 1, **PLACE}
COVALENT = {"block_signed_at": TIME, "block_height": 100, "tx_hash": tx(1), "successful": True}
COVALENT |= {"from_address": A, "to_address": TOKEN, "value": "0"}
LOG = {
    "sender_address": TOKEN,
    "raw_log_topics": [SINGLE_TOPIC, *(f"0x{party[2:]:0>64}" for party in (A, A, B))],
    "raw_log_data": f"0x{ID:064x}{3:064x}",
}
PAIRS = [{"tokenId": "0x0", "value": "0x2"}, {"tokenId": hex(ID), "value": "0x03"}]
OWN = {"source": A, "target": B, "value": 3, "asset": f"{TOKEN}:{ID}", "amount": 3}
FILES = {
    "tokennfttx": (reply(API), ONE),
    "token1155tx": (reply(API | {"tokenValue": "1"}), [(Kind.ERC1155, ID, 1)]),
    "Etherscan's ERC-721": (table(WEB | {"TokenId": ID}), ONE),
    "Etherscan's ERC-1155": (table(WEB | {"TokenId": ID, "TokenValue": 3}), THREE),
    "Etherscan's NFTs": (table(WEB | {"Token ID": ID, "Type": "1155", "Quantity": 3}), THREE),
    "Dune's ERC-721": (table(EVENT | {"tokenId": ID}), ONE),
    "Dune's single": (table(EVENT | {"operator": A, "id": ID, "value": 3}), THREE),
    "Dune's batch": (table(EVENT | {"operator": A, "ids": f"[0 {ID}]", "values": "[2 3]"}), BATCH),
    "Dune's NFTs": (
        table(DUNE | {"token_standard": "erc1155", "transfer_type": "single", "amount": 3}),
        THREE,
    ),
    "Alchemy's ERC-721": (
        [ALCHEMY | {"category": "erc721", "tokenId": hex(ID), "erc721TokenId": hex(ID)}],
        ONE,
    ),
    "Alchemy's batch": ([ALCHEMY | {"category": "erc1155", "erc1155Metadata": PAIRS}], BATCH),
    "Moralis, whose value is a price": ([MORALIS | PLACE], THREE),
    "Covalent": ([COVALENT | {"log_events": [LOG]}], THREE),
    "BlockchainSpider": ([SPIDER | {"token_ids": [0, ID], "values": [2, 3]}], BATCH),
    "scamgraph": (
        table(OWN | {"block": 100, "timestamp": TIME, "tx_hash": tx(1), "kind": "erc1155"}),
        THREE,
    ),
    "an edge list": (table(DUNE), ONE),
}


@pytest.mark.parametrize(("content", "right"), FILES.values(), ids=FILES)
def test_a_format_gives_each_nft_once(load, stored, store, content, right):
    assert load(content).left_out == 0
    assert load(content).added == 0
    rows = [row for row in stored() if row.asset]
    assert [(row.kind, row.asset, row.value) for row in rows] == [
        (kind, nft_key(raw(TOKEN), token_id), copies) for kind, token_id, copies in right
    ]
    assert {(row.sender, row.receiver, row.block) for row in rows} == {(raw(A), raw(B), 100)}
    with store.transaction() as db:
        assert load_tokens(db, [raw(TOKEN)])[raw(TOKEN)].decimals is None


@pytest.mark.parametrize(
    ("row", "lack"),
    [
        (WEB | {"TokenId": "1.15792E+77"}, "its exact ID"),
        (WEB | {"TokenId": 1, "ContractAddress": "Apes"}, "collection's address"),
        (EVENT | {"operator": A, "ids": "[1 2]", "values": "[1]"}, "its number of copies"),
        (DUNE | {"value": 10**18}, "its standard"),
    ],
)
def test_an_nft_that_is_not_clear_is_not_guessed(load, row, lack):
    with pytest.raises(InputError, match=f"holds only NFT transfers, each of which lacks.*{lack}"):
        load(table(row))


def test_one_export_covers_both_standards_unless_a_row_was_skipped(load):
    row = WEB | {"Token ID": 1, "Type": "721", "Quantity": 1}
    result = load(table(row, row | {"Token ID": 2}), complete_for=A)
    assert result.covered_kinds == ["erc721", "erc1155"]
    assert [(one.asset, one.amount) for one in result.totals] == [(f"NFTs of APE ({TOKEN})", "2")]
    result = load(table(row, row | {"Token ID": "1E+70"}), complete_for=A)
    assert (result.covered_kinds, "exact ID" in str(result.files[0].notes)) == ([], True)
