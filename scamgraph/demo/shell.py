"""A shell in which every command works on the first tutorial's made-up chain."""

import os
import shutil
import subprocess
from collections.abc import Callable

from graphgen.crawl.progress import ignore_progress
from ingest.address import to_hex
from scamgraph.demo.node_calls import ExplorerWithNode
from scamgraph.demo.pipeline import demo_workspace
from scamgraph.demo.robbery import make_robbery

_OWN_SETTINGS = ("SCAMGRAPH_", "ETHERSCAN_", "ETH_RPC", "ETHPLORER_", "BLOCKSCOUT_")


def run_shell(greet: Callable[[str], None]) -> int:
    """`greet` is given the victim's address. No start-up file is read: it may name providers."""
    chain = make_robbery()
    with demo_workspace(chain, ignore_progress, ExplorerWithNode) as workspace:
        settings = workspace.settings
        assert settings.database_url
        variables = {n: value for n, value in os.environ.items() if not n.startswith(_OWN_SETTINGS)}
        variables |= {
            "SCAMGRAPH_HOME": str(settings.home),
            "SCAMGRAPH_DATABASE_URL": settings.database_url.get_secret_value(),
            "SCAMGRAPH_EXPLORER": settings.providers.explorers[0],
            "SCAMGRAPH_NO_SYNC": "1",
            "SCAMGRAPH_MAX_AGE": "99999d",
            "PS1": "(made-up chain) $ ",
        }
        greet(to_hex(chain.users[0]))
        bash = shutil.which("bash")
        return subprocess.call([bash, "--norc"] if bash else ["sh"], env=variables)
