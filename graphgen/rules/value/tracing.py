"""Traced value under the `value` strategy: it goes on only undiluted, and decides the edges."""

from collections import Counter
from collections.abc import Mapping

from graphgen.rules.taint.account import Account
from graphgen.rules.taint.amounts import Taint, is_diluted
from graphgen.rules.taint.moves import Move
from graphgen.rules.taint.plan import Plan
from graphgen.rules.taint.schedule import schedule
from graphgen.rules.value.delivery import Arrival, Delivery
from ingest.address import ZERO_ADDRESS
from ingest.transfer import ETH, Kind, Transfer


class ValueTracing(Delivery):
    def run(self) -> None:
        apply = self._apply
        for account, move in schedule(self.accounts.values(), self._seeds):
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

    def cleared(self) -> dict[bytes, str]:
        """Those who were sent traced value, but none that could count against them."""
        found = {}
        for row in self.hops:
            if self.traced.get(row) and not self.arrivals.get(row.receiver):
                if self.accounts.get(row.sender) and self.accounts[row.sender].history.deposit:
                    found[row.receiver] = "swept_to"
                elif row in self._paid_for:
                    found.setdefault(row.receiver, "counterparty")
        for address, arrivals in self.arrivals.items():  # a pool on the way of a swap
            if arrivals and address not in self._seeds and self._paid_for.issuperset(arrivals):
                found[address] = "counterparty"
        for address, outcome, _ in self.endings:
            if outcome == "returned" and not self.arrivals.get(address):
                found[address] = "refunded"
        return found

    def _apply(self, account: Account, move: Move) -> None:
        if account.closed_at is not None:
            return
        history = account.history
        is_foreign = move.makes_busy and not account.holds_undiluted(move)
        if move.unseen:
            account.holding(ETH, self._new_holding).add(move.unseen, None)
        if move.signed and move.root:
            self._charge_gas(account, move.root)
        if account.address in self._seeds:
            self._apply_seed(account, move)
        elif history.plan and history.plan.pass_through and not move.signed:
            pass_through = history.plan.pass_through
            borrowed = self._pay(account, move, pass_through) if move.sent else None
            unheld = {
                row: pass_through[row] + (borrowed or {}).get(row, 0) for row in move.received
            }
            self._receive(account, move, unheld)
        elif move.sent:
            super()._apply(account, move)
        else:
            self._receive(account, move, None)
        if is_foreign and not account.holds_undiluted(move):
            account.foreign_moves += 1
            if account.foreign_moves >= self._context.options.hub_sends:
                account.closed_at = move.block

    def _charge_gas(self, account: Account, root: Transfer) -> None:
        held = account.holdings.get(ETH)
        if held and root.gas_used and root.gas_price:
            burnt = held.spend(root.gas_used * root.gas_price)
            if burnt and not account.history.deposit:
                self._end(account.address, "fees", ETH, burnt)

    def _apply_seed(self, account: Account, move: Move) -> None:
        super()._apply(account, move)
        if not self._context.is_forward:
            return
        seed = self._seeds[account.address]
        stolen = dict(seed.gains(move))
        # An exploit takes its victim's money in the seed's own transaction. So does a swap, whose
        # proceeds count as traced, except at a thief whose other money is not.
        is_thiefs_trade = seed.is_thief and move.signed and move.sent
        for row in move.received:
            if row.sender not in self._context.scams and row.sender not in self._seeds:
                untraced = 0 if is_thiefs_trade else row.value - self.traced.get(row, 0)
                self.refunds.note_payment(row, untraced + stolen.get(row, 0))

    def _keep(
        self,
        account: Account,
        move: Move,
        plan: Plan,
        traced: Mapping[Transfer, int],
        carried: dict[Transfer, Taint | None],
    ) -> Counter[Transfer]:
        for row in plan.doubtful.keys() & carried.keys():
            if (taint := carried[row]) and not is_diluted(taint.amount, row.value):
                self.doubtful[row] = taint, plan.doubtful[row]
        return super()._keep(account, move, plan, traced, carried)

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
        if taint and history.plan and row in history.plan.gas:
            self._end(address, "fees", ETH, taint)
            taint = None
        account.has_passed_on |= not is_diluted(traced, row.value)
        if taint is None and traced:
            self._paid_for.add(row)
        if taint is None or history.deposit:
            return
        if history.plan and row in history.plan.open_deposits:
            self.with_tokens.add(address)
        root, stops = move.root, self._context.stops
        called = root and stops.kind(root.receiver)
        if called == "bridge" and row.receiver == ZERO_ADDRESS:  # as a token leaves a rollup
            self._end(row.receiver, "bridge", row.asset, taint)
            return
        is_call = stops.may_run_code(row) and not (
            row.kind == Kind.TOKEN and root and root.receiver == row.asset
        )
        is_trusted = is_seed or address in stops.followed
        arrival = Arrival(
            taint,
            hop + 1,
            root is not None,
            is_call and self._context.is_forward,
            taint.amount < traced,
            called == "dex",
        )
        self._deliver(row, arrival, is_trusted or not is_diluted(traced, row.value))
