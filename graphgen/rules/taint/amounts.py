"""A sum of traced value, and its arithmetic."""

from collections.abc import Mapping

from msgspec import Struct

Origin = tuple[bytes, bool]  # the seed that it left, and whether it had a price then


class Taint(Struct, frozen=True, gc=False):
    """`weight` is the dollars that it was worth on leaving a seed, which no swap changes.

    An asset with no price is weighed by its share of all that the seed sent of it.
    """

    amount: int  # in smallest units of the asset that carries it now; above zero
    weight: float
    origins: Mapping[Origin, float]  # shares of the weight; never changed, so parts share it


def merge(one: Taint | None, other: Taint | None) -> Taint | None:
    if one is None or other is None:
        return one or other
    weight, origins = one.weight + other.weight, one.origins
    if other.origins is not origins and other.origins != origins and weight:
        mixed = {origin: share * one.weight / weight for origin, share in origins.items()}
        for origin, share in other.origins.items():
            mixed[origin] = mixed.get(origin, 0) + share * other.weight / weight
        origins = mixed
    return Taint(one.amount + other.amount, weight, origins)


def split(taint: Taint | None, amount: int) -> tuple[Taint | None, Taint | None]:
    """Up to `amount` of it, and the rest."""
    if taint is None or amount >= taint.amount:
        return taint, None
    if amount <= 0:
        return None, taint
    rest = taint.amount - amount
    return (
        Taint(amount, taint.weight * (amount / taint.amount), taint.origins),
        Taint(rest, taint.weight * (rest / taint.amount), taint.origins),
    )


def is_diluted(traced: float, whole: float) -> bool:
    """Less than 5% of it is traced."""
    return traced * 20 < whole
