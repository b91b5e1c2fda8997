"""Who is let in, and what a GET may do."""

import re
import signal

import httpx
import psutil
import pytest

from ingest.errors import InputError
from tests.scamgraph.web.cases import THEFT, crawl_theft
from tests.support.world import hexed, start

VALUES = {
    "name": "theft",
    "address": hexed("mule"),
    "seed": hexed("seed"),
    "target": hexed("deposit"),
    "outcome": "small",
    "position": 2,
    "tx_hash": "0x" + THEFT[0].tx_hash.hex(),
}


def every_route(client):
    paths = client.get("/openapi.json").json()["paths"]
    listed = [(method.upper(), path.format(**VALUES)) for path in paths for method in paths[path]]
    return listed + [("GET", path) for path in ("/", "/docs", "/docs/swagger-ui.css")]


def test_every_route_refuses_no_token_a_wrong_host_and_a_foreign_origin(world, server, client):
    crawl_theft(world)
    refused = [
        ({"Authorization": ""}, 401),
        ({"Authorization": f"Bearer {server.token[:-1]}"}, 401),
        ({"Authorization": "Bearer é".encode()}, 401),
        ({"Host": f"rebound.example:{server.port}"}, 403),
        ({"Host": "127.0.0.1"}, 403),
        ({"Origin": "https://other.example"}, 403),
        ({"Origin": "http://127.0.0.1"}, 403),
        ({"Origin": "null"}, 403),
    ]
    for method, path in [*every_route(client), ("GET", "/openapi.json"), ("OPTIONS", "/")]:
        for headers, status in refused:
            reply = client.request(method, path, headers=headers)
            assert (reply.status_code, list(reply.json())) == (status, ["detail"]), (path, headers)
    assert client.get("/api/status").json()["job"] is None
    own = f"localhost:{server.port}"
    reply = client.get("/", headers={"Host": own, "Origin": f"http://{own}"})
    assert (reply.status_code, reply.headers["X-Frame-Options"]) == (200, "DENY")
    assert server.token not in reply.text


def test_no_get_writes_or_fetches(world, client):
    crawl_theft(world)
    query = {"q": "thief", "address": hexed("mule"), "list": "seeds", "side": "payers"}
    query |= {"kind": "exchange", "owner": "Acorn", "subject": "Acorn"}
    query |= {"source": hexed("seed"), "target": hexed("mule")}
    tables = world.sql("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")
    rows = " UNION ALL ".join(f"SELECT '{name}', ctid::text FROM {name}" for (name,) in tables)
    before = sorted(world.sql(rows)), len(world.queries)
    for method, path in every_route(client):
        assert method != "GET" or client.get(path, params=query).status_code == 200, path
    assert client.get("/api/traces").status_code == 405
    assert (sorted(world.sql(rows)), len(world.queries)) == before


def test_a_bad_port_or_graph_gets_one_line(world, server):
    workspace = world.workspace()
    with pytest.raises(InputError, match=f"port {server.port}: address already in use"):
        workspace.serve(port=server.port)
    with pytest.raises(InputError, match="no port"):
        workspace.serve(port=70_000)
    with pytest.raises(InputError, match="no graph"):
        workspace.serve("mistyped")


def test_the_command_prints_its_link_listens_on_loopback_and_ends_on_a_signal(world):
    with start("serve", SCAMGRAPH_DATABASE_URL=world.database_url) as process:
        try:
            url = process.stdout.readline().strip()
            assert re.fullmatch(r"http://127\.0\.0\.1:\d+/\?token=[\w-]{32}", url)
            assert "Start a trace" in httpx.get(url, trust_env=False, timeout=60).text
            sockets = psutil.Process(process.pid).net_connections()
            assert [s.laddr.ip for s in sockets if s.status == "LISTEN"] == ["127.0.0.1"]
            process.send_signal(signal.SIGINT)
            assert "Traceback" not in process.communicate(timeout=30)[1]
        finally:
            process.kill()
