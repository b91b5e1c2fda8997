import json

import polars as pl
import pytest

from ingest.chains import MAINNET
from ingest.errors import InputError
from ingest.files.block_times import Clock
from ingest.files.importer import import_files
from ingest.transfer import ETH, Kind, Transfer
from tests.ingest.files.rows import (
    TIME,
    TOKEN,
    USDT,
    A,
    B,
    C,
    api_row,
    raw,
    reply,
    table,
    tx,
    web_normal,
    web_row,
    web_token,
)
from tests.support.shared_data import SHARED, needs_shared

BLOCKS = table({"number": 100, "hash": tx(99), "parent_hash": tx(98), "timestamp": TIME})


def etl_transaction(number, to=B):
    place = {"block_number": 100, "transaction_index": number, "block_timestamp": TIME}
    return {"hash": tx(number), "nonce": 0, "from_address": A, "to_address": to, "value": 5} | place


def trace(path, value, error="", frame="call", call="call", tx_hash=tx(1)):  # noqa: B008
    place = {"block_number": 100, "transaction_hash": tx_hash, "transaction_index": 1}
    parties = {"from_address": A, "to_address": B, "value": value, "error": error}
    return place | parties | {"trace_type": frame, "call_type": call, "trace_address": path}


API_ROW = api_row(value=2**255, isError=0, gasUsed=21000, gasPrice=7, transactionIndex=3)


@pytest.mark.parametrize(
    "content",
    [
        reply(API_ROW),
        [reply(API_ROW), {"status": "0", "message": "No transactions found", "result": []}],
        [API_ROW],
        json.dumps(API_ROW | {"value": 2**255}) + "\n",
        table(API_ROW),
        "Export of May\n\n" + table(API_ROW, separator=";").upper() + ";;;\nTotal;;5\n",
    ],
)
def test_etherscan_s_fields_in_any_wrapping(load, stored, content):
    load(content, encoding="utf-16")
    assert stored() == [
        Transfer(
            100, TIME, raw(tx(1)), Kind.NORMAL, raw(A), raw(B), ETH, 2**255, False, 3, 21000, 7
        )
    ]


def test_blockscout_s_delegate_calls_move_nothing(load, stored):
    calls = [api_row(1, n, type="call", callType=c) for n, c in ((1, "call"), (2, "delegatecall"))]
    load(reply(*calls))
    assert [(t.kind, t.value) for t in stored()] == [(Kind.INTERNAL, 1)]


@pytest.mark.parametrize("hash_column", ["Txhash", "Transaction Hash"])
def test_web_exports(load, stored, hash_column):
    normal = [
        web_normal(1, "1,234.000000000000000001", hash_column=hash_column),
        web_normal(2, status="Error(0)"),
        web_normal(3, status="Error(1)"),  # only one of its inner calls failed
        web_normal(4, to="", created=C),
    ]
    amounts = {"Value_IN(ETH)": "2", "Value_OUT(ETH)": "0", "Status": "0"}
    internal = table(web_row(5, hash_column, ParentTxFrom=C, TxTo=B, **amounts))[:-1] + ',""\n'
    load(table(*normal), internal, table(web_token(6)))
    assert [(t.kind, t.value, t.failed, t.receiver) for t in stored()] == [
        (Kind.NORMAL, 1234 * 10**18 + 1, False, raw(B)),
        (Kind.NORMAL, 5 * 10**17, True, raw(B)),
        (Kind.NORMAL, 5 * 10**17, False, raw(B)),
        (Kind.NORMAL, 5 * 10**17, False, raw(C)),
        (Kind.INTERNAL, 2 * 10**18, False, raw(B)),
        (Kind.TOKEN, 1100 * 10**6, False, raw(B)),
    ]


def test_a_token_s_decimals_are_never_guessed(load, stored):
    export = table(web_token(1), web_token(2, "3", TOKEN))
    result = load(export, complete_for=[A])
    assert (result.added, result.left_out, result.covered_kinds) == (1, 1, [])
    assert TOKEN in result.files[0].notes[-1]
    assert load(export, decimals={TOKEN: 2}).added == 1
    assert load(export).left_out == 0  # the store remembers
    assert stored()[1].value == 300


