"""The limits of a crawl. Imports nothing slow, so that `--help` can state them."""

from dataclasses import dataclass

from ingest.errors import InputError

MAX_HISTORY = 250_000  # rows of one address


@dataclass(frozen=True)
class CrawlLimits:
    """How a run fetches, and how much. None of it changes a complete graph."""

    max_calls: int | None = None
    max_history: int | None = None  # None: as the graph was last given, or the default
    wait: bool = False  # sleep until a spent quota resets
    refetch: bool = False
    distributed: bool = False
    skip_stale: bool = False  # fetch only addresses that were never read

    def __post_init__(self) -> None:
        if self.max_history is not None and self.max_history < 1:
            raise InputError("--max-history must be 1 or more.")
        if self.max_calls is not None and self.max_calls < 1:
            raise InputError("--max-calls must be 1 or more; --offline makes none.")

    @property
    def longest_history(self) -> int:
        return self.max_history or MAX_HISTORY
