import json

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ingest.address import parse_address, to_hex
from ingest.bridges import decode
from ingest.bridges.decode import decode_departures
from ingest.bridges.departure import departure_of
from ingest.chains import CHAINS, MAINNET, chain_with_id
from ingest.contracts import known_contracts
from ingest.receipt import EventLog, ReceiptLogs
from tests.ingest.bridges.logs import ACROSS, across, log, thorchain, word
from tests.support.shared_data import SHARED, needs_shared
from tests.support.world import address

THIEF, MULE, STRANGER = address("thief"), address("mule"), address("stranger")
BITCOIN = "bc1qar0srrr7xfkvy5l643lydnw9re59gtzzwf5mdq"

# By position in the file: the bridge that its sender used, and where to, as its test case says.
REAL = {
    "Across": {0: 42161},
    "Arbitrum": {5: 42161, 6: 42161, 12: 1, 13: 1, 14: 1},
    "Base": {15: 8453, 16: 8453, 56: 8453, 58: 8453, 71: 1, 73: 1},
    "Circle CCTP": {19: 42161, 20: 42161},
    "LI.FI": {24: None, 25: 1, 26: 1, 31: 1, 33: 56},
    "Optimism": {54: 1, 55: 10, 57: 10, 70: 1, 72: 1},
    "Polygon": {34: 137, 35: 137, 36: 137, 38: 1},
    "Socket": {47: 100, 48: 8453, 49: 42161, 50: 100, 51: 42161},
    "WOOFi": {74: 42161, 75: 8453},
}


@pytest.fixture(scope="module")
def real():
    """Each real transaction, its receipt, and its departures."""
    found = []
    for case in json.loads((SHARED / "data/formats/bridges/receipts.json").read_text()):
        unstated = 42161 if "arbitrum" in case["cassette"] else 10
        chain = chain_with_id(int(case["tx"].get("chainId") or "0x0", 16) or unstated)
        receipt = msgspec.convert(case["receipt"], ReceiptLogs)
        found.append((case["tx"], receipt, decode_departures(chain, receipt.logs)))
    return found


@needs_shared
def test_every_real_departure_and_nothing_else(real):
    expected = {n: (bridge, to) for bridge, cases in REAL.items() for n, to in cases.items()}
    assert {n for n, (*_, departures) in enumerate(real) if departures} == expected.keys()
    for n, (bridge, chain_id) in expected.items():
        tx, _, departures = real[n]
        paid = parse_address(tx["from"]), parse_address(tx["to"]), int(tx["value"], 16)
        found = departure_of(departures, bridge, *paid)
        # These people all sent to themselves.
        assert (found.chain_id, found.recipient, found.with_call) == (chain_id, tx["from"], False)
    assert [(d.chain, d.recipient, d.with_call) for d in real[74][2] if d.bridge == "Stargate"] == [
        ("arbitrum", real[74][0]["to"], True)
    ]


@needs_shared
@pytest.mark.parametrize(
    ("reference", "left", "arrived"),
    [
        (62883, "0xac7bb457", "0x9da8beb8"),
        (104742, "0x90128b29", "0xad6aa569"),
        (1295289, "0xee8b1b99", "0x0fe6509d"),
        (1002800, "0xbe5b7471", "0x30505174"),
    ],
)
def test_a_departure_matches_its_real_arrival(real, reference, left, arrived):
    by_hash = {case[0]["hash"][:10]: case for case in real}
    departure, (tx, receipt, _) = by_hash[left][2][0], by_hash[arrived]
    assert (departure.reference, departure.chain_id) == (str(reference), int(tx["chainId"], 16))
    numbers = [topic for one in receipt.logs for topic in one.topics] or [tx["requestId"]]
    assert reference in [int(number, 16) for number in numbers]
    paid = [
        "0x" + one.topics[2][-40:] for one in receipt.logs if one.topics[0][:10] == "0xddf252ad"
    ]
    assert departure.recipient in (paid or [tx["to"]])


