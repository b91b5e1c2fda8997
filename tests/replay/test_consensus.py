from tests.support.shared_data import needs_shared

pytestmark = needs_shared


def test_the_consensus_seeds_whole_again_and_in_pieces(open_workspace, mainnet, tmp_path):
    head = mainnet.control()["head"] - 500
    mainnet.control(head=head)
    workspace = open_workspace()
    whole = workspace.crawl()
    assert (whole.complete, whole.summary.seeds) == (True, 383)
    mainnet.control(reset=1)
    assert workspace.crawl().calls <= 6  # for the head, and to know the chain again
    assert mainnet.control()["addresses"] == 0
    whole.export(tmp_path / "whole")

    workspace, calls = open_workspace(), 0
    for piece in range(1, 20):
        graph = workspace.crawl(max_calls=whole.calls // 5)
        calls += graph.calls
        if graph.complete:
            break
        mainnet.control(head=head + 20 * piece)
    assert piece >= 5
    assert calls <= 1.02 * whole.calls  # each run opens anew, and leaves some reads half done
    graph.export(tmp_path / "pieces")
    for name in ("edges.csv", "nodes.csv"):
        assert (tmp_path / "pieces" / name).read_bytes() == (tmp_path / "whole" / name).read_bytes()