def test_etl_transactions_need_their_receipts(load, stored):
    transactions = table(etl_transaction(1), etl_transaction(2, to=""))
    with pytest.raises(InputError, match=r"line 2.*receipts"):
        load(transactions)
    guessed = load(transactions, approximate=True)
    assert (guessed.added, guessed.left_out) == (1, 1)
    receipts = [
        {"transaction_hash": tx(n), "transaction_index": n, "block_number": 100}
        | {"cumulative_gas_used": 1, "gas_used": 9, "contract_address": created, "status": status}
        for n, created, status in ((1, "", 0), (2, C, 1))
    ]
    assert load(transactions, table(*receipts)).added == 1
    assert [(t.failed, t.receiver, t.gas_used) for t in stored()] == [
        (True, raw(B), 9),
        (False, raw(C), 9),
    ]


@pytest.mark.parametrize("tx_hash", [tx(1), ""])
def test_only_traces_that_moved_ether_are_transfers(load, stored, tx_hash):
    frames = [
        ("", 5), ("0", 2, "Reverted"), ("0,0", 3), ("1", 4, "", "call", "delegatecall"), ("1,0", 6),
        ("2", 0), ("3", 7, "", "suicide", ""), ("", 8, "", "reward", ""),
    ]  # fmt: skip
    load(table(*(trace(*frame, tx_hash=tx_hash) for frame in frames)), table(etl_transaction(1)))
    assert [(t.kind, t.value, t.timestamp) for t in stored()] == [
        (Kind.NORMAL, 5, TIME), (Kind.INTERNAL, 6, TIME), (Kind.INTERNAL, 7, TIME)
    ]  # fmt: skip


def test_token_transfers_take_their_time_from_the_blocks(load, stored):
    event = {"token_address": USDT, "from_address": A, "to_address": B, "value": 7}
    events = table(event | {"transaction_hash": tx(1), "log_index": 0, "block_number": 100})
    with pytest.raises(InputError, match="time of block 100"):
        load(events)
    load(events, BLOCKS)
    assert stored() == [Transfer(100, TIME, raw(tx(1)), Kind.TOKEN, raw(A), raw(B), raw(USDT), 7)]


def test_a_folder_of_cryo_parquet(store, stored, tmp_path):
    shared = {"block_number": 100, "chain_id": 1}
    moved = shared | {"transaction_index": 0, "transaction_hash": raw(tx(1))}
    moved |= {"from_address": raw(A), "to_address": raw(B), "value_f64": 1.0}
    datasets = {
        "blocks": shared | {"author": raw(C), "timestamp": TIME},
        "transactions": moved | {"nonce": 0, "value_string": str(2**70 + 1), "success": False},
        "erc20": moved | {"log_index": 0, "erc20": raw(USDT), "value_binary": (9).to_bytes(32)},
    }
    for name, row in datasets.items():
        pl.DataFrame([row]).write_parquet(tmp_path / f"{name}.parquet")
    import_files(store, [tmp_path])
    assert [(t.value, t.failed, t.timestamp) for t in stored()] == [
        (2**70 + 1, True, TIME),
        (9, False, TIME),
    ]
    assert store.chain_id() == 1


def test_an_export_of_ours_is_in_the_smallest_unit(load, stored):
    start = {"source": A, "target": B, "value": 1_500_000, "amount": "1.5", "traced": "1"}
    start |= {"block": 100, "timestamp": "2023-11-14T22:13:20Z", "tx_hash": tx(1)}
    load(
        table(
            start | {"asset": "ETH", "kind": "internal"}, start | {"asset": USDT, "kind": "token"}
        )
    )
    assert [(t.kind, t.asset, t.value, t.timestamp) for t in stored()] == [
        (Kind.INTERNAL, ETH, 1_500_000, TIME),
        (Kind.TOKEN, raw(USDT), 1_500_000, TIME),
    ]


def test_a_bare_edge_list_is_taken_only_as_an_approximation(load, stored):
    pairs = f"# paid from one to another\n{A} {B}\n{A} {B}\n{B} {C}\n"
    with pytest.raises(InputError, match="--approximate"):
        load(pairs)
    assert len(load(pairs, approximate=True).files[0].notes) == 3
    assert load(pairs, approximate=True).added == 0
    assert [(t.block, t.value, t.tx_hash[:12]) for t in stored()] == [(0, 1, bytes(12))] * 3


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ({"status": "0", "message": "NOTOK", "result": "Max rate limit reached"}, "rate limit"),
        (reply(API_ROW) | {"status": "2"}, "incomplete"),
        (table(web_row(To=B, **{"Value_IN(BNB)": 1, "Value_OUT(BNB)": 0})), "are in BNB"),
        (f"payee,payer\n{A},{B}\n", "no format"),
        (table(etl_transaction(2**64)), "out of range"),
        ("", "empty"),
        ("PAR1 and no more", "Parquet"),
    ],
)
def test_other_files_are_refused_with_the_reason(load, content, message):
    with pytest.raises(InputError, match=message):
        load(content)


