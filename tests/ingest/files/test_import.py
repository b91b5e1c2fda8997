import json
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ingest.errors import InputError
from ingest.files import text
from ingest.files.amounts import Amounts
from ingest.files.importer import import_files
from ingest.files.job import Remarks
from ingest.files.layouts import layout_of
from ingest.store import import_writer
from ingest.store.coverage import Span, Tip, find_gaps
from ingest.store.writer import FetchedPage, write_pages
from ingest.transfer import Kind, Transfer
from tests.ingest.files.rows import (
    TIME,
    USDT,
    A,
    B,
    C,
    api_row,
    edge,
    raw,
    reply,
    table,
    token_row,
    tx,
    web_normal,
    web_token,
)

JAN_2 = 1_704_153_600


def test_equal_transfers_stay_apart_and_importing_again_doubles_nothing(load, stored):
    twice = reply(token_row(), token_row())
    assert load(twice).added == 2
    assert load(twice, table(web_token(value="0.000005"))).added == 0
    assert load([twice, twice], table(token_row()) * 3).added == 0  # overlapping exports, joined
    assert len(stored()) == 2


@pytest.mark.parametrize("crawl_first", [True, False])
def test_a_crawl_s_rows_win_in_either_order(store, load, stored, crawl_first):
    exact = Transfer(100, TIME, raw(tx(1)), Kind.TOKEN, raw(A), raw(B), raw(USDT), 1_100_000_001)
    page = FetchedPage(raw(A), Kind.TOKEN, 0, 200, [exact], "explorer")
    steps = [
        lambda: write_pages(store, [page], Tip(200, b"", 200)),
        lambda: load(table(web_token())),
    ]
    for step in steps if crawl_first else reversed(steps):
        step()
    assert stored() == [exact]


@pytest.mark.parametrize("order", [1, -1])
def test_a_transaction_with_its_gas_wins_in_either_order(load, stored, order):
    for content in [table(web_normal()), reply(api_row(value=7, isError=0, gasUsed=21000))][
        ::order
    ]:
        load(content)
    assert [(t.value, t.gas_used) for t in stored()] == [(7, 21000)]


def test_batches_split_no_equal_rows_and_a_late_error_undoes_them(load, stored, monkeypatch):
    monkeypatch.setattr(import_writer, "_BATCH", 2)
    rows = [row for n in range(5) for row in (api_row(n % 4, isError=0), token_row())]
    with pytest.raises(InputError, match="entry 11"):
        load(reply(*rows, api_row(to="0x", isError=0)))
    assert stored() == []
    assert load(reply(*rows)).added == len(stored()) == 4 + 5


def test_coverage_is_given_only_to_the_named_addresses_and_the_kinds_held(store, load):
    def gaps():
        with store.transaction() as db:
            return find_gaps(db, [raw(A), raw(B)], [Kind.NORMAL, Kind.TOKEN], 0, 101, None)

    load(table(web_normal()))
    assert {span.first for spans in gaps().values() for span in spans} == {0}
    assert load(table(web_normal()), complete_for=A).covered_addresses == 1
    assert sorted(gaps()[raw(A)]) == [
        Span(raw(A), Kind.NORMAL, 101, 101),
        Span(raw(A), Kind.TOKEN, 0, 101),
    ]
    assert {span.first for span in gaps()[raw(B)]} == {0}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (table(edge(), edge(to=B[:-1])), "line 3: .* is not an address"),
        (table(edge(), edge(to="")), "line 3: the receiver is missing"),
        (table(edge(), edge(**{"from": "#REF!"})), "line 3: .* is not an address"),
        (table(edge("-1")), "not a number"),
        (table(edge("9" * 78)), "out of range"),
        (table(edge(block=2**31)), "not a block number"),
        (table(edge(hash="0x12")), "not a transaction hash"),
        (table(edge(status="pending")), "'status' does not say yes or no"),
        (table(edge(asset="USDT")), "anyone can call a token"),
        (table(edge("1", hash=tx(1)), edge("2", hash=tx(1))), "column 'kind'"),
        (table(*(edge(v, hash=tx(1), kind="payment") for v in "12")), "line 3: .*column 'kind'"),
        (table(*(edge(to=to, hash=tx(1), kind="normal") for to in (B, C))), "column 'kind'"),
        (table(*(edge(block=n, hash=tx(1)) for n in (1, 2))), "column 'kind'"),
        (table(api_row(isError=0, gasPrice=5), api_row(isError=0, gasPrice="", to=C)), "'kind'"),
        (reply(api_row(isError=0), api_row(value=6, isError=0)), "line 1, entry 2: its trans"),
        (table(edge(date="01/02/2024")), "ambiguous"),
        (table(edge(date="12:30")), "ambiguous"),
        (table(edge("1,234")), "--decimal-mark"),
        (table(edge("1.234"), separator=";"), "--decimal-mark"),
        (table(edge("0." + "1" * 19)), "more than 18 decimals"),
        (table(api_row(value="1.23457E+18", isError=0)), "rounded by a spreadsheet"),
        (table(api_row(value="0.5", isError=0)), "no whole number"),
        (f"from,to,value,block,time\n{A},{B},1,1,{TIME}\n", "--unit"),
        (f"from,to,value_eth\n{A},{B},1,234.5\n", "4 fields"),
        (table(web_normal())[:-40], "cut off"),
        (json.dumps([api_row(isError=0)])[:-1], "cut off"),
        (reply(api_row(isError=0), api_row(to="0x", isError=0)), "line 1, entry 2"),
    ],
)
def test_a_bad_row_is_named_and_nothing_is_stored(load, stored, content, message):
    with pytest.raises(InputError, match=message):
        load(table(web_normal(9)), content, complete_for=[A])
    assert stored() == []


