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
_Listable = FundingPool | Transfer


def unpack_funding(rule: str, paid_by: int | None, funding: bytes | None) -> FundingList:
    if funding is not None:
        return _decode(funding)
    return FundingList(Rule(rule), None, [] if paid_by is None else [PaidBy(paid_by, Rule.PAYMENT)])


class FundingWriter:
    """Takes the edges in their order, so a later edge changes nothing of an earlier one."""

    def __init__(self, grounds: Mapping[Transfer, Grounds], positions: Mapping[Transfer, int]):
        self._grounds, self._positions = grounds, positions
        self._listed: dict[_Listable, SameAs | None] = {}  # None while it is being listed

    def columns(self, row: Transfer) -> EdgeGrounds:
        if (own := self._grounds.get(row)) is None:
            return UNTRACED
        positions, funding = self._positions, own.funding
        if isinstance(funding, Funder) and not funding.returned_in:
            paid_by = positions.get(funding.row) if funding.row else None
            if paid_by is not None or funding.row is None:  # the usual case, made fast
                return EdgeGrounds(weakest(own.rule, funding.rule), paid_by)
        main = main_step(row, self._grounds, positions)
        listed = FundingList(own.rule, main.returned_in, self._entries(positions[row], funding))
        paid_by = positions[main.row] if main.row else None
        return EdgeGrounds(main.rule, paid_by, _encode(listed))

    def _entries(self, position: int, funding: Funding) -> list[PaidBy | SameAs]:
        entries: list[PaidBy | SameAs] = []
        due: list[Funding | tuple[_Listable, int]] = [funding]
        positions, listed = self._positions, self._listed
        while due:
            at = due.pop()
            key: _Listable
            parts: tuple[Funding, ...]
            if isinstance(at, FundingPool):
                key, parts = at, (at.other, at.one)
            elif isinstance(at, tuple):  # all its parts are listed now
                listed[at[0]] = SameAs(position, at[1], len(entries))
                continue
            elif at.row and (paid_by := positions.get(at.row)) is not None:
                entries.append(PaidBy(paid_by, at.rule, at.returned_in))
                continue
            elif at.row and (own := self._grounds.get(at.row)):  # no edge, as in an unwrapping
                key, parts = at.row, (own.funding,)
            else:
                continue
            if key not in listed:
                listed[key] = None
                due += (key, len(entries)), *parts
            elif (earlier := listed[key]) and earlier.start < earlier.stop:
                entries.append(earlier)
        return entries
