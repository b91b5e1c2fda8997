"""Cells and the user's word beat a name, and one refusal gives the whole command."""

import json
import shlex

import polars as pl
import pytest

from ingest.errors import InputError
from ingest.files.importer import import_files
from ingest.files.lists.addresses import read_addresses, read_seeds
from ingest.transfer import Kind
from tests.ingest.files.rows import TOKEN, USDT, A, B, C, api_row, edge, raw, table, tx
from tests.ingest.files.writers import BLOCK, TIME, WALLETS, WRITERS, as_csv, essence, paid
from tests.support.shared_data import SHARED, needs_shared

REPORTED = SHARED / "data/formats/reported"


def rows_of(writer, *transfers):
    return writer._replace(wrap=list).write(transfers)


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        ({"callType": "call", "fromIsContract": 0}, Kind.NORMAL),
        ({"callType": "call", "fromIsContract": 1}, Kind.INTERNAL),
        ({"type": "call", "gasUsed": 21_000}, Kind.NORMAL),
        ({"type": "call", "nonce": 4}, Kind.NORMAL),
        ({"type": "OUT"}, Kind.NORMAL),
        ({"tokenId": "ethereum"}, Kind.NORMAL),
    ],
)
def test_a_payment_s_kind_goes_by_its_cells(load, stored, cells, kind):
    load(table(api_row(isError=0, **cells)))
    assert [row.kind for row in stored()] == [kind]


def test_a_call_that_could_be_either_is_asked_about(load, stored):
    content = table(api_row(isError=0, callType="call"))
    with pytest.raises(InputError, match="--kind normal or --kind internal"):
        load(content)
    for options, kind in [
        ({"kind": "internal"}, Kind.INTERNAL),
        ({"kind": "normal"}, Kind.NORMAL),
        ({"columns": {"callType": "ignore"}}, Kind.NORMAL),
    ]:
        load(content, **options)
        assert [row.kind for row in stored()] == [kind]


def test_a_word_in_a_file_s_name_does_not_make_transfers_approvals(store, tmp_path):
    content = WRITERS["dune-events"].write([paid(1, 5, Kind.TOKEN)])
    for name in ("approval_phishing.json", "erc20_evt_Approval.json"):
        (tmp_path / name).write_text(content)
    assert import_files(store, [tmp_path / "approval_phishing.json"]).transfers == 1
    with pytest.raises(InputError, match="approvals"):
        import_files(store, [tmp_path / "erc20_evt_Approval.json"])


def test_the_user_s_word_beats_a_name_in_a_list(world, tmp_path):
    labels = world.workspace().labels
    (path := tmp_path / "list.csv").write_text(f"address,name\n{A},Bybit\n{B},Orbit Bridge")
    with pytest.raises(InputError, match="--category"):
        labels.import_file(path, "mine")
    assert labels.import_file(path, "mine", "scam").addresses == 2
    path.write_text(f"deposit_address\n{A}")
    with pytest.raises(InputError, match=r"list\.csv:1 --category scam"):
        labels.import_file(path, "mine", "scam")
    assert labels.import_file(f"{path}:1", "mine", "scam").addresses == 1


def test_another_chain_s_entries_in_a_list_are_no_unusable_lines(world, tmp_path):
    lists = {"eth": [A, B], "btc": ["bc1q0x" + "a1" * 18], "tron": ["T0x9" + "b" * 30], "op": [C]}
    (path := tmp_path / "list.json").write_text(json.dumps(lists))
    result = world.workspace().labels.import_file(f"{path}:eth.address", "mine")
    assert (result.addresses, result.unusable) == (2, None)


STATEMENTS = {
    "ledger": f"Operation Hash,Operation Type,Account xpub\n{tx(1)},OUT,{A}",
    "trezor": f"Type,Transaction ID,Fee,Fee unit,Address,Amount unit\nRECV,{tx(1)},,,{A},ETH",
    "by hand": f"wallet,direction,tx,amount\n{A},sent,{tx(1)},5",
    **{name: writer.write([paid(1, 5, Kind.TOKEN)]) for name, writer in WALLETS.items()},
    "arkham": WRITERS["arkham"].write([paid(1)]),
}


@pytest.mark.parametrize("name", STATEMENTS)
def test_the_owner_of_a_wallet_s_export_is_no_suspect(world, tmp_path, name):
    (path := tmp_path / "export.csv").write_text(STATEMENTS[name])
    for take in (
        lambda: read_seeds([path]),
        lambda: world.workspace().labels.import_file(path, "a"),
    ):
        with pytest.raises(InputError, match=r"its owner is no suspect.*transaction's hash"):
            take()


