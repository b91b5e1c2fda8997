from benchmarks.classify import UPBIT_MULES, precision_of_the_rest
from benchmarks.replay import UPBIT
from tests.support.shared_data import needs_shared

pytestmark = needs_shared


def test_upbit_from_its_seed_and_from_a_tenth_of_its_mules(open_workspace):
    graph = open_workspace().crawl(UPBIT)
    rows = graph.classify().rows
    largest = sorted(rows, key=lambda row: -(row.traced_usd or 0))[:3]
    assert max(row.rank for row in largest) <= 10
    found = precision_of_the_rest(graph, set(UPBIT_MULES.read_text().lower().split()), draw=0)
    assert found["classify"] >= 0.95 > found["traced_dollars"]
