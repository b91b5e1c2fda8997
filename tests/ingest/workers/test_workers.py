import asyncio
import json
import os
import shutil
import signal
import subprocess
import sysconfig
import threading
import time
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from ingest.errors import BudgetSpentError
from ingest.fetch.workers import dispatcher
from ingest.fetch.workers.queue import SCHEMA
from ingest.fetch.workers.remote import open_remote
from ingest.store.database import Store
from scamgraph import ProviderError
from scamgraph.settings import Settings
from tests.support.world import hexed, pay, start

FAN = [pay(1, "seed", f"m{n}") for n in range(40)] + [pay(2, f"m{n}", f"e{n}") for n in range(40)]
ROOT = Path(__file__).parents[3]


@contextmanager
def workers(world, *url_endings):
    database = {"SCAMGRAPH_DATABASE_URL": world.database_url}
    processes = [start("worker", "--explorer", world.url + end, **database) for end in url_endings]
    try:
        for process in processes:
            assert "Taking jobs" in process.stderr.readline()
        yield processes
    finally:
        for process in processes:
            process.kill()
            process.communicate()


def crawl_by_workers(world, **options):
    """The coordinator's own explorer is nowhere."""
    workspace = world.workspace(explorer="http://127.0.0.1:9/api")
    return workspace.crawl(hexed("seed"), distributed=True, **options)


def test_a_killed_workers_jobs_are_taken_over_and_no_key_enters_the_queue(world, new_database):
    world.set_chain(FAN)
    alone = world.workspace(database_url=new_database()).crawl(hexed("seed"))
    queue, killed = [], threading.Event()
    with workers(world, "?apikey=FIRSTKEY#rate=40", "?apikey=OTHERKEY#rate=40") as (first, _):

        def kill_in_mid_job(query):
            if query["apikey"] == "FIRSTKEY" and len(world.queries) > 320 and not killed.is_set():
                killed.set()
                queue.extend(world.sql(f"SELECT job::text FROM {SCHEMA}.procrastinate_jobs job"))
                first.kill()

        world.meddle = kill_in_mid_job
        graph = crawl_by_workers(world)
    assert queue
    assert "KEY" not in str(queue)
    assert graph.complete
    assert graph.edges(exact=True).equals(alone.edges(exact=True))


def test_workers_with_one_key_share_its_quota_and_a_budget_holds(world):
    world.set_chain(FAN)
    with workers(world, *["?apikey=SAMEKEY#rate=200&daily=150"] * 2):
        world.queries.clear()
        graph = crawl_by_workers(world, max_calls=30)
        assert (graph.complete, graph.calls, len(world.queries)) == (False, 30, 30)
        graph = crawl_by_workers(world)
    assert "come back after" in graph.summary.problems[0].reason
    assert 120 < len(world.queries) <= 150


def test_a_spent_share_can_be_raised_as_a_refresh_does_for_each_graph(world):
    world.set_chain(FAN, head=100)

    async def pin_under_two_budgets(store):
        async with open_remote(store, max_calls=20, wait=False) as source:
            source.limit_calls(1)
            with pytest.raises(BudgetSpentError):
                await source.pin(None)
            assert source.halted == "Its share of the calls is spent."
            source.limit_calls(20)
            assert source.halted is None
            return await source.pin(None)

    with workers(world, ""), closing(Store(world.database_url)) as store:
        assert asyncio.run(pin_under_two_budgets(store)).number == 100


def test_with_no_worker_it_says_so(world, monkeypatch):
    monkeypatch.setattr(dispatcher, "PATIENCE_SECONDS", 0)
    with pytest.raises(ProviderError, match="scamgraph worker"):
        crawl_by_workers(world)


def compose(**environment):
    program = shutil.which("docker-compose")
    if not program and not os.environ.get("CI"):
        pytest.skip("docker-compose is not installed")
    command = [program, "--file", ROOT / "docker-compose.yml", "config", "--format", "json"]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)


def test_compose_has_no_default_password_no_public_port_and_no_root():
    assert "Choose a POSTGRES_PASSWORD" in compose(POSTGRES_PASSWORD="").stderr
    services = json.loads(compose(POSTGRES_PASSWORD="made-up").stdout)["services"]
    assert {port["host_ip"] for s in services.values() for port in s.get("ports", [])} == {
        "127.0.0.1"
    }
    assert {service["user"] for service in services.values()} == {"postgres", "1000"}


def test_compose_passes_on_every_setting_that_is_given():
    names = {f"SCAMGRAPH_{name.upper()}" for name in Settings.model_fields}
    names -= {"SCAMGRAPH_HOME", "SCAMGRAPH_DATABASE_URL"}
    given = dict.fromkeys({*names, "ETH_RPC_URL", "BLOCKSCOUT_API_KEY"}, "made-up")
    services = json.loads(compose(POSTGRES_PASSWORD="x", **given).stdout)["services"]
    for name in ("worker", "refresh"):
        assert given.items() <= services[name]["environment"].items()


def test_composes_commands_refresh_a_graph_as_plain_processes(world):
    world.set_chain(FAN[:1])
    world.crawl()
    world.set_chain([*FAN[:1], pay(1_500, "m0", "new")], head=2_000)
    services = json.loads(compose(POSTGRES_PASSWORD="x", SCAMGRAPH_EXPLORER=world.url).stdout)[
        "services"
    ]
    here = {"SCAMGRAPH_DATABASE_URL": world.database_url, "SCAMGRAPH_NO_SYNC": "1"}
    here["PATH"] = sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]
    for service in services.values():  # a variable that is not set is null
        service["environment"] = {k: v for k, v in service["environment"].items() if v is not None}
    processes = [
        subprocess.Popen(
            s["command"], env=os.environ | s["environment"] | here, start_new_session=True
        )
        for s in (services["worker"], services["refresh"])
    ]
    try:
        deadline = time.monotonic() + 120
        while (
            world.sql("SELECT end_block FROM graphs") != [(2_000,)] and time.monotonic() < deadline
        ):
            time.sleep(0.2)
    finally:
        for process in processes:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()
    assert world.workspace().graph().summary.edges == 2
