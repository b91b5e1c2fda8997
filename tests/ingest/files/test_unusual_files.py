"""Files that need an option, that hold more than one thing, or that are packed."""

import gzip
import json
import shutil
import zipfile

import openpyxl
import polars as pl
import pytest

from ingest.asset import nft_key
from ingest.errors import InputError
from ingest.files import unpack
from ingest.files.importer import import_files
from ingest.files.lists.addresses import read_addresses
from ingest.transfer import Kind
from scamgraph import Workspace
from tests.ingest.files.rows import USDT, A, B, C, edge, raw, table, tx
from tests.ingest.files.writers import BLOCK, TIME, WRITERS, essence, paid
from tests.support.shared_data import SHARED, needs_shared
from tests.support.world import pay

TOKEN_PAGE = WRITERS[f"export-token-{USDT}"]


def test_a_token_s_page_is_never_ether(load, stored):
    rows = [paid(1, 25_000_500_000, Kind.TOKEN)]
    with pytest.raises(InputError, match="alone with --token ADDRESS"):
        load(TOKEN_PAGE.write(rows), unit="eth")
    with pytest.raises(InputError, match="one file at a time"):
        load(TOKEN_PAGE.write(rows), table(edge()), token=USDT)
    load(TOKEN_PAGE.write(rows), token=USDT)
    assert essence(stored()) == essence(rows)


@pytest.mark.parametrize("name", ["Tether USD(USDT)", "Ethereum(ETH)"])
def test_a_token_that_is_only_named_is_left_out(load, stored, name):
    content = WRITERS["advanced-filter"].write([paid(1), paid(2, 5, Kind.TOKEN)])
    result = load(content.replace("Tether USD(USDT)", name), complete_for=[A])
    assert (result.left_out, result.covered_kinds, stored()) == (1, ["normal"], [paid(1)])
    assert "--token NAME=ADDRESS" in result.files[0].notes[0]


def test_columns_can_be_named_and_nothing_is_estimated_that_one_may_hold(load, stored):
    content = f"payer;payee;amt;blk;when;ref\n{A};{B};1;{BLOCK + 1};{TIME + 12};{tx(1)}\n"
    columns = {"payer": "from", "Payee": "to"}
    for name, role in {"amt": "value", "blk": "block", "when": "time", "ref": "hash"}.items():
        with pytest.raises(InputError, match=f"--column {name}={role}"):
            load(content, columns=columns, unit="eth", approximate=True)
        columns[name] = role
    load(content, columns=columns, unit="eth")
    by_number = {str(n): role for n, role in enumerate(columns.values(), 1)}
    assert load(content.partition("\n")[2], columns=by_number, unit="eth").transfers == 1
    assert stored() == [paid(1)]


@pytest.mark.parametrize(
    ("columns", "message"),
    [({"dat": "time"}, "No file has the column 'dat'"), ({"time": "date"}, "ROLE one of")],
)
def test_a_misspelt_column_option_is_refused(load, stored, columns, message):
    with pytest.raises(InputError, match=message):
        load(table(edge()), columns=columns)
    assert stored() == []


def test_a_call_fails_with_any_call_above_it_wherever_that_stands(load, stored):
    writer = WRITERS["dune-traces"]._replace(wrap=list)
    (call,) = writer.write([paid(1, 8, Kind.INTERNAL)])
    rows = [
        call | {"trace_address": "[1, 0, 0]"},
        call | {"trace_address": "[10]", "value": 3},
        call | {"trace_address": "[2]", "tx_success": "false", "tx_hash": tx(2)},
        call | {"trace_address": "[3]", "call_type": "staticcall", "value": ""},
        call | {"trace_address": "[1]", "success": "false", "error": "Reverted"},
        call
        | {"trace_address": "[4]", "type": "suicide", "call_type": "", "from": "", "to": ""}
        | {"address": B, "refund_address": C},
    ]
    load(table(*rows))
    assert [(t.sender, t.receiver, t.value) for t in stored()] == [
        (raw(A), raw(B), 3),
        (raw(B), raw(C), 8),
    ]


