"""Starts the replay of recorded mainnet rows, which is kept beside the checkout."""

import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import httpx

SHARED = Path(__file__).resolve().parents[2] / "shared"
CHAIN, LABELS = SHARED / "data/chain", SHARED / "data/labels"
UPBIT = "0xa09871aeadf4994ca12f5c0b6056bbd1d343c029"
RONIN = "0x098b716b8aaf21512996dc57eb0615e2383e2f96"
CRYPTOPIA = "0xd4e79226f1e5a7a28abb58f4704e53cd364e8d11"
EVERYTHING = [
    *(CHAIN / f"{name}.parquet" for name in ("upbit", "heists", "wallets", "xblock")),
    *("--tokens", CHAIN / "wallets-tokens.parquet"),
]


class Replay:
    def __init__(self, url):
        self.url = url
        self.prices = url.removesuffix("api") + "prices"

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
