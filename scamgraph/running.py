"""Runs long work from plain code, even inside a notebook's running event loop."""

import asyncio
import gc
from collections.abc import Coroutine, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar

T = TypeVar("T")


def run_to_end(work: Coroutine[Any, Any, T]) -> T:
    """It gets a loop in a thread of its own, and is cancelled if the caller is interrupted."""
    loop = asyncio.new_event_loop()
    task = loop.create_task(work)

    async def outcome() -> T:
        return await task

    def run() -> T:
        with asyncio.Runner(loop_factory=lambda: loop) as runner:
            return runner.run(outcome())

    with ThreadPoolExecutor(1, "scamgraph") as thread:
        running = thread.submit(run)
        try:
            return running.result()
        except BaseException:
            if not task.done():
                loop.call_soon_threadsafe(task.cancel)
            raise


@contextmanager
def seldom_collecting() -> Iterator[None]:
    """A graph is millions of live objects, which the collector would walk again and again."""
    usual = gc.get_threshold()
    gc.set_threshold(200_000, 20, 20)
    try:
        yield
    finally:
        gc.set_threshold(*usual)
