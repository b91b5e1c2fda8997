from types import SimpleNamespace

from scamgraph.cli.detect_text import print_scores


def test_with_nothing_to_rank_it_says_what_to_do(capsys):
    print_scores(SimpleNamespace(scores=[], as_of_block=None), 25)
    assert "crawl again with --max-hops 2" in capsys.readouterr().out
