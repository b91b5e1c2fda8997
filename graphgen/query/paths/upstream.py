"""Goes back from traced transfers to all those that paid for them."""

from collections.abc import Hashable, Iterable, Iterator
from functools import cache
from itertools import takewhile

from sqlalchemy import Connection

from graphgen.query.legs import Leg
from graphgen.query.paths.funding import Funding, Move
from graphgen.query.paths.stored_steps import StoredSteps
from graphgen.store.assets import load_assets
from graphgen.store.records import StoredGraph
from ingest.address import parse_address


class Upstream:
    def __init__(self, db: Connection, graph: StoredGraph) -> None:
        self._steps = StoredSteps(db, graph.id, load_assets(db, graph.assets))
        self._funding = Funding(self._steps, graph.spec.options.rule)
        self._was_paid = cache(lambda address: any(self.into(address)))  # traced value
        # By the sender and the transaction of a followed lead: the one that it carries on.
        self._leads: dict[tuple[Hashable, Hashable], bytes] = {
            (parse_address(lead.via), bytes.fromhex(sequel[2:])): bytes.fromhex(traced[2:])
            for lead in graph.summary.leads
            if lead.followed
            for traced, sequel in zip(lead.traced_tx_hashes, lead.tx_hashes, strict=True)
        }

    def into(self, address: Hashable) -> Iterator[Move]:
        """The traced transfers that it received, the largest of each asset first."""
        traced = takewhile(lambda step: step.traced, self._steps(address, False, 0))
        return (Move.into(address, step) for step in traced)

    def funders(self, move: Move) -> Iterator[Move]:
        """What paid for this transfer, the largest part first. It is read only when asked for."""
        own = move.step
        if move.from_seed and not self._was_paid(move.sender):
            return  # and a seed's many payments need not be read
        found = self._funding.funders(move)
        if move.from_seed:  # only traced value that it was paid, as by a theft or another seed
            found = (m for m in found if m.receiver == move.sender and m.step.asset == own.asset)
        elif carried_on := self._leads.get((move.sender, own.transaction)):
            paid_in = self.into(move.sender)
            found = (m for m in paid_in if m.step.transaction == carried_on)
        yield from found

    def rests_on_a_lead(self, move: Move) -> bool:
        return (move.sender, move.step.transaction) in self._leads

    def move_of(self, leg: Leg) -> Move | None:
        receiver = parse_address(leg.target)
        step = self._steps.into(receiver, leg.position)
        return step and Move.into(receiver, step)

    def legs(self, moves: Iterable[Move]) -> list[Leg]:
        return self._steps.legs([move.step for move in moves])
