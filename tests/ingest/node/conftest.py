import json
from functools import cache

import pytest

from tests.ingest.node.anvil import running_anvil
from tests.ingest.node.gateway import Gateway
from tests.ingest.node.story import Story


@pytest.fixture(scope="session")
def story(tmp_path_factory):
    """A chain that no test changes."""
    with running_anvil(tmp_path_factory.mktemp("anvil")) as anvil:
        yield Story(anvil)


@pytest.fixture
def anvil(tmp_path):
    """An empty chain of the test's own."""
    with running_anvil(tmp_path) as anvil:
        yield anvil


@pytest.fixture(scope="session")
def story_answers(story):
    @cache
    def remembered(request):
        return json.dumps(story.anvil.answer(json.loads(request)))

    return lambda request: json.loads(remembered(json.dumps(request | {"id": 1})))


@pytest.fixture
def gateway(request):
    """Opens gateways to the story's chain, or to another `upstream`."""

    def open_gateway(*, upstream=None, **behaviour):
        opened = Gateway(upstream or request.getfixturevalue("story_answers"), **behaviour)
        request.addfinalizer(opened.close)
        return opened

    return open_gateway
