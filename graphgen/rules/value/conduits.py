"""Where traced value goes on to without being held: through a contract, or by a followed lead."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence

from msgspec.structs import replace

from graphgen.rules.grounds import Funder, Rule
from graphgen.rules.taint.account import Account
from graphgen.rules.taint.amounts import Taint, split
from graphgen.rules.taint.matchers.passage import passage
from graphgen.rules.taint.moves import Move
from graphgen.rules.taint.state import TraceState
from graphgen.rules.value.arrival import Arrival
from graphgen.rules.value.context import TraceContext
from graphgen.rules.value.history import Window
from ingest.transfer import Kind, Transfer

# Takes the transfer that brought some value, the one that takes it on, and how it had arrived.
Forward = Callable[[Transfer, Transfer, Taint, Arrival], None]


class Conduits:
    def __init__(
        self,
        state: TraceState,
        context: TraceContext,
        forward: Forward,
        arrivals: Mapping[bytes, Mapping[Transfer, Arrival]],
    ) -> None:
        self.unclear: dict[Transfer, tuple[Taint, Sequence[Transfer]]] = {}  # and its candidates
        self.windows: Counter[Window] = Counter()  # that it looked for, and for how many dollars
        self.unlooked: defaultdict[bytes, float] = defaultdict(float)  # for a raised least sum
        self.passed_on: set[Transfer] = set()  # within their transaction, surely or perhaps
        self.paid_for: set[Transfer] = set()  # whose receiver gave something for all of it
        self._state, self._context, self._max_hops = state, context, context.options.max_hops
        self._forward, self._arrivals = forward, arrivals

    def has_looked_past(self, row: Transfer) -> bool:
        return _block_of(row) in self.windows

    def pass_through(self, account: Account, row: Transfer, arrival: Arrival) -> Taint | None:
        """Hands on what never mixes with the account's holdings, and gives the rest."""
        plan, taint, state = account.history.plan, arrival.taint, self._state
        if self.jump(row, arrival):
            return None
        if plan is None or account.address in state.seeds or arrival.hop >= self._max_hops:
            return taint
        rest: Taint | None = taint
        if (move := plan.passages.get(row.tx_hash)) and arrival.purpose != Rule.SWAP_LOSS:
            rest = self._pass_on(move, row, arrival, is_shared=account.is_busy)
            if rest and row in self.unclear:
                state.end(account.address, "mingled", row.asset, rest)
                return None
        # A depositor is given back their untraced money first.
        untraced = row.value - taint.amount
        for match in plan.handed_on.get(row, ()):
            payback, units = match.got[0]
            part, rest = split(rest, units - untraced)
            untraced = max(untraced - units, 0)
            if part:
                onward = replace(arrival, purpose=None)
                self._forward(row, payback, part.funded_by(Funder(row, match.rule)), onward)
        account.has_passed_on |= rest is not taint
        return rest

    def look_past(self, row: Transfer, arrival: Arrival) -> Taint | None:
        """At one block of an address whose history is not read. Gives what stays there."""
        context, rest = self._context, arrival.taint
        if not arrival.is_call or arrival.hop >= self._max_hops:
            return rest
        if context.is_enough(rest.weight):
            window = _block_of(row)
            self.windows[window] += round(rest.weight)
            for move in context.windows.get(window, ()):
                if move.sent and move.sent[0].tx_hash == row.tx_hash:
                    return self._pass_on(move, row, arrival, is_shared=True)
        elif rest.weight >= context.options.min_traced:
            self.unlooked[row.receiver] += rest.weight
        return rest

    def jump(self, row: Transfer, arrival: Arrival) -> bool:
        target = self._context.jumps.get(row)
        if target is None or arrival.hop >= self._max_hops:
            return False
        taint = arrival.taint
        if target.tx_hash == row.tx_hash:
            self.unclear[row] = taint, [target]
            self.passed_on.add(row)
        part = taint.scaled(max(taint.amount * target.value // row.value, 1), 1)
        onward = replace(arrival, is_own=False, purpose=None)
        self._forward(row, target, part.funded_by(Funder(row, Rule.LEAD)), onward)
        return True

    def _pass_on(
        self, move: Move, row: Transfer, arrival: Arrival, *, is_shared: bool
    ) -> Taint | None:
        """Within its transaction. Gives what stays. `is_shared`: the contract serves many."""
        state, taint = self._state, arrival.taint
        found = passage(
            move,
            row,
            state.market,
            is_own=arrival.is_own,
            is_remainder=arrival.is_remainder,
            is_swap=arrival.is_swap,
        )
        matches, is_marked = found.matches, row.receiver in self._context.stops.followed
        if arrival.purpose == Rule.SWAP_LOSS and not arrival.is_remainder:
            # A pool's trade is that which its payer's history has already shown.
            matches = [match for match in matches if match.rule == Rule.FORWARDED]
        elif found.candidates:
            self.unclear[row] = taint, found.candidates
        if is_marked:  # so a doubtful swap was a payment in disguise
            matches = [m for m in matches if m.rule not in (Rule.UNPRICED_SWAP, Rule.SWAP_LOSS)]
        carried: dict[Transfer, Taint | None] = {row: taint}
        is_traded, traced = False, {row: taint.amount * row.value // (found.units or row.value)}
        for match in matches:
            is_same = match.rule == Rule.FORWARDED
            onward = arrival if is_same else replace(arrival, purpose=None)
            for target, part in state.convert(match, traced, carried, {}):
                is_traded |= not is_same
                if target in found.fees:
                    state.end(row.receiver, "fees", target.asset, part)
                    continue
                self._forward(row, target, part, onward)
                if is_same and is_shared and self._may_be_a_sale(target):
                    state.weaken(target, Rule.PURCHASE)
            if match.rule == Rule.SWAP_LOSS and (lost := carried[row]):
                state.end(row.receiver, "swap_loss", row.asset, lost)
                carried[row] = None
        if is_traded and carried[row] is None:
            self.paid_for.add(row)
        if carried[row] is not taint or row in self.unclear:
            self.passed_on.add(row)
        return carried[row]

    def _may_be_a_sale(self, row: Transfer) -> bool:
        """A market pays a seller just as a multisend pays a mule."""
        return row in self._arrivals.get(row.receiver, ()) and row not in self.passed_on


def _block_of(row: Transfer) -> Window:
    return Window(row.receiver, (Kind.INTERNAL, Kind.TOKEN), row.block, row.block)
