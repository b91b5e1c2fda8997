"""Starts the replay of recorded mainnet rows, which is kept beside the checkout."""

import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import httpx

SHARED = Path(__file__).resolve().parents[2] / "shared"
CHAIN, LABELS = SHARED / "data/chain", SHARED / "data/labels"
UPBIT = "0xa09871aeadf4994ca12f5c0b6056bbd1d343c029"
EVERYTHING = [
    *(CHAIN / f"{name}.parquet" for name in ("upbit", "heists", "wallets", "xblock")),
    *("--tokens", CHAIN / "wallets-tokens.parquet"),
]


class Replay:
    def __init__(self, url):
        self.url = url

    def control(self, **changes):
        """Changes its behaviour, and gives its counts of calls."""
        return httpx.get(self.url.removesuffix("api") + "control", params=changes).json()


@contextmanager
def replay(*arguments, tool="explorer"):
    command = [sys.executable, SHARED / f"tools/{tool}.py", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield Replay(process.stdout.readline().strip())
        finally:
            process.kill()
