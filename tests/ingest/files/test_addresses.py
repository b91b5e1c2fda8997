import csv
import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ingest.errors import InputError
from ingest.files.lists.addresses import read_address_file, read_addresses, read_classes, read_seeds

A, B, C = (f"0x{digits * 20}" for digits in ("a1", "b2", "c3"))
TX = "0x" + "de" * 32
RAW = [bytes.fromhex(text[2:]) for text in (A, B, C)]


@pytest.fixture
def file(tmp_path):
    def file(text, encoding="utf-8"):
        (tmp_path / "list").write_bytes(text.encode(encoding))
        return tmp_path / "list"

    return file


@pytest.mark.parametrize(
    "text",
    [
        f"{A}\r\n\r\n  {B.upper()} \r\n{A}",
        f"{A}, {B},",
        f"{A} {B}",
        f"# Case 12, from {C}\n{A}  # the thief, paid by {C}\n// more\n{B}#mule",
        f"Suspects\n- {A} the thief, we think\n2. {B}",
        f"Thief: {A}\nMule: {B}.",
        f"https://etherscan.io/address/{A}#tokentxns\neth.blockscout.com/address/{B}?tab=txs",
        f"sep=;\nMules of {C};;\n\nNo;Who;Loss\n1;{A};1,5\n2;{B};2\nTotal;;3,5",
        f'#,Wallet,Note\n1,="{A}","two\nlines"\n2,\u200b{B}\xa0,',
        f"address,link,proof\n{A},https://etherscan.io/address/{A},{TX}\n{B},,{TX}",
        f"node,eth_sent_in_the_first_24_hours\n{A},1\n{B},2",
        f"address\n{A}\naddress\n{B}",
        f"{A}  mew ofac\n{B}  mew",
        json.dumps([A, B]),
        json.dumps([{"address": A, "sources": ["a"]}, {"address": B}], indent=2),
        json.dumps({"title": "x", "addresses": [A, B]}),
        json.dumps({A: {"name": "x"}, B: "y"}),
        f'{{"id": "{A}"}}\n{{"id": "{B}"}}\n',
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_lists_as_people_keep_them(file, text, encoding):
    seeds = read_seeds([file(text, encoding)])
    assert (seeds.addresses, seeds.tx_hashes) == (RAW[:2], [])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"{A}\n\n{B}0", "line 3"),
        (f"{A[:-1]}\n{B}", "line 1"),
        (f"{A[2:]}\n{B}", "line 1"),
        (f"thief.eth\n{B}", "line 1"),
        (f"{A}\nask Bob\n{B}", "line 2"),
        (f"Mules of {C}\n{A}\n{B}", "line 1"),
        (f"address,name\nunknown,x\n{A},y\n{B},z", "line 2"),
        (f"address,name\n{A},y\n#REF!,x\n{B},z", "line 3"),
        (f"who,name\n{A},x\n9,22E+47,y\n{B},z", "line 3"),
        (f'{A},x\n{A},x\n{A},x\n{B},"y\n{C},z', "quote on line 4"),
        (f"https://etherscan.io/token/{A}?a={B}", "line 1|no address"),
        (f'["{A}", "{B}"', "cut off"),
        ("# nothing\n", "holds no address"),
        ("PK\x03\x04", "workbook"),
        (f"scammer,victim\n{A},{B}", "'scammer' and 'victim'"),
        (f"{A} {B}\n{B} {C}", "'1' and '2'"),
        (json.dumps({"scams": [A], "allowed": [B]}), "Which one"),
    ],
)
def test_what_is_unusable_or_unclear_is_named(file, text, message):
    with pytest.raises(InputError, match=message):
        read_seeds([file(text)])


def test_a_column_can_be_chosen(file):
    path = file(f"Scammer,Paid by\n{A},{B}\n,{C}")
    assert read_addresses([f"{path}:scammer"]) == RAW[:1]
    assert read_addresses([f"{path}:paid_by"]) == read_addresses([f"{path}:2"]) == RAW[1:]
    with pytest.raises(InputError, match="Scammer, Paid by"):
        read_addresses([f"{path}:thief"])


def test_items_of_every_sort(file, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(C.encode())))
    seeds = read_seeds([A, f"https://etherscan.io/tx/{TX}", str(file(f"{B}\n{TX}")), "-"])
    assert (seeds.addresses, seeds.tx_hashes) == (RAW, [bytes.fromhex(TX[2:])])


@pytest.mark.parametrize("items", [[], [""], ["0x123"], ["missing.txt"], [TX], ["x" * 5000]])
def test_what_is_no_address_is_an_input_error(items):
    with pytest.raises(InputError):
        read_addresses(items)


@pytest.mark.parametrize(
    "text",
    [
        f"address,label\n{A},1\n{B},0\n{C},",
        f"{A} 1\n{B} 0\n{A} 1",
        f"Class;Contract;Account\nScam;1;{A}\nnormal;0;{B}",
        json.dumps({A: True, B: False}),
    ],
)
def test_classes(file, text):
    assert read_classes(read_address_file(file(text))) == {RAW[0]: 1, RAW[1]: 0}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"address,label\n{A},1\n{A.upper()},0", "lines 2 and 3 disagree"),
        (f"address,label\n{A},1\n{B},2", "line 3: '2' is not a label"),
        (f"{A}\n{B}", "no label column"),
        (f"address,label,flag\n{A},1,0", "several columns"),
    ],
)
def test_unclear_classes(file, text, message):
    with pytest.raises(InputError, match=message):
        read_classes(read_address_file(file(text)))


@given(
    rows=st.dictionaries(st.binary(min_size=20, max_size=20), st.text('ab ,;"|é1'), min_size=1),
    separator=st.sampled_from(",;\t|"),
    quoting=st.sampled_from([csv.QUOTE_ALL, csv.QUOTE_MINIMAL]),
)
def test_any_csv_gives_its_addresses(tmp_path_factory, rows, separator, quoting):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    with path.open("w", newline="", encoding="cp1252") as out:
        writer = csv.writer(out, delimiter=separator, quoting=quoting)
        writer.writerows([("note", "who"), *((note, f"0x{a.hex()}") for a, note in rows.items())])
    assert read_addresses([path]) == list(rows)
