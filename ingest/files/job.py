"""What an import was told, and what it has found so far."""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from ingest.chains import Chain
from ingest.files.advice import OpenPointError, Option
from ingest.files.block_times import Clock
from ingest.files.hash_conflicts import HashConflicts
from ingest.files.layouts import Roles
from ingest.files.lookups import Lookups
from ingest.text import clean_text
from ingest.tokens import Token
from ingest.transfer import Kind, Transfer

Unit = Literal["wei", "gwei", "eth"]
DecimalMark = Literal[".", ","]


class LeftOutError(Exception):
    """The row is a transfer, but the files do not say enough to store it."""

    def __init__(self, kind: Kind | None, reason: str, example: str = "") -> None:
        self.kind, self.reason, self.example = kind, reason, example


@dataclass
class FileReport:
    path: Path
    formats: list[str] = field(default_factory=list)
    transfers: int = 0
    left_out: int = 0  # transfers that could not be stored
    notes: list[str] = field(default_factory=list)
    columns: dict[str, str] = field(default_factory=dict)  # what each was taken for
    ignored: list[str] = field(default_factory=list)  # the other columns


@dataclass
class ImportJob:
    chain: Chain
    clock: Clock
    lookups: Lookups
    conflicts: HashConflicts
    roles: Roles
    decimals: dict[bytes, int]  # that a file's own column cannot overrule
    earlier_decimals: dict[bytes, int]  # that it can, as they came from files
    named_tokens: dict[str, str]  # the address for a name in lower case; "" is for no name
    unit: str | None
    decimal_mark: str | None
    kind: Kind | None  # of the payments of the coin that do not tell their own
    approximate: bool
    on_progress: Callable[[int], None]
    transfers: int = 0
    tokens: dict[bytes, Token] = field(default_factory=dict)
    names_its_chain: bool = False
    used_roles: set[str] = field(default_factory=set)
    kinds: set[Kind] = field(default_factory=set)  # that the files hold
    unwhole_kinds: set[Kind] = field(default_factory=set)  # of which rows were left out
    last_block: int = -1
    first_rows: list[tuple[Path, Transfer]] = field(default_factory=list)
    # The number and the sum of the successful transfers of each asset.
    counts: dict[bytes, int] = field(default_factory=lambda: defaultdict(int))
    sums: dict[bytes, int] = field(default_factory=lambda: defaultdict(int))

    def another_chain(self, sign: str) -> ValueError:
        return ValueError(
            f"{sign}, but this database's chain is {self.chain.name}. "
            "Pass --chain with the chain that the file is of"
        )

    def decimals_of(self, token: bytes) -> int | None:
        stated = self.tokens[token].decimals
        return self.earlier_decimals.get(token) if stated is None else stated


class Remarks:
    """Counts the rows of one file that the user must hear about."""

    def __init__(self, approximate: bool) -> None:
        self._approximate = approximate
        self._counts: Counter[str] = Counter()
        self._first: dict[str, str] = {}
        self.counting, self.line = "line", 0  # of the row that is being read; see `Head.counting`

    @property
    def place(self) -> str:
        return f"{self.counting} {self.line}"

    def note(self, what: str, example: str = "") -> None:
        self._counts[what] += 1
        if what not in self._first:
            self._first[what] = (
                f"{self.place}, {clean_text(example, 60)}" if example else self.place
            )

    def assume(self, gap: str, cure: str, assumption: str) -> None:
        """The file leaves something open. That is an error unless the user accepts a guess."""
        if not self._approximate:
            advice = f"{cure}, or pass" if cure else "Pass"
            message = f"{gap}. {advice} --approximate: then {assumption}"
            raise OpenPointError(message, Option("approximate"))
        self.note(assumption)

    def lines(self) -> list[str]:
        return [
            f"{count:,} row{'s' * (count > 1)} (from {self._first[what]}): {what}."
            for what, count in self._counts.items()
        ]
