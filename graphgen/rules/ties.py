"""What ties a graph to the rest of its case: money that goes on where no transfer leads."""

from collections import defaultdict
from fractions import Fraction

from msgspec import Struct

from graphgen.rules.grounds import Funder, Rule
from graphgen.rules.ordering import identity
from graphgen.rules.taint.amounts import Taint
from graphgen.rules.taint.origins import SeedOrigin, blended, by_seed
from ingest.transfer import Transfer


class Sequel(Struct, frozen=True):
    """A traced transfer's money comes out again in another transfer, on any chain."""

    from_chain: int
    departure: Transfer
    to_chain: int
    arrival: Transfer
    rule: Rule
    share: float = 1.0  # of the departure, that goes on
    part: float = 1.0  # of the arrival, that it pays for
    with_call: bool = False  # so its receiver may have passed it on at once

    @property
    def is_local(self) -> bool:
        return self.from_chain == self.to_chain

    def taken_of(self, departed: Taint) -> Taint:
        """In the departure's own units."""
        return departed.scaled(max(int(_ratio(self.share) * departed.amount), 1), self.share)

    def carry(self, departed: Taint) -> Taint:
        """It keeps its dollars, as a bridge's fee is no outcome of its own."""
        traced = _ratio(self.part) * departed.amount / self.departure.value
        return departed.scaled(max(int(traced * self.arrival.value), 1), self.share)


def _ratio(share: float) -> Fraction:
    """So that a tenth of a round sum is a round sum."""
    return Fraction(share).limit_denominator(10**12)


class UserLink(Struct, frozen=True):
    """The user's own finding. It rests on the transfers that it meant when it was made."""

    source: str
    target: str
    note: str
    sequels: tuple[Sequel, ...]


class Inflow(Struct, frozen=True):
    """Traced value that has come from another chain."""

    sequel: Sequel
    hop: int
    units: int
    weight: float
    origins: tuple[tuple[SeedOrigin, float], ...]

    @classmethod
    def of(cls, sequel: Sequel, departed: Taint, hop: int) -> "Inflow":
        taint = sequel.carry(departed)
        return cls(
            sequel, hop, taint.amount, taint.weight, tuple(sorted(by_seed(taint.origins).items()))
        )

    @property
    def row(self) -> Transfer:
        return self.sequel.arrival

    @property
    def taint(self) -> Taint:
        return Taint(self.units, self.weight, blended(dict(self.origins)), Funder(None))


class Ties(Struct, frozen=True):
    """Only the links are the user's. The rest is worked out from the case's other graphs."""

    home: int | None = None  # the chain on which the case began, if that is another
    links: tuple[UserLink, ...] = ()
    inflows: tuple[Inflow, ...] = ()
    # Departures from here that do not end as they otherwise would.
    diverted: tuple[Sequel, ...] = ()

    @property
    def arrivals(self) -> list[Transfer]:
        """The transfers of this chain that traced value comes out in."""
        local = (sequel.arrival for sequel in self.diverted if sequel.is_local)
        return [*(inflow.row for inflow in self.inflows), *local]

    def by_departure(self) -> dict[object, list[Sequel]]:
        found = defaultdict(list)
        for sequel in self.diverted:
            found[identity(sequel.departure)].append(sequel)
        return dict(found)
