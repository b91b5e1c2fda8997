import pytest
from hypothesis import given
from hypothesis import strategies as st
from sqlalchemy import text

from ingest.store.coverage import EVERYONE, Span, Tip, find_gaps
from ingest.store.imports import NewImport
from ingest.store.tokens import load_tokens
from ingest.store.writer import FetchedPage, write_pages
from ingest.tokens import Token
from ingest.transfer import ETH, Kind, Transfer

A, B, C, COIN = (bytes([n]) * 20 for n in (1, 2, 3, 9))
TIP = Tip(100, b"tip", 90)


def token_row(block=5, value=7, receiver=B):
    return Transfer(block, 1, bytes([block]) * 32, Kind.TOKEN, A, receiver, COIN, value)


def page(address, rows, first=0, last=100, kind=Kind.TOKEN, origin="one", tokens=()):
    return FetchedPage(address, kind, first, last, rows, origin, tokens)


def imported(db, *transfers):
    new = NewImport(db)
    new.add_file("file", b"", [(0, transfer) for transfer in transfers])
    return new.finish(set())[0]


def stored(store):
    with store.transaction() as db:
        rows = db.execute(text("SELECT block, value, repeat FROM transfers ORDER BY 1, 2, 3"))
        return [tuple(map(int, row)) for row in rows]


def gaps(store, address, tip_hash=TIP.hash, last=100):
    with store.transaction() as db:
        found = find_gaps(db, [address], [Kind.TOKEN], 0, last, tip_hash)
    return [(span.first, span.last) for span in found.get(address, [])]


def test_case_9_equal_transfers_stay_two_whoever_is_read(store):
    twins = [token_row(), token_row()]
    write_pages(store, [page(A, twins), page(B, twins)], TIP)
    write_pages(store, [page(A, twins, origin="two")], TIP)
    write_pages(store, [page(EVERYONE, twins)], TIP)
    assert stored(store) == [(5, 7, 0), (5, 7, 1)]


def test_case_17_a_reread_replaces_an_orphaned_block(store):
    write_pages(store, [page(A, [token_row(5), token_row(95)])], TIP)
    assert gaps(store, A) == []
    assert gaps(store, A, b"rival") == [(91, 100)]
    write_pages(store, [page(A, [token_row(96)], first=91)], Tip(100, b"rival", 90))
    assert stored(store) == [(5, 7, 0), (96, 7, 0)]
    assert gaps(store, A, b"rival") == []


def test_a_page_replaces_only_its_own_address_kind_and_range(store):
    other_kind = Transfer(5, 1, bytes(32), Kind.INTERNAL, A, B, ETH, 1)
    with store.transaction() as db:
        imported(db, token_row(5, 6), token_row(60), token_row(7, receiver=C), other_kind)
    write_pages(store, [page(B, [token_row(5, 7)], last=50)], TIP)
    assert stored(store) == [(5, 1, 0), (5, 7, 0), (7, 7, 0), (60, 7, 0)]


def test_a_scan_for_some_addresses_replaces_and_covers_only_theirs(store):
    write_pages(store, [page(A, [token_row(5), token_row(6, receiver=C), token_row(60)])], TIP)
    scanned = [page(EVERYONE, [token_row(7)], last=20), page(EVERYONE, [], first=30, last=50)]
    write_pages(store, scanned, TIP, watched={B, COIN})
    assert stored(store) == [(6, 7, 0), (7, 7, 0), (60, 7, 0)]
    assert gaps(store, B) == gaps(store, COIN) == [(21, 29), (51, 100)]
    assert gaps(store, C) == [(0, 100)]


def test_a_transaction_that_is_corrected_to_another_receiver_stays(store):
    wrong, right = (Transfer(5, 1, bytes(32), Kind.NORMAL, A, to, ETH, 1) for to in (B, C))
    for row in (wrong, right):
        write_pages(store, [page(A, [row], kind=Kind.NORMAL)], TIP)
    assert stored(store) == [(5, 1, 0)]


def test_a_rounded_import_adds_nothing_to_a_fetched_range(store):
    write_pages(store, [page(B, [token_row(5, 1234)], last=50)], TIP)
    with store.transaction() as db:
        assert imported(db, token_row(5, 1200), token_row(60)) == 1
    assert stored(store) == [(5, 1234, 0), (60, 7, 0)]


def test_the_largest_amount_is_exact(store):
    write_pages(store, [page(A, [token_row(value=2**256 - 1)])], TIP)
    assert stored(store) == [(5, 2**256 - 1, 0)]


def test_rows_and_coverage_commit_together(store):
    with pytest.raises(Exception, match="range lower bound"):
        write_pages(store, [page(A, [token_row()], first=10, last=2)], TIP)
    assert stored(store) == []


def test_cases_26_27_hostile_token_text_is_cleaned_and_capped(store):
    token = Token(COIN, "MKR\0\0\x1b[2J", "x" * 100_000, 10**30)
    write_pages(store, [page(A, [token_row()], tokens=[token])], TIP)
    with store.transaction() as db:
        assert load_tokens(db, [COIN])[COIN] == Token(COIN, "MKR [2J", "x" * 200, None)


def test_gaps_are_exactly_the_blocks_never_written(store):
    block = st.integers(0, 100)

    @given(st.lists(st.tuples(st.sampled_from([A, B, EVERYONE]), block, block), max_size=5))
    def check(ranges):
        with store.transaction() as db:
            db.execute(text("DELETE FROM coverage"))
        unread = set(range(101))
        for address, *ends in ranges:
            first, last = sorted(ends)
            write_pages(store, [page(address, [], first, last, origin=str(first % 2))], TIP)
            if address != B:
                unread -= set(range(first, last + 1))
        assert {n for first, last in gaps(store, A) for n in range(first, last + 1)} == unread

    check()
    with store.transaction() as db:
        assert find_gaps(db, [C], [Kind.NORMAL], 3, 9, None) == {C: [Span(C, Kind.NORMAL, 3, 9)]}
