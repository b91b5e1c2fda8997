"""Carries a stored `flow` graph on over new blocks, reading only the addresses that they touch.

Money moves forward in time, so new blocks leave old edges as they were. Each address that they
touch is traced again by the usual rules, with what its stored edges brought it. The exceptions,
such as an address that has now become a hub, show as old edges that do not come out the same.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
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
    @property
    def expanded(self) -> bool: ...


class Carried(NamedTuple):
    """What a stored edge carried."""

    traced: int
    passed: Taint | None  # the part of it that its receiver came to hold


def can_continue(options: GraphOptions) -> bool:
    """Under any other options, a new transfer may make an edge of an old one."""
    return (options.strategy, options.direction, options.expand_payers) == ("flow", "out", False)


class Continuation(Expansion):
    def set_out_from(self, touched: Mapping[bytes, Standing], first_block: int) -> None:
        """In place of the seeds. `touched` holds each read address that the new blocks name."""
        self._touched, self._first_block = touched, first_block
        self._stored: Mapping[bytes, Standing] = touched
        self._edges: Mapping[Transfer, Carried] = {}
        self._beside: Collection[Transfer] = ()
        self._asked.update(touched)
        self._wanted = sorted(touched)
        self._out = self._new_paths()
        for address, node in touched.items():
            if node.role in _REACHED:
                self._out.arrive(address, node.hop or 0, first_block)

    def parties(self) -> set[bytes]:
        """Once all is read: the addresses whose nodes may have changed."""
        return self.payees().union(row.sender for row in self._new_transfers())

    def payees(self) -> set[bytes]:
        """Once all is read: the addresses whose outcomes may have changed."""
        return {*self.histories, *(row.receiver for row in self._new_transfers())}

    def blocks_in_doubt(self) -> set[int]:
        """The old blocks whose order may depend on more than the histories at hand.

        A transfer with no index takes its place by the others in its block.
        """
        blocks, turns, unindexed = set(), Counter[tuple[bytes, int]](), set()
        for row in super().transfers():
            for end in (row.sender, row.receiver):
                if end not in self.histories:
                    continue
                turns[end, row.block] += 1
                if end not in self._touched:
                    blocks.add(row.block)
                elif row.tx_index is None:
                    unindexed.add((end, row.block))
        blocks.update(block for end, block in unindexed if turns[end, block] > 1)
        return {block for block in blocks if block < self._first_block}

    def changes(
        self,
        nodes: Mapping[bytes, Standing],
        edges: Mapping[Transfer, Carried],
        beside: Collection[Transfer],
    ) -> Subgraph | None:
        """The new edges, the nodes of `parties`, and the endings at `payees`.

        None if the old edges change. It takes what is stored: the nodes of `parties`, the edges
        from the histories or to `payees`, and all that the graph had read in `blocks_in_doubt`.
        """
        self._stored, self._edges, self._beside = nodes, edges, beside
        for address, node in nodes.items():
            if node.stop == "hub":
                self.add_hub(address)
        if any(map(self._has_changed_kind, self._touched)) or self._reorders(beside):
            return None
        from_others = {
            row: passed
            for row, (_, passed) in edges.items()
            if passed and row.sender not in self.histories
        }
        found, parties, payees = subgraph(self, from_others), self.parties(), self.payees()
        for row, stored in edges.items():
            is_traced_here = row.sender in self.histories or row in found.traced
            if is_traced_here and stored != (found.traced.get(row, 0), found.passed.get(row)):
                return None
        return replace(
            found,
            places=[place for place in found.places if place.address in parties],
            edges=[row for row in found.edges if row.block >= self._first_block],
            endings={key: taint for key, taint in found.endings.items() if key[0] in payees},
        )

    def transfers(self) -> Iterator[Transfer]:
        return iter({*super().transfers(), *self._edges, *self._beside})

    def carries(self, transfer: Transfer) -> bool:
        stored = self._edges.get(transfer)
        return bool(stored and stored.traced) or super().carries(transfer)

    def reach(self) -> Reach:
        found, stored = super().reach(), self._stored
        hops, reached = dict(found.hops), _with_role(stored, _REACHED)
        for address in reached:
            hop = stored[address].hop or 0
            hops[address] = min(hop, hops.get(address, hop))
        return replace(
            found,
            hops=hops,
            paid=found.paid | reached,
            beside_seeds=found.beside_seeds | _with_role(stored, ["payer"]),
            beside_controls=found.beside_controls | _with_role(stored, [None]),
        )

    def _new_transfers(self) -> Iterable[Transfer]:
        return (row for row in super().transfers() if row.block >= self._first_block)

    def _has_changed_kind(self, address: bytes) -> bool:
        """Whether it has become a stop, or ceased to be one, after it had sent something."""
        if address not in self.histories:
            return True
        # A sweep gives an exchange's wallet a hop from which no path goes on.
        if self._stops.is_exchange(address) and address not in self.seeds:
            return True
        node, stop, sent = (
            self._touched[address],
            self.stops.get(address),
            self.histories[address][0],
        )
        is_root = self.hop(address) in (0, None)  # a seed, or a control off the trail
        has_sent = bool(sent) and sent[0].block < self._first_block
        return has_sent and not is_root and node.stop != (stop and stop.kind)

    def _reorders(self, known: Collection[Transfer]) -> bool:
        """Whether the histories that are read for the first time move old transfers about."""
        blocks, old = {row.block for row in known}, set(known)
        now = in_order(old.union(row for row in super().transfers() if row.block in blocks))
        return [row for row in now if row in old] != in_order(old)


def _with_role(nodes: Mapping[bytes, Standing], roles: Sequence[str | None]) -> set[bytes]:
    return {address for address, node in nodes.items() if node.role in roles}
