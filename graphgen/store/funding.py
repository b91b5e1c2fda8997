"""What paid for each edge, as it is stored: in space that grows with the edges, not their pairs.

An edge lists the transfers that paid for it. Where those also paid for an earlier edge, it points
at that part of the earlier one's list instead.
"""

from collections.abc import Mapping
from typing import NamedTuple

import msgspec

from graphgen.rules.grounds import Funder, Funding, FundingPool, Grounds, Rule, main_step, weakest
from ingest.transfer import Transfer


class PaidBy(msgspec.Struct, array_like=True, tag=0, frozen=True, gc=False):
    position: int
    rule: Rule
    returned_in: bytes | None = None


class SameAs(msgspec.Struct, array_like=True, tag=1, frozen=True, gc=False):
    position: int
    start: int
    stop: int


class FundingList(msgspec.Struct, array_like=True):
    rule: Rule  # by which the sender spent it
    returned_in: bytes | None  # of the main one
    entries: list[PaidBy | SameAs]


class EdgeGrounds(NamedTuple):
    """The columns of an edge. One plain funder needs no `funding`."""

    rule: str | None = None
    paid_by: int | None = None  # the position of the edge that paid for most of it
    funding: bytes | None = None


_encode, _decode = msgspec.msgpack.Encoder().encode, msgspec.msgpack.Decoder(FundingList).decode
UNTRACED = EdgeGrounds()


def unpack_funding(rule: str, paid_by: int | None, funding: bytes | None) -> FundingList:
    if funding is not None:
        return _decode(funding)
    return FundingList(Rule(rule), None, [] if paid_by is None else [PaidBy(paid_by, Rule.PAYMENT)])


class FundingWriter:
    """Takes the edges in their order, so a later edge changes nothing of an earlier one."""

    def __init__(self, grounds: Mapping[Transfer, Grounds], positions: Mapping[Transfer, int]):
        self._grounds, self._positions = grounds, positions
        self._listed: dict[
            FundingPool | Transfer, SameAs | None
        ] = {}  # None while it is being listed

    def columns(self, row: Transfer) -> EdgeGrounds:
        if (own := self._grounds.get(row)) is None:
            return UNTRACED
        positions, funding = self._positions, own.funding
        if isinstance(funding, Funder) and not funding.returned_in:
            paid_by = positions.get(funding.row) if funding.row else None
            if paid_by is not None or funding.row is None:  # the usual case, made fast
                return EdgeGrounds(weakest(own.rule, funding.rule).value, paid_by)
        main = main_step(row, self._grounds, positions)
        listed = FundingList(own.rule, main.returned_in, self._entries(positions[row], funding))
        paid_by = positions[main.row] if main.row else None
        return EdgeGrounds(main.rule.value, paid_by, _encode(listed))

    def _entries(self, position: int, funding: Funding) -> list[PaidBy | SameAs]:
        entries: list[PaidBy | SameAs] = []
        due: list[Funding | tuple[FundingPool | Transfer, int]] = [funding]
        while due:
            at = due.pop()
            if isinstance(at, tuple):
                self._listed[at[0]] = SameAs(position, at[1], len(entries))
            elif isinstance(at, FundingPool):
                due += self._open(at, entries, at.other, at.one)
            elif at.row in self._positions and at.row:
                entries.append(PaidBy(self._positions[at.row], at.rule, at.returned_in))
            elif at.row in self._grounds and at.row:  # no edge, as in an unwrapping
                due += self._open(at.row, entries, self._grounds[at.row].funding)
        return entries

    def _open(
        self, key: FundingPool | Transfer, entries: list[PaidBy | SameAs], *parts: Funding
    ) -> list[Funding | tuple[FundingPool | Transfer, int]]:
        """What is left to list of it."""
        if key not in self._listed:
            self._listed[key] = None
            return [(key, len(entries)), *parts]
        if (earlier := self._listed[key]) and earlier.start < earlier.stop:
            entries.append(earlier)
        return []
