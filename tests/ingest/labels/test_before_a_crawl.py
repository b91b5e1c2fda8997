import pytest

from ingest.errors import InputError, ScamgraphError
from tests.ingest.labels.services import address, dune_wallets, list_path, serve, write_mirror
from tests.support.world import hexed, nodes_of, pay

SCAMS = [address(number) for number in range(20)]
LISTS = {
    "phish-hack": SCAMS,
    "darklist": SCAMS,
    "scamsniffer": SCAMS,
    "exchange/all": [{"address": hexed("kraken"), "nameTag": "Kraken 1"}],
}


@pytest.fixture
def mirror(world, tmp_path):
    world.set_chain([pay(1, "seed", "casino", 10**18), pay(2, "casino", "gambler", 10**18)])
    return write_mirror(tmp_path / "mirror", LISTS)


def crawl(world, mirror, **settings):
    workspace = world.workspace(**{"no_sync": False, "label_mirror": mirror} | settings)
    return workspace.crawl([hexed("seed")], strategy="flow")


@pytest.mark.parametrize("part", ["combinedAccount", "cex_evms"])
def test_no_crawl_without_a_list_of_stops_that_failed(world, mirror, part):
    (mirror / list_path(part)).write_text("<html>")
    with pytest.raises(ScamgraphError, match=f"{part}.*through exchanges.*LEAVE_OUT="):
        crawl(world, mirror)
    assert world.workspace().graphs() == []
    assert crawl(world, mirror, leave_out="etherscan-labels,dune").complete


@pytest.mark.parametrize("part", ["safe.csv", "bridges_ethereum"])
def test_a_list_of_contracts_that_failed_is_named_and_the_crawl_goes_on(
    world, mirror, caplog, part
):
    (mirror / list_path(part)).write_text("<html>")
    assert crawl(world, mirror).complete and part in caplog.text


def test_no_crawl_if_the_mirror_has_no_list_of_stops_for_the_chain(world, mirror):
    world.workspace().store.claim_chain(42161, "a test")
    with pytest.raises(ScamgraphError, match=r"mirror lacks it.*through exchanges"):
        crawl(world, mirror)


def test_a_mirror_without_an_optional_list_is_asked_once_and_not_blamed(world, mirror, caplog):
    asked = []

    def answer(path, _query):
        asked.append(path)
        file = mirror / path[1:]
        return (200, file.read_bytes()) if file.exists() else (404, b"")

    with serve(answer) as url:
        assert crawl(world, url).complete and crawl(world, url).complete
    assert len(asked) == len(set(asked))
    assert "list" not in caplog.text


def test_a_database_that_lacks_a_list_fetches_it_on_its_next_crawl(world, mirror):
    assert "gambler" in nodes_of(crawl(world, mirror), "role")
    world.sql("DELETE FROM label_lists WHERE synced_at IS NULL")  # as an earlier release left it
    write_mirror(mirror, LISTS | {"cex_evms": dune_wallets((hexed("casino"), "Roobet", "Roobet"))})
    assert nodes_of(crawl(world, mirror), "owner") == {"seed": None, "casino": "Roobet"}


def test_seeds_are_never_dropped_without_a_word(world, mirror, caplog):
    workspace = world.workspace(no_sync=False, label_mirror=mirror)
    workspace.labels.sync()
    write_mirror(mirror, LISTS | {"darklist": SCAMS[:11]})
    workspace.refresh()
    assert "shrank from 20 to 11" in caplog.text and len(workspace.labels.seeds()) == 20
    write_mirror(mirror, LISTS | {"darklist": SCAMS[1:]})
    workspace.refresh()
    assert f"drop 1 consensus seed: {SCAMS[0]}" in caplog.text


def test_a_refresh_in_which_every_list_fails_is_not_complete(world, mirror, tmp_path):
    crawl(world, mirror)
    (tmp_path / "empty").mkdir()
    settings = {"SCAMGRAPH_NO_SYNC": "0", "SCAMGRAPH_LABEL_MIRROR": str(tmp_path / "empty")}
    failed = world.run("refresh", **settings)
    assert failed.returncode == 3 and "could not be updated" in failed.stderr
    assert world.workspace().status().runs[0].outcome == "incomplete"


def test_a_graph_of_one_source_follows_that_list(world, mirror):
    write_mirror(mirror, LISTS | {"operator_accounts": hexed("seed")})
    workspace = world.workspace(no_sync=False, label_mirror=mirror)
    graph = workspace.crawl(source="BlockSec")
    assert (graph.name, nodes_of(graph, "role")["seed"], graph.summary.seeds) == (
        "blocksec",
        "seed",
        1,
    )
    write_mirror(mirror, LISTS | {"operator_accounts": f"{hexed('seed')}\n{hexed('new')}"})
    workspace.refresh()
    assert nodes_of(workspace.graph("blocksec"), "role")["new"] == "seed"
    with pytest.raises(InputError, match="These do: blocksec"):
        workspace.crawl(source="dune")
    with pytest.raises(InputError, match="name none"):
        workspace.crawl([hexed("seed")], source="blocksec")
