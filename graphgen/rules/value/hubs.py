"""Tells a service from a mule by how busy it is with other money, in proportion to the loot."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from statistics import median

from graphgen.rules.market import Market
from graphgen.rules.policy import POLICY
from graphgen.rules.taint.account import Habits
from graphgen.rules.taint.moves import Move
from ingest.transfer import ETH, PLAIN_GAS, Kind, Transfer

Hubs = Mapping[bytes, Habits]  # all that is kept of their histories


def most_moves(hub_sends: int) -> int:
    """Reading on costs calls, so this many make a hub whatever they moved."""
    return round(hub_sends * POLICY.hub_patience)


def weigh_business(moves: Sequence[Move], market: Market, hub_sends: int | None) -> int | None:
    """Marks the moves that make an address busy. Gives how many show that it could be a hub.

    Dust, which anyone can send, does not count, and nor does a token that anyone can forge.
    """
    shown_at, payments, counted, has_signed = None, 0, 0, False
    for place, move in enumerate(moves):
        has_signed |= move.signed
        sent = [row for row in move.sent if move.signed or row.asset == ETH or not has_signed]
        received = (r for r in move.received if move.signed or r.asset == ETH or not has_signed)
        usd = max((_worth(row, market) for row in (*sent, *received)), default=0)
        is_payment = usd >= POLICY.dust_usd
        if is_payment or move.signed or sent:
            move.business_usd = usd if is_payment else 0
            payments, counted = payments + is_payment, counted + 1
            if hub_sends and (payments >= hub_sends or counted >= most_moves(hub_sends)):
                shown_at = shown_at or place + 1
    return shown_at


def _worth(row: Transfer, market: Market) -> float:
    """With no price, a listed asset counts as little as can be, unless it is plainly dust."""
    if row.asset not in market.listed:
        return 0
    if (worth := market.worth(row)) is not None:
        return worth
    is_called = row.kind == Kind.NORMAL and (row.gas_used or 0) > PLAIN_GAS
    return max(market.rough_worth(row) or 0, POLICY.dust_usd * (is_called or row.asset != ETH))


def usual_balance(beginning: Sequence[Move], market: Market) -> float:
    """The median of the dollars that it held, in the assets of each of its payments."""
    held, balances = defaultdict[bytes, int](int), []
    for move in beginning:
        for row in move.received:
            held[row.asset] += row.value
        if move.business_usd:
            rows = (row for row in (*move.sent, *move.received) if row.asset in market.listed)
            worths = (market.rough_worth(row, held[row.asset]) or 0 for row in rows)
            balances.append(max(move.business_usd, *worths))
        for row in move.sent:
            held[row.asset] = max(held[row.asset] - row.value, 0)
    return median(balances) if balances else 0


def is_outweighed(profile: Habits, weight: float) -> bool:
    """A wallet that holds little but the loot has mingled nothing."""
    return profile.usual_usd is not None and weight >= profile.usual_usd * POLICY.outweighing
