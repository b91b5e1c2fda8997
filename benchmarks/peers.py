"""Installs a peer into an environment of its own under `.tools/`, once."""

import shutil
import subprocess
import venv
from pathlib import Path

TOOLS = Path(__file__).resolve().parents[1] / ".tools"

# Each inner list is one `pip install`.
PEERS = {
    "ethereum-etl": [
        ["ethereum-etl==2.4.2", "sqlalchemy==1.4", "pg8000==1.16.6", "timeout-decorator"],
        # The release that ethereum-etl resolves to does not import on Python 3.11.
        ["--no-deps", "parsimonious==0.10.0"],
        ["regex"],
    ],
    "crypttrace": [["crypttrace==0.29.0"]],
    "cryo": [["cryo==0.3.2", "polars"]],
    "fastnode2vec": [["fastnode2vec==0.0.7"]],
}


def peer_python(name: str) -> Path:
    """The interpreter of the peer's environment."""
    installs, home = PEERS[name], TOOLS / name
    python, receipt = home / "bin" / "python", home / "installed"
    if not receipt.exists() or receipt.read_text() != repr(installs):
        shutil.rmtree(home, ignore_errors=True)
        venv.create(home, with_pip=True)
        for arguments in installs:
            pip = [python, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
            subprocess.run([*pip, "--no-warn-conflicts", *arguments], check=True)
        receipt.write_text(repr(installs))
    return python
