"""The limits of a crawl. Imports nothing slow, so that `--help` can state them."""

from dataclasses import dataclass

MAX_HISTORY = 250_000  # rows of one address


@dataclass(frozen=True)
class Effort:
    """How hard to try. None of it changes a complete graph."""

    refetch: bool = False
    max_history: int = MAX_HISTORY
    skip_stale: bool = False  # fetch only addresses that were never read