def test_another_file_may_hold_the_same_transaction_rounded(load):
    files = (table(edge(value, hash=tx(1), kind="normal")) for value in ("1.1234567", "1.12"))
    assert load(*files).added == 1


@pytest.mark.parametrize("amount", ["1.5 ETH", "1.5eth", "1,5\xa0Ether"])
def test_an_amount_may_name_its_unit(load, stored, amount):
    load(table({"from": A, "to": B, "amount": amount, "block": 100, "time": TIME}))
    assert stored()[0].value == 15 * 10**17


def test_a_folder_s_files_are_found_in_any_letter_case(store, tmp_path):
    for number, name in enumerate(["a.csv", "B.CSV", "notes.txt"]):
        (tmp_path / name).write_text(table(web_normal(number)))
    assert import_files(store, [tmp_path]).added == 2


def test_a_clear_row_settles_the_spelling_of_an_unclear_one(load, stored):
    load(table(edge("1.234", "02/01/2024"), edge("0,5", "13/01/2024", block=101), separator=";"))
    assert (stored()[0].value, stored()[0].timestamp) == (1234 * 10**18, JAN_2)


@pytest.mark.parametrize(
    "date",
    [
        "2024-01-02",
        "2024/01/02",
        "Jan 2, 2024",
        "2024-01-02T01:00+01:00",
        "2024-01-02 00:00:00 UTC",
        JAN_2 * 1000,
    ],
)
def test_times(load, stored, date):
    load(table(edge(date=date, to=C)))
    assert stored()[0].timestamp == JAN_2


def test_amounts_that_may_be_rounded_are_pointed_out(load):
    assert "rounded" in load(table(web_normal(value="2.07969600492965"))).files[0].notes[-1]
    assert "rounded" not in str(load(table(web_normal(value="2.079696004929649789"))).files)
    rounded = load(table(api_row(value="1.5E+18", isError=0)), approximate=True)
    assert "rounded" in rounded.files[0].notes[-1]


def test_limits(load, monkeypatch):
    monkeypatch.setattr(text, "MAX_LINE", 1000)
    monkeypatch.setattr(text, "MAX_JSON_VALUE", 2 * 2**20)
    too_much = {
        "line over the limit": table(edge(note="x" * 1000)),
        "one value is over": {"result": ["x" * 5 * 2**20]},
        "nested": '{"a":' * 400_000,
    }
    for message, content in too_much.items():
        with pytest.raises(InputError, match=message):
            load(content)


def test_json_values_may_straddle_chunks(load, monkeypatch):
    monkeypatch.setattr(text, "_CHUNK", 7)
    assert load(json.dumps([api_row(n, isError=0) for n in range(50)], indent=1)).added == 50


@given(
    wei=st.integers(0, 10**27),
    marks=st.sampled_from([(".", ""), (".", ","), (",", "."), (",", "\xa0"), (".", "'")]),
)
def test_any_amount_is_read_exactly(wei, marks):
    written = f"{Decimal(wei).scaleb(-18):,f}".translate({46: marks[0], 44: marks[1]})
    amounts = Amounts(None, lambda: None, Remarks(approximate=False))
    assert amounts.parse(written, 18, layout_of(("from", "to"))) == wei
