"""A sum of traced value, and its arithmetic."""

from collections.abc import Mapping
from typing import NamedTuple, TypeVar

from msgspec import Struct

from graphgen.rules.grounds import Funding, pooled
from graphgen.rules.policy import POLICY
from graphgen.rules.taint.blends import Blend, folded
from graphgen.rules.taint.origins import Origin, blended, by_seed, is_blended
from ingest.transfer import Transfer

K = TypeVar("K")


class Purchase(NamedTuple):
    """A swap for a token with no price, whose worth only its sale will show."""

    payment: Transfer
    proceeds: Transfer
    seller: bytes
    units_per_weight: float  # of the payment
    usd_per_weight: float | None  # likewise


Purchases = Purchase | Blend[Purchase]


class Taint(Struct, frozen=True, gc=False):
    """`weight` is the dollars that it was worth on leaving a seed, which no swap raises.

    An asset with no price is weighed by its share of all that the seed sent of it. The mappings
    are shares of the weight. They are never changed, so parts share them.
    """

    amount: int  # in smallest units of the asset that carries it now; above zero
    weight: float
    origins: Mapping[Origin, float]
    funding: Funding | None = None  # None once it has ended, and in an estimate
    unsold: Mapping[Purchases, float] | None = None  # may add up to less than 1

    def funded_by(self, funding: Funding | None) -> "Taint":
        return Taint(self.amount, self.weight, self.origins, funding, self.unsold)

    def unblended(self) -> "Taint":
        """With each seed as an origin of its own."""
        if not is_blended(self.origins):
            return self
        origins: dict[Origin, float] = dict(by_seed(self.origins).items())
        return Taint(self.amount, self.weight, origins, self.funding, self.unsold)

    def scaled(self, amount: int, share: float) -> "Taint":
        """That share of its weight, in so many units."""
        return Taint(amount, self.weight * share, self.origins, self.funding, self.unsold)


def merge(one: Taint | None, other: Taint | None, *, is_one_asset: bool = True) -> Taint | None:
    if one is None or other is None:
        return one or other
    amount, weight = one.amount + other.amount, one.weight + other.weight
    share = one.weight / weight if weight else one.amount / amount
    origins, funding, unsold = one.origins, one.funding or other.funding, None
    if other.origins is not origins and other.origins != origins:
        origins = blended(_mixed(origins, share, other.origins))
    if one.funding and other.funding:
        funding = pooled(one.funding, one.amount / amount if is_one_asset else share, other.funding)
    if one.unsold or other.unsold:
        unsold = folded(_mixed(one.unsold or {}, share, other.unsold or {}))
    return Taint(amount, weight, origins, funding, unsold)


def _mixed(one: Mapping[K, float], share: float, other: Mapping[K, float]) -> dict[K, float]:
    mixed, rest = {key: own * share for key, own in one.items()}, 1 - share
    for key, own in other.items():
        mixed[key] = mixed.get(key, 0) + own * rest
    return mixed


def split(taint: Taint | None, amount: int) -> tuple[Taint | None, Taint | None]:
    """Up to `amount` of it, and the rest."""
    if taint is None or amount >= taint.amount:
        return taint, None
    if amount <= 0:
        return None, taint
    rest = taint.amount - amount
    return taint.scaled(amount, amount / taint.amount), taint.scaled(rest, rest / taint.amount)


def is_diluted(traced: float, whole: float) -> bool:
    return whole > 0 and traced / whole < POLICY.diluted_share
