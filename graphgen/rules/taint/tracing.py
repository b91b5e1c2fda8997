"""Carries traced value through accounts' moves, in time, to its outcomes."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Mapping

from graphgen.rules.taint.account import Account, History
from graphgen.rules.taint.amounts import Taint, is_diluted, merge
from graphgen.rules.taint.holdings import HOLDINGS
from graphgen.rules.taint.moves import Move, is_implied
from graphgen.rules.taint.plan import Plan
from graphgen.rules.taint.seeds import TracedSeed
from ingest.transfer import Transfer

Ending = tuple[bytes, str, bytes]  # an address, an outcome and an asset


class Tracing(ABC):
    """What accounts hold, spend and get back. A strategy says where what they send goes on."""

    def __init__(
        self,
        histories: Iterable[tuple[bytes, History]],
        seeds: Mapping[bytes, TracedSeed],
        rule: str,
    ) -> None:
        self.accounts = {address: Account(address, history) for address, history in histories}
        self.traced: dict[Transfer, int] = {}
        self.endings: dict[Ending, Taint] = {}
        self._seeds, self._new_holding = seeds, HOLDINGS[rule]

    def enter(self, account: Account, row: Transfer, taint: Taint, hop: int = 0) -> None:
        """Hands an account the traced value of one of its receipts, which came in so many hops."""
        if account.block == row.block and row in account.received:
            account.holding(row.asset, self._new_holding).add(0, taint)
            account.open(row.asset, hop)
        elif earlier := account.inbox.get(row):
            account.inbox[row] = merge(earlier[0], taint) or taint, min(earlier[1], hop)
        else:
            account.inbox[row] = taint, hop

    def _apply(self, account: Account, move: Move) -> None:
        if not move.sent:
            self._receive(account, move, None)
        elif move.signed:
            self._receive(account, move, self._pay(account, move))
        else:  # a contract may pass on what it has just been paid
            self._receive(account, move, None)
            self._pay(account, move)

    def _receive(self, account: Account, move: Move, unheld: Mapping[Transfer, int] | None) -> None:
        """`unheld`: the units of each receipt that are gone again by the end of the move."""
        if not (rows := move.received):
            return
        if account.block != move.block:
            account.block, account.received = move.block, rows
        elif isinstance(account.received, set):
            account.received.update(rows)
        else:
            account.received = {*account.received, *rows}
        inbox, seed = account.inbox, self._seeds.get(account.address)
        gains = dict(seed.gains(move)) if seed and seed.is_thief else None
        for row in rows:
            taint = None
            if inbox and (waiting := inbox.pop(row, None)):
                taint = waiting[0]
                account.open(row.asset, waiting[1])
            if (
                seed
                and gains
                and (stolen := gains.get(row, 0) - (taint.amount if taint else 0)) > 0
            ):
                taint = merge(taint, seed.mint(row, stolen))
                self._show(row, stolen)
            value = row.value - unheld.get(row, 0) if unheld else row.value
            account.holding(row.asset, self._new_holding).add(max(value, 0), taint)

    def _pay(
        self, account: Account, move: Move, pass_through: Mapping[Transfer, int] | None = None
    ) -> Mapping[Transfer, int] | None:
        """`pass_through`: units that bypass its holdings. Gives those that it borrowed."""
        plan, seed = account.history.plan, self._seeds.get(account.address)
        seed = None if seed and seed.is_thief else seed
        if plan is None and seed is None:  # the usual case, made fast
            for row in move.sent:
                held = account.holdings.get(row.asset)
                taint = held.spend(row.value) if held else None
                self._send(account, move, row, taint, taint.amount if taint else 0)
            return None
        carried: dict[Transfer, Taint | None] = {}
        lacking: Counter[bytes] = Counter()
        for row in move.sent:
            held = account.holding(row.asset, self._new_holding)
            value = max(row.value - pass_through.get(row, 0), 0) if pass_through else row.value
            lacking[row.asset] += max(value - held.total, 0)
            carried[row] = held.spend(value) if value else None
        traced = {row: taint.amount for row, taint in carried.items() if taint}
        kept = self._keep(account, move, plan, traced, carried) if plan else {}
        for row, taint in carried.items():
            if seed:
                # What it gets back has not left it, and what another seed paid it has left once.
                fresh = row.value - kept.get(row, 0) - (taint.amount if taint else 0)
                taint = merge(taint, seed.mint(row, fresh)) if fresh > 0 else taint
            if not is_implied(row):
                self._send(account, move, row, taint, row.value if seed else traced.get(row, 0))
            elif taint:  # only if the coin that it unwrapped went elsewhere at once
                self._end(account.address, "mingled", row.asset, taint)
        borrowed = {}
        for row in move.received:
            borrowed[row] = min(lacking[row.asset], row.value)
            lacking[row.asset] -= borrowed[row]
        return borrowed

    def _keep(
        self,
        account: Account,
        move: Move,
        plan: Plan,
        traced: Mapping[Transfer, int],
        carried: dict[Transfer, Taint | None],
    ) -> Counter[Transfer]:
        """Takes out of `carried` what comes back to the account. Gives the units that do."""
        kept: Counter[Transfer] = Counter()
        seed = self._seeds.get(account.address)
        for conversion in plan.kept.get(move.sent[0].tx_hash, ()):
            kept.update(dict(conversion.sources))
            for row, taint in conversion.apply(traced, carried):
                self._show(row, taint.amount)
                hops = (account.opened.get(source.asset) for source, _ in conversion.sources)
                self.enter(account, row, taint, min((h for h in hops if h is not None), default=0))
            for row, units in conversion.targets if seed and not seed.is_thief else ():
                self.traced[row] = units
        return kept

    @abstractmethod
    def _send(
        self, account: Account, move: Move, row: Transfer, taint: Taint | None, traced: int
    ) -> None:
        """`traced` is what the transfer carried, and `taint` the part that does not come back."""

    def _show(self, row: Transfer, amount: int) -> None:
        self.traced[row] = min(self.traced.get(row, 0) + amount, row.value)

    def _finish(self) -> None:
        for account in self.accounts.values():
            if not account.history.deposit:  # that was the exchange's on arrival
                self._end_account(account)

    def _end_account(self, account: Account) -> None:
        address = account.address
        for asset, held in account.holdings.items():
            if held.traced and (taint := held.remaining()):
                is_mingled = account.is_closed or is_diluted(held.traced, held.total)
                is_mingled &= address not in self._seeds
                self._end(address, "mingled" if is_mingled else "held", asset, taint)
        for row, (taint, _) in account.inbox.items():
            self._end(address, "mingled" if account.is_closed else "unread", row.asset, taint)

    def _end(self, address: bytes, outcome: str, asset: bytes, taint: Taint) -> None:
        ending = address, outcome, asset
        self.endings[ending] = merge(self.endings.get(ending), taint) or taint