def test_a_transaction_keeps_its_nonce_and_whether_it_had_calldata(load, stored):
    names = ("api", "bigquery", "etherscan")
    load(*(WRITERS[name].write([paid(n)]) for n, name in enumerate(names)))
    assert [(t.nonce, t.has_calldata) for t in stored()] == [(3, False), (1, True), (None, None)]


@pytest.mark.parametrize("service", ["moralis", "covalent"])
def test_the_transfers_inside_a_reply_s_transaction(load, stored, service):
    (entry,) = WRITERS[service]._replace(wrap=list).write([paid(1)])
    call = {"from_address": B, "to_address": C, "value": "2"}
    topics = ["0xddf252ad1be2c89b69c2b068fc378daa952ba7f163c4a11628f55a4df523b3ef"]
    topics += ["0x" + party[2:].rjust(64, "0") for party in (B, C)]
    event = {"sender_address": USDT, "raw_log_topics": topics, "raw_log_data": f"0x{7:064x}"}
    nft = {"sender_address": A, "raw_log_topics": [*topics, f"0x{1:064x}"]}
    of_one = {"contract_type": "ERC721", "amount": "1"}
    inside = {
        "moralis": {
            "native_transfers": [call | {"internal_transaction": flag} for flag in (True, False)],
            "erc20_transfers": [call | {"address": USDT, "value": "7", "value_formatted": "0.1"}],
            "nft_transfers": [call | {"token_id": "1", "token_address": A} | of_one],
        },
        "covalent": {
            "internal_transfers": [call],
            "log_events": [event, nft],
        },
    }
    load({"data": {"chain_id": 1, "items": [entry | inside[service]]}})
    inner = [paid(1, 2, Kind.INTERNAL, B, C), paid(1, 7, Kind.TOKEN, B, C)]
    *fungible, last = stored()
    assert (essence(fungible), last.asset) == (essence([paid(1), *inner]), nft_key(raw(A), 1))
    with pytest.raises(InputError, match="says bsc"):
        load({"data": {"chain_id": 56, "items": [entry]}})


def test_an_nft_with_no_id_is_skipped_among_other_transfers(load, stored):
    reply = json.loads(WRITERS["alchemy"].write([paid(1), paid(2, 1, Kind.TOKEN)]))
    reply["result"]["transfers"][1] |= {"category": "erc721"}
    assert "NFT" in load(reply).files[0].notes[0]
    assert stored() == [paid(1)]


@pytest.mark.parametrize("serial", ["45584.573460648149", "45584,57346065"])
def test_a_spreadsheet_s_serial_date(load, stored, serial):
    load(table(edge(block=BLOCK, date=serial)))
    assert stored()[0].timestamp == TIME


def test_a_workbook_s_numbers_are_not_trusted_past_15_digits(store, tmp_path):
    book = openpyxl.Workbook()
    for row in (
        ["from", "to", "value_wei", "block", "time"],
        [A, B, 1.234567891234567e18, BLOCK, TIME],
    ):
        book.active.append(row)
    book.save(path := tmp_path / "book.xlsx")
    with pytest.raises(InputError, match=r"book\.xlsx, line 2: .*rounded"):
        import_files(store, [path])
    assert read_addresses([f"{path}:to"]) == [raw(B)]


