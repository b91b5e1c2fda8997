import pytest

from ingest.address import to_hex
from ingest.errors import InputError
from ingest.transfer import Kind
from tests.graphgen.across.test_one_case import exported
from tests.support.chains import ARBITRUM, MAINNET, ended, exits
from tests.support.world import hexed


@pytest.fixture
def mixed(chains):
    """Two deposits of ten coins, of which the withdrawals reach an exchange."""
    chains.label(MAINNET, "mixer", pool="Fog")
    chains.label(MAINNET, "exchange", acorn="Acorn")
    chains.pay(MAINNET, 1, "victim", "seed", 20)
    chains.pay(MAINNET, 2, "seed", "mule", 20)
    deposits = [chains.pay(MAINNET, block, "mule", "pool", 10) for block in (3, 4)]
    chains.pay(MAINNET, 5, "employer", "out", 5)
    for block in (50, 51):
        chains.pay(MAINNET, block, "pool", "out", 9.9, kind=Kind.INTERNAL)
    chains.pay(MAINNET, 60, "out", "acorn", 12.4)
    return [to_hex(row.tx_hash) for row in deposits]


def test_a_link_carries_money_through_a_mixer_and_its_removal_restores_the_bytes(
    chains, mixed, tmp_path
):
    graph = chains.crawl()
    before = exported(graph, tmp_path / "before")
    graph.link(hexed("mule"), hexed("out"), note="The same gas price")
    assert graph.complete and ended(graph) == {"exchange": 10, "held": 10}
    linked = exported(graph, tmp_path / "linked")
    assert exported(chains.crawl(refetch=True), tmp_path / "again") == linked
    letter = next(f for f in graph.evidence("Acorn", tmp_path / "letter") if f.suffix == ".html")
    assert "a link of our own" in letter.read_text() and "gas price" not in letter.read_text()
    assert not chains.workspace().events()

    assert exported(graph.unlink(hexed("mule")), tmp_path / "after") == before
    graph.remove()
    fresh = chains.crawl().link(hexed("mule"), hexed("out"))
    assert exported(fresh, tmp_path / "fresh") == linked


def test_a_link_carries_no_more_than_went_in_nor_than_came_out(chains, mixed):
    chains.pay(MAINNET, 70, "pool", "small", 4, kind=Kind.INTERNAL)
    chains.pay(MAINNET, 71, "pool", "large", 100, kind=Kind.INTERNAL)
    graph = chains.crawl().link(mixed[0], hexed("small"))
    assert ended(graph) == {"mixer": 16, "held": 4}
    graph.unlink(mixed[0]).link(mixed[1], hexed("large"))
    assert graph.outcomes().filter(outcome="held").select("amount", "usd").rows() == [
        ("10", 20_000)
    ]


def test_a_withdrawal_s_hash_means_its_recipient_and_not_its_relayer(chains, mixed):
    call = chains.pay(MAINNET, 70, "relayer", "pool", 0, tx=1)
    chains.pay(MAINNET, 70, "pool", "fresh", 9.9, kind=Kind.INTERNAL, tx=1)
    chains.pay(MAINNET, 70, "pool", "relayer", 0.1, kind=Kind.INTERNAL, tx=1)
    graph = chains.crawl().link(mixed[0], to_hex(call.tx_hash))
    assert [one.address for one in graph.summary.held] == [hexed("fresh")]
    assert ended(graph) == {"mixer": 10, "held": 10}


def test_a_swapper_s_payout_is_linked_on_another_chain(chains):
    chains.label(MAINNET, "instant swapper", swapper="Quick")
    chains.label(ARBITRUM, "exchange", birch="Birch")
    chains.pay(MAINNET, 1, "victim", "seed", 20)
    paid = chains.pay(MAINNET, 2, "seed", "swapper", 20)
    chains.pay(ARBITRUM, 9, "desk", "out", 19.8)
    chains.pay(ARBITRUM, 20, "out", "birch", 9.9)
    chains.crawl()
    result = chains.run("link", to_hex(paid.tx_hash).upper(), f"Arbitrum:{hexed('out')}")
    assert result.returncode == 0, result.stderr
    graph = chains.workspace().graph()
    assert ended(graph) == {"exchange": 10, "held": 10} and exits(graph) == {
        ("arbitrum", "Birch"): 10
    }
    assert f"arbitrum:{hexed('out')} (1 transfer)" in chains.run("links").stdout


def test_a_link_that_fits_nothing_is_refused_and_changes_nothing(chains, mixed):
    graph = chains.crawl()
    for source, target, reason in (
        ("0x12", hexed("out"), "no end of a link"),
        (hexed("mule").replace("0x", "12"), hexed("out"), "no end of a link"),
        ("mule.eth", hexed("out"), "is an ENS name"),
        (hexed("out"), hexed("acorn"), "No traced money"),
        (hexed("mule"), hexed("nobody"), "no receipt on mainnet"),
        (hexed("mule"), f"polygon:{hexed('out')}", "No configured provider serves polygon"),
    ):
        with pytest.raises(InputError, match=reason):
            graph.link(source, target)
    with pytest.raises(InputError, match="has no link"):
        graph.unlink(hexed("mule"))
    assert graph.complete and not graph.links()


def test_a_link_cannot_trace_a_transfer_a_second_time(chains, mixed):
    chains.pay(MAINNET, 7, "victim", "seed", 10)
    paid = chains.pay(MAINNET, 8, "seed", "acorn", 10)
    with pytest.raises(InputError, match="not traced already"):
        chains.crawl().link(mixed[0], to_hex(paid.tx_hash))
