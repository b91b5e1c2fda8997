"""Carries a stored `flow` graph on over new blocks, reading only the addresses that they touch.

Money moves forward in time, so new blocks mostly leave old edges as they were. Each address that
they touch is traced again by the usual rules, from what its stored edges brought it. Wherever that
might not give what tracing the whole graph would, there is no result.
"""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple, Protocol

from graphgen.rules.flow.expansion import Expansion
from graphgen.rules.flow.tracing import subgraph
from graphgen.rules.options import GraphOptions
from graphgen.rules.ordering import in_order
from graphgen.rules.subgraph import Reach, Subgraph
from graphgen.rules.taint.amounts import Taint
from ingest.transfer import Transfer

_REACHED = ("seed", "relay", "exit")  # the roles of those that a path leads to


class Standing(Protocol):
    """What a stored graph says of an address."""

    @property
    def hop(self) -> int | None: ...
    @property
    def role(self) -> str | None: ...
    @property
    def stop(self) -> str | None: ...


class Carried(NamedTuple):
    """What a stored edge carried."""

    position: int
    traced: int
    passed: Taint | None  # the part of it that its receiver came to hold


def can_continue(options: GraphOptions) -> bool:
    """Under any other options, a new transfer may make an edge of an old one."""
    return (options.strategy, options.direction, options.expand_payers) == ("flow", "out", False)


class Continuation(Expansion):
    """Call `set_out_from`, give it the histories that it wants, `recall`, and ask for `changes`."""

    def set_out_from(self, touched: Mapping[bytes, Standing], first_block: int) -> None:
        """In place of the seeds. `touched` holds each read address that the new blocks name."""
        self._touched, self._first_block = touched, first_block
        self._asked.update(touched)
        self._wanted = sorted(touched)
        self._out = self._new_paths()
        for address, node in touched.items():
            if node.role in _REACHED:
                self._out.arrive(address, node.hop or 0, first_block)

    def parties(self) -> set[bytes]:
        """The addresses whose nodes may have changed."""
        return self.payees().union(row.sender for row in self._new_transfers())

    def payees(self) -> set[bytes]:
        """The addresses whose outcomes may have changed."""
        return {*self.histories, *(row.receiver for row in self._new_transfers())}

    def recall(self, nodes: Mapping[bytes, Standing], edges: Mapping[Transfer, Carried]) -> None:
        """Takes the stored nodes of `parties`, and the edges from the histories or to `payees`."""
        self._nodes, self._edges = nodes, edges
        self._from_others = {
            row: passed
            for row, (*_, passed) in edges.items()
            if passed and row.sender not in self.histories
        }
        for address, node in nodes.items():
            if node.stop == "hub":
                self.add_hub(address)

    def blocks_in_doubt(self) -> set[int]:
        """The old blocks whose order may depend on more than the histories at hand.

        A transfer with no index takes its place by the others in its block.
        """
        blocks = {row.block for row in self._passed_on_at_once()}
        turns, unindexed = Counter[tuple[bytes, int]](), set()
        for row in super().transfers():
            for end in filter(self.histories.__contains__, (row.sender, row.receiver)):
                turns[end, row.block] += 1
                if end not in self._touched:
                    blocks.add(row.block)
                elif row.tx_index is None:
                    unindexed.add((end, row.block))
        blocks.update(block for end, block in unindexed if turns[end, block] > 1)
        return {block for block in blocks if block < self._first_block}

    def changes(self, beside: Collection[Transfer]) -> Subgraph | None:
        """The new edges, the nodes of `parties`, and the endings at `payees`.

        `beside` is all that the graph had read in `blocks_in_doubt`.
        """
        self._beside = beside
        if any(map(self._alters_paths, self._touched)) or self._reorders() or self._may_circle():
            return None
        found = subgraph(self, self._from_others)
        for row, stored in self._edges.items():
            is_traced_here = row.sender in self.histories or row in found.traced
            if is_traced_here and stored[1:] != (found.traced.get(row, 0), found.passed.get(row)):
                return None
        parties, payees = self.parties(), self.payees()
        return replace(
            found,
            places=[place for place in found.places if place.address in parties],
            edges=[row for row in found.edges if row.block >= self._first_block],
            endings={key: taint for key, taint in found.endings.items() if key[0] in payees},
            earlier={row: stored.position for row, stored in self._edges.items()},
        )

    def transfers(self) -> Iterator[Transfer]:
        return iter({*super().transfers(), *self._from_others, *self._beside})

    def carries(self, transfer: Transfer) -> bool:
        return transfer in self._edges or super().carries(transfer)

    def reach(self) -> Reach:
        def with_role(*roles: str | None) -> set[bytes]:
            return {address for address, node in self._nodes.items() if node.role in roles}

        found, reached = super().reach(), with_role(*_REACHED)
        hops = dict(found.hops)
        for address in reached:
            hop = self._nodes[address].hop or 0
            hops[address] = min(hop, hops.get(address, hop))
        return replace(
            found,
            hops=hops,
            paid=found.paid | reached,
            beside_seeds=found.beside_seeds | with_role("payer"),
            beside_controls=found.beside_controls | with_role(None),
        )

    def _new_transfers(self) -> Iterator[Transfer]:
        return (row for row in super().transfers() if row.block >= self._first_block)

    def _alters_paths(self, address: bytes) -> bool:
        """Whether it has become a stop, or ceased to be one, after it had sent something."""
        if address not in self.histories:  # it is a hub now
            return True
        if self.hop(address) in (0, None):  # a seed, or a control off the trail
            return False
        if self._stops.is_exchange(address):  # its hop may be a sweep's, which leads no further
            return True
        sent, stop = self.histories[address].sent, self.stops.get(address)
        has_sent = bool(sent) and sent[0].block < self._first_block
        return has_sent and self._touched[address].stop != (stop and stop.kind)

    def _reorders(self) -> bool:
        """Whether the histories that are read for the first time move old transfers about."""
        blocks, old = {row.block for row in self._beside}, set(self._beside)
        now = in_order(old.union(row for row in super().transfers() if row.block in blocks))
        return [row for row in now if row in old] != in_order(old)

    def _may_circle(self) -> bool:
        """Where money circles within a transaction, tracing needs all of its parties."""
        paid = {(row.tx_hash, row.receiver) for row in self._beside}
        return any((row.tx_hash, row.sender) in paid for row in self._passed_on_at_once())

    def _passed_on_at_once(self) -> list[Transfer]:
        """The traced payments to an address that sent something in the same transaction."""
        sending = {(row.tx_hash, own) for own, (sent, _) in self.histories.items() for row in sent}
        return [
            row
            for row, (*_, passed) in self._edges.items()
            if passed and (row.tx_hash, row.receiver) in sending
        ]
