"""Keeps Python's cycle collector from walking the same live objects again and again."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def seldom_collecting() -> Iterator[None]:
    """A graph is millions of objects, and the libraries that a command imports are many too."""
    usual = gc.get_threshold()
    gc.set_threshold(200_000, 200, 20)
    try:
        yield
    finally:
        gc.set_threshold(*usual)
