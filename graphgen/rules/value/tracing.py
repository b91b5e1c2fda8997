"""Traced value under the `value` strategy: it goes on only undiluted, and decides the edges."""

from collections import defaultdict
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from graphgen.rules.market import Market
from graphgen.rules.options import GraphOptions
from graphgen.rules.outcomes import outcome_at
from graphgen.rules.stops import HUB, Stops
from graphgen.rules.taint.account import Account, History
from graphgen.rules.taint.amounts import Taint, is_diluted, merge, split
from graphgen.rules.taint.moves import Move, is_implied
from graphgen.rules.taint.passage import passage
from graphgen.rules.taint.refunds import Refunds
from graphgen.rules.taint.schedule import schedule
from graphgen.rules.taint.seeds import Seed
from graphgen.rules.taint.tracing import Tracing
from graphgen.rules.value.history import Window
from ingest.labels.label import StopLabel
from ingest.transfer import ETH, Kind, Transfer

_CONDUITS = ("dex", "protocol", "hub")  # the stops that may pay another in the same transaction
_ROUNDING = 1 - 1e-9  # so that exactly the least sum is followed


class Arrival(NamedTuple):
    taint: Taint
    hop: int
    is_own: bool  # a followed address made the transaction
    is_call: bool  # it may have gone on within the transaction
    is_remainder: bool = False  # its sender has already had the rest back


@dataclass
class Ground:
    """What every run over one trail shares."""

    options: GraphOptions
    market: Market
    stops: Stops
    scams: Container[bytes]  # listed ones, which are never refunded
    least: float  # the least weight that is followed
    is_forward: bool = True
    seeds: dict[bytes, Seed] = field(default_factory=dict)
    payers: set[bytes] = field(default_factory=set)  # of the seeds
    windows: dict[Window, Sequence[Move]] = field(default_factory=dict)
    jumps: dict[Transfer, Transfer] = field(default_factory=dict)  # leads that a mark follows

    def is_enough(self, weight: float) -> bool:
        return weight >= self.least * _ROUNDING


