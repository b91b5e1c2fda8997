"""Where traced value goes once it is sent: into an account, through a contract, or to its end."""

import weakref
from collections import defaultdict
from functools import partial

from msgspec.structs import replace

from graphgen.rules.grounds import Funder, Rule
from graphgen.rules.ordering import identity
from graphgen.rules.outcomes import outcome_at
from graphgen.rules.stops import HUB
from graphgen.rules.taint.account import Habits
from graphgen.rules.taint.amounts import Taint, is_diluted, merge
from graphgen.rules.taint.backing import sold, unsaleable
from graphgen.rules.taint.moves import is_implied
from graphgen.rules.taint.state import TraceState
from graphgen.rules.ties import Inflow
from graphgen.rules.value.arrival import Arrival
from graphgen.rules.value.conduits import Conduits
from graphgen.rules.value.context import TraceContext
from graphgen.rules.value.deposit_addresses import DepositAddresses
from graphgen.rules.value.hubs import Hubs
from graphgen.rules.value.refunds import Refunds
from graphgen.rules.value.vaults import VAULT
from ingest.labels.label import CONTRACTS, StopLabel
from ingest.transfer import Transfer

_UNKNOWN = Habits()
_NOTHING = 1e-9  # of a transfer: what rounding leaves of its shares
_PASSABLE = ("dex", "protocol", "hub")  # the stops that may pay another in the same transaction


