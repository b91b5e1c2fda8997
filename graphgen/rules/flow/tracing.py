"""Traces the histories that `flow` and `bfs` have read. That changes none of their edges."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from graphgen.rules.flow.expansion import Expansion
from graphgen.rules.grounds import Funder, Rule
from graphgen.rules.market import Market
from graphgen.rules.ordering import transactions
from graphgen.rules.outcomes import outcome_at
from graphgen.rules.subgraph import Subgraph, still_at_seeds
from graphgen.rules.taint.account import Account, History
from graphgen.rules.taint.amounts import Taint, merge
from graphgen.rules.taint.counterparties import Counterparties
from graphgen.rules.taint.moves import Move, moves_of
from graphgen.rules.taint.plan import plan_moves
from graphgen.rules.taint.schedule import schedule
from graphgen.rules.taint.seeds import TracedSeed
from graphgen.rules.taint.state import TraceState
from graphgen.rules.taint.tracing import Tracing
from ingest.labels.label import StopLabel
from ingest.transfer import Transfer

_PLAIN = History(())


class FlowTracing(Tracing):
    """Goes by transactions, not by histories, as nothing here looks beyond one transaction."""

    def __init__(
        self,
        holders: Iterable[bytes],
        seeds: Mapping[bytes, TracedSeed],
        stops: Mapping[bytes, StopLabel],
        market: Market,
        rule: str,
        carries: Callable[[Transfer], bool] = bool,
    ) -> None:
        super().__init__(TraceState(((a, _PLAIN) for a in holders), seeds, market, rule), stops)
        self.passed: dict[Transfer, Taint] = {}  # to each edge's receiver
        self._carries, accounts = carries, self.state.accounts
        for address, stop in stops.items():
            if stop.kind == "deposit" and address in accounts and address not in seeds:
                accounts[address].history = History((), deposit=stop)

    def trace(self, in_order: Iterable[Sequence[Transfer]]) -> None:
        """Takes the counting transfers of each transaction."""
        state = self.state
        accounts, seeds = state.accounts, state.seeds
        unusual = {state.market.wrapped_coin, *(a for a, seed in seeds.items() if seed.is_thief)}
        for rows in in_order:
            row = rows[0]
            if len(rows) > 1 or row.sender in unusual or row.receiver in unusual:
                self._trace_transaction(rows)
                continue
            taint = None
            if sender := accounts.get(row.sender):
                taint = state.spend(sender, row, row.value)
                if seed := seeds.get(row.sender):
                    fresh = row.value - (taint.amount if taint else 0)
                    self._spend_takings(row, fresh)
                    taint = merge(taint, self._mint(seed, row, fresh))
                taint = taint and self._route(sender, row, taint, taint.amount)
            if receiver := accounts.get(row.receiver):
                if receiver.inbox and row in receiver.inbox:
                    taint = receiver.inbox.pop(row)[0]
                self._hold(receiver, row, row.value, taint)
        for account in accounts.values():
            if not account.history.deposit:  # that was the exchange's on arrival
                self._end_account(account)
        state.share_out_losses()

    def paid_by_others(
        self, in_order: Iterable[Sequence[Transfer]], passed: Mapping[Transfer, Taint]
    ) -> Iterator[Sequence[Transfer]]:
        """For `trace`: hands over, each in its turn, what addresses outside this run have sent."""
        for rows in in_order:
            for row in filter(passed.__contains__, rows):
                self._hand_over(row, passed[row])
                if receiver := self.state.accounts.get(row.receiver):
                    self.state.enter(receiver, row, passed[row].funded_by(Funder(row)))
            yield rows

    def _trace_transaction(self, rows: Sequence[Transfer]) -> None:
        own, accounts, market = defaultdict(list), self.state.accounts, self.state.market
        for row in rows:
            own[row.sender].append(row)
            own[row.receiver].append(row)
        parties = [accounts[address] for address in sorted(own.keys() & accounts.keys())]
        for account in parties:
            moves = moves_of(account.address, own[account.address], market)
            plan = plan_moves(account.address, moves, 0, market, Counterparties({}))
            account.history = History(moves, plan, account.history.deposit)
        for account, move in schedule(parties):
            self._apply(account, move)

    def _send(
        self, account: Account, move: Move, row: Transfer, taint: Taint | None, traced: int
    ) -> None:
        passed = self._route(account, row, taint, traced) if traced else None
        if passed and (receiver := self.state.accounts.get(row.receiver)):
            self.state.enter(receiver, row, passed)

    def _route(
        self, account: Account, row: Transfer, taint: Taint | None, traced: int
    ) -> Taint | None:
        """Gives what the receiver comes to hold, if its history is traced."""
        if is_carried := self._carries(row):
            self.state.traced[row] = traced
        if account.history.deposit:
            self.state.weaken(row, Rule.SWEEP)
        elif taint and is_carried:
            self._hand_over(row, taint)
            return taint
        elif taint:
            self.state.end(account.address, "hop_limit", row.asset, taint)
        return None

    def _hand_over(self, row: Transfer, taint: Taint) -> None:
        state, receiver = self.state, row.receiver
        self.passed[row] = taint.funded_by(None)
        if receiver in self._stops and receiver not in state.seeds:
            state.end(receiver, outcome_at(self._stops[receiver]), row.asset, taint)
        elif receiver not in state.accounts:
            state.end(receiver, "hop_limit", row.asset, taint)


def seeds_of(
    expansion: Expansion, rows: Mapping[bytes, Iterable[Transfer]]
) -> dict[bytes, TracedSeed]:
    """Takes the counting transfers of some seeds."""
    market = expansion.market
    seeds = {}
    for address, own in rows.items():
        moves = moves_of(address, own, market)
        seeds[address] = TracedSeed(address, moves, expansion.seeds[address], market)
        seeds[address].round_totals()
    return seeds


def subgraph(expansion: Expansion, from_others: Mapping[Transfer, Taint] | None = None) -> Subgraph:
    """`from_others`: what was passed on by addresses whose histories it lacks."""
    carries, controls, market = expansion.carries, expansion.controls, expansion.market
    off_trail = {address for address in controls if expansion.hop(address) is None}
    holders = expansion.histories.keys() - off_trail - (controls & expansion.stops.keys())
    edges: list[Transfer] = []

    def noting_edges() -> Iterator[list[Transfer]]:
        """In the one pass, since fetching each transfer from memory is most of its cost."""
        for rows in transactions(expansion.transfers()):
            for row in rows:
                if carries(row) or row.sender in controls or row.receiver in controls:
                    edges.append(row)
            yield rows

    seeds, rule = seeds_of(expansion, expansion.of_seeds), expansion.options.rule
    tracing = FlowTracing(sorted(holders), seeds, expansion.stops, market, rule, carries)
    in_order = noting_edges()
    tracing.trace(tracing.paid_by_others(in_order, from_others) if from_others else in_order)
    return Subgraph(
        list(expansion.reach().places(expansion.stops)),
        edges,
        tracing.state.traced,
        # A continuation goes on from these as they are stored, which is by seed.
        {ending: taint.unblended() for ending, taint in tracing.state.endings.items()},
        expansion.histories,
        still_at_seeds(tracing.state),
        grounds=tracing.state.grounds,
        fresh=tracing.state.fresh,
        passed={row: taint.unblended() for row, taint in tracing.passed.items()}
        if len(seeds) > 1
        else tracing.passed,
    )
