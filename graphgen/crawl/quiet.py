"""Which old cash-outs are news in a first crawl, or in a build after the user's own change."""

from collections.abc import Mapping
from dataclasses import dataclass

from graphgen.query.cases.notable import Facts
from graphgen.store.events import Event
from graphgen.store.records import GraphSpec, Node, StoredGraph
from ingest.address import parse_address

_BY_MARK = ("service", "stop")


@dataclass(frozen=True)
class Quiet:
    """Up to its block, a transfer is no news, unless more than that change brought it to light."""

    through: int
    before: StoredGraph
    nodes: Mapping[bytes, Node]  # as they were
    was_whole: bool
    spec: GraphSpec
    sweeps: Mapping[str | None, list[int]]  # the blocks in which each address cashed out

    @classmethod
    def of(
        cls,
        through: int,
        before: StoredGraph,
        nodes: Mapping[bytes, Node],
        spec: GraphSpec,
        facts: Facts,
    ) -> "Quiet":
        sweeps: dict[str | None, list[int]] = {}
        for event in facts.values():
            if event.kind == "cash_out" and event.block:
                sweeps.setdefault(event.source, []).append(event.block)
        was_whole = all(node.complete for node in nodes.values())
        return cls(through, before, nodes, was_whole, spec, sweeps)

    def hides(self, event: Event) -> bool:
        block = event.block or 0
        if block > self.through:
            return False
        if event.kind != "cash_out" or event.stop in _BY_MARK:
            return True
        return not (self._is_swept_later(event, block) or self._was_overlooked(event, block))

    def _is_swept_later(self, event: Event, block: int) -> bool:
        later = (at for at in self.sweeps.get(event.address, ()) if at >= block)
        return event.stop == "deposit" and min(later, default=0) > self.through

    def _was_overlooked(self, event: Event, block: int) -> bool:
        """The graph had looked there already, so a label or the chain's rows must have changed."""
        options = self.before.spec.options
        sender, receiver = (
            self.nodes.get(parse_address(a or "")) for a in (event.source, event.address)
        )
        if event.stop not in options.stop_at:
            return False
        if receiver and receiver.stop != event.stop:
            return event.stop != "deposit" or _was_read(receiver)
        is_comparable = options == self.spec.options or block > self.before.tip.final
        return self.was_whole and is_comparable and sender is not None and _was_read(sender)


def _was_read(node: Node) -> bool:
    return node.expanded and node.complete and not node.stop
