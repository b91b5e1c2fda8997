import logging

import pytest
from sqlalchemy import text

from ingest.errors import InputError
from ingest.labels import services as services_module
from ingest.labels.consensus import consensus
from ingest.labels.label import Label
from ingest.labels.stops import load_stops
from ingest.labels.writer import replace_labels
from ingest.store.imports import NewImport
from ingest.transfer import ETH, Kind, Transfer
from scamgraph import Workspace
from tests.ingest.labels.services import LabelServices, address, raw, serve, service_settings

SHORT, FAR, BUSY = 9, 1, 5  # listed by two sources, by one, and by none
PHISH = ("Fake_Phishing1", ["phish-hack"])
KEYS = {f"{name}_api_key": f"{name}-SECRET" for name in ("etherscan", "blockscout", "ethplorer")}


@pytest.fixture
def services():
    return LabelServices()


@pytest.fixture
def check(workspace, database_url, services, monkeypatch):
    with workspace.store.transaction() as db:
        replace_labels(db, "a", "a", [Label(raw(SHORT), "scam"), Label(raw(FAR), "scam")])
        replace_labels(db, "b", "b", [Label(raw(SHORT), "scam")])
        paid = Transfer(1, 1, bytes(32), Kind.NORMAL, raw(FAR), raw(BUSY), ETH, 1)
        NewImport(db).add_file("paid", b"", [(0, paid)])

    with serve(services) as url:
        urls = service_settings(url)
        for service, local in zip(services_module.SERVICES, urls.values(), strict=True):
            monkeypatch.setattr(service, "public_url", local)

        def check(named=tuple(urls), keys=KEYS, **options):
            settings = {name: urls[name] for name in named} | keys
            with Workspace(database_url=database_url, rate=1000, **settings) as own:
                return own.labels.check(**options)

        yield check


@pytest.mark.parametrize("service", ["etherscan", "blockscout", "ethplorer"])
def test_each_service_lifts_two_votes_to_three_and_finds_stops(check, services, read, service):
    services.tags[service] = {address(SHORT): PHISH, address(BUSY): ("Harbor 2", ["exchange"])}
    result = check()
    assert result.complete and result.new_seeds == [address(SHORT)]
    assert read(load_stops)[raw(BUSY)][0].kind == "exchange"


def test_etherscan_and_blockscout_together_are_one_vote(check, services, read):
    services.tags["etherscan"] = services.tags["blockscout"] = {address(FAR): PHISH}
    assert check().new_seeds == []
    assert read(consensus, 2)[raw(FAR)] == ["a", "etherscan"]


def test_it_starts_one_vote_short_and_resumes(check, services):
    first = check(services=["ethplorer"], max_calls=1)
    assert [asked for _, asked, _ in services.calls] == [[address(SHORT)]]
    assert (first.complete, first.services[0].remaining, first.services[0].failed) == (
        False,
        2,
        False,
    )
    assert check(services=["ethplorer"]).complete and check(services=["ethplorer"]).complete
    assert len(services.calls) == 3


def test_a_withdrawn_tag_is_noticed_when_the_answer_is_old(check, services, read):
    services.tags["etherscan"] = {address(SHORT): PHISH}
    check()
    services.tags["etherscan"] = {}
    read(lambda db: db.execute(text("UPDATE label_checks SET checked_at = '2020-01-01'")))
    assert list(read(consensus, 3)) == [raw(SHORT)]
    check()
    assert read(consensus, 3) == {}


def test_a_key_goes_only_to_its_service_and_into_no_message(check, services, caplog):
    caplog.set_level(logging.INFO)
    refusal = {"status": "0", "message": "NOTOK", "result": "Invalid API Key etherscan-SECRET"}
    services.refusals["etherscan"] = [(200, refusal)]
    result = check()
    for service, _, query in services.calls:
        assert [value for value in query.values() if "SECRET" in value] == [f"{service}-SECRET"]
    assert result.services[0].failed and "Invalid API Key" in result.services[0].problem
    assert "SECRET" not in f"{result} {caplog.text}"


@pytest.mark.parametrize(
    ("options", "asked"),
    [
        ({"named": ["metadata_url"]}, {"blockscout"}),
        ({"services": ["etherscan"]}, {"etherscan"}),
        ({"named": [], "keys": {}}, {"ethplorer"}),
        ({"named": []}, {"etherscan", "blockscout", "ethplorer"}),
    ],
)
def test_only_named_services_are_asked(check, services, options, asked):
    check(**options)
    assert {service for service, _, _ in services.calls} == asked


def test_a_service_without_its_key_is_an_input_error(check):
    with pytest.raises(InputError, match="BLOCKSCOUT_API_KEY"):
        check(named=[], keys={}, services=["blockscout"])


def _notok(reason):
    return 200, {"status": "0", "message": "NOTOK", "result": reason}


def test_passing_refusals_are_never_taken_for_no_tags(check, services):
    services.refusals = {
        "etherscan": [_notok("Max calls per sec rate limit reached (2/sec)"), (200, b"<html>")],
        "blockscout": [(502, {"error": "x", "source": "upstream"}), (200, {"error": "busy"})],
        "ethplorer": [(429, {"error": {"code": 1, "message": "Limit exceeded"}}), (200, {})],
    }
    services.tags = dict.fromkeys(services.tags, {address(SHORT): PHISH})  # noqa: RUF024
    result = check(addresses=[address(SHORT)])
    assert [(report.votes, report.problem) for report in result.services] == [(1, None)] * 3


@pytest.mark.parametrize(
    ("service", "refusal", "words", "failed"),
    [
        (
            "etherscan",
            _notok("Sorry, it looks like you are trying to access an API Pro endpoint."),
            "Pro Plus",
            True,
        ),
        ("etherscan", _notok("Max daily rate limit reached."), "come back after", False),
        ("blockscout", (402, {"error": "Proceed with API key"}), "key is missing", True),
        ("ethplorer", (401, {"error": {"code": 1, "message": "Invalid API key"}}), "api key", True),
    ],
)
def test_a_lasting_refusal_ends_the_service_at_once(
    check, services, service, refusal, words, failed
):
    services.refusals[service] = [refusal] * 5
    (report,) = check(services=[service]).services
    assert words in report.problem
    assert (report.failed, report.remaining, len(services.calls)) == (failed, 3, 1)


def test_a_token_s_trade_does_not_make_it_an_exchange(check, services, read):
    info = {"address": address(BUSY), "publicTags": ["Exchange"], "tokenInfo": {"symbol": "X"}}
    services.refusals["ethplorer"] = [(200, info)]
    assert check(addresses=[address(BUSY)], services=["ethplorer"]).complete
    assert raw(BUSY) not in read(load_stops)
