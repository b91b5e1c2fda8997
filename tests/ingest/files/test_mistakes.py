"""Imports can be corrected and taken back, and their order does not count."""

from contextlib import closing

import pytest
from alembic import command
from alembic.config import Config
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace
from sqlalchemy import create_engine

from ingest.errors import InputError
from ingest.store.coverage import Tip, find_gaps, newest_block
from ingest.store.database import Store
from ingest.store.imports import NewImport
from ingest.store.migrate import migrations_folder
from ingest.store.tokens import load_tokens
from ingest.store.writer import FetchedPage, write_pages
from ingest.tokens import Token
from ingest.transfer import Kind
from scamgraph.api.imports import Imports
from tests.ingest.files.rows import TOKEN, USDT, A, B, C, edge, raw, table, tx
from tests.ingest.files.writers import BLOCK, TIME, WRITERS, essence, paid


@pytest.fixture
def imports(store):
    return Imports(store)


def row(amount, **more):
    return {"from": A, "to": B, "amount": amount, "block": BLOCK, "time": TIME} | more


def decimals_of(store):
    with store.transaction() as db:
        return load_tokens(db, [raw(TOKEN)])[raw(TOKEN)].decimals


@pytest.mark.parametrize("more", [{}, {"hash": tx(1)}, {"hash": tx(1), "kind": "internal"}])
def test_importing_again_with_the_right_unit_corrects_the_rows(load, stored, more):
    load(table(row(7, **more)), unit="wei")
    result = load(table(row(7, **more)), unit="eth")
    assert (result.added, result.corrected) == (0, 1)
    assert [t.value for t in stored()] == [7 * 10**18]
    assert [(total.asset, total.amount) for total in result.totals] == [("ETH", "7")]


def test_the_right_decimals_win_even_if_the_file_was_saved_again(store, load, stored):
    content = table(row(7, hash=tx(1), asset=TOKEN))
    load(content, unit="eth", decimals={TOKEN: 6})
    load(content + "\n", unit="eth", decimals={TOKEN: 18})
    assert ([t.value for t in stored()], decimals_of(store)) == ([7 * 10**18], 18)


def test_a_provider_s_rows_and_decimals_outlast_a_file_and_its_undoing(
    store, load, stored, imports
):
    content = table(row(7, hash=tx(0), asset=TOKEN))
    load(content, unit="eth", decimals={TOKEN: 6})
    true = replace(paid(0, 7 * 10**18, Kind.TOKEN), asset=raw(TOKEN))
    page = FetchedPage(
        raw(A), Kind.TOKEN, 0, BLOCK, [true], "explorer", [Token(raw(TOKEN), "T", "T", 18)]
    )
    write_pages(store, [page], Tip(BLOCK, b"", BLOCK))
    assert "does not apply" in load(content, unit="eth", decimals={TOKEN: 2}).files[0].notes[-1]
    assert [imports.undo().removed, imports.undo().removed] == [0, 0]
    assert (stored(), decimals_of(store)) == ([true], 18)


def test_undo_takes_back_rows_decimals_and_only_its_own_coverage(store, load, stored, imports):
    def whole_up_to():
        with store.transaction() as db:
            gaps = find_gaps(db, [raw(A), raw(C)], [Kind.NORMAL], 0, 2 * BLOCK, None)
        return [gaps[raw(address)][0].first - 1 for address in (A, C)]

    first = load(WRITERS["api"].write([paid(1)]), complete_for=[A])
    token = table(row(7, hash=tx(9), asset=TOKEN))
    more = (WRITERS["api"].write([paid(1), paid(2)]), token)
    second = load(*more, complete_for=[A, C], unit="eth", decimals={TOKEN: 6})
    assert [(i.id, i.transfers, i.covered_addresses) for i in imports.list()] == [
        (1, 1, 1),
        (2, 3, 2),
    ]
    assert whole_up_to() == [BLOCK + 2, BLOCK + 2]
    assert imports.undo(second.id).removed == 2
    assert (len(stored()), decimals_of(store), whole_up_to()) == (1, None, [BLOCK + 1, -1])
    imports.undo(first.id)
    assert (stored(), imports.list(), whole_up_to()) == ([], [], [-1, -1])
    with pytest.raises(InputError, match="no import 1"):
        imports.undo(1)


def test_rows_that_a_correction_makes_a_token_s_leave_no_whole_history_of_ether(store, load):
    content = table(row(7, hash=tx(1)))
    load(content, unit="eth", complete_for=[A])
    assert load(content, unit="eth", token=USDT).corrected == 1
    with store.transaction() as db:
        assert find_gaps(db, [raw(A)], [Kind.NORMAL], 0, BLOCK, None)


