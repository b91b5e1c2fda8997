import pytest

from benchmarks.replay import EVERYTHING, LABELS, replay
from scamgraph import Workspace


@pytest.fixture(scope="module")
def mainnet():
    with replay(*EVERYTHING) as running:
        yield running


@pytest.fixture
def open_workspace(mainnet, new_database):
    """Each has an empty database. The replay is put back as it was."""
    head, opened = mainnet.control(reset=1)["head"], []

    def open_one():
        urls = {"explorer": mainnet.url, "price_url": mainnet.prices, "label_mirror": LABELS}
        opened.append(Workspace(database_url=new_database(), **urls))
        return opened[-1]

    yield open_one
    mainnet.control(head=head, faults=0, dead="")
    for workspace in opened:
        workspace.close()
