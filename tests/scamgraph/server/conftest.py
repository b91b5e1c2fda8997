import httpx
import pytest


@pytest.fixture
def server(world):
    with world.workspace().serve() as server:
        yield server


@pytest.fixture
def client(server):
    """It has the token."""
    headers = {"Authorization": f"Bearer {server.token}"}
    base = f"http://127.0.0.1:{server.port}"
    with httpx.Client(base_url=base, headers=headers, timeout=60, trust_env=False) as client:
        yield client
