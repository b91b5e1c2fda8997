"""What a bridge said of money that it took in, and which of that belongs to a transfer."""

from collections.abc import Sequence
from typing import NamedTuple


class Departure(NamedTuple):
    bridge: str  # the owner of the contract that logged it
    chain: str  # where the money went
    chain_id: int | None  # None for a chain that `--chain` cannot take
    recipient: str | None  # as that chain writes it; None if the receipt does not say
    with_call: bool = False  # it came with a call, so the recipient may only pass it on
    reference: str | None = None  # by which the bridge knows it on both chains
    memo: str | None = None  # the depositor's own text
    sender: bytes | None = None
    amount: int | None = None
    checked: bool = True  # whether such an event was ever compared with a real receipt


def departure_of(
    departures: Sequence[Departure], bridge: str | None, sender: bytes, receiver: bytes, value: int
) -> Departure | None:
    """Of one transaction's departures, that of a transfer into a contract of `bridge`.

    A transaction can hold several people's deposits. Where two could be meant, none is given.
    """
    senders = (sender, receiver)
    own = [
        one
        for one in departures
        if one.bridge == bridge and (one.sender in (None, *senders) or one.amount in (None, value))
    ]
    # A contract that only stands in front of a bridge may leave the telling to that bridge.
    behind = [
        one
        for one in departures
        if (one.sender in senders and one.amount in (None, value))
        or (one.amount is not None and one.amount in {front.amount for front in own})
    ]
    fitting = _with_recipient(own) or _with_recipient(behind) or own
    fitting = [one for one in fitting if one.sender == sender] or fitting
    fitting = [one for one in fitting if one.amount == value] or fitting
    return fitting[0] if len({(one.chain, one.recipient) for one in fitting}) == 1 else None


def _with_recipient(departures: Sequence[Departure]) -> list[Departure]:
    return [departure for departure in departures if departure.recipient]
