"""What a running job tells whoever watches it."""

import logging
from collections.abc import Callable
from dataclasses import dataclass

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Progress:
    stage: str
    calls: int = 0
    hop: int | None = None
    addresses: int | None = None  # read so far
    calls_to_go: int | None = None  # at least; only what is known of the frontier
    blocks: int | None = None  # scanned so far
    total_blocks: int | None = None
    rate: float | None = None  # the providers' limits
    daily: int | None = None
    left_today: int | None = None
    settled_share: float | None = None  # of the money, that has its outcome


Watcher = Callable[[Progress], None]


def ignore_progress(_: Progress) -> None:
    pass


def seconds_to_go(progress: Progress, measured_rate: float) -> float | None:
    """How long the known frontier needs, with a day's wait for each quota that it uses up."""
    rate = min(progress.rate or measured_rate, measured_rate)
    if progress.calls_to_go is None or not rate:
        return None
    seconds = progress.calls_to_go / rate
    if progress.daily and progress.left_today is not None:
        seconds = max(
            seconds, (progress.calls_to_go - progress.left_today) / progress.daily * 86_400
        )
    return seconds


class QuotaWarning:
    """Says once that `flow` or `bfs` has found more to read than the calls that are left."""

    def __init__(self, strategy: str, max_calls: int | None) -> None:
        self._strategy, self._max_calls = strategy, max_calls
        self._is_due = strategy != "value"

    def check(self, progress: Progress, waiting: int) -> None:
        budget = None if self._max_calls is None else self._max_calls - progress.calls
        left = min((n for n in (budget, progress.left_today) if n is not None), default=None)
        if self._is_due and left is not None and (progress.calls_to_go or 0) > left:
            self._is_due = False
            log.warning(
                "--strategy %s has outgrown the quota at hop %s: %s addresses wait, which need at "
                "least %s calls, and %s are left. On a real chain each hop multiplies that. "
                "Use --strategy value, or fewer --max-hops.",
                self._strategy,
                progress.hop,
                f"{waiting:,}",
                f"{progress.calls_to_go:,}",
                f"{max(left, 0):,}",
            )
