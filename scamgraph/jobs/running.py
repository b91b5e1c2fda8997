"""Runs long work from plain code, even inside a notebook's running event loop."""

import asyncio
from collections.abc import Coroutine
from concurrent.futures import ThreadPoolExecutor, wait
from threading import Event
from typing import Any, TypeVar

from ingest.errors import ScamgraphError
from scamgraph.collector import seldom_collecting

T = TypeVar("T")


class StoppedError(ScamgraphError):
    exit_code = 3

    def __init__(self) -> None:
        super().__init__("Stopped. What was fetched is stored.")


def run_to_end(work: Coroutine[Any, Any, T], stopping: Event | None = None) -> T:
    """Runs the work on a loop in its own thread, and cancels it on an interrupt or `stopping`."""
    loop = asyncio.new_event_loop()
    task = loop.create_task(work)

    async def outcome() -> T:
        return await task

    def run() -> T:
        with asyncio.Runner(loop_factory=lambda: loop) as runner:
            return runner.run(outcome())

    with seldom_collecting(), ThreadPoolExecutor(1, "scamgraph") as thread:
        running = thread.submit(run)
        try:
            # Ctrl-C may be delivered to another thread, which wakes no wait without an end.
            while not wait([running], timeout=0.1).done:
                if stopping and stopping.is_set():
                    raise StoppedError
            return running.result()
        except BaseException:
            if not task.done():
                loop.call_soon_threadsafe(task.cancel)
            raise