class ValueTracing(Tracing):
    def __init__(
        self, histories: Iterable[tuple[bytes, History]], ground: Ground, hubs: Container[bytes]
    ) -> None:
        super().__init__(histories, ground.seeds, ground.options.rule)
        self._stops = ground.stops.by_label
        self.hops: dict[Transfer, int] = {}  # of each edge
        self.arrivals: defaultdict[bytes, dict[Transfer, Arrival]] = defaultdict(dict)  # undiluted
        self.at_mixers: dict[Transfer, Taint] = {}
        self.unclear: dict[Transfer, tuple[Taint, Sequence[Transfer]]] = {}  # and its candidates
        self.windows: set[Window] = set()  # that it looked for
        self.passed_on: set[Transfer] = set()  # within their transaction, surely or perhaps
        self.with_tokens: set[bytes] = set()  # whose token transfers matter
        self.refunds = Refunds(ground.market)
        self._ground, self._hubs = ground, hubs
        self._max_hops = ground.options.max_hops
        self._is_estimate = False
        self._paid_for: set[Transfer] = set()
        self._path: set[Transfer] = set()

    def run(self) -> None:
        apply = self._apply
        for account, move in schedule(self.accounts.values()):
            apply(account, move)
        self._finish()

    def run_from(self, arrivals: Mapping[Transfer, Arrival]) -> None:
        """As if accounts that are not in this run had sent these. It gives no outcomes."""
        self._is_estimate = True
        early = sorted(arrivals.items(), key=lambda item: -item[0].block)
        for account in self.accounts.values():
            for move in account.history.moves:
                while early and early[-1][0].block <= move.block:
                    self._arrive(*early.pop())
                if account.closed_at is not None:
                    break
                self._apply(account, move)
        while early:
            self._arrive(*early.pop())

    def _end(self, address: bytes, outcome: str, asset: bytes, taint: Taint) -> None:
        if not self._is_estimate:
            super()._end(address, outcome, asset, taint)

    def cleared(self) -> dict[bytes, str]:
        """Those who were sent traced value, but none that could count against them."""
        found = {}
        for row in self.hops:
            if self.traced.get(row) and not self.arrivals.get(row.receiver):
                if self.accounts.get(row.sender) and self.accounts[row.sender].history.deposit:
                    found[row.receiver] = "swept_to"
                elif row in self._paid_for:
                    found.setdefault(row.receiver, "counterparty")
        for address, outcome, _ in self.endings:
            if outcome == "returned" and not self.arrivals.get(address):
                found[address] = "refunded"
        return found

    def _apply(self, account: Account, move: Move) -> None:
        if account.closed_at is not None:
            return
        history = account.history
        is_foreign = move.makes_busy and not account.holds_undiluted
        if move.unseen:
            account.holding(ETH, self._new_holding).add(move.unseen, None)
        if move.signed and move.root:
            self._charge_gas(account, move.root)
        if account.address in self._seeds:
            self._apply_seed(account, move)
        elif history.plan and history.plan.apart and not move.signed:
            apart = history.plan.apart
            borrowed = self._pay(account, move, apart) if move.sent else None
            unheld = {row: apart[row] + (borrowed or {}).get(row, 0) for row in move.received}
            self._receive(account, move, unheld)
        elif move.sent:
            super()._apply(account, move)
        else:
            self._receive(account, move, None)
        if is_foreign and not account.holds_undiluted:
            account.foreign_moves += 1
            if account.foreign_moves >= self._ground.options.hub_sends:
                account.closed_at = move.block

    def _charge_gas(self, account: Account, root: Transfer) -> None:
        held = account.holdings.get(ETH)
        if held and root.gas_used and root.gas_price:
            burnt = held.spend(root.gas_used * root.gas_price)
            if burnt and not account.history.deposit:
                self._end(account.address, "fees", ETH, burnt)

    def _apply_seed(self, account: Account, move: Move) -> None:
        super()._apply(account, move)
        if self._ground.is_forward and not move.signed:
            stolen = dict(self._seeds[account.address].gains(move))
            for row in move.received:
                if row.sender not in self._ground.scams and row.sender not in self._seeds:
                    untraced = row.value - self.traced.get(row, 0) + stolen.get(row, 0)
                    self.refunds.note_payment(row, untraced)

    def enter(self, account: Account, row: Transfer, taint: Taint, hop: int = 0) -> None:
        if row.asset != ETH:
            self.with_tokens.add(account.address)
            if not account.history.has_tokens:
                self._end(account.address, "unread", row.asset, taint)
                return
        super().enter(account, row, taint, hop)

    def _send(
        self, account: Account, move: Move, row: Transfer, taint: Taint | None, traced: int
    ) -> None:
        address, history = account.address, account.history
        is_seed = address in self._seeds
        hop = 0 if is_seed else account.opened.get(row.asset)
        if hop is None:
            return
        if hop >= self._max_hops:
            if taint and not history.deposit:
                self._end(address, "hop_limit", row.asset, taint)
            return
        self._add_edge(row, traced, hop + 1)
        account.has_passed_on |= not is_diluted(traced, row.value)
        if taint is None and traced:
            self._paid_for.add(row)
        if taint is None or history.deposit:
            return
        if history.plan and row in history.plan.open_deposits:
            self.with_tokens.add(address)
        root = move.root
        is_call = self._ground.stops.may_run_code(row) and not (
            row.kind == Kind.TOKEN and root and root.receiver == row.asset
        )
        is_trusted = is_seed or address in self._ground.stops.followed
        arrival = Arrival(
            taint,
            hop + 1,
            root is not None,
            is_call and self._ground.is_forward,
            taint.amount < traced,
        )
        self._deliver(row, arrival, is_trusted or not is_diluted(traced, row.value))

    def _add_edge(self, row: Transfer, traced: int, hop: int) -> None:
        self.hops[row] = min(self.hops.get(row, hop), hop)
        if traced:
            self._show(row, traced)
        elif not row.asset and (receiver := self.accounts.get(row.receiver)):
            receiver.lacks_a_row |= row.block > receiver.history.last_block

    def _deliver(self, row: Transfer, arrival: Arrival, is_undiluted: bool) -> None:
        receiver, taint = row.receiver, arrival.taint
        stop = None if receiver in self._seeds else self._stops.get(receiver)
        if stop:
            if stop.kind == "mixer":
                self.at_mixers[row] = merge(self.at_mixers.get(row), taint) or taint
            self._reach_stop(stop, row, arrival, is_undiluted)
            return
        if not (is_undiluted or receiver in self._seeds or receiver in self._ground.stops.followed):
            account = self.accounts.get(receiver)
            if account and account.history.deposit:
                self._arrive(row, arrival)
            else:
                self._end(row.sender, "mingled", row.asset, taint)
            return
        if receiver in self.refunds.owed and receiver not in self._ground.stops.followed:
            returned, rest = self.refunds.split(row, taint)
            if returned:
                self._end(receiver, "returned", row.asset, returned)
            if rest is None:
                return
            arrival = arrival._replace(taint=rest)
        arrivals = self.arrivals[receiver]
        earlier = arrivals.get(row)
        merged = earlier and merge(earlier.taint, arrival.taint)
        arrivals[row] = arrival._replace(taint=merged) if merged else arrival
        if receiver in self.accounts or not self._is_estimate or receiver in self._hubs:
            self._arrive(row, arrival)

    def _arrive(self, row: Transfer, arrival: Arrival) -> None:
        receiver, taint = row.receiver, arrival.taint
        account = self.accounts.get(receiver)
        if account is None:
            if receiver in self._hubs:
                self._reach_stop(HUB, row, arrival, True)
            else:
                outcome = "small" if arrival.hop < self._max_hops else "hop_limit"
                self._end(receiver, outcome, row.asset, taint)
        elif account.history.deposit:
            self._end(receiver, "exchange", row.asset, taint)
            self.enter(account, row, taint, arrival.hop)
        elif account.is_closed:
            self._end(receiver, "mingled", row.asset, taint)
        elif rest := self._pass_through(account, row, arrival):
            self.enter(account, row, rest, arrival.hop)

    def _pass_through(self, account: Account, row: Transfer, arrival: Arrival) -> Taint | None:
        """Hands on what never mixes with the account's holdings, and gives the rest."""
        plan, taint = account.history.plan, arrival.taint
        if self._ground.jumps and self._jump(row, arrival):
            return None
        if plan is None or account.address in self._seeds or arrival.hop >= self._max_hops:
            return taint
        rest: Taint | None = taint
        if move := plan.passages.get(row.tx_hash):
            rest = self._pass_on(move, row, arrival)
            if rest and row in self.unclear:
                self._end(account.address, "mingled", row.asset, rest)
                return None
        # A depositor is given back their untraced money first.
        untraced = row.value - taint.amount
        for payback, units in plan.paybacks.get(row, ()):
            part, rest = split(rest, units - untraced)
            untraced = max(untraced - units, 0)
            if part:
                self._forward(row, payback, part, arrival)
        account.has_passed_on |= rest is not taint
        return rest

    def _reach_stop(self, stop: StopLabel, row: Transfer, arrival: Arrival, is_sound: bool) -> None:
        ground, rest = self._ground, arrival.taint
        if ground.jumps and self._jump(row, arrival):
            return
        may_go_on = stop.kind in _CONDUITS and arrival.is_call and arrival.hop < self._max_hops
        if may_go_on and is_sound and ground.is_enough(rest.weight):
            window = Window(row.receiver, (Kind.INTERNAL, Kind.TOKEN), row.block, row.block)
            self.windows.add(window)
            for move in ground.windows.get(window, ()):
                if move.sent and move.sent[0].tx_hash == row.tx_hash:
                    if (left := self._pass_on(move, row, arrival)) is None:
                        return
                    rest = left
        self._end(row.receiver, outcome_at(stop), row.asset, rest)

    def _pass_on(self, move: Move, row: Transfer, arrival: Arrival) -> Taint | None:
        """Within its transaction. Gives what stays."""
        taint = arrival.taint
        found = passage(
            move, row, self._ground.market, is_own=arrival.is_own, is_remainder=arrival.is_remainder
        )
        if found.candidates:
            self.unclear[row] = taint, found.candidates
        carried: dict[Transfer, Taint | None] = {row: taint}
        for conversion in found.conversions:
            traced = {row: taint.amount * row.value // found.units}
            for target, part in conversion.apply(traced, carried):
                self._forward(row, target, part, arrival)
        if carried[row] is not taint or found.candidates:
            self.passed_on.add(row)
        return carried[row]

    def _jump(self, row: Transfer, arrival: Arrival) -> bool:
        target = self._ground.jumps.get(row)
        if target is None or arrival.hop >= self._max_hops:
            return False
        taint = arrival.taint
        if target.tx_hash == row.tx_hash:
            self.unclear[row] = taint, [target]
            self.passed_on.add(row)
        amount = max(taint.amount * target.value // row.value, 1)
        part = Taint(amount, taint.weight, taint.origins)
        self._forward(row, target, part, arrival._replace(is_own=False))
        return True

    def _forward(self, source: Transfer, row: Transfer, taint: Taint, arrival: Arrival) -> None:
        if row in self._path or is_implied(row):  # it has come round in a circle
            self._end(row.sender, "mingled", row.asset, taint)
            return
        self._add_edge(row, taint.amount, arrival.hop + 1)
        self._path.add(source)
        is_call = self._ground.stops.may_run_code(row)
        onward = Arrival(taint, arrival.hop + 1, arrival.is_own, is_call)
        self._deliver(row, onward, not is_diluted(taint.amount, row.value))
        self._path.discard(source)
