"""Keeps the last whole graph in place: a build that falls short is stored beside it, as a draft."""

from dataclasses import dataclass

from sqlalchemy import Connection

from graphgen.store.graphs import find_graph, remove_graph, set_pending_tip
from graphgen.store.records import REFRESHING, UNFINISHED, GraphSpec, StoredGraph
from ingest.store.coverage import Tip


@dataclass(frozen=True)
class Versions:
    """All that is stored under one name."""

    graph: StoredGraph | None
    refreshing: StoredGraph | None  # the same graph, as far as its newest build got
    unfinished: StoredGraph | None  # one with other seeds or options, that is to replace it

    @classmethod
    def of(cls, db: Connection, name: str) -> "Versions":
        return cls(*(find_graph(db, name + suffix) for suffix in ("", REFRESHING, UNFINISHED)))

    @property
    def drafts(self) -> list[StoredGraph]:
        return [draft for draft in (self.refreshing, self.unfinished) if draft]

    def like(self, spec: GraphSpec) -> StoredGraph | None:
        """The one that a build of `spec` carries on."""
        stored = filter(None, (self.graph, self.unfinished))
        return next((graph for graph in stored if graph.spec.is_like(spec)), None)

    def name_for(self, spec: GraphSpec, tip: Tip, *, is_whole: bool, is_cut: bool) -> str:
        """Where a build is stored. `is_cut`: more calls would have taken it further."""
        graph = self.graph
        if graph is None or is_whole:
            return spec.name
        if not graph.spec.is_like(spec):
            return spec.name + UNFINISHED * graph.complete
        is_worse = graph.complete or (is_cut and tip.number > graph.tip.number)
        is_same = (spec.marks, spec.controls) == (graph.spec.marks, graph.spec.controls)
        return spec.name + REFRESHING * (is_worse and is_same)  # a mark holds at once

    def goal(self, spec: GraphSpec, tip: Tip, *, is_cut: bool) -> Tip | None:
        """The block at which work on it is to resume, after a build at `tip`.

        It stays put until it is reached, or a small quota would chase the head for ever.
        """
        carried_on = self.like(spec)
        pending = carried_on.pending_tip if carried_on else None
        if pending and (pending.number > tip.number or (is_cut and pending.number < tip.number)):
            return pending
        return tip if is_cut else None

    def settle(self, db: Connection, saved: StoredGraph, *, is_cut: bool) -> None:
        """Notes where to resume, and removes the drafts that a build has overtaken."""
        holder = saved.name.removesuffix(REFRESHING)
        set_pending_tip(db, holder, self.goal(saved.spec, saved.tip, is_cut=is_cut))
        if saved.is_draft:
            return
        newer, other = self.refreshing, self.unfinished
        if newer and (newer.spec != saved.spec or newer.tip.number <= saved.tip.number):
            remove_graph(db, newer)
        if other and other.spec.is_like(saved.spec):
            remove_graph(db, other)
