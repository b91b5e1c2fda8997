"""Real replies, which ethereum-etl recorded, against the rows that it made of them."""

import csv
import json

import msgspec
import pytest

from ingest.errors import ProviderError
from ingest.providers.node import replies, traces
from tests.ingest.node.story import raw
from tests.support.shared_data import SHARED, needs_shared

pytestmark = needs_shared
ETL = SHARED / "data/formats/ethereum-etl"


def results(pattern, shape):
    files = sorted(ETL.glob(pattern))
    assert files
    return [msgspec.convert(json.loads(file.read_bytes())["result"], shape) for file in files]


def table(pattern):
    with next(ETL.glob(pattern)).open() as file:
        return list(csv.DictReader(file))


def test_blocks_give_their_transactions():
    rows = []
    for block in results("export_blocks_job/*/web3_response.*", replies.Block):
        for index, tx in enumerate(block.transactions):  # no receipts were recorded
            receipt = replies.Receipt(tx.hash, hex(index), block.number, block.hash, "0x5208")
            t = replies.normal_transfer(tx, receipt, block.time, failed=False)
            rows.append(
                (t.tx_hash, t.sender, t.receiver, t.block, t.timestamp, t.value, t.gas_price)
            )
    assert rows == [
        (
            *(raw(row[name]) for name in ("hash", "from_address", "to_address")),
            *(int(row[name]) for name in ("block_number", "block_timestamp", "value", "gas_price")),
        )
        for row in table("export_blocks_job/*/expected_transactions.csv")
    ]


def test_receipts_and_logs_give_the_same_token_transfers():
    receipts = results("export_receipts_job/*/web3_response.*", replies.Receipt)
    (logs,) = results("export_token_transfers_job/*/*getFilterLogs*", list[replies.Log])
    transfers = replies.token_transfers(logs, 0)
    assert replies.token_transfers([log for r in receipts for log in r.logs], 0) == transfers
    assert [(t.asset, t.sender, t.receiver, t.tx_hash, t.value) for t in transfers] == [
        (
            *(raw(row[f"{name}_address"]) for name in ("token", "from", "to")),
            raw(row["transaction_hash"]),
            int(row["value"]),
        )
        for row in table("export_token_transfers_job/*/expected_token_transfers.csv")
    ]


def test_a_bloom_tells_which_receipts_log_a_transfer():
    receipts = results("export_receipts_job/*/web3_response.*", dict)
    promised = [
        replies.Block("", "", "", "", r["logsBloom"], []).may_log([replies.TRANSFER_TOPIC])
        for r in receipts
    ]
    assert promised == [bool(receipt["logs"]) for receipt in receipts] == [True, False, False, True]


def flat(name):
    pattern = f"export_traces_job/block_with_{name}/web3_response.*"
    return list(traces.flat_traces(*results(pattern, list[traces.FlatFrame])).values())


def nested(name):
    pattern = f"extract_geth_traces_job/block_with_{name}/web3_response.*"
    (traced,) = results(pattern, list[traces.TracedTransaction])
    return [traces.nested_trace(each.result) for each in traced]


@pytest.mark.parametrize("decode", [flat, nested])
@pytest.mark.parametrize(
    ("name", "failed"),
    [("create", [False, False]), ("error", [True, False]), ("subtraces", [False, False])],
)
def test_roots_rewards_and_callcodes_are_no_internal_transfers(decode, name, failed):
    assert decode(name) == [traces.Trace(outcome, []) for outcome in failed]


def test_a_self_destruct_pays_its_heir():
    row = table("export_traces_job/block_with_suicide/expected_traces.csv")[1]
    payout = traces.CoinMove(raw(row["from_address"]), raw(row["to_address"]), int(row["value"]))
    assert flat("suicide") == [traces.Trace(False, [payout])]


def test_an_old_tracer_that_hides_the_payout_is_refused():
    with pytest.raises(ProviderError, match="self-destruct"):
        nested("suicide")
