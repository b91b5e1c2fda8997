"""Carries traced value through accounts' moves, in time, to its outcomes."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Container, Mapping, Sequence

from graphgen.rules.grounds import Funder, Rule
from graphgen.rules.taint.account import Account
from graphgen.rules.taint.amounts import Taint, is_diluted, merge
from graphgen.rules.taint.match import Match
from graphgen.rules.taint.moves import Move, is_implied, listed_form
from graphgen.rules.taint.seeds import TracedSeed, net_out
from graphgen.rules.taint.state import TraceState
from graphgen.rules.taint.takings import Takings
from ingest.asset import is_nft
from ingest.labels.label import StopLabel
from ingest.transfer import Transfer

Carried = dict[Transfer, Taint | None]


class Tracing(ABC):
    """What accounts hold, spend and get back. A strategy says where what they send goes on."""

    def __init__(self, state: TraceState, stops: Mapping[bytes, StopLabel]) -> None:
        self.state, self._stops = state, stops
        self._takings = Takings(state.market, state.new_holding)

    @abstractmethod
    def _send(
        self, account: Account, move: Move, row: Transfer, taint: Taint | None, traced: int
    ) -> None:
        """`traced` is what the transfer carried, and `taint` the part that does not come back."""

    def _apply(self, account: Account, move: Move) -> None:
        seed = account.seed
        if seed and seed.is_theft(move):
            netted = net_out(move)
            self._apply_net(account, move, netted, seed.gains(move, netted))
        elif not move.sent:
            self._receive(account, move, None)
        elif move.signed:
            self._receive(account, move, self._pay(account, move))
        else:  # a contract may pass on what it has just been paid
            self._receive(account, move, None)
            self._pay(account, move)

    def _apply_net(
        self,
        account: Account,
        move: Move,
        bypassing: Counter[Transfer],
        gains: Mapping[Transfer, int] | None = None,
    ) -> None:
        """`bypassing`: units that never are in its holdings. `gains`: those that it stole."""
        borrowed = (self._pay(account, move, bypassing) if move.sent else None) or {}
        unheld = {row: bypassing[row] + borrowed.get(row, 0) for row in move.received}
        self._receive(account, move, unheld, gains)

    def _receive(
        self,
        account: Account,
        move: Move,
        unheld: Mapping[Transfer, int] | None,
        gains: Mapping[Transfer, int] | None = None,
    ) -> None:
        """`unheld`: the units of each receipt that are gone again by the end of the move."""
        if not (rows := move.received):
            return
        if account.block != move.block:
            account.block, account.received = move.block, rows
        elif isinstance(account.received, set):
            account.received.update(rows)
        else:
            account.received = {*account.received, *rows}
        state, inbox = self.state, account.inbox
        for row in rows:
            taint = None
            if inbox and (waiting := inbox.pop(row, None)):
                taint = waiting[0]
                account.open(row.asset, waiting[1])
            value = max(row.value - unheld.get(row, 0), 0) if unheld else row.value
            stolen = min(gains[row], value - (taint.amount if taint else 0)) if gains else 0
            if stolen > 0 and (thief := account.seed):
                edge = listed_form(row, move)
                taint = merge(taint, state.carry(edge, thief.mint(row, stolen), Rule.THEFT))
                state.fresh[edge] += stolen
                state.show(edge, stolen)
                account.open(row.asset, 0)
            self._hold(account, row, value, taint)

    def _hold(self, account: Account, row: Transfer, units: int, taint: Taint | None) -> None:
        state = self.state
        account.holding(row.asset, state.new_holding).add(units, taint)
        if account.seed and not (account.seed.is_thief or state.is_estimate):
            untraced = units - (taint.amount if taint else 0)
            if untraced > 0:
                self._takings.add(row, untraced)

    def _pay(
        self, account: Account, move: Move, bypassing: Mapping[Transfer, int] | None = None
    ) -> Mapping[Transfer, int] | None:
        """`bypassing`: units that do not come out of its holdings. Gives those that it borrowed."""
        state, plan = self.state, account.history.plan
        seed = None if account.seed and account.seed.is_thief else account.seed
        if plan is None and seed is None and not bypassing:  # the usual case, made fast
            for row in move.sent:
                taint = state.spend(account, row, row.value)
                self._send(account, move, row, taint, taint.amount if taint else 0)
            return None
        carried: Carried = {}
        lacking: Counter[bytes] = Counter()
        for row in move.sent:
            held = account.holding(row.asset, state.new_holding)
            value = max(row.value - bypassing.get(row, 0), 0) if bypassing else row.value
            lacking[row.asset] += max(value - held.total, 0)
            carried[row] = state.spend(account, row, value) if value else None
        traced = {row: taint.amount for row, taint in carried.items() if taint}
        matches = plan.kept.get(move.sent[0].tx_hash, ()) if plan else ()
        for match in matches:
            self._keep(account, match, traced, carried)
        if seed:
            self._leave(account, seed, matches, traced, carried)
        for row, taint in carried.items():
            if not is_implied(row):
                self._send(account, move, row, taint, row.value if seed else traced.get(row, 0))
            elif taint:  # only if the coin that it unwrapped went elsewhere at once
                state.end(account.address, "mingled", row.asset, taint)
        borrowed = {}
        for row in move.received:
            borrowed[row] = min(lacking[row.asset], row.value)
            lacking[row.asset] -= borrowed[row]
        return borrowed

    def _keep(
        self, account: Account, match: Match, traced: Mapping[Transfer, int], carried: Carried
    ) -> None:
        """Takes out of `carried` what comes back to the account."""
        state = self.state
        for row, taint in state.convert(match, traced, carried, self._stops):
            state.show(row, taint.amount)
            state.carry(row, taint)
            hops = (account.opened.get(given.asset) for given, _ in match.given)
            state.enter(account, row, taint, min((h for h in hops if h is not None), default=0))

    def _leave(
        self,
        account: Account,
        seed: TracedSeed,
        matches: Sequence[Match],
        traced: Mapping[Transfer, int],
        carried: Carried,
    ) -> None:
        """Adds to `carried` what leaves a seed. What another seed paid it has left once already.

        What it gets back has not left it either, unless that has no price.
        """
        for row in carried:
            self._spend_takings(row, row.value - traced.get(row, 0))
        kept: Counter[Transfer] = Counter()
        for match in matches:
            kept.update(dict(match.given))
            is_for_nft = match.rule == Rule.NFT_SALE and is_nft(match.got[0][0].asset)
            if match.rule == Rule.UNPRICED_SWAP or is_for_nft:
                own = {row: row.value - traced.get(row, 0) for row, _ in match.given}
                paid = {
                    row: self._mint(seed, row, n * own[row] // row.value) for row, n in match.given
                }
                self._keep(account, match, own, paid)
            for row, units in match.got:
                self.state.traced[row] = units
                for given, _ in match.given:
                    self.state.note_grounds(row, Rule.PAYMENT, Funder(given, match.rule), 0)
        for row, taint in carried.items():
            fresh = row.value - kept[row] - (taint.amount if taint else 0)
            carried[row] = merge(taint, self._mint(seed, row, fresh))

    def _spend_takings(self, row: Transfer, units: int) -> None:
        if units > 0 and not self.state.is_estimate:
            self.state.note_grounds(row, Rule.SEED, self._takings.spend(row, units), units)

    def _mint(self, seed: TracedSeed, row: Transfer, units: int) -> Taint | None:
        if units <= 0:
            return None
        self.state.fresh[row] += units
        return seed.mint(row, units).funded_by(Funder(row))

    def _end_account(self, account: Account, deposits: Container[bytes] = ()) -> None:
        """`deposits`: the assets that it holds only as others' deposits."""
        state, address = self.state, account.address
        for asset, held in account.holdings.items():
            if held.traced and (taint := held.remaining()):
                is_mingled = account.is_closed or is_diluted(held.traced, held.total)
                is_mingled &= address not in state.seeds
                outcome = "deposited" if asset in deposits else "mingled" if is_mingled else "held"
                state.end(address, outcome, asset, taint)
        for row, (taint, _) in account.inbox.items():
            state.end(address, "mingled" if account.is_closed else "unread", row.asset, taint)
