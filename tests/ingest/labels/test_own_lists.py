import pytest

from ingest.errors import InputError
from ingest.labels.consensus import consensus, load_names
from ingest.labels.freshness import knows_exchanges
from ingest.labels.stops import StopLabel, load_stops
from tests.ingest.labels.services import address, raw

A, B, C = map(address, (1, 2, 3))


@pytest.fixture
def add(workspace, tmp_path):
    def add(text, source="mine", category=None, name="list.csv"):
        (tmp_path / name).write_text(text)
        return workspace.labels.import_file(tmp_path / name, source, category)

    return add


def test_a_source_is_one_vote_and_a_file_replaces_only_itself(workspace, add, read):
    add(f"{A}\n{B}")
    add(A, "Mine", name="more.txt")
    add(A, "theirs")
    assert read(consensus, 1) == {raw(1): ["mine", "theirs"], raw(2): ["mine"]}
    result = add(C)
    assert (result.added, result.removed) == (1, 2)
    assert list(read(consensus, 1)) == [raw(1), raw(3)]
    assert workspace.labels.remove("mine") == 2
    assert read(consensus, 1) == {raw(1): ["theirs"]}


@pytest.mark.parametrize("category", [None, "scam"])
@pytest.mark.parametrize(
    "text",
    [
        f"address,label\n{A},1\n{B},0\n{C},",
        f"{A};scam\n{B};normal",
        f"{A} 1\n{B} 0",
        f"Type,Wallet\nAttacker,{A}\nVictim,{B}",
    ],
)
def test_accounts_that_the_file_calls_ordinary_are_not_flagged(add, read, text, category):
    assert add(text, category=category).passed_over >= 1
    assert list(read(consensus, 1)) == [raw(1)]


def test_unlabelled_is_not_a_scam(add):
    with pytest.raises(InputError, match="labels no row"):
        add(f"address,hop,label\n{A},0,\n{B},1,")


def test_a_column_of_other_facts_is_no_label(add):
    assert add(f"address,tag,is_contract\n{A},x,True\n{B},y,False").addresses == 2


def test_stops_come_with_their_names(add, read):
    add(f"address,label\n{A},Harbor\xa01\n{B},\n", category="Exchange")
    stops = read(load_stops)
    assert stops[raw(1)] == (StopLabel("exchange", "Harbor 1", "Harbor", "exchange"),)
    assert stops[raw(2)] == (StopLabel("exchange", "", B, "exchange"),)
    assert read(knows_exchanges)


def test_a_category_column_is_followed_and_an_unknown_word_is_not_guessed(add, read):
    rows = f"address,category,name\n{A},scam,\n{B},Mixer,Whirl\n"
    add(rows)
    assert list(read(consensus, 1)) == [raw(1)]
    assert (read(load_stops)[raw(2)][0].kind, read(load_names)[raw(2)]) == ("mixer", "Whirl")
    with pytest.raises(InputError, match="line 4: 'bakery'"):
        add(f"{rows}{C},bakery,")
    with pytest.raises(InputError, match="line 3: 'merchant'"):
        add(f"address,category\n{A},scam\n{B},merchant")


def test_unusable_lines_are_named_and_the_rest_is_kept(add):
    result = add(f"{A}\n{B}0\n{C}")
    assert result.addresses == 2 and "line 2" in result.unusable


@pytest.mark.parametrize(("source", "category"), [("", None), ("a:b", None), ("ok", "bakery")])
def test_a_bad_source_or_category_is_refused(add, source, category):
    with pytest.raises(InputError):
        add(A, source, category)


@pytest.mark.parametrize("category", [None, "scam"])
@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"victim_address,attack\n{A},phishing\n{B},phishing", "'victim_address' holds no scams"),
        (f"Drained wallet\n{A}\n{B}", "holds no scams"),
        (f"address,tag\n{A},Fake_Phishing1\n{B},EXCHANGE_ACME", "'EXCHANGE_ACME' in the column"),
        (f"address,name\n{A},Bridge Exploiter\n{B},Binance 14", "line 3"),
        (f"address,is_victim\n{A},0\n{B},1", "line 3: '1' in the column 'is_victim'"),
        (f"address,label,remark\n{A},1,\n{B},1,victim", "line 3"),
        (f"address,label\n{A},mule 1\n{B},victim of phishing", "line 3"),
        (f"address,name\n{A},Hacker\n{B},ChangeNOW 2", "line 3"),
        (f"address,notes\n{A},drainer\n{B},not a scam after all", "line 3"),
        (f"# thieves\n{A}\n# Victims\n# as the police reported them\n{B}", "line 5 stands under"),
        (f"{A}\n# exchanges\n{B}", "line 3 stands under"),
        (f'{{"victims": ["{A}", "{B}"]}}', "holds no scams"),
    ],
)
def test_victims_and_services_never_become_scams(add, read, text, cause, category):
    with pytest.raises(InputError, match=cause):
        add(text, category=category)
    assert not read(consensus, 1)


@pytest.mark.parametrize(
    "text",
    [
        f"address,label\n{A},heist\n{B},some service\n{C},Rug pull",
        f"address,tag_type,tag_value\n{A},FRAUD,HACKER\n{B},ENTITY,ACME\n{C},FRAUD,x",
    ],
)
def test_the_advice_on_a_mixed_list_flags_only_its_scams(add, read, text):
    with pytest.raises(InputError, match=r"line 3.*--category scam"):
        add(text)
    assert add(text, category="scam").passed_over == 1
    assert list(read(consensus, 1)) == [raw(1), raw(3)]


@pytest.mark.parametrize("tags", [("phishing", "exchange"), ("Hacker 1", "Acme 14")])
def test_a_thief_in_a_list_of_exchanges_is_no_stop(add, read, tags):
    add(f"# Acme bridge\naddress,tag\n{A},{tags[0]}\n{B},{tags[1]}", category="exchange")
    assert [n for n in (1, 2) if raw(n) in read(load_stops)] == [2]


def test_rows_can_be_chosen_by_a_column_s_value(workspace, tmp_path, read):
    (path := tmp_path / "list.csv").write_text(f"address,label\n{A},heist\n{B},shop\n{C},Ring 2")
    assert workspace.labels.import_file(f"{path}:label=heist,ring 2", "mine").passed_over == 1
    workspace.labels.import_file(f"{path}:label=shop", "mine", "exchange")
    assert list(read(consensus, 1)) == [raw(1), raw(3)]
    assert raw(2) in read(load_stops)
    with pytest.raises(InputError, match=r"no 'hiest'.*'heist'"):
        workspace.labels.import_file(f"{path}:label=hiest", "mine")


def test_columns_about_someone_else_do_not_clear_a_scam(add):
    text = f"address,victim,source,attack_type\n{A},Bybit,Binance,phishing\n{B},A bridge,x,dust"
    assert add(text).addresses == 2
