import os
import random
import signal
import time

from benchmarks.replay import LABELS, UPBIT
from ingest.store.embedded import EmbeddedServer
from tests.support.shared_data import needs_shared
from tests.support.world import run, start

pytestmark = needs_shared


def test_faults_twenty_kills_and_a_killed_postgres_change_nothing(
    open_workspace, mainnet, tmp_path
):
    clean = open_workspace().crawl(UPBIT, kinds="normal")
    clean.export(tmp_path / "clean")
    home = tmp_path / "home"
    settings = {"SCAMGRAPH_HOME": str(home), "SCAMGRAPH_LABEL_MIRROR": str(LABELS)}
    settings["SCAMGRAPH_PRICE_URL"] = mainnet.prices
    words = ("crawl", "--seeds", UPBIT, "--kinds", "normal", "--explorer", mainnet.url)
    dice = random.Random(1)
    mainnet.control(faults=0.2)
    try:
        for kill in range(21):
            moment = mainnet.control()["calls"] + dice.randint(1, clean.calls // 20)
            process = start(*words, **settings)
            while mainnet.control()["calls"] < moment and process.poll() is None:
                time.sleep(0.01)
            if kill == 10:
                os.kill(
                    int((home / "postgres/postmaster.pid").read_text().split()[0]), signal.SIGKILL
                )
            else:
                process.kill()
            _, errors = process.communicate(timeout=200)
            assert "Traceback" not in errors
            assert process.returncode == (1 if kill == 10 else -signal.SIGKILL), errors
        assert run(*words, **settings).returncode == 0
        assert run("export", "--out", tmp_path / "rough", **settings).returncode == 0
    finally:
        EmbeddedServer(home).destroy()
    assert (tmp_path / "rough/edges.csv").read_bytes() == (
        tmp_path / "clean/edges.csv"
    ).read_bytes()
