"""Runs a service's checks in order, and leaves out those that rest on one that has failed."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, Literal

from ingest.errors import BudgetSpentError, QuotaSpentError, ScamgraphError
from ingest.http.limits import CallBudget
from ingest.http.secrets import redact
from ingest.text import clean_text
from scamgraph.jobs.doctor.findings import Finding, Health

MOST_CALLS = 40
_TRIES = 3

UNUSED_ADDRESS = bytes.fromhex("5ca3" * 9 + "d0c7")

Probe = Callable[[Any], Awaitable[str | None]]  # it may tell what it saw


class UnmetError(ScamgraphError):
    """The service answered, and the answer is not what is assumed."""


class NothingToTryError(ScamgraphError):
    """The check does not apply."""


@dataclass(frozen=True)
class Assumption:
    """Decorates the method that tries it, and is named after that method."""

    claim: str
    otherwise: Literal["limited", "broken"]
    cost: str
    cure: str
    needs: tuple[str, ...] = ()

    def __call__(self, probe: Probe) -> tuple["Assumption", Probe]:
        return self, probe

    def finding(self, check: str, state: Health, seen: str | None) -> Finding:
        remedy = (self.cost, self.cure) if state == self.otherwise else ()
        return Finding(check, state, self.claim, seen and clean_text(redact(seen), 600), *remedy)


class Trial:
    """All of its assumptions rest on the first."""

    async def run(self) -> list[Finding]:
        found: dict[str, Finding] = {}
        unmet: dict[str, Finding] = {}  # each with the finding that is the cause
        for check, member in vars(type(self)).items():
            if not (isinstance(member, tuple) and member and isinstance(member[0], Assumption)):
                continue
            assumption, probe = self.weigh(check, member[0]), member[1]
            needs = (*list(found)[:1], *assumption.needs)
            if cause := next((unmet[need] for need in needs if need in unmet), None):
                state: Health = "untried" if cause.state == "untried" else "skipped"
                found[check] = assumption.finding(check, state, f"It rests on `{cause.check}`.")
                unmet[check] = cause
            else:
                found[check] = assumption.finding(check, *await self._try(assumption, probe))
                if found[check].state not in ("holds", "skipped"):
                    unmet[check] = found[check]
        return list(found.values())

    def weigh(self, check: str, assumption: Assumption) -> Assumption:
        """Where its weight depends on the other services."""
        return assumption

    def revive(self) -> None:
        """A refusal of one call must not be taken for that of the next."""

    async def _try(self, assumption: Assumption, probe: Probe) -> tuple[Health, str | None]:
        self.revive()
        try:
            return "holds", await probe(self)
        except NothingToTryError as reason:
            return "skipped", str(reason)
        except (BudgetSpentError, QuotaSpentError) as reason:
            return "untried", str(reason)
        except ScamgraphError as error:
            return assumption.otherwise, str(error)


def new_budget() -> CallBudget:
    return CallBudget(MOST_CALLS, tries=_TRIES)


def expect(holds: object, seen: str) -> None:
    if not holds:
        raise UnmetError(seen)
