import json
import os
import subprocess
import sys

import pytest

from tests.ingest.labels.services import LabelServices, address, list_path, serve, write_mirror

A, B = address(1), address(2)


@pytest.fixture
def run(database_url):
    def run(*words, stdin=None):
        command = [sys.executable, "-c", "from scamgraph.cli.main import run; run()"]
        environment = os.environ | {"SCAMGRAPH_DATABASE_URL": database_url}
        done = subprocess.run(
            [*command, *map(str, words)],
            input=stdin,
            env=environment,
            capture_output=True,
            text=True,
        )
        assert "Traceback" not in done.stderr
        return done

    return run


def test_from_lists_to_seeds(run, tmp_path):
    mirror = write_mirror(tmp_path, {"scamsniffer": [A, B]})
    (mirror / list_path("okx")).unlink()
    synced = run("labels", "sync", "--mirror", mirror)
    assert synced.returncode == 3 and "okx" in synced.stderr
    assert run("labels", "import", "-", "--source", "mine", stdin=f"{A}\n").returncode == 0
    none = run("seeds")
    assert none.returncode == 2 and "2 gives 1, 1 gives 2" in none.stderr

    services = LabelServices()
    services.tags["ethplorer"][A] = ("", ["Phishing"])
    with serve(services) as url:
        checked = run("labels", "check", "--ethplorer-url", f"{url}/ethplorer")
    assert checked.returncode == 0 and A in checked.stdout
    assert json.loads(run("seeds", "--json").stdout) == [
        {"address": A, "sources": ["ethplorer", "mine", "scamsniffer"]}
    ]


def test_import_says_what_it_stored_and_what_it_left_out(run, tmp_path):
    token, edges = address(3), tmp_path / "edges.csv"
    edges.write_text(
        f"from,to,amount,asset,block,time\n{A},{B},1.5,ETH,7,2020-01-01\n{A},{B},2,{token},7,2020-01-01\n"
    )
    unclear = run("import", edges)
    assert unclear.returncode == 2 and "--unit" in unclear.stderr
    partly = run("import", edges, "--unit", "eth")
    assert partly.returncode == 3 and token in partly.stderr
    options = ["--unit", "eth", "--decimals", f"{token}=6", "--complete-for", A, "--json"]
    result = json.loads(run("import", edges, *options).stdout)
    assert (result["added"], result["covered_kinds"]) == (1, ["normal", "token"])
