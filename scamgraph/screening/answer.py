"""The answer for one address, and the finding that sums it up."""

from typing import Literal

from msgspec import Struct

from graphgen.query.cases.stakes import TracedStake
from ingest.labels.consensus import Listing
from scamgraph.screening.exposure import Exposure

# The strongest first.
Finding = Literal[
    "sanctioned",
    "listed",
    "service",
    "traced",
    "exposed",
    "suspicious",
    "unknown",
    "slight",
    "nothing found",
]


class ModelOpinion(Struct, frozen=True):
    score: float | None
    verdict: str
    reasons: list[str]


class Screened(Struct, frozen=True):
    address: str
    name: str | None
    finding: Finding
    complete: bool  # all that was meant to be read was read
    listings: list[Listing]
    traced: list[TracedStake]
    exposure: Exposure | None  # None for a service, whose money is its customers'
    model: ModelOpinion | None
    looked_at: list[str]  # in words
    problems: list[str]


def finding_of(
    flag: str | None,
    is_service: bool,
    traced: list[TracedStake],
    exposure: Exposure | None,
    model: ModelOpinion | None,
    complete: bool,
) -> Finding:
    holds: dict[Finding, object] = {
        "sanctioned": flag == "sanctioned",
        "listed": flag,
        "service": is_service,
        "traced": any(stake.is_material for stake in traced),
        "exposed": exposure and exposure.is_material,
        "suspicious": model and model.verdict == "suspicious",
        "unknown": not complete,
        "slight": traced or (exposure and exposure.sources),
    }
    return next((finding for finding, is_so in holds.items() if is_so), "nothing found")
