"""An investigator's addresses go to nobody unannounced."""

import logging
from urllib.parse import urlsplit

import pytest

from scamgraph import InputError
from scamgraph.settings import Settings
from tests.support.world import hexed, run

KEY = "SECRETKEY1234567890"


@pytest.mark.parametrize("value", ["", " "])
@pytest.mark.parametrize(
    "variable",
    [
        "SCAMGRAPH_EXPLORER",
        "SCAMGRAPH_RPC",
        "ETH_RPC_URL",
        "ETHERSCAN_API_KEY",
        "SCAMGRAPH_PRICE_URL",
        "SCAMGRAPH_LABEL_MIRROR",
    ],
)
def test_an_empty_variable_is_refused_where_a_default_would_be_asked(
    world, monkeypatch, variable, value
):
    monkeypatch.setattr("scamgraph.jobs.labels.sync_labels", pytest.fail)
    monkeypatch.setattr("ingest.prices.service.PriceService", pytest.fail)
    monkeypatch.setattr("scamgraph.settings.ETHERSCAN_URL", world.url)
    monkeypatch.setenv(variable, value)
    workspace = world.workspace(explorer=None, default_explorer=world.url, no_sync=False)
    with pytest.raises(InputError, match="is given but empty"):
        workspace.crawl(hexed("seed"))
    assert world.queries == []
    assert workspace.status().graphs == []


def test_an_empty_variable_that_changes_nothing_is_let_be(world, monkeypatch, tmp_path):
    for variable in ("ETH_RPC_URL", "ETHERSCAN_API_KEY", "SCAMGRAPH_RATE", "SCAMGRAPH_EXPLORER"):
        monkeypatch.setenv(variable, "")
    assert world.crawl().complete
    (tmp_path / "config.toml").write_text(f'explorer = "{world.url}"')
    assert Settings.load(home=tmp_path).providers.explorers == [world.url]


def test_an_empty_explorer_does_not_give_way_to_a_key(monkeypatch):
    monkeypatch.setenv("SCAMGRAPH_EXPLORER", "")
    with pytest.raises(InputError, match="SCAMGRAPH_EXPLORER is given but empty"):
        _ = Settings.load(etherscan_api_key=KEY).providers


def test_the_command_names_the_empty_variable(world):
    urls = {"SCAMGRAPH_DATABASE_URL": world.database_url, "SCAMGRAPH_DEFAULT_EXPLORER": world.url}
    done = run("crawl", "--seeds", hexed("seed"), SCAMGRAPH_EXPLORER="", **urls)
    assert (done.returncode, "SCAMGRAPH_EXPLORER is" in done.stderr, world.queries) == (2, True, [])


def test_a_run_says_whom_it_will_ask_before_the_first_call(world, caplog):
    caplog.set_level(logging.INFO, "scamgraph")
    said = []
    world.meddle = lambda query: said.append(caplog.text)
    workspace = world.priced(explorer=f"{world.url}?apikey={KEY}")
    workspace.crawl(hexed("seed"))
    workspace.crawl(hexed("seed"))
    host = urlsplit(world.url).netloc
    assert f"{host} about the addresses; {host} for the prices" in said[0]
    assert KEY not in caplog.text and caplog.text.count("Whom this may ask") == 1
