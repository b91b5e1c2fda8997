"""Shows progress: a live line on a terminal, and now and then a plain one in a log."""

import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

from rich.live import Live
from rich.spinner import Spinner
from rich.text import Text

from graphgen.crawl.progress import Progress, Watcher, seconds_to_go
from scamgraph.cli.console import console, note
from scamgraph.words import duration

_LIVE_SECONDS, _LOG_SECONDS, _RATE_SAMPLES = 0.2, 30, 50


@contextmanager
def show_progress() -> Iterator[Watcher]:
    terminal = console(stderr=True)
    spinner = Spinner("dots")
    live = Live(spinner, console=terminal, transient=True, redirect_stdout=False)
    samples = deque([(time.monotonic(), 0)], _RATE_SAMPLES)
    stage = None

    def watch(progress: Progress) -> None:
        nonlocal stage
        now, is_live = time.monotonic(), terminal.is_interactive
        is_due = now - samples[-1][0] >= (_LIVE_SECONDS if is_live else _LOG_SECONDS)
        if not is_due and not (is_live and progress.stage != stage):
            return
        stage, (then, calls) = progress.stage, samples[0]
        samples.append((now, progress.calls))
        line = describe(progress, max(progress.calls - calls, 0) / (now - then))
        if is_live:
            spinner.update(text=Text(line))
            live.start()
        else:
            note(line)

    try:
        yield watch
    finally:
        live.stop()


def describe(progress: Progress, calls_per_second: float) -> str:
    parts = []
    if progress.hop is not None:
        parts.append(f"hop {progress.hop}")
    if progress.addresses is not None:
        parts.append(f"{progress.addresses:,} addresses")
    if progress.settled_share is not None:
        parts.append(f"{progress.settled_share:.0%} of the money has its outcome")
    if progress.blocks is not None:
        parts.append(f"{progress.blocks:,} of {progress.total_blocks:,} blocks")
    if progress.calls:
        parts.append(f"{progress.calls:,} calls, {calls_per_second:,.1f}/s")
    if progress.calls_to_go and (seconds := seconds_to_go(progress, calls_per_second)):
        parts.append(f"frontier needs {progress.calls_to_go:,} calls, {duration(seconds)}")
    return ": ".join(filter(None, [progress.stage, " | ".join(parts)]))
