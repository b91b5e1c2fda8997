import pytest

from scamgraph import Workspace


@pytest.fixture
def workspace(database_url):
    with Workspace(database_url=database_url) as workspace:
        yield workspace


@pytest.fixture
def read(workspace):
    """Calls one of the functions that take a connection."""

    def read(function, *arguments):
        with workspace.store.transaction() as db:
            return function(db, *arguments)

    return read
