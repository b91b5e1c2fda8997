"""Traced value under the `value` strategy: it goes on only undiluted, and decides the edges."""

from collections import Counter
from collections.abc import Iterable, Mapping

from graphgen.rules.grounds import Rule
from graphgen.rules.taint.account import Account, History, NftNeed
from graphgen.rules.taint.amounts import Taint, is_diluted
from graphgen.rules.taint.counterparties import Counterparties
from graphgen.rules.taint.moves import Move
from graphgen.rules.taint.schedule import schedule
from graphgen.rules.taint.state import TraceState
from graphgen.rules.taint.tracing import Tracing
from graphgen.rules.value.arrival import Arrival
from graphgen.rules.value.context import TraceContext
from graphgen.rules.value.delivery import Delivery
from graphgen.rules.value.hubs import Hubs, most_moves
from ingest.address import ZERO_ADDRESS
from ingest.asset import contract_of
from ingest.labels.label import CONTRACTS
from ingest.transfer import ETH, Transfer


class ValueTracing(Tracing):
    def __init__(
        self, histories: Iterable[tuple[bytes, History]], context: TraceContext, hubs: Hubs
    ) -> None:
        state = TraceState(histories, context.seeds, context.market, context.options.rule)
        super().__init__(state, context.stops.by_label)
        self.delivery = Delivery(state, context, hubs)
        self.poor_swaps: dict[Transfer, tuple[Taint, Transfer]] = {}  # what each lost, and bought
        self._context, self._max_hops = context, context.options.max_hops
        # A followed lead pairs two transfers, which then leave the account's other money alone.
        self._by_leads = {(row.receiver, row) for row in context.jumps}
        self._by_leads |= {(row.sender, row) for row in context.jumps.values()}

    def run(self) -> None:
        apply, state = self._apply, self.state
        inflows = sorted(self._context.ties.inflows, key=lambda inflow: -inflow.row.block)
        for account, move in schedule(state.accounts.values()):
            while inflows and inflows[-1].row.block <= move.block:
                self.delivery.bring_in(inflows.pop())
            apply(account, move)
        while inflows:
            self.delivery.bring_in(inflows.pop())
        for account in state.accounts.values():
            if label := account.history.deposit:
                self.delivery.deposit_addresses.settle(account, label)
            self._end_account(account, self._deposits_in(account))
        state.share_out_losses()

    def run_from(self, arrivals: Mapping[Transfer, Arrival]) -> None:
        """As if accounts that are not in this run had sent these. It gives no outcomes."""
        self.state.is_estimate, arrive = True, self.delivery.arrive
        early = sorted(arrivals.items(), key=lambda item: -item[0].block)
        for account in self.state.accounts.values():
            for move in account.history.moves:
                while early and early[-1][0].block <= move.block:
                    arrive(*early.pop())
                if account.closed_at is not None:
                    break
                self._apply(account, move)
        while early:
            arrive(*early.pop())

    def _deposits_in(self, account: Account) -> set[bytes]:
        """The assets of which a contract was sent traced value only by wallets' calls."""
        state = self.state
        if not account.history.profile.is_contract or account.seed:
            return set()
        deposited, paid = set[bytes](), set[bytes]()
        for row, arrival in self.delivery.arrivals.get(account.address, {}).items():
            payer = state.accounts.get(row.sender)
            is_called = payer is not None and not payer.history.profile.is_contract
            (deposited if is_called and arrival.purpose == Rule.DEPOSIT else paid).add(row.asset)
        return deposited - paid

    def _apply(self, account: Account, move: Move) -> None:
        if account.closed_at is not None:
            return
        history, state = account.history, self.state
        is_foreign = move.business_usd is not None and not account.holds_undiluted(move)
        if move.unseen:
            account.holding(ETH, state.new_holding).add(move.unseen, None)
        if move.signed and move.root:
            self._charge_gas(account, move.root)
        if account.seed:
            super()._apply(account, move)
            if self._context.is_forward:
                self.delivery.refunds.note_receipts(account.address, move, state)
        elif history.plan and history.plan.pass_through and not move.signed:
            self._apply_net(account, move, history.plan.pass_through)
        elif self._by_leads and (paired := self._paired_by_leads(account, move)):
            self._apply_net(account, move, paired)
        elif move.signed and move.sent and not move.received:  # the usual cases, made fast
            self._pay(account, move)
        elif move.sent:
            super()._apply(account, move)
        else:
            self._receive(account, move, None)
        if is_foreign and not account.holds_undiluted(move):
            account.foreign_moves += 1
            account.foreign_payments += bool(move.business_usd)
            if history.may_be_hub and self._is_hub_now(account):
                account.closed_at = move.block

    def _paired_by_leads(self, account: Account, move: Move) -> Counter[Transfer]:
        rows = (*move.sent, *move.received)
        return Counter({r: r.value for r in rows if (account.address, r) in self._by_leads})

    def _is_hub_now(self, account: Account) -> bool:
        context, hub_sends = self._context, self._context.options.hub_sends
        is_busy = (
            account.foreign_payments >= hub_sends and account.address not in context.outweighed
        )
        return is_busy or account.foreign_moves >= most_moves(hub_sends)

    def _charge_gas(self, account: Account, root: Transfer) -> None:
        held = account.holdings.get(ETH)
        if held and root.gas_used and root.gas_price:
            gas = root.gas_used * root.gas_price
            if burnt := held.spend(gas):
                self._end_within(account, "fees", ETH, burnt)
            if account.seed:
                self._takings.spend(root, gas)

    def _end_within(self, account: Account, outcome: str, asset: bytes, taint: Taint) -> None:
        """What a deposit address spends on the way is the exchange's affair."""
        ending = account.address, outcome, asset
        if account.history.deposit:
            self.delivery.deposit_addresses.note_gone(account.address, ending, taint)
        else:
            self.state.end(*ending, taint)

    def _may_be_a_price(self, row: Transfer, taint: Taint, is_undiluted: bool) -> bool:
        """Of a payment by a call, for which nothing came back in the coin or in tokens."""
        is_followed = is_undiluted and self._context.is_enough(taint.weight)
        return is_followed and Counterparties(self._stops).may_sell(row.receiver)

    def _send(
        self, account: Account, move: Move, row: Transfer, taint: Taint | None, traced: int
    ) -> None:
        address, plan, state, delivery = (
            account.address,
            account.history.plan,
            self.state,
            self.delivery,
        )
        is_seed, root, stops = account.seed is not None, move.root, self._context.stops
        hop = 0 if is_seed else account.opened.get(row.asset)
        if hop is None:
            return
        if hop >= self._max_hops:
            if taint and stops.is_exchange(row.receiver):
                self._end_within(account, "hop_limit", row.asset, taint)
            elif taint:
                state.end(address, "hop_limit", row.asset, taint)
            return
        delivery.add_edge(row, traced, hop + 1)
        purpose = plan.purposes.get(row) if plan else None
        if taint and purpose == Rule.GAS:
            state.weaken(row, purpose)
            state.end(address, "fees", ETH, taint)
            taint = None
        is_undiluted = not is_diluted(traced, row.value)
        account.has_passed_on |= is_undiluted
        if taint is None:
            if traced:
                delivery.conduits.paid_for.add(row)
            return
        called = root and stops.kind(root.receiver)
        if called == "bridge" and row.receiver == ZERO_ADDRESS:  # as a token leaves a rollup
            delivery.leave_by_burning(row, Arrival(taint, hop + 1))
            return
        if plan and (stops.kind(row.receiver) in CONTRACTS or called in CONTRACTS):
            state.with_tokens.add(address)  # a protocol may give it back in any token
        if purpose == Rule.DEPOSIT and self._may_be_a_price(row, taint, is_undiluted):
            state.nft_needs.setdefault(address, NftNeed.BOUGHT)
        seller = None
        if purpose == Rule.SWAP_LOSS:
            seller = move.received[0].sender
            if is_undiluted:
                self.poor_swaps[row] = taint, move.received[0]
        is_call = stops.may_run_code(row) and not (
            row.asset and root and root.receiver == contract_of(row.asset)
        )
        arrival = Arrival(
            taint,
            hop + 1,
            is_own=root is not None,
            is_call=is_call and self._context.is_forward,
            is_remainder=taint.amount < traced,
            is_swap=called == "dex",
            purpose=purpose,
            seller=seller,
        )
        delivery.deliver(row, arrival, is_undiluted or is_seed or address in stops.followed)
