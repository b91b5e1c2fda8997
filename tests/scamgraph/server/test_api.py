"""The JSON API."""

import threading
import time

from scamgraph.jobs import growing
from tests.scamgraph.web.cases import crawl_theft
from tests.support.world import hexed


def ended(client):
    while (job := client.get("/api/status").json()["job"])["is_running"]:
        time.sleep(0.02)
    return job


def test_a_trace_in_rounds_equals_a_crawl_and_keeps_to_its_calls(world, client, monkeypatch):
    monkeypatch.setattr(growing, "FIRST_ROUND_CALLS", 2)
    whole = crawl_theft(world).edges(exact=True)
    world.sql("TRUNCATE transfers, coverage")
    world.queries.clear()
    client.post("/api/traces", json={"seeds": [hexed("seed")], "max_calls": 16})
    job = ended(client)
    assert job["result"] == "Done, in 16 calls. The graph is incomplete."
    assert len(world.queries) == 16
    problems = world.workspace().graph(job["graph"]).summary.problems
    assert [each.reason for each in problems] == ["The budget of 16 calls is spent."]
    assert client.post("/api/traces", json={"seeds": [hexed("seed")]}).status_code == 202
    graph = world.workspace().graph(ended(client)["graph"])
    assert graph.complete
    assert graph.edges(exact=True).equals(whole)


def test_one_job_runs_at_a_time_and_can_be_stopped(world, client):
    crawl_theft(world, max_calls=4)
    going_on = threading.Event()
    world.meddle = lambda query: not going_on.wait(60)
    client.post("/api/graphs/theft/crawl")
    assert client.post("/api/traces", json={"seeds": [hexed("mule")]}).status_code == 409
    client.delete("/api/job")
    going_on.set()
    assert ended(client)["result"].startswith("Stopped")
    assert not world.workspace().graph().complete
    client.post("/api/graphs/theft/crawl")
    assert ended(client)["result"].startswith("Done")


def test_a_page_past_the_last_match_still_gives_their_number(world, client):
    crawl_theft(world)
    found = client.get("/api/graphs/theft/search", params={"q": hexed("seed"), "skip": 1})
    assert found.json() == {"items": [], "total": 1}


def test_bad_input_gets_one_line(world, client, tmp_path):
    crawl_theft(world)
    (seeds := tmp_path / "seeds.txt").write_text(hexed("seed"))
    for path, said in {
        "/?graph=mistyped": "no graph 'mistyped'",
        "/api/graphs/theft/addresses/0x12": "not an address",
        f"/api/graphs/theft/addresses/{hexed('nobody')}": "not in the graph",
        "/api/graphs/theft/transactions/0x12": "not a hash",
        "/api/graphs/theft/search?q=a&limit=0": "limit: ",
        "/api/graphs/theft/search?q=%00": "NUL",
        "/api/graphs/theft%00/marks": "NUL",
        "/api/graphs/theft/lists?list=none": "no list",
    }.items():
        reply = client.get(path)
        assert (reply.status_code, said in reply.json()["detail"]) == (400, True), reply.text
    for body, said in {
        f'{{"seeds": ["{seeds}"]}}': "neither an address",
        '{"seeds": []}': "seeds: ",
        "{": "JSON",
        "[" * 100_000: "nested",
        " " * 1_000_001: "at most",
    }.items():
        reply = client.post(
            "/api/traces", content=body, headers={"Content-Type": "application/json"}
        )
        assert reply.is_client_error
        assert said in reply.json()["detail"]
    client.post("/api/traces", json={"seeds": ["0x" + "1" * 64]})
    assert "is not in the store" in ended(client)["result"]


def test_a_mark_that_cannot_be_made_starts_no_job(world, client):
    crawl_theft(world)
    for method, graph, name, said in [
        ("PUT", "mistyped", "mule", "no graph 'mistyped'"),
        ("PUT", "theft", "nobody", "not in the graph"),
        ("DELETE", "theft", "mule", "has no mark"),
    ]:
        path = f"/api/graphs/{graph}/marks/{hexed(name)}"
        reply = client.request(method, path, json={"kind": "stop"})
        assert (reply.status_code, said in reply.json()["detail"]) == (400, True), reply.text
    assert client.get("/api/status").json()["job"] is None
