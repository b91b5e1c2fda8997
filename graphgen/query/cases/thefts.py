"""The thefts of a graph, as its summary gives them."""

from collections.abc import Collection

from msgspec.structs import replace

from graphgen.rules.marks import marked
from graphgen.store.records import GraphSpec
from graphgen.store.summary_records import Theft, TheftParty
from ingest.address import parse_address


def marked_thefts(spec: GraphSpec) -> list[Theft]:
    """One whom a mark has taken out of the seeds is not called a thief."""
    ended = marked(spec.marks, "stop", "innocent", "service")

    def heeding_marks(theft: Theft) -> Theft:
        everyone = largest_first([*theft.thieves, *theft.cleared])
        cleared = [one for one in everyone if parse_address(one.address) in ended]
        return replace(theft, thieves=[p for p in everyone if p not in cleared], cleared=cleared)

    return list(map(heeding_marks, spec.theft_records))


def largest_first(parties: Collection[TheftParty]) -> list[TheftParty]:
    return sorted(parties, key=lambda party: (-(party.usd or 0), party.address))
