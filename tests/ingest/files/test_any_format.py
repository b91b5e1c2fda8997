"""Whatever wrote a file, and however it was saved since, the same rows come back."""

import csv
import gzip
import io
import re
import shlex
import zipfile
from datetime import datetime

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sqlalchemy import text

from ingest.errors import InputError
from ingest.files.importer import import_files
from tests.ingest.files.rows import TOKEN as OTHER_TOKEN
from tests.ingest.files.rows import USDT, A, B, C, raw
from tests.ingest.files.writers import (
    INTERNAL,
    NORMAL,
    TOKEN,
    WALLETS,
    WRITERS,
    as_csv,
    essence,
    paid,
)

ALL_KINDS = [
    paid(1, 1_250_500_000_000_000_001),
    paid(2, 0, failed=True),
    paid(3, 3 * 10**18 + 7, INTERNAL, B, C),
    paid(4, 25_000_500_000, TOKEN),
    paid(4, 25_000_500_000, TOKEN),
]


@pytest.fixture
def afresh(store, stored, tmp_path):
    """Imports the named contents into an empty store, at once or one by one."""

    def afresh(files, apart=False, **options):
        with store.transaction() as db:
            db.execute(text("DELETE FROM transfers; DELETE FROM spare_transfers"))
        for name, content in files:
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        paths = [tmp_path / name for name, _ in files]
        for some in [[path] for path in paths] if apart else [paths]:
            assert not import_files(store, some, **options).left_out
        return essence(stored())

    return afresh


@pytest.mark.parametrize("name", WRITERS)
def test_each_format_needs_no_option_for_what_it_states(afresh, name):
    writer = WRITERS[name]
    held = list(filter(writer.holds, ALL_KINDS))
    assert afresh([(name, writer.write(held))], **writer.options) == essence(held)


@st.composite
def transfers(draw):
    rows = []
    for number in range(draw(st.integers(1, 6))):
        kind, parties = (
            draw(st.sampled_from([NORMAL, INTERNAL, TOKEN])),
            draw(st.permutations([A, B, C])),
        )
        failed = kind is NORMAL and draw(st.booleans())
        row = paid(number, draw(st.integers(1, 10**30)), kind, *parties[:2], failed)
        rows += [row] * (1 if kind is NORMAL else draw(st.integers(1, 2)))
    return rows


@settings(max_examples=60)
@given(
    transfers(),
    st.lists(st.sampled_from(list(WRITERS)), min_size=1, max_size=5, unique=True),
    st.booleans(),
)
def test_any_formats_in_any_order_give_each_transfer_once(afresh, rows, names, apart):
    held = {name: list(filter(WRITERS[name].holds, rows)) for name in names}
    files = [(name, WRITERS[name].write(some)) for name, some in held.items() if some]
    expected = essence(row for row in rows if any(row in some for some in held.values()))
    for order in (files, files[::-1]) if files else ():
        assert afresh(order, apart, token={"USDT": USDT}) == expected


def _resaved(content, separator=",", change=str, before=""):
    rows = [list(map(change, row)) for row in csv.reader(io.StringIO(content))]
    out = io.StringIO()
    csv.writer(out, delimiter=separator).writerows([*rows, [""] * len(rows[0])])
    return before + out.getvalue()


def _german(cell):
    is_amount = re.fullmatch(r"[\d,]+\.\d+( ETH)?", cell)
    return cell.translate({46: ",", 44: "."}) if is_amount else cell


def _workbook(content):
    book = openpyxl.Workbook()
    book.active.append(["Notes for the case"])
    sheet = book.create_sheet("Rows")
    for row in csv.reader(io.StringIO(content)):
        sheet.append([_as_typed(cell) for cell in row])
    book.save(out := io.BytesIO())
    return out.getvalue()


