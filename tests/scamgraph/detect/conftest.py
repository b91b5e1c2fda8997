import pytest
from threadpoolctl import threadpool_limits

from scamgraph.api.workspace import Workspace
from tests.scamgraph.detect.made_up import population, write_files
from tests.scamgraph.detect.story import tell


@pytest.fixture(autouse=True)
def one_thread():
    """On inputs this small, threads only wait for each other."""
    with threadpool_limits(1):
        yield


@pytest.fixture
def crawled(world):
    tell(world)
    workspace = world.workspace()
    workspace.crawl(min_sources=2)
    return workspace


@pytest.fixture
def imported(database_url, tmp_path):
    """An offline workspace that holds a made-up population, and the file of its labels."""
    transfers, labels = write_files(tmp_path, *population())
    with Workspace(database_url=database_url, offline=True) as workspace:
        workspace.import_files(transfers, complete_for=labels)
        yield workspace, labels