@needs_shared
def test_real_samples(store, stored):
    counts = {
        "etherscan-web/etherscan.csv": 482,
        "etherscan-web/etherscan-internal.csv": 48,
        "etherscan-web/etherscan-erc20.csv": 428,
        "etherscan-api": 98,
        "ethereum-etl/stream": 589,
        "../chain/upbit.parquet": 7023,
    }
    for name, count in counts.items():
        result = import_files(store, [SHARED / "data/formats" / name])
        assert result.transfers + result.left_out == count, name
    assert len(stored()) > 8000


@needs_shared
def test_estimates_lie_within_ten_days_of_real_blocks():
    clock = Clock(MAINNET)
    real = pl.scan_parquet(SHARED / "data/chain/heists.parquet").select("blockNumber", "timeStamp")
    for block, time in real.gather_every(50).collect().iter_rows():
        assert abs(clock.estimate_time(block) - time) < 10 * 86_400
        assert abs(clock.estimate_block(clock.estimate_time(block)) - block) <= 1
        assert clock.check(block, time) is None


def test_internal_rows_cut_down_to_a_few_columns_are_not_taken_for_transactions(load, stored):
    load(table(*(api_row(value=value, isError=0, type="call") for value in (1, 2))))
    assert [(t.kind, t.value) for t in stored()] == [(Kind.INTERNAL, 1), (Kind.INTERNAL, 2)]


@pytest.mark.parametrize(
    ("outer", "inner"),
    [
        ({"nonce": 3, "type": "", "traceId": ""}, {"nonce": "", "type": "call", "traceId": "0_1"}),
        ({"nonce": 3, "type": 2}, {"nonce": "", "type": "call"}),
        ({"nonce": 3, "traceId": "NA"}, {"nonce": "NA", "traceId": "0_1"}),
        ({"kind": "normal"}, {"kind": "Internal"}),
        ({"kind": "normal", "type": ""}, {"kind": "internal", "type": "call"}),
    ],
)
def test_transactions_and_internal_rows_joined_in_one_table_keep_their_kinds(
    load, stored, outer, inner
):
    rows = [api_row(value=n, isError=0, **own) for n, own in enumerate([outer, inner, inner], 1)]
    result = load(table(*rows), complete_for=[A])
    assert [(t.kind, t.value) for t in stored()] == [
        (Kind.NORMAL, 1), (Kind.INTERNAL, 2), (Kind.INTERNAL, 3)
    ]  # fmt: skip
    assert result.covered_kinds == ["normal", "internal"]


def test_a_table_that_could_hold_several_kinds_covers_only_those_in_it(load, stored):
    result = load(table(api_row(isError=0, nonce="", type="call", traceId=0)), complete_for=[A])
    assert result.covered_kinds == ["internal"]


def test_a_token_among_api_rows_is_not_taken_for_ether(load, stored):
    load(table(api_row(isError=0, kind="erc20", contractAddress=USDT)))
    assert [(t.kind, t.asset) for t in stored()] == [(Kind.TOKEN, raw(USDT))]


def test_the_traces_of_two_transactions_may_interleave(load, stored):
    frames = [("", 1), ("0", 0, "Reverted"), ("0,0", 3), ("1", 4)]
    load(table(*(trace(*frame, tx_hash=tx(n)) for frame in frames for n in (1, 2))), BLOCKS)
    assert [t.value for t in stored()] == [1, 1, 4, 4]


@pytest.mark.parametrize("order", [[0, 3], [2, 3]])
def test_filtered_traces_hide_a_failure_and_are_refused(load, stored, order):
    frames = [trace("", 5), trace("0", 2, "Reverted"), trace("0,0", 0), trace("0,0,0", 3)]
    frames = [frames[n] for n in order]
    with pytest.raises(InputError, match="may have failed"):
        load(table(*frames), BLOCKS)
    load(table(*(f | {"status": int(not f["trace_address"])} for f in frames)), BLOCKS)
    assert {t.kind for t in stored()} <= {Kind.NORMAL}


@pytest.mark.parametrize("nothing", ["", "NaN", "null"])
def test_a_time_that_a_row_lacks_is_taken_from_the_file_of_blocks(load, stored, nothing):
    load(table(etl_transaction(1) | {"block_timestamp": nothing, "receipt_status": 1}), BLOCKS)
    assert [row.timestamp for row in stored()] == [TIME]
