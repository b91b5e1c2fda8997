import json

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphgen.crawl.across.arrivals import Departing
from graphgen.query.outcomes.departures import BridgeEntry
from graphgen.rules.grounds import Rule
from graphgen.rules.pairing import Valued, share_out
from ingest.address import from_hex, parse_address
from ingest.bridges.decode import decode_departures, decode_payouts
from ingest.bridges.payout import is_arbitrum_deposit
from ingest.chains import ARBITRUM, chain_with_id
from ingest.receipt import ReceiptLogs
from ingest.transfer import ETH, Kind, Transfer
from tests.support.shared_data import SHARED, needs_shared
from tests.support.world import pay

# The bridge that the sender called, and how the two transactions' hashes begin.
REAL_PAIRS = [
    ("Circle CCTP", "0xac7bb457", "0x9da8beb8"),
    ("Circle CCTP", "0x90128b29", "0xad6aa569"),
    ("Socket", "0xee8b1b99", "0x0fe6509d"),
    ("Arbitrum", "0xbe5b7471", "0x30505174"),
]


@needs_shared
@pytest.mark.parametrize(("bridge", "left", "came"), REAL_PAIRS)
def test_a_real_departure_s_reference_fits_its_arrival_and_no_other(bridge, left, came):
    cases = json.loads((SHARED / "data/formats/bridges/receipts.json").read_text())
    logs = {c["tx"]["hash"]: msgspec.convert(c["receipt"], ReceiptLogs).logs for c in cases}
    (tx,) = (case["tx"] for case in cases if case["tx"]["hash"].startswith(left))
    origin = chain_with_id(int(tx["chainId"], 16))
    logged = decode_departures(origin, logs[tx["hash"]])
    own = next(one for one in logged if one.bridge == bridge)
    references = Departing(BridgeEntry(None, logged, own), None).references

    def is_arrival(tx):
        ends = parse_address(tx["from"]), parse_address(tx["to"])
        row = Transfer(
            1, 1, from_hex(tx["hash"], 32), Kind.NORMAL, *ends, ETH, int(tx["value"], 16)
        )
        payouts = decode_payouts(ARBITRUM, logs[tx["hash"]])
        return any(
            is_arbitrum_deposit(row, one) or any(payout.answers(one, origin) for payout in payouts)
            for one in references
        )

    assert {case["tx"]["hash"][:10] for case in cases if is_arrival(case["tx"])} == {came}


SUMS = st.lists(st.integers(1, 1_000), min_size=1, max_size=5)


@given(SUMS, SUMS)
def test_no_more_goes_on_than_went_in_and_no_more_is_traced_than_came_out(paid, received):
    def valued(chain, sums):
        return [Valued(chain, pay(1, "a", "b", units), "ETH", units, None) for units in sums]

    left = dict.fromkeys(valued(1, paid), 1.0)
    sequels = [
        one for arrival in valued(10, received) for one in share_out(left, arrival, Rule.LINK)
    ]
    assert sequels and min(left.values()) > -1e-9
    for arrival in {one.arrival for one in sequels}:
        assert sum(one.part for one in sequels if one.arrival == arrival) < 1 + 1e-9
    for one in sequels:
        went, came = one.share * one.departure.value, one.part * one.arrival.value
        assert went * 0.85 - 1e-6 <= came <= went + 1e-6
