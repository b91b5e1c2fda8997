import pytest

from tests.graphgen.test_patterns import Chain


@pytest.fixture
def chain():
    return Chain()
