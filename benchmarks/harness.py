"""What the benchmarks share: a scratch Postgres, and commands measured from outside."""

import multiprocessing
import os
import resource
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import psycopg
from sqlalchemy import URL, make_url

from ingest.store.embedded import EmbeddedServer

NOWHERE = "http://127.0.0.1:9"


class Measured(NamedTuple):
    seconds: float
    megabytes: float  # the process's peak
    output: str


@dataclass(frozen=True)
class Scratch:
    folder: Path
    server: URL

    def new_database(self, like: str | None = None) -> str:
        """Empty, or a copy of the one at that URL."""
        name, template = f"bench_{uuid.uuid4().hex}", make_url(like).database if like else "DEFAULT"
        query(self.server.render_as_string(), f"CREATE DATABASE {name} TEMPLATE {template}")
        return self.server.set(database=name).render_as_string()


@contextmanager
def scratch() -> Iterator[Scratch]:
    """An embedded server with its usual settings, and a folder. Both are gone afterwards."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o711)  # root's Postgres runs under another account
        server = EmbeddedServer(folder)
        try:
            yield Scratch(folder, server.start())
        finally:
            server.destroy()


def query(url: str, statement: str) -> object:
    """The first value of the result, if there is one."""
    with psycopg.connect(url, autocommit=True) as db:
        cursor = db.execute(statement)
        return cursor.fetchone()[0] if cursor.description else None


def environment(database_url: str) -> dict[str, str]:
    """None of the user's settings, no prices, and every other default URL on loopback."""
    theirs = ("SCAMGRAPH_", "ETH", "BLOCKSCOUT_")
    return {name: value for name, value in os.environ.items() if not name.startswith(theirs)} | {
        "SCAMGRAPH_DATABASE_URL": database_url,
        "SCAMGRAPH_CONFIG": os.devnull,
        "SCAMGRAPH_DEFAULT_EXPLORER": f"{NOWHERE}/api",
        "SCAMGRAPH_LABEL_MIRROR": NOWHERE,
        "SCAMGRAPH_MAX_AGE": "99999d",  # the mock chains end years ago
        "SCAMGRAPH_NAMETAG_URL": NOWHERE,
        "SCAMGRAPH_METADATA_URL": NOWHERE,
        "SCAMGRAPH_ETHPLORER_URL": NOWHERE,
        "SCAMGRAPH_PRICE_URL": "none",
    }


def python(*words: object, database_url: str = "", exits: int = 0, **variables: str) -> Measured:
    command = [sys.executable, *map(str, words)]
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        began = time.perf_counter()
        process = subprocess.Popen(
            command, env=environment(database_url) | variables, stdout=output, stderr=errors
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - began
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        if process.returncode != exits:
            raise RuntimeError(f"{command} exited {process.returncode}: {errors.read()[-2000:]}")
        return Measured(seconds, usage.ru_maxrss / 1024, output.read())


def by_processor_time(command: Callable[[], Measured]) -> Measured:
    """With the seconds that its process worked, which other load changes little. Not Postgres's."""
    before, measured = resource.getrusage(resource.RUSAGE_CHILDREN), command()
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return measured._replace(seconds=sum(after[:2]) - sum(before[:2]))


def in_new_process(function, *arguments):
    """So that its peak of memory is its own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(function, *arguments).result()


def scamgraph(database_url: str, *words: object, exits: int = 0, **variables: str) -> Measured:
    return python("-m", "scamgraph", *words, database_url=database_url, exits=exits, **variables)
