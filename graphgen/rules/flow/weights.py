"""Estimates how much of the seeds' money each address holds, to put the fetching in order."""

from collections import defaultdict

from graphgen.rules.flow.expansion import Expansion
from graphgen.rules.flow.tracing import FlowTracing, seeds_of
from graphgen.rules.ordering import transactions
from graphgen.rules.taint.account import Account
from graphgen.rules.taint.amounts import Taint
from ingest.transfer import Transfer


class Weights:
    """Traces each history once, alone. More may be traced into it later."""

    def __init__(self, expansion: Expansion) -> None:
        self._expansion = expansion
        self._paid_in: defaultdict[bytes, dict[Transfer, Taint]] = defaultdict(dict)

    def of(self, address: bytes) -> float:
        return sum(taint.weight for taint in self._paid_in.get(address, {}).values())

    def weigh(self, address: bytes) -> set[bytes]:
        """Gives those whom it passed traced value on to."""
        expansion, paid_in = self._expansion, self._paid_in.pop(address, {})
        sent, received = expansion.histories[address]
        rows = [*sent, *dict.fromkeys([*received, *paid_in])]
        seeds = seeds_of(expansion, {address: rows} if address in expansion.seeds else {})
        tracing = _Payments([address], seeds, {}, expansion.market, expansion.options.rule)
        for row, taint in paid_in.items():
            tracing.state.enter(tracing.state.accounts[address], row, taint)
        tracing.trace(transactions(rows))
        for row, taint in tracing.passed.items():
            self._paid_in[row.receiver][row] = taint
        return {row.receiver for row in tracing.passed}


class _Payments(FlowTracing):
    def _route(self, account: Account, row: Transfer, taint: Taint | None, traced: int) -> None:
        if taint:
            self.passed[row] = taint
