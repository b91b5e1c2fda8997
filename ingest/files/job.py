"""What an import was told, and what it has found so far."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from ingest.files.hash_conflicts import HashConflicts
from ingest.files.lookups import Lookups
from ingest.tokens import Token
from ingest.transfer import Kind

Unit = Literal["wei", "gwei", "eth"]
DecimalMark = Literal[".", ","]
UNIT_DECIMALS = {"wei": 0, "gwei": 9, "eth": 18}


@dataclass
class FileReport:
    path: Path
    formats: list[str] = field(default_factory=list)
    transfers: int = 0
    left_out: int = 0  # transfers that could not be stored
    notes: list[str] = field(default_factory=list)


@dataclass
class Job:
    lookups: Lookups
    conflicts: HashConflicts
    decimals: dict[bytes, int]
    unit: Unit | None
    decimal_mark: DecimalMark | None
    approximate: bool
    on_progress: Callable[[int], None]
    transfers: int = 0
    tokens: dict[bytes, Token] = field(default_factory=dict)
    chain_ids: set[int | None] = field(default_factory=set)
    kinds: set[Kind] = field(default_factory=set)  # that the files hold
    left_out: Counter[Kind] = field(default_factory=Counter)
    last_block: int | None = None


class Remarks:
    """Counts the rows of one file that the user must hear about."""

    def __init__(self, approximate: bool) -> None:
        self._approximate = approximate
        self._counts: Counter[str] = Counter()
        self._first: dict[str, str] = {}
        self.counting, self.line = "line", 0

    @property
    def place(self) -> str:
        return f"{self.counting} {self.line}"

    def note(self, what: str, example: str = "") -> None:
        self._counts[what] += 1
        if what not in self._first:
            self._first[what] = self.place + example

    def assume(self, gap: str, cure: str, assumption: str) -> None:
        """The file leaves something open. That is an error unless the user accepts a guess."""
        if not self._approximate:
            raise ValueError(f"{gap}. {cure}, or pass --approximate: then {assumption}")
        self.note(assumption)

    def lines(self) -> list[str]:
        return [
            f"{count:,} row{'s' * (count > 1)} (from {self._first[what]}): {what}."
            for what, count in self._counts.items()
        ]
