"""Files in which something other than a known column says that a row is no plain payment."""

import pytest

from ingest.errors import InputError
from ingest.files.importer import import_files
from ingest.transfer import Kind
from tests.ingest.files.rows import TOKEN, USDT, A, B, C, edge, table, tx
from tests.ingest.files.writers import BLOCK, TIME, WRITERS, essence, paid

EVENT = {"evt_tx_hash": tx(1), "evt_block_time": TIME + 12, "evt_block_number": BLOCK + 1}


def two_rows(name, first, second):
    return table(edge("1", **{name: first}), edge("2", **{name: second}))


@pytest.mark.parametrize(
    ("name", "cells", "role"),
    [
        ("Währung", ("XYZ", "ETH"), "symbol"),
        ("estado", ("ok", "fallido"), "success"),
        ("address", (A, USDT), "token_address"),
        ("scam_token", ("", TOKEN), "token_address"),
        ("attack_status", ("success", "failed"), "success"),
        ("method", ("transfer", "delegatecall"), "call_type"),
        ("pending", ("0", "1"), "failed"),
        ("token_amount", ("0", "25"), "value"),
        ("status", ("1", "open"), "ignore"),
        ("network", ("eth", "TRC20"), "ignore"),
    ],
)
def test_the_refusal_names_the_column_and_the_option(load, name, cells, role):
    with pytest.raises(InputError, match=f"line 3: .*column '{name}'.*--column '?{name}={role}"):
        load(two_rows(name, *cells))


@pytest.mark.parametrize(
    ("name", "role"), [("operation", "call_type"), ("is_token", "symbol"), ("is_native", "symbol")]
)
def test_advice_on_a_flag_that_no_role_fits_leads_to_a_further_refusal(load, name, role):
    with pytest.raises(InputError, match=f"--column {name}={role}"):
        load(two_rows(name, 0, 1))
    with pytest.raises(InputError, match=f"column '{name}'"):
        load(two_rows(name, 0, 1), columns={name: role})


def test_a_call_s_depth_tells_the_internal_rows(load, stored):
    with pytest.raises(InputError, match="--column depth=is_internal"):
        load(two_rows("depth", 0, 2))
    load(two_rows("depth", 0, 2), columns={"depth": "is_internal"})
    assert [(row.kind, row.value // 10**18) for row in stored()] == [(0, 1), (1, 2)]


def test_the_amount_s_name_gives_its_unit_or_its_asset(load, stored):
    def renamed(name):
        return table(edge("3")).replace("value_eth", name)

    with pytest.raises(InputError, match="a token's transfers"):
        load(renamed("Amount (LINK)"), columns={"Amount (LINK)": "value"}, unit="eth")
    load(renamed("sum_gwei"), columns={"sum_gwei": "value"})
    assert [row.value for row in stored()] == [3 * 10**9]


def test_a_file_that_is_named_for_a_token_is_never_ether(store, stored, tmp_path):
    (path := tmp_path / "usdt_transfers.csv").write_text(table(edge()))
    with pytest.raises(InputError, match="--token ADDRESS"):
        import_files(store, [path])
    import_files(store, [path], token=USDT)
    assert [row.value for row in stored()] == [10**6]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"from": A, "to": B}, "--token ADDRESS"),
        ({"contract_address": USDT, "owner": A, "spender": B}, "approvals"),
    ],
)
def test_an_event_is_no_payment_unless_it_is_a_known_token_s_transfer(load, row, message):
    with pytest.raises(InputError, match=message):
        load(table(EVENT | row | {"value": 3}), unit="wei")


def test_a_row_that_lacks_its_amount_or_its_receiver_is_left_out(load, stored):
    older = WRITERS["blockscout-filter"]
    older = older._replace(template=older.template.replace("TokenValue={whole},", ""))
    page = WRITERS["page"].write([paid(2)]).replace(B, "Contract Creation")
    assert load(older.write([paid(1, 5, Kind.TOKEN)]), page).left_out == 2
    assert not stored()


def test_an_empty_list_in_a_reply_does_not_hide_a_full_one(load, stored):
    (entry,) = WRITERS["moralis"]._replace(wrap=list).write([paid()])
    inner = {"from_address": B, "to_address": C, "value": "7", "internal_transaction": True}
    load({"result": [entry | {"internal_transactions": [], "native_transfers": [inner]}]})
    assert essence(stored()) == essence([paid(), paid(1, 7, Kind.INTERNAL, B, C)])


def test_a_node_s_trace_of_a_self_destruct_pays_the_heir(load, stored):
    place = {"blockNumber": BLOCK + 1, "timestamp": TIME + 12, "transactionHash": tx(1)}
    call = {"action": {"from": A, "to": B, "value": "0x5"}, "result": {"output": "0x"}}
    end = {"action": {"address": B, "refundAddress": C, "balance": "0x7"}, "result": None}
    rows = [
        place | call | {"type": "call", "traceAddress": []},
        place | end | {"type": "suicide", "traceAddress": [0]},
    ]
    load({"result": rows})
    assert essence(stored()) == essence([paid(1, 5), paid(1, 7, Kind.INTERNAL, B, C)])


def test_two_rows_of_one_transaction_are_found_however_far_apart(load, monkeypatch):
    monkeypatch.setattr("ingest.files.hash_conflicts._BUCKETS", 2)
    rows = [edge(hash=tx(n)) for n in range(400)]
    with pytest.raises(InputError, match="line 402: its transaction has two"):
        load(table(*rows, edge("2", hash=tx(0))))