@pytest.mark.parametrize(
    ("memo", "chain", "recipient"),
    [
        (f"=:BTC.BTC:{BITCOIN}:0/1/0:t:15", "Bitcoin", BITCOIN),
        (f"SWAP:b:{BITCOIN}/{to_hex(THIEF)}", "Bitcoin", BITCOIN),
        (f"s:bsc.usdt-0x55d3:{to_hex(MULE).upper()}:1e6", "bsc", to_hex(MULE)),
        ("=:e:alias:161e6", "mainnet", None),
        (f"=:BTC~BTC:{BITCOIN}", "THORChain", BITCOIN),
        (f"=:BTC.BTC:{BITCOIN}; rm -rf", "Bitcoin", None),
        (f"=:BTC.BTC:{BITCOIN}:" + "0" * 250, "THORChain", None),
        ("+:ETH.ETH", "THORChain", None),
    ],
)
def test_a_thorchain_memo(memo, chain, recipient):
    (found,) = decode_departures(MAINNET, [thorchain(memo.encode())])
    assert (found.chain, found.recipient, found.memo) == (chain, recipient, memo[:250])
    assert not found.checked


def test_a_memo_is_one_printable_line():
    (found,) = decode_departures(MAINNET, [thorchain(b"\xff\x00\x1b[2J\n<b>")])
    assert found.memo == "\ufffd [2J <b>"


def test_the_documented_events_of_cctp_2_and_debridge():
    cctp = log(
        "0x28b5a0e9c621a5badaa536219b3a228c8168cf5d",
        "0x0c8c1cbdc5190613ebd485511d4e2812cfa45eecb79d845893331fedad5130a5",
        [("address", STRANGER), ("address", THIEF), ("uint32", 1000)],
        ["uint256", "bytes32", "uint32", "bytes32", "bytes32", "uint256", "bytes"],
        [5, word(MULE), 6, b"", b"", 0, b""],
    )
    order = "(uint64,bytes,uint256,bytes,uint256,uint256,bytes,uint256" + ",bytes" * 6 + ")"
    debridge = log(
        "0xef4fb24ad0916217251f553c0596f8edc630eb66",
        "0xfc8703fd57380f9dd234a89dce51333782d49c5902f307b02f03e014d18fe471",
        [],
        [order, "bytes32", "bytes", "uint256", "uint256", "uint32", "bytes"],
        [(1, THIEF, 1, b"", 5, 7565164, b"", 4, word(b"\1"), *[b""] * 5), b"", b"", 0, 0, 0, b""],
    )
    found = decode_departures(MAINNET, [cctp, debridge])
    assert [(one.chain, one.recipient, one.sender, one.checked) for one in found] == [
        ("base", to_hex(MULE), THIEF, False),
        ("Solana", "1" * 31 + "2", THIEF, False),
    ]


def test_only_the_bridge_s_own_contract_is_believed():
    assert decode_departures(MAINNET, [across(THIEF, STRANGER, 5, contract=to_hex(THIEF))]) == []
    assert decode_departures(chain_with_id(56), [across(THIEF, STRANGER, 5)]) == []


def test_nobody_is_named_for_another_s_deposit_in_the_same_transaction():
    def recipient(bridge, *logs):
        paid = THIEF, parse_address(ACROSS), 5
        found = departure_of(decode_departures(MAINNET, logs), bridge, *paid)
        return found and parse_address(found.recipient)

    theirs = across(STRANGER, STRANGER, 5)
    assert recipient("Across", theirs, across(THIEF, MULE, 5)) == MULE
    assert recipient("Across", across(THIEF, THIEF, 6), across(THIEF, MULE, 5)) == MULE
    assert recipient("Across", across(THIEF, THIEF, 5), across(THIEF, MULE, 5)) is None
    assert recipient("Across", across(STRANGER, STRANGER, 6)) is None
    assert recipient("Relay", theirs) is None


EMITTERS = [
    (chain, to_hex(contract), topic)
    for chain in CHAINS.values()
    for contract, known in known_contracts(chain.listed_as).items()
    for bridge, topic in decode._LAYOUTS
    if bridge == known.owner
]
WORDS = st.sampled_from([0, 1, 20, 32, 52, 64, 96, 288, 2**160 - 1, 2**255]).map("{:064x}".format)


@given(st.sampled_from(EMITTERS), st.lists(WORDS, max_size=4), st.lists(WORDS), st.text(max_size=2))
def test_a_malformed_log_raises_nothing(emitter, topics, words, tail):
    chain, contract, topic = emitter
    topics = [topic, *(f"0x{word}" for word in topics)]
    broken = EventLog(contract, topics, "0x" + "".join(words) + tail)
    for departure in decode_departures(chain, [broken, EventLog("", [], "")]):
        assert departure.chain_id is None or 0 < departure.chain_id < 2**63


def test_every_event_has_a_contract():
    assert len({topic for *_, topic in EMITTERS}) == len({topic for _, topic in decode._LAYOUTS})
