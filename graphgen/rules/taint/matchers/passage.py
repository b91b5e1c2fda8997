"""Where a payment to a contract went on to, within the same transaction.

Seen at EigenLayer in 0x4da63226965a8b0584f137efa934106cd0cb7a15b536d6f659945cfd4c260b4e.
"""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from graphgen.rules.grounds import Rule
from graphgen.rules.market import Market
from graphgen.rules.policy import POLICY
from graphgen.rules.taint.match import (
    Match,
    Part,
    is_about,
    left_over,
    same_asset,
    total,
    trade,
    worth_of,
)
from graphgen.rules.taint.matchers.swap import swap
from graphgen.rules.taint.moves import Move, is_implied
from ingest.address import ZERO_ADDRESS
from ingest.transfer import ETH, Transfer


class Passage(NamedTuple):
    matches: Sequence[Match] = ()
    candidates: Sequence[Transfer] = ()  # where it could have gone, if the rows do not tell
    units: int = 0  # of the payment, less what its payer had back
    fees: Sequence[Transfer] = ()  # the payments that are a swap's fees


def passage(
    move: Move,
    payment: Transfer,
    market: Market,
    *,
    is_own: bool,
    is_remainder: bool,
    is_swap: bool,
) -> Passage:
    """`is_own`: a followed address made the transaction, so it holds nobody else's orders.

    `is_remainder`: the payer's own history has shown what it got for the payment.
    `is_swap`: the payment has come by a DEX, or was made in a call of one.
    """
    received, sent = (
        [row for row in rows if not _is_wrapping(row, market)]
        for rows in (move.received, move.sent)
    )
    # Whoever both paid and was paid has had their due: a pool, or a trader with another order.
    settled = {row.sender for row in received} & {row.receiver for row in sent}
    if is_remainder:
        settled.add(payment.sender)
    else:
        settled.discard(payment.sender)

    def is_refund(row: Transfer) -> bool:
        return (row.receiver, row.asset) == (payment.sender, payment.asset)

    units = payment.value - sum(row.value for row in sent if is_refund(row))
    ins = [(r, r.value) for r in received if r.sender not in settled and r != payment]
    outs = [(row, row.value) for row in sent if row.receiver not in settled and not is_refund(row)]
    paid_out = [(row, value) for row, value in outs if row.receiver != ZERO_ADDRESS]
    if is_own and paid_out and len(paid_out) < len(outs):
        # It redeemed a receipt token, so what else came in is the proceeds.
        ins, outs = [part for part in ins if part[0].sender == payment.sender], paid_out
    if not outs:  # the contract spent it on something for itself
        spent = (r for r in move.sent if r.asset == payment.asset and r.receiver != payment.sender)
        outs = [(row, row.value) for row in spent]
    if units <= 0 or not outs:
        return Passage()
    is_sole_payer = all(row.sender == payment.sender for row, _ in ins)
    if is_own or is_sole_payer or len({row.receiver for row, _ in outs}) == 1:
        matches = _conserve([(payment, units), *ins], outs, market, is_swap)
        return Passage(matches, (), units, _fees(outs, market) if is_swap else ())
    fitting = [out for out, _ in outs if _fits(payment, out, market)]
    rivals = [row for row, _ in ins for out in fitting if _fits(row, out, market)]
    if len(fitting) == 1 and not rivals and market.worth(payment) and market.worth(fitting[0]):
        order, fill = [(payment, units)], [(fitting[0], fitting[0].value)]
        return Passage([trade(Rule.MATCHED_AMOUNT, order, fill, market)], (), units)
    return Passage((), fitting or [row for row, _ in outs], units)


def _fees(outs: list[Part], market: Market) -> list[Transfer]:
    """The little that goes to others than the one who gets nearly all."""
    is_one_asset = len({market.unwrapped(row.asset) for row, _ in outs}) == 1
    shares = Counter[bytes]()
    for row, units in outs:
        size = units if is_one_asset else worth_of([(row, units)], market)
        if size is None:
            return []
        shares[row.receiver] += round(size * 10**6)
    ((main, most),) = shares.most_common(1)
    is_little = shares.total() - most <= POLICY.swap_fee_share * shares.total()
    return [row for row, _ in outs if is_little and row.receiver != main]


def _conserve(ins: list[Part], outs: list[Part], market: Market, is_dex: bool) -> list[Match]:
    """Each asset pays for what goes out in it; the rest was traded."""
    matches, totals = [], Counter[bytes]()
    for row, units in ins:
        totals[market.unwrapped(row.asset)] += units
    for asset in totals:
        sources, targets = (
            [part for part in parts if market.unwrapped(part[0].asset) == asset]
            for parts in (ins, outs)
        )
        if total(targets):
            matches.append(match := same_asset(Rule.FORWARDED, sources, targets))
            ins, outs = left_over(ins, match.given), left_over(outs, match.got)
    if ins and outs:
        matches += swap(ins, outs, market, is_dex=is_dex, is_one_deal=True)
    return matches


def _fits(order: Transfer, fill: Transfer, market: Market) -> bool:
    """An order is for another asset. With no price, any may fit."""
    if market.unwrapped(order.asset) == market.unwrapped(fill.asset):
        return False
    paid, got = market.worth(order), market.worth(fill)
    return not (paid and got) or is_about(paid, got)


def _is_wrapping(row: Transfer, market: Market) -> bool:
    return is_implied(row) or (
        row.asset == ETH and market.wrapped_coin in (row.sender, row.receiver)
    )