def _as_typed(cell):
    if re.fullmatch(r"[\d-]{10} [\d:]{8}", cell):
        return datetime.fromisoformat(cell)
    return (
        int(cell)
        if cell.isdecimal() and len(cell) < 15
        else {"true": True, "false": False}.get(cell, cell)
    )


def _zipped(content):
    with zipfile.ZipFile(out := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(f"export-token-{USDT}.csv.gz", gzip.compress(content.encode()))
        archive.writestr("__MACOSX/._rows.csv", b"\0")
        archive.writestr("README.txt", "Read me.")
    return out.getvalue()


SAVED = [
    lambda content: content.encode("utf-8-sig"),
    lambda content: _resaved(content, "\t", before="My export\r\n\r\n").encode("utf-16"),
    lambda content: _resaved(content, ";", _german, before="sep=;\r\n"),
    lambda content: _resaved(content, change=lambda cell: f" {cell} "),
    _workbook,
    _zipped,
]


@pytest.mark.parametrize("name", [name for name in WRITERS if WRITERS[name].wrap is as_csv])
def test_a_file_as_people_save_it_gives_the_same_rows(afresh, name):
    writer = WRITERS[name]
    held = list(filter(writer.holds, ALL_KINDS))
    for save in SAVED:
        assert afresh([(name, save(writer.write(held)))], **writer.options) == essence(held)


@pytest.mark.parametrize("name", WALLETS)
def test_a_wallet_s_export_gives_the_same_rows_however_it_is_saved(afresh, name):
    writer = WALLETS[name]
    held = list(filter(writer.holds, ALL_KINDS))
    for save in (str, *SAVED):
        found = afresh([(name, save(writer.write(held)))], approximate=True, **writer.options)
        assert [row[1:] for row in found] == [row[1:] for row in essence(held)]


# What a column may say of the second row, and what is then rightly stored of that row.
_AS_USDT = [(TOKEN, raw(USDT), 5, False)]
_FAILED = [(NORMAL, b"", 5, True)]
MEANINGS = [
    ("paid_in Coin currency_code denomination what", "ETH", "USDT", None),
    ("tkn token_addr asset_id erc20_contract thing", "", USDT, _AS_USDT),
    ("mint x", "", OTHER_TOKEN, [(TOKEN, raw(OTHER_TOKEN), 5, False)]),
    ("outcome result txState exec_status how", "success", "reverted", _FAILED),
    ("went_through was_ok is_successful", "true", "false", _FAILED),
    ("has_error is_reverted txFailed", "0", "1", _FAILED),
    ("revert_reason error_message", "", "out of gas", _FAILED),
    ("opcode frame_kind how", "", "delegatecall", []),
    ("tx_category source_list", "", "internal", [(INTERNAL, b"", 5, False)]),
    ("net network_name L2 where", "ethereum", "arbitrum", None),
    ("src_chain_id", "1", "56", None),
    ("nft_id", "", "77", []),
]


@given(st.data(), st.sampled_from(MEANINGS), st.sampled_from(["", ",isError=0"]))
def test_an_unknown_column_is_never_ignored_and_the_advice_is_sound(afresh, data, meaning, more):
    names, plain, telling, right = meaning
    name = data.draw(st.sampled_from(names.split()))
    template = "from={from},to={to},value={raw},blockNumber={block},timeStamp={unix},hash={hash}"
    writer = WRITERS["edges"]._replace(template=template + more, wrap=list)
    rows = writer.write([paid(1, 4), paid(2, 5)])
    files = [("edges.csv", as_csv([rows[0] | {name: plain}, rows[1] | {name: telling}]))]
    with pytest.raises(InputError, match=f"column '{name}'") as refusal:
        afresh(files, unit="wei")
    advised = shlex.split(str(refusal.value).partition("--column")[2].split(". ")[0])[0]
    try:
        found = afresh(files, unit="wei", columns=dict([advised.split("=")]))
    except InputError:
        assert right is None
    else:
        assert [(row[3], *row[6:]) for row in found] == [(NORMAL, b"", 4, False), *right]
