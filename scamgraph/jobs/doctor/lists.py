"""Tries each public list: that it is where it is sought, and can be read. Nothing is stored."""

import asyncio
from dataclasses import replace
from pathlib import Path

from ingest.errors import BudgetSpentError, ProviderDownError, ProviderError
from ingest.labels.catalog import PublicList
from ingest.labels.freshness import wanted_lists
from ingest.labels.mirror import fetch_list, parse_mirror
from ingest.labels.sync import parse_list
from ingest.store.database import Store
from scamgraph.jobs.doctor.findings import Checkup, Finding, Health
from scamgraph.jobs.doctor.trial import Assumption, new_budget

_COSTS = {
    "stops": "The trail runs through the services that only it names.",
    "contracts": "The bridges and protocols that only it names are not recognised.",
    "scams": "Its source has no vote on the consensus seeds.",
    "tokens": "Transfers of the tokens that only it names need further proof.",
}
_ACCESS = Assumption(
    "It answers.",
    "broken",
    cost="A crawl stops, unless the lists are already stored.",
    cure="Check the network, or set label_mirror to a copy.",
)


async def try_lists(store: Store, mirror: str) -> Checkup:
    root, budget = parse_mirror(mirror), new_budget()
    with store.transaction() as db:
        wanted = wanted_lists(db)
    findings: list[Finding] = []
    for listed in wanted:
        assumption = _assumption(listed)
        state: Health = assumption.otherwise
        try:
            body = await fetch_list(store, root, listed.path, budget)
            valid, _ = await asyncio.to_thread(parse_list, listed, body)
        except BudgetSpentError as reason:
            state, seen = "untried", str(reason)
        except ProviderError as error:
            seen = str(error)
            if isinstance(error, ProviderDownError) and not findings:
                findings = [_ACCESS.finding("access", "broken", seen)]
                break
        else:
            state, seen = "holds" if valid else "limited", f"It has {len(valid):,} entries."
            assumption = replace(assumption, otherwise="limited")
        findings.append(assumption.finding(listed.path, state, seen))
    name = str(root) if isinstance(root, Path) else root.netloc.decode()
    return Checkup("lists", name, budget.spent, findings)


def _assumption(listed: PublicList) -> Assumption:
    is_vital = listed.holds == "stops" and not listed.is_optional
    return Assumption(
        "It is there, and holds addresses.",
        "broken" if is_vital else "limited",
        _COSTS[listed.holds],
        f"Set label_mirror to a copy that has it, or leave_out to {listed.source}.",
    )
