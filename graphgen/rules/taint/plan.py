"""Which of an address's transfers were given for which. It rests on its own history alone.

So traced value only grows as more addresses are followed, whatever the order of reading them.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from graphgen.rules.market import Market
from graphgen.rules.taint.conversions import Conversion, Part, left_over, same_asset, trade
from graphgen.rules.taint.moves import Move
from ingest.labels.label import CONTRACTS, StopLabel
from ingest.transfer import ETH, Kind, Transfer


@dataclass
class Plan:
    # By transaction: what it sent that came back to it, as a refund, by a swap or from a protocol.
    kept: dict[bytes, list[Conversion]] = field(default_factory=dict)
    # Of a contract: the units of each transfer that never mix with the rest of what it holds,
    apart: Counter[Transfer] = field(default_factory=Counter)
    # the transactions in which it both received and sent,
    passages: dict[bytes, Move] = field(default_factory=dict)
    # and the later payments by which it gave a deposit back.
    paybacks: dict[Transfer, list[Part]] = field(default_factory=dict)
    # What it paid to protocols and has not had back, which may yet come back in any token.
    open_deposits: set[Transfer] = field(default_factory=set)


def plan_moves(
    moves: Sequence[Move], foresight: int, market: Market, labels: Mapping[bytes, StopLabel]
) -> Plan | None:
    """Transactions are matched with each other among the first `foresight` only.

    None for an address that only made and took payments of the coin.
    """
    for move in moves:
        root = move.root
        if root is None or len(move.received) + len(move.sent) > 1:
            break
        if (move.sent and (move.sent[0] is not root or root.receiver in labels)) or (
            move.received and move.received[0] is not root
        ):
            break
    else:
        return None
    planner = _Planner(market, labels)
    for number, move in enumerate(moves):
        sent, received = planner.within_transaction(move)
        if number < foresight:
            planner.across_transactions(move, sent, received)
    return planner.finish()


class _Planner:
    def __init__(self, market: Market, labels: Mapping[bytes, StopLabel]) -> None:
        self._market, self._labels, self._plan = market, labels, Plan()
        self._deposited: defaultdict[bytes | str, list[Transfer]] = defaultdict(list)
        self._taken_in: defaultdict[tuple[bytes, bytes], list[Transfer]] = defaultdict(list)
        self._unreturned: dict[Transfer, int] = {}

    def within_transaction(self, move: Move) -> tuple[list[Part], list[Part]]:
        """Gives the parts of what was sent and received that it leaves unexplained."""
        sent = [(row, row.value) for row in move.sent]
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
                        self._plan.apart.update(dict([*match.sources, *match.targets]))
        if sent and received:
            swap = trade(sent, received, self._market)
            self._keep(swap)
            return left_over(sent, swap.sources), left_over(received, swap.targets)
        return sent, received

    def across_transactions(self, move: Move, sent: list[Part], received: list[Part]) -> None:
        callee = move.root.receiver if move.root and move.signed else None
        for row, units in received:
            is_from_contract = row.kind == Kind.INTERNAL or callee or self._is_protocol(row.sender)
            if row.kind != Kind.NORMAL and is_from_contract:
                units = self._take_back(row, units, self._parties(row.sender, callee, row))
            if units and not move.signed:
                self._unreturned[row] = units
                self._taken_in[row.sender, row.asset].append(row)
        for row, units in sent:
            if not move.signed:
                units = self._pay_back(row, units)
            # What comes out of an exchange, a mixer or a bridge is anybody's.
            if units and (row.receiver not in self._labels or self._is_protocol(row.receiver)):
                self._unreturned[row] = units
                for party in self._parties(row.receiver, callee, row):
                    self._deposited[party].append(row)

    def finish(self) -> Plan:
        self._plan.open_deposits = {
            row
            for party, rows in self._deposited.items()
            for row in rows
            if isinstance(party, str) and self._unreturned[row]
        }
        return self._plan

    def _take_back(self, row: Transfer, units: int, parties: list[bytes | str]) -> int:
        """What a protocol gives back to its depositor is the deposit, in its own asset first."""
        for party in parties:
            deposits = self._deposited.get(party, [])
            deposits[:] = [deposit for deposit in deposits if self._unreturned[deposit]]
            coin = self._market.unwrapped
            for deposit in sorted(deposits, key=lambda one: coin(one.asset) != coin(row.asset)):
                source, target = [(deposit, self._unreturned[deposit])], [(row, units)]
                if coin(deposit.asset) == coin(row.asset):
                    match = same_asset(source, target)
                elif row.asset in self._market.listed or isinstance(party, str):
                    match = trade(source, target, self._market)
                else:
                    continue
                self._keep(match)
                self._unreturned[deposit] -= match.sources[0][1]
                if not (units := units - match.targets[0][1]):
                    return 0
        return units

    def _pay_back(self, row: Transfer, units: int) -> int:
        """The same, from the contract's side: it gives each depositor their own money."""
        deposits = self._taken_in.get((row.receiver, row.asset), [])
        while deposits and units:
            deposit = deposits[-1]
            given = min(units, self._unreturned[deposit])
            self._plan.paybacks.setdefault(deposit, []).append((row, given))
            self._plan.apart.update({deposit: given, row: given})
            units -= given
            self._unreturned[deposit] -= given
            if not self._unreturned[deposit]:
                deposits.pop()
        return units

    def _parties(self, other: bytes, callee: bytes | None, row: Transfer) -> list[bytes | str]:
        """Whom it dealt with. A listed protocol goes by its name, as it has many contracts."""
        called = [callee] if callee and (callee != row.asset or row.asset == ETH) else []
        named = (self._labels[a].owner if self._is_protocol(a) else a for a in (other, *called))
        return list(dict.fromkeys(named))

    def _is_protocol(self, address: bytes) -> bool:
        return address in self._labels and self._labels[address].kind in CONTRACTS

    def _keep(self, conversion: Conversion) -> None:
        self._plan.kept.setdefault(conversion.sources[0][0].tx_hash, []).append(conversion)
