"""Which of an address's transfers were given for which. It rests on its own history alone.

So traced value only grows as more addresses are followed, whatever the order of reading them.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from graphgen.rules.market import Market
from graphgen.rules.taint.conversions import Conversion, Part, left_over, same_asset
from graphgen.rules.taint.counterparties import Counterparties
from graphgen.rules.taint.deposits import Deposits, Loans
from graphgen.rules.taint.gas import repaid_gas
from graphgen.rules.taint.moves import Move
from graphgen.rules.taint.swaps import find_swap
from ingest.transfer import Kind, Transfer


@dataclass
class Plan:
    # By transaction: what it sent that came back to it, as a refund, by a swap or from a protocol.
    kept: dict[bytes, list[Conversion]] = field(default_factory=dict)
    # Of a contract: the units of each transfer that never mix with the rest of what it holds,
    pass_through: Counter[Transfer] = field(default_factory=Counter)
    # the transactions in which it both received and sent,
    passages: dict[bytes, Move] = field(default_factory=dict)
    # and the later payments by which it gave a deposit back.
    paybacks: dict[Transfer, list[Part]] = field(default_factory=dict)
    # What it paid to protocols and has not had back, which may yet come back in any token.
    open_deposits: set[Transfer] = field(default_factory=set)
    positions: set[Transfer] = field(default_factory=set)  # deposits on which it later drew
    gas: set[Transfer] = field(default_factory=set)  # that it repaid to whoever ran it
    # What it gave for something that may be worthless, each with what it got.
    doubtful: dict[Transfer, Transfer] = field(default_factory=dict)


def plan_moves(
    moves: Sequence[Move], foresight: int, market: Market, who: Counterparties
) -> Plan | None:
    """Transactions are matched with each other among the first `foresight` only.

    None for an address that only made and took payments of the coin.
    """
    for move in moves:
        root = move.root
        if root is None or len(move.received) + len(move.sent) > 1:
            break
        if (move.sent and (move.sent[0] is not root or root.receiver in who.labels)) or (
            move.received and move.received[0] is not root
        ):
            break
    else:
        return None
    planner = _Planner(market, who, repaid_gas(moves, foresight, who.labels))
    for number, move in enumerate(moves):
        sent, received = planner.within_transaction(move)
        if number < foresight:
            planner.across_transactions(move, sent, received)
    return planner.finish()


class _Planner:
    def __init__(self, market: Market, who: Counterparties, gas: set[Transfer]) -> None:
        self._market, self._who, self._plan = market, who, Plan(gas=gas)
        self._deposits, self._loans = Deposits(market, who), Loans(market, who)
        self._taken_in: defaultdict[tuple[bytes, bytes], list[Part]] = defaultdict(list)
        self._unpriced: defaultdict[bytes, list[Transfer]] = defaultdict(list)  # by what it bought

    def within_transaction(self, move: Move) -> tuple[list[Part], list[Part]]:
        """Gives the parts of what was sent and received that it leaves unexplained."""
        self._loans.note_sent(move)
        for row in move.sent if self._unpriced else ():  # somebody took it, so it is no mere token
            for payment in self._unpriced.pop(row.asset, ()):
                del self._plan.doubtful[payment]
        sent = [(row, row.value) for row in move.sent if row not in self._plan.gas]
        received = [(row, row.value) for row in move.received]
        if not (sent and received):
            return sent, received
        payees = {row.receiver for row in move.sent}
        if not move.signed:
            self._plan.passages[move.sent[0].tx_hash] = move
        for asset in sorted({row.asset for row in move.sent}):
            for is_refund in (True, False):
                outs = [part for part in sent if part[0].asset == asset]
                ins = [
                    (row, units)
                    for row, units in received
                    if row.asset == asset
                    and is_refund
                    == (move.signed or (row.sender in payees and row is not move.root))
                ]
                if outs and ins:
                    match = same_asset(outs, ins)
                    sent, received = (
                        left_over(sent, match.sources),
                        left_over(received, match.targets),
                    )
                    if is_refund:
                        self._keep(match)
                    else:
                        self._plan.pass_through.update(dict([*match.sources, *match.targets]))
        if (
            sent
            and received
            and (found := find_swap(move, sent, received, self._market, self._who))
        ):
            swap, got = found.conversion, received[0][0]
            self._keep(swap)
            self._loans.note_swap(move, swap)
            self._plan.doubtful |= dict.fromkeys(found.doubtful, got)
            if found.doubtful and self._market.worth(got) is None:
                self._unpriced[got.asset] += found.doubtful
            return left_over(sent, swap.sources), left_over(received, swap.targets)
        return sent, received

    def across_transactions(self, move: Move, sent: list[Part], received: list[Part]) -> None:
        who = self._who
        for row, units in received:
            is_from_contract = (
                row.kind == Kind.INTERNAL or move.signed or who.is_protocol(row.sender)
            )
            if row.kind != Kind.NORMAL and is_from_contract:
                for match in self._deposits.take_back(move, row, units):
                    self._keep(match)
                    self._plan.positions.add(match.sources[0][0])
                    units -= match.targets[0][1]
                if units:
                    self._loans.borrow(move, row, units)
            if units and not move.signed:
                self._taken_in[row.sender, row.asset].append((row, units))
        for row, units in sent:
            if not move.signed:
                units = self._pay_back(row, units)
            if units:
                self._loans.repay(move, row, units)
                self._deposits.add(move, row, units)

    def finish(self) -> Plan:
        self._plan.open_deposits = self._deposits.still_open()
        for loan in self._loans.unpaid():  # ahead of the receipt token, which keeps the rest
            deposit = loan.sources[0][0]
            self._plan.kept[deposit.tx_hash].insert(0, loan)
            self._plan.doubtful.pop(deposit, None)
        return self._plan

    def _pay_back(self, row: Transfer, units: int) -> int:
        """From the contract's side: it gives each depositor their own money."""
        deposits = self._taken_in.get((row.receiver, row.asset), [])
        while deposits and units:
            deposit, unreturned = deposits.pop()
            given = min(units, unreturned)
            self._plan.paybacks.setdefault(deposit, []).append((row, given))
            self._plan.pass_through.update({deposit: given, row: given})
            units -= given
            if unreturned > given:
                deposits.append((deposit, unreturned - given))
        return units

    def _keep(self, conversion: Conversion) -> None:
        self._plan.kept.setdefault(conversion.sources[0][0].tx_hash, []).append(conversion)
