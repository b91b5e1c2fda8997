from datetime import date, timedelta

import pytest

from ingest.address import ZERO_ADDRESS, parse_address
from ingest.errors import InputError
from ingest.labels import mirror as mirrors
from ingest.labels.consensus import count_by_threshold, listings, load_names
from ingest.labels.freshness import due_lists, knows_exchanges
from ingest.labels.parsers import scam_sites
from ingest.labels.stops import StopLabel, load_stops
from ingest.tokens import WETH
from scamgraph.api.labels import Seed
from tests.ingest.labels.services import LISTS, address, list_path, raw, serve, write_mirror
from tests.support.shared_data import SHARED, needs_shared

DAY = timedelta(days=1)
A, B, C = map(address, (1, 2, 3))
LISTED = {
    "phishing_scams": f"address,etherscan_tag\n{A},Fake_Phishing1\n{B},\n{B.upper()},\n{C},\n",
    "phish-hack": [{"address": B, "nameTag": ""}],
    "urls.yaml": f"- name: a.example\n  addresses:\n    ETH: [{A}, {C}]\n    BSC: [{B}]",
    "darklist": [
        {"address": f"{A} ", "comment": "Fake\u001b[31m sale\u0000", "date": "7/18/17"},
        {"address": f"{B}0", "comment": "", "date": ""},
        {"address": C, "date": "2018-01-02"},
    ],
    "exchange/all": [{"address": C, "nameTag": "Binance 14"}],
}


@pytest.fixture
def mirror(tmp_path):
    return write_mirror(tmp_path, LISTED)


def test_copies_are_one_vote_and_a_stop_beats_votes(workspace, mirror, read):
    result = workspace.labels.sync(mirror)
    assert (result.failures, result.skipped) == ([], {list_path("darklist"): 1})
    assert workspace.labels.seeds() == [Seed(A, ["cryptoscamdb", "etherscan", "mew"])]
    assert read(count_by_threshold) == {1: 2, 2: 1, 3: 1}
    assert read(load_stops)[raw(3)] == (StopLabel("exchange", "Binance 14", "Binance", "exchange"),)
    assert read(load_names)[raw(1)] == "Fake_Phishing1"
    assert [(one.source, one.name, one.listed_on) for one in read(listings, raw(1))] == [
        ("cryptoscamdb", "a.example", None),
        ("etherscan", "Fake_Phishing1", None),
        ("mew", "Fake [31m sale", date(2017, 7, 18)),
    ]


def test_no_seeds_says_what_lower_thresholds_give(workspace, mirror):
    with pytest.raises(InputError, match="labels sync"):
        workspace.labels.seeds()
    workspace.labels.sync(mirror)
    with pytest.raises(InputError, match="3 gives 1, 2 gives 1, 1 gives 2"):
        workspace.labels.seeds(4)


def test_built_in_stops_hold_with_no_sync(read):
    stops = read(load_stops)
    assert (stops[ZERO_ADDRESS][0].kind, stops[WETH][0].kind) == ("burn", "token")
    assert (read(due_lists, DAY), read(knows_exchanges)) == (LISTS, False)


