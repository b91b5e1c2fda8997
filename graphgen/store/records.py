"""A graph, as it is stored."""

from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

from msgspec import Struct, field

from graphgen.rules.marks import Mark
from graphgen.rules.options import GraphOptions
from graphgen.rules.taint.amounts import Taint
from graphgen.rules.taint.origins import Seeds
from graphgen.rules.ties import Ties
from graphgen.store.case_records import CarriedOn, Case, CasePart
from graphgen.store.summary_records import Problem, Summary, Theft
from ingest.store.coverage import Tip

# A draft has its graph's name with one of these, which no name that a user gives can hold.
REFRESHING, UNFINISHED = " (refreshing)", " (unfinished)"
_NOT_FOLLOWED = "Its crossings to other chains have not been followed to their end."


class Node(NamedTuple):
    address: bytes
    hop: int | None  # None for a control and its counterparties
    role: str | None  # None for a control's counterparties
    stop: str | None
    name: str | None
    owner: str | None
    label: int | None
    votes: int
    complete: bool
    expanded: bool
    whole_at: datetime | None = None
    business: str | None = None  # of an exchange: an instant swapper or a casino, for example
    cleared: str | None = None  # why the traced value that it was sent says nothing against it


class OutcomeRow(NamedTuple):
    address: bytes
    outcome: str
    asset: bytes
    amount: int
    usd: float | None
    taint: Taint | None = None  # what the amount and the dollars were worked out from


class SeedOutcomeRow(NamedTuple):
    seed: Seeds
    outcome: str
    address: bytes | None
    usd: float | None
    parts: int  # how many endings it adds up, so that a refresh can take one out again
    priced_parts: int


class GraphSpec(Struct, frozen=True):
    """All that decides a graph, besides the chain, the labels and the prices."""

    name: str
    options: GraphOptions
    named_seeds: tuple[bytes, ...] | None  # None: the consensus seeds
    controls: tuple[bytes, ...] = ()
    thefts: tuple[tuple[bytes, bytes], ...] = ()  # a transaction, and a seed that it alone named
    marks: tuple[Mark, ...] = ()
    theft_records: tuple[Theft, ...] = ()  # for the summary, in which they are stored
    ties: Ties = Ties()

    @property
    def is_of_thefts(self) -> bool:
        """Every seed was named by a transaction, so its dollars are those of the theft's day."""
        return bool(self.thefts) and {thief for _, thief in self.thefts} == {
            *(self.named_seeds or ())
        }

    @property
    def beginning(self) -> str:
        """What the money did on the day of its dollars."""
        if self.ties.home is not None:
            return "came from other chains"
        return "was stolen" if self.is_of_thefts else "left the seeds"

    def is_like(self, other: "GraphSpec") -> bool:
        """Whether it follows the same money in the same way."""
        own = self.options, self.named_seeds, self.thefts
        return own == (other.options, other.named_seeds, other.thefts)

    def shares_controls(self, other: "GraphSpec") -> bool:
        """Whether the same controls suit both: they depend on the seeds and the time alone."""
        own, others = (
            (spec.named_seeds, spec.options.min_sources, spec.options.source, spec.options.until)
            for spec in (self, other)
        )
        return own == others


class StoredGraph(Struct, frozen=True):
    id: int
    spec: GraphSpec
    tip: Tip
    first_block: int
    last_block: int
    complete: bool
    summary: Summary
    pending_tip: Tip | None
    assets: list[bytes]  # of its edges and outcomes, sorted
    quiet_through: int | None = None  # until it is whole: the last block that brings no events
    max_history: int | None = None
    suffix: str = ""  # of a draft
    case: Case = field(default_factory=Case)
    is_case_due: bool = False  # it has been built since its crossings were last followed

    def as_part(self, chain_id: int, carried: Iterable[CarriedOn] = ()) -> CasePart:
        return CasePart(
            chain_id, self.name, self.complete, self.last_block, self.summary, [*carried]
        )

    @property
    def case_problems(self) -> list[Problem]:
        """Why its case is incomplete, although this graph may not be."""
        is_due = self.is_case_due and self.complete and not self.case.problems
        return [Problem(_NOT_FOLLOWED, 0, [])] if is_due else self.case.problems

    @property
    def problems(self) -> list[Problem]:
        return [*self.summary.problems, *self.case_problems]

    @property
    def is_whole(self) -> bool:
        """On every chain of its case."""
        return self.complete and not self.case_problems

    @property
    def name(self) -> str:
        return self.spec.name + self.suffix

    @property
    def is_draft(self) -> bool:
        return bool(self.suffix)

    @property
    def has_ended(self) -> bool:
        """Whether its `until` lies in the final past, so that new blocks cannot change it."""
        return self.last_block <= self.tip.final and self.last_block < self.tip.number

    @property
    def unfinished_tip(self) -> Tip | None:
        """The end block at which a crawl must resume, if one is under way."""
        tip = self.pending_tip or (None if self.complete else self.tip)
        return tip if tip and tip.hash else None
