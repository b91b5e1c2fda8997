"""What `doctor` reports."""

from typing import Literal

from msgspec import Struct

# `limited`: a crawl works, at a cost. `skipped`: there is nothing to try, or it rests on something
# that does not hold. `untried`: the calls ran out first.
Health = Literal["holds", "limited", "broken", "skipped", "untried"]


class Finding(Struct, frozen=True):
    check: str
    state: Health
    claim: str  # what is assumed
    seen: str | None = None
    cost: str | None = None  # this and the next: where it does not hold
    cure: str | None = None


class Checkup(Struct, frozen=True):
    """Of one service, or of this machine."""

    kind: str
    name: str
    calls: int
    findings: list[Finding]


class Diagnosis(Struct, frozen=True):
    """It holds no key, and no address of the user's."""

    version: str
    checkups: list[Checkup]

    def having(self, *states: Health) -> list[Finding]:
        return [one for each in self.checkups for one in each.findings if one.state in states]

    @property
    def ok(self) -> bool:
        """Whether a crawl will work. It may do so at a cost: see `having("limited")`."""
        return not self.having("broken", "untried")