def test_archives_have_limits(store, tmp_path, monkeypatch):
    monkeypatch.setattr(unpack, "ANY_GROWTH", 1000)
    (tmp_path / "big.gz").write_bytes(gzip.compress(b"\n" * 10**6))
    (tmp_path / "cut.gz").write_bytes(gzip.compress(table(edge()).encode())[:-9])
    with zipfile.ZipFile(tmp_path / "big.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("rows.csv", "\n" * 10**6)
    deep = table(edge()).encode()
    for _ in range(4):
        deep = gzip.compress(deep)
    (tmp_path / "deep.gz").write_bytes(deep)
    causes = {
        "big.gz": "200 times",
        "big.zip": "200 times",
        "cut.gz": "damaged",
        "deep.gz": "packed",
    }
    for name, cause in causes.items():
        with pytest.raises(InputError, match=cause):
            import_files(store, [tmp_path / name])


def test_parquet_with_records_and_lists(store, stored, tmp_path):
    rows = json.loads(WRITERS["alchemy"].write([paid(1)]))["result"]["transfers"]
    pl.DataFrame([rows[0] | {"logs": [{"a": 1}]}]).write_parquet(tmp_path / "rows.parquet")
    import_files(store, [tmp_path])
    assert stored() == [paid(1)]


@pytest.mark.parametrize("name", ["out", "out.zip"])
def test_the_folder_of_an_export(world, new_database, tmp_path, name):
    world.set_chain([pay(5, "seed", "mule", 10**18), pay(6, "mule", "end", 10**18)])
    graph = world.workspace().graph(world.crawl().name)
    for format_ in ("csv", "parquet"):
        graph.export(tmp_path / "out", format=format_)
    shutil.make_archive(tmp_path / "out", "zip", tmp_path / "out")
    with Workspace(database_url=new_database()) as other:
        result = other.import_files(tmp_path / name)
    assert (len(result.files), result.transfers, result.added) == (1, 2, 2)


_USDT_AND_ETH = [(Kind.NORMAL, 5 * 10**18, False), (Kind.TOKEN, 2_500_000_000, False)]
_REPORTED = {
    "advanced-filter": [(Kind.NORMAL, 4025 * 10**16, False), (Kind.NORMAL, 2 * 10**12, False)],
    "alchemy": _USDT_AND_ETH,
    "blockchainspider": _USDT_AND_ETH,
    "blockscout-internal-csv": [(Kind.INTERNAL, 2 * 10**18, False)] * 2,
    "blockscout-token-csv": _USDT_AND_ETH[1:],
    "dune-evt-transfer": _USDT_AND_ETH[1:],
    "dune-traces": [
        (Kind.NORMAL, 0, True),
        (Kind.NORMAL, 0, False),
        (Kind.INTERNAL, 3 * 10**18, False),
    ],
    "page-export-failed-row": [
        (Kind.NORMAL, 12505 * 10**17, False),
        (Kind.NORMAL, 2 * 10**18, True),
    ],
    "page-rounded-wins": [(Kind.NORMAL, 123_456_789_123_456_789, False)],
    "token-page-as-eth": [(Kind.TOKEN, 25_000_500_000, False), (Kind.TOKEN, 900_000_000, False)],
}


@needs_shared
@pytest.mark.parametrize("folder", _REPORTED)
def test_reported_files(store, stored, folder):
    import_files(store, [SHARED / "data/formats/reported" / folder])
    assert [(t.kind, t.value, t.failed) for t in stored()] == _REPORTED[folder]


@pytest.mark.parametrize("sign", [{"log_index": 3}, {"decimals": 6}, {"value": "", "usdt_sent": 1}])
def test_other_signs_of_a_token_need_its_address(load, stored, sign):
    content = table({"from": A, "to": B, "value": 1, "block": BLOCK, "time": TIME} | sign)
    options = {"unit": "eth", "columns": {"usdt_sent": "value"} if "usdt_sent" in sign else {}}
    with pytest.raises(InputError, match="--token ADDRESS"):
        load(content, **options)
    load(content, token=USDT, **options)
    assert [(t.asset, t.value) for t in stored()] == [(raw(USDT), 10**6)]
    load(content, token="ETH", **options)
    assert [(t.asset, t.value) for t in stored()] == [(b"", 10**18)]


def test_an_event_that_stands_twice_in_a_file_is_one_transfer(load, stored):
    rows = WRITERS["bigquery-tokens"]._replace(wrap=list).write([paid(1, 5, Kind.TOKEN)] * 2)
    load(table(*rows, *rows))
    assert len(stored()) == 2
