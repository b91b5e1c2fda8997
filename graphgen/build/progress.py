"""What a running job tells whoever watches it."""

from collections.abc import Callable
from dataclasses import dataclass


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