class Delivery:
    def __init__(self, state: TraceState, context: TraceContext, hubs: Hubs) -> None:
        self.hops: dict[Transfer, int] = {}  # of each edge
        self.arrivals: defaultdict[bytes, dict[Transfer, Arrival]] = defaultdict(dict)  # undiluted
        self.at_mixers: dict[Transfer, Taint] = {}
        self.departed: dict[Transfer, Taint] = {}  # that may go on where no transfer leads
        self.vaults: set[bytes] = set()
        self.collected: set[Transfer] = set()  # sweeps into an exchange's unlisted wallet
        # With no circle of references, a run is freed at once, although the collector seldom runs.
        forward = partial(Delivery._forward, weakref.proxy(self))
        self.conduits = Conduits(state, context, forward, self.arrivals)
        self.refunds = Refunds(context)
        self.deposit_addresses = DepositAddresses(state, context.stops, context.blocks[1])
        self._state, self._context, self._hubs = state, context, hubs
        self._stops, self._max_hops = context.stops.by_label, context.options.max_hops
        self._path: set[Transfer] = set()

    def add_edge(self, row: Transfer, traced: int, hop: int) -> None:
        self.hops[row] = min(self.hops.get(row, hop), hop)
        if traced:
            self._state.show(row, traced)
        elif not row.asset and (receiver := self._state.accounts.get(row.receiver)):
            receiver.lacks_a_row |= row.block > receiver.history.last_block

    def bring_in(self, inflow: Inflow) -> None:
        row, sequel = inflow.row, inflow.sequel
        self.add_edge(row, inflow.units, inflow.hop)
        taint = self._state.carry(row, inflow.taint, sequel.rule)
        arrival = Arrival(taint, inflow.hop, is_call=sequel.with_call)
        self.deliver(row, arrival, not is_diluted(inflow.units, row.value))

    def leave_by_burning(self, row: Transfer, arrival: Arrival) -> None:
        if (rest := self._divert(row, arrival)) and (rest := self._backed(row, rest)):
            self._note_departure(row, rest.taint)
            self._state.end(row.receiver, "bridge", row.asset, rest.taint)

    def _note_departure(self, row: Transfer, taint: Taint) -> None:
        if identity(row) not in self._context.diverted:
            self.departed[row] = merge(self.departed.get(row), taint) or taint

    def _divert(self, row: Transfer, arrival: Arrival) -> Arrival | None:
        """Sends on what a link or a bridge has taken elsewhere, and gives the rest."""
        if not (sequels := self._context.diverted.get(identity(row))):
            return arrival
        if (backed := self._backed(row, arrival)) is None:
            return None
        taint, left, units = backed.taint, 1.0, backed.taint.amount
        self.departed[row] = merge(self.departed.get(row), taint) or taint
        for sequel in sequels:
            part = sequel.taken_of(taint)
            left, units = left - sequel.share, units - part.amount
            if not sequel.is_local:
                self._state.end(row.receiver, "bridge", row.asset, part)
            elif arrival.hop >= self._max_hops:
                self._state.end(row.receiver, "hop_limit", row.asset, part)
            else:
                carried = sequel.carry(taint).funded_by(Funder(row, sequel.rule))
                self._forward(row, sequel.arrival, carried, Arrival(carried, arrival.hop))
        if left < _NOTHING or units <= 0:
            self.conduits.passed_on.add(row)
            return None
        return replace(backed, taint=taint.scaled(units, left))

    def deliver(self, row: Transfer, arrival: Arrival, is_undiluted: bool) -> None:
        state, receiver = self._state, row.receiver
        if self._context.diverted:
            if (rest := self._divert(row, arrival)) is None:
                return
            arrival = rest
        is_chosen = receiver in state.seeds or receiver in self._context.stops.followed
        stop = None if is_chosen else self._stops.get(receiver)
        is_lost = arrival.purpose == Rule.SWAP_LOSS and not is_chosen
        if is_lost and (not stop or stop.kind in CONTRACTS):
            self._lose(row, arrival, is_undiluted)
        elif stop:
            self._reach_stop(stop, row, arrival, is_undiluted)
        elif is_undiluted or is_chosen or self._deposit_label(row.sender):
            self._reach_address(row, arrival)
        elif self._deposit_label(receiver):
            self.arrive(row, arrival)
        else:
            state.end(row.sender, "mingled", row.asset, arrival.taint)

    def _reach_address(self, row: Transfer, arrival: Arrival) -> None:
        state, receiver = self._state, row.receiver
        if receiver in self.refunds.owed and receiver not in self._context.stops.followed:
            returned, rest = self.refunds.split(row, arrival.taint, self.conduits.windows)
            if returned:
                state.end(receiver, "returned", row.asset, returned)
            if rest is None:
                state.weaken(row, Rule.REFUND)
                return
            arrival = replace(arrival, taint=rest)
        arrivals = self.arrivals[receiver]
        earlier = arrivals.get(row)
        merged = earlier and merge(earlier.taint, arrival.taint)
        arrivals[row] = replace(arrival, taint=merged) if merged else arrival
        if receiver in state.accounts or not state.is_estimate or receiver in self._hubs:
            self.arrive(row, arrival)

    def arrive(self, row: Transfer, arrival: Arrival) -> None:
        state, receiver, taint = self._state, row.receiver, arrival.taint
        account = state.accounts.get(receiver)
        if self._is_collected(row):
            self.collected.add(row)
            self.deposit_addresses.note_sweep(row, "mingled", taint)
            return
        if account is None and receiver not in self._hubs:
            outcome = "small" if arrival.hop < self._max_hops else "hop_limit"
            state.end(receiver, outcome, row.asset, taint)
            return
        if self._profile(receiver).is_vault:
            self.vaults.add(receiver)
            self._reach_stop(VAULT, row, arrival, True)
            return
        if account and account.history.deposit:
            if (backed := self._backed(row, arrival)) is None:
                return
            arrival, taint = backed, backed.taint
            self.deposit_addresses.note_arrival(receiver, taint)
            if account.is_closed and self.deposit_addresses.vouches_for(account, row, taint):
                self.deposit_addresses.note_gone(receiver, (receiver, "mingled", row.asset), taint)
                return
        if account is None or account.is_closed:
            self._reach_stop(HUB, row, arrival, True)
        elif rest := self.conduits.pass_through(account, row, arrival):
            state.enter(account, row, rest, arrival.hop)

    def _deposit_label(self, address: bytes) -> StopLabel | None:
        account = self._state.accounts.get(address)
        return account.history.deposit if account else None

    def _profile(self, address: bytes) -> Habits:
        if account := self._state.accounts.get(address):
            return account.history.profile
        return self._hubs.get(address, _UNKNOWN)

    def _is_collected(self, row: Transfer) -> bool:
        label = self._deposit_label(row.sender)
        return label is not None and label.owner == self._profile(row.receiver).collects_for

    def _backed(self, row: Transfer, arrival: Arrival) -> Arrival | None:
        """What an exchange or a mixer can have got. An unsold token with no price is not that."""
        state, taint = self._state, arrival.taint
        if not taint.unsold:
            return arrival
        is_priced = state.market.worth(row) is not None
        rest = state.lose(sold(row, taint, state.market) if is_priced else unsaleable(taint))
        if row in state.traced:
            state.traced[row] = max(
                state.traced[row] - taint.amount + (rest.amount if rest else 0), 0
            )
        return replace(arrival, taint=rest) if rest else None

    def _reach_stop(self, stop: StopLabel, row: Transfer, arrival: Arrival, is_sound: bool) -> None:
        state = self._state
        if stop.kind not in _PASSABLE:
            if (backed := self._backed(row, arrival)) is None:
                return
            arrival = backed
        if stop.kind in ("bridge", "burn"):
            self._note_departure(row, arrival.taint)
        if stop.kind == "mixer":
            self.at_mixers[row] = merge(self.at_mixers.get(row), arrival.taint) or arrival.taint
        if self.conduits.jump(row, arrival):
            return
        rest: Taint | None = arrival.taint
        if stop.kind in _PASSABLE and is_sound:
            is_swap = arrival.is_swap or stop.kind == "dex"
            rest = self.conduits.look_past(row, replace(arrival, is_swap=is_swap))
        if rest is None:
            return
        if arrival.purpose == Rule.DEPOSIT and self._has_stayed(stop, row):
            state.weaken(row, Rule.DEPOSIT)
            state.end(row.receiver, "deposited", row.asset, rest)
        elif self._is_swept_to(stop, row):
            self.deposit_addresses.note_sweep(row, outcome_at(stop), rest)
        else:
            state.end(row.receiver, outcome_at(stop), row.asset, rest)

    def _is_swept_to(self, stop: StopLabel, row: Transfer) -> bool:
        """A wallet of the sender's exchange, by a list or by the name in a mark."""
        label = self._deposit_label(row.sender)
        return label is not None and (
            self._context.stops.is_exchange(row.receiver)
            or stop.owner.casefold() == label.owner.casefold()
        )

    def _has_stayed(self, stop: StopLabel, row: Transfer) -> bool:
        """In a contract. A DEX has passed it on, unless its block shows otherwise."""
        if row in self.conduits.unclear or (
            stop.kind == "dex" and not self.conduits.has_looked_past(row)
        ):
            return False
        return stop.kind in CONTRACTS or (stop is HUB and self._profile(row.receiver).is_contract)

    def _lose(self, row: Transfer, arrival: Arrival, is_sound: bool) -> None:
        """It ends with whoever kept it, who may stand behind a router."""
        is_router = row.receiver != arrival.seller or self._stops.get(row.receiver) is not None
        rest = self.conduits.look_past(row, arrival) if is_router and is_sound else arrival.taint
        self.conduits.paid_for.add(row)
        if rest:
            self._state.weaken(row, Rule.SWAP_LOSS)
            self._state.end(row.receiver, "swap_loss", row.asset, rest)

    def _forward(self, source: Transfer, row: Transfer, taint: Taint, arrival: Arrival) -> None:
        if row in self._path or is_implied(row):  # it has come round in a circle
            self._state.end(row.sender, "mingled", row.asset, taint)
            return
        self.add_edge(row, taint.amount, arrival.hop + 1)
        self._path.add(source)
        onward = replace(
            arrival,
            taint=self._state.carry(row, taint),
            hop=arrival.hop + 1,
            is_call=self._context.stops.may_run_code(row),
            is_remainder=False,
        )
        self.deliver(row, onward, not is_diluted(taint.amount, row.value))
        self._path.discard(source)