EXACT = [
    paid(1, 123_456_789_123_456_789),
    paid(2, 123_456_789_123_456_789, Kind.INTERNAL, B, C),
    paid(2, 123_456_789_000_000_001, Kind.INTERNAL, B, C),
    paid(3, 1_100_000_001, Kind.TOKEN),
    paid(4, 5),
]
_ROUNDED = [123_456_790 * 10**9] * 3 + [1_100_000_000, 0]
ROUNDED = [replace(row, value=value) for row, value in zip(EXACT, _ROUNDED, strict=True)]


@pytest.mark.parametrize("apart", [False, True])
@pytest.mark.parametrize("order", [(EXACT, ROUNDED), (ROUNDED, EXACT)])
def test_the_exact_amount_beats_the_rounded_one(load, stored, order, apart):
    contents = [WRITERS["edges"].write(rows) for rows in order]
    for some in [[content] for content in contents] if apart else [contents]:
        load(*some)
    assert essence(stored()) == essence(EXACT)


@pytest.mark.parametrize("order", [1, -1])
def test_a_file_that_knows_the_kind_or_the_failure_beats_one_that_does_not(load, stored, order):
    true = [paid(0, 5, Kind.INTERNAL), paid(0, 6, sender=C, failed=True)]
    vague = table(row(5, hash=tx(0)), row(6, hash=tx(0)) | {"from": C})
    for content in [vague, WRITERS["edges"].write(true)][::order]:
        load(content, unit="wei")
    assert essence(stored()) == essence(true)


@settings(max_examples=25)
@given(
    st.lists(st.sampled_from([EXACT, ROUNDED, EXACT[:1], ROUNDED[3:]]), min_size=2, max_size=4),
    st.data(),
)
def test_after_an_undo_it_is_as_if_the_import_had_never_been(load, stored, imports, files, data):
    def import_only(some):
        while imports.list():
            imports.undo()
        assert stored() == []
        return [load(WRITERS["edges"].write(rows)).id for rows in some]

    which = data.draw(st.integers(0, len(files) - 1))
    imports.undo(import_only(files)[which])
    after = stored()
    import_only(files[:which] + files[which + 1 :])
    assert stored() == after


def test_a_dry_run_shows_the_reading_and_stores_nothing(load, stored, imports):
    result = load(table(edge("1.5", remark="x")), dry_run=True, complete_for=[A])
    (file,), (first,) = result.files, result.first_rows
    assert (file.formats, file.ignored) == (["edge list"], ["remark"])
    assert (file.columns["value_eth"], file.columns["date"]) == ("value", "time")
    assert (first.source, first.amount, first.asset, result.totals[0].amount) == (
        A,
        "1.5",
        "ETH",
        "1.5",
    )
    assert (stored(), imports.list(), result.id) == ([], [], None)


@pytest.mark.parametrize("order", [1, -1])
def test_a_row_with_an_estimated_block_gives_way_to_the_true_one(load, stored, imports, order):
    contents = [WRITERS["api"].write([paid(1, 7)]), table(row(7, hash=tx(1), block=""))]
    results = [load(content, unit="wei", approximate=True) for content in contents[::order]]
    assert ([t.block for t in stored()], results[1].added) == ([BLOCK + 1], 0)
    imports.undo(results[::order][0].id)
    assert [t.block == BLOCK + 1 for t in stored()] == [False]


def test_what_was_imported_before_imports_were_recorded_is_import_0(postgres):
    url, admin = postgres
    admin.execute("CREATE DATABASE before_imports")
    engine = create_engine(url.set(database="before_imports", drivername="postgresql+psycopg"))
    with engine.begin() as db:
        config = Config(attributes={"connection": db})
        config.set_main_option("script_location", str(migrations_folder()))
        command.upgrade(config, "0001")
        db.exec_driver_sql("""
            INSERT INTO transfers (timestamp, block, repeat, kind, failed, tx_hash, sender,
                                   receiver, asset, value, fingerprint, origin)
            SELECT 1, 1, 0, 0, false, 'h', 'a', 'b', '', 1, origin::bytea, origin
            FROM unnest(ARRAY['file', 'explorer']) AS origin;
            INSERT INTO coverage VALUES ('a', 0, 'file', '{[0,217000000]}', '{}', '', now())""")
    engine.dispose()
    with closing(Store(engine.url)) as store:
        assert [(i.id, i.transfers, i.covered_addresses) for i in Imports(store).list()] == [
            (0, 1, 1)
        ]
        assert Imports(store).undo(0).removed == 1
        with store.transaction() as db:
            assert newest_block(db) == 1


def test_a_large_import_after_a_small_one_does_not_compare_each_row_with_each(store):
    def add(db, numbers):
        NewImport(db).add_file("rows", b"", ((0, paid(n)) for n in numbers))

    with store.transaction() as db:
        add(db, range(30))
        db.exec_driver_sql("ANALYZE transfers")
    with store.transaction() as db:
        add(db, range(30, 2_030))
        scanned = "SELECT seq_tup_read FROM pg_stat_xact_user_tables WHERE relname = 'transfers'"
        assert db.exec_driver_sql(scanned).scalar() < 10_000