def test_an_export_s_column_can_be_chosen_unless_the_owner_is_among_others(tmp_path):
    rows = rows_of(WRITERS["arkham"], paid(1), paid(2, sender=C, receiver=A))
    (path := tmp_path / "export.csv").write_text(as_csv(rows))
    with pytest.raises(InputError, match=f"export of the wallet {A}"):
        read_seeds([f"{path}:toAddress"])
    assert read_seeds([f"{path}:toAddress:fromAddress={A}"]).addresses == [raw(B)]
    path.write_text(STATEMENTS["ledger"])
    assert read_addresses([path]) == [raw(A)]
    path.write_text(f"address,tx_hash,amount\n{A},{tx(1)},5")
    assert read_seeds([path]).addresses == [raw(A)]


@pytest.mark.parametrize("name", ["ledger", "trezor"])
def test_an_export_that_names_one_party_points_to_the_hash(load, name):
    with pytest.raises(InputError, match="hash to `crawl` as the seed"):
        load(STATEMENTS[name])


def test_a_wallet_s_trades_are_left_out_and_its_other_chains_skipped(load, stored):
    sent, trade, batch, there = rows_of(WALLETS["zerion-sent"], *map(paid, range(4)))
    trade |= {"Buy Amount": "5"}
    batch |= {"Sell Amount": "1\n2", "Sell Currency Address": f"{USDT}\n{TOKEN}"}
    rows = [row | {"Chain": "ethereum"} for row in (sent, trade, batch)]
    result = load(as_csv([*rows, there | {"Chain": "solana"}]), approximate=True, complete_for=[A])
    assert (result.transfers, result.left_out, result.covered_kinds) == (1, 2, [])
    with pytest.raises(InputError, match="only other chains"):
        load(as_csv([there | {"Chain": "base"}]))


def advised(world, *words):
    """The refusal, and what the command that it gives then does."""
    refused = world.run("import", *words)
    program, *command = shlex.split(refused.stderr.splitlines()[-1])
    assert (refused.returncode, program) == (2, "scamgraph")
    return refused.stderr, world.run(*command)


def test_one_refusal_gives_the_whole_command(world, stored, tmp_path):
    row = {"Payer": A, "Payee": B, "Bought amount": "", "Paid amount": "2.5", "Fee amount": "1"}
    row |= {"Created at": "2024-10-01", "Settled at": TIME + 12, "Blk": BLOCK + 1, "Ref": tx(1)}
    row |= {"Booking type": "Spend", "Coin": "USDT", "Approver address": C, "Total": "n/a"}
    (path := tmp_path / "my books.csv").write_text(table(row))
    refusal, done = advised(world, path)
    assert (done.returncode, essence(stored())) == (0, essence([paid(1, 2_500_000, Kind.TOKEN)]))
    assert "Bought amount=" not in refusal and "Created at=" not in refusal


def test_advice_keeps_what_was_given_and_never_repeats_it(load):
    content = table({"from": A, "to": B, "amount": "2.5", "symbol": "XYZ", "date": "2024-01-31"})
    with pytest.raises(InputError, match="contract for ADDRESS") as refused:
        load(content, approximate=True)
    assert str(refused.value).endswith("file0 --approximate --token XYZ=ADDRESS --unit eth")


def test_a_refusal_that_no_option_ends_says_what_remains(load):
    content = table(edge(), edge("oops")).replace("value_eth", "value")
    with pytest.raises(InputError, match=r"With --unit eth, this would remain: .*'oops'"):
        load(content)


def test_amounts_that_are_stored_as_floats_are_not_blamed_on_a_spreadsheet(store, tmp_path):
    rows = {"from": A, "to": B, "value_wei": [1.2345678901234568e21], "block": BLOCK, "time": TIME}
    pl.DataFrame(rows).write_parquet(path := tmp_path / "rows.parquet")
    with pytest.raises(InputError, match=r"floating point\. Pass --approximate") as refused:
        import_files(store, [path])
    assert "spreadsheet" not in str(refused.value)


def test_a_terminal_that_lacks_a_letter_shows_a_stand_in(world):
    world.label("scam", thief="Café")
    done = world.run("show", "0x" + b"thief".rjust(20, b"_").hex(), PYTHONIOENCODING="ascii")
    assert (done.returncode, "Caf?" in done.stdout) == (0, True)


@needs_shared
@pytest.mark.parametrize(
    ("file", "kind", "values", "time"),
    [
        ("safe-export/tokens.csv", Kind.TOKEN, [1225 * 10**16, 405 * 10**17], 1_717_281_467),
        ("safe-export/ether.csv", Kind.INTERNAL, [1225 * 10**16, 405 * 10**17], 1_717_281_467),
        ("call-type-taken-for-internal/rows.csv", Kind.NORMAL, [25 * 10**17] * 2, 1_717_281_527),
        ("zerion-export/zerion.csv", Kind.NORMAL, [25 * 10**17, 9 * 10**9], 1_605_261_622),
    ],
)
def test_reported_files_are_read_by_the_advised_command(world, stored, file, kind, values, time):
    assert advised(world, REPORTED / file)[1].returncode == 0
    rows = stored()
    assert ([row.value for row in rows], rows[0].kind, rows[0].timestamp) == (values, kind, time)
