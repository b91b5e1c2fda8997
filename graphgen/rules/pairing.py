"""Which receipt on one chain is the money of which payment on another, by amount and time."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from graphgen.rules.grounds import Rule
from graphgen.rules.policy import POLICY
from graphgen.rules.ties import Sequel
from ingest.transfer import Transfer

_ALL = 1 - 1e-9


class Valued(NamedTuple):
    """A transfer, in terms that hold on every chain."""

    chain_id: int
    row: Transfer
    money: str | None  # such as ETH or USDC, in any of its forms; None for an unknown token
    amount: float  # in whole units
    usd: float | None


def is_same_money(departure: Valued, arrival: Valued) -> bool:
    is_one_asset = (departure.chain_id, departure.row.asset) == (
        arrival.chain_id,
        arrival.row.asset,
    )
    return is_one_asset or (departure.money is not None and departure.money == arrival.money)


def rate(departure: Valued, arrival: Valued) -> float | None:
    """How many times the departure the arrival is worth. None where nothing compares them."""
    if is_same_money(departure, arrival):
        return arrival.amount / departure.amount
    return arrival.usd / departure.usd if arrival.usd and departure.usd else None


def fits(departure: Valued, arrival: Valued) -> bool:
    """A bridge keeps a fee. One that also swaps has a rate of its own."""
    if (worth := rate(departure, arrival)) is None:
        return False
    if not is_same_money(departure, arrival):
        return abs(1 - worth) <= POLICY.fit_share
    fee = (1 - worth) * (departure.usd or 0)
    is_small_fee = 0 < fee <= POLICY.dust_usd and worth >= 1 / POLICY.fair_rate
    return is_small_fee or 1 - POLICY.bridge_fee_share <= worth <= 1


def comes_in_time(departure: Valued, arrival: Valued, seconds: float) -> bool:
    is_one_clock = departure.chain_id == arrival.chain_id
    if is_one_clock and arrival.row.block <= departure.row.block:
        return False
    return -POLICY.clock_seconds <= arrival.row.timestamp - departure.row.timestamp <= seconds


def closest_first(departure: Valued, receipts: Sequence[Valued]) -> list[Valued]:
    """In worth, to within a fee, and then in time."""

    def distance(receipt: Valued) -> tuple[float, int]:
        worth = rate(departure, receipt)
        off = 0 if fits(departure, receipt) else 1 if worth is None else abs(1 - worth)
        return off, abs(receipt.row.timestamp - departure.row.timestamp)

    return sorted(receipts, key=distance)


def pair_off(fitting: Mapping[Valued, Sequence[Valued]]) -> dict[Valued, Valued]:
    """Takes the receipts that fit each departure to one recipient, both in time order.

    Equal sums are paired in turn. Where more receipts fit than there are departures, one of them
    is other money, and nothing says which.
    """
    import networkx as nx

    rivals = nx.Graph((one, other) for one, own in fitting.items() for other in own)
    pairs: dict[Valued, Valued] = {}
    for group in nx.connected_components(rivals):
        departures = sorted(group & fitting.keys(), key=lambda one: one.row.timestamp)
        free = group.difference(departures)
        for departure in departures if len(free) <= len(departures) else ():
            if arrival := next((one for one in fitting[departure] if one in free), None):
                free.remove(arrival)
                pairs[departure] = arrival
    return pairs


def share_out(
    left: dict[Valued, float], arrival: Valued, rule: Rule, *, with_call: bool = False
) -> Iterator[Sequel]:
    """Pays for an arrival out of departures in turn, and takes that from the share `left` of each.

    No dollar goes on that the arrival does not back, and none of the arrival is traced beyond what
    the departures brought.
    """
    room = 1.0
    for departure, share in left.items():
        if share <= 1 - _ALL or room <= 1 - _ALL:
            continue
        worth, part = (rate(departure, arrival) or share / room), room
        most = 1 if is_same_money(departure, arrival) else 1 + POLICY.fit_share
        is_less_a_fee = share == room == 1 and fits(departure, arrival)
        if worth * room * _ALL > share * most:
            part = share / worth
        elif worth * room < share * (1 - POLICY.fit_share) and not is_less_a_fee:
            share = worth * room
        left[departure] -= share
        room -= part
        ends = departure.chain_id, departure.row, arrival.chain_id, arrival.row
        yield Sequel(*ends, rule, share, part, with_call)
