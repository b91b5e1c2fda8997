"""What paid for an edge, over the bridges and links between a case's chains."""

from collections import defaultdict
from collections.abc import Iterable

from msgspec.structs import replace

from graphgen.query.legs import Leg, legs_along
from graphgen.query.open_case import CaseGraph, OpenCase
from graphgen.query.outcomes.departures import edges_of_transactions
from graphgen.query.paths.provenance import FundingPath, GroundedEdge, Provenance
from graphgen.rules.grounds import Rule
from graphgen.rules.ordering import identity
from graphgen.store.funding import FundingList, PaidBy


class CaseProvenance(Provenance):
    """Its positions are those of the open case."""

    def __init__(self, case: OpenCase) -> None:
        super().__init__(case.members[0].db, case.home)
        self._case = case
        self._own = {member.offset: Provenance(member.db, member.graph) for member in case.members}
        self._departures = _departures(case)

    def receipts(self, addresses: Iterable[bytes], most: int | None = None) -> list[int]:
        wanted = list(addresses)
        return [
            at + offset for offset, own in self._own.items() for at in own.receipts(wanted, most)
        ]

    def legs(self, path: FundingPath) -> list[Leg]:
        return legs_along(path, self._case.legs_at)

    def _load(self, positions: Iterable[int]) -> None:
        wanted = [position for position in positions if position not in self._edges]
        for member, own in self._case.by_member(wanted):
            self._own[member.offset]._load(own)
            for edge in filter(None, map(self._own[member.offset].find, own)):
                self._edges[member.offset + edge.position] = self._shifted(edge, member)

    def _shifted(self, edge: GroundedEdge, member: CaseGraph) -> GroundedEdge:
        position = member.offset + edge.position
        if departures := self._departures.get(position):
            return edge._replace(position=position, paid_by=departures[0].position)
        paid_by = None if edge.paid_by is None else member.offset + edge.paid_by
        return edge._replace(position=position, paid_by=paid_by)

    def _list(self, position: int) -> FundingList:
        if position not in self._lists:
            offset = self._case.member_at(position).offset
            own = self._own[offset]._list(position - offset)
            entries = [replace(entry, position=offset + entry.position) for entry in own.entries]
            self._lists[position] = replace(
                own, entries=[*entries, *self._departures.get(position, ())]
            )
        return self._lists[position]


def _departures(case: OpenCase) -> dict[int, list[PaidBy]]:
    """By the position of each arrival from another chain, the largest first."""
    inflows = [inflow for member in case.members for inflow in member.graph.spec.ties.inflows]
    positions: dict[tuple[int, object], int] = {}
    for db, graph, chain, offset in case.members:
        rows = [one.sequel.departure for one in inflows if one.sequel.from_chain == chain.id]
        rows += [one.row for one in inflows if one.sequel.to_chain == chain.id]
        for edge in edges_of_transactions(db, graph, rows):
            positions[chain.id, identity(edge.row)] = offset + edge.position
    found = defaultdict(list)
    for sequel in (inflow.sequel for inflow in sorted(inflows, key=lambda one: -one.weight)):
        arrival = positions.get((sequel.to_chain, identity(sequel.arrival)))
        departure = positions.get((sequel.from_chain, identity(sequel.departure)))
        if arrival is not None and departure is not None:
            found[arrival].append(PaidBy(departure, Rule(sequel.rule)))
    return dict(found)
