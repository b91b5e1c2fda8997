"""Dollars need backing: what a token with no price is worth shows only when it is sold."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

from graphgen.rules.market import Market
from graphgen.rules.policy import POLICY
from graphgen.rules.taint.amounts import Purchase, Purchases, Taint
from graphgen.rules.taint.blends import Blend, folded
from graphgen.rules.taint.match import Match
from graphgen.rules.taint.origins import Origin
from ingest.address import ZERO_ADDRESS
from ingest.transfer import Transfer

_ALL = 1 - 1e-9


class Backed(NamedTuple):
    taint: Taint | None
    lost: dict[Purchases, Taint]  # what stayed with each seller, in the asset that it was paid


def bought(
    match: Match, row: Transfer, taint: Taint, paid: int, market: Market, is_router: bool
) -> Taint:
    """Proceeds with no price, for so many traced units. What bought the given token stays in doubt.

    `is_router`: their sender only hands them over.
    """
    unsold, payment = dict(taint.unsold or {}), match.given[0][0]
    if (rest := 1 - sum(unsold.values())) > 1 - _ALL and taint.weight:
        seller = payment.receiver if is_router or row.sender == ZERO_ADDRESS else row.sender
        usd = market.worth(payment, paid)
        unsold[Purchase(payment, row, seller, paid / taint.weight, usd and usd / taint.weight)] = (
            rest
        )
    return Taint(taint.amount, taint.weight, taint.origins, taint.funding, folded(unsold))


def sold(row: Transfer, taint: Taint, market: Market) -> Backed:
    """It is now in an asset with a worth. Of a token that fetched too little, the rest is lost."""
    unsold, worth = taint.unsold or {}, market.worth(row, taint.amount)
    lost = 0.0
    if worth is not None and (usd_per_weight := _usd_per_weight(unsold)):
        fetched, cost = worth * sum(unsold.values()), taint.weight * usd_per_weight
        lost = 1 - fetched / cost if fetched * POLICY.fair_rate < cost else 0
    return _without(taint, lost, taint.amount)


def unsaleable(taint: Taint) -> Backed:
    """It has gone where no sale can be seen, so all that was paid for it stays with its sellers."""
    backed = 1 - sum((taint.unsold or {}).values())
    return _without(taint, 1, int(taint.amount * backed) if backed > 1 - _ALL else 0)


def priced_by_sale(row: Transfer, taint: Taint, market: Market) -> Taint:
    """Loot that had no price takes the dollars of its first sale."""
    unpriced = sum(share for (_, is_priced), share in taint.origins.items() if not is_priced)
    if not unpriced or not (worth := market.worth(row, taint.amount)):
        return taint
    known = taint.weight * max(1 - unpriced, 0)
    gained, dollars = max(worth - known, 0), defaultdict[Origin, float](float)
    for (seed, is_priced), share in taint.origins.items():
        dollars[seed, True] += share * (taint.weight if is_priced else gained / unpriced)
    weight = known + gained
    origins = {origin: usd / weight for origin, usd in dollars.items() if usd}
    return Taint(taint.amount, weight, origins, taint.funding)


def one_by_one(lost: Mapping[Purchases, Taint]) -> Iterator[tuple[Purchase, Taint]]:
    for each, taint in lost.items():
        if isinstance(each, Blend):
            yield from ((one, _paid_for(one, taint, share)) for one, share in each.shares.items())
        else:
            yield each, taint


def _paid_for(each: Purchases, taint: Taint, share: float) -> Taint:
    """That share of it, in the asset that was paid. A blend has no one asset, and so no amount."""
    weight, units = taint.weight * share, 1
    if not isinstance(each, Blend):
        units = max(min(round(weight * each.units_per_weight), each.payment.value), 1)
    return Taint(units, weight, taint.origins)


def _usd_per_weight(unsold: Mapping[Purchases, float]) -> float | None:
    """None if any payment had no price."""
    rates = [_of_blend(each) if isinstance(each, Blend) else each.usd_per_weight for each in unsold]
    paid = zip(rates, unsold.values(), strict=True)
    return sum((rate or 0) * share for rate, share in paid) if all(rates) else None


@lru_cache(maxsize=256)
def _of_blend(blend: Blend[Purchase]) -> float | None:
    return _usd_per_weight(dict(blend.shares.items()))


def _without(taint: Taint, part: float, amount: int) -> Backed:
    """Takes that part of every purchase out. What is left is backed, and has `amount` units."""
    unsold = (taint.unsold or {}).items() if part else ()
    lost = {each: _paid_for(each, taint, share * part) for each, share in unsold}
    weight = max(taint.weight - sum(each.weight for each in lost.values()), 0)
    return Backed(Taint(amount, weight, taint.origins, taint.funding) if amount else None, lost)