def test_a_removal_takes_effect_and_the_rest_keeps_its_first_sighting(workspace, mirror, read):
    workspace.labels.sync(mirror)
    before = read(listings, raw(3))
    (mirror / list_path("urls.yaml")).write_text(f"- name: b.example\n  addresses: {{ETH: [{C}]}}")
    result = workspace.labels.sync(mirror)
    assert (result.added, result.removed) == (0, 1)
    assert read(count_by_threshold) == {1: 2, 2: 1}
    after = read(listings, raw(3))
    assert (after[0].name, after[0].first_seen) == ("b.example", before[0].first_seen)


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        ("<html>Not found</html>", "does not parse"),
        ("- name: [", "does not parse"),
        ("", "does not parse"),
        ("- " * 200_000, "nested past"),
        ("- &a {name: x}\n- *a", "aliases"),
        ("- addresses: {ETH: [nothing]}", "None of its entries"),
        ("[]", "shrank from 2 to 0"),
        (None, "Cannot read it"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_download_keeps_the_last_good_copy(workspace, mirror, read, content, reason):
    workspace.labels.sync(mirror)
    file = mirror / list_path("urls.yaml")
    file.unlink() if content is None else file.write_text(content)
    (failure,) = workspace.labels.sync(mirror).failures
    assert reason in failure and "is kept" in failure
    assert [seed.address for seed in workspace.labels.seeds()] == [A]
    (source,) = (source for source in workspace.labels.sources() if source.error)
    assert source.source == "cryptoscamdb"


def test_a_shrunken_list_can_be_accepted(workspace, mirror):
    workspace.labels.sync(mirror)
    (mirror / list_path("urls.yaml")).write_text("[]")
    assert workspace.labels.sync(mirror, accept_shrunken=True).removed == 2


def test_an_oversized_list_is_refused(workspace, mirror, monkeypatch):
    monkeypatch.setattr(mirrors, "MAX_REPLY_BYTES", 1000)
    (mirror / list_path("urls.yaml")).write_text("#" * 1001)
    (failure,) = workspace.labels.sync(mirror).failures
    assert "over the limit" in failure


def test_downloads_are_retried_and_a_missing_list_leaves_the_sync_open(workspace, mirror, read):
    missing, tried = {list_path("okx")}, set()

    def answer(path, _query):
        path = path.removeprefix("/raw/")
        if path not in tried:
            tried.add(path)
            return 503, b""
        is_there = path not in missing and (mirror / path).exists()
        return (404, b"") if not is_there else (200, (mirror / path).read_bytes())

    with serve(answer) as url:
        result = workspace.labels.sync(f"{url}/raw/")
        assert (
            result.lists == len(LISTS) - len(result.absent) - 1 and "HTTP 404" in result.failures[0]
        )
        assert [listed.path for listed in read(due_lists, DAY)] == list(missing)
        missing.clear()
        assert not workspace.labels.sync(f"{url}/raw").failures
    assert read(due_lists, DAY) == []


def test_a_pack_s_header_applies_to_its_tags(workspace, tmp_path, read):
    pack = f"""
        actor: okex
        currency: ETH
        lastmod: 2022-11-15
        tags: [{{address: {A}}}, {{address: {B}, currency: MATIC}}]
    """
    workspace.labels.sync(write_mirror(tmp_path, {"okx": pack}))
    stops = read(load_stops)
    assert stops[raw(1)] == (StopLabel("exchange", "OKX reserve wallet", "OKX", "exchange"),)
    assert raw(2) not in stops


@needs_shared
def test_the_real_lists(workspace, read):
    assert not workspace.labels.sync(SHARED / "data/labels").failures
    assert [len(workspace.labels.seeds(n)) for n in (3, 2)] == [383, 3080]
    assert {s.source: s.flagged for s in workspace.labels.sources() if s.flagged} == {
        "etherscan": 7275,
        "cryptoscamdb": 2980,
        "mew": 629,
        "scamsniffer": 2530,
        "ofac": 97,
        "blocksec": 8051,
        "poison-hunter": 5890,
    }
    stops = read(load_stops)
    expected = {
        "0x28c6c06298d514db089934071355e5743bf21d60": [("exchange", "Binance")],
        "0xc098b2a3aa256d2140208c3de6543aaef5cd3a94": [("exchange", "FTX")],
        "0xa160cdab225685da1d56aa342ad8841c3b53f291": [("mixer", "Tornado Cash")],
        "0xb8c77482e45f1f44de1745f52c74426c631bdd52": [("token", "Binance")],
        "0x8589427373d6d84e98730d7795d8f6f8731fda16": [],  # Tornado's donations
    }
    for text, kinds in expected.items():
        assert [(s.kind, s.owner) for s in stops.get(parse_address(text), ())] == kinds


def test_a_mirror_that_lacks_its_scheme_is_not_repeated(workspace):
    with pytest.raises(InputError, match="neither a folder") as refusal:
        workspace.labels.sync("host/raw?token=SECRET")
    assert "SECRET" not in str(refusal.value)


@pytest.mark.parametrize("listed", [A, f"[{A}, 1Bitcoin]", f"{{ETH: {A}}}", f"{{ETH: [{A}]}}"])
def test_a_site_s_one_address_need_not_stand_in_a_list(listed):
    body = f"- name: a.example\n  addresses: {listed}\n- name: b.example\n  addresses:\n"
    assert [entry.address for entry in scam_sites(body.encode())] == [A]
