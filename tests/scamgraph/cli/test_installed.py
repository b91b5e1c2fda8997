import json
import os
import subprocess
import sys
import sysconfig
import zipfile
from pathlib import Path

from ingest.version import VERSION

ROOT = Path(__file__).parents[3]


def test_the_demo_runs_from_the_wheel_outside_the_checkout(tmp_path):
    subprocess.run(
        [sys.executable, "-m", "build", "--wheel", "--no-isolation", "-o", tmp_path, ROOT],
        check=True,
    )
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    tops = {path.name for path in (tmp_path / "site").iterdir() if "dist-info" not in path.name}
    assert tops == {"ingest", "graphgen", "scamgraph"}

    # With -S the editable install is out of reach, and only the libraries are on the path.
    path = os.pathsep.join([str(tmp_path / "site"), sysconfig.get_path("purelib")])
    settings = {"PYTHONPATH": path, "SCAMGRAPH_DATABASE_URL": "postgresql://127.0.0.1:9/not-this"}
    done = subprocess.run(
        [sys.executable, "-S", "-m", "scamgraph", "demo"],
        cwd=tmp_path,
        env=os.environ | settings,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert "Reached an exchange" in done.stdout
    manifest = json.loads((tmp_path / "scamgraph-demo/manifest.json").read_text())
    assert (manifest["complete"], manifest["summary"]["seeds"]) == (True, 25)
    assert manifest["version"] == VERSION
    assert (tmp_path / f"site/scamgraph-{VERSION}.dist-info").is_dir()
    assert (tmp_path / "scamgraph-demo/report.html").stat().st_size > 10_000
