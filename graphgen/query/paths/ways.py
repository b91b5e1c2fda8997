"""For a case's largest exits and holders: the path, over bridges, of the largest sum there."""

from typing import NamedTuple

from graphgen.query.legs import Leg, legs_into_service
from graphgen.query.open_case import OpenCase
from graphgen.query.outcomes.all_chains import all_chains
from graphgen.query.paths.across import CaseProvenance
from ingest.address import parse_address

_MOST_EXITS, _MOST_HOLDERS = 30, 10


class Way(NamedTuple):
    to: str  # a service, or a holder's address
    kind: str
    chain: str
    usd: float | None  # of all that ended there
    legs: list[Leg]


def ways_across(case: OpenCase) -> list[Way]:
    """Those that stay on the first chain are left out."""
    if not case.members[1:]:
        return []
    whole, provenance = all_chains(case.home, case.members[0].chain), CaseProvenance(case)
    members = {member.chain.name: member for member in case.members}
    ways = []
    for one in (one for one in whole.exits[:_MOST_EXITS] if one.chain in members):
        db, graph, _, offset = members[one.chain]
        for leg in legs_into_service(db, graph, one.stop, one.owner, range(1)).items:
            path = provenance.main_path(offset + leg.position) if leg.rule else []
            ways.append(Way(one.owner, one.stop, one.chain, one.usd, provenance.legs(path)))
    for held in whole.held[:_MOST_HOLDERS]:
        receipts = provenance.receipts([parse_address(held.address)], 1)
        for at in (at for at in receipts if case.member_at(at).chain.name == held.chain):
            legs = provenance.legs(provenance.main_path(at))
            ways.append(Way(held.address, "holder", held.chain, held.usd, legs))
    return [way for way in ways if len({leg.chain for leg in way.legs}) > 1]
