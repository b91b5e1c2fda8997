from benchmarks.replay import CHAIN, RONIN, UPBIT
from tests.support.shared_data import needs_shared

pytestmark = needs_shared

KUCOIN = "0xeb31973e0febf3e3d7058234a5ebbae1ab4b8c23"


def exits(graph):
    return {
        one.owner for one in graph.summary.exits if one.totals and float(one.totals[0].traced) > 100
    }


def test_upbit_ronin_and_kucoin(open_workspace):
    mules = set((CHAIN / "upbit-mules.txt").read_text().lower().split())
    workspace = open_workspace()
    nodes = workspace.crawl(UPBIT, stop_at="exchange,mixer", kinds="normal").nodes()
    assert len(mules & set(nodes["address"])) >= 800
    assert len(nodes) < 3_000

    nodes = workspace.crawl(UPBIT).nodes()
    assert len(mules & set(nodes["address"])) >= 800
    assert not mules & set(nodes.filter(stop="hub")["address"])

    assert exits(workspace.crawl(RONIN, kinds="normal")) >= {"FTX", "Huobi"}
    assert "Tornado Cash" in exits(workspace.crawl(KUCOIN, kinds="normal"))


def test_a_refresh_from_an_earlier_head_equals_a_fresh_crawl(open_workspace, mainnet):
    fresh, head = open_workspace().crawl(UPBIT, kinds="normal"), mainnet.control()["head"]
    workspace = open_workspace()
    mainnet.control(head=9_400_000)
    assert workspace.crawl(UPBIT, kinds="normal").summary.edges < fresh.summary.edges
    mainnet.control(head=head)
    (refreshed,) = workspace.refresh().graphs
    assert refreshed.graph.edges(exact=True).equals(fresh.edges(exact=True))
    assert refreshed.graph.nodes(features=True).equals(fresh.nodes(features=True))
