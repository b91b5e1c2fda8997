"""Where traced value goes once it is sent: into an account, through a contract, or to its end."""

from collections import defaultdict
from collections.abc import Container, Iterable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from graphgen.rules.outcomes import outcome_at
from graphgen.rules.stops import HUB
from graphgen.rules.taint.account import Account, History
from graphgen.rules.taint.amounts import Taint, is_diluted, merge, split
from graphgen.rules.taint.moves import Move, is_implied
from graphgen.rules.taint.passage import passage
from graphgen.rules.taint.refunds import Refunds
from graphgen.rules.taint.tracing import Tracing
from graphgen.rules.value.context import TraceContext
from graphgen.rules.value.history import Window
from ingest.labels.label import StopLabel
from ingest.transfer import ETH, Kind, Transfer

_CONDUITS = ("dex", "protocol", "hub")  # the stops that may pay another in the same transaction


class Arrival(Struct, frozen=True, gc=False):
    taint: Taint
    hop: int
    is_own: bool  # a followed address made the transaction
    is_call: bool  # it may have gone on within the transaction
    is_remainder: bool = False  # its sender has already had the rest back
    is_swap: bool = False  # it has come by a DEX, or in a call of one


class Delivery(Tracing):
    def __init__(
        self,
        histories: Iterable[tuple[bytes, History]],
        context: TraceContext,
        hubs: Container[bytes],
    ) -> None:
        super().__init__(histories, context.seeds, context.options.rule)
        self._stops = context.stops.by_label
        self.hops: dict[Transfer, int] = {}  # of each edge
        self.arrivals: defaultdict[bytes, dict[Transfer, Arrival]] = defaultdict(dict)  # undiluted
        self.at_mixers: dict[Transfer, Taint] = {}
        self.unclear: dict[Transfer, tuple[Taint, Sequence[Transfer]]] = {}  # and its candidates
        self.doubtful: dict[Transfer, tuple[Taint, Transfer]] = {}  # and what it bought
        self.windows: set[Window] = set()  # that it looked for
        self.passed_on: set[Transfer] = set()  # within their transaction, surely or perhaps
        self.with_tokens: set[bytes] = set()  # whose token transfers matter
        self.refunds = Refunds(context.market)
        self._context, self._hubs = context, hubs
        self._max_hops = context.options.max_hops
        self._is_estimate = False
        self._paid_for: set[Transfer] = set()
        self._path: set[Transfer] = set()

    def _end(self, address: bytes, outcome: str, asset: bytes, taint: Taint) -> None:
        if not self._is_estimate:
            super()._end(address, outcome, asset, taint)

    def enter(self, account: Account, row: Transfer, taint: Taint, hop: int = 0) -> None:
        if row.asset != ETH:
            self.with_tokens.add(account.address)
            if not account.history.has_tokens:
                self._end(account.address, "unread", row.asset, taint)
                return
        super().enter(account, row, taint, hop)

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
        if not (
            is_undiluted or receiver in self._seeds or receiver in self._context.stops.followed
        ):
            account = self.accounts.get(receiver)
            if account and account.history.deposit:
                self._arrive(row, arrival)
            else:
                self._end(row.sender, "mingled", row.asset, taint)
            return
        if receiver in self.refunds.owed and receiver not in self._context.stops.followed:
            returned, rest = self.refunds.split(row, taint)
            if returned:
                self._end(receiver, "returned", row.asset, returned)
            if rest is None:
                return
            arrival = replace(arrival, taint=rest)
        arrivals = self.arrivals[receiver]
        earlier = arrivals.get(row)
        merged = earlier and merge(earlier.taint, arrival.taint)
        arrivals[row] = replace(arrival, taint=merged) if merged else arrival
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
            self._reach_stop(HUB, row, arrival, True)
        elif rest := self._pass_through(account, row, arrival):
            self.enter(account, row, rest, arrival.hop)

    def _pass_through(self, account: Account, row: Transfer, arrival: Arrival) -> Taint | None:
        """Hands on what never mixes with the account's holdings, and gives the rest."""
        plan, taint = account.history.plan, arrival.taint
        if self._context.jumps and self._jump(row, arrival):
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
        context, rest = self._context, arrival.taint
        if context.jumps and self._jump(row, arrival):
            return
        may_go_on = stop.kind in _CONDUITS and arrival.is_call and arrival.hop < self._max_hops
        if stop.kind == "dex":
            arrival = replace(arrival, is_swap=True)
        if may_go_on and is_sound and context.is_enough(rest.weight):
            window = Window(row.receiver, (Kind.INTERNAL, Kind.TOKEN), row.block, row.block)
            self.windows.add(window)
            for move in context.windows.get(window, ()):
                if move.sent and move.sent[0].tx_hash == row.tx_hash:
                    if (left := self._pass_on(move, row, arrival)) is None:
                        return
                    rest = left
        if stop.kind == "protocol" and self._stays_its_own(row, stop):
            self._end(row.sender, "held", row.asset, rest)
        else:
            self._end(row.receiver, outcome_at(stop), row.asset, rest)

    def _stays_its_own(self, payment: Transfer, protocol: StopLabel) -> bool:
        """It is a withdrawal that waits in a queue, or a deposit on which the payer has drawn."""
        if (payer := self.accounts.get(payment.sender)) is None:
            return False
        issuer, plan = self._stops.get(payment.asset), payer.history.plan
        is_redeemed = issuer is not None and issuer.owner == protocol.owner
        return is_redeemed or (plan is not None and payment in plan.positions)

    def _pass_on(self, move: Move, row: Transfer, arrival: Arrival) -> Taint | None:
        """Within its transaction. Gives what stays."""
        taint = arrival.taint
        found = passage(
            move,
            row,
            self._context.market,
            is_own=arrival.is_own,
            is_remainder=arrival.is_remainder,
            is_swap=arrival.is_swap,
        )
        if found.candidates:
            self.unclear[row] = taint, found.candidates
        carried: dict[Transfer, Taint | None] = {row: taint}
        is_traded, unwrapped = False, self._context.market.unwrapped
        for conversion in found.conversions:
            traced = {row: taint.amount * row.value // found.units}
            for target, part in conversion.apply(traced, carried):
                if target in found.fees:
                    self._end(row.receiver, "fees", target.asset, part)
                else:
                    self._forward(row, target, part, arrival)
                is_traded |= unwrapped(target.asset) != unwrapped(row.asset)
        if is_traded and carried[row] is None:
            self._paid_for.add(row)
        if carried[row] is not taint or found.candidates:
            self.passed_on.add(row)
        return carried[row]

    def _jump(self, row: Transfer, arrival: Arrival) -> bool:
        target = self._context.jumps.get(row)
        if target is None or arrival.hop >= self._max_hops:
            return False
        taint = arrival.taint
        if target.tx_hash == row.tx_hash:
            self.unclear[row] = taint, [target]
            self.passed_on.add(row)
        amount = max(taint.amount * target.value // row.value, 1)
        part = Taint(amount, taint.weight, taint.origins)
        self._forward(row, target, part, replace(arrival, is_own=False))
        return True

    def _forward(self, source: Transfer, row: Transfer, taint: Taint, arrival: Arrival) -> None:
        if row in self._path or is_implied(row):  # it has come round in a circle
            self._end(row.sender, "mingled", row.asset, taint)
            return
        self._add_edge(row, taint.amount, arrival.hop + 1)
        self._path.add(source)
        is_call = self._context.stops.may_run_code(row)
        onward = Arrival(taint, arrival.hop + 1, arrival.is_own, is_call, is_swap=arrival.is_swap)
        self._deliver(row, onward, not is_diluted(taint.amount, row.value))
        self._path.discard(source)
