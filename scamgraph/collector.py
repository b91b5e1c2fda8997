"""Keeps Python's cycle collector from walking the same live objects again and again."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_SELDOM = 200_000, 200, 20


def collect_seldom() -> None:
    """A graph is millions of objects, and the libraries that a command imports are many too."""
    gc.set_threshold(*_SELDOM)


@contextmanager
def seldom_collecting() -> Iterator[None]:
    """For work in another's process. The collection that was put off follows it."""
    usual = gc.get_threshold()
    collect_seldom()
    try:
        yield
    finally:
        if usual != _SELDOM:  # or it is for another thread to restore
            gc.set_threshold(*usual)
