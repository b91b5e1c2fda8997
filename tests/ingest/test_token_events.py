import random

import pytest
from eth_abi import encode
from eth_utils import keccak

from ingest.address import to_hex
from ingest.asset import asset_text, nft_key
from ingest.kinds import TOKEN_EVENTS, Kind
from ingest.providers.explorer.rows import ExplorerRow, to_token, to_transfer
from ingest.providers.node.replies import Log, token_transfers
from ingest.token_events import BATCH_TOPIC, BLOOMS, SINGLE_TOPIC, TRANSFER_TOPIC
from tests.support.world import address, hexed

APES, HASH, LARGEST = address("apes"), "0x" + "11" * 32, 2**256 - 1
A, B = (to_hex(address(name).rjust(32, b"\0")) for name in "ab")


def read(topics, data=b""):
    log = Log(to_hex(APES), topics, to_hex(data), "0x1", "0x", HASH, "0x0")
    rows = token_transfers([log], 0)
    assert all((row.sender, row.receiver) == (address("a"), address("b")) for row in rows)
    return [(row.kind, row.asset, row.value) for row in rows]


def batch(ids, values):
    return encode(["uint256[]", "uint256[]"], [ids, values])


def test_topics_and_their_blooms_are_those_of_the_standards():
    signatures = {
        TRANSFER_TOPIC: "Transfer(address,address,uint256)",
        SINGLE_TOPIC: "TransferSingle(address,address,address,uint256,uint256)",
        BATCH_TOPIC: "TransferBatch(address,address,address,uint256[],uint256[])",
    }
    assert {topic for event in TOKEN_EVENTS.values() for topic in event.topics} == {*signatures}
    for topic, signature in signatures.items():
        digest = keccak(text=signature)
        assert to_hex(digest) == topic
        bits = (int.from_bytes(keccak(digest)[n : n + 2]) % 2048 for n in (0, 2, 4))
        assert BLOOMS[topic] == sum(1 << bit for bit in bits)


def test_each_standard_gives_its_ids_and_copies():
    assert read([TRANSFER_TOPIC, A, B, f"0x{0:064x}"]) == [(Kind.ERC721, nft_key(APES, 0), 1)]
    single = encode(["uint256", "uint256"], [LARGEST, 3])
    assert read([SINGLE_TOPIC, B, A, B], single) == [(Kind.ERC1155, nft_key(APES, LARGEST), 3)]
    assert read([BATCH_TOPIC, B, A, B], batch([7, 8, 7], [1, 5, 1])) == [
        (Kind.ERC1155, nft_key(APES, token_id), copies)
        for token_id, copies in ((7, 1), (8, 5), (7, 1))
    ]


@pytest.mark.parametrize(
    ("topics", "data"),
    [
        ([BATCH_TOPIC, B, A, B], batch([7, 8], [1])),
        ([BATCH_TOPIC, B, A, B], batch([7, 8], [1, 1])[:-1]),
        ([BATCH_TOPIC, B, A, B], encode(["uint256"] * 3, [64, 64, LARGEST])),
        ([BATCH_TOPIC, B, A, B], encode(["uint256"] * 2, [LARGEST, LARGEST])),
        ([BATCH_TOPIC, A, B], batch([7], [1])),
        ([SINGLE_TOPIC, B, A, B], bytes(32)),
        ([SINGLE_TOPIC, B, A, HASH], bytes(64)),
        ([TRANSFER_TOPIC, A, B, HASH], bytes(32)),
    ],
)
def test_a_malformed_event_moves_nothing(topics, data):
    assert read(topics, data) == []


def test_no_data_of_a_batch_raises_or_gives_more_rows_than_it_has_words():
    dice = random.Random(0)
    for _ in range(2_000):
        words = [dice.choice([0, 1, 2, 32, 64, 96, 33, LARGEST]) for _ in range(dice.randrange(8))]
        data = b"".join(word.to_bytes(32) for word in words)
        assert len(read([BATCH_TOPIC, B, A, B], data)) <= len(words)


@pytest.mark.parametrize(
    ("kind", "cells", "copies"),
    [(Kind.ERC721, {"value": "0"}, 1), (Kind.ERC1155, {"token_value": "4"}, 4)],
)
def test_an_explorers_row_gives_the_id_and_no_decimals(kind, cells, copies):
    parties = {"sender": hexed("a"), "to": hexed("b"), "contract_address": hexed("apes")}
    row = ExplorerRow(1, 2, HASH, **parties, token_id=str(LARGEST), token_decimal="0", **cells)
    found = to_transfer(row, kind)
    assert (asset_text(found.asset), found.value) == (f"{hexed('apes')}:{LARGEST}", copies)
    token = to_token(row, found.asset)
    assert (token.address, token.decimals) == (APES, None)
