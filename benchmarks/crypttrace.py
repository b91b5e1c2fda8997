"""Upbit's mules that crypttrace finds on the replay, and that scamgraph finds in as many calls.

crypttrace follows each address's three largest payees, here for ten hops. Its calls are the
replay's own count. A mule counts for scamgraph once traced money reaches it.
"""

import json
import subprocess
from pathlib import Path

from benchmarks.harness import scratch
from benchmarks.peers import peer_python
from benchmarks.quota import empty_workspace, found_mules, upbit_mules
from benchmarks.replay import EVERYTHING, UPBIT, replay

PEER = Path(__file__).with_name("crypttrace_peer.py")


def run() -> dict[str, float]:
    with scratch() as place, replay(*EVERYTHING) as plain:
        command = [peer_python("crypttrace"), "-I", PEER, plain.url, UPBIT]
        own = {"CRYPTTRACE_HOME": str(place.folder / "crypttrace")}  # and no proxy
        reached = json.loads(subprocess.check_output(command, env=own))
        theirs, calls = len(upbit_mules().intersection(reached)), plain.control()["calls"]
        with empty_workspace(place, plain) as workspace:
            ours = len(found_mules(workspace.crawl(UPBIT, max_calls=calls)))
    return {
        "mules_vs_crypttrace": ours / theirs,
        "crypttrace_calls": calls,
        "crypttrace_mules": theirs,
        "replay_upbit_mules_in_crypttraces_calls": ours,
    }


if __name__ == "__main__":
    print(json.dumps(run(), indent=2))
