"""Tells what an address gave for what it got, within one transaction."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from graphgen.rules.market import Market
from graphgen.rules.taint.amounts import is_diluted
from graphgen.rules.taint.conversions import (
    AT_A_LOSS,
    AT_ANY_RATE,
    FAIR,
    Conversion,
    Part,
    is_about,
    trade,
    worth_of,
)
from graphgen.rules.taint.counterparties import Counterparties
from graphgen.rules.taint.moves import Move
from ingest.transfer import Transfer


class Swap(NamedTuple):
    conversion: Conversion
    # Payments to an address on no list, for which too little came back, or something unpriced.
    doubtful: Sequence[Transfer] = ()


def find_swap(
    move: Move, sent: Sequence[Part], received: Sequence[Part], market: Market, who: Counterparties
) -> Swap | None:
    """None where the doubt is over: a mark says that the payee is to be followed."""
    address = sent[0][0].sender
    if move.root is None or move.root.receiver == address:
        sent = _given_in_a_batch(sent, received, market, who)
    kinds = {label.kind for label in who.labels_in(move, (row for row, _ in (*sent, *received)))}
    if "protocol" in kinds:  # it also lends, repays and rewards, in any proportion
        return Swap(trade(sent, received, market))
    if "dex" in kinds:
        return Swap(trade(sent, received, market, AT_ANY_RATE))
    payees = {row.receiver for row, _ in sent}
    is_called = move.root is not None and not move.signed
    is_one_deal = len(payees) == 1 and (not is_called or received[0][0].sender in payees)
    swap = trade(sent, received, market, AT_A_LOSS if is_one_deal else FAIR)
    paid, got = worth_of(swap.sources, market), worth_of(received, market)
    if not paid or (got and got * FAIR.loss >= paid * 0.999):
        return Swap(swap)
    doubtful = [row for row, _ in sent if row.receiver not in who.labels]
    return None if any(row.receiver in who.suspects for row in doubtful) else Swap(swap, doubtful)


def _given_in_a_batch(
    sent: Sequence[Part], received: Sequence[Part], market: Market, who: Counterparties
) -> Sequence[Part]:
    """A smart account can swap and make other payments in one transaction. Leaves those out."""
    by_payee = defaultdict(list)
    for part in sent:
        by_payee[part[0].receiver].append(part)
    if len(by_payee) == 1:
        return sent
    # A pool pays what was bought from it, or is itself the token that it issues.
    sellers = {end for row, _ in received for end in (row.sender, row.asset)}
    dealers = {payee for payee in by_payee if payee in sellers or who.is_protocol(payee)}
    got = worth_of(received, market)
    if not dealers and got:
        fitting = {a for a, own in by_payee.items() if is_about(worth_of(own, market), got)}
        dealers = fitting if len(fitting) == 1 else set()
    given = [part for part in sent if part[0].receiver in dealers]
    paid = worth_of(given, market)
    if paid and got:
        return given if paid > got or is_about(paid, got) else sent
    # With no prices, only a sizeable payment in an asset that the dealers got is surely apart.
    dealt: Counter[bytes] = Counter()
    for row, units in given:
        dealt[row.asset] += units
    return [
        (row, units)
        for row, units in sent
        if row.receiver in dealers or not dealt[row.asset] or is_diluted(units, dealt[row.asset])
    ]
